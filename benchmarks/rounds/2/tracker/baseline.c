// Tags are vector lanes, in groups of 24, with half of each covariance kept and short loops that hide the latency.
// Threads take chunks of time in turn, and follow each other through the groups as a wavefront.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#define DT 0.02f
#define P(i, j) g->p[(i) < (j) ? (i) : (j)][(i) < (j) ? (j) : (i)][l]
#define EACH_LANE _Pragma("omp simd") for (int l = 0; l < LANES; l++)
#define UNROLLED(i, from, to) _Pragma("GCC unroll 6") for (int i = from; i < to; i++)
enum { FIELDS = 3 + ANCHORS, LANES = TAGS < 24 ? TAGS : 24, GROUPS = (TAGS + LANES - 1) / LANES, CHUNK = 384 };

static float anchor[ANCHORS][3];
static struct Group {
  _Alignas(64) float x[6][LANES], p[6][6][LANES];
  _Alignas(64) atomic_long turn;
} groups[GROUPS];

static inline uint32_t bits_of(float x) { uint32_t u; memcpy(&u, &x, 4); return u; }
static inline float float_of(uint32_t u) { float x; memcpy(&x, &u, 4); return x; }

static inline float inverse_root(float x) {
  float y = float_of(0x5f3759df - (bits_of(x) >> 1));
  y *= 1.5f - 0.5f * x * y * y;
  return y * (1.5f - 0.5f * x * y * y);
}

// Rounds and saturates, and a NaN becomes 0.
static inline int32_t narrow(float x) {
  int32_t size = bits_of(x) & 0x7fffffff, most = bits_of(32768);
  size = (size < most ? size : most) & -(size <= 0x7f800000);
  int32_t y = float_of(size | (bits_of(x) & 0x80000000)) + 0x1.8p23f - 0x1.8p23f;
  return y < 32767 ? y : 32767;
}

static void step(struct Group *restrict g, const int16_t *restrict in, int16_t *restrict out) {
  _Alignas(64) int32_t pairs[(FIELDS + 1) / 2][LANES], position[3][LANES];
  _Alignas(64) float u[3][LANES], ph[6][LANES], weight[LANES], innovation[LANES], noise[LANES];
  for (int l = 0; l < LANES; l++)
    for (int f = 0; f < FIELDS; f += 2) memcpy(&pairs[f / 2][l], in + l * FIELDS + f, 4);
  EACH_LANE {
    UNROLLED(i, 0, 3) {
      g->x[i][l] += DT * g->x[i + 3][l];
      g->x[i + 3][l] += DT / 2048 * ((int32_t)((uint32_t)pairs[i / 2][l] << (i % 2 ? 0 : 16)) >> 16);
    }
    UNROLLED(i, 0, 3) UNROLLED(j, i, 3) P(i, j) += DT * (P(i, j + 3) + P(i + 3, j) + DT * P(i + 3, j + 3));
    UNROLLED(i, 0, 3) UNROLLED(j, 3, 6) P(i, j) += DT * P(i + 3, j);
    UNROLLED(i, 0, 6) P(i, i) += i < 3 ? 0.001f : 0.01f;
  }
  for (int a = 0; a < ANCHORS; a++) {
    EACH_LANE {
      float range = 0.001f * (pairs[(3 + a) / 2][l] >> (3 + a) % 2 * 16 & 0xffff);
      float dx = g->x[0][l] - anchor[a][0], dy = g->x[1][l] - anchor[a][1], dz = g->x[2][l] - anchor[a][2];
      float square = dx * dx + dy * dy + dz * dz + 0.01f, inverse = inverse_root(square);
      u[0][l] = dx * inverse, u[1][l] = dy * inverse, u[2][l] = dz * inverse;
      innovation[l] = range - square * inverse;
      noise[l] = 0.25f + 0.05f * range;
    }
    EACH_LANE {
      UNROLLED(i, 0, 6) ph[i][l] = P(i, 0) * u[0][l] + P(i, 1) * u[1][l] + P(i, 2) * u[2][l];
      weight[l] = 1 / (ph[0][l] * u[0][l] + ph[1][l] * u[1][l] + ph[2][l] * u[2][l] + noise[l]);
    }
    EACH_LANE UNROLLED(i, 0, 6) g->x[i][l] += ph[i][l] * weight[l] * innovation[l];
    EACH_LANE UNROLLED(i, 0, 6) UNROLLED(j, i, 6) P(i, j) -= ph[i][l] * weight[l] * ph[j][l];
  }
  for (int i = 0; i < 3; i++) EACH_LANE position[i][l] = narrow(100 * g->x[i][l]);
  for (int l = 0; l < LANES; l++)
    for (int i = 0; i < 3; i++) out[3 * l + i] = position[i][l];
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  for (int a = 0; a < ANCHORS; a++) {
    anchor[a][0] = 30 * cos(2 * M_PI * a / ANCHORS);
    anchor[a][1] = 30 * sin(2 * M_PI * a / ANCHORS);
    anchor[a][2] = a % 2 ? 12 : -12;
  }
  for (struct Group *g = groups; g < groups + GROUPS; g++)
    for (int i = 0; i < 6; i++) EACH_LANE P(i, i) = 1;
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  for (;;) {
    int16_t in[CHUNK * TAGS * FIELDS + 1], out[CHUNK * TAGS * 3];
    long n, ticket;
#pragma omp critical
    {
      n = fread(in, 2 * TAGS * FIELDS, CHUNK, stdin);
      ticket = next++;
    }
    if (!n) break;
    for (int g = 0; g < GROUPS; g++) {
      int first = g < GROUPS - 1 ? g * LANES : TAGS - LANES;  // the last group overlaps its neighbour
      await(&groups[g].turn, ticket);
      for (int t = 0; t < n; t++) step(groups + g, in + (t * TAGS + first) * FIELDS, out + (t * TAGS + first) * 3);
      groups[g].turn++;
    }
    await(&written, ticket);
    fwrite(out, 2 * TAGS * 3, n, stdout);
    written++;
  }
}
