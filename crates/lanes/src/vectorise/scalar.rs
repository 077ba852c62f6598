//! Scalars of the function: the expressions that are the same in all lanes, or else one lane's.

use sigmac_kernel::build::{add, binary, cast, integer, new_variable, place};
use sigmac_kernel::intrinsic::is_call;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::{operands, operands_mut};
use sigmac_kernel::{BinaryOperator, Expression, Place, Scalar, VariableId};
use sigmac_vector::Instruction;

use super::{Definition, Value, Vector, Vectoriser};
use crate::lockstep::{LAST, ONCE};

impl Vectoriser<'_> {
    pub(super) fn element(&mut self, vector: &Vector, lane: usize) -> Expression {
        let (scalar, part, lane) = (vector.scalar, vector.parts[lane / vector.width], lane % vector.width);
        let number = self.share(Definition::Lane(part, lane, scalar), |this| {
            let variable = new_variable(&mut this.kernel, "", scalar);
            this.push(Instruction::Extract(variable, part, lane));
            variable.index()
        });
        Expression::Variable(scalar, VariableId::new(number))
    }

    /// An integer's lane by way of 64 bits, which takes fewer moves out of the vector where all lanes are wanted.
    fn index(&mut self, vector: &Vector, lane: usize) -> Expression {
        let (scalar, per_word) = (vector.scalar, 8 / vector.scalar.bytes() as usize);
        if per_word == 1 || vector.width < 2 * per_word {
            return self.element(vector, lane);
        }
        let part = self.view(vector.parts[lane / vector.width], Scalar::U64);
        let words = Vector { scalar: Scalar::U64, width: vector.width / per_word, parts: vec![part] };
        let word = self.element(&words, lane % vector.width / per_word);
        let count = integer(Scalar::U64, (lane % per_word) as i64 * 8 * scalar.bytes() as i64);
        cast(
            scalar,
            if lane.is_multiple_of(per_word) {
                word
            } else {
                binary(BinaryOperator::ShiftRight, word, count)
            },
        )
    }

    pub(super) fn scalar(&mut self, expression: &Expression, lane: usize) -> Expression {
        let mut result = expression.clone();
        self.translate(&mut result, lane);
        result
    }

    fn translate(&mut self, node: &mut Expression, lane: usize) {
        let scalar = node.scalar();
        *node = match &*node {
            Expression::Variable(_, variable) => match self.scope.values.get(variable).cloned() {
                Some(Value::Uniform(value)) => value,
                Some(Value::Counter(first)) => match self.lead(*variable, lane) {
                    0 => cast(scalar, first),
                    lead => cast(scalar, add(first.clone(), integer(first.scalar(), lead))),
                },
                Some(Value::Varying(vector)) => self.element(&vector, lane),
                None => Expression::Constant(scalar, 0),
            },
            Expression::Load(_, place) => {
                self.code.reads.insert(place.memory);
                Expression::Load(scalar, Box::new(self.address(place, scalar, lane)))
            }
            _ if is_call(node, LAST) => {
                let vector = self.vector(operands(node)[0]);
                self.element(&vector, self.lanes().active - 1)
            }
            _ if is_call(node, ONCE) => self.scalar(operands(node)[0], lane),
            _ => return operands_mut(node).into_iter().for_each(|operand| self.translate(operand, lane)),
        };
    }

    /// By how much the lane's counter is ahead of the first lane's.
    fn lead(&self, counter: VariableId, lane: usize) -> i64 {
        let own = self.scope.lanes.as_ref().filter(|lanes| lanes.counter == counter);
        own.map_or(0, |lanes| lanes.step * lane as i64)
    }

    /// Where the lane's bytes are.
    pub(super) fn address(&mut self, at: &Place, scalar: Scalar, lane: usize) -> Place {
        let mut offset = Linear::of(&at.offset);
        if let Some(spread) = self.scope.layouts[&at.memory].spread {
            offset = Linear::constant(lane as i64 * scalar.bytes() as i64).plus(&offset, spread);
        }
        let mut sum = Linear::constant(offset.constant);
        for (term, coefficient) in &offset.terms {
            // With all its 64 bits, a counter becomes a pointer that the C compiler moves.
            if let Expression::Variable(_, variable) = term
                && let Some(Value::Counter(first)) = self.scope.values.get(variable)
            {
                sum.add_term(first, *coefficient);
                sum = sum.shifted(coefficient.wrapping_mul(self.lead(*variable, lane)));
            } else if let Expression::Variable(_, variable) = term
                && let Some(Value::Varying(vector)) = self.scope.values.get(variable).cloned()
            {
                sum.add_term(&self.index(&vector, lane), *coefficient);
            } else {
                sum.add_term(&self.scalar(term, lane), *coefficient);
            }
        }
        place(at.memory, sum.to_expression())
    }
}
