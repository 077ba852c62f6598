// Channels are vector lanes, in groups of 16, with the signal in planar strips that stay in L1. Threads take chunks of
// time in turn, and follow each other through the groups as a wavefront.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { LANES = CHANNELS < 16 ? CHANNELS : 16, GROUPS = (CHANNELS + LANES - 1) / LANES, STRIP = 32, CHUNK = 4096 };

static struct Group {
  _Alignas(64) float wr[TAPS][LANES], wi[TAPS][LANES], xr[TAPS - 1 + STRIP][LANES], xi[TAPS - 1 + STRIP][LANES];
  float c[LANES], s[LANES], angle[LANES], frequency[LANES];
  _Alignas(64) atomic_long turn;
} groups[GROUPS];

static inline uint32_t bits_of(float x) { uint32_t u; memcpy(&u, &x, 4); return u; }
static inline float float_of(uint32_t u) { float x; memcpy(&x, &u, 4); return x; }

// On the bits, since GCC will not turn comparisons of floats that may trap into selections.
static inline float limit(float x, float bound) {
  uint32_t size = bits_of(x) & 0x7fffffff, most = bits_of(bound);
  return float_of((size < most ? size : most) | (bits_of(x) & 0x80000000));
}

static void receive(struct Group *restrict g, const int16_t *restrict in, uint8_t *restrict out, int n) {
  _Alignas(64) float yr[LANES], yi[LANES];
  _Alignas(64) int32_t bits[STRIP][LANES];
  for (int t = 0; t < n; t++)
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
      int32_t pair = in[t * CHANNELS + l];
      g->xr[TAPS - 1 + t][l] = ((int32_t)((uint32_t)pair << 24) >> 24) / 128.0f;
      g->xi[TAPS - 1 + t][l] = (pair >> 8) / 128.0f;
    }
  for (long t = 0; t < n; t++) {
    float (*xr)[LANES] = g->xr + t, (*xi)[LANES] = g->xi + t;
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
      float re = g->wr[0][l] * xr[0][l] - g->wi[0][l] * xi[0][l], im = g->wr[0][l] * xi[0][l] + g->wi[0][l] * xr[0][l];
#pragma GCC unroll 32
      for (int k = 1; k < TAPS; k++) {
        re += g->wr[k][l] * xr[k][l] - g->wi[k][l] * xi[k][l];
        im += g->wr[k][l] * xi[k][l] + g->wi[k][l] * xr[k][l];
      }
      yr[l] = re;
      yi[l] = im;
    }
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
      float c = g->c[l] - g->s[l] * g->angle[l], s = g->s[l] + g->c[l] * g->angle[l];
      float norm = 1.5f - 0.5f * (c * c + s * s);
      g->c[l] = c *= norm;
      g->s[l] = s *= norm;
      float re = yr[l] * c + yi[l] * s, im = yi[l] * c - yr[l] * s;
      uint32_t left = -(uint32_t)(re < 0), down = -(uint32_t)(im < 0);
      bits[t][l] = (left & 1) | (down & 2);
      float e = limit(float_of(bits_of(im) ^ left << 31) - float_of(bits_of(re) ^ down << 31), 1);
      g->frequency[l] = limit(g->frequency[l] + 0.001f * e, 0.1f);
      g->angle[l] = g->frequency[l] + 0.05f * e;
    }
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
      float error = 0.002f * limit(1 - (yr[l] * yr[l] + yi[l] * yi[l]), 1), er = error * yr[l], ei = error * yi[l];
#pragma GCC unroll 32
      for (int k = 0; k < TAPS; k++) {
        float a = xr[k][l], b = xi[k][l];
        g->wr[k][l] += er * a + ei * b;
        g->wi[k][l] += ei * a - er * b;
      }
    }
  }
  for (int t = 0; t < n; t++)
#pragma omp simd
    for (int l = 0; l < LANES; l++) out[t * CHANNELS + l] = bits[t][l];
  memmove(g->xr, g->xr + n, (TAPS - 1) * sizeof *g->xr);
  memmove(g->xi, g->xi + n, (TAPS - 1) * sizeof *g->xi);
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  for (int g = 0; g < GROUPS; g++)
    for (int l = 0; l < LANES; l++) groups[g].wr[TAPS / 2][l] = groups[g].c[l] = 1;
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  for (;;) {
    int16_t in[CHUNK * CHANNELS];
    uint8_t out[CHUNK * CHANNELS];
    long n, ticket;
#pragma omp critical
    {
      n = fread(in, 2 * CHANNELS, CHUNK, stdin);
      ticket = next++;
    }
    if (!n) break;
    for (int g = 0; g < GROUPS; g++) {
      int first = g < GROUPS - 1 ? g * LANES : CHANNELS - LANES;  // the last group overlaps its neighbour
      await(&groups[g].turn, ticket);
      for (int t = 0; t < n; t += STRIP)
        receive(groups + g, in + t * CHANNELS + first, out + t * CHANNELS + first, n - t < STRIP ? n - t : STRIP);
      groups[g].turn++;
    }
    await(&written, ticket);
    fwrite(out, CHANNELS, n, stdout);
    written++;
  }
}
