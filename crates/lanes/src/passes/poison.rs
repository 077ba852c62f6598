//! Hides the operands of conditional conversions to integers from the C compiler.
//!
//! Lanes evaluate both sides of a choice. Clang gives `(int)INFINITY` no value at all, and then none to the blend that
//! would have dropped it.
//!
//! ```text
//! y = x > limit ? (int)limit : (int)x;    =>    y = x > limit ? (int)(limit + zero) : (int)(x + zero);
//! ```

use sigmac_kernel::{Expression, Statement};

use crate::build::{add, cast};
use crate::emit::MOST_LANES;
use crate::intrinsic::is_lockstep;
use crate::range::passes;
use crate::walk::{blocks_mut, expressions_mut, operands_mut};

/// `zero` is an integer whose value the C compiler cannot know.
pub fn hide_conversions(block: &mut [Statement], zero: &Expression, is_conditional: bool) {
    for statement in block {
        let is_conditional = is_conditional || matches!(statement, Statement::While(..));
        expressions_mut(statement).into_iter().for_each(|value| visit(value, zero, is_conditional));
        // A short loop may leave lanes idle, with zeros in them.
        let may_idle =
            |each| passes(each).is_some_and(|passes| passes < MOST_LANES as i64 && passes.count_ones() > 1);
        let inside = match &*statement {
            Statement::For(each) => is_conditional || may_idle(each) || is_lockstep(each),
            _ => true,
        };
        blocks_mut(statement).into_iter().for_each(|inner| hide_conversions(inner, zero, inside));
    }
}

fn visit(expression: &mut Expression, zero: &Expression, is_conditional: bool) {
    let is_choice = matches!(expression, Expression::Select(..));
    for (at, operand) in operands_mut(expression).into_iter().enumerate() {
        visit(operand, zero, is_conditional || is_choice && at > 0);
    }
    if let Expression::Cast(to, operand) = expression
        && is_conditional
        && !to.is_float()
        && operand.scalar().is_float()
    {
        **operand = add((**operand).clone(), cast(operand.scalar(), zero.clone()));
    }
}
