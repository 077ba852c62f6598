// Each instance keeps the pointer that its initialiser gave it, and an object has one address.
#include <stdint.h>

#include "../common.sc"

static const int table[] = {10, 20, 30, 40};
static int cells[3], next, level;
static int twice(int x) { return 2 * x; }
static int negate(int x) { return -x; }
static int (*operations[])(int) = {twice, negate};
static int pick(void) { return 3; }

agent Counted() {
  FILTER
  const int *p = &table[next++], *last = &table[pick()];
  int (*operation)(int) = operations[next % 2];
  void start() exchange(input x, output y) { y = operation(*p) + *last; }
}
agent Levelled(int n = 2) {
  FILTER
  int *p = cells + level, own = 5, *each[n] = {p, &own};
  void start() exchange(input x, output y) { ++*each[0], y = cells[0] + 10 * cells[1] + 100 * *each[1]; }
}
agent Toggle() {
  FILTER
  int low = 1, high = 2;
  const int *current = &low;
  void start() exchange(input x, output y) { y = *current, current = current == &low ? &high : &low; }
}
agent Noted() {
  FILTER
  int one = 1, many[2] = {1, 2};
  uintptr_t at[2];
  init { at[0] = (uintptr_t)&one, at[1] = (uintptr_t)many; }
  void start() exchange(input x, output y) { y = (at[0] == (uintptr_t)&one) + (at[1] == (uintptr_t)many); }
}

typedef union { long number; double real; const int *pointer; } Value;
static Value shared = {.pointer = &table[1]};
agent Unions(Value given) {
  FILTER
  Value number = {.number = 1000}, real = {.real = 0.5}, pointer = {.pointer = table};
  void start() exchange(input x, output y) {
    y = (char)given.number + number.number + 2 * real.real + *pointer.pointer + *shared.pointer;
  }
}

subgraph root() {
  map {
    agent each[7] = {new Counted()};
    each[1] = new Counted();
    each[2] = new Levelled();
    level = 1;
    each[3] = new Levelled();
    level = 0;
    each[4] = new Toggle();
    each[5] = new Noted();
    Value given;
    *(char *)&given = 4;
    each[6] = new Unions(given);
    side_by_side(7, each);
  }
}
