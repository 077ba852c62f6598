//! Clears away the flags and temporaries that lowering makes before it knows whether they are needed.

use index_vec::{Idx, IndexVec, index_vec};
use rustc_hash::FxHashSet;
use sigmac_kernel::intrinsic::stops;
use sigmac_kernel::{Expression, Kernel, MemoryId, Statement, VariableId};

use super::walk::{
    blocks, blocks_mut, each_expression_mut, each_node, each_place_mut, each_statement, each_statement_mut,
    expressions,
};

type Reads = IndexVec<VariableId, usize>;

/// Removes assignments that nothing reads, and folds `t = e; store t` into `store e`.
pub fn remove_dead_code(kernel: &mut Kernel) {
    let mut reads = index_vec![0; kernel.variables.len()];
    each_statement(&kernel.body, &mut |statement| each_read(statement, &mut |variable| reads[variable] += 1));
    while sweep(&mut kernel.body, &mut reads) {}
}

fn each_read(statement: &Statement, each: &mut impl FnMut(VariableId)) {
    for operand in expressions(statement) {
        each_node(operand, &mut |node| {
            if let Expression::Variable(_, variable) = node {
                each(*variable);
            }
        });
    }
}

/// Goes backwards, so that one sweep removes a whole chain.
fn sweep(block: &mut Vec<Statement>, reads: &mut Reads) -> bool {
    let mut changed = false;
    let mut kept = Vec::new();
    for mut statement in std::mem::take(block).into_iter().rev() {
        for inner in blocks_mut(&mut statement) {
            changed |= sweep(inner, reads);
        }
        let is_dead = match (&statement, kept.last_mut()) {
            (Statement::Assign(variable, value), Some(Statement::Store(_, stored)))
                if reads[*variable] == 1 && *stored == Expression::Variable(value.scalar(), *variable) =>
            {
                (*stored, reads[*variable]) = (value.clone(), 0);
                continue;
            }
            (Statement::Assign(variable, value), _) => reads[*variable] == 0 && !stops(value),
            (Statement::If(..) | Statement::For(_), _) => {
                blocks(&statement).iter().all(|inner| inner.is_empty())
            }
            _ => false,
        };
        if is_dead {
            each_read(&statement, &mut |variable| reads[variable] -= 1);
            changed = true;
        } else {
            kept.push(statement);
        }
    }
    block.extend(kept.into_iter().rev());
    changed
}

/// A local memory that is used after the end of the block that allocates it, as C allows in a `switch`.
pub fn used_out_of_scope(kernel: &mut Kernel) -> Option<MemoryId> {
    fn check(block: &mut [Statement], dead: &mut FxHashSet<MemoryId>, found: &mut Option<MemoryId>) {
        for statement in block.iter_mut() {
            each_place_mut(statement, &mut |place| *found = found.or(dead.get(&place.memory).copied()));
            blocks_mut(statement).into_iter().for_each(|inner| check(inner, dead, found));
        }
        dead.extend(block.iter().filter_map(|statement| match statement {
            Statement::Allocate(memory, _) => Some(*memory),
            _ => None,
        }));
    }
    let mut found = None;
    check(&mut kernel.body, &mut FxHashSet::default(), &mut found);
    found
}

/// Keeps only the variables and memories that the body names.
pub fn renumber(kernel: &mut Kernel) {
    let mut variables = Renumbering::new(std::mem::take(&mut kernel.variables));
    let mut memories = Renumbering::new(std::mem::take(&mut kernel.memories));
    each_statement_mut(&mut kernel.body, &mut |statement| {
        each_place_mut(statement, &mut |place| memories.apply(&mut place.memory));
        match statement {
            Statement::Assign(variable, _) => variables.apply(variable),
            Statement::For(each) => variables.apply(&mut each.counter),
            Statement::Allocate(memory, _) => memories.apply(memory),
            _ => {}
        }
    });
    each_expression_mut(&mut kernel.body, &mut |node| {
        if let Expression::Variable(_, variable) = node {
            variables.apply(variable);
        }
    });
    (kernel.variables, kernel.memories) = (variables.kept, memories.kept);
}

struct Renumbering<I: Idx, T> {
    old: IndexVec<I, (T, Option<I>)>,
    kept: IndexVec<I, T>,
}

impl<I: Idx, T: Clone> Renumbering<I, T> {
    fn new(old: IndexVec<I, T>) -> Self {
        Self { old: old.into_iter().map(|item| (item, None)).collect(), kept: IndexVec::new() }
    }

    fn apply(&mut self, index: &mut I) {
        let (item, new) = &mut self.old[*index];
        *index = *new.get_or_insert_with(|| self.kept.push(item.clone()));
    }
}
