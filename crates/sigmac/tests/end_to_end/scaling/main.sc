// Each sample becomes four, which depend on the two samples before it as well.
#include <signal.h>
#include <sigmac/pnm.sc>
#include <sigmac/wav.sc>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef SAMPLE
#define SAMPLE int16_t
#endif
#ifndef WRITER
#define WRITER StreamWriter<int16_t>("-", 1)
#endif

agent Widen() {
  interface { in<uint16_t> input window(2); out<SAMPLE> output; spec { input; output[4] }; }
  void start() exchange(input x[1], output y[4]) {
    x[2] ^= 1;
    for (int k = 0; k < 4; k++) y[k] = x[2] * (k + 1) + 3 * x[1] + 5 * x[0];
  }
}

// Ends the program in the way that the environment names, some way in.
agent Trap() {
  interface { in<uint16_t> input; out<uint16_t> output; spec { input[100]; output[100] }; }
  int count = 0;
  void start() exchange(input x[100], output y[100]) {
    for (int k = 0; k < 100; k++) y[k] = x[k];
    if ((count += 100) != 1500000) return;
#ifdef QUIETLY
    sc_fail("it is time");
#else
    int way = atoi(getenv("WAY"));
    if (way == 100) sc_fail("it is time");
    if (way == 101) exit(3);
    if (way == 102) _exit(3);
    if (way == 103 && truncate("output", 0)) exit(3);
    if (way < 100) kill(0, way);
#endif
  }
}

// Gives the distance from its output to its input.
agent Where() {
  interface { in<uint16_t> input; out<uint64_t> output; spec { input[4]; output }; }
  void start() exchange(input x[4], output y) { y = (uintptr_t)x - (uintptr_t)&y; }
}

subgraph root(int traps = 0, int where = 0) {
  map {
    agent reader = new StreamReader<uint16_t>("-", 1);
    if (where) chain(reader, new Where(), new StreamWriter<uint64_t>("-", 1));
    else if (traps) chain(reader, new Trap(), new Widen(), new WRITER);
    else chain(reader, new Widen(), new WRITER);
  }
}
