// A row of blocks becomes 48 planes, so that blocks are 16-bit lanes. The search keeps only errors, and selectors are
// found once, for the winner. Threads take chunks of rows in turn.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { BLOCKS = WIDTH / 4, PADDED = (BLOCKS + 15) / 16 * 16, CHUNK = 16 };
static const int16_t modifiers[8][2] = { { 2, 8 }, { 5, 17 }, { 9, 29 }, { 13, 42 }, { 18, 60 }, { 24, 80 }, { 33, 106 }, { 47, 183 } };
typedef int16_t Plane[PADDED];
typedef struct { Plane base[3], error, table, small, large; } Half;

static inline int16_t min(int16_t a, int16_t b) { return a < b ? a : b; }
static inline int16_t max(int16_t a, int16_t b) { return a > b ? a : b; }
static inline int16_t gap(int16_t a, int16_t b) { int16_t d = a - b; return d < 0 ? -d : d; }
static inline int16_t pick(int16_t mask, int16_t yes, int16_t no) { return (yes & mask) | (no & ~mask); }
static inline int16_t shade(int16_t base, int m, int16_t small, int16_t large) {
  return m < 2 ? min(base + (m ? large : small), 255) : max(base - (m == 3 ? large : small), 0);
}

// Fits the eight pixels from `p` on, in rows of w.
static inline void fit(const Plane p[restrict][3], int w, Half *restrict h) {
  for (int c = 0; c < 3; c++)
    for (int b = 0; b < PADDED; b++) {
      uint16_t sum = 68;
#pragma GCC unroll 8
      for (int i = 0; i < 8; i++) sum += p[i / w * 4 + i % w][c][b];
      h->base[c][b] = sum / 136 * 17;
      h->error[b] = INT16_MAX;
    }
  for (int t = 0; t < 8; t++) {
    int16_t small = modifiers[t][0], large = modifiers[t][1];
#pragma GCC ivdep
    for (int b = 0; b < PADDED; b++) {
      int16_t error = 0;
#pragma GCC unroll 8
      for (int i = 0; i < 8; i++) {
        int16_t least = INT16_MAX;
#pragma GCC unroll 4
        for (int m = 0; m < 4; m++) {
          int16_t distance = 0;
#pragma GCC unroll 3
          for (int c = 0; c < 3; c++) distance += gap(shade(h->base[c][b], m, small, large), p[i / w * 4 + i % w][c][b]);
          least = min(least, distance);
        }
        error += least;
      }
      int16_t better = -(error < h->error[b]);
      h->error[b] = min(error, h->error[b]);
      h->table[b] = pick(better, t, h->table[b]);
      h->small[b] = pick(better, small, h->small[b]);
      h->large[b] = pick(better, large, h->large[b]);
    }
  }
}

static void compress(const uint8_t *restrict in, uint16_t out[restrict][4]) {
  _Alignas(64) Plane p[16][3], flip, high = { 0 }, low = { 0 };
  _Alignas(64) Half halves[2][2];
  for (int y = 0; y < 4; y++) {
    _Alignas(64) uint32_t quads[3][PADDED];
    uint8_t *r = (uint8_t *)quads[0], *g = (uint8_t *)quads[1], *b = (uint8_t *)quads[2];
    const uint8_t *row = in + y * 3 * WIDTH;
#pragma GCC ivdep
    for (int x = 0; x < 4 * PADDED; x++) r[x] = row[3 * x], g[x] = row[3 * x + 1], b[x] = row[3 * x + 2];
    for (int c = 0; c < 3; c++)
      for (int i = 0; i < PADDED; i++)
        for (int x = 0; x < 4; x++) p[4 * y + x][c][i] = quads[c][i] >> 8 * x & 255;
  }
  for (int i = 0; i < 2; i++) {
    fit(p + 2 * i, 2, &halves[0][i]);
    fit(p + 8 * i, 4, &halves[1][i]);
  }
  for (int b = 0; b < PADDED; b++)
    flip[b] = -((int16_t)(halves[1][0].error[b] + halves[1][1].error[b]) < (int16_t)(halves[0][0].error[b] + halves[0][1].error[b]));
#pragma GCC unroll 4
  for (int q = 0; q < 4; q++) {
    const Half *flipped = &halves[1][q / 2], *upright = &halves[0][q % 2];
#pragma GCC ivdep
    for (int b = 0; b < PADDED; b++) {
      int16_t small = pick(flip[b], flipped->small[b], upright->small[b]), large = pick(flip[b], flipped->large[b], upright->large[b]);
#pragma GCC unroll 4
      for (int i = 0; i < 4; i++) {
        int x = q % 2 * 2 + i % 2, y = q / 2 * 2 + i / 2;
        int16_t least = INT16_MAX;
#pragma GCC unroll 4
        for (int m = 0; m < 4; m++) {
          int16_t distance = 0;
#pragma GCC unroll 3
          for (int c = 0; c < 3; c++)
            distance += gap(shade(pick(flip[b], flipped->base[c][b], upright->base[c][b]), m, small, large), p[4 * y + x][c][b]);
          least = min(least, distance * 4 + m);
        }
        high[b] |= (least >> 1 & 1) << ((4 * x + y) ^ 8);  // big-endian
        low[b] |= (least & 1) << ((4 * x + y) ^ 8);
      }
    }
  }
#define CHOSEN(i, field) pick(flip[b], halves[1][i].field[b], halves[0][i].field[b])
#define COLOUR(c) ((CHOSEN(0, base[c]) & 0xf0) | (CHOSEN(1, base[c]) & 0x0f))
  for (int b = 0; b < BLOCKS; b++) {
    out[b][0] = COLOUR(0) | COLOUR(1) << 8;
    out[b][1] = COLOUR(2) | CHOSEN(0, table) << 13 | CHOSEN(1, table) << 10 | (flip[b] & 256);
    out[b][2] = high[b];
    out[b][3] = low[b];
  }
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  {
    uint8_t in[CHUNK * 12 * WIDTH + 12 * 16] = { 0 };
    uint16_t out[CHUNK][BLOCKS][4];
    for (;;) {
      long n, ticket;
#pragma omp critical
      {
        n = fread(in, 12 * WIDTH, CHUNK, stdin);
        ticket = next++;
      }
      if (!n) break;
      for (int i = 0; i < n; i++) compress(in + i * 12 * WIDTH, out[i]);
      await(&written, ticket);
      fwrite(out, sizeof *out, n, stdout);
      written++;
    }
  }
}
