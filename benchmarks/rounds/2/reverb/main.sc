// A reverberator for each channel: four all-pass diffusers, then a feedback delay network with a Householder matrix.
// In: frames of an int16 sample for each channel. Out: the same.
#include <sigmac/convert.sc>
#include <sigmac/delay.sc>
#include <stdint.h>

agent Lattice(float gain) {
  interface { in<float> input, returned; out<float> output, sent; spec { input; returned; output; sent }; }
  void start() exchange(input x, returned old, output y, sent again) {
    float v = x + gain * old;
    again = v;
    y = old - gain * v;
  }
}

subgraph AllPass(int delay) {
  interface { in<float> input; out<float> output; }
  map {
    agent lattice = new Lattice(0.625f);
    chain(input, lattice, output);
    chain(lattice.sent, new Delay<float>(delay), lattice.returned);
  }
}

// What a line loses on each round, and more so at high frequencies.
agent Absorb(float now, float before) {
  interface { in<float> input window(1); out<float> output; spec { input; output }; }
  void start() exchange(input x[1], output y) { y = now * x[1] + before * x[0]; }
}

agent Scatter(int lines) {
  interface {
    in<float> input, returned[lines];
    out<float> output, sent[lines];
    spec { input; returned[][1]; output; sent[][1] };
  }
  void start() exchange(input x, returned[] old[1], output y, sent[] again[1]) {
    float sum = 0, wet = 0;
    for (int i = 0; i < lines; i++) {
      sum += old[i][0];
      wet += i % 2 ? -old[i][0] : old[i][0];
    }
    float common = x - 2.0f / lines * sum;
    for (int i = 0; i < lines; i++) again[i][0] = old[i][0] + common;
    y = wet;
  }
}

agent Blend(float dry_level, float wet_level) {
  interface { in<float> dry, wet; out<float> output; spec { dry; wet; output }; }
  void start() exchange(dry a, wet b, output y) { y = dry_level * a + wet_level * b; }
}

subgraph Room(int lines, int shortest) {
  interface { in<float> input; out<float> output; }
  map {
    agent dup = new Dup<float>(2, 1), scatter = new Scatter(lines), blend = new Blend(0.5f, 0.0625f);
    chain(input, dup);
    connect(dup.output[0], blend.dry);
    chain(dup.output[1], new AllPass(142), new AllPass(107), new AllPass(379), new AllPass(277), scatter, blend.wet);
    for (int i = 0; i < lines; i++) {
      agent line = new Delay<float>(shortest + 94 * i + 4 * i * i);
      chain(scatter.sent[i], line, new Absorb(0.75f - i / 256.0f, 0.1875f), scatter.returned[i]);
    }
    chain(blend, output);
  }
}

subgraph root(int channels = 2, int lines = 10, int shortest = 691) {
  map {
    agent split = new Split<float>(channels, 1), join = new Join<float>(channels, 1);
    chain(new StreamReader<int16_t>("-", channels), new Convert<int16_t, float>(), split);
    for (int c = 0; c < channels; c++) chain(split.output[c], new Room(lines, shortest + 23 * c), join.input[c]);
    chain(join, new Convert<float, int16_t>(), new StreamWriter<int16_t>("-", channels));
  }
}
