// A guitar overdrive: an asymmetric soft clipper, run at a multiple of the sample rate so that it does not alias.
// In: int16 samples. Out: as many int16 samples.
#include <math.h>
#include <sigmac/convert.sc>
#include <sigmac/fir.sc>
#include <sigmac/resample.sc>
#include <stdint.h>

// The bias adds even harmonics. Silence stays silence, since 0.25 / 1.25 is 0.2.
agent Clip(float drive, float level) {
  interface { in<float> input; out<float> output; spec { input; output }; }
  void start() exchange(input x, output y) {
    float v = drive * x + 0.25f;
    y = level * (v / (1 + fabsf(v)) - 0.2f);
  }
}

subgraph root(int factor = 5, int taps = 79) {
  map {
    float h[taps];  // a sinc under Hamming's window
    for (int k = 0; k < taps; k++) {
      double t = M_PI * (k - (taps - 1) / 2.0) * 0.9 / factor;
      h[k] = 0.9 / factor * (t == 0 ? 1 : sin(t) / t) * (0.54 - 0.46 * cos(2 * M_PI * k / (taps - 1)));
    }
    chain(new StreamReader<int16_t>("-", 1), new Convert<int16_t, float>(),
          new Upsample<float>(factor), new Fir<float>(taps, h),
          new Clip(factor * 12 / 32768.0f, 24000),
          new Fir<float>(taps, h), new Downsample<float>(factor),
          new Convert<float, int16_t>(), new StreamWriter<int16_t>("-", 1));
  }
}
