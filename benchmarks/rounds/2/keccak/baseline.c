// Records are 64-bit lanes of an unrolled round, which goes a plane at a time between two states.
// Threads take chunks of records in turn.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#define UNROLLED(i) _Pragma("GCC unroll 5") for (int i = 0; i < 5; i++)
#ifdef __AVX512F__
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { RATE = 17, CHUNK = (4096 / WORDS + 1) * 8 };
typedef uint64_t State[25][LANES];

static const uint64_t round_constant[24] = {
  0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000, 0x000000000000808b, 0x0000000080000001,
  0x8000000080008081, 0x8000000000008009, 0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
  0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003, 0x8000000000008002, 0x8000000000000080,
  0x000000000000800a, 0x800000008000000a, 0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};
static const int rotation[25] = { 0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14 };

static inline uint64_t rotate(uint64_t x, int n) { return x << n | x >> (-n & 63); }

static inline void one_round(State from, State to, uint64_t constant) {
#pragma GCC ivdep
#pragma GCC unroll 1
  for (int l = 0; l < LANES; l++) {
    uint64_t parity[5], d[5], b[5];
    UNROLLED(x) parity[x] = from[x][l] ^ from[x + 5][l] ^ from[x + 10][l] ^ from[x + 15][l] ^ from[x + 20][l];
    UNROLLED(x) d[x] = parity[(x + 4) % 5] ^ rotate(parity[(x + 1) % 5], 1);
    UNROLLED(y) {
      UNROLLED(x) b[x] = rotate(from[(x + 3 * y) % 5 + 5 * x][l] ^ d[(x + 3 * y) % 5], rotation[(x + 3 * y) % 5 + 5 * x]);
      UNROLLED(x) to[5 * y + x][l] = b[x] ^ (~b[(x + 1) % 5] & b[(x + 2) % 5]) ^ (x + y ? 0 : constant);
    }
  }
}

static void permute(State states[2]) {
  for (int r = 0; r < 24; r++) one_round(states[r & 1], states[~r & 1], round_constant[r]);
}

static void hash(const uint64_t in[restrict][WORDS], uint64_t out[restrict][4]) {
  _Alignas(64) State states[2];
  memset(states[0], 0, sizeof(State));
  for (int at = 0; at <= WORDS; at += RATE) {
    int n = WORDS - at < RATE ? WORDS - at : RATE;
    for (int i = 0; i < n; i++)
#pragma omp simd
      for (int l = 0; l < LANES; l++) states[0][i][l] ^= in[l][at + i];
    if (n < RATE)
      for (int l = 0; l < LANES; l++) states[0][n][l] ^= 0x06, states[0][RATE - 1][l] ^= 1ull << 63;
    permute(states);
  }
  for (int l = 0; l < LANES; l++)
    for (int i = 0; i < 4; i++) out[l][i] = states[0][i][l];
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  {
    uint64_t in[CHUNK][WORDS] = { 0 }, out[CHUNK][4];
    for (;;) {
      long n, ticket;
#pragma omp critical
      {
        n = fread(in, sizeof *in, CHUNK, stdin);
        ticket = next++;
      }
      if (!n) break;
      for (int i = 0; i < n; i += LANES) hash(in + i, out + i);
      await(&written, ticket);
      fwrite(out, sizeof *out, n, stdout);
      written++;
    }
  }
}
