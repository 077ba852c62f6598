// A passive sonar: delay-and-sum beams from a line of hydrophones, each beam's energy, and its ratio to the mean of all beams.
// In: frames of `phones` int16 samples. Out: a float for each of `beams` bearings, after every `dump` frames.
#include <math.h>
#include <stdint.h>
#include <sigmac/convert.sc>

// Sound takes 1.7 samples from one hydrophone to the next. Delays between samples are interpolated.
agent Beam(int phones, double bearing, int depth = 2 * phones) {
  interface {
    in<float> input window(depth * phones);
    out<float> output;
    spec { input[phones]; output };
  }
  int lag[phones];
  float near[phones], far[phones];
  map {
    for (int p = 0; p < phones; p++) {
      double delay = 1.7 * ((p - (phones - 1) / 2.0) * cos(bearing) + phones / 2.0);
      double shade = 0.54 - 0.46 * cos(2 * M_PI * (p + 0.5) / phones);
      lag[p] = (int)delay;
      near[p] = shade * (1 - (delay - lag[p]));
      far[p] = shade * (delay - lag[p]);
    }
  }
  void start() exchange(input x[phones], output y) {
    float sum = 0;
    for (int p = 0; p < phones; p++) {
      int at = (depth - lag[p]) * phones + p;
      sum += near[p] * x[at] + far[p] * x[at - phones];
    }
    y = sum;
  }
}

agent Energy(int dump) {
  interface {
    in<float> input;
    out<float> output;
    spec { input[dump]; output };
  }
  void start() exchange(input x[dump], output y) {
    y = 0;
    for (int t = 0; t < dump; t++) y += x[t] * x[t];
  }
}

agent Normalise(int beams) {
  interface {
    in<float> input[beams];
    out<float> output;
    spec { input[]; output[beams] };
  }
  void start() exchange(input[] energy[1], output y[beams]) {
    float total = 1;
    for (int b = 0; b < beams; b++) total += energy[b][0];
    for (int b = 0; b < beams; b++) y[b] = energy[b][0] * beams / total;
  }
}

subgraph root(int phones = 22, int beams = 37, int dump = 250) {
  map {
    agent dup = new Dup<float>(beams, phones), normalise = new Normalise(beams);
    chain(new StreamReader<int16_t>("-", phones), new Convert<int16_t, float>(), dup);
    for (int b = 0; b < beams; b++)
      chain(dup.output[b], new Beam(phones, M_PI * (b + 0.5) / beams), new Energy(dump), normalise.input[b]);
    chain(normalise, new StreamWriter<float>("-", beams));
  }
}
