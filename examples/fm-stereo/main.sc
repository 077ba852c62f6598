// A stereo FM receiver. It reads unsigned 8-bit IQ at 1.92 MS/s from standard input, and writes a WAV at 48 kHz.
//
//   mkfifo knobs
//   rtl_sdr -f 100.3M -s 1920000 - | sigmac run main.sc -- --control knobs | play -
//   echo tuning=-400e3 > knobs; echo volume=-6 > knobs
//
// An iteration is one frame of sound, so `--set volume=-20@48000` takes effect after a second.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include <sigmac/wav.sc>

enum { RADIO_RATE = 1920000, MULTIPLEX_RATE = 240000, SOUND_RATE = 48000 };
enum { DEVIATION = 75000, PILOT = 19000 };

// Moves the station at `hertz` to 0. The phase goes on through a change, so tuning makes no click.
agent Tune(live double hertz) {
  interface {
    in<uint8_t> input;
    out<float> i, q;
    spec { input[2]; i; q };
  }
  enum { BITS = 12 };
  float cosines[1 << BITS], sines[1 << BITS];
  uint32_t phase, step;
  map {
    for (int k = 0; k < 1 << BITS; k++) cosines[k] = cos(2 * M_PI * k / (1 << BITS)), sines[k] = sin(2 * M_PI * k / (1 << BITS));
  }
  update { step = (int64_t)(fmod(hertz / RADIO_RATE, 1) * 0x1p32); }
  void start() exchange(input x[2], i real, q imaginary) {
    float a = x[0] - 127.5f, b = x[1] - 127.5f, c = cosines[phase >> (32 - BITS)], s = sines[phase >> (32 - BITS)];
    real = a * c + b * s;
    imaginary = b * c - a * s;
    phase += step;
  }
}

// A low-pass filter under Blackman's window, of which one output in `factor` is kept. `cutoff` is a share of the input's rate.
agent Decimate(int factor, int taps, double cutoff) {
  interface {
    in<float> input window(taps - factor);
    out<float> output;
    spec { input[factor]; output };
  }
  float h[taps];
  map {
    for (int k = 0; k < taps; k++) {
      double t = k - (taps - 1) / 2.0, turn = 2 * M_PI * t / taps;
      h[k] = (t ? sin(2 * M_PI * cutoff * t) / (M_PI * t) : 2 * cutoff) * (0.42 + 0.5 * cos(turn) + 0.08 * cos(2 * turn));
    }
  }
  void start() exchange(input x[factor], output y) {
    for (int k = 0; k < taps; k++) y += h[k] * x[k];
  }
}

// The frequency, as a share of the full deviation.
agent Discriminate() {
  interface {
    in<float> i window(1), q window(1);
    out<float> output;
    spec { i; q; output };
  }
  void start() exchange(i a[1], q b[1], output y) {
    y = atan2f(a[0] * b[1] - b[0] * a[1], a[0] * a[1] + b[0] * b[1]) * (float)(MULTIPLEX_RATE / (2 * M_PI * DEVIATION));
  }
}

// The difference of the channels rides on twice the pilot's phase. A station without a pilot comes out as mono.
agent Separate(live bool stereo) {
  interface {
    in<float> input;
    out<float> left, right;
    spec { input; left; right };
  }
  enum { PERIOD = MULTIPLEX_RATE / 1000 };
  float cosines[PERIOD], sines[PERIOD], a[2], b[2];
  // The discriminator averages over a sample, which weakens the subcarrier by this much.
  float droop = sin(2 * M_PI * PILOT / MULTIPLEX_RATE) / (2 * M_PI * PILOT / MULTIPLEX_RATE);
  int now;
  map {
    for (int k = 0; k < PERIOD; k++)
      cosines[k] = cos(2 * M_PI * PILOT * k / MULTIPLEX_RATE), sines[k] = sin(2 * M_PI * PILOT * k / MULTIPLEX_RATE);
  }
  void start() exchange(input x, left l, right r) {
    // Two poles at 75 Hz leave the pilot's amplitude and phase.
    const float pole = 0.002f, c = cosines[now], s = sines[now];
    a[0] += pole * (x * s - a[0]), a[1] += pole * (a[0] - a[1]);
    b[0] += pole * (x * c - b[0]), b[1] += pole * (b[0] - b[1]);
    now = (now + 1) % PERIOD;
    float power = a[1] * a[1] + b[1] * b[1], difference = 0;
    if (stereo && power > 0.015f * 0.015f) difference = x * 4 * (a[1] * s + b[1] * c) * (a[1] * c - b[1] * s) / (power * droop);
    l = x + difference;
    r = x - difference;
  }
}

agent Deemphasise(double seconds) {
  interface {
    in<float> input;
    out<float> output;
    spec { input; output };
  }
  float pole = 1 - exp(-1 / (seconds * SOUND_RATE)), level;
  void start() exchange(input x, output y) { y = level += pole * (x - level); }
}

agent Gain(live float decibels) {
  interface {
    in<float> input;
    out<float> output;
    spec { input; output };
  }
  float factor;
  update { factor = powf(10, decibels / 20); }
  void start() exchange(input x, output y) { y = factor * x; }
}

subgraph Channel(double deemphasis) {
  interface {
    in<float> input;
    out<float> output;
  }
  map {
    agent filter = new Decimate(MULTIPLEX_RATE / SOUND_RATE, 255, 16500.0 / MULTIPLEX_RATE), treble = new Deemphasise(deemphasis);
    connect(input, filter.input);
    connect(filter.output, treble.input);
    connect(treble.output, output);
  }
}

// `tuning` is in hertz from the middle of the band, and `volume` in decibels. The Americas and South Korea need `deemphasis` 75e-6.
subgraph root(live double tuning = 0, live float volume = 0, live bool stereo = true, double deemphasis = 50e-6) {
  map {
    agent reader = new StreamReader<uint8_t>("-", 2), tune = new Tune(tuning), discriminate = new Discriminate();
    agent i = new Decimate(RADIO_RATE / MULTIPLEX_RATE, 160, 120e3 / RADIO_RATE);
    agent q = new Decimate(RADIO_RATE / MULTIPLEX_RATE, 160, 120e3 / RADIO_RATE);
    agent separate = new Separate(stereo), left = new Channel(deemphasis), right = new Channel(deemphasis), join = new Join<float>(2, 1);
    connect(reader.output, tune.input);
    connect(tune.i, i.input), connect(i.output, discriminate.i);
    connect(tune.q, q.input), connect(q.output, discriminate.q);
    connect(discriminate.output, separate.input);
    connect(separate.left, left.input), connect(left.output, join.input[0]);
    connect(separate.right, right.input), connect(right.output, join.input[1]);
    chain(join, new Gain(volume), new WavWriter<float>("-", 2, SOUND_RATE, 16));
    sc_truncate(reader);
  }
}
