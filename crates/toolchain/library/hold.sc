// Hold<T>: each token, several times.
#pragma once
#include "internal/numbers.h"

// Gives each token n times. It is only wiring, so its consumer reads the one token again and again.
subgraph Hold<T>(int n) {
  interface {
    in<T> input;
    out<T> output;
  }
  map {
    // A stage for each prime factor keeps the links few.
    int factor = sc_positive(n, "n");
    for (int trial = 2; trial <= factor / trial; trial++)
      if (n % trial == 0) factor = trial;
    agent copies = new Dup<T>(factor, 1), join = new Join<T>(factor, 1);
    connect(input, copies.input);
    for (int copy = 0; copy < factor; copy++) connect(copies.output[copy], join.input[copy]);
    if (factor == n) {
      connect(join.output, output);
    } else {
      agent rest = new Hold<T>(n / factor);
      connect(join.output, rest.input);
      connect(rest.output, output);
    }
  }
}
