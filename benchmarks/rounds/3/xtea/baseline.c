// Forty packets are the vector lanes, so that five independent vectors in registers hide the latency of a round.
// Round keys are computed once, and threads take batches of packets.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { IN_BYTES = 8 * (BLOCKS + 1), OUT_BYTES = IN_BYTES, VECTORS = 5, GROUP = 8 * VECTORS, BATCH = 12 * GROUP };

#define EACH_LANE _Pragma("GCC unroll 8") for (int v = 0; v < VECTORS; v++) _Pragma("omp simd") for (int l = 0; l < 8; l++)

static uint32_t schedule[2][CYCLES][2];

static void setup(void) {
  static const uint32_t keys[2][4] = {{0x27f917b1, 0xc1da8993, 0x60e2acaa, 0xa6eb923d}, {0x31415926, 0x53589793, 0x23846264, 0x33832795}};
  for (int k = 0; k < 2; k++)
    for (uint32_t n = 0, sum = 0; n < CYCLES; n++) {
      schedule[k][n][0] = sum + keys[k][sum & 3];
      sum += 0x9e3779b9u;
      schedule[k][n][1] = sum + keys[k][sum >> 11 & 3];
    }
}

// The last cycle is made on the way out: after a plain copy, GCC would keep the state in memory.
static void encrypt(uint32_t *restrict left, uint32_t *restrict right, int key) {
  _Alignas(32) uint32_t a[VECTORS][8], b[VECTORS][8];
  EACH_LANE a[v][l] = left[8 * v + l], b[v][l] = right[8 * v + l];
#pragma GCC unroll 1
  for (int n = 0; n < CYCLES - 1; n++) {
    uint32_t first = schedule[key][n][0], second = schedule[key][n][1];
    EACH_LANE a[v][l] += ((b[v][l] << 4 ^ b[v][l] >> 5) + b[v][l]) ^ first;
    EACH_LANE b[v][l] += ((a[v][l] << 4 ^ a[v][l] >> 5) + a[v][l]) ^ second;
  }
  uint32_t first = schedule[key][CYCLES - 1][0], second = schedule[key][CYCLES - 1][1];
  EACH_LANE {
    uint32_t x = a[v][l] + (((b[v][l] << 4 ^ b[v][l] >> 5) + b[v][l]) ^ first);
    left[8 * v + l] = x;
    right[8 * v + l] = b[v][l] + (((x << 4 ^ x >> 5) + x) ^ second);
  }
}

static void process(const uint64_t (*restrict in)[BLOCKS + 1], uint64_t (*restrict out)[BLOCKS + 1]) {
  _Alignas(32) uint32_t nonce[2][GROUP], pad[2][GROUP], mac[2][GROUP];
  _Alignas(32) uint64_t text[GROUP];
  for (int p = 0; p < GROUP; p++) mac[0][p] = nonce[0][p] = in[p][0], mac[1][p] = nonce[1][p] = in[p][0] >> 32;
  for (int i = 0; i < BLOCKS; i++) {
    for (int p = 0; p < GROUP; p++) text[p] = in[p][i + 1];
    for (int p = 0; p < GROUP; p++) pad[0][p] = nonce[0][p], pad[1][p] = nonce[1][p] + i;
    encrypt(pad[0], pad[1], 0);
    encrypt(mac[0], mac[1], 1);
#pragma omp simd
    for (int p = 0; p < GROUP; p++) {
      text[p] ^= pad[0][p] | (uint64_t)pad[1][p] << 32;
      mac[0][p] ^= text[p];
      mac[1][p] ^= text[p] >> 32;
    }
    for (int p = 0; p < GROUP; p++) out[p][i] = text[p];
  }
  encrypt(mac[0], mac[1], 1);
  for (int p = 0; p < GROUP; p++) out[p][BLOCKS] = mac[0][p] | (uint64_t)mac[1][p] << 32;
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
