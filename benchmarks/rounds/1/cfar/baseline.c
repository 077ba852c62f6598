// A burst at a time, with planar rows and a ring of three compressed pulses.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { CELLS = GATES - TAPS + 1, IN = 2 * GATES * PULSES, OUT = CELLS, BLOCK = 48, TILE = 32, ROW = (CELLS + TILE - 1) / TILE * TILE };
static float chirp_re[TAPS], chirp_im[TAPS];

static void prepare(void) {
  for (int k = 0; k < TAPS; k++) {
    double t = k - (TAPS - 1) / 2.0, angle = 0.8 * M_PI * t * t / TAPS;
    chirp_re[k] = cos(angle) / TAPS, chirp_im[k] = -sin(angle) / TAPS;
  }
}

static void compress(const float *restrict xi, const float *restrict xq, float *restrict re, float *restrict im) {
  for (int g = 0; g < ROW; g += TILE) {
    float a[TILE] = {0}, b[TILE] = {0};
#pragma GCC unroll 1
    for (int k = 0; k < TAPS; k++) {
      const float *u = xi + g + k, *v = xq + g + k, c = chirp_re[k], s = chirp_im[k];
#pragma omp simd
      for (int l = 0; l < TILE; l++) a[l] += u[l] * c - v[l] * s, b[l] += u[l] * s + v[l] * c;
    }
#pragma omp simd
    for (int l = 0; l < TILE; l++) re[g + l] = a[l], im[g + l] = b[l];
  }
}

static void burst(const int16_t *restrict x, uint8_t *restrict hit) {
  _Alignas(64) float xi[ROW + TAPS] = {0}, xq[ROW + TAPS] = {0}, re[3][ROW], im[3][ROW], power[ROW] = {0}, sums[ROW];
  for (int p = 0; p < PULSES; p++, x += 2 * GATES) {
    for (int g = 0; g < GATES; g++) xi[g] = x[2 * g], xq[g] = x[2 * g + 1];
    int now = p % 3, last = (p + 2) % 3, oldest = (p + 1) % 3;
    compress(xi, xq, re[now], im[now]);
    if (p < 2) continue;
#pragma omp simd
    for (int c = 0; c < ROW; c++) {
      float a = re[now][c] - 2 * re[last][c] + re[oldest][c], b = im[now][c] - 2 * im[last][c] + im[oldest][c];
      power[c] += a * a + b * b;
    }
  }
  // One cell's late sum is another's early one.
  for (int c = 0; c <= CELLS - TRAIN; c++) {
    float sum = power[c];
    for (int k = 1; k < TRAIN; k++) sum += power[c + k];
    sums[c] = sum;
  }
  memset(hit, 0, CELLS);
  for (int c = GUARD + TRAIN; c < CELLS - GUARD - TRAIN; c++) {
    float early = sums[c - GUARD - TRAIN], late = sums[c + GUARD + 1];
    float ratio = power[c] / ((early > late ? early : late) / TRAIN + 1);
    union { float f; int32_t i; } capped = {ratio};
    capped.i = capped.i < 0x41700000 ? capped.i : 0x417f0000;  // from 15 on, 255 / 16
    hit[c] = (int)(16 * capped.f) & -(ratio > 1.4f);
  }
}

// One thread writes the last block and reads the next, and then joins the others.
int main(void) {
  static _Alignas(64) int16_t in[2][(BLOCK * IN + 127) / 64 * 64];
  static _Alignas(64) uint8_t out[2][(BLOCK * OUT + 127) / 64 * 64];
  prepare();
  size_t n = fread(in[0], IN * sizeof **in, BLOCK, stdin), done = 0, next = 0;
  for (int b = 0; n || done; b ^= 1, done = n, n = next) {
#pragma omp parallel
    {
#ifdef _OPENMP
#pragma omp single nowait
#endif
      {
        fwrite(out[!b], OUT * sizeof **out, done, stdout);
        next = fread(in[!b], IN * sizeof **in, BLOCK, stdin);
      }
#pragma omp for schedule(dynamic) nowait
      for (size_t i = 0; i < n; i++) burst(in[b] + i * IN, out[b] + i * OUT);
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
