// Decodes a quasi-cyclic LDPC code by `passes` passes of layered offset min-sum, with `degree` circulants of size `z` in a layer.
// In: codewords of `columns` × `z` int8 log-likelihood ratios. Out: the first (`columns` − `layers`) × `z` bits of each, packed.
#include <stdint.h>
#include <stdlib.h>

// Scales the channel's ratios, and makes the first messages, which are zero.
agent Begin(int bits, int edges) {
  interface {
    in<int8_t> input;
    out<int8_t> output, messages;
    spec { input[bits]; output[bits]; messages[edges] };
  }
  void start() exchange(input x[bits], output y[bits], messages m[edges]) {
    for (int i = 0; i < bits; i++) y[i] = x[i] >> 2;
    for (int i = 0; i < edges; i++) m[i] = 0;
  }
}

agent Pass(int z, int columns, int layers, int degree, int bits = columns * z, int edges = layers * degree * z) {
  interface {
    in<int8_t> input, earlier;
    out<int8_t> output, messages;
    spec { input[bits]; earlier[edges]; output[bits]; messages[edges] };
  }
  int column[layers][degree], shift[layers][degree];
  map {
    for (int l = 0; l < layers; l++)
      for (int e = 0; e < degree; e++) {
        column[l][e] = (5 * l + e * (columns / degree)) % columns;
        shift[l][e] = (7 * l * e + 3 * l * l + 11 * e) % z;
      }
  }
  void start() exchange(input x[bits], earlier old[edges], output belief[bits], messages fresh[edges]) {
    for (int i = 0; i < bits; i++) belief[i] = x[i];
    for (int l = 0; l < layers; l++)
      for (int r = 0; r < z; r++) {
        int bit[degree], rest[degree], least = 32, second = 32, negative = 0;
        for (int e = 0; e < degree; e++) {
          bit[e] = column[l][e] * z + (r + shift[l][e]) % z;
          int v = belief[bit[e]] - old[(l * degree + e) * z + r];
          rest[e] = v < -63 ? -63 : v > 63 ? 63 : v;
          negative ^= v < 0;
          int size = abs(rest[e]);
          if (size < least) {
            second = least;
            least = size;
          } else if (size < second) {
            second = size;
          }
        }
        for (int e = 0; e < degree; e++) {
          int size = abs(rest[e]) == least ? second : least;
          if (size > 0) size--;
          int message = negative ^ (rest[e] < 0) ? -size : size;
          fresh[(l * degree + e) * z + r] = message;
          belief[bit[e]] = rest[e] + message;
        }
      }
  }
}

agent Decide(int bits, int data, int bytes = (data + 7) / 8) {
  interface {
    in<int8_t> input;
    out<uint8_t> output;
    spec { input[bits]; output[bytes] };
  }
  void start() exchange(input belief[bits], output y[bytes]) {
    for (int i = 0; i < data; i++) y[i / 8] |= (belief[i] < 0) << i % 8;
  }
}

subgraph root(int z = 75, int columns = 24, int layers = 12, int degree = 7, int passes = 8) {
  map {
    int bits = columns * z, edges = layers * degree * z;
    agent last = new Begin(bits, edges), sink = new Sink<int8_t>(edges);
    chain(new StreamReader<int8_t>("-", bits), last);
    for (int p = 0; p < passes; p++) {
      agent pass = new Pass(z, columns, layers, degree);
      chain(last, pass);
      connect(last.messages, pass.earlier);
      last = pass;
    }
    connect(last.messages, sink.input);
    chain(last, new Decide(bits, (columns - layers) * z), new StreamWriter<uint8_t>("-", 1));
  }
}
