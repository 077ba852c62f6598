//! Finds the operations of signal code in C's idioms, by matching each one's meaning.
//!
//! ```text
//! v = (int)a + (int)b; y = (u8)(v > 255 ? 255 : v)    =>    y = SaturatingAdd(a, b)        with bytes in a and b
//! ```
//! Meanings are in exact arithmetic. So a match looks through variables, and through the casts and operations that the
//! ranges show to lose nothing.

use itertools::Itertools;
use sigmac_kernel::build::{as_extreme, as_integer, cast, integer};
use sigmac_kernel::range::Range;
use sigmac_kernel::value::to_integer;
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Scalar, UnaryOperator};
use sigmac_machine::Machine;
use sigmac_vector::{Operator, Signal, Term};

use super::Vectoriser;

/// An operation that the machine has, for operands of one type.
pub struct Rule {
    pub signal: Signal,
    pub scalar: Scalar,
    meaning: Term,
}

/// Those for narrower operands come first, since they fill a vector with more lanes.
pub fn rules(machine: &Machine) -> Vec<Rule> {
    let rows = machine.target.rows().filter_map(|row| match row.operator {
        Operator::Signal(signal) => Some(row.scalars.iter().map(move |&scalar| (scalar, signal))),
        _ => None,
    });
    let rank =
        |&(scalar, signal): &(Scalar, Signal)| (scalar, Signal::ALL.iter().position(|it| *it == signal));
    let kinds = rows.flatten().sorted_by_key(rank).dedup();
    kinds.map(|(scalar, signal)| Rule { signal, scalar, meaning: signal.meaning(scalar) }).collect()
}

/// Terms with their signs, and a constant.
#[derive(Clone, Default)]
struct Sum<'a> {
    terms: Vec<(&'a Expression, i128)>,
    constant: i128,
}

/// A value between two limits.
pub struct Clamp<'a> {
    pub value: &'a Expression,
    limits: Range,
}

struct Matcher<'a> {
    vectoriser: &'a Vectoriser<'a>,
    /// Of the operands.
    scalar: Scalar,
    operands: [Option<Expression>; 2],
}

impl Vectoriser<'_> {
    /// The operands for which the rule's meaning is the expression's value.
    pub(super) fn match_rule(&self, rule: &Rule, expression: &Expression) -> Option<Vec<Expression>> {
        let mut matcher = Matcher { vectoriser: self, scalar: rule.scalar, operands: [None, None] };
        matcher.term(&rule.meaning, expression)?;
        Some(matcher.operands.into_iter().flatten().collect())
    }

    /// The operands of which it is the absolute difference.
    pub(super) fn match_difference(
        &self,
        scalar: Scalar,
        expression: &Expression,
    ) -> Option<Vec<Expression>> {
        let signal = Signal::AbsoluteDifference;
        self.match_rule(&Rule { signal, scalar, meaning: signal.meaning(scalar) }, expression)
    }

    /// One step towards what computes the same value.
    fn behind<'a>(&'a self, expression: &'a Expression) -> Option<&'a Expression> {
        match expression {
            Expression::Cast(to, operand) if !operand.scalar().is_float() => {
                self.scope.ranges.of(operand).fits(*to).then_some(operand)
            }
            Expression::Variable(_, variable) => {
                let (value, stamp) = self.scope.assignments.get(variable)?;
                (self.stamp(value) == *stamp).then_some(value)
            }
            _ => None,
        }
    }

    fn forms<'a>(&'a self, expression: &'a Expression) -> impl Iterator<Item = &'a Expression> {
        std::iter::successors(Some(expression), |form| self.behind(form))
    }

    /// The operation that computes the value.
    pub(super) fn origin<'a>(&'a self, expression: &'a Expression) -> &'a Expression {
        self.forms(expression).last().unwrap_or(expression)
    }

    /// The value in its narrowest type.
    pub(super) fn narrowest<'a>(&'a self, expression: &'a Expression) -> &'a Expression {
        self.forms(expression).min_by_key(|form| form.scalar().bytes()).unwrap_or(expression)
    }

    /// The value in that type, if it fits and is had without computing wider vectors.
    pub(super) fn as_operand(&self, expression: &Expression, scalar: Scalar) -> Option<Expression> {
        let form = self.narrowest(expression);
        let is_cheap = form.scalar().bytes() <= scalar.bytes() || !self.varies(form);
        (is_cheap && self.scope.ranges.of(form).fits(scalar)).then(|| match as_integer(form) {
            Some(value) => integer(scalar, value),
            None => cast(scalar, form.clone()),
        })
    }

    fn constant(&self, expression: &Expression) -> Option<i128> {
        match self.origin(expression) {
            Expression::Constant(scalar, bits) if !scalar.is_float() => Some(to_integer(*scalar, *bits)),
            _ => None,
        }
    }

    /// Without a minimum or a maximum around it, the limits are those of 128 bits.
    pub(super) fn as_clamp<'a>(&'a self, mut value: &'a Expression) -> Clamp<'a> {
        let mut limits = Range { low: i128::MIN, high: i128::MAX };
        while let Some((kept, left, right)) = as_extreme(self.origin(value)) {
            let (inner, limit) = match (self.constant(left), self.constant(right)) {
                (_, Some(limit)) => (left, limit),
                (Some(limit), _) => (right, limit),
                _ => break,
            };
            // Limits that cross would not commute.
            if !(limits.low..=limits.high).contains(&limit) {
                break;
            }
            *if kept == Comparison::Less { &mut limits.high } else { &mut limits.low } = limit;
            value = inner;
        }
        Clamp { value, limits }
    }

    /// Whether its limits do to its value just what those of the type would.
    pub(super) fn saturates(&self, clamp: &Clamp, scalar: Scalar) -> bool {
        let range = self.scope.ranges.of(clamp.value);
        let ends = |limits: Range| [range.low, range.high].map(|end| end.clamp(limits.low, limits.high));
        ends(clamp.limits) == ends(Range::of_type(scalar))
    }
}

impl<'a> Matcher<'a> {
    /// The operation that computes the value, if it doesn't wrap.
    fn exact(&self, expression: &'a Expression) -> Option<&'a Expression> {
        let origin = self.vectoriser.origin(expression);
        self.vectoriser.scope.ranges.unwrapped(origin)?.fits(origin.scalar()).then_some(origin)
    }

    fn term(&mut self, term: &Term, expression: &'a Expression) -> Option<()> {
        use BinaryOperator::*;
        let vectoriser = self.vectoriser;
        match term {
            Term::Operand(index) => {
                self.operands[*index] = Some(vectoriser.as_operand(expression, self.scalar)?)
            }
            Term::Constant(value) => (vectoriser.constant(expression)? == i128::from(*value)).then_some(())?,
            Term::Binary(Add | Subtract, ..) => self.sum(term, self.sum_of(expression, true))?,
            Term::Binary(operator, left, right) => {
                let Expression::Binary(found, first, second) = vectoriser.origin(expression) else {
                    return None;
                };
                let is_division = *operator == ShiftRight
                    && *found == Divide
                    && matches!(**right, Term::Constant(count) if vectoriser.constant(second) == Some(1 << count))
                    && vectoriser.scope.ranges.of(first).low >= 0;
                if !is_division {
                    (found == operator).then_some(())?;
                    self.term(right, second)?;
                }
                self.term(left, first)?;
                self.exact(expression)?;
            }
            Term::Absolute(inner) => {
                self.sum(inner, self.inside_absolute(expression, matches!(**inner, Term::Binary(..)))?)?
            }
            Term::Saturate(scalar, inner) => {
                let clamp = vectoriser.as_clamp(expression);
                // Without limits, a plain sum is no slower, and more may be narrowed.
                let is_sum = matches!(**inner, Term::Binary(Add | Subtract, ..));
                (!is_sum || !std::ptr::eq(clamp.value, expression)).then_some(())?;
                self.term(inner, clamp.value)?;
                vectoriser.saturates(&clamp, *scalar).then_some(())?;
            }
        }
        Some(())
    }

    /// Its terms are taken apart until they could be operands. With `must_open`, that is at least once.
    fn sum_of(&self, expression: &'a Expression, must_open: bool) -> Sum<'a> {
        let mut sum = Sum::default();
        self.gather(expression, 1, must_open, &mut sum);
        sum
    }

    fn gather(&self, expression: &'a Expression, sign: i128, must_open: bool, sum: &mut Sum<'a>) {
        /// No meaning has more.
        const MOST_TERMS: usize = 3;
        use BinaryOperator::*;
        if let Some(value) = self.vectoriser.constant(expression) {
            return sum.constant += sign * value;
        }
        let opens = match self.vectoriser.origin(expression) {
            _ if sum.terms.len() == MOST_TERMS => false,
            Expression::Unary(UnaryOperator::Negate, _) => true,
            Expression::Binary(Add | Subtract, ..) => {
                must_open || self.vectoriser.as_operand(expression, self.scalar).is_none()
            }
            _ => false,
        };
        match opens.then(|| self.exact(expression)).flatten() {
            Some(Expression::Binary(operator, left, right)) => {
                self.gather(right, if *operator == Add { sign } else { -sign }, false, sum);
                self.gather(left, sign, false, sum);
            }
            Some(Expression::Unary(_, operand)) => self.gather(operand, -sign, must_open, sum),
            _ => sum.terms.push((expression, sign)),
        }
    }

    fn sum(&mut self, term: &Term, mut sum: Sum<'a>) -> Option<()> {
        fn flatten<'t>(term: &'t Term, sign: i128, terms: &mut Vec<(&'t Term, i128)>, constant: &mut i128) {
            match term {
                Term::Binary(operator @ (BinaryOperator::Add | BinaryOperator::Subtract), left, right) => {
                    flatten(left, sign, terms, constant);
                    flatten(
                        right,
                        if *operator == BinaryOperator::Add { sign } else { -sign },
                        terms,
                        constant,
                    );
                }
                Term::Constant(value) => *constant -= sign * i128::from(*value),
                _ => terms.push((term, sign)),
            }
        }
        let mut wanted = Vec::new();
        flatten(term, 1, &mut wanted, &mut sum.constant);
        for (term, sign) in wanted {
            match (sum.terms.iter().position(|(_, found)| *found == sign), term) {
                (Some(at), _) => self.term(term, sum.terms.remove(at).0)?,
                (None, Term::Operand(index)) => {
                    let value = sign * std::mem::take(&mut sum.constant);
                    (value != 0 && Range::exactly(value).fits(self.scalar)).then_some(())?;
                    self.operands[*index] = Some(integer(self.scalar, value as i64));
                }
                (None, _) => return None,
            }
        }
        (sum.terms.is_empty() && sum.constant == 0).then_some(())
    }

    /// `x` from `x > -x ? x : -x`, `x < 0 ? -x : x` or `a > b ? a - b : b - a`.
    fn inside_absolute(&self, expression: &'a Expression, is_sum: bool) -> Option<Sum<'a>> {
        use Comparison::*;
        let Expression::Select(condition, then, otherwise) = self.vectoriser.origin(expression) else {
            return None;
        };
        let (greater, less) = match &**condition {
            Expression::Compare(_, left, _) if left.scalar().is_float() => return None,
            Expression::Compare(Greater | GreaterOrEqual, left, right) => (left, right),
            Expression::Compare(Less | LessOrEqual, left, right) => (right, left),
            _ => return None,
        };
        let cancels = |parts: &[(&'a Expression, i128)]| {
            let sums = parts.iter().map(|&(part, factor)| (self.sum_of(part, is_sum), factor)).collect_vec();
            let terms = sums.iter().flat_map(|(sum, factor)| {
                sum.terms.iter().map(move |&(term, sign)| (self.vectoriser.origin(term), factor * sign))
            });
            sums.iter().map(|(sum, factor)| factor * sum.constant).sum::<i128>() == 0
                && terms.into_grouping_map().sum().into_values().all(|sign| sign == 0)
        };
        let is_tested = |times: i128| cancels(&[(greater, 1), (less, -1), (then, -times)]);
        if !(cancels(&[(then, 1), (otherwise, 1)]) && (is_tested(1) || is_tested(2))) {
            return None;
        }
        let sides = [then, otherwise].map(|side| self.sum_of(side, is_sum));
        sides.into_iter().find(|side| side.terms.iter().any(|(_, sign)| *sign > 0))
    }
}
