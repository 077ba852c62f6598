//! Lowers expressions: their effects become statements, and what remains is their value.

use sigmac_kernel::{BinaryOperator, Comparison, Expression, Scalar, Statement};

use super::address::Pointer;
use super::build::{
    and, as_integer, binary, cast, compare, float, int, long, not, number, promoted, select, truth, unary,
};
use super::objects::NULL;
use super::sequencing::Operand;
use super::{Lowered, Lowerer, MOST_EXPRESSIONS, Value};
use crate::library::Callee;
use crate::{ExpressionId, ExpressionKind, TypeId, TypeKind};

/// A taller expression goes through variables.
const TALLEST: usize = 64;

impl Lowerer<'_> {
    pub(super) fn value(&mut self, id: ExpressionId) -> Lowered<Value> {
        if let Some(value) = self.frame.evaluated.get(&(self.frame.function.unit, id)) {
            return Ok(value.clone());
        }
        let outer = self.span;
        self.span = self.node(id).span;
        self.expressions_lowered += 1;
        if self.expressions_lowered > MOST_EXPRESSIONS {
            return self.refuse(format!(
                "grows to more than {MOST_EXPRESSIONS} operations when its calls are inlined"
            ));
        }
        if self.expression_depth > crate::stack::DEPTH_LIMIT {
            return self.refuse("nests too deeply when its calls are inlined");
        }
        self.expression_depth += 1;
        let mut value = self.evaluate(id)?;
        if self.expression_depth.is_multiple_of(TALLEST) {
            value = self.settle_value("part", value);
        }
        self.expression_depth -= 1;
        self.span = outer;
        Ok(value)
    }

    /// The value for a use that may come after a write to where it was read, so a struct is copied.
    pub(super) fn result(&mut self, id: ExpressionId) -> Lowered<Value> {
        let &crate::Expression { ty, span, .. } = self.node(id);
        match self.value(id)? {
            value @ Value::Aggregate(_) if !self.is_temporary(id) => {
                let copy = self.allocate("result", ty, span)?;
                self.store(&copy, ty, value)?;
                Ok(Value::Aggregate(copy))
            }
            value => Ok(value),
        }
    }

    /// Whether a struct value lies where nothing else can write it.
    fn is_temporary(&self, id: ExpressionId) -> bool {
        match self.node(id).kind {
            ExpressionKind::Call { .. } | ExpressionKind::Block(_) | ExpressionKind::Literal(_) => true,
            ExpressionKind::Load(inner) | ExpressionKind::Convert(inner) => self.is_temporary(inner),
            _ => false,
        }
    }

    pub(super) fn number(&mut self, id: ExpressionId) -> Lowered<Expression> {
        let value = self.value(id)?;
        self.as_number(value)
    }

    pub(super) fn as_number(&self, value: Value) -> Lowered<Expression> {
        match value {
            Value::Number(number) | Value::Complex([number, _]) => Ok(number),
            _ => self.refuse("uses an address as a number"),
        }
    }

    pub(super) fn as_pointer(&self, value: Value) -> Lowered<Pointer> {
        match value {
            Value::Pointer(pointer) => Ok(pointer),
            _ => self.refuse("uses a number as an address"),
        }
    }

    /// An `I32`, 0 or 1.
    pub(super) fn condition(&mut self, id: ExpressionId) -> Lowered<Expression> {
        let value = self.value(id)?;
        self.as_truth(value)
    }

    fn as_truth(&self, value: Value) -> Lowered<Expression> {
        match value {
            Value::Pointer(pointer) => Ok(int((!self.is_null(&pointer)).into())),
            Value::Complex(parts) => {
                let zero = number(parts[0].scalar(), 0);
                Ok(Self::differ(parts, [zero.clone(), zero]))
            }
            _ => self.as_number(value).map(truth),
        }
    }

    fn is_null(&self, pointer: &Pointer) -> bool {
        pointer.object == NULL
    }

    pub(super) fn place(&mut self, id: ExpressionId) -> Lowered<Pointer> {
        match self.node(id).kind {
            ExpressionKind::Symbol(symbol) => self.symbol_place(symbol),
            ExpressionKind::Literal(symbol) => {
                self.declare(symbol, None)?;
                self.symbol_place(symbol)
            }
            ExpressionKind::String(ref bytes) => Ok(self.constant("string", bytes.clone())),
            ExpressionKind::Member { base, offset, is_bit_field } => {
                match &self.types()[self.node(base).ty] {
                    crate::Type { kind: TypeKind::Struct(_), .. } if is_bit_field => {
                        self.refuse("uses a bit-field")
                    }
                    crate::Type { kind: TypeKind::Union(_), .. }
                        if !is_bit_field && !self.types().holds_pointer(self.node(base).ty) =>
                    {
                        Ok(self.place(base)?.at(offset))
                    }
                    crate::Type {
                        kind: TypeKind::Struct(_) | TypeKind::Complex(_), size: Some(_), ..
                    } => Ok(self.place(base)?.at(offset)),
                    _ => self.refuse_type(self.node(base).ty),
                }
            }
            ExpressionKind::Dereference(address) => {
                let address = self.value(address)?;
                self.as_pointer(address)
            }
            _ => match self.result(id)? {
                Value::Aggregate(place) => Ok(place),
                _ => self.refuse("takes the address of a value"),
            },
        }
    }

    fn evaluate(&mut self, id: ExpressionId) -> Lowered<Value> {
        use ExpressionKind::*;
        let ty = self.node(id).ty;
        Ok(match self.node(id).kind {
            Integer(value) if self.types().pointee(ty).is_some() => {
                self.convert(Value::Number(long(value as i64)), ty)?
            }
            Integer(value) => Value::Number(number(self.scalar(ty)?, value)),
            Float(value) => Value::Number(float(self.scalar(ty)?, value)),
            // As in `(void)x`, or the member of a struct value.
            String(_) | Symbol(_) | Literal(_) | Member { .. } | Dereference(_) => {
                let place = self.place(id)?;
                self.load(place, ty)?
            }
            Load(place) => {
                let (from, ty) = (self.place(place)?, self.node(place).ty);
                self.load(from, ty)?
            }
            Address(place) => Value::Pointer(self.place(place)?),
            // `DBL_MAX` is such a cast of a `long double`.
            Convert(operand)
                if let (&Float(value), Some(Scalar::F64)) =
                    (&self.node(operand).kind, self.types().scalar(ty)) =>
            {
                Value::Number(float(Scalar::F64, value))
            }
            Convert(operand) => {
                if self
                    .types()
                    .variable_lengths(ty)
                    .any(|length| self.node(id).span.contains(self.node(length).span))
                {
                    self.evaluate_lengths(ty)?;
                }
                let value = self.value(operand)?;
                self.convert(value, ty)?
            }
            Unary(operator, operand) => match self.value(operand)? {
                Value::Complex(parts) => Self::complex_unary(operator, parts),
                value => Value::Number(unary(operator, self.as_number(value)?)),
            },
            Binary(operator, left, right) if let Some(part) = self.part_type(ty) => {
                let (left, right) =
                    self.pair(Operand::Value(self.as_written(left)), self.as_written(right))?;
                self.complex_arithmetic(operator, left, right, part)?
            }
            Not(operand) => self.boolean(ty, |lowerer| lowerer.condition(operand).map(not))?,
            Binary(operator, left, right) => {
                let (a, b) = self.pair(Operand::Value(left), right)?;
                match (a, b) {
                    (Value::Pointer(a), Value::Pointer(b)) => {
                        let distance = self.distance(a, b, self.node(left).ty)?;
                        self.convert(distance, ty)?
                    }
                    (a, b @ Value::Pointer(_)) => self.arithmetic(operator, b, a, ty)?,
                    (a, b) => self.arithmetic(operator, a, b, ty)?,
                }
            }
            Compare(comparison, left, right) => {
                self.boolean(ty, |lowerer| lowerer.comparison(comparison, left, right))?
            }
            And(left, right) => self.boolean(ty, |lowerer| lowerer.short_circuit(left, right, false))?,
            Or(left, right) => self.boolean(ty, |lowerer| lowerer.short_circuit(left, right, true))?,
            Assign { target, value } => {
                let (to, value) = self.pair(Operand::Place(target), value)?;
                self.assign(self.as_pointer(to)?, self.node(target).ty, value)?
            }
            Update { operator, computation, target, value } => {
                let (to, operand) = self.pair(Operand::Place(target), self.as_written(value))?;
                let (to, ty) = (self.as_pointer(to)?, self.node(target).ty);
                let old = self.load(to.clone(), ty)?;
                let new = match (self.part_type(computation), old) {
                    (Some(part), old) => self.complex_arithmetic(operator, old, operand, part)?,
                    (_, old @ Value::Number(_)) => {
                        let old = self.convert(old, computation)?;
                        self.arithmetic(operator, old, operand, ty)?
                    }
                    (_, old) => self.arithmetic(operator, old, operand, ty)?,
                };
                let new = self.convert(new, ty)?;
                self.assign(to, ty, new)?
            }
            Step { target, by, is_postfix } => self.step(target, by, is_postfix)?,
            Conditional(condition, then, otherwise) => self.conditional(id, condition, then, otherwise)?,
            Comma(first, second) => {
                self.value(first)?;
                self.value(second)?
            }
            Call { callee, ref arguments } => self.call(callee, arguments, ty)?,
            Builtin { ref name, ref arguments } => self.call_library(Callee::Builtin(name), arguments, ty)?,
            Block(body) => self.statement_expression(body)?,
        })
    }

    fn boolean(&mut self, ty: TypeId, work: impl FnOnce(&mut Self) -> Lowered<Expression>) -> Lowered<Value> {
        Ok(Value::Number(cast(self.scalar(ty)?, work(self)?)))
    }

    fn pair(&mut self, left: Operand, right: ExpressionId) -> Lowered<(Value, Value)> {
        let mut values = self.unordered(&[left, Operand::Value(right)])?;
        Ok((values.swap_remove(0), values.swap_remove(0)))
    }

    fn convert(&mut self, value: Value, to: TypeId) -> Lowered<Value> {
        Ok(match (&self.types()[to].kind, value) {
            (TypeKind::Void, _) => Value::Void,
            (TypeKind::Bool, value) => Value::Number(cast(Scalar::U8, self.as_truth(value)?)),
            (TypeKind::Pointer(_), Value::Number(zero)) if as_integer(&zero) == Some(0) => {
                Value::Pointer(Pointer::to(NULL))
            }
            (TypeKind::Pointer(_), value) => Value::Pointer(self.as_pointer(value)?),
            (&TypeKind::Complex(part), value) => Value::Complex(self.as_parts(value, part)?),
            (TypeKind::Struct(_) | TypeKind::Union(_), value @ Value::Aggregate(_)) => value,
            (_, value) => Value::Number(cast(self.scalar(to)?, self.as_number(value)?)),
        })
    }

    /// `ty` is the pointer's, if the left operand is one.
    fn arithmetic(
        &mut self,
        operator: BinaryOperator,
        left: Value,
        right: Value,
        ty: TypeId,
    ) -> Lowered<Value> {
        let right = self.as_number(right)?;
        let (Value::Pointer(pointer), Some(pointee)) = (&left, self.types().pointee(ty)) else {
            return Ok(Value::Number(binary(operator, self.as_number(left)?, right)));
        };
        let bytes = self.size_of(pointee)?.times(right);
        Ok(Value::Pointer(pointer.plus(if operator == BinaryOperator::Subtract {
            bytes.times(long(-1))
        } else {
            bytes
        })))
    }

    fn distance(&mut self, left: Pointer, right: Pointer, ty: TypeId) -> Lowered<Value> {
        let Some(pointee) = self.types().pointee(ty).filter(|_| left.object == right.object) else {
            return self.refuse("subtracts pointers to different objects");
        };
        let (bytes, size) = (left.offset.minus(right.offset), self.size_of(pointee)?);
        let unit = bytes.common_factor(size.common_factor(0)).max(1);
        Ok(Value::Number(binary(BinaryOperator::Divide, bytes.count(unit), size.count(unit))))
    }

    fn comparison(
        &mut self,
        comparison: Comparison,
        left: ExpressionId,
        right: ExpressionId,
    ) -> Lowered<Expression> {
        let (left, right) = match self.pair(Operand::Value(left), right)? {
            (Value::Pointer(left), Value::Pointer(right)) => (left, right),
            (Value::Complex(left), Value::Complex(right)) => {
                let differ = Self::differ(left, right);
                return Ok(if comparison == Comparison::Equal { not(differ) } else { differ });
            }
            (left, right) => return Ok(compare(comparison, self.as_number(left)?, self.as_number(right)?)),
        };
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        if is_equality && self.is_null(&left) != self.is_null(&right) {
            return Ok(int((comparison == Comparison::NotEqual).into()));
        }
        if left.object != right.object || is_equality && left.element != right.element {
            return self.refuse("compares pointers that may be to different objects");
        }
        let unit = left.offset.common_factor(right.offset.common_factor(0)).max(1);
        Ok(compare(comparison, left.offset.count(unit), right.offset.count(unit)))
    }

    /// `&&`, or `||`, which a true left side decides.
    fn short_circuit(
        &mut self,
        left: ExpressionId,
        right: ExpressionId,
        decides: bool,
    ) -> Lowered<Expression> {
        let left = self.condition(left)?;
        match as_integer(&left) {
            Some(known) if (known != 0) == decides => return Ok(left),
            Some(_) => return self.condition(right),
            None => {}
        }
        let (mut effects, right) = self.nested(|lowerer| lowerer.condition(right))?;
        if effects.is_empty() {
            return Ok(if decides { select(left, int(1), right) } else { and(left, right) });
        }
        let variable = self.define("holds", left);
        let holds = Expression::Variable(Scalar::I32, variable);
        effects.push(Statement::Assign(variable, right));
        self.emit(Statement::If(
            if decides { not(holds.clone()) } else { holds.clone() },
            effects,
            Vec::new(),
        ));
        Ok(holds)
    }

    /// Stores, and returns the value of the assignment.
    fn assign(&mut self, to: Pointer, ty: TypeId, value: Value) -> Lowered<Value> {
        if let Value::Number(_) | Value::Complex(_) = value
            && !self.is_taken_apart(&to)
        {
            let value = self.settle_value("value", value);
            self.store(&to, ty, value.clone())?;
            return Ok(value);
        }
        let to = self.settle_pointer("to", to);
        self.store(&to, ty, value)?;
        self.load(to, ty)
    }

    fn step(&mut self, target: ExpressionId, by: i8, is_postfix: bool) -> Lowered<Value> {
        let (to, ty) = (self.place(target)?, self.node(target).ty);
        let current = self.load(to.clone(), ty)?;
        let old = if is_postfix { Some(self.settle_value("old", current.clone())) } else { None };
        let current = match current {
            Value::Complex(_) => return self.refuse_type(ty),
            Value::Number(number) => Value::Number(cast(promoted(number.scalar()), number)),
            pointer => pointer,
        };
        let operator = if by > 0 { BinaryOperator::Add } else { BinaryOperator::Subtract };
        let new = self.arithmetic(operator, current, Value::Number(int(1)), ty)?;
        let new = self.convert(new, ty)?;
        let new = self.assign(to, ty, new)?;
        Ok(old.unwrap_or(new))
    }

    fn conditional(
        &mut self,
        id: ExpressionId,
        condition: ExpressionId,
        then: ExpressionId,
        otherwise: ExpressionId,
    ) -> Lowered<Value> {
        if let Some(shared) = self.unit().shared_operand(condition, then) {
            let value = self.value(shared)?;
            let value = self.settle_value("first", value);
            self.frame.evaluated.insert((self.frame.function.unit, shared), value);
        }
        let condition = self.condition(condition)?;
        if let Some(known) = as_integer(&condition) {
            return self.value(if known != 0 { then } else { otherwise });
        }
        let (mut then_effects, then) = self.nested(|lowerer| lowerer.value(then))?;
        let (mut other_effects, otherwise) = self.nested(|lowerer| lowerer.value(otherwise))?;
        if let (Value::Number(then), Value::Number(otherwise), [], []) =
            (&then, &otherwise, &then_effects[..], &other_effects[..])
        {
            return Ok(Value::Number(select(condition, then.clone(), otherwise.clone())));
        }
        let (then, otherwise) = match (then, otherwise) {
            (Value::Pointer(one), Value::Pointer(other)) => {
                let (one, other) = self.join_tables(one, other);
                (Value::Pointer(one), Value::Pointer(other))
            }
            sides => sides,
        };
        let ty = self.node(id).ty;
        let result = self.temporary("choice", ty, self.span)?;
        if let Some(result) = &result {
            then_effects.extend(self.nested(|lowerer| lowerer.store(result, ty, then))?.0);
            other_effects.extend(self.nested(|lowerer| lowerer.store(result, ty, otherwise))?.0);
        }
        self.emit(Statement::If(condition, then_effects, other_effects));
        result.map_or(Ok(Value::Void), |result| self.load(result, ty))
    }

    /// Room for a value, unless it is void.
    pub(super) fn temporary(
        &mut self,
        name: &str,
        ty: TypeId,
        span: crate::Span,
    ) -> Lowered<Option<Pointer>> {
        match self.types()[ty].kind {
            TypeKind::Void => Ok(None),
            _ => self.allocate(name, ty, span).map(Some),
        }
    }
}
