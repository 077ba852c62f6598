//! Which variables may still be read, and the removal of what nobody reads.

use std::collections::BTreeSet;

use sigmac_kernel::walk::{Variables, add_reads, blocks, blocks_mut, each_access, expressions, may_trap};
use sigmac_kernel::{Kernel, Loop, MemoryId, Statement, Storage};

/// Turns the variables that are live after the statement into those that are live before it.
pub fn step_back(statement: &Statement, live: &mut Variables) {
    match statement {
        Statement::Assign(variable, _) => {
            live.remove(variable);
        }
        Statement::If(_, then, otherwise) => {
            let mut other = live.clone();
            then.iter().rev().for_each(|statement| step_back(statement, live));
            otherwise.iter().rev().for_each(|statement| step_back(statement, &mut other));
            live.extend(other);
        }
        Statement::For(each) => {
            live.extend(exposed(&each.body).into_iter().filter(|&read| read != each.counter))
        }
        Statement::While(_, body) => live.extend(exposed(body)),
        _ => {}
    }
    expressions(statement).into_iter().for_each(|expression| add_reads(expression, live));
}

/// The variables that the block may read before it has assigned them.
pub fn exposed(block: &[Statement]) -> Variables {
    let mut live = Variables::new();
    block.iter().rev().for_each(|statement| step_back(statement, &mut live));
    live
}

/// What is live at the end of the statement's blocks.
pub fn live_inside(statement: &Statement, after: &Variables) -> Variables {
    let mut live = after.clone();
    if !matches!(statement, Statement::If(..)) {
        step_back(statement, &mut live);
    }
    live
}

/// What is live after `target`, which is a loop somewhere in the block.
pub fn live_after(block: &[Statement], target: &Loop, mut live: Variables) -> Option<Variables> {
    for statement in block.iter().rev() {
        if matches!(statement, Statement::For(each) if std::ptr::eq(each, target)) {
            return Some(live);
        }
        for inner in blocks(statement) {
            if let Some(found) = live_after(inner, target, live_inside(statement, &live)) {
                return Some(found);
            }
        }
        step_back(statement, &mut live);
    }
    None
}

pub fn remove_dead_code(kernel: &mut Kernel) {
    loop {
        let mut unread: BTreeSet<MemoryId> = kernel.memories.indices().collect();
        unread.retain(|&memory| kernel.memories[memory].storage == Storage::Local);
        each_access(&kernel.body, &mut |place, scalar, writes| {
            if !writes || scalar.is_none() {
                unread.remove(&place.memory);
            }
        });
        if !sweep(&mut kernel.body, &mut Variables::new(), &unread) {
            return;
        }
    }
}

/// Returns whether it removed anything. A division stays where it may be what stops the program.
fn sweep(block: &mut Vec<Statement>, live: &mut Variables, unread: &BTreeSet<MemoryId>) -> bool {
    let mut changed = false;
    let mut kept = Vec::new();
    for mut statement in std::mem::take(block).into_iter().rev() {
        if !blocks(&statement).is_empty() {
            let inside = live_inside(&statement, live);
            for inner in blocks_mut(&mut statement) {
                changed |= sweep(inner, &mut inside.clone(), unread);
            }
        }
        let dead = match &statement {
            Statement::Assign(variable, value) => !live.contains(variable) && !may_trap(value),
            Statement::Store(place, _) => unread.contains(&place.memory),
            Statement::Allocate(memory, _) => unread.contains(memory),
            Statement::If(condition, then, otherwise) => {
                then.is_empty() && otherwise.is_empty() && !may_trap(condition)
            }
            Statement::For(each) => each.body.is_empty(),
            _ => false,
        };
        changed |= dead;
        if !dead {
            step_back(&statement, live);
            kept.push(statement);
        }
    }
    block.extend(kept.into_iter().rev());
    changed
}
