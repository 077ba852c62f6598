// Products that wrap when they are cut to an `int` stay wrapped, also in an index and under a remainder.
// expect: Wrap: kernel
#include <stdint.h>

agent Wrap() {
  interface { in<uint8_t> input; out<int> output; spec { input[256]; output[192] }; }
  void start() exchange(input x[256], output y[192]) {
    for (int i = 0; i < 128; i++) y[i] = x[i] + (int)(((int)(i * 123456789LL) + 8589934592LL) % 7);
    int tripled[64];
    for (int i = 0; i < 64; i++) tripled[i] = x[i] * 3;
    for (int i = 0; i < 64; i++) y[128 + i] = x[(int)(tripled[i] * 2863311531LL)];
  }
}

subgraph root() { map { chain(new StreamReader<uint8_t>("-", 1), new Wrap(), new StreamWriter<int>("-", 1)); } }
