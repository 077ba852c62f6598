//! Internal to sigmac: simplifies and analyses kernels, and turns loop nests into vector C.
//!
//! `compile` reads as the list of steps. It rewrites a nest into a few shapes (`passes`), writes each as C (`emit`),
//! and keeps the cheapest. No step changes a float's rounding, or touches memory beyond what the nest touches;
//! `interpret` says what a kernel means, and the tests hold the C against it.

pub mod build;
mod compile;
mod coverage;
mod dependence;
mod emit;
mod fold;
mod interpret;
mod intrinsic;
mod linear;
mod liveness;
mod offsets;
mod passes;
mod range;
mod simplify;
#[cfg(test)]
mod tests;
mod value;
pub mod walk;

use sigmac_kernel::{Kernel, VariableId};

pub use compile::compile;
pub use coverage::{Output, clear_unwritten};
pub use dependence::{Footprint, footprints, is_independent};
pub use interpret::{Buffer, Machine, Tokens, interpret};
pub use linear::Linear;
pub use passes::skew::longest_chain;
pub use range::passes;
pub use simplify::simplify;

/// What compiled bodies need in front of them, once in a translation unit. It has no directives.
pub const PRELUDE: &str = include_str!("lanes.h");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// 0 for scalar code only.
    pub vector_bytes: u64,
    pub vector_registers: u64,
    /// Whether GCC's x86 built-in functions of that width may be used: AVX-512 F, BW, DQ and VL; AVX2; or SSE2.
    pub x86: bool,
}

impl Target {
    pub const SCALAR: Self = Self { vector_bytes: 0, vector_registers: 16, x86: false };

    /// From the C compiler's predefined macros, as `cc -dM -E` prints them.
    pub fn from_macros(macros: &str) -> Self {
        let value = |name: &str| {
            macros
                .lines()
                .find_map(|line| line.strip_prefix("#define ")?.strip_prefix(name)?.strip_prefix(' '))
        };
        let has = |name: &str| value(name).is_some();
        let major = |name: &str| value(name).and_then(|text| text.trim().parse().ok()).unwrap_or(0);
        // Older compilers lack `__builtin_shufflevector` or `__builtin_convertvector`.
        let (vector_bytes, vector_registers) = if major("__GNUC__") < 12 && !has("__clang__") {
            return Self::SCALAR;
        } else if ["__AVX512F__", "__AVX512BW__", "__AVX512DQ__", "__AVX512VL__"].into_iter().all(has) {
            (64, 32)
        } else if has("__AVX2__") {
            (32, 16)
        } else if has("__SSE2__") {
            (16, 16)
        } else if has("__aarch64__") && has("__ARM_NEON") {
            (16, 32)
        } else {
            return Self::SCALAR;
        };
        // Clang names the built-in functions differently, and does well without them.
        Self { vector_bytes, vector_registers, x86: has("__SSE2__") && !has("__clang__") }
    }
}

/// What the C compiler with these predefined macros needs for nests, beside the flags that choose the machine.
pub fn compiler_flags(macros: &str) -> &'static [&'static str] {
    // GCC 12's partial redundancy elimination can crash on short vectors, and nests leave it nothing to find.
    if macros.contains("#define __GNUC__ ") && !macros.contains("#define __clang__ ") {
        &["-fno-tree-pre"]
    } else {
        &[]
    }
}

/// A kernel without ports or fields. Its variables `first` and `count`, both `I64`, have values on entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Nest {
    pub kernel: Kernel,
    pub first: VariableId,
    /// At least 1.
    pub count: VariableId,
    pub typical_count: u64,
}

impl Nest {
    fn entry_ranges(first: VariableId, count: VariableId) -> range::Ranges {
        // Centuries of steps, with room left for arithmetic on them.
        let (mut ranges, high) = (range::Ranges::default(), 1 << 61);
        ranges.0.extend([(first, range::Range { low: 0, high }), (count, range::Range { low: 1, high })]);
        ranges
    }
}

#[derive(Clone, Debug)]
pub struct Compiled {
    /// The inside of a function of the runtime's type `sc_nest`.
    pub body: String,
    pub scratch_bytes: u64,
    pub cycles_per_step: f64,
    /// Any count is correct, and multiples of this are efficient.
    pub preferred_steps: u64,
    pub description: String,
}
