//! Expressions of arithmetic type.

use super::Writer;
use super::value::Value;
use crate::random_bodies::types::{
    BOOL, Class, DOUBLE, FLOAT, I8, I16, I64, INT, INTEGERS, Scalar, Type, U8, U16, U32, U64,
};

const FLOATS: [&str; 12] =
    ["0.0", "0.0", "-0.0", "1.0", "-1.0", "0.5", "2.0", "3.0", "0.1", "-7.25", "16777216.0", "1e-30"];
const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

impl Writer {
    pub(super) fn integer_type(&mut self) -> Scalar {
        if self.one_in(3) { self.pick(&[INT, U32, U8]) } else { self.pick(&INTEGERS) }
    }

    pub(super) fn scalar_type(&mut self) -> Scalar {
        self.choose(&[
            (24, &|it| Some(it.integer_type())),
            (1, &|_| Some(BOOL)),
            (6 * self.taste.floats, &|it| Some(it.pick(&[FLOAT, FLOAT, DOUBLE]))),
        ])
    }

    /// A limit of this type, or of a narrower one.
    pub(super) fn landmark(&mut self, scalar: Scalar) -> i128 {
        let limits = [I8, U8, I16, U16, INT, INT, INT, INT, U32, U32, scalar, scalar].map(Scalar::limits);
        let (low, high) = self.pick(&Vec::from_iter(limits.into_iter().filter(|&it| scalar.holds(it))));
        if self.one_in(3) { low } else { high }
    }

    pub(super) fn constant(&mut self, scalar: Scalar) -> Value {
        if scalar.is_float() {
            let suffix = if scalar == FLOAT { "f" } else { "" };
            return Value::any(format!("({}{suffix})", self.pick(&FLOATS)), scalar);
        }
        let (low, high) = scalar.limits();
        let number = match self.random.u8(..6) {
            0 => self.landmark(scalar) + self.random.i128(-1..2),
            1 => self.random.i128(low..=high),
            2 => 1 << self.random.usize(..8 * scalar.bytes),
            _ => self.random.i128(-3..12),
        };
        Value::literal(scalar, number.clamp(low, high))
    }

    /// A number that is read from an object.
    pub(super) fn variable(&mut self) -> Value {
        self.readable(&Type::is_number).map_or(Value::int(1), |place| place.value())
    }

    pub(super) fn expression(&mut self, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.variable() };
        self.choose(&[
            (4, &|it| Some(it.variable())),
            (16, &|it| {
                let (left, right) = (it.expression(depth), it.operand(depth));
                let (left, right) = if it.one_in(4) { (right, left) } else { (left, right) };
                let operator = it.operator(left.scalar.common(right.scalar));
                Some(it.binary(left, operator, right))
            }),
            (4, &|it| {
                let (value, scalar) = (it.expression(depth), it.scalar_type());
                Some(it.convertible(value, scalar).cast(scalar))
            }),
            (2, &|it| Some(it.unary(depth))),
            (1, &|it| Some(it.condition(depth))),
            (2, &|it| Some(it.condition(0).select(&it.expression(depth), &it.operand(depth)))),
            (1, &|it| {
                let (one, other, comparison) = (it.variable(), it.operand(0), it.pick(&COMPARISONS[..4]));
                Some(Value::truth(format!("{} {comparison} {}", one.text, other.text)).select(&one, &other))
            }),
            (2, &|it| Some(it.library_call(depth))),
            (self.taste.calls.min(2), &|it| {
                let scalar = it.scalar_type();
                Some(Value::any(it.call(Some(&Type::Scalar(scalar)))?, scalar))
            }),
            (2 * self.taste.bytes, &|it| it.unaligned()),
            (self.taste.pointers.min(2), &|it| it.pointer_relation()),
            (self.taste.records.min(1), &|it| it.layout_query()),
        ])
    }

    fn operand(&mut self, depth: u32) -> Value {
        if !self.one_in(3) {
            return self.expression(depth);
        }
        let scalar = if self.random.bool() { INT } else { self.scalar_type() };
        self.constant(scalar)
    }

    pub(super) fn operator(&mut self, scalar: Scalar) -> &'static str {
        let all = ["+", "+", "-", "-", "*", "*", "/", "+", "%", "&", "|", "^", "^", "<<", ">>", ">>"];
        self.pick(&all[..if scalar.is_float() { 7 } else { all.len() }])
    }

    /// Makes a divisor or a shift's count safe.
    pub(super) fn right_operand(&mut self, left: &Value, operator: &str, right: Value) -> Value {
        match operator {
            _ if left.apply(operator, &right).is_some() => right,
            "<<" | ">>" if self.random.bool() => Value::int(self.random.usize(..8 * left.scalar.bytes)),
            "<<" | ">>" => self.below(right, 8 * left.scalar.bytes),
            "/" | "%" if self.random.bool() => {
                Value::literal(INT, self.pick(&[2, 3, 4, 7, 10, 16, 255, 256, 1000, -2, -5]))
            }
            "/" | "%" => self.below(right, 200).wrapping("+", &Value::int(1)),
            _ => right,
        }
    }

    fn binary(&mut self, left: Value, operator: &str, right: Value) -> Value {
        let right = self.right_operand(&left, operator, right);
        let narrow = self.pick(&[I8, U8, I16, U16, INT]);
        // Narrowed to operands that can't overflow, the operation stays a signed one.
        let signed = || {
            let scalar = left.scalar.common(right.scalar);
            left.cast(narrow).cast(scalar).apply(operator, &right.cast(narrow))
        };
        left.apply(operator, &right)
            .or_else(|| self.random.bool().then(signed).flatten())
            .unwrap_or_else(|| left.wrapping(operator, &right))
    }

    fn unary(&mut self, depth: u32) -> Value {
        let value = self.expression(depth);
        if value.scalar.is_float() {
            return Value::any(format!("(-{})", value.text), value.scalar);
        }
        let (operator, from) = self.pick(&[("-", 0), ("~", -1)]);
        match Value::literal(INT, from).apply("-", &value) {
            Some(result) => Value { text: format!("({operator}{})", value.text), ..result },
            None => Value::truth(format!("(!{})", value.text)),
        }
    }

    pub(super) fn condition(&mut self, depth: u32) -> Value {
        let text = match self.random.u8(..6) {
            0 if depth > 0 => {
                let (left, right) = (self.condition(depth - 1), self.condition(depth - 1));
                format!("({} {} {})", left.text, self.pick(&["&&", "||"]), right.text)
            }
            0..3 => format!("(({} & {}) == 0)", self.integer(depth).text, self.pick(&[1, 2, 3, 4, 8])),
            _ => {
                let (left, right) = (self.expression(depth), self.operand(0));
                format!("({} {} {})", left.text, self.pick(&COMPARISONS), right.text)
            }
        };
        Value::truth(text)
    }

    fn library_call(&mut self, depth: u32) -> Value {
        let value = self.expression(depth);
        let (text, scalar) = (&value.text, value.scalar);
        if scalar.is_float() {
            let suffix = if scalar == FLOAT { "f" } else { "" };
            let call = match self.random.u8(..8) {
                0 => {
                    return Value::truth(format!(
                        "(!{}({text}))",
                        self.pick(&["isnan", "isinf", "isfinite"])
                    ));
                }
                1 => format!("copysign{suffix}({}, ordered{suffix}({text}))", self.variable().text),
                // C leaves open which of two zeros is the lesser.
                2 => format!("{}{suffix}(ordered{suffix}({text}), 1.5f)", self.pick(&["fmin", "fmax"])),
                _ => {
                    let name = self.pick(&["fabs", "sqrt", "floor", "ceil", "trunc", "round", "rint"]);
                    format!("{name}{suffix}({text})")
                }
            };
            return Value::any(call, scalar);
        }
        let (bits, suffix) = if scalar.bytes == 8 { (64, "ll") } else { (32, "") };
        let count = |text| Value { text, scalar: INT, range: (0, bits) };
        match self.random.u8(..5) {
            0 => count(format!("__builtin_{}{suffix}({text})", self.pick(&["popcount", "parity", "ffs"]))),
            1 => count(format!("__builtin_{}{suffix}({text} | 256)", self.pick(&["clz", "ctz"]))),
            2 => {
                let scalar = self.pick(&[U16, U32, U64]);
                Value::any(format!("__builtin_bswap{}({text})", 8 * scalar.bytes), scalar)
            }
            _ => {
                let value = if scalar.bytes == 8 { value.cast(INT).cast(I64) } else { value.cast(I16) };
                let text = format!("{suffix}abs({})", value.text);
                Value { text, scalar: value.scalar.promoted(), range: (0, value.range.1.max(-value.range.0)) }
            }
        }
    }

    /// The value, limited if it is a float that this type might not hold.
    pub(super) fn convertible(&mut self, value: Value, scalar: Scalar) -> Value {
        if !value.scalar.is_float() || matches!(scalar.class, Class::Float | Class::Bool) {
            return value;
        }
        let (suffix, (low, high)) = (if value.scalar == FLOAT { "f" } else { "" }, scalar.limits());
        // The greatest that a float holds exactly.
        let high = high - (high >> 24);
        Value::any(format!("limited{suffix}({}, {low}.0, {high}.0)", value.text), value.scalar)
    }

    /// An expression that can be assigned to a scalar or a bit-field.
    pub(super) fn number_for(&mut self, ty: &Type, depth: u32) -> String {
        let &Type::Scalar(scalar) = ty else { return self.integer(depth).text };
        let value = self.expression(depth);
        self.convertible(value, scalar).text
    }

    pub(super) fn integer(&mut self, depth: u32) -> Value {
        let value = self.expression(depth);
        self.integral(value)
    }

    pub(super) fn integral(&mut self, value: Value) -> Value {
        let scalar = if value.scalar.is_float() { self.integer_type() } else { value.scalar };
        self.convertible(value, scalar).cast(scalar)
    }

    /// Brings a value to at least 0 and less than `end`.
    pub(super) fn below(&mut self, value: Value, end: usize) -> Value {
        let (value, last) = (self.integral(value), end as i128 - 1);
        match self.random.u8(..5) {
            _ if value.range.0 >= 0 && value.range.1 <= last => value,
            _ if end == 1 => Value::int(0),
            0 if value.text.len() < 16 && value.range.0 < value.range.1 => {
                let text = format!("({0} < 0 ? 0 : {0} > {last} ? {last} : {0})", value.text);
                Value { text, scalar: value.scalar.promoted(), range: (0, last) }
            }
            0..3 if !end.is_power_of_two() => {
                value.cast(self.pick(&[U8, U32])).wrapping("%", &Value::int(end))
            }
            _ => value.wrapping("&", &Value::int((1 << end.ilog2()) - 1)),
        }
    }

    /// A number below `end` that depends on the data.
    pub(super) fn varying(&mut self, end: usize) -> Value {
        let outer = std::mem::replace(&mut self.is_in_index, true);
        let value = self.input().unwrap_or_else(|| self.variable());
        self.is_in_index = outer;
        self.below(value, end)
    }
}
