// Bodies whose firings, or whose own stages, run as lanes. The sums expected are those of the bodies as C text.
#include <stdio.h>
#include <string.h>

static const int box[16] = { 12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2 };
static const unsigned distance = &box[3] - &box[1];

static unsigned bits(const void *token) {
  unsigned value;
  memcpy(&value, token, sizeof value);
  return value;
}

#define FILTER interface { in<unsigned> input; out<unsigned> output; spec { input; output }; }

// The loop is split at its borders, and both ends read x[k].
agent Ends() {
  interface { in<float> input; out<float> output; spec { input[32]; output }; }
  void start() exchange(input x[32], output y) {
    float s = 0;
    for (int k = 0; k < 32; k++) if (k < 4 || k >= 28) s = s * 0.5f + x[k];
    y = s;
  }
}

// Each of a chain looks up what the one before gives it.
agent Lookup() {
  FILTER
  unsigned s;
  void start() exchange(input x, output y) { y = s = s * 5 + box[x & 15]; }
}

// Seven stages leave a lane idle, and what feeds them shares a variable with them.
agent Fed() {
  interface { in<unsigned> input; out<float> output; spec { input; output }; }
  float s[7];
  void start() exchange(input x, output y) {
    float a[8], v = x & 255;
    a[0] = box[(int)v & 15];
    for (int i = 0; i < 7; i++) { v = a[i] * .5f + s[i] * .25f; s[i] = v * v / 1e6f; a[i + 1] = v; }
    y = a[7];
  }
}

// No stage uses what it is handed.
agent Unfed() {
  FILTER
  float s[7];
  void start() exchange(input x, output y) {
    float a[8][2];
    a[0][0] = x;
    for (int i = 0; i < 7; i++) { float v = s[i] * .25f + 1; s[i] = v * v / 8; a[i + 1][1] = a[i][0]; a[i + 1][0] = v; }
    y = a[7][0] * 4096;
  }
}

// Four times the counter overflows, though the index doesn't.
agent Far() {
  interface { in<unsigned> input; out<unsigned> output; spec { input; output[2] }; }
  void start() exchange(input x, output y[2]) {
    long long low = -9223372036854775807ll;
    for (long long i = low + 2; i > low + (int)(x & 1); i -= 2) y[i - low - 1] = 7;
  }
}

// Unrolling copies the locals, and only one copy stays under the test.
agent Copied() {
  interface { in<float> input; out<float> output; spec { input[2]; output }; }
  float s;
  void start() exchange(input x[2], output y) {
    for (int k = 0; k < 2; k++)
      if (k == 0 || x[k] > 3) {
        float t[3], u[3];
        for (int j = 0; j < 3; j++) t[j] = __builtin_sqrtf(x[k] * x[k] + j) / (j + 3);
        u[0] = s, u[1] = s - 1, u[2] = s - 2;
        s = u[(int)s & 1] * .5f + t[(int)s & 2];
      }
    float v = s;
    for (int j = 1; j < 12; j++) v = j / (v * v + 1) + s;
    y = v;
  }
}

agent Wrapped() {
  FILTER
  void start() exchange(input x, output y) {
    unsigned w[2] = { x * 2654435761u / 3 / 5, x * 40503u / 7 / 11 };
    size_t d = (size_t)(x & 7) - 8;
    y = ((unsigned char *)w)[d + 8];
  }
}

// The loop has fewer passes than are tried at once.
agent Few() {
  interface { in<unsigned> input; out<unsigned> output; spec { input; output[4] }; }
  void start() exchange(input x, output y[4]) {
    for (int i = 1; i <= (int)(x & 3); i++) { int s = 0; for (int k = 0; k < 32; k++) s += box[k % i]; y[i] = s; }
  }
}

agent NoTable(int n) {
  FILTER
  unsigned table[n];
  void start() exchange(input x, output y) { y = (int)x >= 0 && (int)x < n ? table[x] : x; }
}

// The bounds are 4 apart, modulo 2 to the 64.
agent Never() {
  FILTER
  void start() exchange(input x, output y) {
    long long z = x & 1, most = 9223372036854775806ll;
    y = x;
    for (long long i = z + most; i < z - most; i++) y += 1;
  }
}

agent Packed() {
  FILTER
#pragma pack(push, 1)
  struct Header { char kind; int length; };
#pragma pack(pop)
  struct Plain { char kind; int length; };
  void start() exchange(input x, output y) { y = x * sizeof(struct Header) + sizeof(struct Plain) + distance - 2; }
}

agent Count<T>() {
  interface { out<T> output; spec { output }; }
  // This keeps it out of the nests that follow it.
  volatile unsigned next;
  void start() exchange(output y) { y = next++; }
}

agent Print<T>(const char *name) {
  interface { in<T> input; spec { input[1024] }; }
  unsigned sum;
  void start() exchange(input x[1024]) {
    for (int i = 0; i < 1024; i++) sum = (sum ^ sum >> 15) * 2654435761u + bits(x + i);
  }
  fini { printf("%s %08x\n", name, sum); }
}

subgraph root() {
  map {
    chain(new Count<float>(), new Ends(), new Print<float>("Ends"));
    agent last = new Count<unsigned>();
    for (int i = 0; i < 8; i++) {
      agent next = new Lookup();
      chain(last, next);
      last = next;
    }
    chain(last, new Print<unsigned>("Lookup"));
    chain(new Count<unsigned>(), new Fed(), new Print<float>("Fed"));
    chain(new Count<unsigned>(), new Unfed(), new Print<unsigned>("Unfed"));
    chain(new Count<unsigned>(), new Far(), new Print<unsigned>("Far"));
    chain(new Count<float>(), new Copied(), new Print<float>("Copied"));
    chain(new Count<unsigned>(), new Wrapped(), new Print<unsigned>("Wrapped"));
    chain(new Count<unsigned>(), new Few(), new Print<unsigned>("Few"));
    chain(new Count<unsigned>(), new NoTable(0), new Print<unsigned>("NoTable"));
    chain(new Count<unsigned>(), new Never(), new Print<unsigned>("Never"));
    chain(new Count<unsigned>(), new Packed(), new Print<unsigned>("Packed"));
  }
}
