//! The least and greatest values that integer expressions can take.

use crate::{BinaryOperator, Comparison, Expression, Loop, Scalar, UnaryOperator, Values, VariableId};
use rustc_hash::FxHashMap;

use crate::build::{as_extreme, as_integer};
use crate::linear::Linear;
use crate::value::to_integer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub fn exactly(value: i128) -> Self {
        Self { low: value, high: value }
    }

    pub fn of_type(scalar: Scalar) -> Self {
        let values = 1i128 << (8 * scalar.bytes());
        let low = if scalar.is_signed() { -values / 2 } else { 0 };
        Self { low, high: low + values - 1 }
    }

    pub fn fits(self, scalar: Scalar) -> bool {
        !scalar.is_float() && self.union(Self::of_type(scalar)) == Self::of_type(scalar)
    }

    /// Whether a counter that starts here would take centuries to get near the limits of 64 bits.
    pub fn is_moderate(self) -> bool {
        self.low >= -(1 << 62) && self.high <= 1 << 62
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { low: self.low.saturating_add(other.low), high: self.high.saturating_add(other.high) }
    }

    pub fn times(self, factor: i64) -> Self {
        self.corners(Self::exactly(factor.into()), i128::saturating_mul)
    }

    fn corners(self, other: Self, operation: impl Fn(i128, i128) -> i128) -> Self {
        let row = |left| {
            Self::exactly(operation(left, other.low)).union(Self::exactly(operation(left, other.high)))
        };
        row(self.low).union(row(self.high))
    }

    /// The result of the operation before it wraps, where that is known.
    pub fn binary(self, operator: BinaryOperator, other: Self, scalar: Scalar) -> Option<Self> {
        use BinaryOperator::*;
        let is_count = other.low >= 0 && other.high < i128::from(8 * scalar.bytes());
        Some(match operator {
            Add => self.plus(other),
            Subtract => self.plus(other.times(-1)),
            Multiply => self.corners(other, i128::saturating_mul),
            Divide if other.low > 0 => self.corners(other, |left, right| left / right),
            Remainder if other.low > 0 => {
                Self { low: self.low.clamp(1 - other.high, 0), high: self.high.clamp(0, other.high - 1) }
            }
            And => Self { low: 0, high: [self, other].iter().filter(|r| r.low >= 0).map(|r| r.high).min()? },
            Or | Xor if self.low >= 0 && other.low >= 0 => {
                Self { low: 0, high: (self.high.max(other.high) as u128 + 1).next_power_of_two() as i128 - 1 }
            }
            ShiftLeft if is_count => self.corners(other, |left, count| left.saturating_mul(1 << count)),
            ShiftRight if is_count => self.corners(other, |left, count| left >> count),
            _ => return None,
        })
    }

    /// The same for any operation but a choice, from the ranges of its operands.
    pub fn of_operation(operation: &Expression, operands: &[Self]) -> Option<Self> {
        let scalar = operation.scalar();
        match operation {
            _ if scalar.is_float() => None,
            Expression::Unary(UnaryOperator::Negate, _) => Some(operands[0].times(-1)),
            Expression::Unary(UnaryOperator::Complement, _) => {
                Some(operands[0].times(-1).plus(Self::exactly(-1)))
            }
            Expression::Binary(operator, ..) => operands[0].binary(*operator, operands[1], scalar),
            Expression::Compare(..) => Some(Self { low: 0, high: 1 }),
            Expression::Cast(_, operand) => (!operand.scalar().is_float()).then(|| operands[0]),
            Expression::Call(_, name, arguments) if name.starts_with("__builtin_popcount") => {
                let operand = operands.first().copied().filter(|it| it.low >= 0);
                let bits = operand
                    .map_or(8 * arguments[0].scalar().bytes(), |it| (128 - it.high.leading_zeros()).into());
                Some(Self { low: 0, high: bits.into() })
            }
            _ => None,
        }
    }

    /// The comparison's result, if it is the same for all values.
    pub fn decide(self, comparison: Comparison, other: Self) -> Option<bool> {
        let known = |always: bool, never: bool| (always || never).then_some(always);
        match comparison {
            Comparison::Less => known(self.high < other.low, self.low >= other.high),
            Comparison::Greater => other.decide(Comparison::Less, self),
            Comparison::GreaterOrEqual => self.decide(Comparison::Less, other).map(|less| !less),
            Comparison::LessOrEqual => other.decide(Comparison::GreaterOrEqual, self),
            Comparison::Equal => {
                known(self == other && self.low == self.high, self.high < other.low || other.high < self.low)
            }
            Comparison::NotEqual => self.decide(Comparison::Equal, other).map(|equal| !equal),
        }
    }
}

impl Values {
    /// `None` if the type says as much.
    pub fn new(scalar: Scalar, range: Range) -> Option<Self> {
        let (low, high) = (range.low.try_into().ok()?, range.high.try_into().ok()?);
        (range.fits(scalar) && range != Range::of_type(scalar)).then_some(Self { scalar, low, high })
    }

    pub fn range(self) -> Range {
        Range { low: self.low.into(), high: self.high.into() }
    }
}

/// What is known of variables at some point; of the others, only the type.
#[derive(Clone, Debug, Default)]
pub struct Ranges(pub FxHashMap<VariableId, Range>);

impl Ranges {
    pub fn of(&self, expression: &Expression) -> Range {
        let scalar = expression.scalar();
        self.unwrapped(expression).filter(|range| range.fits(scalar)).unwrap_or(Range::of_type(scalar))
    }

    /// The range if the outermost operation did not wrap.
    pub fn unwrapped(&self, expression: &Expression) -> Option<Range> {
        let scalar = expression.scalar();
        match expression {
            _ if scalar.is_float() => None,
            Expression::Constant(_, bits) => Some(Range::exactly(to_integer(scalar, *bits))),
            Expression::Variable(_, variable) => self.0.get(variable).copied(),
            Expression::Load(_, place) => place.values.filter(|it| it.scalar == scalar).map(Values::range),
            Expression::Call(_, _, arguments)
                if let [operand] = &arguments[..]
                    && !operand.scalar().is_float() =>
            {
                Range::of_operation(expression, &[self.of(operand)])
            }
            Expression::Call(..) | Expression::Compare(..) => Range::of_operation(expression, &[]),
            Expression::Cast(_, operand) if operand.scalar().is_float() => None,
            Expression::Unary(_, operand) | Expression::Cast(_, operand) => {
                Range::of_operation(expression, &[self.of(operand)])
            }
            Expression::Binary(_, left, right) => {
                Range::of_operation(expression, &[self.of(left), self.of(right)])
            }
            Expression::Select(condition, negated, operand)
                if let Expression::Compare(Comparison::Less, tested, zero) = &**condition
                    && let Expression::Unary(UnaryOperator::Negate, same) = &**negated
                    && (tested, same, as_integer(zero)) == (operand, operand, Some(0)) =>
            {
                let Range { low, high } = self.of(operand);
                Some(Range { low: low.max(-high).max(0), high: high.max(-low) })
            }
            Expression::Select(_, then, otherwise) => {
                let (then, otherwise) = (self.of(then), self.of(otherwise));
                Some(match as_extreme(expression) {
                    Some((Comparison::Less, ..)) => then.corners(otherwise, i128::min),
                    Some(_) => then.corners(otherwise, i128::max),
                    None => then.union(otherwise),
                })
            }
        }
    }

    pub fn of_linear(&self, linear: &Linear) -> Range {
        let products = linear.terms.iter().map(|(term, coefficient)| self.of(term).times(*coefficient));
        let sum = products.fold(Range::exactly(linear.constant.into()), Range::plus);
        // The sum wraps at 64 bits.
        if sum.fits(Scalar::I64) { sum } else { Range::of_type(Scalar::I64) }
    }

    /// The values of the counter inside the body.
    pub fn of_counter(&self, each: &Loop) -> Range {
        let (start, end) = (self.of(&each.start), self.of(&each.end));
        if let Some(passes) = passes(each).filter(|&passes| passes > 0 && start.low == start.high) {
            return start.union(Range::exactly(start.low + i128::from(passes - 1) * i128::from(each.step)));
        }
        if each.step > 0 {
            Range { low: start.low, high: start.low.max(end.high - 1) }
        } else {
            Range { low: start.high.min(end.low + 1), high: start.high }
        }
    }

    pub fn enter(&mut self, each: &Loop) {
        self.0.insert(each.counter, self.of_counter(each));
    }
}

/// How many passes the loop makes, if that is a constant.
pub fn passes(each: &Loop) -> Option<i64> {
    let distance = match (&each.start, &each.end) {
        (Expression::Constant(scalar, start), Expression::Constant(_, end)) => {
            to_integer(*scalar, *end) - to_integer(*scalar, *start)
        }
        (start, end) if start.scalar().is_signed() => {
            Linear::of_signed(end).plus(&Linear::of_signed(start), -1).as_constant()?.into()
        }
        _ => return None,
    };
    let distance = (distance * i128::from(each.step.signum())).max(0) as u128;
    distance.div_ceil(each.step.unsigned_abs().max(1).into()).try_into().ok()
}
