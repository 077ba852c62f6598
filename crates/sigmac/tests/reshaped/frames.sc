// Agents for whole frames with all kinds of border, on planes of a frame.
// expect: Clamped: kernel, stateless, level 2, steps 40, cycles 1, sliced into 40 passes
// expect: Inner: kernel, stateless, level 3, steps 40, cycles 1, sliced into 40 passes
// expect: Scaled: kernel, stateless, level 4, steps 30, cycles 1, sliced into 30 passes
// expect: Cropped: kernel, stateless, level 5, steps 27, cycles 1, sliced into 27 passes
// expect: anchored in 1 blocks
#include <stdint.h>

enum { W = 90, H = 40, LOW = 30 };
static int clamp(int v, int high) { return v < 0 ? 0 : v > high ? high : v; }

agent Widen() {
  interface { in<uint8_t> input, more; out<uint16_t> output; spec { input; more; output }; }
  void start() exchange(input x, more m, output y) { y = 4 * x + (m & 3); }
}

agent Clamped() {
  interface { in<uint16_t> input; out<uint16_t> output; spec { input[W * H]; output[W * H] }; }
  void start() exchange(input p[W * H], output q[W * H]) {
    uint16_t line[W];
    for (int y = 0; y < H; y++) {
      for (int x = 0; x < W; x++) line[x] = p[clamp(y - 2, H - 1) * W + x] + 3 * p[(y < H - 1 ? y + 1 : H - 2) * W + x];
      for (int x = 0; x < W; x++) q[y * W + x] = line[clamp(x - 1, W - 1)] + 7 * line[x];
    }
  }
}

agent Inner() {
  interface { in<uint16_t> input; out<uint16_t> output; spec { input[W * H]; output[W * H] }; }
  void start() exchange(input p[W * H], output q[W * H]) {
    for (int y = 1; y < H - 2; y++)
      for (int x = 1; x < W - 1; x++) q[y * W + x] = p[(y - 1) * W + x - 1] + p[(y + 2) * W + x + 1] >> 1;
    for (int x = 0; x < W; x++) q[x] = p[x];
  }
}

agent Scaled() {
  interface { in<uint16_t> input; out<uint16_t> output; spec { input[W * H]; output[W * LOW] }; }
  int from[LOW];
  map { for (int y = 0; y < LOW; y++) from[y] = y * (H - 2) / (LOW - 1); }
  void start() exchange(input p[W * H], output q[W * LOW]) {
    for (int y = 0; y < LOW; y++)
      for (int x = 0; x < W; x++) q[y * W + x] = p[from[y] * W + x] ^ p[(from[y] + 1) * W + x];
  }
}

agent Cropped() {
  interface { in<uint16_t> input window(5); out<uint8_t> output; spec { input[W * LOW]; output[(W - 4) * (LOW - 3)] }; }
  void start() exchange(input p[W * LOW], output q[(W - 4) * (LOW - 3)]) {
    for (int y = 0; y < LOW - 3; y++)
      for (int x = 0; x < W - 4; x++) q[y * (W - 4) + x] = p[y * W + x] - p[(y + 3) * W + x + 9];
  }
}

agent Count() {
  interface { in<uint8_t> input; out<uint8_t> output; spec { input; output }; }
  uint8_t sum;
  void start() exchange(input x, output y) { y = sum += x; }
}

subgraph root() {
  map {
    agent planes = new Split<uint8_t>(3, W * H, 5000, W * H), widen = new Widen(), join = new Join<uint8_t>(2, (W - 4) * (LOW - 3), 5000);
    chain(new StreamReader<uint8_t>("-", 1), planes);
    connect(planes.output[2], widen.more);
    chain(planes.output[0], widen, new Clamped(), new Inner(), new Scaled(), new Cropped(), join.input[0]);
    chain(planes.output[1], new Count(), join.input[1]);
    chain(join, new StreamWriter<uint8_t>("-", 1));
  }
}
