// What the maps compute for a target with 32-bit `long`s. It gives 1 for each value that is the target's.
#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef struct { long id; char kind; } Header;
enum { WORD = sizeof(long) };
static const int words[] = {WORD, ~0UL > UINT_MAX};
static long best = LONG_MAX;
static size_t written = offsetof(Header, kind);

static void *allocate(size_t bytes) { return calloc(1, bytes); }

agent Measure(int n) {
  interface { out<char> output; spec { output[sizeof(Header)] }; }
  int early = n * sizeof(Header), sum;
  size_t none;
  long counts[n];
  map {
    const size_t bytes = n * sizeof(Header);
    Header *headers = allocate(bytes);
    memset(headers, 0, bytes);
    assert(n > 0);
    for (size_t i = sizeof counts / sizeof counts[0]; i-- > 0;) sum += (int)(i & ~1) + headers[i].kind + !!isdigit('0' + n);
    sum += (char)(200 + n) > 0;
    none = (size_t)-1;
    if (n > 9) sum = sizeof(long);
    MORE;
  }
  void start() exchange(output y[sizeof(Header)]) {
    const char right[] = {early == 3 * sizeof(Header), sum == 6, none == (size_t)-1, best-- == LONG_MAX,
                          written++ == 4, words[0] == 4, !words[1], rand() == 1804289383};
    memcpy(y, right, sizeof right);
  }
}

subgraph root() { map { chain(new Measure(3), new StreamWriter<char>("-", 1)); } }
