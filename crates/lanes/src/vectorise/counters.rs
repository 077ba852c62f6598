//! Integers that follow the lanes' counter. Lane 0's is computed as a scalar, and the others lie at known distances.

use sigmac_kernel::build::{
    self, add, as_integer, cast, integer, long, minimum, multiply, new_memory, subtract,
};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::{any_node, each_node_mut, node_count};
use sigmac_kernel::{BinaryOperator, Expression, Place, Scalar, Storage};
use sigmac_vector::{Operator, Type};

use super::{MOST_LANES, Value, Vector, Vectoriser};
use crate::offsets::evaluate;

const LONGEST_PERIOD: i64 = 1 << 14;
const LARGEST_INDEX: usize = 200;

impl Vectoriser<'_> {
    /// By how much it grows from lane to lane, in wrapping arithmetic.
    fn slope(&self, expression: &Expression) -> Option<i64> {
        let lanes = self.lanes();
        matches!(self.scope.values.get(&lanes.counter), Some(Value::Counter(_))).then_some(())?;
        let (factor, rest) = Linear::of(expression).separate(lanes.counter)?;
        rest.terms.iter().all(|(term, _)| !self.varies(term)).then(|| factor.wrapping_mul(lanes.step))
    }

    /// The divisor and the sum's slope, if it is the remainder of a sum that follows the counter and is never negative.
    fn as_remainder(&self, expression: &Expression) -> Option<(i64, i64)> {
        let Expression::Binary(operator, sum, constant) = expression else { return None };
        let divisor = match (operator, as_integer(constant)?) {
            (BinaryOperator::Remainder, divisor @ 2..0x4000_0000) => divisor,
            (BinaryOperator::And, mask @ 1..0x4000_0000) if (mask + 1).count_ones() == 1 => mask + 1,
            _ => return None,
        };
        // A sum that might wrap has the whole range of its type.
        let is_exact = sum.scalar().is_signed() && self.scope.ranges.of(sum).low >= 0;
        Some((divisor, self.slope(sum).filter(|_| is_exact)?))
    }

    /// The integer, cut to at most 32 bits, without vectors of 64.
    pub(super) fn counted(&mut self, expression: &Expression, to: Scalar) -> Option<Vector> {
        (!to.is_float() && !expression.scalar().is_float() && to.bytes() <= 4).then_some(())?;
        if let Some(slope) = self.slope(expression) {
            let first = self.broadcast(&cast(to, expression.clone()));
            let leads = self.numbers(to, |lane| slope.wrapping_mul(lane as i64));
            return Some(self.map(Operator::Binary(BinaryOperator::Add), &[&first, &leads]));
        }
        let (divisor, slope) = self.as_remainder(expression)?;
        let own = if divisor < 1 << 15 && to.bytes() <= 2 { Scalar::U16 } else { Scalar::U32 };
        let first = self.broadcast(&cast(own, expression.clone()));
        let leads = self.numbers(own, |lane| (slope % divisor * lane as i64).rem_euclid(divisor));
        let sum = add(self.name(first), self.name(leads));
        let wrapped = self.vector(&minimum(sum.clone(), subtract(sum, integer(own, divisor))));
        Some(self.convert(wrapped, to))
    }

    /// Reads a constant table at a place that repeats. The entries are written out in the order in which they come.
    pub(super) fn periodic(&mut self, place: &Place, scalar: Scalar, width: usize) -> Option<Vector> {
        matches!(self.kernel.memories[place.memory].storage, Storage::Constant(_)).then_some(())?;
        let mut entry = self.expanded(&Expression::Load(scalar, Box::new(place.clone())), 0)?;
        let mut found = Vec::new();
        each_node_mut(&mut entry, &mut |node| {
            if let Some((period @ ..=LONGEST_PERIOD, 1)) = self.as_remainder(node) {
                let phase = cast(node.scalar(), Expression::Variable(Scalar::U32, self.first));
                found.push((std::mem::replace(node, phase), period));
            }
        });
        let is_other = |node: &Expression| match node {
            Expression::Variable(scalar, variable) => (*scalar, *variable) != (Scalar::U32, self.first),
            _ => false,
        };
        let (phase, period) =
            found.pop().filter(|last| found.iter().all(|it| it == last) && !any_node(&entry, &is_other))?;
        let key = (entry, period);
        if !self.periods.contains_key(&key) {
            // Under a condition, some phases may lie outside the table.
            let value = |phase: i64| evaluate(&self.kernel, &key.0, &[(self.first, phase % period)]);
            let values = (0..period + MOST_LANES as i64).map(value).collect::<Option<Vec<_>>>();
            let table = values.map(|values| {
                let bytes =
                    values.iter().flat_map(|it| it.to_le_bytes().into_iter().take(scalar.bytes() as usize));
                new_memory(&mut self.kernel, "repeated", Storage::Constant(bytes.collect()))
            });
            self.periods.insert(key.clone(), table);
        }
        let table = self.periods[&key]?;
        let start = multiply(cast(Scalar::I64, self.scalar(&phase, 0)), long(scalar.bytes() as i64));
        let parts = (0..self.lanes().count).step_by(width).map(|lane| {
            let offset = add(start.clone(), long(lane as i64 * scalar.bytes() as i64));
            self.load_at(build::place(table, offset), Type::new(scalar, width))
        });
        Some(Vector { scalar, width, parts: parts.collect() })
    }

    /// With what they were assigned in place of the variables that vary.
    fn expanded(&self, expression: &Expression, depth: usize) -> Option<Expression> {
        let (mut result, mut is_small) = (expression.clone(), depth < 8);
        each_node_mut(&mut result, &mut |node| {
            if let (Expression::Variable(scalar, _), true) = (&*node, is_small)
                && let origin = self.origin(node)
                && origin != node
            {
                match self.expanded(origin, depth + 1) {
                    Some(value) => *node = cast(*scalar, value),
                    None => is_small = false,
                }
            }
        });
        (is_small && node_count(&result) <= LARGEST_INDEX).then_some(result)
    }
}
