// Complex numbers and unions, on values that include both zeros, infinities and NaNs.
// expect: Choose: kernel
// expect: Arithmetic: kernel
// expect: Show: kernel
#include <complex.h>
#include <math.h>
#include <stdint.h>

enum { RESULTS = 16 };
typedef union { float number; uint32_t bits; uint8_t bytes[4]; } Word;

agent Choose() {
  interface { in<uint8_t> input; out<float complex> output; spec { input[2]; output }; }
  float values[16] = { 0.0f, -0.0f, INFINITY, -INFINITY, NAN, 1, -1, 3e38f, 1e-40f, 0.3f, -7.1f, 2.5f, 100, 0.01f, -3e37f, 9 };
  void start() exchange(input x[2], output z) { z = CMPLXF(values[x[0] % 16], values[x[1] % 16]); }
}

agent Arithmetic() {
  interface { in<float complex> input; out<float complex> output; spec { input[2]; output[RESULTS] }; }
  float complex turned(float complex z) { return z * I; }
  void start() exchange(input x[2], output y[RESULTS]) {
    float complex a = x[0], b = x[1];
    float r = cimagf(b);
    y[0] = a * b, y[1] = a / b, y[2] = a + b, y[3] = a - conjf(b), y[4] = -a;
    y[5] = a * r, y[6] = r - a, y[7] = a + r, y[8] = a / r, y[9] = (float complex)r * a;
    y[10] = turned(a) + crealf(b), y[11] = a == b ? a : cabsf(a) + cargf(b) * I;
    double complex wide = a;
    wide *= b, wide += 1;
    y[12] = wide, y[13] = !a + 2 * (a != r);
    __imag__ a = __real__ b;
    y[14] = a, y[15] = (a *= 2);
  }
}

// Processors differ in the bits of a NaN.
agent Show() {
  interface { in<float complex> input; out<Word> output; spec { input; output[2] }; }
  void start() exchange(input z, output y[2]) {
    for (int i = 0; i < 2; i++) {
      Word word = { .number = i ? cimagf(z) : crealf(z) };
      if (word.bits << 1 > 0xff000000) word.bits = 1;
      y[i] = word;
      y[i].bytes[1] ^= y[i].bytes[3];
    }
  }
}

subgraph root() {
  map { chain(new StreamReader<uint8_t>("-", 1), new Choose(), new Arithmetic(), new Show(), new StreamWriter<Word>("-", 1)); }
}
