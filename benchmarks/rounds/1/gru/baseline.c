// Vectors run across neurons. One thread runs the recurrence, while another projects the next block and classifies the last.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK = 4096, GATES = (3 * HIDDEN + 15) / 8 * 8, UNITS = (HIDDEN + 7) / 8 * 8, WORDS = (CLASSES + 7) / 8 * 8 };
enum { USED = (3 * HIDDEN + 7) / 8 * 8, PART = (USED / 8 + 1) / 2 * 8 };
typedef struct { int32_t word; float score; } Guess;

// A row for each input, and then one of biases.
static _Alignas(64) float first[FEATURES + 1][USED], second[HIDDEN + 1][USED], third[HIDDEN + 1][WORDS];
static _Alignas(64) float projected[2][BLOCK][GATES], states[2][BLOCK][UNITS], state[UNITS];

static float trained(uint32_t layer, uint32_t row, uint32_t column) {
  uint32_t h = (layer << 24 | row << 12 | column) * 2654435761u;
  h = (h ^ h >> 15) * 2246822519u;
  return ((int)(h >> 16) - 32768) / 32768.0f;
}

static void fill(int stride, float (*w)[stride], int inputs, int outputs, int layer, float scale) {
  for (int i = 0; i <= inputs; i++)
    for (int row = 0; row < outputs; row++) w[i][row] = (i < inputs ? scale : 0.1f) * trained(layer, row, i);
}

static inline float softsign(float x) { return x / (1 + fabsf(x)); }

// As many neurons as fit in registers.
#define DENSE(w, inputs, from, count, x, y) \
  do { \
    float sum[count]; \
    _Pragma("omp simd") for (int l = 0; l < (count); l++) sum[l] = w[inputs][from + l]; \
    _Pragma("GCC unroll 1") for (int i = 0; i < inputs; i++) { \
      const float *row = w[i] + from, v = x[i]; \
      _Pragma("omp simd") for (int l = 0; l < (count); l++) sum[l] += row[l] * v; \
    } \
    _Pragma("omp simd") for (int l = 0; l < (count); l++) y[from + l] = sum[l]; \
  } while (0)

static size_t project(float (*restrict y)[GATES]) {
  static int8_t in[BLOCK][FEATURES];
  size_t n = fread(in, FEATURES, BLOCK, stdin);
  for (size_t t = 0; t < n; t++) {
    float x[FEATURES];
    for (int i = 0; i < FEATURES; i++) x[i] = in[t][i];
    DENSE(first, FEATURES, 0, PART, x, y[t]);
    DENSE(first, FEATURES, PART, USED - PART, x, y[t]);
  }
  return n;
}

static void recur(float (*restrict a)[GATES], float (*restrict h)[UNITS], size_t n) {
  _Alignas(64) float b[GATES] = {0}, gates[GATES] = {0};
  for (size_t t = 0; t < n; t++) {
    DENSE(second, HIDDEN, 0, PART, state, b);
    DENSE(second, HIDDEN, PART, USED - PART, state, b);
#pragma omp simd
    for (int i = 0; i < (2 * HIDDEN + 7) / 8 * 8; i++) gates[i] = 0.5f + 0.5f * softsign(a[t][i] + b[i]);
#pragma omp simd
    for (int i = 0; i < UNITS; i++) {
      float candidate = softsign(a[t][2 * HIDDEN + i] + gates[i] * b[2 * HIDDEN + i]);
      h[t][i] = state[i] = candidate + gates[HIDDEN + i] * (state[i] - candidate);
    }
  }
}

static void classify(float (*restrict h)[UNITS], size_t n) {
  static Guess out[BLOCK];
  static _Alignas(64) float scores[BLOCK][WORDS];
  // Four frames at once hide the latency of the sums.
  for (size_t t = 0; t < n; t += 4) {
    float sum[4][WORDS];
#pragma GCC unroll 4
    for (int f = 0; f < 4; f++)
#pragma omp simd
      for (int l = 0; l < WORDS; l++) sum[f][l] = third[HIDDEN][l];
    for (int i = 0; i < HIDDEN; i++)
#pragma GCC unroll 4
      for (int f = 0; f < 4; f++)
#pragma omp simd
        for (int l = 0; l < WORDS; l++) sum[f][l] += third[i][l] * h[t + f][i];
#pragma GCC unroll 4
    for (int f = 0; f < 4; f++)
#pragma omp simd
      for (int l = 0; l < WORDS; l++) scores[t + f][l] = sum[f][l];
  }
  for (size_t t = 0; t < n; t++) {
    float best = scores[t][0];
    int word = 0;
#pragma GCC unroll 16
    for (int i = 1; i < CLASSES; i++) {
      float score = scores[t][i];
      word = score > best ? i : word;
      best = score > best ? score : best;
    }
    out[t].word = word, out[t].score = best;
  }
  fwrite(out, sizeof *out, n, stdout);
}

int main(void) {
  fill(USED, first, FEATURES, 3 * HIDDEN, 1, 0.005f);
  fill(USED, second, HIDDEN, 3 * HIDDEN, 2, 0.3f);
  fill(WORDS, third, HIDDEN, CLASSES, 3, 0.5f);
  size_t n = project(projected[0]), done = 0, next = 0;
  for (int b = 0; n || done; b ^= 1, done = n, n = next) {
#pragma omp parallel for schedule(static, 1)
    for (int part = 0; part < 2; part++) {
      if (part == 0) recur(projected[b], states[b], n);
      else classify(states[!b], done), next = project(projected[!b]);
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
