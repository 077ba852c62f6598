// Agents that make several exchanges in a cycle. The input may end between any two.
// expect: Frame: kernel, stateless
// expect: Gain: kernel, stateless
// expect: Total: kernel, level
#include <stdint.h>

typedef struct { int16_t low, high; } Pair;

agent Frame(int payload) {
  interface { in<uint8_t> input window(2); out<uint8_t> output; spec { {output[3]}; (payload){input; output} }; }
  void header() exchange(output y[3]) { y[0] = 1, y[2] = payload; }
  void copy(int i) exchange(input x[1], output y) {
    if (x[2] == 7) return;
    y = x[0] + 2 * x[1] + 3 * x[2] + i;
  }
  void start() {
    header();
    for (int i = 0; i < payload; i++) copy(i);
  }
}

// Each exchange takes one token more than the last, and what the first returns is used after the others.
agent Gain(int bias) {
  interface { in<uint8_t> input; out<Pair> output; spec { {input}; {input[1]; output}; {input[2]; output}; {input[3]; output} }; }
  int level;
  int peek() exchange(input x) { return x + bias; }
  void scale(int n) exchange(input x[n], output y) {
    for (int i = 0; i < n; i++) y.low += level * x[i];
    y.high = n;
  }
  void start() {
    level = peek();
    for (int n = 1; n <= 3; n++) scale(n);
  }
}

agent Total() {
  interface { in<Pair> input; out<int16_t> output; spec { (2){input; output}; {output} }; }
  int16_t sum;
  void add() exchange(input x, output y) { y = sum += x.low - x.high; }
  void repeat() exchange(output y) { y = sum; }
  void start() { add(), add(), repeat(); }
}

subgraph root() {
  map {
    agent split = new Split<uint8_t>(5, 1), join = new Join<int16_t>(5, 1);
    chain(new StreamReader<uint8_t>("-", 1), split);
    for (int i = 0; i < 5; i++) chain(split.output[i], new Frame(11), new Gain(i), new Total(), join.input[i]);
    chain(join, new StreamWriter<int16_t>("-", 1));
  }
}
