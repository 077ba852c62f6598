// A chain for each row, with an agent for single pixels in it, goes a row at a time. So do rows that are tokens.
// expect: Square: kernel, stateless, level 2, steps 24, cycles 450, sliced by members
// expect: Down: kernel
#include <stdint.h>

agent Across(int n, int gain) {
  interface { in<uint8_t> input; out<int32_t> output; spec { input[n]; output[n] }; }
  void start() exchange(input x[n], output y[n]) { for (int i = 0; i < n; i++) y[i] = gain * x[i] - x[n - 1 - i]; }
}

agent Square() {
  interface { in<int32_t> input; out<int32_t> output; spec { input; output }; }
  void start() exchange(input x, output y) { y = x * x; }
}

agent Pack(int n) {
  interface { in<int32_t> input; out<uint16_t[n]> output; spec { input[n]; output }; }
  void start() exchange(input x[n], output y) { for (int i = 0; i < n; i++) y[i] = x[i] >> 3; }
}

agent Down(int n) {
  interface { in<uint16_t[n]> input window(2); out<uint16_t[n]> output; spec { input; output }; }
  void start() exchange(input p[1], output q) { for (int i = 0; i < n; i++) q[i] = p[0][i] + 2 * p[1][n - 1 - i] + p[2][i]; }
}

subgraph root(int width = 450, int height = 24) {
  map {
    agent split = new Split<uint8_t>(height, width), join = new Join<uint16_t[width]>(height, 1);
    chain(new StreamReader<uint8_t>("-", 1), split);
    for (int y = 0; y < height; y++) chain(split.output[y], new Across(width, y), new Square(), new Pack(width), join.input[y]);
    chain(join, new Down(width), new StreamWriter<uint16_t[width]>("-", 1));
  }
}
