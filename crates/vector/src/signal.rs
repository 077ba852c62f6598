//! The integer operations of signal code, for which C has only idioms.
//!
//! Each is given once, by its `meaning` in exact arithmetic. That is the pattern by which `lanes` finds it, what
//! `verify` computes, and the C that stands in where a processor lacks the instruction.

use std::ops::{Add, Mul, Shr, Sub};

use sigmac_kernel::build::{binary, cast, integer, maximum, minimum};
use sigmac_kernel::range::Range;
use sigmac_kernel::value::integer_of;
use sigmac_kernel::{BinaryOperator, Expression, Scalar};

use crate::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    SaturatingAdd,
    SaturatingSubtract,
    RoundingAverage,
    Average,
    AbsoluteDifference,
    Absolute,
    /// The product of two fractions, such as Q15 numbers, rounded. That of -1 and -1 wraps.
    RoundingMultiply,
    SaturatingRoundingMultiply,
    MultiplyHigh,
    WideningMultiply,
    EvenMultiply,
    DotProduct,
    SumOfDifferences,
    SaturatingNarrow,
    SaturatingNarrowToUnsigned,
}

/// Arithmetic on integers of any size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    Operand(usize),
    Constant(i64),
    Binary(BinaryOperator, Box<Term>, Box<Term>),
    Absolute(Box<Term>),
    /// The nearest value of that type.
    Saturate(Scalar, Box<Term>),
}

impl Signal {
    /// In the order in which they are looked for.
    pub const ALL: [Self; 15] = [
        Self::SaturatingAdd,
        Self::SaturatingSubtract,
        Self::RoundingAverage,
        Self::Average,
        Self::AbsoluteDifference,
        Self::Absolute,
        Self::RoundingMultiply,
        Self::SaturatingRoundingMultiply,
        Self::MultiplyHigh,
        Self::WideningMultiply,
        Self::EvenMultiply,
        Self::DotProduct,
        Self::SumOfDifferences,
        Self::SaturatingNarrow,
        Self::SaturatingNarrowToUnsigned,
    ];

    /// For operands of that type, which has at most 32 bits. The result is this, wrapped to its type.
    pub fn meaning(self, scalar: Scalar) -> Term {
        let (a, b, bits) = (Term::Operand(0), Term::Operand(1), 8 * scalar.bytes() as i64);
        let saturate = |term| Term::Saturate(self.result(scalar), Box::new(term));
        let absolute = |term| Term::Absolute(Box::new(term));
        let round = |product: Term| (product + Term::Constant(1 << (bits - 2))) >> (bits - 1);
        match self {
            Self::SaturatingAdd => saturate(a + b),
            Self::SaturatingSubtract => saturate(a - b),
            Self::RoundingAverage => (a + b + Term::Constant(1)) >> 1,
            Self::Average => (a + b) >> 1,
            Self::AbsoluteDifference | Self::SumOfDifferences => absolute(a - b),
            Self::Absolute => absolute(a),
            Self::RoundingMultiply => round(a * b),
            Self::SaturatingRoundingMultiply => saturate(round(a * b)),
            Self::MultiplyHigh => (a * b) >> bits,
            Self::WideningMultiply | Self::EvenMultiply | Self::DotProduct => a * b,
            Self::SaturatingNarrow | Self::SaturatingNarrowToUnsigned => saturate(a),
        }
    }

    pub fn result(self, scalar: Scalar) -> Scalar {
        let sized = |bytes| integer_of(bytes, scalar.is_signed());
        match self {
            Self::AbsoluteDifference | Self::Absolute => scalar.unsigned(),
            Self::WideningMultiply | Self::EvenMultiply | Self::DotProduct => sized(2 * scalar.bytes()),
            Self::SumOfDifferences => integer_of(8 * scalar.bytes(), false),
            Self::SaturatingNarrow => sized(scalar.bytes() / 2),
            Self::SaturatingNarrowToUnsigned => sized(scalar.bytes() / 2).unsigned(),
            _ => scalar,
        }
    }

    pub fn shape(self) -> Shape {
        match self {
            Self::EvenMultiply => Shape::Evens,
            Self::DotProduct => Shape::Sum(2),
            Self::SumOfDifferences => Shape::Sum(8),
            Self::SaturatingNarrow | Self::SaturatingNarrowToUnsigned => Shape::Packed,
            _ => Shape::Lanes,
        }
    }
}

impl Term {
    pub fn operands(&self) -> usize {
        match self {
            Self::Operand(index) => index + 1,
            Self::Constant(_) => 0,
            Self::Binary(_, left, right) => left.operands().max(right.operands()),
            Self::Absolute(term) | Self::Saturate(_, term) => term.operands(),
        }
    }

    /// Computed in the type `wide`.
    pub fn to_expression(&self, wide: Scalar, operands: &[Expression]) -> Expression {
        let of = |term: &Self| term.to_expression(wide, operands);
        match self {
            Self::Operand(index) => cast(wide, operands[*index].clone()),
            Self::Constant(value) => integer(wide, *value),
            Self::Binary(operator, left, right) => binary(*operator, of(left), of(right)),
            Self::Absolute(term) => {
                maximum(of(term), binary(BinaryOperator::Subtract, integer(wide, 0), of(term)))
            }
            Self::Saturate(scalar, term) => {
                let Range { low, high } = Range::of_type(*scalar);
                maximum(minimum(of(term), integer(wide, high as i64)), integer(wide, low as i64))
            }
        }
    }

    fn binary(self, operator: BinaryOperator, other: Self) -> Self {
        Self::Binary(operator, Box::new(self), Box::new(other))
    }
}

impl Add for Term {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.binary(BinaryOperator::Add, other)
    }
}

impl Sub for Term {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.binary(BinaryOperator::Subtract, other)
    }
}

impl Mul for Term {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        self.binary(BinaryOperator::Multiply, other)
    }
}

impl Shr<i64> for Term {
    type Output = Self;
    fn shr(self, count: i64) -> Self {
        self.binary(BinaryOperator::ShiftRight, Self::Constant(count))
    }
}
