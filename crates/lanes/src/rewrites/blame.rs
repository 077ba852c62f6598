//! Keeps `Blame` only where something can fail before the next one.
//!
//! ```text
//! blame 3; y = x + 1; blame 4; z = y / n;    =>    y = x + 1; blame 4; z = y / n;
//! ```

use sigmac_kernel::Statement;
use sigmac_kernel::walk::{any_statement, blocks_mut, expressions, may_trap};

pub fn drop_needless_blame(block: &mut Vec<Statement>) {
    sweep(block, false);
}

/// Whether something may fail from the start of the block to the next `Blame`, given the same of its end.
fn sweep(block: &mut Vec<Statement>, mut may_fail: bool) -> bool {
    let mut kept = Vec::new();
    for mut statement in std::mem::take(block).into_iter().rev() {
        if matches!(statement, Statement::Blame(_)) && !std::mem::take(&mut may_fail) {
            continue;
        }
        let repeats = !matches!(statement, Statement::If(..));
        let after = may_fail || (repeats && any_statement(std::slice::from_ref(&statement), &fails));
        for inner in blocks_mut(&mut statement) {
            may_fail |= sweep(inner, after);
        }
        may_fail |= fails(&statement);
        kept.push(statement);
    }
    block.extend(kept.into_iter().rev());
    may_fail
}

fn fails(statement: &Statement) -> bool {
    match statement {
        Statement::Blame(_) => false,
        Statement::Opaque(..) => true,
        _ => expressions(statement).into_iter().any(may_trap),
    }
}
