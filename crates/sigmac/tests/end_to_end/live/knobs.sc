// Adds to each byte: `offset`, the sum of `pair`, and 100 in the mode LOUD. An iteration has four bytes.
#include <stdint.h>

#include <sigmac/constant.sc>

typedef enum { QUIET, LOUD } Mode;

agent Add(live int amount) {
  interface {
    in<uint8_t> input;
    out<uint8_t> output;
#ifdef DYNAMIC
    spec dynamic;
#else
    spec { input; output };
#endif
  }
  void start() exchange(input x, output y) { y = x + amount; }
}

agent AddAll(int count, live const float amounts[count]) {
  interface {
    in<uint8_t> input;
    out<uint8_t> output;
    spec { input; output };
  }
  int sum;
  update {
    sum = 0;
    for (int k = 0; k < count; k++) sum += amounts[k];
  }
  void start() exchange(input x, output y) { y = x + sum; }
}

subgraph Modes(live Mode mode) {
  interface {
    in<uint8_t> input;
    out<uint8_t> output;
  }
  map {
    agent knob = new Constant<int>(mode), both = new Dup<int>(2, 1), loud = new Add(100);
    agent select = new Select<uint8_t>(2, 1), merge = new Merge<uint8_t>(2, 1);
    connect(knob.output, both.input), connect(both.output[0], select.control), connect(both.output[1], merge.control);
    connect(input, select.input), connect(merge.output, output);
    connect(select.output[QUIET], merge.input[QUIET]);
    connect(select.output[LOUD], loud.input), connect(loud.output, merge.input[LOUD]);
  }
}

subgraph root(live int offset = 0, live float pair[2] = { 0, 0 }, live Mode mode = QUIET) {
  map {
    chain(new StreamReader<uint8_t>("-", 4), new Add(offset), new AddAll(2, pair), new Modes(mode), new StreamWriter<uint8_t>("-", 1));
  }
}
