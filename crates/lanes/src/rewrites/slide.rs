//! Computes once what the passes of a loop would each compute again as their window slides over it. The results lie side
//! by side in a buffer, whatever the stride of their operands. Integer totals over a window are built from partial ones.
//!
//! ```text
//! for t { for k in 0..9 { e += x[2 * (t + k)] * x[2 * (t + k)]; } }
//!     =>    for block { for j { b[j] = x[2 * j] * x[2 * j]; }  for t { for k in 0..9 { e += b[t + k]; } } }
//! ```

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use sigmac_kernel::build::{add, as_integer, cast, long, multiply, new_memory, place};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Range, Ranges, passes};
use sigmac_kernel::value::integer_of;
use sigmac_kernel::walk::{
    Variables, any_node, assigned, each_node, expressions_mut, has_load, may_trap, mentions, mentions_any,
    node_count, operands_mut, substitute, written,
};
use sigmac_kernel::{
    Expression, Kernel, Loop, MemoryId, Place, Scalar, Statement, Storage, Values, VariableId,
};

use super::blocks::Blocks;
use super::{Context, replace_loops};
use crate::dependence::{carried_variables, is_parallel};
use crate::liveness::{live_inside, step_back};
use crate::lockstep::holds_lockstep;
use crate::reduction::Reduction;

const LARGEST_TERM: usize = 120;
const NARROWEST_WINDOW: i64 = 3;
const WIDEST_WINDOW: i64 = 4096;
/// A partial total is of so many values, or partial totals, before it.
const RADIX: i64 = 4;
const NARROWEST_TOTAL: i64 = 12;
/// Of a loop over instances that is moved outside, so that each can have the buffers in turn.
const MOST_INSTANCES: i64 = 64;
/// The passes of a block. A serial loop can only lie inside lanes, which each have their own buffers.
const PARALLEL_BLOCK: i64 = 512;
const SERIAL_BLOCK: i64 = 64;

pub fn slide(kernel: &mut Kernel, context: &Context) -> bool {
    let changed = replace_loops(kernel, &mut buffer_windows);
    if changed {
        context.simplify(kernel);
    }
    changed
}

fn buffer_windows(kernel: &mut Kernel, each: &Loop, live: &Variables) -> Option<Vec<Statement>> {
    (Blocks::fits(each) && !holds_lockstep(&each.body)).then_some(())?;
    let is_free = is_parallel(each) && carried_variables(each, live).is_empty();
    if let [Statement::For(instances)] = &each.body[..]
        && is_free
        && as_integer(&instances.start).and(passes(instances)).is_some_and(|it| it <= MOST_INSTANCES)
        && is_parallel(instances)
        && as_integer(&instances.end).is_some()
        && !has_load(&each.start)
        && !has_load(&each.end)
        && ![&each.start, &each.end].iter().any(|bound| mentions_any(bound, &assigned(&each.body)))
        && let Some(body) =
            buffer_windows(kernel, &Loop { body: instances.body.clone(), ..each.clone() }, live)
    {
        let independent = each.independent && instances.independent;
        return Some(vec![Statement::For(Loop { body, independent, ..instances.clone() })]);
    }

    let blocks = Blocks::new(kernel, each);
    let mut slider = Slider {
        kernel,
        counter: each.counter,
        pass: blocks.pass.clone(),
        changing: assigned(&each.body),
        stored: written(&each.body),
        loops: Vec::new(),
        buffers: Vec::new(),
    };
    let mut body = each.body.clone();
    slider.gather_totals(&mut body, live_inside(&Statement::For(each.clone()), live));
    slider.hoist_terms(&mut body);
    let widest = slider.buffers.iter().map(|buffer| buffer.beyond).max()?;
    let most = match is_free {
        true => PARALLEL_BLOCK.max(2 * (widest as u64).next_power_of_two() as i64),
        false if widest <= SERIAL_BLOCK => SERIAL_BLOCK,
        false => return None,
    };
    let mut inner = Vec::new();
    // A buffer is shorter than those that it is made from.
    slider.buffers.sort_by_key(|buffer| -buffer.beyond);
    for alike in slider.buffers.chunk_by(|one, other| one.beyond == other.beyond) {
        let mut stores = Vec::new();
        for Buffer { memory, beyond, value, .. } in alike {
            let bytes = value.scalar().bytes() as i64;
            inner.insert(0, Statement::Allocate(*memory, long((most + beyond) * bytes)));
            stores.push(Statement::Store(
                place(*memory, multiply(blocks.pass.clone(), long(bytes))),
                value.clone(),
            ));
        }
        let end = add(blocks.length.clone(), long(alike[0].beyond));
        inner.push(Statement::For(Loop { end, ..blocks.part(stores, true) }));
    }
    inner.push(Statement::For(blocks.part(body, each.independent)));
    Some(blocks.around(most, inner))
}

/// A value for each pass of a block, and for `beyond` more.
#[derive(Clone)]
struct Buffer {
    memory: MemoryId,
    beyond: i64,
    value: Expression,
    range: Range,
}

struct Slider<'a> {
    kernel: &'a mut Kernel,
    counter: VariableId,
    /// Within a block.
    pass: Expression,
    changing: Variables,
    stored: BTreeSet<MemoryId>,
    /// The counters of the loops around the place at hand, with their values, which are consecutive.
    loops: Vec<(VariableId, Range)>,
    buffers: Vec<Buffer>,
}

impl Slider<'_> {
    /// The expression as one that depends on nothing but the pass, and how many passes ahead it looks.
    fn as_term(&self, expression: &Expression) -> Option<(Expression, Linear)> {
        (node_count(expression) <= LARGEST_TERM && !may_trap(expression)).then_some(())?;
        let mut first = None;
        each_node(expression, &mut |node| match node {
            Expression::Load(_, place) if first.is_none() && mentions(&place.offset, self.counter) => {
                first = Some(Linear::of(&place.offset))
            }
            _ => {}
        });
        let (stride, rest) = first?.separate(self.counter).filter(|(stride, _)| *stride > 0)?;
        let mut ahead = Linear::constant(rest.constant.div_euclid(stride));
        for (term, factor) in rest.terms.iter().filter(|(term, _)| mentions_any(term, &self.changing)) {
            let is_counter =
                self.loops.iter().any(|(it, _)| *term == Expression::Variable(term.scalar(), *it));
            (is_counter && factor.abs() == stride).then_some(())?;
            ahead.add_term(term, factor / stride);
        }
        let term = self.moved(expression, &Linear::default().plus(&ahead, -1))?;
        let changes = |node: &Expression| match node {
            Expression::Variable(_, variable) => self.changing.contains(variable),
            Expression::Load(_, place) => self.stored.contains(&place.memory),
            _ => false,
        };
        (ahead.terms.len() <= 1 && !any_node(&term, &changes)).then_some((term, ahead))
    }

    /// What the expression is so many passes later. `None` unless the counter is only in addresses, and linear there.
    fn moved(&self, expression: &Expression, by: &Linear) -> Option<Expression> {
        let mut moved = expression.clone();
        let mut pending = vec![&mut moved];
        while let Some(node) = pending.pop() {
            match node {
                Expression::Variable(_, variable) if *variable == self.counter => return None,
                Expression::Load(_, place) => {
                    let offset = Linear::of(&place.offset);
                    place.offset = offset.plus(by, offset.separate(self.counter)?.0).to_expression();
                }
                _ => pending.extend(operands_mut(node)),
            }
        }
        Some(moved)
    }

    fn reach(&self, ahead: &Linear) -> Range {
        Ranges(self.loops.iter().copied().collect()).of_linear(ahead)
    }

    /// The loop's counter and its values, if it always runs.
    fn axis(each: &Loop) -> Option<(VariableId, Range)> {
        let is_known = as_integer(&each.start).and(as_integer(&each.end)).is_some() && each.step.abs() == 1;
        (is_known && passes(each).is_some_and(|passes| (1..=WIDEST_WINDOW).contains(&passes)))
            .then(|| (each.counter, Ranges::default().of_counter(each)))
    }

    fn add_buffer(&mut self, value: Expression, range: Range, beyond: i64) -> Buffer {
        let sizes = [1, 2, 4].into_iter().filter(|&bytes| bytes < value.scalar().bytes());
        let mut types = sizes.flat_map(|bytes| [true, false].map(|signed| integer_of(bytes, signed)));
        let scalar = types.find(|&it| !value.scalar().is_float() && range.fits(it)).unwrap_or(value.scalar());
        let memory = new_memory(self.kernel, "window", Storage::Local);
        self.buffers.push(Buffer { memory, beyond, value: cast(scalar, value), range });
        self.buffers[self.buffers.len() - 1].clone()
    }

    fn entry(&self, buffer: &Buffer, ahead: &Linear, to: Scalar) -> Expression {
        let scalar = buffer.value.scalar();
        let offset = Linear::default().plus(&Linear::of(&self.pass).plus(ahead, 1), scalar.bytes() as i64);
        let values = Values::new(scalar, buffer.range);
        cast(
            to,
            Expression::Load(
                scalar,
                Box::new(Place { values, ..place(buffer.memory, offset.to_expression()) }),
            ),
        )
    }

    /// Replaces each loop that does nothing but total windows.
    fn gather_totals(&mut self, block: &mut Vec<Statement>, mut live: Variables) {
        for statement in std::mem::take(block).into_iter().rev() {
            let after = live.clone();
            step_back(&statement, &mut live);
            match &statement {
                Statement::For(taps) if let Some(totals) = self.totals(taps, &after) => block.extend(totals),
                _ => block.push(statement),
            }
        }
        block.reverse();
    }

    fn totals(&mut self, taps: &Loop, live: &Variables) -> Option<Vec<Statement>> {
        let width = passes(taps).filter(|&width| width >= NARROWEST_TOTAL)?;
        let (carried, mut body) = (carried_variables(taps, live), taps.body.clone());
        let mut updates = Vec::new();
        for at in 0..body.len() {
            let Statement::Assign(variable, value) = body[at].clone() else { return None };
            (node_count(&value) <= LARGEST_TERM && !may_trap(&value)).then_some(())?;
            if carried.contains(&variable) {
                updates.push(Statement::Assign(variable, value));
                continue;
            }
            (!mentions_any(&value, &assigned(&taps.body))).then_some(())?;
            let next = body[at + 1..]
                .iter()
                .position(|it| matches!(it, Statement::Assign(own, _) if *own == variable));
            let end = next.map_or(body.len(), |next| at + next + 2);
            substitute(&mut body[at + 1..end], variable, &value);
        }
        self.loops.push(Self::axis(taps)?);
        let window = |update: &Statement| {
            let Statement::Assign(variable, value) = update else { return None };
            let (reduction, operand) =
                (Reduction::of(*variable, &updates)?, Reduction::operand(*variable, value)?);
            let (term, ahead) = self.as_term(&operand).filter(|(_, ahead)| !ahead.terms.is_empty())?;
            let oldest = Linear::constant(self.reach(&ahead).low.try_into().ok()?);
            Some((*variable, reduction, self.moved(&term, &oldest)?))
        };
        let windows: Option<Vec<_>> = updates.iter().map(window).collect();
        self.loops.pop();
        let update = |(variable, reduction, term): (VariableId, Reduction, Expression)| {
            let old = Expression::Variable(term.scalar(), variable);
            Statement::Assign(variable, reduction.apply(old, self.total(reduction, term, width)))
        };
        Some(windows?.into_iter().map(update).collect())
    }

    /// The window is covered by runs of 1, 4, 16… terms, as the digits of its width say.
    fn total(&mut self, reduction: Reduction, term: Expression, width: i64) -> Expression {
        let (scalar, range) = (term.scalar(), Ranges::default().of(&term));
        let combine = |parts: Vec<Expression>| {
            parts
                .into_iter()
                .tree_reduce(|left, right| reduction.apply(left, right))
                .expect("there are parts")
        };
        let mut levels = vec![(1, self.add_buffer(term, range, width - 1))];
        while let Some((run, below)) = levels.last().filter(|(run, _)| width / run >= 2 * RADIX - 1).cloned()
        {
            let parts = (0..RADIX).map(|part| self.entry(&below, &Linear::constant(part * run), scalar));
            let value = combine(parts.collect());
            let range = Ranges::default().of(&value);
            levels.push((run * RADIX, self.add_buffer(value, range, width - run * RADIX)));
        }
        let (mut covered, mut parts) = (0, Vec::new());
        for (run, buffer) in levels.iter().rev() {
            while covered + run <= width {
                parts.push(self.entry(buffer, &Linear::constant(covered), scalar));
                covered += run;
            }
        }
        combine(parts)
    }

    /// Shows the operations that each pass surely makes, outer ones first, and their operands unless `visit` says no.
    fn each_sure(
        &mut self,
        block: &mut [Statement],
        visit: &mut impl FnMut(&mut Self, &mut Expression) -> bool,
    ) {
        for statement in block {
            if let Statement::For(inner) = statement {
                if let Some(axis) = Self::axis(inner) {
                    self.loops.push(axis);
                    self.each_sure(&mut inner.body, visit);
                    self.loops.pop();
                }
                continue;
            }
            let mut pending = expressions_mut(statement).pop().into_iter().collect_vec();
            while let Some(node) = pending.pop() {
                if visit(self, node) && !matches!(node, Expression::Load(..)) {
                    let sure = if matches!(node, Expression::Select(..)) { 1 } else { usize::MAX };
                    pending.extend(operands_mut(node).into_iter().take(sure));
                }
            }
        }
    }

    fn hoist_terms(&mut self, body: &mut [Statement]) {
        let mut reaches = IndexMap::<Expression, Vec<Range>, FxBuildHasher>::default();
        self.each_sure(body, &mut |this, node| {
            if let Some((term, ahead)) = this.as_term(node).filter(|(term, _)| this.is_worth_a_buffer(term)) {
                reaches.entry(term).or_default().push(this.reach(&ahead));
            }
            true
        });
        // Without gaps, a buffer holds nothing that the loop would not have computed.
        let whole = |all: Vec<Range>| {
            let mut all = all.into_iter().sorted_by_key(|it| it.low);
            let first = all.next()?;
            let whole =
                all.try_fold(first, |whole, it| (it.low <= whole.high + 1).then(|| whole.union(it)))?;
            let (low, high) = (i64::try_from(whole.low).ok()?, i64::try_from(whole.high).ok()?);
            (NARROWEST_WINDOW..=WIDEST_WINDOW).contains(&high.checked_sub(low - 1)?).then_some((low, high))
        };
        let windows = reaches.into_iter().filter_map(|(term, all)| Some((term, (whole(all)?, None))));
        let mut windows: IndexMap<_, _, FxBuildHasher> = windows.collect();
        self.each_sure(body, &mut |this, node| {
            let Some((term, ahead)) = this.as_term(node) else { return true };
            let Some(((low, high), buffer)) = windows.get_mut(&term) else { return true };
            let buffer: &Buffer = buffer.get_or_insert_with(|| {
                let oldest = this.moved(&term, &Linear::constant(*low)).expect("a term can be moved");
                this.add_buffer(oldest, Ranges::default().of(&term), *high - *low)
            });
            *node = this.entry(buffer, &ahead.shifted(-*low), node.scalar());
            false
        });
    }

    /// Neighbouring scalars are a buffer already, and widening them is left to the instructions that use them.
    fn is_worth_a_buffer(&self, term: &Expression) -> bool {
        match term {
            Expression::Load(scalar, place) => Linear::of(&place.offset)
                .separate(self.counter)
                .is_some_and(|(stride, _)| stride > scalar.bytes() as i64),
            Expression::Cast(to, operand) if !to.is_float() && !operand.scalar().is_float() => false,
            _ => true,
        }
    }
}
