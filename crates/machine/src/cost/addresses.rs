//! How addresses move with the loops' counters, and which scalars depend on the data.

use rustc_hash::{FxHashMap, FxHashSet};
use sigmac_kernel::build::as_integer;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::any_node;
use sigmac_kernel::{Expression, MemoryId, Place, Storage, Symbols, VariableId};
use sigmac_vector::walk::each_instruction;
use sigmac_vector::{Instruction, Loop};

#[derive(Default)]
pub(super) struct Addresses {
    /// Of the variables that never change, roughly.
    sums: FxHashMap<VariableId, Linear>,
    /// The counters that each variable follows in a way that is no sum.
    follows: FxHashMap<VariableId, Vec<VariableId>>,
    /// The first values of those that change, where they are constants.
    starts: FxHashMap<VariableId, i64>,
    of_data: FxHashSet<VariableId>,
    tables: FxHashSet<MemoryId>,
    /// Of tables and local memories.
    pub sizes: FxHashMap<MemoryId, u64>,
}

impl Addresses {
    pub fn of(symbols: Symbols, block: &[Instruction]) -> Self {
        let (mut changing, mut this) = (FxHashSet::default(), Self::default());
        each_instruction(block, &mut |instruction| match instruction {
            Instruction::Assign(variable, _) => changing.extend([*variable]),
            Instruction::Loop(each) => changing.extend(each.counting.as_ref().map(|it| it.counter)),
            Instruction::Allocate { memory, bytes, .. } => this.sizes.extend([(*memory, *bytes)]),
            _ => {}
        });
        for (memory, declared) in symbols.memories.iter_enumerated() {
            if let Storage::Constant(bytes) = &declared.storage {
                this.tables.insert(memory);
                this.sizes.insert(memory, bytes.len() as u64);
            }
        }
        each_instruction(block, &mut |instruction| match instruction {
            Instruction::Extract(variable, ..) => this.of_data.extend([*variable]),
            Instruction::Let(variable, value) | Instruction::Assign(variable, value) => {
                if this.depends_on_data(value) {
                    this.of_data.insert(*variable);
                } else if changing.contains(variable) {
                    this.starts.extend(as_integer(value).map(|start| (*variable, start)));
                } else if !value.scalar().is_float() {
                    let sum = this.sum(value);
                    let followed = sum.terms.iter().flat_map(|(term, _)| this.followed_by(term)).collect();
                    this.follows.insert(*variable, followed);
                    this.sums.extend(sum.is_affine().then_some((*variable, sum)));
                }
            }
            _ => {}
        });
        this
    }

    pub fn start(&self, counter: VariableId) -> Option<i64> {
        self.starts.get(&counter).copied()
    }

    pub fn is_table(&self, memory: MemoryId) -> bool {
        self.tables.contains(&memory)
    }

    pub fn depends_on_data(&self, value: &Expression) -> bool {
        any_node(value, &|node| match node {
            Expression::Variable(_, variable) => self.of_data.contains(variable),
            Expression::Load(_, place) => !self.is_table(place.memory),
            _ => false,
        })
    }

    pub fn offset(&self, place: &Place) -> Linear {
        self.sum(&place.offset)
    }

    /// A clamped index is taken to move as if it were free.
    fn sum(&self, value: &Expression) -> Linear {
        let Linear { constant, terms } = Linear::of(value);
        let mut sum = Linear::constant(constant);
        for (term, factor) in terms {
            let inner = match &term {
                Expression::Variable(_, variable) => self.sums.get(variable).cloned(),
                Expression::Cast(_, operand) if !operand.scalar().is_float() => Some(self.sum(operand)),
                Expression::Select(_, then, otherwise) if !self.depends_on_data(&term) => [otherwise, then]
                    .map(|side| self.sum(side))
                    .into_iter()
                    .max_by_key(|side| side.terms.len()),
                _ => None,
            };
            match inner {
                Some(inner) => sum = sum.plus(&inner, factor),
                None => sum.add_term(&term, factor),
            }
        }
        sum
    }

    fn followed_by(&self, term: &Expression) -> Vec<VariableId> {
        let mut found = Vec::new();
        sigmac_kernel::walk::each_node(term, &mut |node| {
            if let Expression::Variable(_, variable) = node {
                found.extend_from_slice(self.follows.get(variable).map_or(&[*variable], Vec::as_slice));
            }
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The bytes by which the sum moves from pass to pass; `None` if it jumps about.
    pub fn slope(&self, terms: &[(Expression, i64)], each: &Loop) -> Option<i64> {
        let mut slope = 0i64;
        for (term, factor) in terms {
            match (term, &each.counting) {
                _ if self.depends_on_data(term) => return None,
                (Expression::Variable(_, variable), Some(it)) if *variable == it.counter => {
                    slope = factor.saturating_mul(it.step)
                }
                (_, Some(it)) if self.followed_by(term).contains(&it.counter) => return None,
                _ => {}
            }
        }
        Some(slope)
    }
}
