// Passes words on, except for those that make the middle instance overflow its stack, each in another way.
// The others are where a frame that jumped over the guard would land.
#include <alloca.h>
#include <stdlib.h>

enum { MIB = 1 << 20, BEYOND = 400 * MIB };

static __attribute__((noinline)) int touch(volatile char *far_end) { return *far_end = 0; }
static __attribute__((noinline)) int fixed(void) { char frame[BEYOND]; return touch(frame); }
static __attribute__((noinline)) int variable(int bytes) { char frame[bytes]; return touch(frame); }
static __attribute__((noinline)) int allocated(int bytes) { return touch(alloca(bytes)); }
static int descend(int depth) { char frame[30000]; return touch(frame) + (depth ? descend(depth - 1) + touch(frame) : 0); }

static int obey(int order) {
  if (order == 1) fixed();
  if (order == 2) variable(order * (BEYOND / 2));
  if (order == 3) allocated(order * (BEYOND / 3));
  if (order == 4) descend(order * MIB);
  if (order == 5) variable(order * 20 * MIB);  // which fits
  return order;
}

static int order_in(const char *variable) { return atoi(getenv(variable) ?: "0"); }

agent Relay(int obeys) {
#ifdef DYNAMIC
  interface { in<int> input; out<int> output; spec dynamic; }
#else
  interface { in<int> input; out<int> output; spec { input; output }; }
#endif
  init { if (obeys) obey(order_in("IN_INIT")); }
  void start() exchange(input x, output y) { y = obeys ? obey(x) : x; }
  fini { if (obeys) obey(order_in("IN_FINI")); }
}

subgraph root(int before = 1) {
  map {
    agent last = new StreamReader<int>("-", 1);
    for (int i = 0; i < before; i++) {
      agent relay = new Relay(0);
      connect(last.output, relay.input);
      last = relay;
    }
    agent deep = new Relay(1), after = new Relay(0), writer = new StreamWriter<int>("-", 1);
    connect(last.output, deep.input);
    connect(deep.output, after.input);
    connect(after.output, writer.input);
  }
}
