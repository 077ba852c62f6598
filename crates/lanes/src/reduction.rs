//! Integer sums, extremes and bitwise totals, whose operands may be taken in any order.

use itertools::Itertools;
use sigmac_kernel::build::{add, as_extreme, binary, compare, integer, multiply, select};
use sigmac_kernel::walk::{each_statement, expressions, mentions};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Statement, VariableId};

use crate::rewrites::sums::flatten;

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    By(BinaryOperator),
    /// Keeps the operand for which this holds.
    Extreme(Comparison),
}

impl Reduction {
    /// `None` if the body does anything else with the variable.
    pub fn of(variable: VariableId, body: &[Statement]) -> Option<Self> {
        let mut found = Vec::new();
        each_statement(body, &mut |statement| match statement {
            Statement::Assign(target, value) if *target == variable => {
                found.push(Self::of_update(variable, value))
            }
            Statement::For(each) if each.counter == variable => found.push(None),
            _ if expressions(statement).into_iter().any(|value| mentions(value, variable)) => {
                found.push(None)
            }
            _ => {}
        });
        found.into_iter().all_equal_value().ok()?
    }

    fn of_update(variable: VariableId, value: &Expression) -> Option<Self> {
        use BinaryOperator::*;
        let own = Expression::Variable(value.scalar(), variable);
        let has_own_once = |operands: &[&Expression]| {
            operands
                .iter()
                .filter(|operand| mentions(operand, variable))
                .exactly_one()
                .is_ok_and(|only| **only == own)
        };
        match value {
            _ if value.scalar().is_float() => None,
            Expression::Binary(operator @ (And | Or | Xor), left, right) => {
                has_own_once(&[left, right]).then_some(Self::By(*operator))
            }
            Expression::Select(..) => {
                let (kept, left, right) = as_extreme(value)?;
                has_own_once(&[left, right]).then_some(Self::Extreme(kept))
            }
            _ => {
                let mut terms = Vec::new();
                flatten(value, 1, &mut terms);
                let is_sum = has_own_once(&terms.iter().map(|(term, _)| term).collect_vec())
                    && terms.contains(&(own.clone(), 1));
                is_sum.then_some(Self::By(Add))
            }
        }
    }

    /// What an update of such a total adds to it.
    pub fn operand(variable: VariableId, value: &Expression) -> Option<Expression> {
        let other = |sides: [&Expression; 2]| sides.into_iter().find(|it| !mentions(it, variable)).cloned();
        match (Self::of_update(variable, value)?, value) {
            (Self::By(BinaryOperator::Add), _) => {
                let mut terms = Vec::new();
                flatten(value, 1, &mut terms);
                let scaled = |(term, factor): (Expression, i64)| match factor {
                    1 => term,
                    _ => multiply(term, integer(value.scalar(), factor)),
                };
                terms.into_iter().filter(|(term, _)| !mentions(term, variable)).map(scaled).reduce(add)
            }
            (_, Expression::Binary(_, left, right) | Expression::Select(_, left, right)) => {
                other([left, right])
            }
            _ => None,
        }
    }

    pub fn apply(self, left: Expression, right: Expression) -> Expression {
        match self {
            Self::By(operator) => binary(operator, left, right),
            Self::Extreme(comparison) => {
                select(compare(comparison, left.clone(), right.clone()), left, right)
            }
        }
    }
}
