// A non-coherent M-FSK demodulator: a mixer and a sliding integrator for each tone, and symbol timing found for each burst.
// In: bursts of symbols × span int16 samples. Out: a byte for each symbol, the number of its tone.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct { int16_t i, q; } Iq;
typedef struct { int16_t level, tone; } Peak;

// The oscillator is small enough that a symbol's sum, and its magnitude, fit in 16 bits.
agent Mixer(int span, int cycles) {
  interface { in<int16_t> input; out<Iq> output; spec { input; output }; }
  Iq oscillator[span];
  int phase;
  map {
    for (int n = 0; n < span; n++) {
      oscillator[n].i = lrint(40000 / span * cos(2 * M_PI * cycles * n / span));
      oscillator[n].q = lrint(40000 / span * sin(2 * M_PI * cycles * n / span));
    }
  }
  void start() exchange(input x, output y) {
    y.i = x * oscillator[phase].i >> 16;
    y.q = x * oscillator[phase].q >> 16;
    if (++phase == span) phase = 0;
  }
}

// The magnitude of the last symbol's sum, as the larger part plus half of the smaller.
agent Envelope(int span) {
  interface { in<Iq> input window(span - 1); out<int16_t> output; spec { input; output }; }
  void start() exchange(input x[1], output y) {
    int i = 0, q = 0;
    for (int n = 0; n < span; n++) {
      i += x[n].i;
      q += x[n].q;
    }
    i = abs(i);
    q = abs(q);
    y = i > q ? i + q / 2 : q + i / 2;
  }
}

agent Strongest(int tones) {
  interface { in<int16_t> input[tones]; out<Peak> output; spec { input[][1]; output }; }
  void start() exchange(input[] level[1], output y) {
    Peak best = { level[0][0], 0 };
    for (int t = 1; t < tones; t++)
      if (level[t][0] > best.level) best = (Peak){ level[t][0], t };
    y = best;
  }
}

// Samples the burst at the offset where its peaks are highest.
agent Slicer(int span, int symbols) {
  interface { in<Peak> input; out<uint8_t> output; spec { input[span * symbols]; output[symbols] }; }
  void start() exchange(input x[span * symbols], output y[symbols]) {
    int offset = 0, best = -1;
    for (int n = 0; n < span; n++) {
      int score = 0;
      for (int s = 0; s < symbols; s++) score += x[s * span + n].level;
      if (score > best) {
        best = score;
        offset = n;
      }
    }
    for (int s = 0; s < symbols; s++) y[s] = x[s * span + offset].tone;
  }
}

subgraph root(int tones = 12, int span = 37, int symbols = 120) {
  map {
    agent dup = new Dup<int16_t>(tones, 1), strongest = new Strongest(tones);
    chain(new StreamReader<int16_t>("-", 1), dup);
    for (int t = 0; t < tones; t++) chain(dup.output[t], new Mixer(span, t + 2), new Envelope(span), strongest.input[t]);
    chain(strongest, new Slicer(span, symbols), new StreamWriter<uint8_t>("-", 1));
  }
}
