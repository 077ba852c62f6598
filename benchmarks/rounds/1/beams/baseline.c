// A dump at a time, with a row for each hydrophone and vectors along time.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { DEPTH = 2 * PHONES, HISTORY = DEPTH * PHONES, IN = DUMP * PHONES, OUT = BEAMS, BLOCK = 256 };
enum { TILE = 64, ROW = (DUMP + TILE - 1) / TILE * TILE, GROUP = 8 };
static int lag[BEAMS][PHONES];
static float near[BEAMS][PHONES], far[BEAMS][PHONES];

static void prepare(void) {
  for (int b = 0; b < BEAMS; b++)
    for (int p = 0; p < PHONES; p++) {
      double delay = 1.7 * ((p - (PHONES - 1) / 2.0) * cos(M_PI * (b + 0.5) / BEAMS) + PHONES / 2.0);
      double shade = 0.54 - 0.46 * cos(2 * M_PI * (p + 0.5) / PHONES);
      lag[b][p] = (int)delay;
      near[b][p] = shade * (1 - (delay - lag[b][p]));
      far[b][p] = shade * (delay - lag[b][p]);
    }
}

// x starts DEPTH frames before the dump.
static void dump(const int16_t *restrict x, float *restrict y) {
  _Alignas(64) float rows[PHONES][DEPTH + ROW], square[GROUP][ROW + 8] = {{0}}, energy[BEAMS + GROUP];
  for (int p = 0; p < PHONES; p++) {
    int16_t column[DEPTH + ROW];
    for (int t = 0; t < DEPTH + DUMP; t++) column[t] = x[t * PHONES + p];
    for (int t = DEPTH + DUMP; t < DEPTH + ROW; t++) column[t] = 0;
    for (int t = 0; t < DEPTH + ROW; t++) rows[p][t] = column[t];
  }
  for (int first = 0; first < BEAMS; first += GROUP) {
    for (int b = first; b < first + GROUP && b < BEAMS; b++)
      for (int t = 0; t < ROW; t += TILE) {
        float sum[TILE] = {0};
#pragma GCC unroll 1
        for (int p = 0; p < PHONES; p++) {
          const float *s = &rows[p][DEPTH + t - lag[b][p]], u = near[b][p], v = far[b][p];
#pragma GCC unroll 8
          for (int g = 0; g < TILE; g += 8)
#pragma omp simd
            for (int l = 0; l < 8; l++) sum[g + l] += u * s[g + l] + v * s[g + l - 1];
        }
#pragma GCC unroll 8
        for (int g = 0; g < TILE; g += 8)
#pragma omp simd
          for (int l = 0; l < 8; l++) square[b - first][t + g + l] = sum[g + l] * sum[g + l];
      }
    // Each sum is in order, so several run side by side.
    float e[GROUP] = {0};
    for (int t = 0; t < DUMP; t++)
      for (int g = 0; g < GROUP; g++) e[g] += square[g][t];
    memcpy(energy + first, e, sizeof e);
  }
  float total = 1;
  for (int b = 0; b < BEAMS; b++) total += energy[b];
  for (int b = 0; b < BEAMS; b++) y[b] = energy[b] * BEAMS / total;
}

// One thread writes the last block and reads the next, and then joins the others.
int main(void) {
  static _Alignas(64) int16_t in[2][(HISTORY + BLOCK * IN + 127) / 64 * 64];
  static _Alignas(64) float out[2][(BLOCK * OUT + 127) / 64 * 64];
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
      for (size_t i = 0; i < n; i++) dump(in[b] + i * IN, out[b] + i * OUT);
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
