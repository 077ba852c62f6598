// Holds the first byte of each frame, and adds it to the frame's bytes in several ways. Each gives one byte in turn.
#include <stdint.h>

#include <sigmac/hold.sc>
#include <sigmac/resample.sc>

enum { WIDTH = 96, HEIGHT = 70, FRAME = WIDTH * HEIGHT, WAYS = 5 };

agent Add(int n) {
  interface { in<uint8_t> a, b; out<uint8_t> output; spec { a[n]; b[n]; output[n] }; }
  void start() exchange(a x[n], b held[n], output y[n]) {
    for (int k = 0; k < n; k++) y[k] = held[k] += x[k];
  }
}

// It is no kernel.
agent Called(int n) {
  interface { in<uint8_t> a, b; out<uint8_t> output; spec { a[n]; b[n]; output[n] }; }
  void start() exchange(a x[n], b held[n], output y[n]) {
    int k = 0;
  again:
    y[k] = held[k] + x[k];
    if (++k < n) goto again;
  }
}

subgraph Rows() {
  interface { in<uint8_t> a, b; out<uint8_t> output; }
  map {
    agent first = new Split<uint8_t>(HEIGHT, WIDTH), second = new Split<uint8_t>(HEIGHT, WIDTH), join = new Join<uint8_t>(HEIGHT, WIDTH);
    connect(a, first.input), connect(b, second.input), connect(join.output, output);
    for (int y = 0; y < HEIGHT; y++) {
      agent add = new Add(WIDTH);
      connect(first.output[y], add.a), connect(second.output[y], add.b), connect(add.output, join.input[y]);
    }
  }
}

subgraph root() {
  map {
    agent frames = new Dup<uint8_t>(WAYS + 1, 1), held = new Dup<uint8_t>(WAYS + 1, 1), join = new Join<uint8_t>(WAYS + 1, 1);
    agent ways[WAYS] = { new Add(1), new Add(4), new Called(1), new Called(6), new Rows() };
    chain(new StreamReader<uint8_t>("input", FRAME), frames);
    chain(frames.output[WAYS], new Downsample<uint8_t>(FRAME), new Hold<uint8_t>(1), new Hold<uint8_t>(FRAME), held);
    for (int k = 0; k < WAYS; k++)
      connect(frames.output[k], ways[k].a), connect(held.output[k], ways[k].b), connect(ways[k].output, join.input[k]);
    connect(held.output[WAYS], join.input[WAYS]);
    chain(join, new StreamWriter<uint8_t>("-", 1));
  }
}
