//! Merges a short loop with the one around it, where together they walk memory in one line. The same statement for each
//! field of a struct counts as such a loop.
//!
//! ```text
//! for x in 0..n { for c in 0..3 { y[3 * x + c] = f(a[3 * x + c]); } }    =>    for x in 0..3 * n { y[x] = f(a[x]); }
//! ```

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::{add, as_integer, cast, long, maximum, multiply, new_variable, read, repeat};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::{
    Variables, any_node, each_node_mut, each_place_mut, may_trap, node_count, variables, written,
};
use sigmac_kernel::{Expression, Kernel, Loop, Scalar, Statement, Variable, VariableId};

use super::borders::split_borders;
use super::{Context, replace_loops};
use crate::dependence::carried_variables;

/// A longer loop has few passes left over after its vectors.
const LONGEST: i64 = 256;
const LARGEST_VALUE: usize = 400;

pub fn flatten(kernel: &mut Kernel, context: &Context) -> bool {
    let merge_all = |kernel: &mut Kernel| {
        let mut changed = false;
        while replace_loops(kernel, &mut |kernel, outer, live| {
            let merged = merge(kernel, outer, context).or_else(|| {
                let rolled = roll(kernel, outer, live)?;
                merge(kernel, &rolled, context)
            });
            merged.map(|merged| vec![merged])
        }) {
            context.simplify(kernel);
            changed = true;
        }
        changed
    };
    let changed = merge_all(kernel);
    // Away from its borders, a clamped index is a line too.
    let mut split = kernel.clone();
    split_borders(&mut split, context);
    if split.body != kernel.body && merge_all(&mut split) {
        *kernel = split;
        return true;
    }
    changed
}

fn merge(kernel: &mut Kernel, outer: &Loop, context: &Context) -> Option<Statement> {
    let [Statement::For(inner)] = &outer.body[..] else { return None };
    let counts_up = |each: &Loop| each.step == 1 && each.end.scalar() != Scalar::U64;
    let length = as_integer(&inner.end).filter(|length| (2..=LONGEST).contains(length))?;
    let start = as_integer(&outer.start).filter(|start| (0..1 << 30).contains(start))?;
    if !counts_up(outer)
        || !counts_up(inner)
        || as_integer(&inner.start) != Some(0)
        || as_integer(&outer.end).is_some_and(|end| end.unsigned_abs() > 1 << 40)
    {
        return None;
    }
    let counter =
        kernel.variables.push(Variable { scalar: Scalar::I64, ..kernel.variables[outer.counter].clone() });
    let [merged, rows, columns] = [counter, outer.counter, inner.counter].map(|it| read(kernel, it));
    let mut body = inner.body.clone();
    each_place_mut(&mut body, &mut |place| {
        let mut offset = Linear::of(&place.offset);
        let factor =
            |of: &Expression| offset.terms.iter().find(|(term, _)| term == of).map(|(_, factor)| *factor);
        if let Some(stride) = factor(&columns).filter(|stride| factor(&rows) == stride.checked_mul(length)) {
            offset.terms.retain(|(term, _)| *term != rows && *term != columns);
            offset.add_term(&merged, stride);
            place.offset = offset.to_expression();
        }
    });
    let left = variables(&body);
    (!left.contains(&outer.counter) && !left.contains(&inner.counter)).then(|| {
        let mut rows = cast(Scalar::I64, outer.end.clone());
        // The product of a very negative end would wrap.
        if context.ranges.of(&rows).low < -(1 << 40) {
            rows = maximum(rows, long(0));
        }
        let (end, independent) = (multiply(rows, long(length)), outer.independent && inner.independent);
        Statement::For(Loop { counter, start: long(start * length), end, step: 1, independent, body })
    })
}

/// The block's stores with no variable of its own in them, unless it does more than compute them from other memory.
fn bare_stores(block: &[Statement]) -> Option<Vec<Statement>> {
    let (mut values, mut stores, stored) =
        (FxHashMap::<VariableId, Expression>::default(), Vec::new(), written(block));
    for statement in block {
        let mut statement = statement.clone();
        for expression in sigmac_kernel::walk::expressions_mut(&mut statement) {
            each_node_mut(expression, &mut |node| match node {
                Expression::Variable(_, variable) if let Some(value) = values.get(variable) => {
                    *node = value.clone()
                }
                _ => {}
            });
            let is_stale = |node: &Expression| matches!(node, Expression::Load(_, place) if stored.contains(&place.memory));
            (node_count(expression) <= LARGEST_VALUE
                && !may_trap(expression)
                && !any_node(expression, &is_stale))
            .then_some(())?;
        }
        match statement {
            Statement::Assign(variable, value) => _ = values.insert(variable, value),
            Statement::Store(..) => stores.push(statement),
            _ => return None,
        }
    }
    Some(stores)
}

/// The loop with one over fields inside, if it stores the same for each.
fn roll(kernel: &mut Kernel, each: &Loop, live: &Variables) -> Option<Loop> {
    let stores = bare_stores(&each.body).filter(|_| carried_variables(each, live).is_empty())?;
    let target = |store: &Statement| match store {
        Statement::Store(place, _) => (place.memory, Linear::of(&place.offset).constant),
        _ => unreachable!("they are all stores"),
    };
    let stores = stores.into_iter().sorted_by_key(target).collect_vec();
    let outputs = stores.chunk_by(|one, other| target(one).0 == target(other).0).collect_vec();
    let fields =
        outputs.iter().map(|stores| stores.len() as i64).all_equal_value().ok().filter(|&it| it > 1)?;
    let counter = new_variable(kernel, "field", Scalar::I64);
    // Moves each place on by so many of the parts of its stride.
    let moved = |store: &Statement, parts: &Expression| {
        let (mut store, mut is_even) = ([store.clone()], true);
        each_place_mut(&mut store, &mut |place| {
            let offset = Linear::of(&place.offset);
            let stride =
                offset.separate(each.counter).map(|(stride, _)| stride).filter(|it| it % fields == 0);
            is_even &= stride.is_some();
            place.offset = Linear::of(&add(
                offset.to_expression(),
                multiply(parts.clone(), long(stride.unwrap_or(0) / fields)),
            ))
            .to_expression();
        });
        let [store] = store;
        is_even.then_some(store)
    };
    let mut body = Vec::new();
    for stores in outputs {
        // Stores that might overlap would have to keep their order.
        let Statement::Store(_, value) = &stores[0] else { return None };
        (target(&stores[1]).1.wrapping_sub(target(&stores[0]).1) >= value.scalar().bytes() as i64)
            .then_some(())?;
        let first = moved(&stores[0], &long(0))?;
        (0..)
            .zip(stores)
            .all(|(field, store)| moved(store, &long(-field)).as_ref() == Some(&first))
            .then_some(())?;
        body.push(moved(&first, &read(kernel, counter))?);
    }
    Some(Loop { body: vec![repeat(counter, long(fields), true, body)], ..each.clone() })
}
