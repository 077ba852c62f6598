// No scatter: 16-bit lanes sum, for each column, the weight beyond each boundary, and bins are differences of those sums.
// Threads take overlapping chunks of rows in turn.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { BINS = 9, WIDTH = CELLS * SIDE, PADDED = (WIDTH + 31) / 32 * 32, BAND = SIDE * WIDTH, HISTORY = BAND + 2 * WIDTH };
enum { FEATURES = (CELLS - 1) * 4 * BINS, CHUNK = 48 };
// Half of the boundaries, which the others mirror. Were they const, GCC would multiply by longer runs of shifts.
int16_t cosine[4] = { 60, 49, 32, 11 }, sine[4] = { 22, 41, 55, 63 };
typedef struct { float bins[CELLS * BINS + 8]; uint32_t energy[CELLS]; } Cells;

// Reads SIDE + 2 rows, and a little beyond them.
static void histograms(const uint8_t *restrict rows, Cells *restrict cells) {
  _Alignas(64) int16_t dx[SIDE][PADDED], dy[SIDE][PADDED], beyond[BINS][PADDED + 16], sums[BINS][PADDED];
  for (int y = 0; y < SIDE; y++) {
    const uint8_t *row = rows + (y + 1) * WIDTH;
    for (int x = 0; x < PADDED; x++) dx[y][x] = row[x + 1] - row[x - 1], dy[y][x] = row[x + WIDTH] - row[x - WIDTH];
    dx[y][0] = row[1] - row[0];
    dx[y][WIDTH - 1] = row[WIDTH - 1] - row[WIDTH - 2];
  }
  for (int x = 0; x < PADDED; x++) {
    int16_t sum[BINS] = { 0 };
#pragma GCC unroll 8
    for (int y = 0; y < SIDE; y++) {
      int16_t sign = dy[y][x] >> 15, u = (dx[y][x] ^ sign) - sign, v = (dy[y][x] ^ sign) - sign;
      int16_t size = u < 0 ? -u : u, weight = size + v;
      sum[0] += weight;
#pragma GCC unroll 8
      for (int k = 0; k < 4; k++) {
        int16_t a = v * cosine[k], b = u * sine[k];
        sum[k + 1] += weight & -(a > b);
        sum[8 - k] += weight & (int16_t)(a + b) >> 15;
      }
    }
#pragma GCC unroll 9
    for (int k = 0; k < BINS; k++) beyond[k][x] = k < BINS - 1 ? sum[k] - sum[k + 1] : sum[k];
  }
  for (int k = 0; k < BINS; k++) {
    memset(beyond[k] + PADDED, 0, 32);
    for (int x = 0; x < PADDED; x++) {
      int16_t sum = 0;
#pragma GCC unroll 8
      for (int i = 0; i < SIDE; i++) sum += beyond[k][x + i];
      sums[k][x] = sum;
    }
  }
  _Alignas(64) int32_t bins[CELLS * BINS];
  for (int c = 0; c < CELLS; c++) {
    uint32_t energy = 0;
#pragma GCC unroll 9
    for (int k = 0; k < BINS; k++) {
      int bin = bins[c * BINS + k] = sums[k][c * SIDE];
      energy += bin * bin;
    }
    cells->energy[c] = energy;
  }
  for (int i = 0; i < CELLS * BINS; i++) cells->bins[i] = bins[i];
}

static void normalise(const Cells *restrict top, const Cells *restrict bottom, uint8_t *restrict out) {
  _Alignas(64) int32_t wide[FEATURES + 8];
  _Alignas(64) float scale[CELLS];
  for (int b = 0; b < CELLS - 1; b++) scale[b] = 1 + top->energy[b] + top->energy[b + 1] + bottom->energy[b] + bottom->energy[b + 1];
  for (int b = 0; b < CELLS - 1; b++) scale[b] = sqrtf(scale[b]);
  for (int b = 0; b < CELLS - 1; b++) scale[b] = 255 / scale[b];
  for (long b = 0; b < CELLS - 1; b++) {  // 18 values take three vectors, and the next overwrite the surplus
#pragma omp simd
    for (int i = 0; i < 24; i++) wide[36 * b + i] = scale[b] * top->bins[BINS * b + i];
#pragma omp simd
    for (int i = 0; i < 24; i++) wide[36 * b + 18 + i] = scale[b] * bottom->bins[BINS * b + i];
  }
  for (int i = 0; i < FEATURES; i++) out[i] = wide[i];
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  static uint8_t history[HISTORY];
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  {
    uint8_t in[HISTORY + CHUNK * BAND + 32] = { 0 }, out[CHUNK][FEATURES];
    Cells cells[2] = { 0 };
    for (;;) {
      long n, ticket;
#pragma omp critical
      {
        memcpy(in, history, HISTORY);
        n = fread(in + HISTORY, BAND, CHUNK, stdin);
        memcpy(history, in + n * BAND, HISTORY);
        ticket = next++;
      }
      if (!n) break;
      for (int i = 0; i <= n; i++) {
        histograms(in + i * BAND, cells + i % 2);
        if (i) normalise(cells + (i - 1) % 2, cells + i % 2, out[i - 1]);
      }
      await(&written, ticket);
      fwrite(out, FEATURES, n, stdout);
      written++;
    }
  }
}
