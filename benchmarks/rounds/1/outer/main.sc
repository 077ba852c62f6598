// The outer code of DVB: energy dispersal over eight packets, Reed-Solomon with 16 parity bytes, and a convolutional interleaver.
// In: packets of `branches * depth - 16` bytes, of which the first is replaced by a sync byte. Out: `branches * depth` bytes for each.
#include <stdint.h>
#include <sigmac/delay.sc>

enum { PARITY = 16, GROUP = 8 };

// A product in GF(256).
static uint8_t multiply(int a, int b) {
  int product = 0;
  for (; b; b >>= 1) {
    if (b & 1) product ^= a;
    a = a << 1 ^ (a & 0x80 ? 0x11d : 0);
  }
  return product;
}

agent Disperse(int size) {
  interface {
    in<uint8_t> input;
    out<uint8_t> output;
    spec { input[GROUP * size]; output[GROUP * size] };
  }
  uint8_t noise[GROUP * size];
  map {
    unsigned lfsr = 0xa9;
    for (int i = 8; i < 8 * GROUP * size; i++) {
      unsigned bit = (lfsr >> 13 ^ lfsr >> 14) & 1;
      lfsr = lfsr << 1 | bit;
      noise[i / 8] = noise[i / 8] << 1 | bit;
    }
  }
  void start() exchange(input x[GROUP * size], output y[GROUP * size]) {
    for (int i = 0; i < GROUP * size; i++) y[i] = x[i] ^ noise[i];
    for (int p = 0; p < GROUP; p++) y[p * size] = p ? 0x47 : 0xb8;
  }
}

agent ReedSolomon(int size) {
  interface {
    in<uint8_t> input;
    out<uint8_t> output;
    spec { input[size]; output[size + PARITY] };
  }
  uint8_t times[256][PARITY];  // each byte's products with the generator's coefficients
  map {
    uint8_t g[PARITY + 1] = {1}, root = 1;
    for (int i = 0; i < PARITY; i++, root = multiply(root, 2))
      for (int j = i + 1; j > 0; j--) g[j] ^= multiply(g[j - 1], root);
    for (int v = 0; v < 256; v++)
      for (int j = 0; j < PARITY; j++) times[v][j] = multiply(v, g[j + 1]);
  }
  void start() exchange(input x[size], output y[size + PARITY]) {
    uint8_t rest[PARITY] = {0};
    for (int i = 0; i < size; i++) {
      uint8_t feedback = x[i] ^ rest[0];
      for (int j = 0; j < PARITY - 1; j++) rest[j] = rest[j + 1] ^ times[feedback][j];
      rest[PARITY - 1] = times[feedback][PARITY - 1];
      y[i] = x[i];
    }
    for (int j = 0; j < PARITY; j++) y[size + j] = rest[j];
  }
}

subgraph Interleave(int branches, int depth) {
  interface {
    in<uint8_t> input;
    out<uint8_t> output;
  }
  map {
    agent split = new Split<uint8_t>(branches, 1), join = new Join<uint8_t>(branches, 1);
    connect(input, split.input);
    connect(split.output[0], join.input[0]);
    for (int b = 1; b < branches; b++) chain(split.output[b], new Delay<uint8_t>(b * depth), join.input[b]);
    connect(join.output, output);
  }
}

subgraph root(int branches = 12, int depth = 17) {
  map {
    int size = branches * depth - PARITY;
    chain(new StreamReader<uint8_t>("-", size), new Disperse(size), new ReedSolomon(size), new Interleave(branches, depth),
          new StreamWriter<uint8_t>("-", size + PARITY));
  }
}
