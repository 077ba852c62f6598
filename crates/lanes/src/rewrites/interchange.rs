//! Swaps a serial loop with the independent one inside it, so that each instance's state can stay in registers.
//!
//! ```text
//! for t { for i in 0..k { s[i] = f(s[i], in[t][i]); } }    =>    for i in 0..k { for t { s[i] = f(s[i], in[t][i]); } }
//! ```

use sigmac_kernel::build::as_integer;
use sigmac_kernel::range::Ranges;
use sigmac_kernel::walk::{Variables, any_node, any_statement, assigned, has_load, mentions_any, written};
use sigmac_kernel::{Expression, Kernel, Loop, Statement};

use super::blocks::Limits;
use super::{Context, replace_loops};
use crate::dependence::{carried_memories, carried_variables};

pub fn interchange(kernel: &mut Kernel, context: &Context) -> bool {
    let limits = Limits::of(kernel);
    let changed = replace_loops(kernel, &mut |_, steps, live| swap(steps, live, &limits).map(|it| vec![it]));
    if changed {
        context.simplify(kernel);
    }
    changed
}

fn swap(steps: &Loop, live: &Variables, limits: &Limits) -> Option<Statement> {
    let (Statement::For(instances), before) = steps.body.split_last()? else { return None };
    let (stored, changing) = (written(&instances.body), assigned(&steps.body));
    let is_stale =
        |node: &Expression| matches!(node, Expression::Load(_, place) if stored.contains(&place.memory));
    let is_legal = before
        .iter()
        .all(|it| matches!(it, Statement::Assign(_, value) if !any_node(value, &is_stale)))
        && as_integer(&instances.start).and(as_integer(&instances.end)).is_some()
        && [&steps.start, &steps.end].iter().all(|bound| !has_load(bound) && !mentions_any(bound, &changing))
        && !any_statement(&steps.body, &|it| matches!(it, Statement::Opaque(..) | Statement::Blame(_)))
        && carried_variables(steps, live).is_empty()
        && carried_variables(instances, &Variables::new()).is_empty();
    if !is_legal || carried_memories(steps, &Ranges::default()).is_empty() {
        return None;
    }
    let around = |end: Expression, independent| {
        let inner = Loop { body: [before, &instances.body].concat(), end, ..steps.clone() };
        Loop { body: vec![Statement::For(inner)], independent, ..instances.clone() }
    };
    carried_memories(&around(limits.furthest_end(steps), false), &Ranges::default())
        .is_empty()
        .then(|| Statement::For(around(steps.end.clone(), true)))
}
