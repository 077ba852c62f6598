// GPS tracking: for each satellite, early, prompt and late correlators in a loop with a Costas PLL and a DLL.
// In: int8 samples at an IF near a quarter of the rate, `samples` a code period. Out: a Report a period for each satellite.
#include <stdint.h>

typedef struct { uint32_t phase, step; int32_t offset; } Steering;
typedef struct { int32_t i, q; } Sum;
typedef struct { Sum early, prompt, late; } Sums;
typedef struct { Sum prompt; uint32_t step; int32_t offset; } Report;

// The delays of the G2 register for PRN 1 to 16.
static const int g2_delay[16] = {5, 6, 7, 8, 17, 18, 139, 140, 141, 251, 252, 254, 255, 256, 257, 258};
static const int8_t carrier[8] = {1, 2, 2, 1, -1, -2, -2, -1};

agent Correlator(int satellite, int samples) {
  interface {
    in<int8_t> input;
    in<Steering> steering;
    out<Sums> output;
    spec { input[samples]; steering; output };
  }
  int spacing = samples / 2046;  // half a chip
  int8_t replica[2 * samples + 2 * spacing];
  map {
    int g1[1023], g2[1023], a = 1023, b = 1023;
    for (int i = 0; i < 1023; i++) {
      g1[i] = a >> 9 & 1;
      g2[i] = b >> 9 & 1;
      a = (a << 1 | __builtin_parity(a & 0x204)) & 1023;
      b = (b << 1 | __builtin_parity(b & 0x3a6)) & 1023;
    }
    for (int i = 0; i < 2 * samples + 2 * spacing; i++) {
      int chip = i % samples * 1023 / samples;
      replica[i] = g1[chip] ^ g2[(chip + 1023 - g2_delay[satellite % 16]) % 1023] ? -1 : 1;
    }
  }
  void start() exchange(input x[samples], steering s, output y) {
    const int8_t *late = replica + s.offset, *prompt = late + spacing, *early = prompt + spacing;
    Sums sums = {0};
    for (int n = 0; n < samples; n++) {
      unsigned octant = (s.phase + n * s.step) >> 29;
      int i = x[n] * carrier[(octant + 2) & 7], q = x[n] * carrier[octant];
      sums.early.i += i * early[n];
      sums.early.q += q * early[n];
      sums.prompt.i += i * prompt[n];
      sums.prompt.q += q * prompt[n];
      sums.late.i += i * late[n];
      sums.late.q += q * late[n];
    }
    y = sums;
  }
}

static float energy(Sum s) { return (float)s.i * s.i + (float)s.q * s.q; }

agent Loops(int samples, Steering first) {
  interface {
    in<Sums> input;
    out<Steering> steering;
    out<Report> output;
    spec { input; steering; output };
  }
  Steering now = first;
  float doppler, slip;
  void start() exchange(input x, steering next, output y) {
    float phase_error = (float)x.prompt.i * x.prompt.q / (energy(x.prompt) + 1);
    doppler += 400 * phase_error;
    if (doppler > 4e6f) doppler = 4e6f;
    if (doppler < -4e6f) doppler = -4e6f;
    now.phase += samples * now.step;
    now.step = first.step + (int32_t)(doppler + 9000 * phase_error);

    float early = energy(x.early), late = energy(x.late);
    slip += 0.25f * (early - late) / (early + late + 1);
    int whole = slip;
    slip -= whole;
    now.offset = (now.offset + whole + samples) % samples;

    next = now;
    y = (Report){x.prompt, now.step, now.offset};
  }
}

subgraph Channel(int satellite, int samples) {
  interface {
    in<int8_t> input;
    out<Report> output;
  }
  map {
    Steering acquired = {0, 0x3f000000 + 410009 * satellite, 997 * satellite % samples};
    agent correlator = new Correlator(satellite, samples), loops = new Loops(samples, acquired);
    chain(input, correlator, loops, output);
    connect(loops.steering, correlator.steering);
    preload(correlator.steering, 1, &acquired);
  }
}

subgraph root(int satellites = 11, int samples = 5714) {
  map {
    agent dup = new Dup<int8_t>(satellites, samples), join = new Join<Report>(satellites, 1);
    for (int s = 0; s < satellites; s++) chain(dup.output[s], new Channel(s, samples), join.input[s]);
    chain(new StreamReader<int8_t>("-", samples), dup);
    chain(join, new StreamWriter<Report>("-", satellites));
  }
}
