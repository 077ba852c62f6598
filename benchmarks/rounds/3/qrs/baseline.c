// Threads filter overlapping stretches of time in strips, on the interleaved samples, with twelve vectors of sums in registers.
// They take turns at the detector, which is branch-free with the leads as lanes.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { BATCH = 16, FRAME = PERIOD * LEADS, BLOCK = 96, STRIP = 16 * BLOCK, LANES = (LEADS + 7) / 8 * 8 };
enum { BAND = (TAPS - 1) * LEADS, SLOPE = 4 * LEADS, MEAN = (SPAN - 1) * LEADS, HALO = BAND + SLOPE + MEAN };
enum { ROOM = (HALO + BATCH * FRAME + 2 * STRIP + BAND) / 16 * 16 };
#define ALIGN(n) (((n) + 15) / 16 * 16)

typedef struct { int32_t beats, interval; float signal, noise; } Summary;
typedef struct { _Alignas(32) float peak[LANES], signal[LANES], noise[LANES]; int since[LANES], interval[LANES]; } Detector;

static float band[TAPS];  // from the oldest sample on
static Detector detector;

#define EACH_SUM _Pragma("GCC unroll 12") for (int j = 0; j < BLOCK / 8; j++) _Pragma("omp simd") for (int l = 0; l < 8; l++)

// Without h, it only adds. The last term is added on the way out: after a plain copy, GCC would keep the sums in memory.
static inline __attribute__((always_inline)) void fir(float *restrict y, const float *restrict x, const float *h, int taps) {
  for (int at = 0; at < STRIP; at += BLOCK) {
    _Alignas(32) float sum[BLOCK / 8][8];
    const float *p = x + at;
    EACH_SUM sum[j][l] = h ? h[0] * p[8 * j + l] : p[8 * j + l];
#pragma GCC unroll 1
    for (int k = 1; k < taps - 1; k++) {
      p += LEADS;
      EACH_SUM sum[j][l] += h ? h[k] * p[8 * j + l] : p[8 * j + l];
    }
    p += LEADS;
    EACH_SUM y[at + 8 * j + l] = taps == 1 ? sum[j][l] : sum[j][l] + (h ? h[taps - 1] * p[8 * j + l] : p[8 * j + l]);
  }
}

// The first HALO results only fill the filters.
static void filter(const int16_t *in, float *energy, int count) {
  _Alignas(64) float raw[ALIGN(BAND) + STRIP] = {0}, passed[ALIGN(SLOPE) + STRIP] = {0}, squared[ALIGN(MEAN) + STRIP] = {0};
  float *a = raw + ALIGN(BAND), *b = passed + ALIGN(SLOPE), *c = squared + ALIGN(MEAN);
  for (int at = 0; at < count; at += STRIP) {
    for (int i = 0; i < STRIP; i++) a[i] = in[at + i];
    fir(b, a - BAND, band, TAPS);
    for (int i = 0; i < STRIP; i++) {
      float slope = -0.25f * b[i - 4 * LEADS] - 0.125f * b[i - 3 * LEADS] + 0.125f * b[i - LEADS] + 0.25f * b[i];
      c[i] = 1.0f / SPAN * (slope * slope);
    }
    fir(energy + at, c - MEAN, NULL, SPAN);
    memmove(a - BAND, a + STRIP - BAND, BAND * sizeof *a);
    memmove(b - SLOPE, b + STRIP - SLOPE, SLOPE * sizeof *b);
    memmove(c - MEAN, c + STRIP - MEAN, MEAN * sizeof *c);
  }
}

static inline float pick(int mask, float yes, float no) {
  union { float f; int32_t i; } a = {yes}, b = {no};
  a.i = (a.i & mask) | (b.i & ~mask);
  return a.f;
}

static void detect(const float *restrict energy, Summary *restrict out) {
  Detector d = detector;
  _Alignas(32) int beats[LANES] = {0};
  for (int t = 0; t < PERIOD; t++, energy += LEADS)
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
      float x = energy[l], peak = d.peak[l], signal = d.signal[l], noise = d.noise[l];
      int since = d.since[l] + 1 < 10000 ? d.since[l] + 1 : 10000, over = -(x < 0.5f * peak);
      int beat = over & -(since > PERIOD / 5) & -(peak > noise + 0.25f * (signal - noise));
      d.signal[l] = pick(beat, signal + 0.125f * (peak - signal), signal);
      d.noise[l] = pick(over ^ beat, noise + 0.125f * (peak - noise), noise);
      d.peak[l] = pick(over | -(x > peak), x, peak);
      d.interval[l] = (since & beat) | (d.interval[l] & ~beat);
      d.since[l] = since & ~beat;
      beats[l] -= beat;
    }
  detector = d;
  for (int l = 0; l < LEADS; l++) out[l] = (Summary){beats[l], d.interval[l], d.signal[l], d.noise[l]};
}

int main(void) {
  for (int i = 0; i < TAPS; i++) {
    double t = (2.0 * i - (TAPS - 1)) / (TAPS + 1), u = 1 - t * t;
    band[TAPS - 1 - i] = (1 - 9 * t * t) * u * u * u * 4 / TAPS;
  }
  static int16_t history[HALO];
  size_t issued = 0;
  atomic_size_t turn = 0;
#pragma omp parallel
  {
    int16_t *in = calloc(ROOM, sizeof *in);
    float *energy = aligned_alloc(64, ROOM * sizeof *energy);
    for (;;) {
      size_t n, ticket;
#pragma omp critical
      {
        memcpy(in, history, sizeof history);
        n = fread(in + HALO, FRAME * sizeof *in, BATCH, stdin);
        memcpy(history, in + n * FRAME, sizeof history);
        ticket = issued++;
      }
      if (!n) break;
      filter(in, energy, HALO + n * FRAME + LANES);
      while (turn != ticket) thrd_yield();
      Summary out[BATCH][LEADS];
      for (size_t p = 0; p < n; p++) detect(energy + HALO + p * FRAME, out[p]);
      fwrite(out, sizeof *out, n, stdout);
      turn++;
    }
  }
}
