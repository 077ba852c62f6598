//! Leaves out the products with tokens that are known to be zero, so that a filter behind an Upsample is polyphase.
//!
//! ```text
//! for i in 0..64 { sum = sum + w[i] * x[i]; }    =>    for j in 0..8 { i = phase + 8 * j; sum = sum + w[i] * x[i]; }
//! ```
//! No bit changes: a finite weight times zero is a zero, and adding one changes only a sum of -0.

use sigmac_kernel::build::{
    add, as_integer, binary, cast, compare, long, multiply, new_variable, read, repeat,
};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Range, passes};
use sigmac_kernel::value::{from_bytes, to_float};
use sigmac_kernel::walk::{any_statement, assigned, blocks_mut, may_trap, mentions, written};
use sigmac_kernel::{
    BinaryOperator, Comparison, Expression, Kernel, Loop, MemoryId, Scalar, Statement, Storage, VariableId,
};

use super::CYCLE;
use super::bounds::{Touch, trace};

/// An input of which only one token in `period` may be other than zero.
pub struct Stuffing {
    pub declaration: u32,
    pub period: i64,
    /// Such a one, counted from the oldest that the first cycle sees.
    pub live: i64,
    /// That a cycle takes.
    pub tokens: i64,
}

/// The one token of an output that may be other than zero.
pub fn only_live_token(kernel: &Kernel, declaration: u32) -> Option<i64> {
    let mut live = None;
    trace(kernel, &mut |Touch { place, tokens, stored }| {
        if kernel.memories[place.memory].storage == (Storage::Port { declaration })
            && stored.is_some_and(|(value, _)| !matches!(value, Expression::Constant(_, 0)))
        {
            live = Some(live.map_or(tokens, |live: Range| live.union(tokens)));
        }
    });
    live.filter(|live| live.low == live.high).map(|live| live.low as i64)
}

/// `values` gives the distinct values of a field in the instances, if no code writes it. Returns whether it found any.
pub fn skip_zeros(
    kernel: &mut Kernel,
    stuffing: &Stuffing,
    values: &dyn Fn(u32) -> Option<Vec<Vec<u8>>>,
) -> bool {
    let storage = Storage::Port { declaration: stuffing.declaration };
    let port = kernel.memories.position(|memory| memory.storage == storage);
    let Some(port) = port.filter(|port| !written(&kernel.body).contains(port)) else { return false };
    let (original, mut body) = (kernel.clone(), std::mem::take(&mut kernel.body));
    Skipper { original: &original, stuffing, port, values }.visit(kernel, &mut body);
    kernel.body = body;
    kernel.body != original.body
}

struct Skipper<'a> {
    original: &'a Kernel,
    stuffing: &'a Stuffing,
    port: MemoryId,
    values: &'a dyn Fn(u32) -> Option<Vec<Vec<u8>>>,
}

impl Skipper<'_> {
    fn visit(&self, kernel: &mut Kernel, block: &mut Vec<Statement>) {
        for mut statement in std::mem::take(block) {
            if let Statement::For(each) = &statement
                && let Some(sparse) = self.sparse(kernel, each)
            {
                block.extend(sparse);
            } else {
                blocks_mut(&mut statement).into_iter().for_each(|inner| self.visit(kernel, inner));
                block.push(statement);
            }
        }
    }

    fn sparse(&self, kernel: &mut Kernel, each: &Loop) -> Option<Vec<Statement>> {
        let &Stuffing { period, live, tokens, .. } = self.stuffing;
        let (start, count) =
            (as_integer(&each.start)?, passes(each).filter(|&count| each.step == 1 && count >= period)?);
        let mut indices = each.body.iter().map(|statement| self.multiplied_token(statement));
        let index = indices.next()??;
        let (sign @ (1 | -1), rest) = index.separate(each.counter)? else { return None };
        let is_steady = |(term, _): &(Expression, i64)| matches!(term, Expression::Variable(_, it) if !assigned(&each.body).contains(it));
        (indices.all(|other| other.as_ref() == Some(&index)) && rest.terms.iter().all(is_steady))
            .then_some(())?;

        // A pass counts where `sign * counter + rest + cycle * tokens - live` is a multiple of the period.
        let mut first = rest.shifted(-live);
        first.add_term(&Expression::Call(Scalar::I64, CYCLE.into(), vec![long(period)]), tokens);
        let mut first = Linear::constant(-start).plus(&first, -sign);
        first.constant = first.constant.rem_euclid(period);
        first.terms.iter_mut().for_each(|(_, factor)| *factor = factor.rem_euclid(period));
        let remainder = |of| binary(BinaryOperator::Remainder, of, long(period));
        let mut skipped = remainder(first.to_expression());
        if !rest.terms.is_empty() {
            skipped = remainder(add(skipped, long(period)));
        }

        let name = kernel.variables[each.counter].name.clone();
        let counter = new_variable(kernel, &name, Scalar::I64);
        let pass = |number: Expression| {
            let old = add(add(multiply(number, long(period)), skipped.clone()), long(start));
            [&[Statement::Assign(each.counter, cast(each.start.scalar(), old))], &each.body[..]].concat()
        };
        let is_left = compare(Comparison::Less, skipped.clone(), long(count % period));
        let last =
            (count % period > 0).then(|| Statement::If(is_left, pass(long(count / period)), Vec::new()));
        Some(
            [repeat(counter, long(count / period), false, pass(read(kernel, counter)))]
                .into_iter()
                .chain(last)
                .collect(),
        )
    }

    /// The token's index, if the statement does nothing when that token is zero.
    fn multiplied_token(&self, statement: &Statement) -> Option<Linear> {
        use BinaryOperator::*;
        let Statement::Assign(sum, value) = statement else { return None };
        let Expression::Binary(Multiply, left, right) = addend(*sum, value)? else { return None };
        let token = |factor: &Expression| {
            let factor = if let Expression::Cast(_, operand) = factor { operand } else { factor };
            let Expression::Load(_, place) = factor else { return None };
            place.token.as_ref().filter(|_| place.memory == self.port).map(|token| Linear::of(&token.index))
        };
        let (index, weight) =
            token(left).map(|it| (it, right)).or_else(|| token(right).map(|it| (it, left)))?;
        let is_exact =
            !value.scalar().is_float() || (self.is_finite(weight) && self.is_never_minus_zero(*sum));
        (is_exact && !may_trap(value)).then_some(index)
    }

    fn is_finite(&self, weight: &Expression) -> bool {
        match weight {
            Expression::Constant(scalar, bits) => to_float(*scalar, *bits).is_finite(),
            Expression::Cast(_, operand) if !operand.scalar().is_float() => true,
            Expression::Cast(Scalar::F64, operand) => self.is_finite(operand),
            Expression::Load(scalar, place)
                if Linear::of(&place.offset).is_multiple_of(scalar.bytes() as i64) =>
            {
                let tables = match &self.original.memories[place.memory].storage {
                    Storage::Constant(bytes) => Some(vec![bytes.to_vec()]),
                    Storage::Field { index } => (self.values)(*index),
                    _ => None,
                };
                let is_finite = |entry: &[u8]| to_float(*scalar, from_bytes(*scalar, entry)).is_finite();
                tables.is_some_and(|all| {
                    all.iter().all(|it| it.chunks_exact(scalar.bytes() as usize).all(is_finite))
                })
            }
            _ => false,
        }
    }

    /// Only the sum of two -0 is one.
    fn is_never_minus_zero(&self, sum: VariableId) -> bool {
        !any_statement(&self.original.body, &|statement| match statement {
            Statement::Assign(variable, value) if *variable == sum => match *value {
                Expression::Constant(scalar, bits) => {
                    to_float(scalar, bits).is_nan() || to_float(scalar, bits).to_bits() == (-0.0f64).to_bits()
                }
                _ => addend(sum, value).is_none(),
            },
            _ => false,
        })
    }
}

/// What the value adds to the variable.
fn addend(sum: VariableId, value: &Expression) -> Option<&Expression> {
    let Expression::Binary(BinaryOperator::Add, left, right) = value else { return None };
    let own = Expression::Variable(value.scalar(), sum);
    [(left, right), (right, left)]
        .into_iter()
        .find(|(one, other)| ***one == own && !mentions(other, sum))
        .map(|it| &**it.1)
}
