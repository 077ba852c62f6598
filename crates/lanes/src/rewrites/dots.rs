//! Readies the sums of an integer layer, whose lanes are its instances, for the instruction that adds two products.
//! The weights of two taps come to lie together, and bytes that are read many times are widened once.
//!
//! ```text
//! for m { for k in 0..n { s += w[k][m] * x[k]; } }
//!     =>    for k { y[k] = (i16)x[k]; }  for m { for k in 0..n/2 { s += v[k][m][0] * y[2 * k] + v[k][m][1] * y[2 * k + 1]; } }
//! ```

use sigmac_kernel::build::{
    add, as_integer, cast, integer, load, long, multiply, new_memory, new_variable, place, read, repeat,
};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Range, Ranges, passes};
use sigmac_kernel::value::{from_bytes, to_integer};
use sigmac_kernel::walk::{
    assigned, blocks_mut, each_node_mut, has_load, may_trap, mentions, mentions_any, written,
};
use sigmac_kernel::{
    BinaryOperator, Expression, Kernel, Loop, Place, Scalar, Statement, Storage, VariableId,
};

use super::Context;
use crate::lockstep::holds_lockstep;

const MOST_WIDENED: i64 = 16 << 10;
/// How often each byte must be read for a copy to pay.
const LEAST_REUSE: i64 = 4;

pub fn pair_products(kernel: &mut Kernel, context: &Context) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    let changed = !holds_lockstep(&body) && visit(kernel, &mut body, &Ranges::default());
    kernel.body = body;
    if changed {
        context.simplify(kernel);
    }
    changed
}

fn visit(kernel: &mut Kernel, block: &mut Vec<Statement>, outer: &Ranges) -> bool {
    let mut changed = false;
    for mut statement in std::mem::take(block) {
        let mut ranges = outer.clone();
        if let Statement::For(each) = &mut statement {
            ranges.enter(each);
            block.extend(widen(kernel, each, outer).into_iter().flatten());
            changed |= pair(kernel, each, &ranges).is_some();
        }
        for inner in blocks_mut(&mut statement) {
            changed |= visit(kernel, inner, &ranges);
        }
        block.push(statement);
    }
    changed
}

/// A loop that only adds up products of a table's entries, a row apart, and of neighbouring inputs.
struct Dot {
    sum: VariableId,
    weight: (Scalar, Place),
    input: (Scalar, Place),
    /// In bytes.
    row: i64,
}

impl Dot {
    /// The ranges include the loop's own counter.
    fn of(kernel: &Kernel, each: &Loop, ranges: &Ranges) -> Option<Self> {
        use BinaryOperator::*;
        let [Statement::Assign(sum, Expression::Binary(Add, old, product))] = &each.body[..] else {
            return None;
        };
        let Expression::Binary(Multiply, left, right) = &**product else { return None };
        let is_fit = **old == Expression::Variable(Scalar::I32, *sum)
            && !mentions(product, *sum)
            && each.step == 1
            && as_integer(&each.start) == Some(0)
            && as_integer(&each.end).is_some_and(|end| end > 0 && end % 2 == 0);
        is_fit.then_some(())?;
        let factor = |factor: &Expression| {
            let Expression::Cast(_, operand) = factor else { return None };
            let Expression::Load(scalar @ (Scalar::I8 | Scalar::U8 | Scalar::I16), place) = &**operand else {
                return None;
            };
            Some((*scalar, (**place).clone(), Linear::of(&place.offset).separate(each.counter)?))
        };
        let mut factors = [factor(left)?, factor(right)?];
        factors.sort_by_key(|(scalar, _, (stride, _))| *stride == scalar.bytes() as i64);
        let [(scalar, weight, (row, rest)), (own, input, (stride, _))] = factors;
        let size = scalar.bytes() as i64;
        let is_table = matches!(kernel.memories[weight.memory].storage, Storage::Constant(_));
        (is_table
            && stride == own.bytes() as i64
            && row > size
            && row % size == 0
            && rest.is_multiple_of(size))
        .then_some(())?;
        // All else moves by pairs of rows, or within a row.
        let terms = rest.terms.into_iter().filter(|(_, factor)| factor % (2 * row) != 0).collect();
        let Range { low, high } =
            ranges.of_linear(&Linear { constant: rest.constant.rem_euclid(2 * row), terms });
        (low >= 0 && high < row.into()).then_some(Self {
            sum: *sum,
            weight: (scalar, weight),
            input: (own, input),
            row,
        })
    }
}

fn pair(kernel: &mut Kernel, each: &mut Loop, ranges: &Ranges) -> Option<()> {
    let Dot { sum, weight, input, row } = Dot::of(kernel, each, ranges)?;
    let sigmac_kernel::Memory { name, storage: Storage::Constant(table) } =
        kernel.memories[weight.1.memory].clone()
    else {
        return None;
    };
    let (scalar, size) = (weight.0, weight.0.bytes() as i64);
    let entry = |at: i64| {
        let bytes = table.get(at as usize..(at + size) as usize);
        (bytes.map_or(0, |bytes| to_integer(scalar, from_bytes(scalar, bytes))) as i16).to_le_bytes()
    };
    let evens = (0..table.len() as i64)
        .step_by(2 * row as usize)
        .flat_map(|at| (at..at + row).step_by(size as usize));
    let entries = evens.flat_map(|at| [entry(at), entry(at + row)]).flatten().collect();
    let paired = new_memory(kernel, &name, Storage::Constant(entries));

    let counter = read(kernel, each.counter);
    let doubled = |place: &Place| {
        let mut offset = Linear::of(&place.offset);
        offset.add_term(&counter, offset.separate(each.counter).map_or(0, |(stride, _)| stride));
        offset
    };
    let moved = |bytes: i64| if bytes % (2 * row) == 0 { 2 * bytes / size } else { 4 * bytes / size };
    let Linear { constant, terms } = doubled(&weight.1);
    let within = constant.rem_euclid(2 * row);
    let terms = terms.into_iter().map(|(term, factor)| (term, moved(factor))).collect();
    let weights = Linear { constant: moved(constant - within) + moved(within), terms };
    let product = |tap: i64| {
        let offset = doubled(&input.1).shifted(tap * input.0.bytes() as i64).to_expression();
        let value = Expression::Load(input.0, Box::new(Place { offset, ..input.1.clone() }));
        // With a promise of its range, `narrow` would make bytes of it again.
        let weight = load(Scalar::I16, paired, weights.shifted(2 * tap).to_expression());
        multiply(cast(Scalar::I32, weight), cast(Scalar::I32, value))
    };
    each.body = vec![Statement::Assign(sum, add(read(kernel, sum), add(product(0), product(1))))];
    each.end = integer(each.end.scalar(), as_integer(&each.end)? / 2);
    Some(())
}

/// Follows loops that always run to the one sum inside them. Returns it, its input's offset in terms of the counters
/// that the ranges then have, and how often it reads that.
fn only_dot<'a>(
    kernel: &Kernel,
    each: &'a mut Loop,
    ranges: &mut Ranges,
) -> Option<(&'a mut Loop, Dot, Linear, i64)> {
    as_integer(&each.start).and(as_integer(&each.end))?;
    let own = passes(each).filter(|&passes| passes > 0)?;
    ranges.enter(each);
    if let Some(dot) = Dot::of(kernel, each, ranges) {
        let offset = Linear::of(&dot.input.1.offset);
        return Some((each, dot, offset, own));
    }
    let at = each.body.iter().position(|it| matches!(it, Statement::For(_)))?;
    let (before, rest) = each.body.split_at_mut(at);
    let Statement::For(inner) = &mut rest[0] else { return None };
    let changed = assigned(&inner.body);
    let (found, dot, offset, reads) = only_dot(kernel, inner, ranges)?;
    let mut offset = offset.to_expression();
    (!changed.iter().any(|it| !ranges.0.contains_key(it) && mentions(&offset, *it))).then_some(())?;
    for statement in before.iter().rev() {
        match statement {
            Statement::Assign(variable, value) => each_node_mut(&mut offset, &mut |node| {
                if *node == Expression::Variable(value.scalar(), *variable) {
                    *node = value.clone();
                }
            }),
            _ => (!mentions_any(&offset, &assigned(std::slice::from_ref(statement)))).then_some(())?,
        }
    }
    Some((found, dot, Linear::of(&offset), reads.saturating_mul(own)))
}

/// Gives the loop's sum a copy of its bytes with 16 bits each, and returns what makes that.
fn widen(kernel: &mut Kernel, each: &mut Loop, outer: &Ranges) -> Option<[Statement; 2]> {
    let (mut changing, stored, mut ranges) = (assigned(&each.body), written(&each.body), outer.clone());
    changing.insert(each.counter);
    let (found, dot, offset, reads) = only_dot(kernel, each, &mut ranges)?;
    let (scalar, bytes) = dot.input.clone();
    let (moving, fixed) = offset.terms.into_iter().partition(|(term, _)| mentions_any(term, &changing));
    let (moving, fixed) =
        (Linear { constant: offset.constant, terms: moving }, Linear { constant: 0, terms: fixed });
    let is_counter = |(term, _): &(Expression, i64)| matches!(term, Expression::Variable(_, it) if ranges.0.contains_key(it));
    let Range { low, high } = ranges.of_linear(&moving);
    let (low, count) = (i64::try_from(low).ok()?, i64::try_from(high - low + 1).ok()?);
    let origin = fixed.shifted(low).to_expression();
    let is_fit = scalar.bytes() == 1
        && !stored.contains(&bytes.memory)
        && moving.terms.iter().all(is_counter)
        && !has_load(&origin)
        && !may_trap(&origin)
        && count <= MOST_WIDENED.min(reads / LEAST_REUSE);
    is_fit.then_some(())?;

    let (copy, counter) =
        (new_memory(kernel, "widened", Storage::Local), new_variable(kernel, "token", Scalar::I64));
    let wide = load(Scalar::I16, copy, Linear::default().plus(&moving.shifted(-low), 2).to_expression());
    let weight = Expression::Load(dot.weight.0, Box::new(dot.weight.1));
    let product = multiply(cast(Scalar::I32, weight), cast(Scalar::I32, wide));
    found.body = vec![Statement::Assign(dot.sum, add(read(kernel, dot.sum), product))];
    let byte = load(scalar, bytes.memory, add(origin, read(kernel, counter)));
    let store =
        Statement::Store(place(copy, multiply(read(kernel, counter), long(2))), cast(Scalar::I16, byte));
    Some([Statement::Allocate(copy, long(2 * count)), repeat(counter, long(count), true, vec![store])])
}
