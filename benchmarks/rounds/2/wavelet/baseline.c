// Line-based lifting: each level keeps six rows, does its four vertical steps in one pass, and quantises rows as they
// leave. Nothing is transposed, and threads take frames in turn.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#define ALPHA -1.586134342f
#define BETA -0.052980118f
#define GAMMA 0.882911075f
#define DELTA 0.443506852f
#define LOW 0.812893066f
#define HIGH 0.615087052f
// Rows have slack, so that loops may run on to a whole number of vectors.
#define WHOLE(n) (((n) + 7) & ~7)
enum { HALF = WHOLE((WIDTH + 1) / 2) + 40, PIXELS = WIDTH * HEIGHT };

// The low half goes to row[0] and the high half to row[HALF].
static inline void horizontal(const uint8_t *restrict bytes, const float *restrict floats, int w, float *restrict row) {
  _Alignas(64) float even[HALF], odds[8 + HALF], *odd = odds + 8;
  int low = (w + 1) / 2, high = w / 2, n = WHOLE(low);
  if (bytes)
    for (int i = 0; i < ((low + 15) & ~15); i++) {
      uint16_t pair;
      memcpy(&pair, bytes + 2 * i, 2);
      even[i] = (pair & 255) - 128, odd[i] = (pair >> 8) - 128;
    }
  else
    for (int i = 0; i < n; i++) even[i] = floats[2 * i], odd[i] = floats[2 * i + 1];
  even[n] = 0;
  even[low] = even[low - 1];
  for (int i = 0; i < n; i++) odd[i] += ALPHA * (even[i] + even[i + 1]);
  odd[-1] = odd[0], odd[high] = odd[high - 1];
  for (int i = 0; i < n; i++) even[i] += BETA * (odd[i - 1] + odd[i]);
  even[low] = even[low - 1];
  for (int i = 0; i < n; i++) row[HALF + i] = HIGH * (odd[i] += GAMMA * (even[i] + even[i + 1]));
  odd[-1] = odd[0], odd[high] = odd[high - 1];
  for (int i = 0; i < n; i++) row[i] = LOW * (even[i] + DELTA * (odd[i - 1] + odd[i]));
}

static inline void quantise(const float *restrict x, float gain, int16_t *restrict out, int n) {
  if (n < 16) {
    for (int i = 0; i < n; i++) out[i] = (int)(1.5f * (gain * x[i]));
    return;
  }
  for (int i = 0; i < (n & ~15); i++) out[i] = (int)(1.5f * (gain * x[i]));
#pragma omp simd
  for (int i = 0; i < 16; i++) out[n - 16 + i] = (int)(1.5f * (gain * x[n - 16 + i]));
}

// The LL band goes to `next`, which may be the input, or to `out` if that is null.
static void level(const uint8_t *bytes, const float *floats, int w, int h, float *next, int16_t *out) {
  static const float weights[4] = { ALPHA, BETA, GAMMA, DELTA };
  _Alignas(64) float ring[6][2 * HALF];
  int lw = (w + 1) / 2, lh = (h + 1) / 2, n = WHOLE(lw);
  for (int y = 0; y < h + 4; y += 2) {
    for (int r = y ? y - 1 : 0; r <= y && r < h; r++)
      if (bytes) horizontal(bytes + r * w, NULL, w, ring[r % 6]);
      else horizontal(NULL, floats + r * w, w, ring[r % 6]);
    for (int side = 0; side <= HALF; side += HALF)
      if (y >= 6 && y < h) {
        float *a = ring[y % 6] + side, *b = ring[(y - 1) % 6] + side, *c = ring[(y - 2) % 6] + side;
        float *d = ring[(y - 3) % 6] + side, *e = ring[(y - 4) % 6] + side, *f = ring[(y - 5) % 6] + side;
#pragma omp simd
        for (int i = 0; i < n; i++) {
          float first = b[i] + ALPHA * (c[i] + a[i]), second = c[i] + BETA * (d[i] + first);
          float third = d[i] + GAMMA * (e[i] + second), fourth = e[i] + DELTA * (f[i] + third);
          b[i] = first, c[i] = second, d[i] = third, e[i] = fourth;
        }
      } else
        for (int step = 0; step < 4; step++) {
          int r = y - 1 - step;
          if (r < 0 || r >= h) continue;
          float *x = ring[r % 6] + side, *up = ring[(r ? r - 1 : 1) % 6] + side, *down = ring[(r < h - 1 ? r + 1 : h - 2) % 6] + side;
#pragma omp simd
          for (int i = 0; i < n; i++) x[i] += weights[step] * (up[i] + down[i]);
        }
    if (y < 4) continue;
    int r = y / 2 - 2;
    const float *top = ring[(y - 4) % 6], *bottom = ring[(y - 3) % 6];
    if (next)
      for (int i = 0; i < lw; i++) next[r * lw + i] = LOW * top[i];
    else quantise(top, LOW, out + r * lw, lw);
    quantise(top + HALF, LOW, out + lw * lh + r * (w - lw), w - lw);
    if (y - 3 == h) continue;
    quantise(bottom, HIGH, out + (lh + r) * w, lw);
    quantise(bottom + HALF, HIGH, out + (lh + r) * w + lw, w - lw);
  }
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  {
    uint8_t *in = calloc(PIXELS + 64, 1);
    int16_t *out = malloc(2 * PIXELS);
    float *band = calloc((WIDTH + 1) / 2 * ((HEIGHT + 1) / 2) + 32, sizeof *band);
    for (;;) {
      long n, ticket;
#pragma omp critical
      {
        n = fread(in, PIXELS, 1, stdin);
        ticket = next++;
      }
      if (!n) break;
      for (int l = 0, w = WIDTH, h = HEIGHT; l < LEVELS; l++, w = (w + 1) / 2, h = (h + 1) / 2)
        level(l ? NULL : in, band, w, h, l < LEVELS - 1 ? band : NULL, out);
      await(&written, ticket);
      fwrite(out, 2, PIXELS, stdout);
      written++;
    }
  }
}
