// Threads take chunks of bursts in turn. Sixteen bursts are transposed into 16-bit lanes, where the integrators are
// running sums and everything up to the timing scores is one pass.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { LANES = 16, BURST = SPAN * SYMBOLS, BURSTS = 2 * LANES };
static _Alignas(64) int16_t oscillator[SPAN][TONES][2][LANES];

static inline int16_t mix(int16_t x, int16_t c) { return x * c >> 16; }
static inline int16_t size(int16_t x) { return x < 0 ? -x : x; }

// x starts one symbol before the first burst.
static void demodulate(const int16_t *restrict x, uint8_t *restrict out) {
  _Alignas(64) int16_t t[SPAN + BURST][LANES], sum[TONES][2][LANES] = { 0 };
  _Alignas(64) int32_t score[SPAN][LANES] = { 0 };
  for (int n = 0; n < SPAN + BURST; n++)
#pragma GCC unroll 16
    for (int l = 0; l < LANES; l++) t[n][l] = x[l * BURST + n];
  for (int n = 0; n < SPAN; n++)
    for (int k = 0; k < TONES; k++)
#pragma omp simd
      for (int l = 0; l < LANES; l++) {
        sum[k][0][l] += mix(t[n][l], oscillator[n][k][0][l]);
        sum[k][1][l] += mix(t[n][l], oscillator[n][k][1][l]);
      }
  for (int s = 0; s < BURST; s += SPAN)
    for (int n = 0; n < SPAN; n++)
#pragma omp simd
      for (int l = 0; l < LANES; l++) {
        int16_t old = t[s + n][l], now = t[s + n + SPAN][l], best = 0, tone = 0;
#pragma GCC unroll 16
        for (int k = 0; k < TONES; k++) {
          int16_t c = oscillator[n][k][0][l], d = oscillator[n][k][1][l];
          int16_t i = size(sum[k][0][l] += mix(now, c) - mix(old, c));
          int16_t q = size(sum[k][1][l] += mix(now, d) - mix(old, d));
          int16_t large = i > q ? i : q, small = i < q ? i : q, level = large + (small >> 1);
          int16_t candidate = -(level > best) & k;
          tone = candidate > tone ? candidate : tone;
          best = level > best ? level : best;
        }
        t[s + n][l] = tone;  // the old sample is no longer needed
        score[n][l] += best;
      }
  for (int l = 0; l < LANES; l++) {
    int offset = 0;
    for (int n = 1; n < SPAN; n++)
      if (score[n][l] > score[offset][l]) offset = n;
    for (int s = 0; s < SYMBOLS; s++) out[l * SYMBOLS + s] = t[s * SPAN + offset][l];
  }
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  for (int n = 0; n < SPAN; n++)
    for (int k = 0; k < TONES; k++)
      for (int l = 0; l < LANES; l++) {
        oscillator[n][k][0][l] = lrint(40000 / SPAN * cos(2 * M_PI * (k + 2) * n / SPAN));
        oscillator[n][k][1][l] = lrint(40000 / SPAN * sin(2 * M_PI * (k + 2) * n / SPAN));
      }
  static int16_t history[SPAN];
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  {
    int16_t in[SPAN + BURSTS * BURST] = { 0 };
    uint8_t out[BURSTS * SYMBOLS];
    for (;;) {
      long n, ticket;
#pragma omp critical
      {
        memcpy(in, history, sizeof history);
        n = fread(in + SPAN, 2 * BURST, BURSTS, stdin);
        memcpy(history, in + n * BURST, sizeof history);
        ticket = next++;
      }
      if (!n) break;
      for (int b = 0; b < n; b += LANES) demodulate(in + b * BURST, out + b * SYMBOLS);
      await(&written, ticket);
      fwrite(out, SYMBOLS, n, stdout);
      written++;
    }
  }
}
