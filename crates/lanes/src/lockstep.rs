//! Calls by which the lanes of a loop work together. A loop around them can only run as lanes.

use sigmac_kernel::intrinsic::is_call;
use sigmac_kernel::walk::{any_node, any_statement, expressions};
use sigmac_kernel::{Expression, Loop, Statement};

/// In each lane the first operand of the lane before; in lane 0 the second operand.
pub const SHIFT: &str = "sc_shift";
/// The operand of the last lane.
pub const LAST: &str = "sc_last";
/// The operand, as the condition of a block that runs once for all lanes.
pub const ONCE: &str = "sc_once";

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
