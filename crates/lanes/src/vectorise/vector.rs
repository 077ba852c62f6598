//! Expressions as vectors. A mask is a vector of signed integers that are all ones or all zeros.

use itertools::Itertools;
use sigmac_kernel::build::{self, as_extreme, as_integer, integer, new_variable};
use sigmac_kernel::intrinsic::rare;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::{Variables, operands, operands_mut, traps};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Scalar, Statement, UnaryOperator, VariableId};
use sigmac_vector::{Branch, Instruction, Odds, Operation, Operator, Type, VectorId};

use super::{Lanes, Value, Vector, Vectoriser};

impl Vectoriser<'_> {
    pub(super) fn lanes(&self) -> &Lanes {
        self.scope.lanes.as_ref().expect("vectors are only made inside a loop of lanes")
    }

    pub(super) fn varies(&self, expression: &Expression) -> bool {
        self.scope.lanes.as_ref().is_some_and(|lanes| lanes.varies(expression))
    }

    pub(super) fn varying_variable(&mut self, scalar: Scalar) -> VariableId {
        let variable = new_variable(&mut self.kernel, "", scalar);
        self.scope.lanes.iter_mut().for_each(|lanes| lanes.variables.extend([variable]));
        variable
    }

    /// An expression that stands for the vector.
    pub(super) fn name(&mut self, vector: Vector) -> Expression {
        let (scalar, variable) = (vector.scalar, self.varying_variable(vector.scalar));
        self.scope.values.insert(variable, Value::Varying(vector));
        Expression::Variable(scalar, variable)
    }

    /// Applies the operator part by part. The last operand tells how the lanes are read.
    pub(super) fn map(&mut self, operator: Operator, operands: &[&Vector]) -> Vector {
        let &&Vector { scalar, width, ref parts } = operands.last().expect("operators have operands");
        let parts = (0..parts.len()).map(|part| {
            self.apply(operator, scalar, &operands.iter().map(|operand| operand.parts[part]).collect_vec())
        });
        Vector { scalar: operator.result(scalar), width, parts: parts.collect() }
    }

    /// The integer that `of` gives for each lane.
    pub(super) fn numbers(&mut self, scalar: Scalar, of: impl Fn(usize) -> i64) -> Vector {
        let width = self.width(scalar);
        let parts = (0..self.lanes().count).step_by(width).map(|first| {
            let values = (first..first + width).map(|lane| integer(scalar.unsigned(), of(lane)));
            self.define(Type::new(scalar, width), Operation::Lanes(values.collect()))
        });
        Vector { scalar, width, parts: parts.collect() }
    }

    pub(super) fn vector(&mut self, expression: &Expression) -> Vector {
        let scalar = expression.scalar();
        if !self.varies(expression) {
            return self.broadcast(expression);
        }
        if let Some(lifted) = self.lifted(expression) {
            return lifted;
        }
        match expression {
            Expression::Variable(_, variable) => match self.scope.values.get(variable) {
                Some(Value::Varying(vector)) => vector.clone(),
                Some(Value::Counter(_)) if *variable == self.lanes().counter => self.counter(expression),
                _ => self.broadcast(expression),
            },
            Expression::Load(_, place) => self.load(place, scalar, self.width(scalar)),
            Expression::Unary(operator, operand) => {
                let operand = self.vector(operand);
                self.map(Operator::Unary(*operator), &[&operand])
            }
            Expression::Binary(..) if traps(expression) => self.lane_by_lane(expression),
            Expression::Binary(BinaryOperator::Remainder, ..)
                if let Some(counted) = self.counted(expression, scalar) =>
            {
                counted
            }
            Expression::Cast(_, operand)
                if operand.scalar().bytes() == 8
                    && let Some(counted) = self.counted(operand, scalar) =>
            {
                counted
            }
            Expression::Binary(operator, left, right) => self.binary(*operator, left, right),
            Expression::Compare(..) => self.flag(expression, scalar),
            Expression::Cast(_, operand) => {
                let operand = match &**operand {
                    Expression::Compare(..) if !scalar.is_float() => return self.flag(operand, scalar),
                    Expression::Load(from, place)
                        if let Some(field) = self.load_field(place, *from, scalar.bytes()) =>
                    {
                        field
                    }
                    // Loading just the lanes that each wider part needs saves taking vectors apart.
                    Expression::Load(from, place) => {
                        self.load(place, *from, self.width(scalar).min(self.width(*from)))
                    }
                    _ => self.vector(operand),
                };
                self.convert(operand, scalar)
            }
            Expression::Select(..) if let Some((kept, left, right)) = as_extreme(expression) => {
                let (left, right) = (self.vector(left), self.vector(right));
                self.map(
                    if kept == Comparison::Less { Operator::Minimum } else { Operator::Maximum },
                    &[&left, &right],
                )
            }
            Expression::Select(condition, then, otherwise) => self.select(condition, then, otherwise),
            Expression::Call(_, name, arguments) => {
                self.call(scalar, name, arguments).unwrap_or_else(|| self.lane_by_lane(expression))
            }
            Expression::Constant(..) => self.broadcast(expression),
        }
    }

    pub(super) fn broadcast(&mut self, expression: &Expression) -> Vector {
        let (scalar, width) = (expression.scalar(), self.width(expression.scalar()));
        let value = self.scalar(expression, 0);
        let stamp = self.stamp_of_loads(&value);
        let part = self.define_stamped(Type::new(scalar, width), Operation::Splat(value), stamp);
        Vector { scalar, width, parts: vec![part; self.lanes().count / width] }
    }

    fn counter(&mut self, counter: &Expression) -> Vector {
        let (first, step) = (self.broadcast(counter), self.lanes().step);
        let leads = self.numbers(first.scalar, |lane| step.wrapping_mul(lane as i64));
        self.map(Operator::Binary(BinaryOperator::Add), &[&first, &leads])
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        left: &Expression,
        right: &Expression,
    ) -> Vector {
        use BinaryOperator::*;
        let (scalar, left) = (left.scalar(), self.vector(left));
        let most = 8 * scalar.bytes() as i64 - 1;
        let right = match (operator, as_integer(right)) {
            (ShiftLeft | ShiftRight, Some(count)) => {
                return self.map(Operator::ByConstant(operator, count & most), &[&left]);
            }
            (Divide | Remainder, Some(divisor)) => {
                return self.map(Operator::ByConstant(operator, divisor), &[&left]);
            }
            (ShiftLeft | ShiftRight, None) => {
                self.vector(&build::binary(And, right.clone(), integer(scalar, most)))
            }
            _ => self.vector(right),
        };
        self.map(Operator::Binary(operator), &[&left, &right])
    }

    /// A comparison's 0 or 1.
    fn flag(&mut self, comparison: &Expression, scalar: Scalar) -> Vector {
        let mask = self.mask(comparison);
        let mask = self.resize_mask(mask, scalar);
        Vector { scalar, ..self.map(Operator::Unary(UnaryOperator::Negate), &[&mask]) }
    }

    /// The lanes in which the condition holds, at whichever size comes easiest.
    pub(super) fn mask(&mut self, condition: &Expression) -> Vector {
        let is_set =
            || build::compare(Comparison::NotEqual, condition.clone(), integer(condition.scalar(), 0));
        match condition {
            Expression::Compare(comparison, left, right) => {
                let (left, right) = (self.vector(left), self.vector(right));
                self.map(Operator::Compare(*comparison), &[&left, &right])
            }
            _ if let origin @ Expression::Compare(..) = self.origin(condition) => self.mask(&origin.clone()),
            Expression::Cast(to, operand)
                if !operand.scalar().is_float()
                    && !to.is_float()
                    && operand.scalar().bytes() <= to.bytes() =>
            {
                self.mask(operand)
            }
            Expression::Select(first, then, otherwise) if self.is_safe(then) && self.is_safe(otherwise) => {
                match (as_integer(then), as_integer(otherwise)) {
                    (_, Some(0)) => self.combine_conditions(first, BinaryOperator::And, then),
                    (Some(1), _) => self.combine_conditions(first, BinaryOperator::Or, otherwise),
                    _ => self.mask(&is_set()),
                }
            }
            _ => self.mask(&is_set()),
        }
    }

    fn combine_conditions(
        &mut self,
        left: &Expression,
        operator: BinaryOperator,
        right: &Expression,
    ) -> Vector {
        let (left, right) = (self.mask(left), self.mask(right));
        self.combine(&left, operator, right)
    }

    pub(super) fn combine(&mut self, left: &Vector, operator: BinaryOperator, right: Vector) -> Vector {
        let right = self.resize_mask(right, left.scalar);
        self.map(Operator::Binary(operator), &[left, &right])
    }

    /// A condition: whether any lane is set.
    pub(super) fn any(&mut self, mask: &Vector) -> Expression {
        let either = |this: &mut Self, parts: &[VectorId]| {
            let or =
                |left, right| this.apply(Operator::Binary(BinaryOperator::Or), mask.scalar, &[left, right]);
            parts.iter().copied().reduce(or).expect("a vector has parts")
        };
        let mut all = either(self, &mask.parts);
        while self.vectors[all].bytes() > 16 {
            let width = self.vectors[all].lanes;
            let halves = self.regroup(Vector { scalar: mask.scalar, width, parts: vec![all] }, width / 2);
            all = either(self, &halves.parts);
        }
        let variable = new_variable(&mut self.kernel, "any", Scalar::I32);
        self.push(Instruction::Any(variable, all));
        Expression::Variable(Scalar::I32, variable)
    }

    pub(super) fn blend(&mut self, mask: Vector, then: &Vector, otherwise: &Vector) -> Vector {
        let scalar = then.scalar;
        let mask = self.resize_mask(mask, scalar);
        let [then, otherwise] =
            [then, otherwise].map(|side| self.reinterpret(side.clone(), scalar.unsigned()));
        let bits = self.map(Operator::Blend, &[&mask, &then, &otherwise]);
        self.reinterpret(bits, scalar)
    }

    fn select(&mut self, condition: &Expression, then: &Expression, otherwise: &Expression) -> Vector {
        let scalar = then.scalar();
        if let Some(condition) = rare(condition) {
            return self.rare_choice(condition, then, otherwise);
        }
        let readable = self.scope.readable.len();
        self.note_readable(condition, &Variables::new());
        let result = if self.is_safe(then) && self.is_safe(otherwise) {
            let mask = if self.varies(condition) {
                self.mask(condition)
            } else {
                let [ones, zeros] = [-1, 0].map(|value| integer(scalar.signed(), value));
                self.broadcast(&build::select(condition.clone(), ones, zeros))
            };
            let (then, otherwise) = (self.vector(then), self.vector(otherwise));
            self.blend(mask, &then, &otherwise)
        } else {
            let result = self.varying_variable(scalar);
            let [then, otherwise] = [then, otherwise].map(|side| [Statement::Assign(result, side.clone())]);
            self.branch(condition, &then, &otherwise, &Variables::from([result]))
                .expect("assignments can always be written");
            self.vector(&Expression::Variable(scalar, result))
        };
        self.scope.readable.truncate(readable);
        result
    }

    /// `then` is computed only if a lane takes it.
    fn rare_choice(&mut self, condition: &Expression, then: &Expression, otherwise: &Expression) -> Vector {
        let (usual, mask) = (self.vector(otherwise), self.mask(condition));
        let result = self.varying_variable(usual.scalar);
        self.scope.values.insert(result, Value::Varying(usual.clone()));
        let carriers = self.carry(&[&[Statement::Assign(result, then.clone())]], &Variables::from([result]));
        let condition = self.any(&mask);
        let code = self.aside(|this| {
            let unusual = this.vector(then);
            let blended = this.blend(mask, &unusual, &usual);
            this.scope.values.insert(result, Value::Varying(blended));
            this.hand_over(&carriers);
            Some(())
        });
        let then = self.adopt(code.expect("vectors can always be written"));
        self.push(Instruction::If(Branch { condition, then, otherwise: Vec::new(), odds: Odds::Rare }));
        self.vector(&Expression::Variable(usual.scalar, result))
    }

    /// Computes the expression's operands as vectors, and the last operation in each running lane by itself.
    pub(super) fn lane_by_lane(&mut self, expression: &Expression) -> Vector {
        let scalar = expression.scalar();
        let mask = if self.is_safe(expression) { None } else { self.scope.mask.clone() };
        let mut pinned = expression.clone();
        match &mut pinned {
            Expression::Load(_, place) => self.pin_terms(&mut place.offset),
            operation => operands_mut(operation).into_iter().for_each(|operand| self.pin(operand)),
        }
        let (width, &Lanes { count, active, .. }) = (self.width(scalar), self.lanes());
        let zero = Expression::Constant(scalar, 0);
        let mut parts = Vec::new();
        for first in (0..count).step_by(width) {
            let element = |lane| match &mask {
                _ if lane >= active => zero.clone(),
                Some(mask) => {
                    build::select(self.element(mask, lane), self.scalar(&pinned, lane), zero.clone())
                }
                None => self.scalar(&pinned, lane),
            };
            let values = (first..first + width).map(element).collect_vec();
            let stamp = self.stamp_of_loads(&values[0]);
            parts.push(self.define_stamped(Type::new(scalar, width), Operation::Lanes(values), stamp));
        }
        Vector { scalar, width, parts }
    }

    pub(super) fn pin_terms(&mut self, offset: &mut Expression) {
        let mut sum = Linear::of(offset);
        sum.terms.iter_mut().for_each(|(term, _)| self.pin(term));
        *offset = sum.to_expression();
    }

    /// Whether it takes a lane no longer to compute it by itself than to take it from a vector.
    fn is_cheap_alone(&self, expression: &Expression) -> bool {
        const MOST_OPERATIONS: usize = 1;
        let mut operations = 0;
        let is_cheap = |node: &Expression, operations: &mut usize| match node {
            Expression::Load(scalar, place) => {
                self.stride(place, *scalar).is_some() && self.scope.mask.is_none()
            }
            Expression::Binary(..) => {
                std::mem::replace(operations, *operations + 1) < MOST_OPERATIONS && !traps(node)
            }
            _ => matches!(node, Expression::Cast(..)) && !operands(node)[0].scalar().is_float(),
        };
        let mut node = expression;
        while !node.scalar().is_float() && is_cheap(node, &mut operations) {
            let varying = operands(node).into_iter().filter(|operand| self.varies(operand));
            match (node, varying.exactly_one()) {
                (Expression::Load(..), _) => return true,
                (_, Ok(operand)) => node = operand,
                _ => break,
            }
        }
        false
    }

    /// Replaces an expression that varies by a variable with its value.
    fn pin(&mut self, expression: &mut Expression) {
        let origin = self.origin(expression);
        if self.varies(expression) && self.is_cheap_alone(origin) {
            *expression = build::cast(expression.scalar(), origin.clone());
        } else if self.varies(expression) && !matches!(expression, Expression::Variable(..)) {
            let vector = self.vector(expression);
            *expression = self.name(vector);
        }
    }
}
