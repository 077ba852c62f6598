// Convert<A, B>: from one type of number to another.
#pragma once
#include <math.h>

#include "internal/numbers.h"

// Gives the value of B that is nearest to each token. Unlike a cast, it rounds and saturates; a NaN becomes the integer 0.
agent Convert<A, B>(int n = 1) {
  interface {
    in<A> input;
    out<B> output;
    spec { input[n]; output[n] };
  }
  _Static_assert((SC_IS_REAL(A) || SC_MOST(A) > 0) && (SC_IS_REAL(B) || SC_MOST(B) > 0),
                 "Convert is for integers, float and double");
  B rounded(A x) {
    const B least = SC_LEAST(B), most = SC_MOST(B);
    // Where A holds every value of B, clamping first takes the fewest instructions.
    if (sizeof(B) < sizeof(A)) {
      const A same = x;
      x = x == same ? x : 0;
      x = x < (A)most ? x : (A)most;
      x = x > (A)least ? x : (A)least;
    }
    const A whole = SC_IS(A, float) ? (A)rintf((float)x) : (A)rint((double)x);
    if (sizeof(B) < sizeof(A)) return (B)whole;
    return whole >= (A)most ? most : whole > (A)least ? (B)whole : whole <= (A)least ? least : (B)0;
  }
  B clamped(A x) {
    const long long least_a = SC_LEAST(A), least_b = SC_LEAST(B);
    const unsigned long long most_a = SC_MOST(A), most_b = SC_MOST(B);
    const A least = (A)(least_a > least_b ? least_a : least_b), most = (A)(most_a < most_b ? most_a : most_b);
    const A raised = x < least ? least : x;
    return (B)(raised > most ? most : raised);
  }
  void start() exchange(input x[n], output y[n]) {
    for (int i = 0; i < n; i++) y[i] = SC_IS_REAL(B) ? (B)x[i] : SC_IS_REAL(A) ? rounded(x[i]) : clamped(x[i]);
  }
}
