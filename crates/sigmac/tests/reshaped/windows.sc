// Siblings whose windows differ in length are one fold, and totals over a window are built from partial ones.
// expect: 21 × Lag
// expect: slide
#include <stdint.h>
#include <stdlib.h>

agent Lag(int block, int lag) {
  interface { in<int8_t> input window(lag); out<float> output; spec { input[block]; output }; }
  void start() exchange(input x[block], output y) {
    for (int i = 0; i < block; i++) y += 0.5f * x[i] * x[i + lag];
  }
}

agent Scale() {
  interface { in<float> input; out<int16_t> output; spec { input; output }; }
  void start() exchange(input x, output y) { y = (int)x >> 3; }
}

agent Spread(int span) {
  interface { in<int16_t> input window(span); out<int32_t> output; spec { input; output }; }
  void start() exchange(input x[1], output y) {
    int steps = 0, least = INT16_MAX, bits = 0;
    for (int i = span; i > 0; i--) {
      steps -= abs(x[i] - x[i - 1]);
      least = x[i] < least ? x[i] : least;
      bits ^= x[span - i];
    }
    y = steps + 3 * least + bits;
  }
}

subgraph root(int lags = 21, int block = 18) {
  map {
    agent dup = new Dup<int8_t>(lags, block), join = new Join<float>(lags, 1);
    chain(new StreamReader<int8_t>("-", 1), dup);
    for (int i = 0; i < lags; i++) chain(dup.output[i], new Lag(block, 2 + i), join.input[i]);
    chain(join, new Scale(), new Spread(91), new StreamWriter<int32_t>("-", 1));
  }
}
