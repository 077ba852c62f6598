//! Integer sums, extremes and bitwise totals over a loop's passes: each lane keeps its own, and they meet at the end.

use itertools::Itertools;
use sigmac_kernel::build::{as_extreme, binary, compare, integer, read, select};
use sigmac_kernel::walk::{each_statement, expressions, mentions};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Statement, VariableId};

use super::{Value, Vector, Vectoriser};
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

    fn apply(self, left: Expression, right: Expression) -> Expression {
        match self {
            Self::By(operator) => binary(operator, left, right),
            Self::Extreme(comparison) => {
                select(compare(comparison, left.clone(), right.clone()), left, right)
            }
        }
    }
}

impl Vectoriser<'_> {
    /// Gives each lane a total of its own, and returns a variable with the total so far.
    pub(super) fn start_reduction(&mut self, variable: VariableId, reduction: Reduction) -> VariableId {
        let before = self.kernel.variables.push(self.kernel.variables[variable].clone());
        self.scope.values.insert(before, self.scope.values[&variable].clone());
        let value = read(&self.kernel, before);
        let counts_twice = matches!(reduction, Reduction::By(BinaryOperator::Add | BinaryOperator::Xor));
        let start = self.vector(&if counts_twice { integer(value.scalar(), 0) } else { value });
        self.scope.values.insert(variable, Value::Varying(start));
        before
    }

    pub(super) fn finish_reduction(
        &mut self,
        variable: VariableId,
        reduction: Reduction,
        before: VariableId,
    ) {
        let mut totals = self.vector(&read(&self.kernel, variable));
        let (scalar, all) = (totals.scalar, self.scope.lanes.clone());
        for count in (1..self.lanes().count.ilog2()).rev().map(|power| 1 << power) {
            self.scope.lanes.iter_mut().for_each(|lanes| (lanes.count, lanes.active) = (count, count));
            let Vector { width, parts, .. } = self.regroup(totals, self.width(scalar));
            let (low, high) = parts.split_at(parts.len() / 2);
            let [low, high] =
                [low, high].map(|parts| self.name(Vector { scalar, width, parts: parts.to_vec() }));
            totals = self.vector(&reduction.apply(low, high));
        }
        self.scope.lanes = all;
        let mut total = self.scalar(&read(&self.kernel, before), 0);
        for lane in 0..2 {
            let both = reduction.apply(total, self.element(&totals, lane));
            total = self.settle(&self.name_of(variable), both);
        }
        self.scope.lanes.iter_mut().for_each(|lanes| _ = lanes.variables.remove(&variable));
        self.scope.values.insert(variable, Value::Uniform(total));
    }
}
