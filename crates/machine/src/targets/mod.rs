//! The targets, and what their tables share.

mod arm;
mod x86;

use sigmac_kernel::BinaryOperator::*;
use sigmac_kernel::Scalar::{self, *};
use sigmac_kernel::{Comparison, UnaryOperator};
use sigmac_vector::Operator::*;

use crate::assembly::Syntax;
use crate::core::{Unit, WIDE};
use crate::target::{Cost, Row, Target};

/// The first whose macros are defined is taken.
pub static TARGETS: [Target; 10] = [
    x86::AVX512,
    x86::AVX2,
    x86::SSE4,
    x86::SSE2,
    arm::NEON64,
    arm::NEON32,
    arm::HELIUM,
    arm::DSP,
    arm::ARM32,
    PLAIN,
];

const PLAIN: Target = Target {
    name: "plain",
    macros: &[],
    vector_bytes: 0,
    registers: 16,
    narrowest_insert: 4,
    floats: &[],
    core: &WIDE,
    syntax: Syntax::Arm("r"),
    tables: &[],
    shuffles: |shuffle| 2.0 * shuffle.lanes as f64,
};

const INTEGERS: &[Scalar] = &[I8, U8, I16, U16, I32, U32, I64, U64];
const UP_TO_16: &[Scalar] = &[I8, U8, I16, U16];
const UP_TO_32: &[Scalar] = &[I8, U8, I16, U16, I32, U32];
const OF_8: &[Scalar] = &[I8, U8];
const OF_16: &[Scalar] = &[I16, U16];
const OF_32: &[Scalar] = &[I32, U32];
const OF_64: &[Scalar] = &[I64, U64];
const FLOATS: &[Scalar] = &[F32, F64];

const LOGIC: Cost = Cost { unit: Unit::Logic, count: 1.0, latency: 1.0 };
const SHUFFLE: Cost = Cost { unit: Unit::Shuffle, count: 1.0, latency: 1.0 };
const ADD: Cost = Cost { unit: Unit::Add, count: 1.0, latency: 3.0 };
const MULTIPLY: Cost = Cost { unit: Unit::Multiply, count: 1.0, latency: 3.0 };
const DIVIDE: Cost = Cost { unit: Unit::Divide, count: 4.0, latency: 11.0 };

/// Stands for any comparison, and any conversion.
const COMPARE: sigmac_vector::Operator = Compare(Comparison::Equal);
const CONVERT: sigmac_vector::Operator = Convert(I32);

/// What every unit of 16 bytes or more does, and C compilers find.
const COMMON: &[Row] = &[
    Row::new(Binary(Add), INTEGERS, LOGIC),
    Row::new(Binary(Subtract), INTEGERS, LOGIC),
    Row::new(Binary(And), INTEGERS, LOGIC),
    Row::new(Binary(Or), INTEGERS, LOGIC),
    Row::new(Binary(Xor), INTEGERS, LOGIC),
    Row::new(Unary(UnaryOperator::Complement), INTEGERS, LOGIC),
    Row::new(Unary(UnaryOperator::Negate), INTEGERS, LOGIC),
    Row::new(Unary(UnaryOperator::Negate), FLOATS, LOGIC),
    Row::new(Binary(Multiply), UP_TO_32, MULTIPLY),
    Row::new(ByConstant(ShiftLeft, 0), INTEGERS, SHUFFLE),
    Row::new(ByConstant(ShiftRight, 0), INTEGERS, SHUFFLE),
    Row::new(ByConstant(Divide, 0), OF_16, MULTIPLY.times(2.0)),
    Row::new(ByConstant(Divide, 0), OF_32, MULTIPLY.times(4.0)),
    Row::new(ByConstant(Remainder, 0), OF_16, MULTIPLY.times(3.0)),
    Row::new(ByConstant(Remainder, 0), OF_32, MULTIPLY.times(5.0)),
    Row::new(COMPARE, UP_TO_32, LOGIC),
    Row::new(Blend, INTEGERS, LOGIC),
    Row::new(Binary(Add), FLOATS, ADD),
    Row::new(Binary(Subtract), FLOATS, ADD),
    Row::new(Binary(Multiply), FLOATS, MULTIPLY),
    Row::new(Binary(Divide), FLOATS, DIVIDE),
    Row::new(COMPARE, FLOATS, ADD),
    Row::new(CONVERT, FLOATS, ADD).to(&[I32, F32, F64]),
    Row::new(CONVERT, &[I32], ADD).to(FLOATS),
];
