// A PlayStation ADPCM encoder for many channels: it codes each block with all five predictors, and keeps the closest.
// In: frames of an int16 sample for each channel. Out: for every 28 frames, a block of 16 bytes for each channel.
#include <stdint.h>
#include <stdlib.h>

enum { SAMPLES = 28, PREDICTORS = 5 };
typedef struct { uint8_t header, flags, codes[SAMPLES / 2]; } Block;
typedef struct { int last, before; } History;

static const int weights[PREDICTORS][2] = { { 0, 0 }, { 60, 0 }, { 115, -52 }, { 98, -55 }, { 122, -60 } };

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
static int predict(int p, History h) { return (weights[p][0] * h.last + weights[p][1] * h.before + 32) >> 6; }

// The least shift that brings the residual of the original samples into four bits.
static int find_range(const int16_t *x, int p, History h) {
  int peak = 0, range = 0;
  for (int i = 0; i < SAMPLES; i++) {
    int size = abs(x[i] - predict(p, h));
    if (size > peak) peak = size;
    h = (History){ x[i], h.last };
  }
  while (range < 12 && peak >> range > 7) range++;
  return range;
}

// Codes a block as the decoder will see it, and returns the total error.
static int quantise(const int16_t *x, int p, History *h, Block *block) {
  int range = find_range(x, p, *h), step = 1 << range, error = 0;
  *block = (Block){ .header = p << 4 | (12 - range) };
  for (int i = 0; i < SAMPLES; i++) {
    int guess = predict(p, *h);
    int code = clamp((x[i] - guess + step / 2) >> range, -8, 7);
    int decoded = clamp(guess + code * step, -32768, 32767);
    block->codes[i / 2] |= (code & 15) << (i % 2 * 4);
    error += abs(x[i] - decoded);
    *h = (History){ decoded, h->last };
  }
  return error;
}

agent Encoder() {
  interface { in<int16_t> input; out<Block> output; spec { input[SAMPLES]; output }; }
  History history;
  void start() exchange(input x[SAMPLES], output y) {
    History first = history;
    int least = INT32_MAX;
    for (int p = 0; p < PREDICTORS; p++) {
      History h = first;
      Block block;
      int error = quantise(x, p, &h, &block);
      if (error < least) {
        least = error;
        history = h;
        y = block;
      }
    }
  }
}

subgraph root(int channels = 22) {
  map {
    agent split = new Split<int16_t>(channels, 1), join = new Join<Block>(channels, 1);
    chain(new StreamReader<int16_t>("-", channels), split);
    for (int c = 0; c < channels; c++) chain(split.output[c], new Encoder(), join.input[c]);
    chain(join, new StreamWriter<Block>("-", channels));
  }
}
