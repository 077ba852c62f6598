// Bodies at the edges of C. The sums expected are those of the same bodies as plain C, with outputs that start as zero.
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct Odd { char c; int i __attribute__((packed)); short s __attribute__((aligned(16))); };
struct Padded { char c; unsigned u; };
typedef struct { unsigned char b[3]; } Pixel;
static unsigned first_of(int n, unsigned a[n++]) { return n + a[0]; }
static Pixel load(const unsigned char *p) { return *(const Pixel *)p; }

#define BODY(Name, variables, set_up, ...)                                                   \
  agent Name(int id) {                                                                       \
    interface { in<unsigned> input; out<unsigned> output; spec { input[64]; output[64] }; }  \
    variables map { set_up }                                                                 \
    void start() exchange(input x[64], output y[64]) { __VA_ARGS__ }                         \
  }
#include "bodies.h"
#undef BODY

agent Count() {
  interface { out<unsigned> output; spec { output }; }
  unsigned next;
  void start() exchange(output y) { y = next++; }
}

agent Print(int n) {
  interface { in<unsigned> input; spec { input[256] }; }
  const char *names[64];
  int turn;
  map {
#define BODY(Name, ...) names[turn++] = #Name;
#include "bodies.h"
#undef BODY
    turn = 0;
  }
  void start() exchange(input x[256]) {
    unsigned sum = 0;
    for (int i = 0; i < 256; i++) sum = (sum ^ sum >> 15) * 2654435761u + x[i];
    printf("%s %08x\n", names[turn++ % n], sum);
  }
}

subgraph root() {
  map {
    int n = 0, body = 0;
#define BODY(...) n++;
#include "bodies.h"
#undef BODY
    agent dup = new Dup<unsigned>(n, 256), all = new Join<unsigned>(n, 256);
    chain(new Count(), dup);
    chain(all, new Print(n));
#define BODY(Name, ...)                                                                  \
    {                                                                                    \
      agent split = new Split<unsigned>(4, 64), join = new Join<unsigned>(4, 64);        \
      connect(dup.output[body], split.input);                                            \
      connect(join.output, all.input[body++]);                                           \
      for (int id = 0; id < 4; id++) chain(split.output[id], new Name(id), join.input[id]); \
    }
#include "bodies.h"
  }
}
