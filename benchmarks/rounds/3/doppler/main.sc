// Ultrasound colour flow: a regression wall filter, Kasai's autocorrelator, smoothing in depth, and velocity and turbulence.
// In: for each scan line, `pulses` echoes of `gates` int8 I/Q pairs. Out: an int8 velocity and a uint8 turbulence for each gate.
#include <math.h>
#include <stdint.h>
#include <sigmac/transpose.sc>

typedef struct { int8_t i, q; } Echo;
typedef struct { float i, q; } Phasor;
typedef struct { float re, im, power; } Lag;
typedef struct { int8_t velocity; uint8_t turbulence; } Flow;

// Takes the best-fitting parabola, which is the moving tissue, out of one gate's ensemble.
agent Wall(int pulses) {
  interface {
    in<Echo> input;
    out<Phasor> output;
    spec { input[pulses]; output[pulses] };
  }
  float weight[pulses][pulses];
  map {
    double n = pulses, mean = (n * n - 1) / 12;
    double norm1 = n * mean, norm2 = n * (n * n - 1) * (n * n - 4) / 180;
    for (int p = 0; p < pulses; p++)
      for (int k = 0; k < pulses; k++) {
        double s = p - (n - 1) / 2, t = k - (n - 1) / 2;
        weight[p][k] = (p == k) - 1 / n - s * t / norm1 - (s * s - mean) * (t * t - mean) / norm2;
      }
  }
  void start() exchange(input x[pulses], output y[pulses]) {
    for (int p = 0; p < pulses; p++) {
      Phasor sum = {0, 0};
      for (int k = 0; k < pulses; k++) {
        sum.i += weight[p][k] * x[k].i;
        sum.q += weight[p][k] * x[k].q;
      }
      y[p] = sum;
    }
  }
}

agent Kasai(int pulses) {
  interface {
    in<Phasor> input;
    out<Lag> output;
    spec { input[pulses]; output };
  }
  void start() exchange(input x[pulses], output y) {
    Lag sum = {0, 0, 0};
    for (int p = 0; p < pulses; p++) sum.power += x[p].i * x[p].i + x[p].q * x[p].q;
    for (int p = 1; p < pulses; p++) {
      sum.re += x[p].i * x[p - 1].i + x[p].q * x[p - 1].q;
      sum.im += x[p].q * x[p - 1].i - x[p].i * x[p - 1].q;
    }
    y = sum;
  }
}

// Sums `span` neighbouring gates of a line, repeating those at its ends.
agent Smooth(int gates, int span) {
  interface {
    in<Lag> input;
    out<Lag> output;
    spec { input[gates]; output[gates] };
  }
  void start() exchange(input x[gates], output y[gates]) {
    for (int g = 0; g < gates; g++) {
      Lag sum = {0, 0, 0};
      for (int j = 0; j < span; j++) {
        int at = g + j - span / 2;
        at = at < 0 ? 0 : at >= gates ? gates - 1 : at;
        sum.re += x[at].re;
        sum.im += x[at].im;
        sum.power += x[at].power;
      }
      y[g] = sum;
    }
  }
}

agent Estimate(float quiet) {
  interface {
    in<Lag> input;
    out<Flow> output;
    spec { input; output };
  }
  void start() exchange(input x, output y) {
    if (x.power < quiet) {
      y = (Flow){0, 0};
      return;
    }
    float ratio = (fabsf(x.re) - fabsf(x.im)) / (fabsf(x.re) + fabsf(x.im) + 0.001f);
    int angle = 40.4f * (0.7854f + ratio * (0.1963f * ratio * ratio - 0.9817f));
    if (x.re < 0) angle = 127 - angle;
    y.velocity = x.im < 0 ? -angle : angle;
    y.turbulence = 255 * (1 - (x.re * x.re + x.im * x.im) / (x.power * x.power + 1));
  }
}

subgraph root(int gates = 413, int pulses = 14, int span = 5) {
  map {
    chain(new StreamReader<Echo>("-", gates * pulses), new Transpose<Echo>(gates, pulses), new Wall(pulses), new Kasai(pulses),
          new Smooth(gates, span), new Estimate(9000.0f * span * (pulses - 3)), new StreamWriter<Flow>("-", gates));
  }
}
