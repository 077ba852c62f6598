// Running sums, through a stage on each of three clusters. Some words make the last stage end badly.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

agent Sum() {
  interface { in<unsigned> input; out<unsigned> output; spec { input; output }; }
  unsigned total;
  void start() exchange(input x, output y) { y = total += x; }
}

agent Check() {
  interface { in<unsigned> input; out<unsigned> output; spec { input; output }; }
  int seen;
  init { puts("init"); }
  void start() exchange(input x, output y) {
    if (!seen++) {
      if (x == 1) sc_fail("only the third cluster has this text");
      if (x == 2) raise(SIGKILL);
      if (x == 3) exit(0);
      if (x == 4) _exit(0);
      if (x == 7) syscall(SYS_exit_group, 0);
      if (x == 8) abort();
    }
    y = x;
  }
  fini { puts("fini"); }
}

subgraph root() {
  map {
    agent reader = new StreamReader<unsigned>("-", 1), writer = new StreamWriter<unsigned>("-", 1);
    agent sum = new Sum(), check = new Check();
    pin(sum, 1);
    pin(check, 2);
    connect(reader.output, sum.input);
    connect(sum.output, check.input);
    connect(check.output, writer.input);
  }
}
