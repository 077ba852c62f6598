//! Turns state that only remembers earlier inputs, such as a filter's delay line, into a buffer of those inputs.
//!
//! ```text
//! for t { x = in[t]; out[t] = x - last; last = x; }
//!     =>    for block { seen[0] = last; for t { seen[t + 1] = in[t]; } for t { out[t] = in[t] - seen[t]; } last = seen[n]; }
//! ```

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::{add, load, long, multiply, new_memory, place, read};
use sigmac_kernel::range::Ranges;
use sigmac_kernel::walk::{Variables, any_node, assigned, may_trap, memories, written};
use sigmac_kernel::{Expression, Kernel, Loop, Statement, Storage, VariableId};

use super::blocks::Blocks;
use super::promote::promote;
use super::unroll::{SHORT, unroll};
use super::{Context, replace_loops};
use crate::dependence::carried_memories;
use crate::liveness::{exposed, step_back};

const BLOCK: i64 = 512;
const MOST_LINES: usize = 8;

pub fn buffer_delays(kernel: &mut Kernel, context: &Context) -> bool {
    let uses_state = |each: &Loop, outer: Option<&Loop>| {
        outer.is_some_and(|outer| {
            !carried_memories(outer, &Ranges::default()).is_disjoint(&memories(&each.body))
        })
    };
    unroll(kernel, context, &|each, passes, outer| passes > SHORT && !uses_state(each, outer));
    promote(kernel, context);
    let changed = replace_loops(kernel, &mut |kernel, each, _| rewrite(kernel, each));
    if changed {
        context.simplify(kernel);
    }
    changed
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The value that this variable had when the pass began.
    Entry(VariableId),
    /// What the statement of this index computed, from no state.
    Input(usize),
    Other,
}

struct Line {
    /// The variables that hold an input 1, 2, … passes after it was made.
    taps: Vec<VariableId>,
    /// All that hold one when a pass ends, each with the same count for the next pass.
    holders: Vec<(VariableId, i64)>,
}

/// By the statement that makes the input.
fn lines(each: &Loop) -> BTreeMap<usize, Line> {
    let (state, stored) = (&exposed(&each.body) & &assigned(&each.body), written(&each.body));
    let mut origins: FxHashMap<_, _> =
        state.iter().map(|&variable| (variable, Origin::Entry(variable))).collect();
    for (at, statement) in each.body.iter().enumerate() {
        let has_state = |node: &Expression| match node {
            Expression::Variable(_, read) => !matches!(origins.get(read), None | Some(Origin::Input(_))),
            Expression::Load(_, place) => stored.contains(&place.memory),
            _ => false,
        };
        let origin = match statement {
            Statement::Assign(_, Expression::Variable(_, copied)) if origins.contains_key(copied) => {
                origins[copied]
            }
            Statement::Assign(_, value) if !any_node(value, &has_state) && !may_trap(value) => {
                Origin::Input(at)
            }
            _ => Origin::Other,
        };
        origins
            .extend(assigned(std::slice::from_ref(statement)).into_iter().map(|variable| (variable, origin)));
    }
    let mut found = BTreeMap::new();
    for &variable in &state {
        if let Origin::Input(at) = origins[&variable] {
            let next = |&earlier: &VariableId| {
                state.iter().copied().find(|later| origins[later] == Origin::Entry(earlier))
            };
            let taps: Vec<_> = std::iter::successors(Some(variable), next).collect();
            let sources = [Origin::Input(at)]
                .into_iter()
                .chain(taps.iter().map(|&tap| Origin::Entry(tap)))
                .collect_vec();
            let age = |holder: VariableId| {
                Some((holder, 1 + sources.iter().position(|source| *source == origins[&holder])? as i64))
            };
            found.insert(
                at,
                Line { taps, holders: assigned(&each.body).into_iter().filter_map(age).collect() },
            );
        }
    }
    found
}

fn rewrite(kernel: &mut Kernel, each: &Loop) -> Option<Vec<Statement>> {
    let lines =
        Blocks::fits(each).then(|| lines(each)).filter(|lines| (1..=MOST_LINES).contains(&lines.len()))?;
    let blocks = Blocks::new(kernel, each);
    let (mut before, mut reload, mut after) = (Vec::new(), Vec::new(), Vec::new());
    let (mut fill, mut needed) = (Vec::new(), Variables::new());
    for (at, statement) in each.body.iter().enumerate().rev() {
        let Statement::Assign(target, value) = statement else { continue };
        if let Some(line) = lines.get(&at) {
            let (scalar, depth) = (value.scalar(), line.taps.len() as i64);
            let memory = new_memory(kernel, "earlier", Storage::Local);
            let offset = |pass: Expression, back: i64| {
                multiply(add(pass, long(depth - back)), long(scalar.bytes() as i64))
            };
            before.push(Statement::Allocate(memory, offset(long(BLOCK), 0)));
            for (&variable, back) in line.taps.iter().zip(1..) {
                before.push(Statement::Store(place(memory, offset(long(0), back)), read(kernel, variable)));
                reload.push(Statement::Assign(
                    variable,
                    load(scalar, memory, offset(blocks.pass.clone(), back)),
                ));
            }
            for &(variable, back) in &line.holders {
                after.push(Statement::Assign(
                    variable,
                    load(scalar, memory, offset(blocks.length.clone(), back)),
                ));
            }
            fill.push(Statement::Store(place(memory, offset(blocks.pass.clone(), 0)), read(kernel, *target)));
            needed.insert(*target);
        }
        if needed.contains(target) {
            step_back(statement, &mut needed);
            fill.push(statement.clone());
        }
    }
    fill.reverse();
    // The first loop must leave other state as it is.
    let own: FxHashMap<_, _> = assigned(&fill)
        .into_iter()
        .map(|old| (old, kernel.variables.push(kernel.variables[old].clone())))
        .collect();
    sigmac_kernel::walk::rename(&mut fill, &|old| own.get(&old).copied().unwrap_or(old));
    let loops =
        [fill, [reload, each.body.clone()].concat()].map(|body| Statement::For(blocks.part(body, false)));
    Some(blocks.around(BLOCK, [before, loops.to_vec(), after].concat()))
}
