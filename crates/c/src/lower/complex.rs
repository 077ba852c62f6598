//! Lowers `float _Complex` and `double _Complex` as pairs of numbers, with the arithmetic that C compilers give them.
//!
//! A real operand stays real, so it touches only the parts that it must. A product whose parts are both NaN is made
//! again by the C library, which recovers infinities; so is every quotient by a complex number.

use sigmac_kernel::intrinsic::{PRODUCT, QUOTIENT, RARELY};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Scalar, UnaryOperator};

use super::address::Pointer;
use super::build::{and, binary, cast, compare, int, number, select, truth, unary};
use super::{Lowered, Lowerer, Value};
use crate::{ExpressionId, ExpressionKind, TypeId, TypeKind};

/// The real part, and the imaginary one.
pub type Parts = [Expression; 2];

impl Lowerer<'_> {
    pub(super) fn part_type(&self, ty: TypeId) -> Option<Scalar> {
        if let TypeKind::Complex(part) = self.types()[ty].kind { Some(part) } else { None }
    }

    pub(super) fn load_complex(&mut self, from: &Pointer, part: Scalar) -> Lowered<Value> {
        Ok(Value::Complex([self.load_number(from, part)?, self.load_number(&from.at(part.bytes()), part)?]))
    }

    pub(super) fn store_complex(&mut self, to: &Pointer, parts: Parts) -> Lowered<()> {
        let (to, [real, imaginary]) = (self.settle_pointer("to", to.clone()), self.settle_parts(parts));
        let second = to.at(real.scalar().bytes());
        self.store_number(&to, real)?;
        self.store_number(&second, imaginary)
    }

    pub(super) fn settle_parts(&mut self, [real, imaginary]: Parts) -> Parts {
        [self.settle("real", real), self.settle("imaginary", imaginary)]
    }

    pub(super) fn as_parts(&self, value: Value, part: Scalar) -> Lowered<Parts> {
        Ok(match value {
            Value::Complex(parts) => parts.map(|it| cast(part, it)),
            _ => [cast(part, self.as_number(value)?), number(part, 0)],
        })
    }

    /// The operand of complex arithmetic as it was written, if that is a real number.
    pub(super) fn as_written(&self, operand: ExpressionId) -> ExpressionId {
        match self.node(operand).kind {
            ExpressionKind::Convert(inner) if self.unit().widened_to_complex.contains(&operand) => inner,
            _ => operand,
        }
    }

    /// At least one operand is complex.
    pub(super) fn complex_arithmetic(
        &mut self,
        operator: BinaryOperator,
        left: Value,
        right: Value,
        part: Scalar,
    ) -> Lowered<Value> {
        use BinaryOperator::*;
        let are_complex = [&left, &right].map(|it| matches!(it, Value::Complex(_)));
        let (left, right) = (self.as_parts(left, part)?, self.as_parts(right, part)?);
        let ([a, b], [c, d]) = (self.settle_parts(left), self.settle_parts(right));
        let of =
            |operator, left: &Expression, right: &Expression| binary(operator, left.clone(), right.clone());
        let from_library = |name: &str| {
            [0, 1].map(|which| {
                Expression::Call(
                    part,
                    name.into(),
                    vec![a.clone(), b.clone(), c.clone(), d.clone(), int(which)],
                )
            })
        };
        Ok(Value::Complex(match (operator, are_complex) {
            (Add | Subtract, [true, true]) => [of(operator, &a, &c), of(operator, &b, &d)],
            (Add | Subtract, [true, false]) => [of(operator, &a, &c), b],
            (Add, _) => [of(Add, &a, &c), d],
            (Subtract, _) => [of(Subtract, &a, &c), unary(UnaryOperator::Negate, d)],
            (Multiply | Divide, [true, false]) => [of(operator, &a, &c), of(operator, &b, &c)],
            (Multiply, [false, true]) => [of(Multiply, &a, &c), of(Multiply, &a, &d)],
            _ if [&a, &b, &c, &d].iter().all(|it| matches!(it, Expression::Constant(..))) => {
                return self.refuse(
                    "multiplies or divides complex constants, which C compilers round in their own ways",
                );
            }
            (Multiply, _) => {
                let real = binary(Subtract, of(Multiply, &a, &c), of(Multiply, &b, &d));
                let imaginary = binary(Add, of(Multiply, &a, &d), of(Multiply, &b, &c));
                let ([real, imaginary], [first, second]) =
                    (self.settle_parts([real, imaginary]), from_library(PRODUCT));
                let is_nan = |part: &Expression| compare(Comparison::NotEqual, part.clone(), part.clone());
                let is_lost = Expression::Call(
                    Scalar::I32,
                    RARELY.into(),
                    vec![and(is_nan(&real), is_nan(&imaginary))],
                );
                [select(is_lost.clone(), first, real), select(is_lost, second, imaginary)]
            }
            _ => from_library(QUOTIENT),
        }))
    }

    /// `~` is the conjugate.
    pub(super) fn complex_unary(operator: UnaryOperator, [real, imaginary]: Parts) -> Value {
        let real = if operator == UnaryOperator::Negate { unary(operator, real) } else { real };
        Value::Complex([real, unary(UnaryOperator::Negate, imaginary)])
    }

    /// An `I32`.
    pub(super) fn differ([a, b]: Parts, [c, d]: Parts) -> Expression {
        select(compare(Comparison::NotEqual, a, c), int(1), truth(compare(Comparison::NotEqual, b, d)))
    }

    /// `None` unless it is one of `<complex.h>` that only takes the parts apart or puts them together.
    pub(super) fn call_complex(
        &mut self,
        name: &str,
        arguments: &[ExpressionId],
        ty: TypeId,
    ) -> Lowered<Option<Value>> {
        let stem = name.strip_suffix('f').unwrap_or(name);
        if !matches!(stem, "complex" | "creal" | "cimag" | "conj" | "cabs" | "carg") {
            return Ok(None);
        }
        let Some(part) = self.part_type(ty).or(self.types().scalar(ty).filter(|it| it.is_float())) else {
            return Ok(None);
        };
        let library = |name: &str, operands: Parts| {
            let suffix = if part == Scalar::F32 { "f" } else { "" };
            Value::Number(Expression::Call(part, format!("__builtin_{name}{suffix}").into(), operands.into()))
        };
        Ok(match (stem, &self.arguments(arguments)?[..]) {
            ("complex", [Value::Number(real), Value::Number(imaginary)]) => {
                Some(Value::Complex([real, imaginary].map(|it| cast(part, it.clone()))))
            }
            (_, [only]) => {
                let [real, imaginary] = self.as_parts(only.clone(), part)?;
                Some(match stem {
                    "creal" => Value::Number(real),
                    "cimag" => Value::Number(imaginary),
                    "cabs" => library("hypot", [real, imaginary]),
                    "carg" => library("atan2", [imaginary, real]),
                    _ => Self::complex_unary(UnaryOperator::Complement, [real, imaginary]),
                })
            }
            _ => None,
        })
    }
}
