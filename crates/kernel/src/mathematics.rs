//! The functions of `<math.h>` and `<complex.h>` that only the C library may evaluate.
//!
//! Their results are not fixed to the last bit, or to the sign of a zero. A C compiler that knows an argument would use
//! arithmetic of its own, and what it knows depends on the plan.

const LEFT_TO_THE_LIBRARY: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 \
    fmax fmin hypot j0 j1 jn lgamma log log10 log1p log2 pow sin sincos sinh tan tanh tgamma y0 y1 yn \
    cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp clog cpow csin csinh csqrt ctan ctanh";

/// For `double`, `float` and `long double`.
const SUFFIXES: [&str; 3] = ["", "f", "l"];

pub fn library_functions() -> impl Iterator<Item = String> {
    LEFT_TO_THE_LIBRARY
        .split_ascii_whitespace()
        .flat_map(|name| SUFFIXES.map(|suffix| format!("{name}{suffix}")))
}

pub fn is_library_function(name: &str) -> bool {
    let is_form_of = |stem| name.strip_prefix(stem).is_some_and(|suffix| SUFFIXES.contains(&suffix));
    LEFT_TO_THE_LIBRARY.split_ascii_whitespace().any(is_form_of)
}
