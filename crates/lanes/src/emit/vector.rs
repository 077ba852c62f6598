//! Expressions as vectors. A mask is a vector of signed integers that are all ones or all zeros.

use itertools::{Itertools, izip};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Scalar, Statement, UnaryOperator, VariableId};

use super::cost::Unit;
use super::scalar::{comparison_symbol, constant, operator_symbol};
use super::{Emitter, Lanes, Value, Vector, exact_type, scalar_type, signed, unsigned, vector_type};
use crate::build::{self, as_integer, integer};
use crate::intrinsic::rare;
use crate::linear::Linear;
use crate::value;
use crate::walk::{Variables, has_load, is_risky_division, operands_mut};

impl Emitter {
    pub(super) fn lanes(&self) -> &Lanes {
        self.scope.lanes.as_ref().expect("vectors are only made inside a loop of lanes")
    }

    pub(super) fn varies(&self, expression: &Expression) -> bool {
        self.scope.lanes.as_ref().is_some_and(|lanes| lanes.varies(expression))
    }

    pub(super) fn varying_variable(&mut self, scalar: Scalar) -> VariableId {
        let variable = build::new_variable(&mut self.kernel, "", scalar);
        self.scope.lanes.iter_mut().for_each(|lanes| lanes.variables.extend([variable]));
        variable
    }

    /// Makes each part from its index.
    pub(super) fn by_part(
        &mut self,
        scalar: Scalar,
        unit: Unit,
        times: f64,
        text: impl Fn(usize) -> String,
    ) -> Vector {
        let width = self.width(scalar);
        let c_type = vector_type(scalar, width);
        let parts =
            (0..self.lanes().count / width).map(|part| self.define(&c_type, &text(part), unit, times));
        Vector { scalar, width, parts: parts.collect() }
    }

    pub(super) fn vector(&mut self, expression: &Expression) -> Vector {
        let scalar = expression.scalar();
        if !self.varies(expression) {
            return self.broadcast(expression);
        }
        match expression {
            Expression::Variable(_, variable) => match self.scope.values.get(variable) {
                Some(Value::Varying(vector)) => vector.clone(),
                Some(Value::Uniform(_)) if *variable == self.lanes().counter => self.counter(expression),
                _ => self.broadcast(expression),
            },
            Expression::Load(_, place) => self.load(place, scalar, self.width(scalar)),
            Expression::Unary(operator, operand) => {
                let operand = self.vector(operand);
                let symbol = if *operator == UnaryOperator::Negate { '-' } else { '~' };
                self.by_part(scalar, Unit::Logic, 1.0, |part| format!("{symbol}{}", operand.parts[part]))
            }
            Expression::Binary(..) if is_risky_division(expression) => self.lane_by_lane(expression),
            Expression::Binary(operator, left, right) => self.binary(*operator, left, right),
            Expression::Compare(..) => self.flag(expression, scalar),
            Expression::Cast(_, operand) => {
                let operand = match &**operand {
                    Expression::Compare(..) if !scalar.is_float() => return self.flag(operand, scalar),
                    // Loading just the lanes that each wider part needs saves taking vectors apart.
                    Expression::Load(from, place) => {
                        self.load(place, *from, self.width(scalar).min(self.width(*from)))
                    }
                    _ => self.vector(operand),
                };
                self.convert(operand, scalar)
            }
            Expression::Select(condition, then, otherwise) => self.select(condition, then, otherwise),
            Expression::Call(_, name, arguments) => {
                self.call(scalar, name, arguments).unwrap_or_else(|| self.lane_by_lane(expression))
            }
            Expression::Constant(..) => self.broadcast(expression),
        }
    }

    fn broadcast(&mut self, expression: &Expression) -> Vector {
        let (scalar, width) = (expression.scalar(), self.width(expression.scalar()));
        let c_type = vector_type(scalar, width);
        let cost = self.code.cost;
        let (text, stamp) = (self.scalar(expression, 0), self.stamp(expression));
        let element = scalar_type(if scalar.is_float() { scalar } else { unsigned(scalar) });
        // GCC drops a subtraction of zero. Clang may carry it out, which changes the bits of a signalling NaN.
        let text = if self.target.x86 || !scalar.is_float() {
            format!("({element}){text} - ({c_type}){{0}}")
        } else {
            let lanes = vec!["_each"; width].join(",");
            format!("__extension__({{ const {element} _each = {text}; ({c_type}){{{lanes}}}; }})")
        };
        let is_computed = has_load(expression) && !matches!(expression, Expression::Load(..));
        let known = self.shared_order.len();
        let part =
            self.define_stamped(&c_type, &text, stamp, Unit::Shuffle, f64::from(u8::from(is_computed)));
        if self.shared_order.len() == known {
            self.code.cost = cost;
        }
        Vector { scalar, width, parts: vec![part; self.lanes().count / width] }
    }

    fn counter(&mut self, counter: &Expression) -> Vector {
        let (first, step) = (self.broadcast(counter), self.lanes().step);
        let scalar = first.scalar;
        self.by_part(scalar, Unit::Logic, 1.0, |part| {
            let lanes = part * first.width..(part + 1) * first.width;
            let bits = |lane| value::wrap(unsigned(scalar), step.wrapping_mul(lane as i64) as u64);
            let steps = lanes.map(|lane| format!("{}u", bits(lane))).join(",");
            format!("{} + ({}){{{steps}}}", first.parts[part], vector_type(scalar, first.width))
        })
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        left: &Expression,
        right: &Expression,
    ) -> Vector {
        use BinaryOperator::*;
        let (scalar, symbol) = (left.scalar(), operator_symbol(operator));
        let (known, most) = (as_integer(right), 8 * scalar.bytes() as i64 - 1);
        let left = self.vector(left);
        let (exact, own) = (exact_type(scalar, left.width), vector_type(scalar, left.width));
        let needs_sign = scalar.is_signed() && matches!(operator, Divide | Remainder | ShiftRight);
        let right = match (operator, known) {
            (ShiftLeft | ShiftRight, Some(count)) => vec![(count & most).to_string(); left.parts.len()],
            (Divide | Remainder, Some(divisor)) => vec![constant(scalar, divisor as u64); left.parts.len()],
            (ShiftLeft | ShiftRight, None) => {
                let counts = self.vector(&build::binary(And, right.clone(), integer(scalar, most))).parts;
                counts.iter().map(|part| format!("({exact}){part}")).collect()
            }
            _ => self.vector(right).parts,
        };
        let is_emulated = scalar.bytes() == 1 || (scalar.bytes() == 8 && self.target.vector_bytes < 64);
        let (unit, times) = match operator {
            Divide if scalar.is_float() => (Unit::Divide, 5.0),
            Multiply if scalar.is_float() => (Unit::Multiply, 1.0),
            _ if scalar.is_float() => (Unit::Add, 1.0),
            Divide | Remainder if matches!(scalar.bytes(), 2 | 4) => (Unit::Multiply, 5.0),
            Divide | Remainder => (Unit::Divide, 2.0 * left.width as f64),
            Multiply => (Unit::Multiply, if is_emulated { 4.0 } else { 1.0 }),
            ShiftLeft | ShiftRight => (Unit::Shuffle, if scalar.bytes() == 1 { 3.0 } else { 1.0 }),
            _ => (Unit::Logic, 1.0),
        };
        self.by_part(scalar, unit, times, |part| {
            let (left, right) = (&left.parts[part], &right[part]);
            if needs_sign {
                format!("({own})(({exact}){left} {symbol} {right})")
            } else {
                format!("{left} {symbol} {right}")
            }
        })
    }

    /// A comparison's 0 or 1.
    fn flag(&mut self, comparison: &Expression, scalar: Scalar) -> Vector {
        let mask = self.mask(comparison);
        let mask = self.convert(mask, signed(scalar));
        self.by_part(scalar, Unit::Logic, 1.0, |part| format!("-{}", mask.parts[part]))
    }

    /// The lanes in which the condition holds, at whichever size comes easiest.
    pub(super) fn mask(&mut self, condition: &Expression) -> Vector {
        let zero = integer(condition.scalar(), 0);
        match condition {
            Expression::Compare(comparison, left, right) => {
                let (scalar, left, right) = (left.scalar(), self.vector(left), self.vector(right));
                let (exact, mask) = (exact_type(scalar, left.width), vector_type(signed(scalar), left.width));
                let symbol = comparison_symbol(*comparison);
                self.by_part(signed(scalar), Unit::Add, 1.0, |part| {
                    let (left, right) = (&left.parts[part], &right.parts[part]);
                    let right = if left == right {
                        format!("({exact}){{0}} + ({exact}){right}")
                    } else {
                        format!("({exact}){right}")
                    };
                    format!("({mask})(({exact}){left} {symbol} {right})")
                })
            }
            Expression::Select(first, then, otherwise) if self.is_safe(then) && self.is_safe(otherwise) => {
                match (as_integer(then), as_integer(otherwise)) {
                    (_, Some(0)) => self.combine_conditions(first, "&", then),
                    (Some(1), _) => self.combine_conditions(first, "|", otherwise),
                    _ => self.mask(&build::compare(Comparison::NotEqual, condition.clone(), zero)),
                }
            }
            _ => self.mask(&build::compare(Comparison::NotEqual, condition.clone(), zero)),
        }
    }

    fn combine_conditions(&mut self, left: &Expression, symbol: &str, right: &Expression) -> Vector {
        let (left, right) = (self.mask(left), self.mask(right));
        self.combine(&left, symbol, right)
    }

    pub(super) fn combine(&mut self, left: &Vector, symbol: &str, right: Vector) -> Vector {
        let right = self.convert(right, left.scalar);
        self.by_part(left.scalar, Unit::Logic, 1.0, |part| {
            format!("{} {symbol} {}", left.parts[part], right.parts[part])
        })
    }

    /// A C condition: whether any lane is set.
    pub(super) fn any(&mut self, mask: &Vector) -> String {
        let mut all = Vector { parts: vec![format!("({})", mask.parts.iter().join(" | "))], ..mask.clone() };
        self.charge(Unit::Logic, 2.0 + mask.parts.len() as f64);
        while all.width * all.scalar.bytes() as usize > 16 {
            let width = all.width / 2;
            all = self.regroup(all, width);
            all.parts = vec![format!("({} | {})", all.parts[0], all.parts[1])];
        }
        match (all.width * all.scalar.bytes() as usize, &all.parts[0]) {
            (16, part) => format!("((sc_u64x2){part})[0] | ((sc_u64x2){part})[1]"),
            (bytes, part) => format!("(sc_u{}){part}", 8 * bytes),
        }
    }

    pub(super) fn blend(&mut self, mask: Vector, then: &Vector, otherwise: &Vector) -> Vector {
        let scalar = then.scalar;
        let mask = self.convert(mask, signed(scalar));
        let [then, otherwise] =
            [then, otherwise].map(|side| self.reinterpret(side.clone(), unsigned(scalar)));
        let texts = izip!(&mask.parts, &then.parts, &otherwise.parts)
            .map(|(mask, then, otherwise)| format!("{otherwise} ^ (({then} ^ {otherwise}) & {mask})"))
            .collect_vec();
        let bits = self.by_part(unsigned(scalar), Unit::Logic, 1.0, |part| texts[part].clone());
        self.reinterpret(bits, scalar)
    }

    fn select(&mut self, condition: &Expression, then: &Expression, otherwise: &Expression) -> Vector {
        let scalar = then.scalar();
        if let Some(condition) = rare(condition) {
            return self.rare_choice(condition, then, otherwise);
        }
        if let Some(extreme) = self.extreme(condition, then, otherwise) {
            return extreme;
        }
        let readable = self.scope.readable.len();
        self.note_readable(condition, &Variables::new());
        let result = if self.is_safe(then) && self.is_safe(otherwise) {
            let mask = if self.varies(condition) {
                self.mask(condition)
            } else {
                let [ones, zeros] = [-1, 0].map(|value| integer(signed(scalar), value));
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

    /// `then` is computed only if a lane takes it, and is counted as free.
    fn rare_choice(&mut self, condition: &Expression, then: &Expression, otherwise: &Expression) -> Vector {
        let (usual, mask) = (self.vector(otherwise), self.mask(condition));
        let result = self.varying_variable(usual.scalar);
        self.scope.values.insert(result, Value::Varying(usual.clone()));
        let carriers = self.carry(&[&[Statement::Assign(result, then.clone())]], &Variables::from([result]));
        let any = self.any(&mask);
        let code = self.aside(|this| {
            let unusual = this.vector(then);
            let blended = this.blend(mask, &unusual, &usual);
            this.scope.values.insert(result, Value::Varying(blended));
            this.hand_over(&carriers);
            Some(())
        });
        self.line(format!("if (__builtin_expect(({any}) != 0, 0)) {{"));
        self.append(&code.expect("vectors can always be written"), 0.0);
        self.line("}");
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
        let (width, stamp, &Lanes { count, active, .. }) =
            (self.width(scalar), self.stamp(expression), self.lanes());
        let (exact, own) = (exact_type(scalar, width), vector_type(scalar, width));
        let mut parts = Vec::new();
        for first in (0..count).step_by(width) {
            let mut element = |lane| match &mask {
                _ if lane >= active => "0".to_owned(),
                Some(mask) => {
                    self.code.cost.serial += 2.0;
                    format!("{} ? {} : 0", mask.element(lane), self.scalar(&pinned, lane))
                }
                None => self.scalar(&pinned, lane),
            };
            let text =
                format!("({own})({exact}){{\n{}\n}}", (first..first + width).map(&mut element).join(",\n"));
            parts.push(self.define_stamped(&own, &text, stamp, Unit::Shuffle, width as f64));
        }
        Vector { scalar, width, parts }
    }

    pub(super) fn pin_terms(&mut self, offset: &mut Expression) {
        let mut sum = Linear::of(offset);
        sum.terms.iter_mut().for_each(|(term, _)| self.pin(term));
        *offset = sum.to_expression();
    }

    /// Replaces an expression that varies by a variable with its value.
    fn pin(&mut self, expression: &mut Expression) {
        if self.varies(expression) && !matches!(expression, Expression::Variable(..)) {
            let vector = self.vector(expression);
            let variable = self.varying_variable(vector.scalar);
            *expression = Expression::Variable(vector.scalar, variable);
            self.scope.values.insert(variable, Value::Varying(vector));
        }
    }
}
