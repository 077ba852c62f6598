// A stream of one value, which may be live.
#pragma once

agent Constant<T>(live T value) {
  interface {
    out<T> output;
    spec { output };
  }
  void start() exchange(output y) { y = value; }
}
