//! Short ways to write kernels.

use crate::{
    BinaryOperator, Comparison, Expression, Kernel, Loop, Memory, MemoryId, Place, Scalar, Statement,
    Storage, Variable, VariableId,
};

use crate::value::wrap;

/// An integer constant, wrapped to its type.
pub fn integer(scalar: Scalar, value: i64) -> Expression {
    Expression::Constant(scalar, wrap(scalar, value as u64))
}

/// An `I64` constant.
pub fn long(value: i64) -> Expression {
    integer(Scalar::I64, value)
}

pub fn binary(operator: BinaryOperator, left: Expression, right: Expression) -> Expression {
    Expression::Binary(operator, Box::new(left), Box::new(right))
}

pub fn add(left: Expression, right: Expression) -> Expression {
    binary(BinaryOperator::Add, left, right)
}

pub fn subtract(left: Expression, right: Expression) -> Expression {
    binary(BinaryOperator::Subtract, left, right)
}

pub fn multiply(left: Expression, right: Expression) -> Expression {
    binary(BinaryOperator::Multiply, left, right)
}

pub fn compare(comparison: Comparison, left: Expression, right: Expression) -> Expression {
    Expression::Compare(comparison, Box::new(left), Box::new(right))
}

pub fn select(condition: Expression, then: Expression, otherwise: Expression) -> Expression {
    Expression::Select(Box::new(condition), Box::new(then), Box::new(otherwise))
}

pub fn minimum(left: Expression, right: Expression) -> Expression {
    select(compare(Comparison::Less, left.clone(), right.clone()), left, right)
}

pub fn maximum(left: Expression, right: Expression) -> Expression {
    select(compare(Comparison::Greater, left.clone(), right.clone()), left, right)
}

pub fn cast(scalar: Scalar, operand: Expression) -> Expression {
    if operand.scalar() == scalar { operand } else { Expression::Cast(scalar, Box::new(operand)) }
}

pub fn place(memory: MemoryId, offset: Expression) -> Place {
    Place { memory, token: None, offset, values: None }
}

pub fn load(scalar: Scalar, memory: MemoryId, offset: Expression) -> Expression {
    Expression::Load(scalar, Box::new(place(memory, offset)))
}

/// A loop from 0 up to `end`.
pub fn repeat(counter: VariableId, end: Expression, independent: bool, body: Vec<Statement>) -> Statement {
    Statement::For(Loop { counter, start: integer(end.scalar(), 0), end, step: 1, independent, body })
}

pub fn new_variable(kernel: &mut Kernel, name: &str, scalar: Scalar) -> VariableId {
    kernel.variables.push(Variable { name: name.to_owned(), scalar, stage: None })
}

pub fn new_memory(kernel: &mut Kernel, name: &str, storage: Storage) -> MemoryId {
    kernel.memories.push(Memory { name: name.to_owned(), storage })
}

pub fn read(kernel: &Kernel, variable: VariableId) -> Expression {
    Expression::Variable(kernel.variables[variable].scalar, variable)
}

/// Whether the choice is a `minimum` (`Less`) or a `maximum` (`Greater`), and of what.
/// Of floats the order matters: a NaN or two zeros give the second.
pub fn as_extreme(expression: &Expression) -> Option<(Comparison, &Expression, &Expression)> {
    use Comparison::*;
    let Expression::Select(condition, then, otherwise) = expression else { return None };
    let Expression::Compare(comparison, left, right) = &**condition else { return None };
    let is_less = match comparison {
        Less | Greater => *comparison == Less,
        LessOrEqual | GreaterOrEqual if !left.scalar().is_float() => *comparison == LessOrEqual,
        _ => return None,
    };
    let is_straight = (left, right) == (then, otherwise);
    let kept = if is_less == is_straight { Less } else { Greater };
    (is_straight || (right, left) == (then, otherwise)).then_some((kept, then, otherwise))
}

/// The value of an integer constant.
pub fn as_integer(expression: &Expression) -> Option<i64> {
    match expression {
        Expression::Constant(scalar, bits) if !scalar.is_float() => Some(*bits as i64),
        _ => None,
    }
}
