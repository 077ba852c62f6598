// A pulse radar: pulse compression, a three-pulse clutter canceller, integration over the burst, and a greatest-of CFAR detector.
// In: bursts of `pulses` rows of `gates` int16 I/Q pairs. Out: a byte for each range cell, which is 0 or a detection's strength.
#include <math.h>
#include <stdint.h>
#include <sigmac/transpose.sc>

typedef struct { int16_t i, q; } Sample;
typedef struct { float re, im; } Complex;

// The filter that is matched to a linear chirp.
agent Compress(int gates, int taps) {
  interface {
    in<Sample> input;
    out<Complex> output;
    spec { input[gates]; output[gates - taps + 1] };
  }
  Complex chirp[taps];
  map {
    for (int k = 0; k < taps; k++) {
      double t = k - (taps - 1) / 2.0, angle = 0.8 * M_PI * t * t / taps;
      chirp[k] = (Complex){cos(angle) / taps, -sin(angle) / taps};
    }
  }
  void start() exchange(input x[gates], output y[gates - taps + 1]) {
    for (int g = 0; g <= gates - taps; g++) {
      Complex sum = {0, 0};
      for (int k = 0; k < taps; k++) {
        sum.re += x[g + k].i * chirp[k].re - x[g + k].q * chirp[k].im;
        sum.im += x[g + k].i * chirp[k].im + x[g + k].q * chirp[k].re;
      }
      y[g] = sum;
    }
  }
}

// The power of what moves in one range cell.
agent Integrate(int pulses) {
  interface {
    in<Complex> input;
    out<float> output;
    spec { input[pulses]; output };
  }
  void start() exchange(input x[pulses], output power) {
    power = 0;
    for (int p = 2; p < pulses; p++) {
      float re = x[p].re - 2 * x[p - 1].re + x[p - 2].re, im = x[p].im - 2 * x[p - 1].im + x[p - 2].im;
      power += re * re + im * im;
    }
  }
}

agent Detect(int cells, int guard, int train, float threshold) {
  interface {
    in<float> input;
    out<uint8_t> output;
    spec { input[cells]; output[cells] };
  }
  void start() exchange(input power[cells], output hit[cells]) {
    for (int c = guard + train; c < cells - guard - train; c++) {
      float early = 0, late = 0;
      for (int k = 0; k < train; k++) {
        early += power[c - guard - train + k];
        late += power[c + guard + 1 + k];
      }
      float ratio = power[c] / ((early > late ? early : late) / train + 1);
      if (ratio > threshold) hit[c] = ratio < 15 ? 16 * ratio : 255;
    }
  }
}

subgraph root(int gates = 1500, int pulses = 18, int taps = 21, int guard = 2, int train = 12) {
  map {
    int cells = gates - taps + 1;
    agent split = new Split<Sample>(pulses, gates), join = new Join<Complex>(pulses, cells);
    chain(new StreamReader<Sample>("-", pulses * gates), split);
    for (int p = 0; p < pulses; p++) chain(split.output[p], new Compress(gates, taps), join.input[p]);
    chain(join, new Transpose<Complex>(cells, pulses), new Integrate(pulses), new Detect(cells, guard, train, 1.4f),
          new StreamWriter<uint8_t>("-", cells));
  }
}
