// Eight sequences are the vector lanes, so no size needs padding, and every product keeps up to twelve sums in registers.
// Threads take batches of sequences.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { WIDTH = HEADS * SIZE, IN_BYTES = TOKENS * WIDTH, OUT_BYTES = IN_BYTES, GROUP = 8, BATCH = 64, BLOCK = 12 };
enum { WORDS = (IN_BYTES + 3) / 4 };

typedef float Lanes[GROUP];
#define EACH_LANE _Pragma("omp simd") for (int l = 0; l < GROUP; l++)
#define EACH_SUM _Pragma("GCC unroll 12") for (int j = 0; j < n; j++)
#define INLINE static inline __attribute__((always_inline))

// A layer is a row of weights for each input, and then a row of biases.
static float position[4 * WORDS], qkv[HEADS][3][(WIDTH + 1) * SIZE], project[(WIDTH + 1) * WIDTH];
static float expand[(WIDTH + 1) * HIDDEN], contract[(HIDDEN + 1) * WIDTH];

static float trained(uint32_t seed, uint32_t index) {
  uint32_t h = (seed * 65599 + index) * 2654435761u;
  h = (h ^ h >> 15) * 2246822519u;
  return (int)(h >> 16) / 32768.0f - 1;
}

static void fill(float *layer, int from, int to, int seed) {
  for (int o = 0; o < to; o++) {
    layer[from * to + o] = 0.1f * trained(seed, from * to + o);
    for (int i = 0; i < from; i++) layer[i * to + o] = 0.25f * trained(seed, o * from + i);
  }
}

static void setup(void) {
  for (int i = 0; i < IN_BYTES; i++) position[i] = trained(0, i);
  for (int i = 0; i < 3 * HEADS; i++) fill(qkv[i / 3][i % 3], WIDTH, SIZE, 4 + i);
  fill(project, WIDTH, WIDTH, 1);
  fill(expand, WIDTH, HIDDEN, 2);
  fill(contract, HIDDEN, WIDTH, 3);
}

// The last term is added on the way out: after a plain copy, GCC would keep the sums in memory.
INLINE void dense_block(Lanes *y, Lanes *x, const float *w, int from, int to, int n) {
  _Alignas(32) Lanes sum[BLOCK];
  EACH_SUM EACH_LANE sum[j][l] = w[from * to + j];
#pragma GCC unroll 1
  for (int i = 0; i < from - 1; i++) EACH_SUM EACH_LANE sum[j][l] += w[i * to + j] * x[i][l];
  EACH_SUM EACH_LANE y[j][l] = sum[j][l] + w[(from - 1) * to + j] * x[from - 1][l];
}

INLINE void dense(Lanes *y, Lanes *x, const float *w, int from, int to) {
  for (int o = 0; o + BLOCK <= to; o += BLOCK) dense_block(y + o, x, w + o, from, to, BLOCK);
  if (to % BLOCK) dense_block(y + to - to % BLOCK, x, w + to - to % BLOCK, from, to, to % BLOCK);
}

INLINE void product_block(Lanes *y, Lanes *x, Lanes *m, int from, int down, int along, int n) {
  _Alignas(32) Lanes sum[BLOCK];
  EACH_SUM EACH_LANE sum[j][l] = from > 1 ? x[0][l] * m[j * along][l] : 0;
#pragma GCC unroll 1
  for (int i = 1; i < from - 1; i++) EACH_SUM EACH_LANE sum[j][l] += x[i][l] * m[i * down + j * along][l];
  EACH_SUM EACH_LANE y[j][l] = sum[j][l] + x[from - 1][l] * m[(from - 1) * down + j * along][l];
}

// y[j] is the sum of x[i] m[i down + j along].
INLINE void product(Lanes *y, Lanes *x, Lanes *m, int from, int to, int down, int along) {
  int o = 0;
  for (; o + BLOCK <= to; o += BLOCK) product_block(y + o, x, m + o * along, from, down, along, BLOCK);
  if (to % BLOCK) product_block(y + o, x, m + o * along, from, down, along, to % BLOCK);
}

static void add_norm(Lanes *restrict x, Lanes *restrict residual, float gain) {
  _Alignas(32) Lanes mean = {0}, variance = {0}, scale;
  for (int i = 0; i < WIDTH; i++) EACH_LANE mean[l] += x[i][l] += residual[i][l];
  EACH_LANE mean[l] /= WIDTH;
  for (int i = 0; i < WIDTH; i++) EACH_LANE {
    x[i][l] -= mean[l];
    variance[l] += x[i][l] * x[i][l];
  }
  EACH_LANE variance[l] = variance[l] / WIDTH + 1e-5f;
  for (int l = 0; l < GROUP; l++) scale[l] = sqrtf(variance[l]);
  EACH_LANE scale[l] = gain / scale[l];
  for (int i = 0; i < WIDTH; i++) EACH_LANE x[i][l] *= scale[l];
}

// A maximum on the bits, which GCC vectorises without leave to ignore traps. `limit` is not positive.
INLINE float at_least(float x, float limit) {
  union { float f; uint32_t u; } a = {x}, b = {limit};
  a.u = a.u < b.u ? a.u : b.u;
  return a.f;
}

static void process(const int8_t *restrict in, int8_t *restrict out) {
  _Alignas(64) Lanes x[4 * WORDS], joined[TOKENS * WIDTH], k[TOKENS * SIZE], v[TOKENS * SIZE];
  _Alignas(64) uint32_t words[WORDS][GROUP];
  for (int i = 0; i < WORDS; i++)
    for (int l = 0; l < GROUP; l++) memcpy(&words[i][l], in + l * IN_BYTES + 4 * i, 4);
  for (int i = 0; i < WORDS; i++)
    for (int b = 0; b < 4; b++) EACH_LANE x[4 * i + b][l] = ((int32_t)(words[i][l] << (24 - 8 * b)) >> 24) / 64.0f + position[4 * i + b];

  for (int h = 0; h < HEADS; h++) {
    for (int t = 0; t < TOKENS; t++) {
      dense(k + t * SIZE, x + t * WIDTH, qkv[h][1], WIDTH, SIZE);
      dense(v + t * SIZE, x + t * WIDTH, qkv[h][2], WIDTH, SIZE);
    }
    for (int t = 0; t < TOKENS; t++) {
      _Alignas(32) Lanes q[SIZE], score[TOKENS], best, total = {0};
      Lanes *y = joined + t * WIDTH + h * SIZE;
      dense(q, x + t * WIDTH, qkv[h][0], WIDTH, SIZE);
      product(score, q, k, SIZE, TOKENS, 1, SIZE);
      EACH_LANE best[l] = -INFINITY;
      for (int u = 0; u < TOKENS; u++) EACH_LANE {
        float s = score[u][l] *= 1 / sqrtf(SIZE), b = best[l];
        best[l] = s > b ? s : b;
      }
      for (int u = 0; u < TOKENS; u++) EACH_LANE {
        float e = 1 + at_least(score[u][l] - best[l], -20) / 64;
        e *= e, e *= e, e *= e, e *= e, e *= e, e *= e;
        total[l] += score[u][l] = e;
      }
      product(y, score, v, TOKENS, SIZE, SIZE, 1);
      for (int d = 0; d < SIZE; d++) EACH_LANE y[d][l] /= total[l];
    }
  }

  for (int t = 0; t < TOKENS; t++) {
    _Alignas(32) Lanes a[WIDTH], b[HIDDEN];
    dense(a, joined + t * WIDTH, project, WIDTH, WIDTH);
    add_norm(a, x + t * WIDTH, 1);
    dense(b, a, expand, WIDTH, HIDDEN);
    for (int i = 0; i < HIDDEN; i++) EACH_LANE b[i][l] = at_least(b[i][l], -0.0f);
    dense(x + t * WIDTH, b, contract, HIDDEN, WIDTH);
    add_norm(x + t * WIDTH, a, 40);
  }

  for (int i = 0; i < WORDS; i++) EACH_LANE {
    uint32_t word = 0;
#pragma GCC unroll 4
    for (int b = 0; b < 4; b++) {
      int n = x[4 * i + b][l] + 12582912.0f - 12582912.0f;  // rounds to even
      n = n < -128 ? -128 : n;
      n = n > 127 ? 127 : n;
      word |= (uint32_t)(n & 255) << 8 * b;
    }
    words[i][l] = word;
  }
  for (int l = 0; l < GROUP; l++) {
    for (int i = 0; i < OUT_BYTES / 4; i++) memcpy(out + l * OUT_BYTES + 4 * i, &words[i][l], 4);
    memcpy(out + l * OUT_BYTES + OUT_BYTES / 4 * 4, &words[WORDS - 1][l], OUT_BYTES % 4);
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
