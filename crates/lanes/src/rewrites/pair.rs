//! Runs a sliding window's passes two at a time, the second some taps behind, so that each load serves both.
//!
//! ```text
//! for i { for t in 0..9 { s += h[t] * x[i + t]; } }
//!     =>    for i by 2 { s += h[0] * x[i]; for t in 1..9 { s += h[t] * x[i + t]; r += h[t - 1] * x[i + t]; } r += h[8] * x[i + 9]; }
//! ```

use sigmac_kernel::build::{as_integer, binary, integer, multiply, read, subtract};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Ranges, passes};
use sigmac_kernel::walk::{Variables, assigned, each_access, has_load, has_loop, mentions_any, substitute};
use sigmac_kernel::{BinaryOperator, Kernel, Loop, Statement, VariableId};

use super::promote::promote;
use super::unroll::unroll_short;
use super::{Context, jam, replace_loops};
use crate::dependence::{carried_memories, carried_variables};

pub fn pair_windows(kernel: &mut Kernel, context: &Context) -> bool {
    unroll_short(kernel, context);
    promote(kernel, context);
    let changed = replace_loops(kernel, &mut pair);
    if changed {
        context.simplify(kernel);
    }
    changed
}

fn pair(kernel: &mut Kernel, each: &Loop, live: &Variables) -> Option<Vec<Statement>> {
    let slides = each
        .body
        .iter()
        .any(|statement| matches!(statement, Statement::For(taps) if lag(each.counter, taps).is_some()));
    if !slides
        || each.step != 1
        || as_integer(&each.start) != Some(0)
        || !jam::is_promising(each)
        || has_load(&each.end)
        || mentions_any(&each.end, &assigned(&each.body))
        || !carried_variables(each, live).is_empty()
        || !carried_memories(each, &Ranges::default()).is_empty()
    {
        return None;
    }
    let (copies, _) = jam::copies(kernel, each, 2);
    let mut body = Vec::new();
    for (first, second) in copies[0].iter().zip(&copies[1]) {
        if let (Statement::For(ahead), Statement::For(behind)) = (first, second)
            && let Some(lag) = lag(each.counter, ahead).filter(|_| ahead.counter == behind.counter)
        {
            let bound = |bound| integer(ahead.start.scalar(), bound);
            let (start, end) = (as_integer(&ahead.start)?, as_integer(&ahead.end)?);
            let mut delayed = behind.body.clone();
            substitute(&mut delayed, ahead.counter, &subtract(read(kernel, ahead.counter), bound(lag)));
            let parts = [
                (start, start + lag, ahead.body.clone()),
                (start + lag, end, [ahead.body.clone(), delayed].concat()),
                (end - lag, end, behind.body.clone()),
            ];
            body.extend(parts.map(|(start, end, body)| {
                Statement::For(Loop { start: bound(start), end: bound(end), body, ..ahead.clone() })
            }));
        } else {
            body.extend([first.clone(), second.clone()]);
        }
    }
    let two = integer(each.end.scalar(), 2);
    let even = multiply(binary(BinaryOperator::Divide, each.end.clone(), two.clone()), two);
    Some(vec![
        Statement::For(Loop { end: even.clone(), step: 2, body, ..each.clone() }),
        Statement::For(Loop { start: even, ..each.clone() }),
    ])
}

/// How many taps further on a pass reads what the next one does.
fn lag(counter: VariableId, taps: &Loop) -> Option<i64> {
    let length = passes(taps)
        .filter(|_| taps.step == 1 && as_integer(&taps.start).is_some() && !has_loop(&taps.body))?;
    let mut found = None;
    each_access(&taps.body, &mut |place, _, writes| {
        if let Some((per_pass, rest)) = Linear::of(&place.offset).separate(counter).filter(|_| !writes)
            && let Some((per_tap, _)) = rest.separate(taps.counter)
            && per_pass.checked_rem(per_tap) == Some(0)
            && (1..=length / 4).contains(&(per_pass / per_tap))
        {
            found = Some(per_pass / per_tap);
        }
    });
    found
}
