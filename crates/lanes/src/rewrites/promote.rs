//! Keeps scalars of memory in variables for as long as their addresses stay the same.
//!
//! ```text
//! for t { state[1] = state[1] * a + x[t]; }    =>    s = state[1]; for t { s = s * a + x[t]; } state[1] = s;
//! ```

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use sigmac_kernel::build::{compare, load, new_variable, place};
use sigmac_kernel::intrinsic::reinterpret;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::passes;
use sigmac_kernel::walk::{
    allocated, any_node, any_statement, assigned, blocks_mut, each_access, each_expression_mut,
    each_statement_mut, expressions, has_loop, operands, written,
};
use sigmac_kernel::{Comparison, Expression, Kernel, MemoryId, Place, Scalar, Statement};

use super::Context;
use crate::lockstep::{is_lockstep, joins_lanes};

const MOST_CELLS: usize = 256;

pub fn promote(kernel: &mut Kernel, context: &Context) -> bool {
    promote_in(kernel, context, true);
    true
}

/// State stays in memory from one pass of a loop to the next.
pub fn promote_within_passes(kernel: &mut Kernel, context: &Context) {
    promote_in(kernel, context, false);
}

fn promote_in(kernel: &mut Kernel, context: &Context, across_loops: bool) {
    let mut body = std::mem::take(&mut kernel.body);
    visit(kernel, &mut body, across_loops);
    kernel.body = body;
    context.simplify(kernel);
}

/// The scalars of one memory that a region touches, all at `terms` plus a constant.
pub struct Cells {
    memory: MemoryId,
    terms: Vec<(Expression, i64)>,
    by_offset: BTreeMap<i64, Cell>,
}

struct Cell {
    scalar: Scalar,
    uses: usize,
    is_written: bool,
}

fn visit(kernel: &mut Kernel, block: &mut Vec<Statement>, across_loops: bool) {
    let own: BTreeSet<MemoryId> = block
        .iter()
        .filter_map(|s| if let Statement::Allocate(memory, _) = s { Some(*memory) } else { None })
        .collect();
    let inner = allocated(block);
    for memory in written(block).into_iter().filter(|memory| own.contains(memory) || !inner.contains(memory))
    {
        let Some((first, last)) =
            block.iter().positions(|statement| touches(statement, memory)).minmax().into_option()
        else {
            continue;
        };
        let (region, is_own) = (&block[first..=last], own.contains(&memory));
        let Some(cells) = Cells::of(region, memory) else { continue };
        let repeats = has_loop(region);
        let is_worthwhile = is_own
            || if repeats {
                across_loops
            } else {
                cells.by_offset.values().any(|cell| cell.is_written && cell.uses > 1)
            };
        if is_worthwhile && may_cross(region, memory) && (is_own || cells.are_reached(region, false)) {
            let (before, after) = cells.replace(kernel, &mut block[first..=last], is_own, false);
            block.splice(last + 1..last + 1, after);
            block.splice(first..first, before);
        }
    }
    for statement in block {
        if across_loops {
            around_loop(kernel, statement);
        }
        blocks_mut(statement).into_iter().for_each(|inner| visit(kernel, inner, across_loops));
    }
}

/// A loop that may not run at all gets its loads and stores under a test.
fn around_loop(kernel: &mut Kernel, statement: &mut Statement) {
    let Statement::For(each) = &*statement else { return };
    // Under a test, it would no longer mark the loop around it as one in lockstep.
    if each.body.iter().any(joins_lanes) {
        return;
    }
    let runs = compare(
        if each.step > 0 { Comparison::Less } else { Comparison::Greater },
        each.start.clone(),
        each.end.clone(),
    );
    let (own, body) = (allocated(&each.body), each.body.clone());
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for memory in written(&body).difference(&own) {
        let region = std::slice::from_mut(&mut *statement);
        let is_in_bounds =
            any_node(&runs, &|node| matches!(node, Expression::Load(_, place) if place.memory == *memory));
        let cells = Cells::of(region, *memory)
            .filter(|cells| !is_in_bounds && may_cross(region, *memory) && cells.are_reached(&body, false));
        if let Some(cells) = cells {
            let (loads, stores) = cells.replace(kernel, region, false, false);
            before.extend(loads);
            after.extend(stores);
        }
    }
    if !before.is_empty() {
        let guarded = before.into_iter().chain([statement.clone()]).chain(after).collect();
        *statement = Statement::If(runs, guarded, Vec::new());
    }
}

/// A variable that an independent loop assigns would tie its passes together.
fn may_cross(region: &[Statement], memory: MemoryId) -> bool {
    !any_statement(region, &|statement| {
        matches!(statement, Statement::For(each)
            if (each.independent || is_lockstep(each)) && written(&each.body).contains(&memory))
    })
}

pub fn touches(statement: &Statement, memory: MemoryId) -> bool {
    let mut found = false;
    each_access(std::slice::from_ref(statement), &mut |place, _, _| found |= place.memory == memory);
    found
}

impl Cells {
    /// `None` unless the addresses stay the same throughout the region, and no two overlap in part.
    pub fn of(region: &[Statement], memory: MemoryId) -> Option<Self> {
        let mut accesses = Vec::new();
        each_access(region, &mut |place, scalar, writes| {
            if place.memory == memory {
                accesses.push((Linear::of(&place.offset), scalar, writes));
            }
        });
        let terms = accesses.first()?.0.terms.clone();
        let mut by_offset = BTreeMap::new();
        for (offset, scalar, writes) in accesses {
            let scalar = scalar.filter(|_| offset.terms == terms)?;
            let cell =
                by_offset.entry(offset.constant).or_insert(Cell { scalar, uses: 0, is_written: false });
            if cell.scalar.bytes() != scalar.bytes() {
                return None;
            }
            cell.scalar = if scalar.is_float() { scalar } else { cell.scalar };
            cell.uses += 1;
            cell.is_written |= writes;
        }
        let (changing, stored) = (assigned(region), written(region));
        let changes = |node: &Expression| match node {
            Expression::Variable(_, variable) => changing.contains(variable),
            Expression::Load(_, place) => stored.contains(&place.memory),
            _ => false,
        };
        let are_apart = by_offset
            .iter()
            .tuple_windows()
            .all(|((at, cell), (next, _))| at.saturating_add(cell.scalar.bytes() as i64) <= *next);
        let are_fixed = !terms.iter().any(|(term, _)| any_node(term, &changes));
        (are_apart && are_fixed && by_offset.len() <= MOST_CELLS).then_some(Self { memory, terms, by_offset })
    }

    /// Whether the block always touches each cell that is written, or with `all` each cell, so that doing so is safe.
    pub fn are_reached(&self, block: &[Statement], all: bool) -> bool {
        let reached = self.reached(block);
        self.by_offset.iter().all(|(at, cell)| !(cell.is_written || all) || reached.contains(at))
    }

    fn reached(&self, block: &[Statement]) -> BTreeSet<i64> {
        let mut found = BTreeSet::new();
        for statement in block {
            let mut pending = expressions(statement);
            while let Some(expression) = pending.pop() {
                match expression {
                    Expression::Select(condition, ..) => pending.push(condition),
                    _ => pending.extend(operands(expression)),
                }
                if let Expression::Load(_, place) = expression {
                    found.extend(self.offset(place));
                }
            }
            match statement {
                Statement::Store(place, _) => found.extend(self.offset(place)),
                Statement::If(_, then, otherwise) => {
                    found.extend(self.reached(then).intersection(&self.reached(otherwise)))
                }
                Statement::For(each) if passes(each).is_some_and(|passes| passes > 0) => {
                    found.extend(self.reached(&each.body))
                }
                _ => {}
            }
        }
        found
    }

    fn offset(&self, place: &Place) -> Option<i64> {
        (place.memory == self.memory).then(|| Linear::of(&place.offset).constant)
    }

    /// Puts variables for the cells that are written, or for `all`, and returns what goes before and after the region.
    /// A memory that `is_own` lives only there.
    pub fn replace(
        &self,
        kernel: &mut Kernel,
        region: &mut [Statement],
        is_own: bool,
        all: bool,
    ) -> (Vec<Statement>, Vec<Statement>) {
        let (mut before, mut after, mut variables) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (&at, cell) in self.by_offset.iter().filter(|(_, cell)| cell.is_written || all || is_own) {
            let variable = new_variable(kernel, &kernel.memories[self.memory].name.clone(), cell.scalar);
            let offset = Linear { constant: at, terms: self.terms.clone() }.to_expression();
            let initial = if is_own {
                Expression::Constant(cell.scalar, 0)
            } else {
                load(cell.scalar, self.memory, offset.clone())
            };
            before.push(Statement::Assign(variable, initial));
            if cell.is_written && !is_own {
                after.push(Statement::Store(
                    place(self.memory, offset),
                    Expression::Variable(cell.scalar, variable),
                ));
            }
            variables.insert(at, (cell.scalar, variable));
        }
        let find = |place: &Place| variables.get(&self.offset(place)?).copied();
        each_expression_mut(region, &mut |node| {
            if let Expression::Load(wanted, place) = node
                && let Some((scalar, variable)) = find(place)
            {
                *node = reinterpret(*wanted, Expression::Variable(scalar, variable));
            }
        });
        each_statement_mut(region, &mut |statement| {
            if let Statement::Store(place, value) = statement
                && let Some((scalar, variable)) = find(place)
            {
                *statement = Statement::Assign(variable, reinterpret(scalar, value.clone()));
            }
        });
        (before, after)
    }
}
