//! Makes lanes of a chain of stateful instances inside a serial loop over steps, with their state in registers.
//!
//! Each instance feeds the next, so they run as a wavefront: at time t, lane i works on step t - 2 i.
//!
//! ```text
//! for t { link[0] = in[t]; for i in 0..k { link[i + 1] = f(link[i], state[i]); } out[t] = link[k]; }
//!     =>    for i as lanes { s = state[i]; for t { x = shift(older, in[t]); older = y; y = f(x, s); out[t - 2 (k - 1)] = last(y); } }
//! ```
//! With a lag of one step, the shift would lengthen the recurrence.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use sigmac_kernel::build::{
    add, as_integer, binary, cast, compare, integer, long, multiply, new_variable, read, repeat, select,
    subtract,
};
use sigmac_kernel::intrinsic::{RARELY, reinterpret};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Ranges, passes};
use sigmac_kernel::walk::{
    allocated, any_statement, assigned, each_expression_mut, expressions, has_load, has_loop, may_trap,
    memories, mentions_any, substitute, written,
};
use sigmac_kernel::{
    BinaryOperator, Comparison, Expression, Kernel, Loop, MemoryId, Place, Scalar, Statement, VariableId,
};

use super::blocks::Limits;
use super::promote::{Cells, touches};
use super::{Context, replace_loops};
use crate::dependence::{carried_memories, carried_variables};
use crate::liveness::exposed;
use crate::lockstep::{LAST, ONCE, SHIFT};

const LAG: i64 = 2;
const MOST_VECTORS: u64 = 4;

pub fn skew(kernel: &mut Kernel, context: &Context) -> bool {
    let limits = Limits::of(kernel);
    let changed = replace_loops(kernel, &mut |kernel, steps, live| {
        let is_simple = steps.start == long(0)
            && steps.step == 1
            && as_integer(&limits.furthest_end(steps)).is_some_and(|end| end < 1 << 30)
            && !has_load(&steps.end)
            && !mentions_any(&steps.end, &assigned(&steps.body))
            && !any_statement(&steps.body, &|it| matches!(it, Statement::Opaque(..) | Statement::Blame(_)))
            && carried_variables(steps, live).is_empty();
        let wave = is_simple.then(|| wavefront(kernel, steps, context.machine.vector_bytes))??;
        Some(vec![Statement::If(
            compare(Comparison::Greater, steps.end.clone(), long(0)),
            vec![wave],
            Vec::new(),
        )])
    });
    if changed {
        context.simplify(kernel);
    }
    changed
}

/// The most instances whose wavefront stays in registers.
pub fn longest_chain(vector_bytes: u64) -> u64 {
    MOST_VECTORS * vector_bytes / 4
}

/// A scalar that each instance hands to the next.
struct Link {
    scalar: Scalar,
    /// What the first instance gets, what each one gets, and what it made one and two steps ago.
    fed: VariableId,
    received: VariableId,
    made: VariableId,
    older: VariableId,
}

/// By memory and by the offset at which instance 0 reads it.
type Links = BTreeMap<(MemoryId, i64), Link>;

/// `steps` counts from 0 to a number that fits an `int`, and leaves nothing in variables.
fn wavefront(kernel: &mut Kernel, steps: &Loop, vector_bytes: u64) -> Option<Statement> {
    let locals = allocated(&steps.body);
    let statements = steps
        .body
        .iter()
        .filter(|statement| !matches!(statement, Statement::Allocate(..)))
        .cloned()
        .collect_vec();
    let at =
        statements.iter().positions(|statement| matches!(statement, Statement::For(_))).exactly_one().ok()?;
    let Statement::For(instances) = &statements[at] else { return None };
    let (mut feed, mut body, mut drain) =
        (statements[..at].to_vec(), instances.body.clone(), statements[at + 1..].to_vec());
    let count =
        passes(instances).filter(|&count| count >= 2 && count as u64 <= longest_chain(vector_bytes))?;
    let changing = assigned(&steps.body);
    let is_plain = as_integer(&instances.start) == Some(0)
        && instances.step == 1
        && !has_loop(&body)
        && !any_statement(&body, &|statement| expressions(statement).into_iter().any(may_trap))
        && exposed(&body)
            .iter()
            .all(|read| *read == instances.counter || !(changing.contains(read) || *read == steps.counter))
        && exposed(&drain).is_disjoint(&changing)
        && carried_memories(instances, &Ranges::default()).is_subset(&locals);
    if !is_plain {
        return None;
    }

    let (links, strides) = find_links(kernel, instances, &locals)?;
    // The link at this place, if it is one that the instance reads.
    let find = |place: &Place, scalar: Scalar, instance: &Linear| {
        let offset = Linear::of(&place.offset).plus(instance, -*strides.get(&place.memory)?);
        links.get(&(place.memory, offset.as_constant()?)).filter(|link| link.scalar.bytes() == scalar.bytes())
    };
    let this = Linear::of(&read(kernel, instances.counter));
    let replace_loads = |block: &mut [Statement], value: &dyn Fn(&Place, Scalar) -> Option<Expression>| {
        each_expression_mut(block, &mut |node| {
            if let Expression::Load(scalar, place) = node
                && let Some(value) = value(place, *scalar)
            {
                *node = reinterpret(*scalar, value);
            }
        });
    };
    let replace_stores = |block: &mut [Statement], instance: &Linear, target: fn(&Link) -> VariableId| {
        for statement in block {
            if let Statement::Store(place, value) = statement
                && let Some(link) = find(place, value.scalar(), instance)
            {
                *statement = Statement::Assign(target(link), reinterpret(link.scalar, value.clone()));
            }
        }
    };
    replace_stores(&mut feed, &Linear::constant(0), |link| link.fed);
    replace_loads(&mut body, &|place, scalar| {
        find(place, scalar, &this).map(|link| Expression::Variable(link.scalar, link.received))
    });
    replace_stores(&mut body, &this.shifted(1), |link| link.made);
    replace_loads(&mut drain, &|place, scalar| {
        let link = find(place, scalar, &Linear::constant(count))?;
        Some(Expression::Call(link.scalar, LAST.into(), vec![Expression::Variable(link.scalar, link.made)]))
    });
    // Each of the three runs at its own time, so they may share no memory that any of them writes.
    let all = [&feed, &body, &drain];
    let uses =
        |block: &[Statement], memory: &MemoryId| block.iter().any(|statement| touches(statement, *memory));
    let is_shared = |memory: &MemoryId| all.iter().filter(|block| uses(block, memory)).count() > 1;
    if all
        .iter()
        .any(|block| locals.iter().any(|local| uses(block, local)) || written(block).iter().any(is_shared))
    {
        return None;
    }

    let (mut before, mut after) = (Vec::new(), Vec::new());
    // What an instance receives changes with each step, and so does an address that is made of it.
    let receiving = links.values().map(|link| Statement::Assign(link.received, read(kernel, link.fed)));
    let receiving = receiving.collect_vec();
    for memory in memories(&body) {
        let cells = Cells::of(&[&receiving[..], &body].concat(), memory)
            .filter(|cells| cells.are_reached(&body, true))?;
        let (loads, stores) = cells.replace(kernel, &mut body, false, true);
        before.extend(loads);
        after.extend(stores);
    }

    let (time, length, delay) = (read(kernel, steps.counter), steps.end.clone(), LAG * (count - 1));
    let once = |condition, block| {
        Statement::If(Expression::Call(Scalar::I32, ONCE.into(), vec![condition]), block, Vec::new())
    };
    let mut pass = vec![once(compare(Comparison::Less, time.clone(), length.clone()), feed)];
    for link in links.values() {
        let [fed, made, older] = [link.fed, link.made, link.older].map(|variable| read(kernel, variable));
        before.extend(
            [link.fed, link.made, link.older]
                .map(|variable| Statement::Assign(variable, Expression::Constant(link.scalar, 0))),
        );
        pass.push(Statement::Assign(
            link.received,
            Expression::Call(link.scalar, SHIFT.into(), vec![older, fed]),
        ));
        pass.push(Statement::Assign(link.older, made));
    }
    // While the wave comes in and goes out, lanes without a step keep their state.
    let lane = cast(Scalar::I32, read(kernel, instances.counter));
    let step = subtract(cast(Scalar::I32, time.clone()), multiply(lane, integer(Scalar::I32, LAG)));
    let has_step = compare(Comparison::Less, cast(Scalar::U32, step), cast(Scalar::U32, length.clone()));
    let mut undo = Vec::new();
    for store in &after {
        let Statement::Store(_, state @ Expression::Variable(scalar, variable)) = store else { return None };
        let old = new_variable(kernel, "old", *scalar);
        pass.push(Statement::Assign(old, state.clone()));
        undo.push(Statement::Assign(*variable, select(has_step.clone(), state.clone(), read(kernel, old))));
    }
    pass.extend(body);
    let is_ramp = binary(
        BinaryOperator::Or,
        compare(Comparison::Less, time.clone(), long(delay)),
        compare(Comparison::GreaterOrEqual, time.clone(), length.clone()),
    );
    pass.push(Statement::If(Expression::Call(Scalar::I32, RARELY.into(), vec![is_ramp]), undo, Vec::new()));
    substitute(&mut drain, steps.counter, &subtract(time.clone(), long(delay)));
    pass.push(once(compare(Comparison::GreaterOrEqual, time, long(delay)), drain));

    before.push(repeat(steps.counter, add(length, long(delay)), false, pass));
    before.extend(after);
    Some(Statement::For(Loop { body: before, independent: false, ..instances.clone() }))
}

/// The stores that every instance makes to a local, one stride past where it reads; and each local's stride.
fn find_links(
    kernel: &mut Kernel,
    instances: &Loop,
    locals: &BTreeSet<MemoryId>,
) -> Option<(Links, BTreeMap<MemoryId, i64>)> {
    let (mut links, mut strides) = (Links::new(), BTreeMap::new());
    for &memory in locals {
        Cells::of(&instances.body, memory)?;
    }
    for statement in &instances.body {
        if let Statement::Store(place, value) = statement
            && locals.contains(&place.memory)
        {
            let (stride, rest) = Linear::of(&place.offset).separate(instances.counter)?;
            let scalar = value.scalar();
            let [fed, received, made, older] =
                ["fed", "received", "made", "older"].map(|name| new_variable(kernel, name, scalar));
            links.insert(
                (place.memory, rest.as_constant()? - stride),
                Link { scalar, fed, received, made, older },
            );
            strides.insert(place.memory, stride);
        }
    }
    // All that an instance stores must lie within one stride, or it would reach past the next instance.
    let is_compact = |(&(memory, low), &(other, high)): (&(MemoryId, i64), &(MemoryId, i64))| {
        memory != other || high - low + links[&(other, high)].scalar.bytes() as i64 <= strides[&memory].abs()
    };
    let is_chain = !links.is_empty() && links.keys().cartesian_product(links.keys()).all(is_compact);
    is_chain.then_some((links, strides))
}
