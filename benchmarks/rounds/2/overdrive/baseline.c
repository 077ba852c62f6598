// Both filters are polyphase, so no zero is multiplied and no dropped sample is computed. Strips stay in L1, with eight
// vectors of sums in flight, and threads take overlapping chunks in turn.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { REACH = ((TAPS + FACTOR - 1) / FACTOR + 7) / 8 * 8, PART = 64, STRIP = 8 * PART, CHUNK = 127 * STRIP };
typedef struct { float weight; int offset; } Tap;
static Tap up[FACTOR][REACH], down[TAPS];  // oldest first

static inline void filter(const float *restrict x, const Tap *restrict taps, int n, float *restrict y) {
  float sum[PART];
  for (int i = 0; i < PART; i++) sum[i] = taps[0].weight * x[(long)taps[0].offset + i];
#pragma GCC unroll 1
  for (int k = 1; k < n; k++) {
    const float *from = x + taps[k].offset;
#pragma GCC unroll 8
    for (int v = 0; v < PART; v += 8)  // a loop for each vector keeps the sums in registers
#pragma omp simd
      for (int i = 0; i < 8; i++) sum[v + i] += taps[k].weight * from[v + i];
  }
  for (int i = 0; i < PART; i++) y[i] = sum[i];
}

// Reads REACH samples before `in`, and carries the end of each phase over from the last strip.
static void strip(const int16_t *restrict in, int16_t *restrict out, float *restrict phases) {
  _Alignas(64) float x[REACH + STRIP], y[STRIP];
  for (int i = 0; i < REACH + STRIP; i++) x[i] = in[i - REACH];
  for (int p = 0; p < FACTOR; p++) {
    float *phase = phases + p * (REACH + STRIP);
    memcpy(phase, phase + STRIP, REACH * sizeof *phase);
    for (int t = 0; t < STRIP; t += PART) {
      filter(x + REACH + t, up[p], (TAPS - 1 - p) / FACTOR + 1, y);
      for (int i = 0; i < PART; i++) {
        float v = FACTOR * 12 / 32768.0f * y[i] + 0.25f;
        phase[REACH + t + i] = 24000 * (v / (1 + fabsf(v)) - 0.2f);
      }
    }
  }
  for (int t = 0; t < STRIP; t += PART) filter(phases + REACH + t, down, TAPS, y + t);
  for (int i = 0; i < STRIP; i++) {
    int v = y[i] + 0x1.8p23f - 0x1.8p23f;
    v = v < -32768 ? -32768 : v;
    out[i] = v > 32767 ? 32767 : v;
  }
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  for (int k = 0; k < TAPS; k++) {
    double t = M_PI * (k - (TAPS - 1) / 2.0) * 0.9 / FACTOR;
    float h = 0.9 / FACTOR * (t == 0 ? 1 : sin(t) / t) * (0.54 - 0.46 * cos(2 * M_PI * k / (TAPS - 1)));
    int back = (k + FACTOR - 1) / FACTOR;
    up[k % FACTOR][(TAPS - 1 - k) / FACTOR] = (Tap){ h, -(k / FACTOR) };
    down[TAPS - 1 - k] = (Tap){ h, (back * FACTOR - k) * (REACH + STRIP) - back };
  }
  static int16_t history[REACH + STRIP];
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  {
    _Alignas(64) int16_t in[REACH + STRIP + CHUNK] = { 0 }, out[STRIP + CHUNK];
    _Alignas(64) float phases[FACTOR * (REACH + STRIP)] = { 0 };
    for (;;) {
      long n, ticket;
#pragma omp critical
      {
        memcpy(in, history, sizeof history);
        n = fread(in + REACH + STRIP, 2, CHUNK, stdin);
        memcpy(history, in + n, sizeof history);
        ticket = next++;
      }
      if (!n) break;
      for (int t = 0; t < STRIP + n; t += STRIP) strip(in + REACH + t, out + t, phases);  // the first only fills the phases
      await(&written, ticket);
      fwrite(out + STRIP, 2, n, stdout);
      written++;
    }
  }
}
