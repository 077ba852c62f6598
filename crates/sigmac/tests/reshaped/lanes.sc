// Loops that get their lanes only from a rewrite, or from a layout of their own.
// expect: rotate
// expect: 8 links in turns of 1
#include <stdint.h>
#include <stdlib.h>

enum { N = 132 };
typedef struct { uint8_t red, green, blue; } Pixel;

agent Spread() {
  interface { in<uint8_t> input; out<Pixel> output; spec { input[N]; output[N] }; }
  void start() exchange(input x[N], output y[N]) {
    for (int i = 0; i < N; i++) y[i] = (Pixel){ x[i / 2], x[i] >> i % 2, i & 1 ? x[i - 1] : 5 };
  }
}

agent Dim() {
  interface { in<Pixel> input window(1); out<Pixel> output; spec { input; output }; }
  uint8_t mean(int a, int b) { return (3 * a + b) >> 2; }
  void start() exchange(input p[1], output q) {
    q = (Pixel){ mean(p[0].red, p[1].red), mean(p[0].green, p[1].green), mean(p[0].blue, p[1].blue) };
  }
}

agent Warp() {
  interface { in<Pixel> input window(300); out<int16_t> output; spec { input; output }; }
  void start() exchange(input p[1], output y) {
    int at = p[300].red;
    y = p[at].red - p[at].blue + 2 * p[at + 1].green + __builtin_popcount(p[at + 1].red * 0x01020305u);
  }
}

agent Adapt() {
  interface { in<int16_t> input window(40); out<int16_t> output; spec { input; output }; }
  float w[40];
  void start() exchange(input x[1], output y) {
    float guess = 0;
    for (int t = 0; t < 40; t++) guess += w[t] * x[t];
    float error = x[40] - guess;
    for (int t = 0; t < 40; t++) w[t] += 1e-8f * error * x[t];
    y = error;
  }
}

// A butterfly of a trellis with eight states.
agent Choose(int j) {
  interface {
    in<int16_t> input, low, high;
    out<int16_t> even = { 0 }, odd = { 0 };
    out<uint8_t> output;
    spec { input; low; high; even; odd; output };
  }
  void start() exchange(input x, low a, high b, even e, odd o, output d) {
    d = (int16_t)(a + (x ^ j) - b) > 0;
    e = d ? b + x : a - j, o = d ? a : b - x;
  }
}

subgraph root() {
  map {
    agent split = new Split<int16_t>(8, 1), join = new Join<int16_t>(8, 1), dup = new Dup<int16_t>(4, 1), last = new Join<uint8_t>(4, 1);
    agent choose[4];
    chain(new StreamReader<uint8_t>("-", 1), new Spread(), new Dim(), new Warp(), split);
    for (int i = 0; i < 8; i++) chain(split.output[i], new Adapt(), join.input[i]);
    chain(join, dup);
    for (int j = 0; j < 4; j++) {
      choose[j] = new Choose(j);
      connect(dup.output[j], choose[j].input);
      connect(choose[j].output, last.input[j]);
    }
    for (int s = 0; s < 8; s++) connect(s % 2 ? choose[s / 2].odd : choose[s / 2].even, s < 4 ? choose[s].low : choose[s - 4].high);
    chain(last, new StreamWriter<uint8_t>("-", 1));
  }
}
