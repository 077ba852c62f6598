// Autocorrelation and Levinson's recursion run on eight frames as lanes. The residual has vectors along time.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHIFT = 11, LANES = 8, IN = LENGTH, OUT = ORDER + 1 + LENGTH, HISTORY = ORDER, BLOCK = 96 * LANES };
static float shape[LENGTH];

static void prepare(void) {
  for (int i = 0; i < LENGTH; i++) {
    double t = (2.0 * i - (LENGTH - 1)) / (LENGTH + 1);
    shape[i] = 1 - t * t;
  }
}

static void residual(const int16_t *restrict x, const int16_t *restrict weight, int16_t *restrict y) {
  int total = 0, rice = 0;
  for (int i = 0; i < LENGTH; i++) {
    int guess = 0;
#pragma GCC unroll 16
    for (int j = 0; j < ORDER; j++) guess += weight[j] * x[i - 1 - j];
    y[ORDER + 1 + i] = x[i] - (guess >> SHIFT);
  }
  for (int i = 0; i < LENGTH; i++) total += abs(y[ORDER + 1 + i]);
  while (LENGTH << rice < total) rice++;
  memcpy(y, weight, ORDER * sizeof *y);
  y[ORDER] = rice;
}

static void frames(const int16_t *restrict x, int16_t *restrict y) {
  _Alignas(64) int16_t turned[LENGTH][LANES];
  _Alignas(64) float w[LENGTH + ORDER][LANES], r[ORDER + 1][LANES] = {{0}};
  for (int i = 0; i < LENGTH; i++)
    for (int l = 0; l < LANES; l++) turned[i][l] = x[l * LENGTH + i];
  for (int i = 0; i < LENGTH; i++)
#pragma omp simd
    for (int l = 0; l < LANES; l++) w[i][l] = turned[i][l] * shape[i];
  memset(w[LENGTH], 0, ORDER * sizeof *w);
  for (int i = 0; i < LENGTH; i++)
#pragma GCC unroll 17
    for (int k = 0; k <= ORDER; k++)
#pragma omp simd
      for (int l = 0; l < LANES; l++) r[k][l] += w[i + k][l] * w[i][l];
  double a[ORDER][LANES], old[ORDER][LANES], error[LANES], k[LANES], c[ORDER + 1][LANES];
#pragma GCC unroll 17
  for (int j = 0; j <= ORDER; j++)
#pragma omp simd
    for (int l = 0; l < LANES; l++) c[j][l] = r[j][l];
  for (int l = 0; l < LANES; l++) error[l] = c[0][l] * 1.0001 + 1;
  for (int m = 0; m < ORDER; m++) {
    memcpy(k, c[m + 1], sizeof k);
    for (int j = 0; j < m; j++)
      for (int l = 0; l < LANES; l++) k[l] -= a[j][l] * c[m - j][l], old[j][l] = a[j][l];
    for (int l = 0; l < LANES; l++) a[m][l] = k[l] /= error[l], error[l] *= 1 - k[l] * k[l];
    for (int j = 0; j < m; j++)
      for (int l = 0; l < LANES; l++) a[j][l] -= k[l] * old[m - 1 - j][l];
  }
  for (int l = 0; l < LANES; l++) {
    int16_t weight[ORDER];
    for (int j = 0; j < ORDER; j++) {
      double scaled = a[j][l] * (1 << SHIFT);
      weight[j] = scaled > 4095 ? 4095 : scaled < -4095 ? -4095 : (int)scaled;
    }
    residual(x + l * IN, weight, y + l * OUT);
  }
}

// One thread writes the last block and reads the next, and then joins the others.
int main(void) {
  static _Alignas(64) int16_t in[2][(HISTORY + BLOCK * IN + 127) / 64 * 64];
  static _Alignas(64) int16_t out[2][(BLOCK * OUT + 127) / 64 * 64];
  prepare();
  size_t n = fread(in[0] + HISTORY, IN * sizeof **in, BLOCK, stdin), done = 0, next = 0;
  for (int b = 0; n || done; b ^= 1, done = n, n = next) {
#pragma omp parallel
    {
#ifdef _OPENMP
#pragma omp single nowait
#endif
      {
        fwrite(out[!b], OUT * sizeof **out, done, stdout);
        memcpy(in[!b], in[b] + n * IN, HISTORY * sizeof **in);
        next = fread(in[!b] + HISTORY, IN * sizeof **in, BLOCK, stdin);
      }
#pragma omp for schedule(dynamic) nowait
      for (size_t i = 0; i < n; i += LANES) frames(in[b] + HISTORY + i * IN, out[b] + i * OUT);
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
