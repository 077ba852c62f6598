//! Expressions as scalar C: those that are the same in all lanes, or else one lane's.

use itertools::Itertools;
use sigmac_kernel::{
    BinaryOperator, Comparison, Expression, Place, Scalar, UnaryOperator, is_library_function,
};

use super::cost::Unit;
use super::{Emitter, Value, Vector, scalar_type};
use crate::build::as_integer;
use crate::intrinsic::{BITS, LAST, ONCE, rare};
use crate::linear::Linear;
use crate::value;
use crate::walk::operands;

impl Vector {
    pub(super) fn element(&self, lane: usize) -> String {
        format!("({}){}[{}]", scalar_type(self.scalar), self.parts[lane / self.width], lane % self.width)
    }
}

pub fn constant(scalar: Scalar, bits: u64) -> String {
    let float = value::to_float(scalar, bits);
    let text = match scalar {
        Scalar::F32 if float.is_finite() => format!("{:?}f", float as f32),
        Scalar::F64 if float.is_finite() => format!("{float:?}"),
        Scalar::F32 | Scalar::F64 => reinterpret(scalar, super::unsigned(scalar), &format!("{bits}u")),
        Scalar::I32 if bits as i32 != i32::MIN => format!("{}", bits as i64),
        Scalar::I64 if bits as i64 != i64::MIN => format!("{}ll", bits as i64),
        Scalar::U32 => format!("{bits}u"),
        _ => format!("({}){}u", scalar_type(scalar), value::wrap(super::unsigned(scalar), bits)),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

fn reinterpret(to: Scalar, from: Scalar, text: &str) -> String {
    format!("((union {{ {} from; {} to; }}){{{text}}}).to", scalar_type(from), scalar_type(to))
}

/// Hides where a float comes from. GCC turns `0.0 - (double)i` and `0.0 - fabs(x)` into negations, which give the wrong zero.
fn opaque(scalar: Scalar, text: &str) -> String {
    format!("({}){{{text}}}", scalar_type(scalar))
}

pub fn operator_symbol(operator: BinaryOperator) -> &'static str {
    ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][operator as usize]
}

pub fn comparison_symbol(comparison: Comparison) -> &'static str {
    ["==", "!=", "<", "<=", ">", ">="][comparison as usize]
}

/// ` + 4` or ` - 4`.
pub fn signed_term(value: i64) -> String {
    match value {
        0 => String::new(),
        i64::MIN => format!(" + {}", constant(Scalar::I64, value as u64)),
        1.. => format!(" + {value}"),
        _ => format!(" - {}", -value),
    }
}

impl Emitter {
    /// The text binds as tightly as a cast.
    pub(super) fn scalar(&mut self, expression: &Expression, lane: usize) -> String {
        let scalar = expression.scalar();
        let own = scalar_type(scalar);
        let wrapping = if scalar.bytes() == 8 { "(sc_u64)" } else { "(sc_u32)" };
        let unit = if scalar.is_float() { Unit::Add } else { Unit::Scalar };
        match expression {
            Expression::Constant(_, bits) => constant(scalar, *bits),
            Expression::Variable(_, variable) => match (self.scope.values.get(variable), &self.scope.lanes) {
                (Some(Value::Uniform(name)), Some(lanes)) if lanes.counter == *variable && lane > 0 => {
                    format!("({name}{})", signed_term(lanes.step * lane as i64))
                }
                (Some(Value::Uniform(name)), _) => name.clone(),
                (Some(Value::Varying(vector)), _) => {
                    let element = vector.element(lane);
                    self.charge(Unit::Shuffle, 2.0);
                    element
                }
                (None, _) => constant(scalar, 0),
            },
            Expression::Load(_, place) => {
                self.charge(Unit::Load, 1.0);
                self.code.reads.insert(place.memory);
                format!("*(const {own}_m *)({})", self.address(place, scalar, lane))
            }
            Expression::Unary(operator, operand) => {
                self.charge(unit, 1.0);
                let operand = self.scalar(operand, lane);
                match operator {
                    UnaryOperator::Negate if scalar.is_float() => format!("(-{operand})"),
                    UnaryOperator::Negate => format!("({own})-{wrapping}{operand}"),
                    UnaryOperator::Complement => format!("({own})(~{wrapping}0 - {wrapping}{operand})"),
                }
            }
            Expression::Binary(operator, left, right) => {
                use BinaryOperator::*;
                let known = as_integer(right);
                match operator {
                    Divide | Remainder if known.is_some() => {
                        let is_shift =
                            !scalar.is_signed() && known.is_some_and(|divisor| divisor.count_ones() == 1);
                        self.charge(Unit::Scalar, if is_shift { 1.0 } else { 4.0 });
                    }
                    Divide | Remainder => {
                        self.charge(Unit::Divide, if scalar.is_float() { 4.0 } else { 7.0 })
                    }
                    Multiply if scalar.is_float() => self.charge(Unit::Multiply, 1.0),
                    _ => self.charge(unit, 1.0),
                }
                let symbol = operator_symbol(*operator);
                let has_zero = [left, right].iter().any(|it| matches!(***it, Expression::Constant(_, bits) if value::to_float(scalar, bits) == 0.0));
                let (left, mut right) = (self.scalar(left, lane), self.scalar(right, lane));
                let most = 8 * scalar.bytes() as i64 - 1;
                match (operator, known) {
                    (ShiftLeft | ShiftRight, Some(count)) => right = (count & most).to_string(),
                    (ShiftLeft | ShiftRight, None) => right = format!("({right} & {most})"),
                    // It must trap when it runs, not when it is compiled.
                    (Divide | Remainder, Some(0)) => right = format!("(volatile {own}){{0}}"),
                    (Divide | Remainder, None) => right = format!("({own}){{{right}}}"),
                    _ => {}
                }
                match operator {
                    Add | Subtract if scalar.is_float() && has_zero => {
                        format!("({} {symbol} {})", opaque(scalar, &left), opaque(scalar, &right))
                    }
                    _ if scalar.is_float() => format!("({left} {symbol} {right})"),
                    Add | Subtract | Multiply | ShiftLeft => {
                        format!("({own})({wrapping}{left} {symbol} {right})")
                    }
                    _ => format!("({own})({left} {symbol} {right})"),
                }
            }
            Expression::Compare(comparison, left, right) => {
                self.charge(Unit::Scalar, 1.0);
                let (left, right) = (self.tested(left, lane), self.tested(right, lane));
                let right = if left == right {
                    format!("({}){{{right}}}", scalar_type(operands(expression)[0].scalar()))
                } else {
                    right
                };
                format!("({left} {} {right})", comparison_symbol(*comparison))
            }
            Expression::Cast(_, operand) => {
                if scalar.is_float() || operand.scalar().is_float() {
                    self.charge(Unit::Add, 2.0);
                }
                let text = format!("({own}){}", self.scalar(operand, lane));
                if scalar.is_float() { opaque(scalar, &text) } else { text }
            }
            Expression::Select(condition, then, otherwise) if let Some(condition) = rare(condition) => {
                let (condition, otherwise) = (self.condition(condition, lane), self.scalar(otherwise, lane));
                let cost = self.code.cost;
                let then = self.scalar(then, lane);
                self.code.cost = cost;
                format!("({own})(__builtin_expect({condition}, 0) ? {then} : {otherwise})")
            }
            Expression::Select(condition, then, otherwise) => {
                self.charge(Unit::Scalar, 1.0);
                let condition = self.condition(condition, lane);
                let text = format!(
                    "({own})({condition} ? {} : {})",
                    self.scalar(then, lane),
                    self.scalar(otherwise, lane)
                );
                if scalar.is_float() { opaque(scalar, &text) } else { text }
            }
            Expression::Call(_, name, arguments) if **name == *BITS => {
                reinterpret(scalar, arguments[0].scalar(), &self.scalar(&arguments[0], lane))
            }
            Expression::Call(_, name, arguments) if **name == *LAST => {
                self.charge(Unit::Shuffle, 1.0);
                self.vector(&arguments[0]).element(self.lanes().active - 1)
            }
            Expression::Call(_, name, arguments) => {
                self.charge(Unit::Divide, if name.contains("abs") { 0.5 } else { 12.0 });
                let parameters: Vec<_> =
                    arguments.iter().map(|argument| scalar_type(argument.scalar())).collect();
                let mut arguments = arguments.iter().map(|argument| {
                    format!("({}){}", scalar_type(argument.scalar()), self.scalar(argument, lane))
                });
                let arguments = arguments.join(", ");
                match name.strip_prefix("__builtin_").filter(|plain| is_library_function(plain)) {
                    Some(plain) => format!(
                        "__extension__({{ extern {own} {plain}({}) __attribute__((const)); {plain}({arguments}); }})",
                        parameters.join(", ")
                    ),
                    None => opaque(scalar, &format!("{name}({arguments})")),
                }
            }
        }
    }

    /// In parentheses.
    pub(super) fn condition(&mut self, condition: &Expression, lane: usize) -> String {
        match condition {
            Expression::Compare(..) => self.scalar(condition, lane),
            Expression::Call(_, name, arguments) if **name == *ONCE => self.condition(&arguments[0], lane),
            _ => format!("({} != 0)", self.tested(condition, lane)),
        }
    }

    /// A compound literal hides what would make compilers warn that a test always gives the same result.
    fn tested(&mut self, operand: &Expression, lane: usize) -> String {
        let text = self.scalar(operand, lane);
        match operand {
            Expression::Constant(..) | Expression::Variable(..) | Expression::Load(..)
                if operand.scalar().is_signed() || operand.scalar().is_float() =>
            {
                text
            }
            _ => format!("({}){{{text}}}", scalar_type(operand.scalar())),
        }
    }

    /// A pointer to the lane's bytes, as a sum.
    pub(super) fn address(&mut self, place: &Place, scalar: Scalar, lane: usize) -> String {
        let layout = self.scope.layouts[&place.memory].clone();
        let mut offset = Linear::of(&place.offset);
        if let Some(spread) = layout.spread {
            offset = Linear::constant(lane as i64 * scalar.bytes() as i64).plus(&offset, spread);
        }
        let (mut text, mut wraps) = (String::new(), false);
        for (term, coefficient) in &offset.terms {
            let is_counter =
                |lanes: &&super::Lanes| matches!(term, Expression::Variable(_, v) if *v == lanes.counter);
            let step = self.scope.lanes.as_ref().filter(is_counter).map(|lanes| lanes.step);
            offset.constant =
                offset.constant.wrapping_add(coefficient.wrapping_mul(step.unwrap_or(0) * lane as i64));
            let value = self.scalar(term, if step.is_some() { 0 } else { lane });
            // Terms of 64 bits may be near their limits and cancel, which only unsigned sums may do.
            let is_wide = term.scalar().bytes() == 8;
            wraps |= is_wide;
            let value = format!("({}){value}", if is_wide { "sc_u64" } else { "sc_i64" });
            text += &if *coefficient == 1 {
                format!(" + {value}")
            } else {
                format!("{} * {value}", signed_term(*coefficient))
            };
        }
        // The sum comes first, so that no pointer on the way is out of bounds.
        text += &signed_term(offset.constant);
        match text.strip_prefix(" + ").or(text.strip_prefix(' ')) {
            Some(sum) if wraps => format!("{} + (sc_i64)({sum})", layout.base),
            Some(sum) => format!("{} + ({sum})", layout.base),
            None => layout.base,
        }
    }
}
