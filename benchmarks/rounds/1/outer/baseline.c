// Parity takes eight bytes a step from tables, on a little-endian machine. The interleaver is a blend for each bit of the delay.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { PARITY = 16, GROUP = 8, CODED = BRANCHES * DEPTH, SIZE = CODED - PARITY, IN = GROUP * SIZE, OUT = GROUP * CODED };
enum { BACK = (BRANCHES + GROUP - 2) / GROUP, HISTORY = BACK * IN, STRIP = 64, BLOCK = 16 * STRIP, ROW = (CODED + 31) / 32 * 32 };
enum { HEAD = (SIZE - 1) % 8 + 1 };
static _Alignas(64) uint8_t noise[IN + ROW], masks[8][ROW];
static _Alignas(64) uint64_t table[8][256][2];  // the remainder of a byte at each of eight places

static uint8_t multiply(int a, int b) {
  int product = 0;
  for (; b; b >>= 1) {
    if (b & 1) product ^= a;
    a = a << 1 ^ (a & 0x80 ? 0x11d : 0);
  }
  return product;
}

static void prepare(void) {
  unsigned lfsr = 0xa9;
  for (int i = 8; i < 8 * IN; i++) {
    unsigned bit = (lfsr >> 13 ^ lfsr >> 14) & 1;
    lfsr = lfsr << 1 | bit;
    noise[i / 8] = noise[i / 8] << 1 | bit;
  }
  uint8_t g[PARITY + 1] = {1}, root = 1;
  for (int i = 0; i < PARITY; i++, root = multiply(root, 2))
    for (int j = i + 1; j > 0; j--) g[j] ^= multiply(g[j - 1], root);
  for (int v = 0; v < 256; v++) {
    uint8_t rest[PARITY + 1] = {v};
    for (int place = 7; place >= 0; place--) {
      uint8_t feedback = rest[0];
      for (int j = 0; j < PARITY; j++) rest[j] = rest[j + 1] ^ multiply(feedback, g[j + 1]);
      memcpy(table[place][v], rest, PARITY);
    }
  }
  for (int bit = 0; bit < 8; bit++)
    for (int i = 0; i < CODED; i++) masks[bit][i] = -(i % BRANCHES >> bit & 1);
}

static void encode(const uint8_t *restrict x, uint8_t (*restrict rows)[ROW]) {
  _Alignas(64) uint64_t rest[GROUP][4] = {{0}};
  for (int p = 0; p < GROUP; p++) {
    for (int i = 0; i < (SIZE + 31) / 32 * 32; i++) rows[p][i] = x[p * SIZE + i] ^ noise[p * SIZE + i];
    rows[p][0] = p ? 0x47 : 0xb8;
  }
  // The packets of a group take turns, which hides the tables' latency.
  for (int i = HEAD - 8; i < SIZE; i += 8)
#pragma GCC unroll 1
    for (int p = 0; p < GROUP; p++) {
      uint64_t v;
      memcpy(&v, rows[p] + (i < 0 ? 0 : i), 8);
      v = (i < 0 ? v << 8 * (8 - HEAD) : v) ^ rest[p][0];
      uint64_t low = rest[p][1], high = 0;
#pragma GCC unroll 8
      for (int k = 0; k < 8; k++) low ^= table[k][v >> 8 * k & 255][0], high ^= table[k][v >> 8 * k & 255][1];
      rest[p][0] = low, rest[p][1] = high;
    }
  for (int p = 0; p < GROUP; p++) memcpy(rows[p] + SIZE, rest[p], PARITY);
}

// x starts BACK groups before the strip. Byte i of a packet leaves i % BRANCHES packets late.
static void strip(const uint8_t *x, uint8_t *y, int groups, size_t first) {
  _Alignas(64) uint8_t rows[(BACK + STRIP) * GROUP][ROW];
  int packets = (BACK + groups) * GROUP;
  for (int g = 0; g < BACK + groups; g++) {
    if (first + g < BACK) memset(rows + g * GROUP, 0, GROUP * ROW);
    else encode(x + g * IN, rows + g * GROUP);
  }
  for (int bit = 0; 1 << bit < BRANCHES; bit++)
    for (int p = packets - 1; p >= 1 << bit; p--) {
      uint8_t *now = rows[p], *old = rows[p - (1 << bit)];
#pragma omp simd
      for (int i = 0; i < ROW; i++) now[i] ^= (now[i] ^ old[i]) & masks[bit][i];
    }
  for (int p = BACK * GROUP; p < packets; p++, y += CODED) memcpy(y, rows[p], CODED);
}

// One thread writes the last block and reads the next, and then joins the others.
int main(void) {
  static _Alignas(64) uint8_t in[2][(HISTORY + BLOCK * IN + 127) / 64 * 64];
  static _Alignas(64) uint8_t out[2][(BLOCK * OUT + 127) / 64 * 64];
  prepare();
  size_t n = fread(in[0] + HISTORY, IN * sizeof **in, BLOCK, stdin), done = 0, next = 0, first = 0;
  for (int b = 0; n || done; b ^= 1, first += n, done = n, n = next) {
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
      for (size_t i = 0; i < n; i += STRIP) strip(in[b] + i * IN, out[b] + i * OUT, n - i < STRIP ? n - i : STRIP, first + i);
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
