// A bank of QPSK receivers: each has a blind constant-modulus equaliser, and a Costas loop that recovers the carrier.
// In: for each symbol time, an int8 I and Q of every channel. Out: a byte for each of those, with the two bits decided.
#include <stdint.h>

typedef struct { int8_t i, q; } Sample;
typedef struct { float re, im; } Complex;

static float limit(float x, float bound) {
  x = x < bound ? x : bound;
  return x > -bound ? x : -bound;
}

agent Scale() {
  interface { in<Sample> input; out<Complex> output; spec { input; output }; }
  void start() exchange(input x, output y) { y = (Complex){ x.i / 128.0f, x.q / 128.0f }; }
}

agent Equaliser(int taps, float step) {
  interface { in<Complex> input window(taps - 1); out<Complex> output; spec { input; output }; }
  Complex w[taps];
  map { w[taps / 2].re = 1; }
  void start() exchange(input x[1], output y) {
    float re = 0, im = 0;
    for (int k = 0; k < taps; k++) {
      re += w[k].re * x[k].re - w[k].im * x[k].im;
      im += w[k].re * x[k].im + w[k].im * x[k].re;
    }
    float error = step * limit(1 - (re * re + im * im), 1);
    float er = error * re, ei = error * im;
    for (int k = 0; k < taps; k++) {
      w[k].re += er * x[k].re + ei * x[k].im;
      w[k].im += ei * x[k].re - er * x[k].im;
    }
    y = (Complex){ re, im };
  }
}

// Turns its phasor by a small angle, brings it back to unit length, and takes it out of the signal.
agent Derotate() {
  interface { in<Complex> input; in<float> turn; out<Complex> output; spec { input; turn; output }; }
  float c = 1, s = 0;
  void start() exchange(input x, turn angle, output y) {
    float nc = c - s * angle, ns = s + c * angle;
    float norm = 1.5f - 0.5f * (nc * nc + ns * ns);
    c = nc * norm;
    s = ns * norm;
    y = (Complex){ x.re * c + x.im * s, x.im * c - x.re * s };
  }
}

agent Decide() {
  interface { in<Complex> input; out<uint8_t> output; out<float> error; spec { input; output; error }; }
  void start() exchange(input x, output bits, error e) {
    bits = (x.re < 0) | (x.im < 0) << 1;
    e = limit((x.re < 0 ? -x.im : x.im) - (x.im < 0 ? -x.re : x.re), 1);
  }
}

agent LoopFilter(float proportional, float integral) {
  interface { in<float> input; out<float> output = { 0 }; spec { input; output }; }
  float frequency;
  void start() exchange(input e, output angle) {
    frequency = limit(frequency + integral * e, 0.1f);
    angle = frequency + proportional * e;
  }
}

subgraph Receiver(int taps) {
  interface { in<Sample> input; out<uint8_t> output; }
  map {
    agent derotate = new Derotate(), decide = new Decide();
    chain(input, new Scale(), new Equaliser(taps, 0.002f), derotate, decide, output);
    chain(decide.error, new LoopFilter(0.05f, 0.001f), derotate.turn);
  }
}

subgraph root(int channels = 45, int taps = 7) {
  map {
    agent split = new Split<Sample>(channels, 1), join = new Join<uint8_t>(channels, 1);
    chain(new StreamReader<Sample>("-", channels), split);
    for (int c = 0; c < channels; c++) chain(split.output[c], new Receiver(taps), join.input[c]);
    chain(join, new StreamWriter<uint8_t>("-", channels));
  }
}
