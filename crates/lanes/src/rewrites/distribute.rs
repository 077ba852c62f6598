//! Cuts a serial loop into blocks of passes, and gives its stateless parts loops of their own within each block.
//!
//! ```text
//! for t { x = f(in[t]); s = s * a + x; out[t] = g(s); }
//!     =>    for block { for t { xs[t] = f(in[t]); }  for t { s = s * a + xs[t]; ss[t] = s; }  for t { out[t] = g(ss[t]); } }
//! ```
//! A part that is a loop over stateful instances is then ready for `interchange` or `skew`.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::{add, as_integer, load, long, multiply, new_memory, place};
use sigmac_kernel::range::Ranges;
use sigmac_kernel::walk::{Variables, assigned, each_place_mut, memories, variables, written};
use sigmac_kernel::{Expression, Kernel, Loop, MemoryId, Statement, Storage};

use super::blocks::{Blocks, FEWEST_PASSES};
use super::promote::promote_within_passes;
use super::unroll::{SHORT, unroll};
use super::{Context, replace_loops};
use crate::dependence::{carried_memories, carried_variables};
use crate::liveness::{exposed, step_back};

/// What the parts hand each other stays in the first cache.
const BLOCK_BYTES: i64 = 24 << 10;
const MOST_PASSES: i64 = 2048;

pub fn distribute(kernel: &mut Kernel, context: &Context) -> bool {
    let is_instances = |each: &Loop, outer: Option<&Loop>| {
        let state = state(each, outer);
        // A delay line moves its state from one element to another.
        !state.is_empty() && carried_memories(each, &Ranges::default()).is_disjoint(&state)
    };
    unroll(kernel, context, &|each, passes, outer| {
        passes > SHORT || (passes >= 3 && is_instances(each, outer))
    });
    promote_within_passes(kernel, context);
    let changed = replace_loops(kernel, &mut cut);
    if changed {
        context.simplify(kernel);
    }
    changed
}

/// What the loop writes, and the loop around it carries from pass to pass.
fn state(each: &Loop, outer: Option<&Loop>) -> BTreeSet<MemoryId> {
    outer.map(|outer| &carried_memories(outer, &Ranges::default()) & &written(&each.body)).unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Stateless,
    Serial,
    /// Serial, with a loop inside.
    Instances,
}

/// The runs of statements that can have loops of their own.
fn parts(each: &Loop, body: &[Statement], live: &Variables) -> Vec<(Range<usize>, Kind)> {
    let (state, carried) = (carried_memories(each, &Ranges::default()), carried_variables(each, live));
    // The links of a chain of instances stay with what feeds and drains them.
    let mut tying = state.clone();
    for statement in body {
        if let Statement::For(inner) = statement
            && !memories(&inner.body).is_disjoint(&state)
        {
            tying.extend(carried_memories(inner, &Ranges::default()));
        }
    }
    let ties = |at: usize| {
        let own = &body[at..=at];
        (&memories(own) & &tying, &variables(own) & &carried)
    };
    let ties = (0..body.len()).map(ties).collect_vec();
    let mut found: Vec<(Range<usize>, Kind)> = Vec::new();
    let mut start = 0;
    while start < body.len() {
        let (mut at, mut end) = (start, start + 1);
        while at < end {
            let (memories, variables) = &ties[at];
            let last = ties
                .iter()
                .rposition(|other| !other.0.is_disjoint(memories) || !other.1.is_disjoint(variables));
            (at, end) = (at + 1, end.max(last.map_or(0, |last| last + 1)));
        }
        let kind = match &ties[start] {
            (memories, variables) if memories.is_empty() && variables.is_empty() => Kind::Stateless,
            _ if body[start..end].iter().any(|statement| matches!(statement, Statement::For(_))) => {
                Kind::Instances
            }
            _ => Kind::Serial,
        };
        match &mut found[..] {
            [.., (last, same)] if *same == kind && kind != Kind::Instances => last.end = end,
            // Recurrences in one loop hide each other's latency, and a little work between them.
            [.., (last, Kind::Serial), (between, Kind::Stateless)]
                if kind == Kind::Serial && sigmac_kernel::walk::size(&body[between.clone()]) < 16 =>
            {
                last.end = end;
                found.pop();
            }
            _ => found.push((start..end, kind)),
        }
        start = end;
    }
    found
}

fn cut(kernel: &mut Kernel, each: &Loop, live: &Variables) -> Option<Vec<Statement>> {
    if !Blocks::fits(each) {
        return None;
    }
    let mut sizes = FxHashMap::default();
    let mut body = Vec::new();
    for statement in &each.body {
        match statement {
            Statement::Allocate(memory, size) => _ = sizes.insert(*memory, as_integer(size)?),
            _ => body.push(statement.clone()),
        }
    }
    let parts = parts(each, &body, live);
    if parts.iter().all(|(_, kind)| *kind == Kind::Stateless) || matches!(parts[..], [(_, Kind::Serial)]) {
        return None;
    }

    let blocks = Blocks::new(kernel, each);
    let here = blocks.pass.clone();
    let mut pieces = parts.iter().map(|(range, _)| body[range.clone()].to_vec()).collect_vec();
    let mut buffers = Vec::new();
    for (&memory, &size) in sizes.iter().sorted() {
        match pieces.iter().positions(|piece| memories(piece).contains(&memory)).collect_vec()[..] {
            [] => {}
            [only] => pieces[only].insert(0, Statement::Allocate(memory, long(size))),
            _ => {
                buffers.push((memory, size));
                for piece in &mut pieces {
                    each_place_mut(piece, &mut |place| {
                        if place.memory == memory {
                            place.offset = add(place.offset.clone(), multiply(here.clone(), long(size)));
                        }
                    });
                }
            }
        }
    }
    let carried = carried_variables(each, live);
    for variable in assigned(&body).difference(&carried).copied() {
        let scalar = kernel.variables[variable].scalar;
        let offset = multiply(here.clone(), long(scalar.bytes() as i64));
        let mut buffer = None;
        for (index, (range, _)) in parts.iter().enumerate() {
            let (own, later) = (&body[range.clone()], &body[range.end..]);
            let is_handed_on = assigned(own).contains(&variable) && exposed(later).contains(&variable);
            let mut needed = if is_handed_on { Variables::from([variable]) } else { Variables::new() };
            own.iter().rev().for_each(|statement| step_back(statement, &mut needed));
            if let Some(buffer) = buffer.filter(|_| needed.contains(&variable)) {
                pieces[index].insert(0, Statement::Assign(variable, load(scalar, buffer, offset.clone())));
            }
            if is_handed_on {
                let memory = new_memory(kernel, &kernel.variables[variable].name.clone(), Storage::Local);
                pieces[index].push(Statement::Store(
                    place(memory, offset.clone()),
                    Expression::Variable(scalar, variable),
                ));
                buffers.push((memory, scalar.bytes() as i64));
                buffer = Some(memory);
            }
        }
    }
    let bytes: i64 = buffers.iter().map(|(_, size)| size).sum();
    let most = 1 << (BLOCK_BYTES / bytes.max(1)).clamp(FEWEST_PASSES, MOST_PASSES).ilog2();
    if bytes * most > 16 * BLOCK_BYTES {
        return None;
    }

    let mut inner =
        buffers.iter().map(|&(memory, size)| Statement::Allocate(memory, long(size * most))).collect_vec();
    for (piece, (_, kind)) in pieces.into_iter().zip(&parts) {
        inner.push(Statement::For(blocks.part(piece, *kind == Kind::Stateless)));
    }
    Some(blocks.around(most, inner))
}
