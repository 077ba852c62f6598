// Histograms of oriented gradients for a line-scan camera: nine bins for each cell, normalised over blocks of 2 × 2 cells.
// In: rows of cells × side grey bytes, where side is at most 8. Out: for every side rows, cells − 1 blocks of 36 bytes.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { BINS = 9 };
typedef struct { uint16_t bin, weight; } Vote;
typedef struct { uint16_t bin[BINS]; } Histogram;

// The directions between the bins, every 20 degrees, times 64.
static const int cosine[BINS - 1] = { 60, 49, 32, 11, -11, -32, -49, -60 };
static const int sine[BINS - 1] = { 22, 41, 55, 63, 63, 55, 41, 22 };

// The votes of the row before the new one.
agent Gradient(int width) {
  interface { in<uint8_t> input window(2 * width); out<Vote> output; spec { input[width]; output[width] }; }
  void start() exchange(input rows[width], output votes[width]) {
    const uint8_t *above = rows, *row = rows + width, *below = rows + 2 * width;
    for (int x = 0; x < width; x++) {
      int dx = row[x < width - 1 ? x + 1 : x] - row[x > 0 ? x - 1 : x], dy = below[x] - above[x];
      if (dy < 0) {
        dx = -dx;
        dy = -dy;
      }
      int bin = 0;
      for (int k = 0; k < BINS - 1; k++) bin += dy * cosine[k] > dx * sine[k];
      votes[x] = (Vote){ bin, abs(dx) + dy };
    }
  }
}

agent Cell(int side) {
  interface { in<Vote> input; out<Histogram> output; spec { input[side * side]; output }; }
  void start() exchange(input votes[side * side], output histogram) {
    for (int i = 0; i < side * side; i++) histogram.bin[votes[i].bin] += votes[i].weight;
  }
}

// The blocks between the last row of cells and the new one.
agent Normalise(int cells) {
  interface {
    in<Histogram> input window(cells);
    out<uint8_t> output;
    spec { input[cells]; output[(cells - 1) * 4 * BINS] };
  }
  void start() exchange(input h[cells], output y[(cells - 1) * 4 * BINS]) {
    for (int b = 0; b < cells - 1; b++) {
      int corner[4] = { b, b + 1, cells + b, cells + b + 1 };
      uint32_t energy = 1;
      for (int c = 0; c < 4; c++)
        for (int k = 0; k < BINS; k++) energy += h[corner[c]].bin[k] * h[corner[c]].bin[k];
      float scale = 255 / sqrtf(energy);
      for (int c = 0; c < 4; c++)
        for (int k = 0; k < BINS; k++) y[(4 * b + c) * BINS + k] = (int)(scale * h[corner[c]].bin[k]);
    }
  }
}

subgraph root(int cells = 213, int side = 6) {
  map {
    int width = cells * side;
    agent split = new Split<Vote>(cells, side), join = new Join<Histogram>(cells, 1);
    chain(new StreamReader<uint8_t>("-", width), new Gradient(width), split);
    for (int i = 0; i < cells; i++) chain(split.output[i], new Cell(side), join.input[i]);
    chain(join, new Normalise(cells), new StreamWriter<uint8_t>("-", 1));
  }
}
