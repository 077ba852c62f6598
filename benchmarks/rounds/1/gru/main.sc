// A keyword spotter: a gated recurrent layer of `hidden` units and a dense classifier, with an agent for each neuron.
// In: frames of `features` int8 values. Out: for each frame the best of `classes` as an int32, and its score as a float.
#include <stddef.h>
#include <stdint.h>
#include <sigmac/convert.sc>

typedef struct { int32_t word; float score; } Guess;

// Stands for trained weights, between -1 and 1.
static float trained(uint32_t layer, uint32_t row, uint32_t column) {
  uint32_t h = (layer << 24 | row << 12 | column) * 2654435761u;
  h = (h ^ h >> 15) * 2246822519u;
  return ((int)(h >> 16) - 32768) / 32768.0f;
}

static float softsign(float x) { return x / (1 + (x < 0 ? -x : x)); }
static float gate(float x) { return 0.5f + 0.5f * softsign(x); }

agent Neuron(int inputs, int layer, int row, float scale) {
  interface { in<float> input; out<float> output; spec { input[inputs]; output }; }
  float weight[inputs], bias;
  map {
    for (int i = 0; i < inputs; i++) weight[i] = scale * trained(layer, row, i);
    bias = 0.1f * trained(layer, row, inputs);
  }
  void start() exchange(input x[inputs], output y) {
    y = bias;
    for (int i = 0; i < inputs; i++) y += weight[i] * x[i];
  }
}

subgraph Dense(int inputs, int outputs, int layer, float scale) {
  interface { in<float> input; out<float> output; }
  map {
    agent dup = new Dup<float>(outputs, inputs), join = new Join<float>(outputs, 1);
    connect(input, dup.input);
    for (int row = 0; row < outputs; row++) chain(dup.output[row], new Neuron(inputs, layer, row, scale), join.input[row]);
    connect(join.output, output);
  }
}

// Both projections hold the reset gates, then the update gates, then the candidates.
agent Update(int n) {
  interface {
    in<float> input, recurrent, previous;
    out<float> output;
    spec { input[3 * n]; recurrent[3 * n]; previous[n]; output[n] };
  }
  void start() exchange(input a[3 * n], recurrent b[3 * n], previous old[n], output h[n]) {
    for (int i = 0; i < n; i++) {
      float reset = gate(a[i] + b[i]), keep = gate(a[n + i] + b[n + i]);
      float candidate = softsign(a[2 * n + i] + reset * b[2 * n + i]);
      h[i] = candidate + keep * (old[i] - candidate);
    }
  }
}

agent Best(int classes) {
  interface { in<float> input; out<Guess> output; spec { input[classes]; output }; }
  void start() exchange(input score[classes], output best) {
    best = (Guess){0, score[0]};
    for (int i = 1; i < classes; i++)
      if (score[i] > best.score) best = (Guess){i, score[i]};
  }
}

subgraph root(int features = 26, int hidden = 44, int classes = 11) {
  map {
    agent update = new Update(hidden), state = new Dup<float>(3, hidden), recurrent = new Dense(hidden, 3 * hidden, 2, 0.3f);
    chain(new StreamReader<int8_t>("-", features), new Convert<int8_t, float>(), new Dense(features, 3 * hidden, 1, 0.005f), update, state);
    chain(state.output[0], recurrent, update.recurrent);
    connect(state.output[1], update.previous);
    preload(state.output[0], hidden, NULL);
    preload(state.output[1], hidden, NULL);
    chain(state.output[2], new Dense(hidden, classes, 3, 0.5f), new Best(classes), new StreamWriter<Guess>("-", 1));
  }
}
