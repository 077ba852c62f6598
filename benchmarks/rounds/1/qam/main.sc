// A 16-QAM transmitter: framing, whitening, Gray mapping, pulse shaping and a carrier of three cycles in two symbols.
// In: frames of `payload` bytes. Out: int16 samples, `sps` for each symbol, with four sync bytes before each frame.
#include <math.h>
#include <stdint.h>
#include <sigmac/convert.sc>
#include <sigmac/fir.sc>
#include <sigmac/resample.sc>

static const uint8_t marker[4] = {0x1a, 0xcf, 0xfc, 0x1d};
static const float levels[4] = {-3, -1, 3, 1};

agent Framer(int payload) {
  interface {
    in<uint8_t> input;
    out<uint8_t> output;
    spec { {output[4]}; (payload){input; output} };
  }
  uint8_t noise[payload];
  map {
    unsigned lfsr = 0x1ff;
    for (int i = 0; i < 8 * payload; i++) {
      noise[i / 8] |= (lfsr & 1) << i % 8;
      lfsr = lfsr >> 1 | ((lfsr ^ lfsr >> 5) & 1) << 8;
    }
  }
  void header() exchange(output y[4]) {
    for (int i = 0; i < 4; i++) y[i] = marker[i];
  }
  void whiten(int i) exchange(input x, output y) { y = x ^ noise[i]; }
  void start() {
    header();
    for (int i = 0; i < payload; i++) whiten(i);
  }
}

agent Mapper() {
  interface {
    in<uint8_t> input;
    out<float> i, q;
    spec { input; i[2]; q[2] };
  }
  void start() exchange(input byte, i re[2], q im[2]) {
    re[0] = levels[byte >> 6], im[0] = levels[byte >> 4 & 3];
    re[1] = levels[byte >> 2 & 3], im[1] = levels[byte & 3];
  }
}

agent Mixer(int period, int cycles) {
  interface {
    in<float> i, q;
    out<float> output;
    spec { i; q; output };
  }
  float cosine[period], sine[period];
  int phase;
  map {
    for (int t = 0; t < period; t++) {
      cosine[t] = 4000 * cos(2 * M_PI * cycles * t / period + 0.3);
      sine[t] = 4000 * sin(2 * M_PI * cycles * t / period + 0.3);
    }
  }
  void start() exchange(i re, q im, output y) {
    y = re * cosine[phase] - im * sine[phase];
    phase = (phase + 1) % period;
  }
}

subgraph root(int payload = 203, int sps = 5, int span = 8) {
  map {
    int taps = span * sps;
    float pulse[taps];  // a sinc under Hann's window
    for (int k = 0; k < taps; k++) {
      double t = M_PI * (k - (taps - 1) / 2.0) / sps;
      pulse[k] = (t == 0 ? 1 : sin(t) / t) * (0.5 + 0.5 * cos(2 * t / span));
    }
    agent mapper = new Mapper(), mixer = new Mixer(2 * sps, 3);
    chain(new StreamReader<uint8_t>("-", payload), new Framer(payload), mapper);
    chain(mapper.i, new Upsample<float>(sps), new Fir<float>(taps, pulse), mixer.i);
    chain(mapper.q, new Upsample<float>(sps), new Fir<float>(taps, pulse), mixer.q);
    chain(mixer, new Convert<float, int16_t>(), new StreamWriter<int16_t>("-", 1));
  }
}
