// Bodies that stay C text: their outputs start as zero bytes, and no plan shows them in another light.
#include <complex.h>
#include <stdio.h>
#include <string.h>

unsigned hook(unsigned);
// A typedef's alignment need not divide its size.
typedef struct { char text[22]; } Line __attribute__((aligned(16)));

agent Count() {
  interface { out<unsigned> output; spec { output }; }
  unsigned next;
  void start() exchange(output y) { y = next++ % 3000 < 1500 ? 1234567890 : 7; }
}

agent Format() {
  interface { in<unsigned> input; out<Line> output; spec { input; output }; }
  void start() exchange(input x, output y) { snprintf(y.text, sizeof y.text, "%u", hook(x)); }
}

agent Twice() {
  interface { in<Line> input; out<Line> output; spec { {input; output}; {output} }; }
  Line kept;
  void both() exchange(input x, output y) { y = kept = x; }
  void second() exchange(output y) { y.text[0] = kept.text[0]; }
  void start() { both(), second(); }
}

agent Flip() {
  interface { in<Line> input; out<Line> output; spec { input; output }; }
  void start() exchange(input x, output y) { x.text[21] ^= 1; y = x; }
}

agent Spiral(double w) {
  interface { in<Line> input; spec { input }; }
  unsigned lines, bytes, differences;
  void start() exchange(input x) {
    for (unsigned i = 0; i < sizeof x.text; i++) bytes += x.text[i] != 0;
    volatile double unknown = w;
    for (int k = 1; k < 4; k++) {
      differences += cexp(w * k * (0.1 + I)) != cexp(unknown * k * (0.1 + I));
      differences += (w + k * I) / (0.3 + w * I) != (unknown + k * I) / (0.3 + unknown * I);
      differences += __builtin_log10f(w * k) != __builtin_log10f(unknown * k);
    }
    lines++;
  }
  fini { printf("%u lines, %u bytes, %u differences\n", lines, bytes, differences); }
}

subgraph root() { map { chain(new Count(), new Format(), new Twice(), new Flip(), new Spiral(0.7f)); } }
