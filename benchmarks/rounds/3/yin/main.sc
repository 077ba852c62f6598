// Tracks pitch by the YIN method: squared differences at `lags` lags over the last `hops` hops, normalised, and the best dip refined.
// In: int16 mono samples. Out: for every `hop` samples, the period in samples and the aperiodicity, as floats.
#include <stdint.h>
#include <sigmac/convert.sc>

typedef struct { float period, aperiodicity; } Pitch;

agent Difference(int hop, int lag) {
  interface {
    in<float> input window(lag);
    out<float> output;
    spec { input[hop]; output };
  }
  void start() exchange(input x[hop], output y) {
    float sum = 0;
    for (int i = 0; i < hop; i++) {
      float d = x[i + lag] - x[i];
      sum += d * d;
    }
    y = sum;
  }
}

agent Total(int hops) {
  interface {
    in<float> input window(hops - 1);
    out<float> output;
    spec { input; output };
  }
  void start() exchange(input x[1], output y) {
    float sum = 0;
    for (int i = 0; i < hops; i++) sum += x[i];
    y = sum;
  }
}

// Divides each difference by the mean of those up to it.
agent Normalise(int lags) {
  interface {
    in<float> input;
    out<float> output;
    spec { input[lags]; output[lags] };
  }
  void start() exchange(input d[lags], output y[lags]) {
    float sum = 1;
    for (int i = 0; i < lags; i++) {
      sum += d[i];
      y[i] = d[i] * (i + 1) / sum;
    }
  }
}

// Takes the first dip below the threshold, or else the deepest, and fits a parabola to it.
agent Choose(int lags, float threshold) {
  interface {
    in<float> input;
    out<Pitch> output;
    spec { input[lags]; output };
  }
  void start() exchange(input d[lags], output y) {
    int best = 1;
    for (int i = 1; i < lags - 1; i++) {
      if (d[i] < d[best]) best = i;
      if (d[best] < threshold && d[i + 1] >= d[i]) break;
    }
    float bend = d[best - 1] + d[best + 1] - 2 * d[best];
    y.period = best + 1 + (bend > 1e-6f ? 0.5f * (d[best - 1] - d[best + 1]) / bend : 0);
    y.aperiodicity = d[best];
  }
}

subgraph root(int hop = 163, int hops = 4, int lags = 347) {
  map {
    agent dup = new Dup<float>(lags, hop), join = new Join<float>(lags, 1);
    chain(new StreamReader<int16_t>("-", hop), new Convert<int16_t, float>(), dup);
    for (int i = 0; i < lags; i++) chain(dup.output[i], new Difference(hop, i + 1), new Total(hops), join.input[i]);
    chain(join, new Normalise(lags), new Choose(lags, 0.15f), new StreamWriter<Pitch>("-", 1));
  }
}
