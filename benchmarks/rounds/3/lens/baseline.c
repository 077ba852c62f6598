// Threads take frames. Source rows go into a ring of 16-bit planes, and the map is cut into runs of up to 16 pixels whose sources
// are adjacent, so that interpolation needs no gathers. All arithmetic is in 16-bit lanes.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { IN_BYTES = WIDTH * HEIGHT * 3, OUT_BYTES = IN_BYTES, GROUP = 1, BATCH = 1 };
enum { PADDED = (WIDTH + 31) / 32 * 32, PITCH = PADDED + 32 };

typedef struct { int32_t top, bottom, x; } Run;

static Run runs[WIDTH * HEIGHT];
static int first_run[HEIGHT + 1], rows_needed[HEIGHT], ring_rows;
static uint16_t fractions[HEIGHT][PITCH], gains[HEIGHT][PITCH];
static uint8_t curve[1024];

static inline int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }

static void setup(void) {
  double cx = (WIDTH - 1) / 2.0, cy = (HEIGHT - 1) / 2.0;
  int count = 0, needed = 0;
  for (int y = 0; y < HEIGHT; y++) {
    int column[WIDTH], row[WIDTH], lowest = HEIGHT;
    for (int x = 0; x < WIDTH; x++) {
      double dx = x - cx, dy = y - cy, r2 = (dx * dx + dy * dy) / (cx * cx + cy * cy);
      double scale = 1 + r2 * (0.012 * r2 - 0.07);
      int sx = clamp(16 * (cx + dx * scale) + 0.5, 0, 16 * (WIDTH - 1) - 1);
      int sy = clamp(16 * (cy + dy * scale) + 0.5, 0, 16 * (HEIGHT - 1) - 1);
      column[x] = sx >> 4, row[x] = sy >> 4;
      fractions[y][x] = (sx & 15) | (sy & 15) << 4;
      gains[y][x] = (int)(1024 * (1 + r2 * (0.3 + 0.1 * r2)));
    }
    for (int x = 0, n; x < WIDTH; x += n) {
      for (n = 1; n < 16 && x + n < WIDTH && row[x + n] == row[x] && column[x + n] == column[x] + n;) n++;
      runs[count++] = (Run){column[x], row[x], x};  // offsets come below, once the ring's size is known
      if (row[x] < lowest) lowest = row[x];
      if (row[x] + 2 > needed) needed = row[x] + 2;
    }
    first_run[y + 1] = count;
    rows_needed[y] = needed;
    if (needed - lowest > ring_rows) ring_rows = needed - lowest;
  }
  for (Run *r = runs; r < runs + count; r++)
    *r = (Run){r->bottom % ring_rows * 3 * PITCH + r->top, (r->bottom + 1) % ring_rows * 3 * PITCH + r->top, r->x};
  for (int i = 0; i < 1024; i++) {
    double v = sqrt(i / 1023.0);
    curve[i] = 255 * (0.6 * v + 0.4 * v * v * (3 - 2 * v)) + 0.5;
  }
}

// A row of the matrix sums to 32, so it is the channel itself plus two small multiples of differences.
static inline int16_t correct(int16_t own, int16_t a, int ka, int16_t b, int kb) {
  int16_t v = own + ((int16_t)(ka * (own - a) + kb * (own - b) + 16) >> 5);
  v = v < 0 ? 0 : v;
  return v > 1023 ? 1023 : v;
}

static void process(const uint8_t *restrict in, uint8_t *restrict out) {
  static _Thread_local uint16_t *storage;
  if (!storage) storage = calloc(ring_rows * 3 * PITCH, 2);
  uint16_t *ring = storage;
  _Alignas(64) uint16_t line[3][PITCH] = {0};
  for (int y = 0, loaded = 0; y < HEIGHT; y++, out += 3 * WIDTH) {
    for (; loaded < rows_needed[y]; loaded++) {
      uint16_t *planes = ring + loaded % ring_rows * 3 * PITCH;
      const uint8_t *source = in + loaded * 3 * WIDTH;
#pragma omp simd
      for (int x = 0; x < PADDED; x++)
        planes[x] = source[3 * x], planes[PITCH + x] = source[3 * x + 1], planes[2 * PITCH + x] = source[3 * x + 2];
    }
    for (const Run *r = runs + first_run[y], *end = runs + first_run[y + 1]; r < end; r++) {
      const uint16_t *top = ring + r->top, *bottom = ring + r->bottom, *f = fractions[y] + r->x;
      uint16_t *to = line[0] + r->x;
#pragma omp simd
      for (int l = 0; l < 16; l++) {
        uint16_t fx = f[l] & 15, fy = f[l] >> 4, d = fx * fy, b = 16 * fx - d, c = 16 * fy - d, a = 256 - b - c - d;
#pragma GCC unroll 3
        for (int p = 0; p < 3 * PITCH; p += PITCH)
          to[p + l] = a * top[p + l] + b * top[p + l + 1] + c * bottom[p + l] + d * bottom[p + l + 1];
      }
    }
#pragma omp simd
    for (int x = 0; x < PADDED; x++) {
      uint32_t gain = gains[y][x];
      uint16_t r = line[0][x] * gain >> 16, g = line[1][x] * gain >> 16, b = line[2][x] * gain >> 16;
      line[0][x] = correct(r, g, 13, b, 4);
      line[1][x] = correct(g, r, 7, b, 6);
      line[2][x] = correct(b, r, 1, g, 16);
    }
    // The volatile pointer keeps GCC from assembling vectors out of single look-ups, which is slower.
    volatile uint8_t *to = out;
#pragma GCC unroll 4
    for (int x = 0; x < WIDTH; x++, to += 3) to[0] = curve[line[0][x]], to[1] = curve[line[1][x]], to[2] = curve[line[2][x]];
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
