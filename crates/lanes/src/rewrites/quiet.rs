//! Finds the floats that cannot be signalling NaNs: arithmetic makes none, so only one from memory can be.

use sigmac_kernel::intrinsic::BITS;
use sigmac_kernel::value::to_float;
use sigmac_kernel::walk::{Variables, each_statement};
use sigmac_kernel::{Expression, Statement};

use crate::liveness::exposed;

/// The variables that may hold one.
pub struct Signalling(Variables);

impl Signalling {
    pub fn of(block: &[Statement]) -> Self {
        let mut found = Self(exposed(block));
        loop {
            let known = found.0.len();
            each_statement(block, &mut |statement| match statement {
                Statement::Assign(variable, value) if found.may_be(value) => _ = found.0.insert(*variable),
                _ => {}
            });
            if found.0.len() == known {
                return found;
            }
        }
    }

    pub fn may_be(&self, value: &Expression) -> bool {
        match value {
            _ if !value.scalar().is_float() => false,
            Expression::Constant(scalar, bits) => to_float(*scalar, *bits).is_nan(),
            Expression::Variable(_, variable) => self.0.contains(variable),
            Expression::Load(..) => true,
            Expression::Call(_, name, _) if **name == *BITS => true,
            // Some only move bits, as `fabs` does.
            Expression::Call(_, _, arguments) => arguments.iter().any(|argument| self.may_be(argument)),
            Expression::Unary(_, operand) => self.may_be(operand),
            Expression::Select(_, then, otherwise) => self.may_be(then) || self.may_be(otherwise),
            Expression::Binary(..) | Expression::Compare(..) | Expression::Cast(..) => false,
        }
    }
}
