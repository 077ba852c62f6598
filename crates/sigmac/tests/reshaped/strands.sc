// Channels with state, and a loop of feedback in each, are dealt out to the cores whole.
// expect: chose-strands
#include <sigmac/convert.sc>
#include <stdint.h>

typedef struct { float re, im; } Pair;

agent Turn(float angle) {
  interface { in<float> input; out<Pair> output; spec { input; output }; }
  float c = 1, s;
  void start() exchange(input x, output y) {
    float next = c - angle * s;
    s += angle * next;
    c = next;
    y = (Pair){ x * c, x * s };
  }
}

agent Adapt(int taps) {
  interface { in<Pair> input window(taps - 1); in<float> gain; out<float> output, error = { 1 }; spec { input; gain; output; error }; }
  float w[taps];
  void start() exchange(input x[1], gain g, output y, error e) {
    float sum = 0;
    for (int k = 0; k < taps; k++) sum += w[k] * x[k].re + x[k].im;
    e = 1 / (1 + sum * sum);
    for (int k = 0; k < taps; k++) w[k] = 0.9f * w[k] + g * x[k].re * 0.01f;
    y = sum;
  }
}

subgraph root(int channels = 59) {
  map {
    agent split = new Split<float>(channels, 1), join = new Join<float>(channels, 1);
    chain(new StreamReader<int8_t>("-", 1), new Convert<int8_t, float>(), split);
    for (int c = 0; c < channels; c++) {
      agent adapt = new Adapt(6);
      chain(split.output[c], new Turn(0.01f * c), adapt, join.input[c]);
      connect(adapt.error, adapt.gain);
    }
    chain(join, new Convert<float, int16_t>(), new StreamWriter<int16_t>("-", 1));
  }
}
