//! Scalar operations that C has no operator for, written as calls. Only rewrites make them.

use crate::build::cast;
use crate::{Expression, Scalar};

/// The operand's bits as another type of the same size.
pub const BITS: &str = "sc_bits";
/// The operand, as the condition of a choice or a branch whose first side is hardly ever taken.
pub const RARELY: &str = "sc_rarely";

pub fn is_call(expression: &Expression, name: &str) -> bool {
    matches!(expression, Expression::Call(_, called, _) if **called == *name)
}

/// The condition, if it is marked as rare.
pub fn rare(condition: &Expression) -> Option<&Expression> {
    match condition {
        Expression::Call(_, name, arguments) if **name == *RARELY => arguments.first(),
        _ => None,
    }
}

pub fn reinterpret(scalar: Scalar, operand: Expression) -> Expression {
    match operand {
        _ if operand.scalar().is_float() == scalar.is_float() => cast(scalar, operand),
        Expression::Constant(_, bits) => Expression::Constant(scalar, crate::value::wrap(scalar, bits)),
        _ => Expression::Call(scalar, BITS.into(), vec![operand]),
    }
}
