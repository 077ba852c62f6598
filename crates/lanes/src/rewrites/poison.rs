//! Hides the operands of conditional conversions to integers, and of counts of zeros, from the C compiler.
//!
//! Lanes evaluate both sides of a choice. Clang gives `(int)INFINITY` or `__builtin_clz(0)` no value at all, and then none to the blend that
//! would have dropped it.
//!
//! ```text
//! y = x > limit ? (int)limit : (int)x;    =>    y = x > limit ? (int)(limit + zero) : (int)(x + zero);
//! ```

use sigmac_kernel::build::{add, cast};
use sigmac_kernel::range::passes;
use sigmac_kernel::walk::{blocks_mut, expressions_mut, operands_mut};
use sigmac_kernel::{Expression, Statement};

use crate::lockstep::is_lockstep;
use crate::vectorise::MOST_LANES;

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
    let operand = match expression {
        _ if !is_conditional => return,
        Expression::Cast(to, operand) if !to.is_float() && operand.scalar().is_float() => &mut **operand,
        Expression::Call(_, name, arguments) if name.contains("clz") || name.contains("ctz") => {
            &mut arguments[0]
        }
        _ => return,
    };
    *operand = add(operand.clone(), cast(operand.scalar(), zero.clone()));
}
