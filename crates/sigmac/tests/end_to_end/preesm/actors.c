// Each function gets its ports in order, each followed by its rate.
#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

extern int preesmStopThreads;

void count(unsigned *out, int n) {
  static unsigned next = 1;
  for (int i = 0; i < n; i++) out[i] = next++;
}

void hundreds(unsigned *out, int n) {
  for (int i = 0; i < n; i++) out[i] = 100 * (i + 1);
}

void show(const unsigned *in, int n) {
  for (int i = 0; i < n; i++) printf("%u ", in[i]);
}

void mix(const unsigned *in, int n, unsigned *out, int m) {
  unsigned hash = 0;
  for (int i = 0; i < n; i++) hash = hash * 31 + in[i];
  for (int i = 0; i < m; i++) out[i] = hash + i;
}

void add(const unsigned *in, int n, const unsigned *before, int k, unsigned *out, int l, unsigned *after, int m) {
  for (int i = 0; i < n; i++) out[i] = after[i] = in[i] + before[i];
}

// Overwrites its input.
void spoil(unsigned *in, int n, unsigned *out, int k) {
  for (int i = 0; i < n; i++) in[0] += in[i];
  *out = in[0];
}

void greet(void) { printf("hello "); }

void stop_at_five(const unsigned *in, int n) {
  show(in, n);
  if (*in == 5) preesmStopThreads = 1;
}

static unsigned tickets;

void ticket(unsigned *out, int k) { *out = ++tickets; }

void relay(const unsigned *in, int k, unsigned *out, int l, unsigned *next, int m) { *out = *next = *in % 10 * 10 + ++tickets; }

void peek(unsigned *out, int k) { *out = tickets; }

// Threads' stacks are far apart. A thread-local variable would itself tie the actor to the main thread.
static uintptr_t main_stack;

void mark_thread(void) {
  char here;
  main_stack = (uintptr_t)&here;
}

void where(const unsigned *in, int k, unsigned *out, int l) {
  for (volatile int i = 0; i < 20000; i++) continue;
  char here;
  *out = (uintptr_t)&here - main_stack + 100000 < 200000;
}

void own_count(const unsigned *in, int k, unsigned *out, int l) {
  static _Thread_local unsigned calls;
  *out = ++calls;
}

void evens(const unsigned *in, int n, unsigned *out, int m) {
  for (int i = 0; i < n; i++)
    if (in[i] % 2 == 0) out[i] = in[i];
}

void dice(unsigned *out, int n) { *out = rand() % 100; }

void round_up(void) { fesetround(FE_UPWARD); }

void thirds(const unsigned *in, int n, unsigned *out, int m) {
  float sum = 0;
  for (int i = 0; i < 20000; i++) sum += *in / 3.0f;
  *out = sum;
}

void forget(const unsigned *in, int n, unsigned *out, int m) {}

static unsigned counter;

void give(unsigned **out, int k) { *out = &counter; }

void bump(unsigned **in, int k, unsigned *out, int l) { *out = ++**in; }

void count_to_four(unsigned *out, int n) {
  static unsigned next = 1;
  preesmStopThreads = (*out = next++) == 4;
}

void slow_sum(const unsigned *in, int n, unsigned *out, int m) {
  static unsigned sum;
  for (volatile int i = 0; i < 200000; i++) continue;
  *out = sum += *in;
}

void slow_product(const unsigned *in, int n, unsigned *out, int m) {
  static unsigned product = 1;
  for (volatile int i = 0; i < 200000; i++) continue;
  *out = product *= *in;
}

void show_tickets(const unsigned *in, int n) { show(&tickets, 1); }

void hide_address(unsigned *out, int n) { *out = (uintptr_t)&counter; }

void show_nothing(const unsigned *in, int n) { puts(""); }
