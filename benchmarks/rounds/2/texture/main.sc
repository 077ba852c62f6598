// An ETC1 texture encoder in individual mode: it tries both ways to halve a block, and all eight tables for each half.
// In: rows of RGB bytes, whose width is a multiple of 4. Out: 8 bytes for each block of 4 × 4 pixels.
#include <stdint.h>
#include <stdlib.h>

typedef struct { uint8_t c[3]; } Pixel;
typedef struct { uint8_t colour[3], mode, high[2], low[2]; } Code;
typedef struct { int base[3], table, error; unsigned selectors; } Half;

static const int modifiers[8][4] = {
  { 2, 8, -2, -8 },     { 5, 17, -5, -17 },   { 9, 29, -9, -29 },     { 13, 42, -13, -42 },
  { 18, 60, -18, -60 }, { 24, 80, -24, -80 }, { 33, 106, -33, -106 }, { 47, 183, -47, -183 },
};

static int saturate(int x) { return x < 0 ? 0 : x > 255 ? 255 : x; }

// Fits the w × h pixels at (left, top).
static Half fit(const Pixel *block, int left, int top, int w, int h) {
  Half best = { .error = INT32_MAX };
  for (int c = 0; c < 3; c++) {
    int sum = 0;
    for (int y = top; y < top + h; y++)
      for (int x = left; x < left + w; x++) sum += block[4 * y + x].c[c];
    best.base[c] = (sum + 68) / 136;
  }
  for (int t = 0; t < 8; t++) {
    int palette[4][3], error = 0;
    unsigned selectors = 0;
    for (int m = 0; m < 4; m++)
      for (int c = 0; c < 3; c++) palette[m][c] = saturate(17 * best.base[c] + modifiers[t][m]);
    for (int y = top; y < top + h; y++)
      for (int x = left; x < left + w; x++) {
        int least = INT32_MAX;
        unsigned choice = 0;
        for (int m = 0; m < 4; m++) {
          int distance = 0;
          for (int c = 0; c < 3; c++) distance += abs(block[4 * y + x].c[c] - palette[m][c]);
          if (distance < least) {
            least = distance;
            choice = m;
          }
        }
        error += least;
        selectors |= ((choice >> 1) << 16 | (choice & 1)) << (4 * x + y);
      }
    if (error < best.error) {
      best.error = error;
      best.table = t;
      best.selectors = selectors;
    }
  }
  return best;
}

agent Compress() {
  interface { in<Pixel> input; out<Code> output; spec { input[16]; output }; }
  void start() exchange(input block[16], output code) {
    Half left = fit(block, 0, 0, 2, 4), right = fit(block, 2, 0, 2, 4);
    Half top = fit(block, 0, 0, 4, 2), bottom = fit(block, 0, 2, 4, 2);
    int flip = top.error + bottom.error < left.error + right.error;
    Half a = flip ? top : left, b = flip ? bottom : right;
    unsigned selectors = a.selectors | b.selectors;
    for (int c = 0; c < 3; c++) code.colour[c] = a.base[c] << 4 | b.base[c];
    code.mode = a.table << 5 | b.table << 2 | flip;
    code.high[0] = selectors >> 24;
    code.high[1] = selectors >> 16;
    code.low[0] = selectors >> 8;
    code.low[1] = selectors;
  }
}

// An agent for each column of blocks, which gets four pixels of each row.
subgraph root(int width = 1356) {
  map {
    int columns = width / 4;
    agent split = new Split<Pixel>(columns, 4), join = new Join<Code>(columns, 1);
    chain(new StreamReader<Pixel>("-", width), split);
    for (int i = 0; i < columns; i++) chain(split.output[i], new Compress(), join.input[i]);
    chain(join, new StreamWriter<Code>("-", columns));
  }
}
