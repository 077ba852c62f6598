// Strips of row pairs, with a ring of balanced rows whose even and odd columns lie apart. All but the gamma is in 16-bit lanes.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { IN = 2 * WIDTH, OUT = 6 * (WIDTH - 4), HISTORY = 4 * WIDTH, STRIP = 20, BLOCK = 12 * STRIP };
enum { HALF = WIDTH / 2, PAIRS = HALF - 2, ROUND = (PAIRS + 15) / 16 * 16, ROW = ROUND + 16 };
typedef int16_t Row[2][ROW];
static uint8_t curve[1024];

static void prepare(void) {
  for (int i = 0; i < 1024; i++) curve[i] = 255 * pow(i / 1023.0, 1 / 2.2) + 0.5;
}

static inline int16_t clip(int16_t v) {
  v = v < 0 ? 0 : v;
  return v > 1023 ? 1023 : v;
}

// v * gain >> 8, as the high half of a 16-bit product.
static inline int16_t scale(uint16_t raw, int16_t gain) {
  int16_t v = ((raw & 1023) - 64) * 16, g = gain * 16;
  return clip(v * g >> 16);
}

static void balance(const uint16_t *restrict raw, int16_t (*restrict y)[ROW], int16_t even, int16_t odd) {
  for (int x = 0; x < HALF; x++) y[0][x] = scale(raw[2 * x], even), y[1][x] = scale(raw[2 * x + 1], odd);
}

// The pixels of one colour in the middle one of five rows.
static inline void sites(Row *const *rows, int odd_row, int odd, int16_t (*restrict rgb)[ROW]) {
  const int16_t *top = (*rows[0])[odd] + 1, *up = (*rows[1])[odd] + 1, *mid = (*rows[2])[odd] + 1;
  const int16_t *down = (*rows[3])[odd] + 1, *bottom = (*rows[4])[odd] + 1;
  const int16_t *up2 = (*rows[1])[!odd] + odd, *mid2 = (*rows[2])[!odd] + odd, *down2 = (*rows[3])[!odd] + odd;
#pragma omp simd
  for (int x = 0; x < ROUND; x++) {
    int16_t c = mid[x], h1 = mid2[x] + mid2[x + 1], h2 = mid[x - 1] + mid[x + 1], v1 = up[x] + down[x], v2 = top[x] + bottom[x];
    int16_t corners = up2[x] + up2[x + 1] + down2[x] + down2[x + 1], g, own, other;
    if (odd_row == odd) {
      own = c;
      g = clip((int16_t)(4 * c + 2 * (h1 + v1) - h2 - v2 + 4) >> 3);
      other = clip((int16_t)(12 * c + 4 * corners - 3 * (h2 + v2) + 8) >> 4);
    } else {
      g = c;
      own = clip((int16_t)(10 * c + 8 * h1 - 2 * (corners + h2) + v2 + 8) >> 4);
      other = clip((int16_t)(10 * c + 8 * v1 - 2 * (corners + v2) + h2 + 8) >> 4);
    }
    int16_t r = odd_row ? other : own, b = odd_row ? own : other;
    rgb[0][x] = clip((int16_t)(27 * r - 9 * g - 2 * b + 8) >> 4);
    rgb[1][x] = clip((int16_t)(-4 * r + 25 * g - 5 * b + 8) >> 4);
    rgb[2][x] = clip((int16_t)(r - 10 * g + 25 * b + 8) >> 4);
  }
}

static void encode(int16_t (*restrict rgb)[ROW], uint8_t *restrict y) {
  for (int x = 0; x < PAIRS; x++, y += 6) {
    uint32_t low = curve[rgb[0][x]] | curve[rgb[1][x]] << 8 | curve[rgb[2][x]] << 16 | (uint32_t)curve[rgb[3][x]] << 24;
    memcpy(y, &low, 4);  // little-endian
    y[4] = curve[rgb[4][x]], y[5] = curve[rgb[5][x]];
  }
}

// raw starts four rows before the strip.
static void strip(const uint16_t *raw, uint8_t *y, int pairs) {
  _Alignas(64) Row ring[6] = {{{0}}};
  _Alignas(64) int16_t rgb[6][ROW];
  for (int p = 0; p < pairs + 2; p++, raw += IN) {
    balance(raw, ring[2 * p % 6], 470, 272);
    balance(raw + WIDTH, ring[2 * p % 6 + 1], 272, 410);
    if (p < 2) continue;
    Row *rows[6];
    for (int i = 0; i < 6; i++) rows[i] = &ring[(2 * p + 2 + i) % 6];
    sites(rows, 0, 0, rgb), sites(rows, 0, 1, rgb + 3), encode(rgb, y);
    sites(rows + 1, 1, 0, rgb), sites(rows + 1, 1, 1, rgb + 3), encode(rgb, y + OUT / 2);
    y += OUT;
  }
}

// One thread writes the last block and reads the next, and then joins the others.
int main(void) {
  static _Alignas(64) uint16_t in[2][(HISTORY + BLOCK * IN + 127) / 64 * 64];
  static _Alignas(64) uint8_t out[2][(BLOCK * OUT + 127) / 64 * 64];
  prepare();
  size_t n = fread(in[0] + HISTORY, IN * sizeof **in, BLOCK, stdin), done = 0, next = 0;
  for (int b = 0; n || done; b ^= 1, done = n, n = next) {
#pragma omp parallel
    {
#ifdef _OPENMP
#pragma omp single nowait
#endif
      {
        fwrite(out[!b], OUT * sizeof **out, done, stdout);
        memcpy(in[!b], in[b] + n * IN, HISTORY * sizeof **in);
        next = fread(in[!b] + HISTORY, IN * sizeof **in, BLOCK, stdin);
      }
#pragma omp for schedule(dynamic) nowait
      for (size_t i = 0; i < n; i += STRIP) strip(in[b] + i * IN, out[b] + i * OUT, n - i < STRIP ? n - i : STRIP);
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
