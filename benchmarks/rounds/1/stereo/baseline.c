// A row at a time. A census code is three planes of bytes, so costs, sums and minima are all in byte lanes.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { OUT = WIDTH * HEIGHT, IN = 2 * OUT, BLOCK = 4, LIMIT = 84, HOLE = 255, ROW = (WIDTH + 31) / 32 * 32 + 64, ROWS = 5 };

static int whole(int n) { return (n + 31) & -32; }

// The order of the bits makes no difference to a Hamming distance.
static void census(const uint8_t *restrict p, uint8_t (*restrict code)[ROW]) {
#pragma GCC unroll 3
  for (int plane = 0; plane < 3; plane++) {
#pragma omp simd
    for (int x = 2; x < 2 + whole(WIDTH - 4); x++) {
      uint8_t bits = 0;
#pragma GCC unroll 8
      for (int i = 0; i < 8; i++) {
        int k = 8 * plane + i + (8 * plane + i >= 12);
        uint8_t darker = -(p[(k / 5 - 2) * WIDTH + x + k % 5 - 2] < p[x]);
        bits |= darker & 1 << i;
      }
      code[plane][x] = bits;
    }
    code[plane][WIDTH - 2] = code[plane][WIDTH - 1] = 0;
  }
}

// The counts of set bits in both halves of each byte.
static inline uint32_t nibbles(uint32_t v) {
  v -= v >> 1 & 0x55555555;
  return (v & 0x33333333) + (v >> 2 & 0x33333333);
}

static inline uint32_t load(const uint8_t *p) {
  uint32_t v;
  memcpy(&v, p, 4);
  return v;
}

static void row(const uint8_t *restrict left, uint8_t *restrict result, int inner) {
  _Alignas(64) uint8_t l[3][ROW] = {{0}}, r[3][ROW] = {{0}}, three[ROW] = {0}, best[ROW], disparity[ROW];
  _Alignas(64) uint32_t words[2][ROW / 4] = {{0}};
  if (inner) census(left, l), census(left + OUT, r);
  memset(best, LIMIT, ROW), memset(disparity, HOLE, ROW);
  for (int d = 0; d < RANGE && d + 8 < WIDTH; d++) {
    // Costs and sums are indexed by the right image's column.
    int n = whole(WIDTH - d);
    const uint8_t *cost = (const uint8_t *)words[d & 1];
#pragma omp simd
    for (int i = 0; i < n / 4; i++) {
      uint32_t a = load(l[0] + d + 4 * i) ^ load(r[0] + 4 * i), b = load(l[1] + d + 4 * i) ^ load(r[1] + 4 * i);
      uint32_t c = load(l[2] + d + 4 * i) ^ load(r[2] + 4 * i);
      uint32_t v = nibbles(a ^ b ^ c) + 2 * nibbles((a & b) | ((a ^ b) & c));
      words[d & 1][i] = (v & 0x0f0f0f0f) + (v >> 4 & 0x0f0f0f0f);
    }
#pragma omp simd
    for (int x = 0; x < n; x++) three[x] = cost[x] + cost[x + 1] + cost[x + 2];
    uint8_t *low = best + d + 4, *choice = disparity + d + 4, label = d;
#pragma omp simd
    for (int x = 0; x < n; x++) {
      uint8_t sum = three[x] + three[x + 3] + three[x + 6], old = low[x], least = sum < old ? sum : old, keep = -(least == old);
      low[x] = least;
      choice[x] = (choice[x] & keep) | (label & ~keep);
    }
  }
  memset(disparity + WIDTH - 4, HOLE, 4);
  unsigned last = 0;
  for (int x = 0; x < WIDTH; x++) {
    unsigned v = disparity[x];
    result[x] = last = v == HOLE ? last : v;
  }
}

// One thread writes the last block and reads the next, and then joins the others.
int main(void) {
  static _Alignas(64) uint8_t in[2][(BLOCK * IN + 127) / 64 * 64];
  static _Alignas(64) uint8_t out[2][(BLOCK * OUT + 127) / 64 * 64];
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
      for (size_t i = 0; i < n * HEIGHT; i += ROWS)
        for (size_t j = i; j < i + ROWS && j < n * HEIGHT; j++) {
          int y = j % HEIGHT;
          row(in[b] + j / HEIGHT * IN + y * WIDTH, out[b] + j * WIDTH, y >= 2 && y < HEIGHT - 2);
        }
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
