// The analysis stage of a lossless audio coder: autocorrelation, Levinson's recursion, the residual and its Rice parameter.
// In: frames of `length` int16 samples. Out, as int16: `order` coefficients, the Rice parameter and `length` residuals.
#include <stdint.h>
#include <stdlib.h>

enum { MAX_ORDER = 16, SHIFT = 11 };
typedef struct { int16_t weight[MAX_ORDER]; } Predictor;

// Welch's window.
agent Taper(int length) {
  interface { in<int16_t> input; out<float> output; spec { input[length]; output[length] }; }
  float shape[length];
  map {
    for (int i = 0; i < length; i++) {
      double t = (2.0 * i - (length - 1)) / (length + 1);
      shape[i] = 1 - t * t;
    }
  }
  void start() exchange(input x[length], output y[length]) {
    for (int i = 0; i < length; i++) y[i] = x[i] * shape[i];
  }
}

agent Correlate(int length, int lag) {
  interface { in<float> input; out<float> output; spec { input[length]; output }; }
  void start() exchange(input x[length], output r) {
    float sum = 0;
    for (int i = lag; i < length; i++) sum += x[i] * x[i - lag];
    r = sum;
  }
}

agent Levinson(int order) {
  interface { in<float> input; out<Predictor> output; spec { input[order + 1]; output }; }
  void start() exchange(input r[order + 1], output p) {
    double a[MAX_ORDER] = {0}, old[MAX_ORDER], error = r[0] * 1.0001 + 1;
    for (int m = 0; m < order; m++) {
      double k = r[m + 1];
      for (int j = 0; j < m; j++) k -= a[j] * r[m - j];
      k /= error;
      for (int j = 0; j < m; j++) old[j] = a[j];
      for (int j = 0; j < m; j++) a[j] -= k * old[m - 1 - j];
      a[m] = k;
      error *= 1 - k * k;
    }
    for (int j = 0; j < order; j++) {
      double scaled = a[j] * (1 << SHIFT);
      p.weight[j] = scaled > 4095 ? 4095 : scaled < -4095 ? -4095 : (int)scaled;
    }
  }
}

// Prediction reaches back into the frame before. Residuals wrap, which a decoder undoes.
agent Residual(int length, int order) {
  interface {
    in<int16_t> input window(order);
    in<Predictor> predictor;
    out<int16_t> output;
    spec { input[length]; predictor; output[order + 1 + length] };
  }
  void start() exchange(input x[length], predictor p, output y[order + 1 + length]) {
    int total = 0, rice = 0;
    for (int i = 0; i < length; i++) {
      int guess = 0;
      for (int j = 0; j < order; j++) guess += p.weight[j] * x[order + i - 1 - j];
      int16_t miss = x[order + i] - (guess >> SHIFT);
      y[order + 1 + i] = miss;
      total += abs(miss);
    }
    while (length << rice < total) rice++;
    for (int j = 0; j < order; j++) y[j] = p.weight[j];
    y[order] = rice;
  }
}

subgraph root(int length = 1152, int order = 10) {
  map {
    if (order > MAX_ORDER) sc_fail("the order is at most %d", MAX_ORDER);
    agent both = new Dup<int16_t>(2, length), residual = new Residual(length, order);
    agent lags = new Dup<float>(order + 1, length), join = new Join<float>(order + 1, 1);
    chain(new StreamReader<int16_t>("-", length), both);
    chain(both.output[0], new Taper(length), lags);
    for (int lag = 0; lag <= order; lag++) chain(lags.output[lag], new Correlate(length, lag), join.input[lag]);
    chain(join, new Levinson(order), residual.predictor);
    chain(both.output[1], residual, new StreamWriter<int16_t>("-", order + 1 + length));
  }
}
