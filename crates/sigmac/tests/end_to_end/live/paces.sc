// One live value reaches each byte twice: at once, and held for four bytes.
#include <sigmac/constant.sc>
#include <sigmac/hold.sc>

agent Mix(live int value) {
  interface { in<char> input; in<int> held; out<char> output; spec { input; held; output }; }
  void start() exchange(input x, held earlier, output y) { y = x + 10 * earlier + value; }
}

subgraph root(live int value = 0) {
  map {
    agent mix = new Mix(value);
    chain(new Constant<int>(value), new Hold<int>(4), mix.held);
    chain(new StreamReader<char>("-", 1), mix, new StreamWriter<char>("-", 1));
  }
}
