//! Integer arithmetic at compile time.

use sigmac_kernel::{BinaryOperator, Scalar, UnaryOperator};

use crate::{ExpressionId, ExpressionKind, TypeKind, Unit};

/// Keeps the recursion within any thread's stack.
const DEEPEST: usize = 500;

impl Unit {
    /// The value of an integer expression made of literals, enumerators and sizes.
    pub fn constant(&self, id: ExpressionId) -> Option<i128> {
        self.constant_at(id, 0)
    }

    fn constant_at(&self, id: ExpressionId, depth: usize) -> Option<i128> {
        use ExpressionKind::*;
        let value = |id| if depth < DEEPEST { self.constant_at(id, depth + 1) } else { None };
        let expression = &self.expressions[id];
        let scalar = self.types.scalar(expression.ty).filter(|scalar| !scalar.is_float())?;
        let exact = match expression.kind {
            Integer(value) => value,
            Convert(operand) => value(operand)?,
            Unary(UnaryOperator::Negate, operand) => -value(operand)?,
            Unary(UnaryOperator::Complement, operand) => !value(operand)?,
            Not(operand) => (value(operand)? == 0).into(),
            Binary(operator, left, right) => apply(operator, value(left)?, value(right)?)?,
            Compare(comparison, left, right) => comparison.holds(value(left)?, value(right)?).into(),
            And(left, right) => (value(left)? != 0 && value(right)? != 0).into(),
            Or(left, right) => (value(left)? != 0 || value(right)? != 0).into(),
            Conditional(condition, then, otherwise) => {
                value(if value(condition)? != 0 { then } else { otherwise })?
            }
            _ => return None,
        };
        let is_bool = matches!(self.types[expression.ty].kind, TypeKind::Bool);
        Some(if is_bool { (exact != 0).into() } else { wrap(scalar, exact) })
    }
}

pub(crate) fn wrap(scalar: Scalar, value: i128) -> i128 {
    let spare = 128 - 8 * scalar.bytes();
    if scalar.is_signed() { value << spare >> spare } else { ((value as u128) << spare >> spare) as i128 }
}

/// Exact but for the bits above the 64th. `None` where C leaves it undefined in any type.
pub fn apply(operator: BinaryOperator, left: i128, right: i128) -> Option<i128> {
    let count = || u32::try_from(right).ok().filter(|&count| count < 64);
    match operator {
        BinaryOperator::Add => Some(left + right),
        BinaryOperator::Subtract => Some(left - right),
        BinaryOperator::Multiply => Some(left.wrapping_mul(right)),
        BinaryOperator::Divide => left.checked_div(right),
        BinaryOperator::Remainder => left.checked_rem(right),
        BinaryOperator::And => Some(left & right),
        BinaryOperator::Or => Some(left | right),
        BinaryOperator::Xor => Some(left ^ right),
        BinaryOperator::ShiftLeft => Some(left << count()?),
        BinaryOperator::ShiftRight => Some(left >> count()?),
    }
}
