//! Unroll-and-jam: makes several passes of an independent loop share their inner loops, and so their loads.
//!
//! ```text
//! for i { s = 0; for k { s += a[i][k] * b[k]; } }
//!     =>    for i by 2 { s = 0; t = 0; for k { s += a[i][k] * b[k]; t += a[i + 1][k] * b[k]; } }
//! ```

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::{add, binary, compare, integer, read};
use sigmac_kernel::walk::{allocated, any_statement, each_statement, has_loop, rename, size, substitute};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Kernel, Loop, Statement, VariableId};

const LARGEST_BODY: usize = 400;

pub fn is_promising(each: &Loop) -> bool {
    has_loop(&each.body)
        && size(&each.body) <= LARGEST_BODY
        && allocated(&each.body).is_empty()
        && !any_statement(&each.body, &|statement| {
            matches!(statement, Statement::Blame(_) | Statement::While(..))
        })
}

/// The variables that copies of a body add, each after its original.
type Twins = Vec<(VariableId, VariableId)>;

/// The body for `factor` passes from the counter on.
pub fn jam(kernel: &mut Kernel, each: &Loop, factor: usize) -> (Vec<Statement>, Twins) {
    let (copies, twins) = copies(kernel, each, factor);
    (fuse(&copies.iter().map(|copy| &copy[..]).collect_vec()), twins)
}

/// The body of each of those passes, with variables of its own.
pub fn copies(kernel: &mut Kernel, each: &Loop, factor: usize) -> (Vec<Vec<Statement>>, Twins) {
    let mut private = Vec::new();
    each_statement(&each.body, &mut |statement| {
        if let Statement::Assign(variable, _) = statement {
            private.push(*variable);
        }
    });
    let mut twins = Vec::new();
    let mut copies = vec![each.body.clone()];
    for pass in 1..factor {
        let twin = |&old: &VariableId| (old, kernel.variables.push(kernel.variables[old].clone()));
        let names: FxHashMap<_, _> = private.iter().unique().map(twin).collect();
        let mut copy = each.body.clone();
        rename(&mut copy, &|old| names.get(&old).copied().unwrap_or(old));
        let counter = read(kernel, each.counter);
        substitute(
            &mut copy,
            each.counter,
            &add(counter.clone(), integer(counter.scalar(), pass as i64 * each.step)),
        );
        twins.extend(names);
        copies.push(copy);
    }
    (copies, twins)
}

/// Interleaves blocks of one shape.
fn fuse(copies: &[&[Statement]]) -> Vec<Statement> {
    let mut fused = Vec::new();
    for at in 0..copies[0].len() {
        let row = copies.iter().map(|copy| &copy[at]).collect_vec();
        let loops = row
            .iter()
            .filter_map(|s| if let Statement::For(each) = s { Some(each) } else { None })
            .collect_vec();
        let branches = row
            .iter()
            .filter_map(|s| if let Statement::If(c, then, other) = s { Some((c, then, other)) } else { None })
            .collect_vec();
        if !loops.is_empty() && loops.iter().map(|each| (each.counter, &each.start, &each.end)).all_equal() {
            let body = fuse(&loops.iter().map(|each| &each.body[..]).collect_vec());
            fused.push(Statement::For(Loop { body, ..loops[0].clone() }));
        } else if let Some(&(condition, ..)) = branches.first() {
            let then = fuse(&branches.iter().map(|(_, then, _)| &then[..]).collect_vec());
            if branches.iter().all(|(other, ..)| *other == condition) {
                let otherwise = fuse(&branches.iter().map(|(.., otherwise)| &otherwise[..]).collect_vec());
                fused.push(Statement::If(condition.clone(), then, otherwise));
            } else {
                // Away from borders, all the passes take the same way.
                let holds = |condition: &Expression| {
                    compare(Comparison::NotEqual, condition.clone(), integer(condition.scalar(), 0))
                };
                let all = branches[1..]
                    .iter()
                    .fold(holds(condition), |all, (next, ..)| binary(BinaryOperator::And, all, holds(next)));
                fused.push(Statement::If(all, then, row.into_iter().cloned().collect()));
            }
        } else {
            fused.extend(row.into_iter().cloned());
        }
    }
    fused
}
