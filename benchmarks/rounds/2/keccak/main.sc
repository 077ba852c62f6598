// SHA3-256 of each record of a stream, by a few sponges that take the records in turn and absorb them a block at a time.
// In: records of `words` 64-bit words. Out: a digest of 32 bytes for each.
#include <stdint.h>

enum { RATE = 17 };

static const uint64_t round_constant[24] = {
  0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000, 0x000000000000808b, 0x0000000080000001,
  0x8000000080008081, 0x8000000000008009, 0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
  0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003, 0x8000000000008002, 0x8000000000000080,
  0x000000000000800a, 0x800000008000000a, 0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};
static const int rotation[25] = { 0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14 };

static uint64_t rotate(uint64_t x, int n) { return x << n | x >> (-n & 63); }

static void permute(uint64_t *a) {
  for (int r = 0; r < 24; r++) {
    uint64_t parity[5], b[25];
    for (int x = 0; x < 5; x++) parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    for (int x = 0; x < 5; x++) {
      uint64_t d = parity[(x + 4) % 5] ^ rotate(parity[(x + 1) % 5], 1);
      for (int y = 0; y < 5; y++) b[y + 5 * ((2 * x + 3 * y) % 5)] = rotate(a[x + 5 * y] ^ d, rotation[x + 5 * y]);
    }
    for (int y = 0; y < 25; y += 5)
      for (int x = 0; x < 5; x++) a[y + x] = b[y + x] ^ (~b[y + (x + 1) % 5] & b[y + (x + 2) % 5]);
    a[0] ^= round_constant[r];
  }
}

agent Sponge(int blocks, int rest) {
  interface {
    in<uint64_t> input;
    out<uint64_t> output;
    spec { (blocks){ input[RATE] }; { input[rest]; output[4] } };
  }
  void absorb(uint64_t *state) exchange(input x[RATE]) {
    for (int i = 0; i < RATE; i++) state[i] ^= x[i];
    permute(state);
  }
  void finish(uint64_t *state) exchange(input x[rest], output digest[4]) {
    for (int i = 0; i < rest; i++) state[i] ^= x[i];
    state[rest] ^= 0x06;
    state[RATE - 1] ^= 1ull << 63;
    permute(state);
    for (int i = 0; i < 4; i++) digest[i] = state[i];
  }
  void start() {
    uint64_t state[25] = { 0 };
    for (int b = 0; b < blocks; b++) absorb(state);
    finish(state);
  }
}

subgraph root(int words = 75, int sponges = 12) {
  map {
    agent split = new Split<uint64_t>(sponges, words), join = new Join<uint64_t>(sponges, 4);
    chain(new StreamReader<uint64_t>("-", words), split);
    for (int i = 0; i < sponges; i++) chain(split.output[i], new Sponge(words / RATE, words % RATE), join.input[i]);
    chain(join, new StreamWriter<uint64_t>("-", 4));
  }
}
