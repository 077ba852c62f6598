// Threads take overlapping batches of hops. Time is reversed so that lags are ascending vector lanes, with eleven vectors of sums
// in registers; half the subtractions go to the multipliers as exact fmaf. Four running sums are interleaved.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { BATCH = 192, VECTORS = 11, BLOCK = 8 * VECTORS, PADDED = (LAGS + BLOCK - 1) / BLOCK * BLOCK };
enum { HALO = (HOPS - 1) * HOP + PADDED, LENGTH = HALO + BATCH * HOP, RING = HOPS + 3 };

typedef struct { float period, aperiodicity; } Pitch;

static volatile float minus_one = -1;

#define EACH_SUM _Pragma("GCC unroll 12") for (int j = 0; j < VECTORS; j++) _Pragma("omp simd") for (int l = 0; l < 8; l++)

// x points at the hop's first sample, and earlier samples follow it.
static void differences(const float *restrict x, float *restrict d) {
  float negate = minus_one;
  for (int at = 0; at < PADDED; at += BLOCK) {
    _Alignas(32) float sum[VECTORS][8];
    EACH_SUM sum[j][l] = 0;
#pragma GCC unroll 1
    for (const float *p = x; p > x - HOP; p--) {
      float now = *p;
      const float *past = p + 1 + at;
      EACH_SUM {
        float e = j % 2 ? fmaf(negate, past[8 * j + l], now) : now - past[8 * j + l];
        sum[j][l] += e * e;
      }
    }
    EACH_SUM d[at + 8 * j + l] = sum[j][l];
  }
}

static Pitch choose(const float *restrict total, const float *restrict sums) {
  union { float f[PADDED]; int32_t bits[PADDED]; } u;  // none is negative, so the bits have the same order
  const float *d = u.f;
  for (int i = 0; i < LAGS; i++) u.f[i] = total[i] * (i + 1) / sums[i];
  int least = INT32_MAX, best = LAGS;
  for (int i = 1; i < LAGS - 1; i++) least = u.bits[i] < least ? u.bits[i] : least;
  for (int i = 1; i < LAGS - 1; i++) {
    int at = i | (-(u.bits[i] != least) & INT32_MAX);
    best = at < best ? at : best;
  }
  if (d[best] < 0.15f) {
    best = 1;
    for (int i = 1; i < LAGS - 1; i++) {
      if (d[i] < d[best]) best = i;
      if (d[best] < 0.15f && d[i + 1] >= d[i]) break;
    }
  }
  float bend = d[best - 1] + d[best + 1] - 2 * d[best];
  return (Pitch){best + 1 + (bend > 1e-6f ? 0.5f * (d[best - 1] - d[best + 1]) / bend : 0), d[best]};
}

static void process(const int16_t *restrict in, Pitch *restrict out, int n) {
  _Alignas(64) float reversed[LENGTH], ring[RING][PADDED], total[4][PADDED], sums[4][PADDED];
  for (int i = 0; i < LENGTH; i++) reversed[i] = in[LENGTH - 1 - i];
  for (int h = 0, made = 0; h < n; h += 4) {
    for (; made < h + RING; made++) differences(reversed + LENGTH - 1 - PADDED - made * HOP, ring[made % RING]);
    for (int k = 0; k < 4; k++) {
      memcpy(total[k], ring[(h + k) % RING], sizeof total[k]);
      for (int j = 1; j < HOPS; j++)
        for (int i = 0; i < PADDED; i++) total[k][i] += ring[(h + k + j) % RING][i];
    }
    float a = 1, b = 1, c = 1, d = 1;
    for (int i = 0; i < LAGS; i++)
      sums[0][i] = a += total[0][i], sums[1][i] = b += total[1][i], sums[2][i] = c += total[2][i], sums[3][i] = d += total[3][i];
    for (int k = 0; k < 4; k++) out[h + k] = choose(total[k], sums[k]);
  }
}

int main(void) {
  static int16_t history[HALO];
  size_t issued = 0;
  atomic_size_t turn = 0;
#pragma omp parallel
  {
    int16_t *in = calloc(LENGTH, sizeof *in);
    for (;;) {
      size_t n, ticket;
#pragma omp critical
      {
        memcpy(in, history, sizeof history);
        n = fread(in + HALO, HOP * sizeof *in, BATCH, stdin);
        memcpy(history, in + n * HOP, sizeof history);
        ticket = issued++;
      }
      if (!n) break;
      Pitch out[BATCH];
      process(in, out, n);
      while (turn != ticket) thrd_yield();
      fwrite(out, sizeof *out, n, stdout);
      turn++;
    }
  }
}
