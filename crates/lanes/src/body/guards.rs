//! Takes loads and stores out of a branch on data where they are harmless, so that lanes need not make them one by one.
//!
//! ```text
//! for i in 0..n { if (x[i] > t) y[i] = z[i]; }    =>    for i in 0..n { a = z[i]; b = y[i]; if (x[i] > t) b = a; y[i] = b; }
//! ```

use indexmap::IndexMap;
use itertools::Itertools;
use sigmac_kernel::build::{as_integer, new_variable, read};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Range, Ranges};
use sigmac_kernel::walk::{
    any_node, blocks_mut, each_access, each_expression_mut, each_statement_mut, has_loop, written,
};
use sigmac_kernel::{Expression, Kernel, MemoryId, Place, Scalar, Statement, Storage, VariableId};

/// A longer branch would make many accesses for nothing.
const MOST_PLACES: usize = 8;

struct Unguarder<'a> {
    kernel: &'a mut Kernel,
    /// The tokens and their bytes on each port; for a local, one token.
    sizes: IndexMap<MemoryId, (i64, i64)>,
    counters: Ranges,
}

/// `tokens` gives the fewest tokens on a port of a declaration, window included, and their bytes. Outputs must be cleared.
pub fn unguard(kernel: &mut Kernel, tokens: &dyn Fn(u32) -> Option<(i64, i64)>) {
    let sizes = kernel.memories.iter_enumerated().filter_map(|(id, memory)| match memory.storage {
        Storage::Port { declaration } => Some((id, tokens(declaration)?)),
        _ => None,
    });
    let (sizes, mut body) = (sizes.collect(), std::mem::take(&mut kernel.body));
    Unguarder { kernel, sizes, counters: Ranges::default() }.visit(&mut body, None);
    kernel.body = body;
}

impl Unguarder<'_> {
    /// The block is the body of the innermost loop that has this counter, if any.
    fn visit(&mut self, block: &mut Vec<Statement>, counter: Option<VariableId>) {
        for mut statement in std::mem::take(block) {
            let mut after = Vec::new();
            match (&mut statement, counter) {
                (Statement::Allocate(memory, size), _) => {
                    self.sizes.extend(as_integer(size).map(|it| (*memory, (1, it))))
                }
                (Statement::For(each), _) => {
                    self.counters.enter(each);
                    self.visit(&mut each.body, Some(each.counter));
                    self.counters.0.remove(&each.counter);
                }
                (Statement::If(condition, then, otherwise), Some(counter))
                    if any_node(condition, &|it| self.is_data(it))
                        && !has_loop(then)
                        && !has_loop(otherwise) =>
                {
                    after = self.hoist(&mut statement, counter, block);
                }
                _ => blocks_mut(&mut statement).into_iter().for_each(|inner| self.visit(inner, counter)),
            }
            block.push(statement);
            block.append(&mut after);
        }
    }

    fn is_data(&self, node: &Expression) -> bool {
        match node {
            Expression::Variable(_, variable) => !self.counters.0.contains_key(variable),
            _ => matches!(node, Expression::Load(..)),
        }
    }

    /// Whether it follows the counter, and is there whatever the conditions are.
    fn is_harmless(&self, place: &Place, scalar: Scalar, counter: VariableId) -> bool {
        let Some(&(tokens, bytes)) = self.sizes.get(&place.memory) else { return false };
        let within = |part: &Expression, end: i64| {
            let whole = Range { low: 0, high: i128::from(end) - 1 };
            !any_node(part, &|it| self.is_data(it)) && self.counters.of(part).union(whole) == whole
        };
        let follows =
            |part: &Expression| Linear::of(part).separate(counter).is_some_and(|(factor, _)| factor != 0);
        let token = place.token.as_ref();
        within(&place.offset, bytes - scalar.bytes() as i64 + 1)
            && token.is_none_or(|it| within(&it.element, 1) && within(&it.index, tokens))
            && (follows(&place.offset) || token.is_some_and(|it| follows(&it.index)))
    }

    /// Puts loads at the end of `before`, and returns the stores that come after the branch.
    fn hoist(
        &mut self,
        branch: &mut Statement,
        counter: VariableId,
        before: &mut Vec<Statement>,
    ) -> Vec<Statement> {
        let branch = std::slice::from_mut(branch);
        let (mut accesses, stored) = (Vec::new(), written(branch));
        each_access(branch, &mut |place, scalar, _| accesses.push((place.clone(), scalar)));
        let is_only = |(place, scalar): &(Place, Option<Scalar>)| {
            !stored.contains(&place.memory)
                || accesses
                    .iter()
                    .all(|other| other.0.memory != place.memory || (&other.0, other.1) == (place, *scalar))
        };
        let allocated = sigmac_kernel::walk::allocated(branch);
        let harmless = accesses.iter().unique().filter(|it| is_only(it) && !allocated.contains(&it.0.memory));
        let harmless = harmless.filter_map(|(place, scalar)| {
            Some((place, scalar.filter(|&it| self.is_harmless(place, it, counter))?))
        });
        let (harmless, mut after) = (harmless.collect_vec(), Vec::new());
        for &(place, scalar) in harmless.iter().filter(|_| harmless.len() <= MOST_PLACES) {
            let name = self.kernel.memories[place.memory].name.clone();
            let variable = new_variable(self.kernel, &name, scalar);
            let (load, kept) =
                (Expression::Load(scalar, Box::new(place.clone())), read(self.kernel, variable));
            each_expression_mut(branch, &mut |node| {
                if *node == load {
                    *node = kept.clone();
                }
            });
            each_statement_mut(branch, &mut |statement| match statement {
                Statement::Store(to, value) if to == place => {
                    *statement = Statement::Assign(variable, value.clone())
                }
                _ => {}
            });
            before.push(Statement::Assign(variable, load));
            after.extend(stored.contains(&place.memory).then(|| Statement::Store(place.clone(), kept)));
        }
        after
    }
}
