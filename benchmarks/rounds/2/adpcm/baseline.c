// Channels are vector lanes, in groups of 8, and the five trials are interleaved to hide their latency. Threads take
// chunks of time in turn, and follow each other through the groups as a wavefront.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { SAMPLES = 28, TRIALS = 5, LANES = CHANNELS < 8 ? CHANNELS : 8, GROUPS = (CHANNELS + LANES - 1) / LANES, CHUNK = 192 };
static const int weights[TRIALS][2] = { { 0, 0 }, { 60, 0 }, { 115, -52 }, { 98, -55 }, { 122, -60 } };

static struct Group {
  _Alignas(64) int last[LANES], before[LANES];
  _Alignas(64) atomic_long turn;
} groups[GROUPS];

static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }
static inline int predict(int p, int last, int before) { return (weights[p][0] * last + weights[p][1] * before + 32) >> 6; }

// `in` is already widened, so that these loops have one size of lane.
static void encode(struct Group *restrict g, const int *restrict in, uint32_t out[restrict][4]) {
  _Alignas(64) int range[TRIALS][LANES], half[TRIALS][LANES], error[TRIALS][LANES], y[2 + SAMPLES][TRIALS][LANES];
  _Alignas(64) int codes[SAMPLES][TRIALS][LANES], choice[LANES];
  _Alignas(64) uint32_t words[4][LANES];
#pragma omp simd
  for (int l = 0; l < LANES; l++)
#pragma GCC unroll 5
    for (int p = 0; p < TRIALS; p++) {
      range[p][l] = max(abs(in[l] - predict(p, g->last[l], g->before[l])), abs(in[LANES + l] - predict(p, in[l], g->last[l])));
      y[0][p][l] = g->before[l];
      y[1][p][l] = g->last[l];
      error[p][l] = 0;
    }
  for (long i = 2; i < SAMPLES; i++)
#pragma omp simd
    for (int l = 0; l < LANES; l++)
#pragma GCC unroll 5
      for (int p = 0; p < TRIALS; p++)
        range[p][l] = max(range[p][l], abs(in[i * LANES + l] - predict(p, in[(i - 1) * LANES + l], in[(i - 2) * LANES + l])));
  for (int p = 0; p < TRIALS; p++) {
    float peak[LANES];
#pragma omp simd
    for (int l = 0; l < LANES; l++) peak[l] = range[p][l];
    memcpy(range[p], peak, sizeof peak);  // the exponent gives the shift
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
      range[p][l] = min(max((range[p][l] >> 23) - 129, 0), 12);
      half[p][l] = 1 << range[p][l] >> 1;
    }
  }
  for (long i = 0; i < SAMPLES; i++)
#pragma omp simd
    for (int l = 0; l < LANES; l++)
#pragma GCC unroll 5
      for (int p = 0; p < TRIALS; p++) {
        int x = in[i * LANES + l], guess = predict(p, y[i + 1][p][l], y[i][p][l]);
        int code = min(max((x + half[p][l] - guess) >> range[p][l], -8), 7);
        int decoded = min(max(guess + (int)((unsigned)code << range[p][l]), -32768), 32767);
        codes[i][p][l] = code;
        y[i + 2][p][l] = decoded;
        error[p][l] += abs(x - decoded);
      }
#pragma omp simd
  for (int l = 0; l < LANES; l++) {
    int least = error[0][l], best = 0, shift = range[0][l], last = y[SAMPLES + 1][0][l], before = y[SAMPLES][0][l];
#pragma GCC unroll 5
    for (int p = 1; p < TRIALS; p++) {
      int better = -(error[p][l] < least);
      least = min(least, error[p][l]);
      best ^= (best ^ p) & better;
      shift ^= (shift ^ range[p][l]) & better;
      last ^= (last ^ y[SAMPLES + 1][p][l]) & better;
      before ^= (before ^ y[SAMPLES][p][l]) & better;
    }
    g->last[l] = last;
    g->before[l] = before;
    choice[l] = best;
    words[0][l] = best << 4 | (12 - shift);
    words[1][l] = words[2][l] = words[3][l] = 0;
  }
#pragma omp simd
  for (int l = 0; l < LANES; l++)
#pragma GCC unroll 28
    for (int i = 0; i < SAMPLES; i++) {
      uint32_t code = 0;
#pragma GCC unroll 5
      for (int p = 0; p < TRIALS; p++) code |= codes[i][p][l] & (choice[l] == p ? 15 : 0);
      words[(i + 4) / 8][l] |= code << (i + 4) % 8 * 4;
    }
  for (int l = 0; l < LANES; l++)
    for (int w = 0; w < 4; w++) out[l][w] = words[w][l];
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  for (;;) {
    int16_t in[CHUNK][SAMPLES * CHANNELS];
    uint32_t out[CHUNK][CHANNELS][4];
    long n, ticket;
#pragma omp critical
    {
      n = fread(in, sizeof *in, CHUNK, stdin);
      ticket = next++;
    }
    if (!n) break;
    for (int g = 0; g < GROUPS; g++) {
      int first = g < GROUPS - 1 ? g * LANES : CHANNELS - LANES;  // the last group overlaps its neighbour
      await(&groups[g].turn, ticket);
      for (int b = 0; b < n; b++) {
        _Alignas(64) int16_t narrow[SAMPLES * LANES];
        _Alignas(64) int wide[SAMPLES * LANES];
        for (int i = 0; i < SAMPLES; i++) memcpy(narrow + i * LANES, in[b] + i * CHANNELS + first, 2 * LANES);
        for (int i = 0; i < SAMPLES * LANES; i++) wide[i] = narrow[i];
        encode(groups + g, wide, out[b] + first);
      }
      groups[g].turn++;
    }
    await(&written, ticket);
    fwrite(out, sizeof *out, n, stdout);
    written++;
  }
}
