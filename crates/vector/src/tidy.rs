//! Removes what nothing reads, and numbers what is left in order, so that like code is equal.

use index_vec::{Idx, IndexVec};
use rustc_hash::{FxHashMap, FxHashSet};
use sigmac_kernel::walk::{each_node, each_node_mut, may_trap};
use sigmac_kernel::{Expression, VariableId};

use crate::walk::each_instruction_mut;
use crate::{Function, Instruction, VectorId};

#[derive(Default)]
struct Used {
    variables: FxHashSet<VariableId>,
    vectors: FxHashSet<VectorId>,
}

/// What the block defines must not be read after it. A division stays, since it may be what stops the program.
pub fn remove_unused(block: &mut Vec<Instruction>) {
    remove_from(block, &mut Used::default());
}

fn remove_from(block: &mut Vec<Instruction>, used: &mut Used) {
    block.reverse();
    block.retain_mut(|instruction| {
        let is_unused = match (&*instruction, instruction.defined_variable()) {
            (Instruction::Define(vector, _), _) => !used.vectors.contains(vector),
            (_, variable) => variable.is_some_and(|variable| !used.variables.contains(&variable)),
        };
        if is_unused && !instruction.scalars().into_iter().any(may_trap) {
            return false;
        }
        instruction.blocks_mut().into_iter().for_each(|inner| remove_from(inner, used));
        used.vectors.extend(instruction.vectors());
        for value in instruction.scalars() {
            each_node(value, &mut |node| {
                if let Expression::Variable(_, variable) = node {
                    used.variables.insert(*variable);
                }
            });
        }
        match instruction {
            Instruction::Assign(variable, _) => used.variables.extend([*variable]),
            Instruction::Move(vector, _) => used.vectors.extend([*vector]),
            Instruction::Loop(each) => used.variables.extend(each.counting.as_ref().map(|it| it.counter)),
            _ => {}
        }
        true
    });
    block.reverse();
}

/// Copies the entries that are asked for into a new table.
struct Numbering<'a, I: Idx, T> {
    old: &'a IndexVec<I, T>,
    new: IndexVec<I, T>,
    numbers: FxHashMap<I, I>,
}

impl<'a, I: Idx, T: Clone> Numbering<'a, I, T> {
    fn of(old: &'a IndexVec<I, T>) -> Self {
        Self { old, new: IndexVec::new(), numbers: FxHashMap::default() }
    }

    fn renumber(&mut self, number: &mut I) {
        *number = *self.numbers.entry(*number).or_insert_with(|| self.new.push(self.old[*number].clone()));
    }
}

pub fn renumber(function: Function) -> Function {
    let Function { variables, memories, vectors, mut first, mut count, mut body } = function;
    let (mut variables, mut memories, mut vectors) =
        (Numbering::of(&variables), Numbering::of(&memories), Numbering::of(&vectors));
    variables.renumber(&mut first);
    variables.renumber(&mut count);
    each_instruction_mut(&mut body, &mut |instruction| {
        for value in instruction.scalars_mut() {
            each_node_mut(value, &mut |node| match node {
                Expression::Variable(_, variable) => variables.renumber(variable),
                Expression::Load(_, place) => memories.renumber(&mut place.memory),
                _ => {}
            });
        }
        instruction.vectors_mut().into_iter().for_each(|vector| vectors.renumber(vector));
        instruction.places_mut().into_iter().for_each(|place| memories.renumber(&mut place.memory));
        match instruction {
            Instruction::Let(variable, _)
            | Instruction::Assign(variable, _)
            | Instruction::Extract(variable, ..)
            | Instruction::Any(variable, _) => variables.renumber(variable),
            Instruction::Define(vector, _) | Instruction::Move(vector, _) => vectors.renumber(vector),
            Instruction::Allocate { memory, .. } => memories.renumber(memory),
            Instruction::Loop(each) => {
                each.counting.iter_mut().for_each(|it| variables.renumber(&mut it.counter))
            }
            _ => {}
        }
    });
    Function { variables: variables.new, memories: memories.new, vectors: vectors.new, first, count, body }
}
