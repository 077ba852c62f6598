// Bodies on which a rewrite or the vectoriser must not take a short cut.
#include <stddef.h>
#include <stdint.h>

// `b` may take the bytes of `a`, so the clamp must not load from `a` again.
agent Reused() {
  interface { in<int16_t> input; out<int16_t> output; spec { input; output }; }
  void start() exchange(input x, output y) {
    int16_t a[80], b[80];
    for (int k = 0; k < 80; k++) a[k] = x * k;
    int s = a[70] + a[3];
    for (int k = 0; k < 80; k++) b[k] = x ^ k;
    y = b[33] ^ (int16_t)(s > 32767 ? 32767 : s < -32768 ? -32768 : s);
  }
}

// Three times a very negative `n` would wrap.
agent Rows() {
  interface { in<int16_t> input; out<uint8_t> output; spec { input[64]; output[64] }; }
  void start() exchange(input x[64], output y[64]) {
    int64_t n = x[0] < 0 ? x[0] * (1LL << 48) : x[0] % 20;
    for (int64_t i = 0; i < n; i++)
      for (int c = 0; c < 3; c++) y[3 * i + c] = x[3 * i + c] + 1;
  }
}

agent Bytes() {
  interface { in<uint8_t> input; out<uint8_t> output; spec { input[64]; output[64] }; }
  void start() exchange(input x[64], output y[64]) {
    for (size_t i = 0; i < 64; i++) {
      uint8_t v = x[i] * 3 + i;
      v ^= v >> 2;
      y[i] = v * 21 + ((int8_t)v >> 3) + (v << 5);
    }
  }
}

subgraph root() {
  map { chain(new StreamReader<int16_t>("-", 1), new Reused(), new Rows(), new Bytes(), new StreamWriter<uint8_t>("-", 1)); }
}
