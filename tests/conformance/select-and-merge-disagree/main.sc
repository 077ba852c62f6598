// The region is closed, but the Merge has other control tokens than the Select: of four numbers, the odd ones go first.
#include <stdio.h>

agent Range(int n) {
  interface { out<int> value, deal, gather; spec { value; deal; gather }; }
  int next = 0;
  void start() exchange(value v, deal d, gather g) {
    if (next == n) sc_end();
    d = next % 2;
    g = next % 4 < 2;
    v = next++;
  }
}

agent Scale(int factor) {
  interface { in<int> input; out<int> output; spec { input; output }; }
  void start() exchange(input x, output y) { y = factor * x; }
}

agent Print() {
  interface { in<int> input; spec { input }; }
  void start() exchange(input x) { printf("%d\n", x); }
}

subgraph root() {
  map {
    agent range = new Range(8), select = new Select<int>(2, 1), merge = new Merge<int>(2, 1);
    connect(range.value, select.input);
    connect(range.deal, select.control);
    connect(range.gather, merge.control);
    for (int i = 0; i < 2; i++) chain(select.output[i], new Scale(i ? -1 : 1), merge.input[i]);
    chain(merge, new Print());
  }
}
