// A cycle that holds a whole frame, with a stencil inside it, runs on all cores.
// expect: parallel: change to average
#include <stdint.h>
#include <stdlib.h>

enum { W = 100, H = 60 };

agent Change() {
  interface { in<uint8_t> input; in<int16_t> past; out<uint8_t> output; spec { input; past; output }; }
  void start() exchange(input x, past old, output y) { y = abs(x - old / 4); }
}

agent Spread() {
  interface { in<uint8_t> input; out<uint8_t> output; spec { input[W * H]; output[W * H] }; }
  void start() exchange(input p[W * H], output q[W * H]) {
    for (int y = 0; y < H; y++)
      for (int x = 0; x < W; x++) q[y * W + x] = y > 0 && y < H - 1 ? p[(y - 1) * W + x] ^ p[(y + 1) * W + x] : 1;
  }
}

agent Average() {
  interface { in<uint8_t> input; in<int16_t> past; out<uint8_t> output; out<int16_t> kept; spec { input; past; output; kept }; }
  void start() exchange(input x, past old, output y, kept k) { y = k = x + old * 3 / 4; }
}

subgraph root() {
  map {
    agent before = new Dup<int16_t>(2, 1), change = new Change(), average = new Average();
    chain(new StreamReader<uint8_t>("-", 1), change, new Spread(), average, new StreamWriter<uint8_t>("-", 1));
    chain(average.kept, before);
    preload(before.input, W * H, NULL);
    connect(before.output[0], change.past);
    connect(before.output[1], average.past);
  }
}
