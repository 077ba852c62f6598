// A chorus: each channel is mixed with `voices` copies of itself, whose delays sweep slowly, and is then clipped softly.
// In and out: blocks of `block` frames, each of `channels` int16 samples.
#include <stdint.h>
#include <sigmac/convert.sc>

// A triangle wave between `least` and `least + sweep` samples.
agent Lfo(uint32_t first, uint32_t step, float least, float sweep) {
  interface {
    out<float> output;
    spec { output };
  }
  uint32_t phase = first;
  void start() exchange(output delay) {
    int32_t triangle = phase >> 31 ? ~phase : phase;
    delay = least + sweep * (triangle * 0x1p-31f);
    phase += step;
  }
}

agent Voice(int longest) {
  interface {
    in<float> input window(longest);
    in<float> delay;
    out<float> output;
    spec { input; delay; output };
  }
  void start() exchange(input x[1], delay d, output y) {
    int whole = (int)d;
    float newer = x[longest - whole], older = x[longest - whole - 1];
    y = newer + (d - whole) * (older - newer);
  }
}

agent Mix(int voices) {
  interface {
    in<float> dry, wet[voices];
    out<float> output;
    spec { dry; wet[]; output };
  }
  void start() exchange(dry x, wet[] v[1], output y) {
    float sum = 0;
    for (int i = 0; i < voices; i++) sum += v[i][0];
    float s = (0.7f * x + 0.9f / voices * sum) / 32768;
    if (s > 1) s = 1;
    if (s < -1) s = -1;
    y = 32767 * s * (1.5f - 0.5f * s * s);
  }
}

subgraph Chorus(int channel, int voices, int least, int sweep) {
  interface {
    in<float> input;
    out<float> output;
  }
  map {
    agent dup = new Dup<float>(voices + 1, 1), mix = new Mix(voices);
    connect(input, dup.input);
    connect(dup.output[voices], mix.dry);
    for (int v = 0; v < voices; v++) {
      agent lfo = new Lfo(0x40000000u * channel + 0x55555555u * v, 31000 + 9100 * v, least, sweep);
      agent voice = new Voice(least + sweep + 1);
      connect(lfo.output, voice.delay);
      chain(dup.output[v], voice, mix.wet[v]);
    }
    connect(mix.output, output);
  }
}

subgraph root(int channels = 2, int voices = 3, int least = 720, int sweep = 190, int block = 480) {
  map {
    agent split = new Split<float>(channels, 1), join = new Join<float>(channels, 1);
    chain(new StreamReader<int16_t>("-", block * channels), new Convert<int16_t, float>(), split);
    for (int c = 0; c < channels; c++) chain(split.output[c], new Chorus(c, voices, least, sweep), join.input[c]);
    chain(join, new Convert<float, int16_t>(), new StreamWriter<int16_t>("-", block * channels));
  }
}
