// Initialised flexible array members wherever an object may live, and arrays that only the file's end completes.
#include "../common.sc"

struct Taps { int count, value[]; };
struct Pairs { char count; struct { int a, b; } pair[]; };
struct Names { int count; const char *name[]; };
struct Links { int count; int *to[]; };
struct Text { char first, rest[]; };

static const struct Taps constant = {3, {5, 6, 7}};
static struct Taps written = {3, {10, 20, 30}}, mapped = {3, {1, 1, 1}};
static struct Pairs pairs = {2, {{1, 2}, {}}};
static int after = 1000;
static struct Names names = {2, {"a", "b"}};
static struct Links links = {2, {&after, &written.value[2]}};
static const struct Text text = {'x', {"yz"}};
unsigned tentative[], longer[];
extern unsigned longer[3];

agent Constant() { FILTER void start() exchange(input x, output y) { y = constant.value[x % 3] + text.rest[x % 2]; } }
agent Written() { FILTER void start() exchange(input x, output y) { y = ++*links.to[1] + written.value[2]; } }
agent Mapped() {
  FILTER
  map { mapped.value[2] = 9, names.name[1] = "c"; }
  void start() exchange(input x, output y) { y = mapped.value[2] + names.name[1][0]; }
}
agent Emptied() { FILTER void start() exchange(input x, output y) { y = ++pairs.pair[1].b + after++; } }
agent Local() {
  FILTER
  void start() exchange(input x, output y) {
    static struct Taps own = {2, {[1] = 40}};
    y = own.value[1]++ + ++tentative[0] + ++longer[2];
  }
}
agent Field(int k) {
  FILTER
  struct Taps own = {2, {50, 60}};
  int next = 7;
  map { own.value[1] += k; }
  void start() exchange(input x, output y) { y = own.value[1]++ + next; }
}

subgraph root() {
  map {
    side_by_side(8, (agent[]){new Constant(), new Written(), new Written(), new Mapped(), new Emptied(), new Local(),
                              new Field(1), new Field(2)});
  }
}
