// State that follows from the number of the firing, and state that only seems to.
// expect: Phase: kernel, stateless
// expect: Place: kernel, stateless
// expect: Settle: kernel, stateless
// expect: Block: kernel, stateless
// expect: Reset: kernel, level
// expect: Watched: kernel, level
#include <stdint.h>
#include <stdio.h>

#define PORTS interface { in<uint8_t> input; out<uint8_t> output; spec { input; output }; }

agent Phase(uint32_t step) {
  PORTS
  uint32_t phase;
  init { phase = 3 * step; }
  void start() exchange(input x, output y) { y = x + (phase >> 24), phase += step; }
}

agent Place(int first) {
  PORTS
  int at = first;
  uint8_t table[13];
  map { for (int i = 0; i < 13; i++) table[i] = 37 * i * i; }
  void start() exchange(input x, output y) {
    y = x ^ table[at];
    if ((at += 5) >= 13) at -= 13;
  }
}

// It comes to a cycle only after some firings.
agent Settle() {
  PORTS
  int8_t count = -20;
  void start() exchange(input x, output y) { y = x + count, count = count < 6 ? count + 1 : 2; }
}

agent Block() {
  interface { in<uint8_t> input; out<uint8_t> output; spec { input[6]; output[6] }; }
  uint16_t noise = 1;
  void start() exchange(input x[6], output y[6]) {
    for (int i = 0; i < 6; i++) y[i] = x[i] ^ noise, noise = noise << 1 & 127 | ((noise >> 6 ^ noise >> 3) & 1);
  }
}

agent Reset() {
  PORTS
  uint8_t count;
  void start() exchange(input x, output y) { y = x + count, count = x < 9 ? 0 : count + 1; }
}

agent Watched() {
  PORTS
  unsigned count;
  fini { fprintf(stderr, "%d\n", count % 2 < 2 && count > 0); }
  void start() exchange(input x, output y) { y = x + count++; }
}

subgraph root() {
  map {
    agent split = new Split<uint8_t>(2, 1), join = new Join<uint8_t>(2, 1);
    chain(new StreamReader<uint8_t>("-", 1), split);
    for (int i = 0; i < 2; i++)
      chain(split.output[i], new Phase(0x9e3779b9 * (i + 1)), new Place(3 * i), new Settle(), new Block(), new Reset(), new Watched(),
            join.input[i]);
    chain(join, new StreamWriter<uint8_t>("-", 1));
  }
}
