//! Propagates constants, copies and index arithmetic, folds, and removes dead code.
//!
//! ```text
//! n = 4; for i in 0..n { j = i + 1; if (j > 0) y[j] = table[2]; }    =>    for i in 0..4 { y[i + 1] = 17; }
//! ```

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::as_integer;
use sigmac_kernel::range::{Ranges, passes};
use sigmac_kernel::walk::{
    Variables, add_reads, any_node, assigned, each_node_mut, expressions_mut, mentions, mentions_any,
    node_count,
};
use sigmac_kernel::{
    BinaryOperator, Expression, Kernel, Loop, Memory, MemoryId, Statement, Storage, VariableId,
};

use crate::fold::Folder;
use crate::liveness::remove_dead_code;
use crate::rewrites::induction::close_inductions;

/// Longer index expressions stay in their variables, lest copies of copies grow without bound.
const LONGEST_COPIED: usize = 24;

pub fn simplify(kernel: &mut Kernel) {
    simplify_within(kernel, &Ranges::default());
    if close_inductions(kernel) {
        simplify_within(kernel, &Ranges::default());
    }
}

/// `ranges` tells of the variables that have a value on entry.
pub(crate) fn simplify_within(kernel: &mut Kernel, ranges: &Ranges) {
    let mut facts = Facts { ranges: ranges.clone(), ..Facts::default() };
    let mut body = Vec::new();
    facts.block(std::mem::take(&mut kernel.body), &kernel.memories, &mut body);
    kernel.body = body;
    remove_dead_code(kernel);
}

#[derive(Clone, Default)]
struct Facts {
    values: FxHashMap<VariableId, Expression>,
    /// The variables that `values` may mention.
    mentioned: Variables,
    ranges: Ranges,
    counters: Variables,
}

type Memories = IndexVec<MemoryId, Memory>;

impl Facts {
    fn forget(&mut self, variable: VariableId) {
        self.values.remove(&variable);
        self.ranges.0.remove(&variable);
        if self.mentioned.remove(&variable) {
            self.values.retain(|_, value| !mentions(value, variable));
        }
    }

    fn rewrite(&self, expression: &mut Expression, memories: &Memories) {
        let folder = Folder { memories, ranges: &self.ranges };
        each_node_mut(expression, &mut |node| {
            if let Expression::Variable(_, variable) = node
                && let Some(value) = self.values.get(variable)
            {
                *node = value.clone();
            }
            folder.fold(node);
        });
    }

    fn is_worth_copying(&self, value: &Expression, memories: &Memories) -> bool {
        use BinaryOperator::*;
        let is_costly = |node: &Expression| match node {
            Expression::Binary(Add | Subtract, ..) => false,
            Expression::Binary(Multiply | ShiftLeft, _, right) => as_integer(right).is_none(),
            // Where an index comes from a table, all that it can be is known.
            Expression::Load(_, place) if matches!(memories[place.memory].storage, Storage::Constant(_)) => {
                node.scalar().is_float()
            }
            Expression::Load(..) | Expression::Call(..) | Expression::Binary(..) | Expression::Select(..) => {
                true
            }
            _ => node.scalar().is_float(),
        };
        matches!(value, Expression::Constant(..) | Expression::Variable(..))
            || (mentions_any(value, &self.counters)
                && !any_node(value, &is_costly)
                && node_count(value) <= LONGEST_COPIED)
    }

    fn assign(&mut self, variable: VariableId, value: &Expression, memories: &Memories) {
        let range = self.ranges.of(value);
        self.forget(variable);
        if !value.scalar().is_float() {
            self.ranges.0.insert(variable, range);
        }
        if !mentions(value, variable) && self.is_worth_copying(value, memories) {
            add_reads(value, &mut self.mentioned);
            self.values.insert(variable, value.clone());
        }
    }

    fn nested(&mut self, block: &mut Vec<Statement>, memories: &Memories) {
        self.block(std::mem::take(block), memories, block);
    }

    fn block(&mut self, block: Vec<Statement>, memories: &Memories, output: &mut Vec<Statement>) {
        for mut statement in block {
            if let Statement::While(_, body) = &statement {
                assigned(body).into_iter().for_each(|variable| self.forget(variable));
            }
            expressions_mut(&mut statement)
                .into_iter()
                .for_each(|expression| self.rewrite(expression, memories));
            let folder = Folder { memories, ranges: &self.ranges };
            match &mut statement {
                Statement::Assign(variable, Expression::Variable(_, same)) if variable == same => continue,
                Statement::Assign(variable, value) => self.assign(*variable, value, memories),
                Statement::Store(place, _) => folder.place(place),
                Statement::Opaque(_, places) => places.iter_mut().for_each(|place| folder.place(place)),
                Statement::Allocate(..) | Statement::Blame(_) => {}
                Statement::If(condition, then, otherwise) => {
                    if let Some(holds) = folder.truth(condition) {
                        self.block(std::mem::take(if holds { then } else { otherwise }), memories, output);
                        continue;
                    }
                    let mut other = self.clone();
                    self.nested(then, memories);
                    other.nested(otherwise, memories);
                    self.meet(&other);
                }
                Statement::While(condition, body) => {
                    if folder.truth(condition) == Some(false) {
                        continue;
                    }
                    self.clone().nested(body, memories);
                }
                Statement::For(each) => match passes(each) {
                    Some(0) => continue,
                    Some(1) => {
                        let first = Statement::Assign(each.counter, each.start.clone());
                        self.block(
                            [first].into_iter().chain(each.body.drain(..)).collect(),
                            memories,
                            output,
                        );
                        continue;
                    }
                    _ => self.repeat(each, memories),
                },
            }
            output.push(statement);
        }
    }

    fn repeat(&mut self, each: &mut Loop, memories: &Memories) {
        let range = self.ranges.of_counter(each);
        assigned(&each.body).into_iter().chain([each.counter]).for_each(|variable| self.forget(variable));
        let mut inside = self.clone();
        inside.ranges.0.insert(each.counter, range);
        inside.counters.insert(each.counter);
        inside.nested(&mut each.body, memories);
    }

    fn meet(&mut self, other: &Self) {
        self.values.retain(|variable, value| other.values.get(variable) == Some(value));
        self.ranges.0.retain(|variable, range| {
            other.ranges.0.get(variable).map(|other| *range = range.union(*other)).is_some()
        });
    }
}
