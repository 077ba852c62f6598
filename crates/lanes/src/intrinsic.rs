//! Operations that only this crate's passes make, written as calls.

use sigmac_kernel::{Expression, Loop, Scalar, Statement};

use crate::build::cast;
use crate::walk::{any_node, any_statement, expressions};

/// The operand's bits as another type of the same size.
pub const BITS: &str = "sc_bits";
/// In each lane the first operand of the lane before; in lane 0 the second operand.
pub const SHIFT: &str = "sc_shift";
/// The operand of the last lane.
pub const LAST: &str = "sc_last";
/// The operand, as the condition of a block that runs once for all lanes.
pub const ONCE: &str = "sc_once";
/// The operand, as the condition of a choice whose first side is costly and hardly ever taken.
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

/// Whether the loop's passes must all run at once, as lanes, since a loop directly inside it makes them work together.
pub fn is_lockstep(each: &Loop) -> bool {
    each.body.iter().any(|inner| matches!(inner, Statement::For(inner) if inner.body.iter().any(joins_lanes)))
}

pub fn holds_lockstep(block: &[Statement]) -> bool {
    any_statement(block, &joins_lanes)
}

pub fn joins_lanes(statement: &Statement) -> bool {
    let joins = |node: &Expression| is_call(node, SHIFT) || is_call(node, ONCE);
    expressions(statement).into_iter().any(|value| any_node(value, &joins))
}
