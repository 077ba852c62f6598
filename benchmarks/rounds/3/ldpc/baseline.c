// Thirty-two codewords are the 8-bit vector lanes, so a circulant is only an address and a check is branch-free, in registers.
// Messages are updated in place, and threads take batches of codewords.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { BITS = COLUMNS * Z, DATA = (COLUMNS - LAYERS) * Z, CHECKS = LAYERS * Z, WORDS = (BITS + 7) / 8 };
enum { IN_BYTES = BITS, OUT_BYTES = (DATA + 7) / 8, GROUP = 32, BATCH = 64 };

typedef int8_t Lanes[GROUP];

static uint32_t place[CHECKS][DEGREE];

static void setup(void) {
  for (int l = 0; l < LAYERS; l++)
    for (int r = 0; r < Z; r++)
      for (int e = 0; e < DEGREE; e++)
        place[l * Z + r][e] = GROUP * ((5 * l + e * (COLUMNS / DEGREE)) % COLUMNS * Z + (r + 7 * l * e + 3 * l * l + 11 * e) % Z);
}

static inline int8_t min(int8_t a, int8_t b) { return a < b ? a : b; }
static inline int8_t max(int8_t a, int8_t b) { return a > b ? a : b; }
static inline int8_t magnitude(int8_t a) { return a < 0 ? -a : a; }

#define EACH_EDGE _Pragma("GCC unroll 32") for (int e = 0; e < DEGREE; e++)
#define EACH_LANE _Pragma("omp simd") for (int l = 0; l < GROUP; l++)

static inline __attribute__((always_inline)) void pass(int8_t *restrict belief, Lanes *restrict message, int first) {
  for (int c = 0; c < CHECKS; c++, message += DEGREE) {
    _Alignas(32) Lanes rest[DEGREE], least, second, sign, small, large;
    int8_t *bit[DEGREE];
    EACH_EDGE bit[e] = belief + place[c][e];
    EACH_LANE least[l] = second[l] = 32, sign[l] = 0;
    EACH_EDGE EACH_LANE {
      int8_t v = min(max(first ? bit[e][l] : bit[e][l] - message[e][l], -63), 63), size = magnitude(v);
      rest[e][l] = v;
      sign[l] ^= v;
      second[l] = min(second[l], max(least[l], size));
      least[l] = min(least[l], size);
    }
    EACH_LANE small[l] = max(least[l] - 1, 0), large[l] = max(second[l] - 1, 0);
    EACH_EDGE EACH_LANE {
      int8_t v = rest[e][l], a = small[l], b = large[l], size = magnitude(v) == least[l] ? b : a;
      int8_t m = (int8_t)(sign[l] ^ v) < 0 ? -size : size;
      message[e][l] = m;
      bit[e][l] = v + m;
    }
  }
}

static void process(const int8_t *restrict in, uint8_t *restrict out) {
  _Alignas(64) Lanes belief[8 * WORDS], message[CHECKS * DEGREE];
  for (int i = 0; i < WORDS; i++) {
    _Alignas(32) int8_t words[8 * GROUP];
    for (int l = 0; l < GROUP; l++) memcpy(words + 8 * l, in + l * BITS + 8 * i, 8);
    EACH_LANE {
#pragma GCC unroll 8
      for (int b = 0; b < 8; b++) belief[8 * i + b][l] = words[8 * l + b] >> 2;
    }
  }
  pass((int8_t *)belief, message, 1);
  for (int p = 1; p < PASSES; p++) pass((int8_t *)belief, message, 0);
  for (int i = 0; i < OUT_BYTES; i++) {
    uint8_t byte[GROUP], used = DATA - 8 * i < 8 ? (1 << DATA % 8) - 1 : 255;
    EACH_LANE {
      uint8_t bits = 0;
#pragma GCC unroll 8
      for (int b = 0; b < 8; b++) bits |= ((uint8_t)belief[8 * i + b][l] & 128) >> (7 - b);
      byte[l] = bits & used;
    }
    for (int l = 0; l < GROUP; l++) out[l * OUT_BYTES + i] = byte[l];
  }
}

// Each thread reads a batch, works on it, and writes it when its turn comes.
int main(void) {
  setup();
  size_t issued = 0;
  atomic_size_t turn = 0;
#pragma omp parallel
  {
    void *in = calloc((size_t)BATCH * IN_BYTES + 256, 1), *out = malloc((size_t)BATCH * OUT_BYTES);
    for (;;) {
      size_t n, ticket;
#pragma omp critical
      {
        n = fread(in, IN_BYTES, BATCH, stdin);
        ticket = issued++;
      }
      if (!n) break;
      for (size_t i = 0; i < n; i += GROUP) process((void *)((char *)in + i * IN_BYTES), (void *)((char *)out + i * OUT_BYTES));
      while (turn != ticket) thrd_yield();
      fwrite(out, OUT_BYTES, n, stdout);
      turn++;
    }
  }
}
