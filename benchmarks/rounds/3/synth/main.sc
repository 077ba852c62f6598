// A polyphonic phase-modulation synthesiser: each voice is a stack of four operators with envelopes, the first fed back on itself.
// In: an Event for each of `voices` voices, every `block` frames. Out: int16 stereo frames.
#include <math.h>
#include <stdint.h>

typedef struct { uint8_t command, note, velocity, brightness; } Event;
typedef struct { int16_t left, right; } Frame;
typedef struct { uint32_t phase, step; float level, target, output; } Operator;

enum { OPERATORS = 4, NOTE_ON = 16, NOTE_OFF = 32 };  // commands are below these; any other changes nothing

static const uint32_t ratio[OPERATORS] = {7, 3, 2, 1};
static const float rate[OPERATORS] = {0.004f, 0.003f, 0.002f, 0.005f};
static const float silence = 1e-5f;

// Two parabolas.
static float sine(uint32_t phase) {
  float x = (int32_t)phase * 0x1p-31f;
  return 4 * x * (1 - fabsf(x));
}

agent Voice(int block) {
  interface {
    in<Event> input;
    out<int16_t> output;
    spec { {input}; (block){output} };
  }
  uint32_t pitch[64];
  Operator stack[OPERATORS];
  map {
    double step = 55 * 0x1p32 / 44100;
    for (int n = 0; n < 64; n++, step *= 1.0594630943592953) pitch[n] = step;
  }
  void listen() exchange(input event) {
    for (int k = 0; k < OPERATORS; k++)
      if (event.command < NOTE_ON) {
        stack[k].step = ratio[k] * pitch[event.note % 64];
        stack[k].target = silence + (k == OPERATORS - 1 ? event.velocity / 256.0f : event.brightness / 512.0f);
      } else if (event.command < NOTE_OFF) {
        stack[k].target = silence;
      }
  }
  // As in the chips, an operator hears what its modulator made one sample earlier.
  void play() exchange(output y) {
    for (int k = OPERATORS - 1; k >= 0; k--) {
      Operator *op = &stack[k];
      float turns = k ? stack[k - 1].output : 0.25f * op->output;
      op->phase += op->step;
      op->level += rate[k] * (op->target - op->level);
      op->output = op->level * sine(op->phase + (uint32_t)(int32_t)(turns * 0x1p31f) * 2);
    }
    y = 32767 * stack[OPERATORS - 1].output;
  }
  void start() {
    listen();
    for (int i = 0; i < block; i++) play();
  }
}

static int16_t saturate(int v) { return v < -32768 ? -32768 : v > 32767 ? 32767 : v; }

agent Mixer(int voices) {
  interface {
    in<int16_t> input[voices];
    out<Frame> output;
    spec { input[][1]; output };
  }
  int pan[voices];
  map { for (int v = 0; v < voices; v++) pan[v] = 37 * v % 65; }
  void start() exchange(input[] x[1], output y) {
    int left = 0, right = 0;
    for (int v = 0; v < voices; v++) {
      left += (64 - pan[v]) * x[v][0];
      right += pan[v] * x[v][0];
    }
    y = (Frame){saturate(left >> 8), saturate(right >> 8)};
  }
}

subgraph root(int voices = 45, int block = 147) {
  map {
    agent split = new Split<Event>(voices, 1), mixer = new Mixer(voices);
    chain(new StreamReader<Event>("-", voices), split);
    for (int v = 0; v < voices; v++) chain(split.output[v], new Voice(block), mixer.input[v]);
    chain(mixer, new StreamWriter<Frame>("-", block));
  }
}
