// Eight records at a time, as the lanes of an unrolled SHA-256.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LANES = 8, IN = LEAVES * SIZE, OUT = 32, BLOCK = 24 * LANES, WORDS = (SIZE + 10 + 63) / 64 * 16 };
typedef uint32_t Lanes[LANES];

static const uint32_t K[64] = {
  0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be,
  0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa,
  0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85,
  0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3,
  0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f,
  0x682e6ff3, 0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};
static const uint32_t IV[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

static inline uint32_t ror(uint32_t x, int n) { return x >> n | x << (32 - n); }

static void hash(Lanes *restrict state, Lanes *restrict words, int blocks) {
  _Alignas(64) Lanes w[64];
  for (int i = 0; i < 8; i++)
    for (int l = 0; l < LANES; l++) state[i][l] = IV[i];
  for (; blocks--; words += 16) {
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
      uint32_t a = state[0][l], b = state[1][l], c = state[2][l], d = state[3][l];
      uint32_t e = state[4][l], f = state[5][l], g = state[6][l], h = state[7][l];
#pragma GCC unroll 64
      for (int i = 0; i < 64; i++) {
        if (i < 16) w[i][l] = words[i][l];
        else {
          uint32_t p = w[i - 15][l], q = w[i - 2][l];
          w[i][l] = w[i - 16][l] + (ror(p, 7) ^ ror(p, 18) ^ p >> 3) + w[i - 7][l] + (ror(q, 17) ^ ror(q, 19) ^ q >> 10);
        }
        uint32_t t1 = h + K[i] + w[i][l] + (g ^ (e & (f ^ g))) + (ror(e, 6) ^ ror(e, 11) ^ ror(e, 25));
        uint32_t t2 = (ror(a, 2) ^ ror(a, 13) ^ ror(a, 22)) + (b ^ ((a ^ b) & (b ^ c)));
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
      }
      state[0][l] += a, state[1][l] += b, state[2][l] += c, state[3][l] += d;
      state[4][l] += e, state[5][l] += f, state[6][l] += g, state[7][l] += h;
    }
  }
}

static void records(const uint8_t *restrict x, uint8_t *restrict y) {
  _Alignas(64) Lanes level[LEAVES][8], words[WORDS], pair[32] = {{0}};
  _Alignas(64) uint8_t padded[LANES][4 * WORDS] = {{0}};
  for (int leaf = 0; leaf < LEAVES; leaf++) {
    for (int l = 0; l < LANES; l++) memcpy(padded[l] + 1, x + l * IN + leaf * SIZE, SIZE), padded[l][SIZE + 1] = 0x80;
    for (int i = 0; i < WORDS; i++)
      for (int l = 0; l < LANES; l++) {
        const uint8_t *p = padded[l] + 4 * i;
        words[i][l] = (uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3];
      }
    for (int l = 0; l < LANES; l++) words[WORDS - 1][l] = 8 * (SIZE + 1);
    hash(level[leaf], words, WORDS / 16);
  }
  for (int n = LEAVES; n > 1; n = (n + 1) / 2) {
    for (int i = 0; i < n / 2; i++) {
#pragma omp simd
      for (int l = 0; l < LANES; l++) {
        uint32_t before = 1;
#pragma GCC unroll 16
        for (int j = 0; j < 16; j++) {
          uint32_t word = level[2 * i + j / 8][j % 8][l];
          pair[j][l] = before << 24 | word >> 8;
          before = word;
        }
        pair[16][l] = before << 24 | 0x800000;
        pair[31][l] = 8 * 65;
      }
      hash(level[i], pair, 2);
    }
    if (n % 2) memcpy(level[n / 2], level[n - 1], sizeof *level);
  }
  for (int l = 0; l < LANES; l++)
    for (int i = 0; i < 32; i++) y[32 * l + i] = level[0][i / 4][l] >> (24 - 8 * (i % 4));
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
      for (size_t i = 0; i < n; i += LANES) records(in[b] + i * IN, out[b] + i * OUT);
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
