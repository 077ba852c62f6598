// The front of a JPEG 2000 encoder: several levels of the 9/7 wavelet by lifting, and a dead-zone quantiser.
// In: frames of grey bytes. Out: an int16 for each pixel: the coarsest band, then for each level HL, and the rows of LH and HH.
#include <sigmac/transpose.sc>
#include <stdint.h>

agent Centre() {
  interface { in<uint8_t> input; out<float> output; spec { input; output }; }
  void start() exchange(input x, output y) { y = x - 128; }
}

// Updates every other sample from its neighbours, which are mirrored at the ends.
static void lift(float *x, int n, int first, float weight) {
  for (int i = first; i < n; i += 2) x[i] += weight * (x[i > 0 ? i - 1 : 1] + x[i < n - 1 ? i + 1 : n - 2]);
}

// One line of at least two samples: the low half, then the high half.
agent Analyse(int n) {
  interface { in<float> input; out<float> output; spec { input[n]; output[n] }; }
  void start() exchange(input x[n], output y[n]) {
    lift(x, n, 1, -1.586134342f);
    lift(x, n, 0, -0.052980118f);
    lift(x, n, 1, 0.882911075f);
    lift(x, n, 0, 0.443506852f);
    int low = (n + 1) / 2;
    for (int i = 0; i < low; i++) y[i] = 0.812893066f * x[2 * i];
    for (int i = 0; i < n / 2; i++) y[low + i] = 0.615087052f * x[2 * i + 1];
  }
}

subgraph Decompose(int width, int height, int levels) {
  interface { in<float> input; out<float> output; }
  map {
    int w = (width + 1) / 2, h = (height + 1) / 2;
    int halves[] = { width * h, width * (height - h) }, sides[] = { w, width - w };
    int bands[] = { w * h, (width - w) * h, width * (height - h) };
    agent across = new Split<float>(2, halves), along = new Split<float>(2, sides), join = new Join<float>(3, bands);
    chain(input, new Analyse(width), new Transpose<float>(width, height),
          new Analyse(height), new Transpose<float>(height, width), across);
    connect(across.output[0], along.input);
    if (levels > 1) chain(along.output[0], new Decompose(w, h, levels - 1), join.input[0]);
    else connect(along.output[0], join.input[0]);
    connect(along.output[1], join.input[1]);
    connect(across.output[1], join.input[2]);
    chain(join, output);
  }
}

agent Quantise(float scale) {
  interface { in<float> input; out<int16_t> output; spec { input; output }; }
  void start() exchange(input x, output y) { y = (int)(scale * x); }
}

subgraph root(int width = 854, int height = 482, int levels = 3) {
  map {
    chain(new StreamReader<uint8_t>("-", width * height), new Centre(), new Decompose(width, height, levels),
          new Quantise(1.5f), new StreamWriter<int16_t>("-", width * height));
  }
}
