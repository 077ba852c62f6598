//! Makes the last inner loop of a serial loop's pass together with the first of the next pass, so that an adaptive
//! filter updates each weight as it uses it.
//!
//! ```text
//! for s { for t { e += w[t] * x[s + t]; } g = f(e); for t { w[t] += g * x[s + t]; } }
//!     =>    … for s from 1 { for t { w[t] += g * x[s - 1 + t]; e += w[t] * x[s + t]; } g = f(e); } …
//! ```

use itertools::Itertools;
use sigmac_kernel::build::{add, compare, integer, read};
use sigmac_kernel::range::Ranges;
use sigmac_kernel::walk::{
    any_statement, assigned, expressions, has_load, has_loop, may_trap, memories, mentions_any, substitute,
    variables, written,
};
use sigmac_kernel::{Comparison, Kernel, Loop, Statement};

use super::fuse::join;
use super::{Context, replace_loops};
use crate::dependence::is_parallel;

pub fn rotate(kernel: &mut Kernel, context: &Context) -> bool {
    let changed = replace_loops(kernel, &mut |kernel, each, _| rotated(kernel, each));
    if changed {
        context.simplify(kernel);
    }
    changed
}

/// Whether it makes no difference which comes first.
fn commute(one: &[Statement], other: &[Statement]) -> bool {
    let disturbs = |one: &[Statement], other: &[Statement]| {
        !written(one).is_disjoint(&memories(other)) || !assigned(one).is_disjoint(&variables(other))
    };
    !disturbs(one, other) && !disturbs(other, one)
}

fn rotated(kernel: &mut Kernel, each: &Loop) -> Option<Vec<Statement>> {
    let (body, scalar) = (&each.body, each.start.scalar());
    let (first, last) =
        body.iter().positions(|it| has_loop(std::slice::from_ref(it))).minmax().into_option()?;
    let (Statement::For(opening), Statement::For(closing)) = (&body[first], &body[last]) else { return None };
    let is_fixed = |it: &Statement| {
        matches!(it, Statement::Allocate(..) | Statement::Opaque(..) | Statement::Blame(_))
            || expressions(it).into_iter().any(may_trap)
    };
    let is_fit = first < last
        && each.step == 1
        && scalar.is_signed()
        && Ranges::default().of(&each.start).is_moderate()
        && [&each.start, &each.end].iter().all(|bound| !has_load(bound) && !mentions_any(bound, &assigned(body)))
        && !any_statement(body, &is_fixed)
        && !is_parallel(each)
        // The first loop waits for its own results, and the last can fill that time.
        && !is_parallel(opening)
        && is_parallel(closing);
    let (head, late, tail) = (&body[..first], &body[last..=last], &body[last + 1..]);
    (is_fit && commute(late, tail) && commute(late, head)).then_some(())?;

    let (counter, one) = (read(kernel, each.counter), integer(scalar, 1));
    let at = |block: &[Statement], pass| {
        let mut block = block.to_vec();
        substitute(&mut block, each.counter, &pass);
        block
    };
    let Statement::For(earlier) = at(late, add(counter, integer(scalar, -1))).pop()? else { return None };
    let both = join(kernel, &earlier, opening)?;
    let middle = [&body[first + 1..last], tail].concat();
    let steady = Loop {
        start: add(each.start.clone(), one),
        body: [head, &[Statement::For(both)], &middle].concat(),
        ..each.clone()
    };
    let whole = [
        at(&[&body[..=first], &middle].concat(), each.start.clone()),
        vec![Statement::For(steady)],
        at(late, add(each.end.clone(), integer(scalar, -1))),
    ];
    Some(vec![Statement::If(
        compare(Comparison::Less, each.start.clone(), each.end.clone()),
        whole.concat(),
        Vec::new(),
    )])
}
