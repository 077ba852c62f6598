// Threads take frames. The four curves around a cell are packed into one table of words, so a pixel costs one look-up,
// and a row is then blended in vector lanes.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { WIDTH = ACROSS * TILE_WIDTH, HEIGHT = DOWN * TILE_HEIGHT, AREA = TILE_WIDTH * TILE_HEIGHT, PADDED = (WIDTH + 31) / 32 * 32 };
enum { IN_BYTES = WIDTH * HEIGHT, OUT_BYTES = IN_BYTES, GROUP = 1, BATCH = 1 };

static int cell_end[ACROSS];
static _Alignas(64) uint16_t weights[2 * PADDED];  // each twice: for the upper and the lower pair of curves

static int locate(int pixel, int size, int tiles) {
  int at = (256 * pixel + 128) / size - 128;
  return at < 0 ? 0 : at > 256 * (tiles - 1) ? 256 * (tiles - 1) : at;
}

static void setup(void) {
  for (int x = 0; x < WIDTH; x++) {
    int at = locate(x, TILE_WIDTH, ACROSS);
    cell_end[at >> 8] = x + 1;
    weights[2 * x] = weights[2 * x + 1] = at & 255;
  }
}

static void equalise(const uint8_t *tile, uint8_t *curve) {
  uint32_t part[2][256] = {0}, count[256], limit = AREA / 200 + 1, excess = 0, sum = 0;
  for (int y = 0; y < TILE_HEIGHT; y++, tile += WIDTH) {
#pragma GCC unroll 4
    for (int x = 0; x + 1 < TILE_WIDTH; x += 2) part[0][tile[x]]++, part[1][tile[x + 1]]++;
    if (TILE_WIDTH % 2) part[0][tile[TILE_WIDTH - 1]]++;
  }
  for (int v = 0; v < 256; v++) {
    uint32_t n = part[0][v] + part[1][v];
    count[v] = n < limit ? n : limit;
    excess += n - count[v];
  }
  for (int v = 0; v < 256; v++) count[v] = sum += count[v];
  for (int v = 0; v < 256; v++) curve[v] = (count[v] + excess * (v + 1) / 256) * 255 / AREA;
}

static void process(const uint8_t *restrict in, uint8_t *restrict out) {
  uint8_t curves[DOWN][ACROSS][256];
  _Alignas(64) uint32_t packed[ACROSS][256];
  _Alignas(64) union { uint32_t word[PADDED]; uint16_t half[2 * PADDED]; } line = {0};
  _Alignas(64) uint8_t result[PADDED];
  for (int y = 0, measured = 0, cell = -1; y < HEIGHT; y++) {
    int at = locate(y, TILE_HEIGHT, DOWN);
    if (at >> 8 != cell) {
      cell = at >> 8;
      int below = cell + 1 < DOWN ? cell + 1 : cell;
      for (; measured <= below; measured++)
        for (int i = 0; i < ACROSS; i++) equalise(in + measured * TILE_HEIGHT * WIDTH + i * TILE_WIDTH, curves[measured][i]);
      for (int i = 0; i < ACROSS; i++) {
        int right = i + 1 < ACROSS ? i + 1 : i;
        for (int v = 0; v < 256; v++)
          packed[i][v] = curves[cell][i][v] | curves[cell][right][v] << 8 | curves[below][i][v] << 16 | (uint32_t)curves[below][right][v] << 24;
      }
    }
    // The volatile pointer keeps GCC from using gathers, which are slower than single look-ups.
    volatile uint32_t *to = line.word;
    const uint8_t *row = in + y * WIDTH;
    for (long i = 0, x = 0; i < ACROSS; i++) {
      const uint32_t *table = packed[i];
      long end = cell_end[i];
#pragma GCC unroll 8
      for (; x < end; x++) to[x] = table[row[x]];
    }
    for (int x = 0; x < 2 * PADDED; x++) {
      uint16_t pair = line.half[x], left = pair & 255, right = pair >> 8;
      line.half[x] = (left << 8) + (right - left) * weights[x];
    }
    uint32_t weight = at & 255;
    for (int x = 0; x < PADDED; x++) {
      uint32_t top = line.word[x] & 65535, bottom = line.word[x] >> 16;
      result[x] = ((top << 8) + (bottom - top) * weight + 32768) >> 16;
    }
    memcpy(out + y * WIDTH, result, WIDTH);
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
