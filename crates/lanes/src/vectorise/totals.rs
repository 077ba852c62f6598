//! Reductions over a loop's passes: each lane keeps its own total, and they meet at the end.

use sigmac_kernel::build::{integer, read};
use sigmac_kernel::{BinaryOperator, VariableId};

use super::{Value, Vector, Vectoriser};
use crate::reduction::Reduction;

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
