// An agent whose `start` leaves `errno` alone finds none of another's in `fini`.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

agent Quiet() {
  interface { out<int> output; spec { output }; }
  void start() exchange(output y) { y = 1; }
  fini { printf("%d\n", errno); }
}

agent Overflow() {
  interface { in<int> input; spec { input }; }
  long sum;
  void start() exchange(input x) { sum = x + strtol("-99999999999999999999999", NULL, 10); }
  fini { sum = strtol("99999999999999999999999", NULL, 10); }
}

subgraph root() {
  map {
    agent first = new Overflow();
    chain(new Quiet(), first);
    chain(new Quiet(), new Overflow());
  }
}
