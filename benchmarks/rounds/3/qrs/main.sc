// Finds heartbeats in each lead of an ECG, after Pan and Tompkins: band-pass, slope, square, moving mean and adaptive thresholds.
// In: frames of `leads` int16 samples. Out: a Summary for each lead every `period` frames.
#include <stdint.h>
#include <sigmac/convert.sc>
#include <sigmac/fir.sc>

typedef struct { int32_t beats, interval; float signal, noise; } Summary;

agent Square() {
  interface {
    in<float> input;
    out<float> output;
    spec { input; output };
  }
  void start() exchange(input x, output y) { y = x * x; }
}

// A peak is over when the energy has halved. It is a beat if it is high enough and late enough, and noise otherwise.
agent Detect(int period, int refractory) {
  interface {
    in<float> input;
    out<Summary> output;
    spec { (period){input}; {output} };
  }
  float peak, signal, noise;
  int since, beats, interval;
  void sample() exchange(input x) {
    if (since < 10000) since++;
    if (x > peak) {
      peak = x;
    } else if (x < 0.5f * peak) {
      if (peak > noise + 0.25f * (signal - noise) && since > refractory) {
        signal += 0.125f * (peak - signal);
        interval = since;
        since = 0;
        beats++;
      } else {
        noise += 0.125f * (peak - noise);
      }
      peak = x;
    }
  }
  void report() exchange(output y) {
    y = (Summary){beats, interval, signal, noise};
    beats = 0;
  }
  void start() {
    for (int i = 0; i < period; i++) sample();
    report();
  }
}

subgraph Lead(int period, int taps, int span) {
  interface {
    in<int16_t> input;
    out<Summary> output;
  }
  map {
    float band[taps], slope[5] = {0.25f, 0.125f, 0, -0.125f, -0.25f}, mean[span];
    for (int i = 0; i < taps; i++) {  // a wavelet like the Mexican hat
      double t = (2.0 * i - (taps - 1)) / (taps + 1), u = 1 - t * t;
      band[i] = (1 - 9 * t * t) * u * u * u * 4 / taps;
    }
    for (int i = 0; i < span; i++) mean[i] = 1.0f / span;
    chain(input, new Convert<int16_t, float>(), new Fir<float>(taps, band), new Fir<float>(5, slope), new Square(),
          new Fir<float>(span, mean), new Detect(period, period / 5), output);
  }
}

subgraph root(int leads = 12, int period = 250, int taps = 45, int span = 38) {
  map {
    agent split = new Split<int16_t>(leads, 1), join = new Join<Summary>(leads, 1);
    for (int i = 0; i < leads; i++) chain(split.output[i], new Lead(period, taps, span), join.input[i]);
    chain(new StreamReader<int16_t>("-", leads), split);
    chain(join, new StreamWriter<Summary>("-", leads));
  }
}
