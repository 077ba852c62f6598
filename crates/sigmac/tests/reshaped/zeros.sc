// Filters behind an Upsample and in front of a Downsample. A product with infinity, or a sum from -0, can't be left out.
// expect: Fir<float>: kernel, stateless, level 3, steps 2, cycles 3
// expect: Weigh: kernel, stateless, level 3, steps 6, cycles 1
#include <math.h>
#include <stdint.h>
#include <sigmac/convert.sc>
#include <sigmac/fir.sc>
#include <sigmac/resample.sc>

agent Weigh(float start_at, float weight) {
  interface { in<float> input window(6); out<float> output; spec { input; output }; }
  void start() exchange(input x[1], output y) {
    float sum = start_at;
    for (int i = 0; i < 7; i++) sum += weight * x[i];
    y = sum == sum ? sum : 12345;
  }
}

subgraph root() {
  map {
    float taps[20];
    for (int i = 0; i < 20; i++) taps[i] = sinf(i + 1);
    agent dup = new Dup<float>(4, 1), join = new Join<float>(4, 1);
    chain(new StreamReader<int8_t>("-", 1), new Convert<int8_t, float>(), new Upsample<float>(3), dup);
    for (int i = 0; i < 2; i++) {
      agent filter = new Fir<float>(20, taps);
      preload(filter.input, 3 * i, NULL);
      chain(dup.output[i], filter, new Downsample<float>(2), join.input[i]);
    }
    chain(dup.output[2], new Weigh(0, INFINITY), new Downsample<float>(2), join.input[2]);
    chain(dup.output[3], new Weigh(-0.0f, -0.0f), new Downsample<float>(2), join.input[3]);
    chain(join, new StreamWriter<float>("-", 1));
  }
}
