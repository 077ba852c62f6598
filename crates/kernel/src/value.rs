//! Arithmetic on values in the form of `Expression::Constant`, shared by folding and by the interpreter.

use std::cmp::Ordering;

use crate::intrinsic::BITS;
use crate::{BinaryOperator, Comparison, Scalar, UnaryOperator};

/// Cuts `bits` to the type's size and extends them again.
pub fn wrap(scalar: Scalar, bits: u64) -> u64 {
    let unused = 64 - 8 * scalar.bytes();
    if scalar.is_signed() { ((bits << unused) as i64 >> unused) as u64 } else { bits << unused >> unused }
}

pub fn from_bytes(scalar: Scalar, bytes: &[u8]) -> u64 {
    let mut padded = [0; 8];
    padded[..bytes.len()].copy_from_slice(bytes);
    wrap(scalar, u64::from_le_bytes(padded))
}

pub fn to_integer(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed() { i128::from(bits as i64) } else { i128::from(bits) }
}

pub fn to_float(scalar: Scalar, bits: u64) -> f64 {
    if scalar == Scalar::F32 { f64::from(f32::from_bits(bits as u32)) } else { f64::from_bits(bits) }
}

pub fn from_float(scalar: Scalar, value: f64) -> u64 {
    if scalar == Scalar::F32 { u64::from((value as f32).to_bits()) } else { value.to_bits() }
}

pub fn integer_of(bytes: u64, signed: bool) -> Scalar {
    match (bytes, signed) {
        (1, true) => Scalar::I8,
        (1, false) => Scalar::U8,
        (2, true) => Scalar::I16,
        (2, false) => Scalar::U16,
        (4, true) => Scalar::I32,
        (4, false) => Scalar::U32,
        (_, true) => Scalar::I64,
        (_, false) => Scalar::U64,
    }
}

pub fn unary(operator: UnaryOperator, scalar: Scalar, bits: u64) -> u64 {
    match operator {
        UnaryOperator::Negate if scalar.is_float() => bits ^ (1 << (8 * scalar.bytes() - 1)),
        UnaryOperator::Negate => wrap(scalar, bits.wrapping_neg()),
        UnaryOperator::Complement => wrap(scalar, !bits),
    }
}

/// `None` where the machine would trap. A shift's count is taken modulo the type's width.
pub fn binary(operator: BinaryOperator, scalar: Scalar, left: u64, right: u64) -> Option<u64> {
    use BinaryOperator::*;
    if scalar.is_float() {
        // A double has over twice a float's digits, so rounding twice gives the same as rounding once.
        let (left, right) = (to_float(scalar, left), to_float(scalar, right));
        let result = match operator {
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            Divide => left / right,
            _ => return None,
        };
        return Some(from_float(scalar, result));
    }
    let (exact_left, exact_right) = (to_integer(scalar, left), to_integer(scalar, right));
    let count = right & (8 * scalar.bytes() - 1);
    let result = match operator {
        Add => left.wrapping_add(right),
        Subtract => left.wrapping_sub(right),
        Multiply => left.wrapping_mul(right),
        Divide | Remainder => {
            let quotient = exact_left.checked_div(exact_right)?;
            if to_integer(scalar, wrap(scalar, quotient as u64)) != quotient {
                return None;
            }
            (if operator == Divide { quotient } else { exact_left % exact_right }) as u64
        }
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        ShiftLeft => left << count,
        ShiftRight => (exact_left >> count) as u64,
    };
    Some(wrap(scalar, result))
}

pub fn compare(comparison: Comparison, scalar: Scalar, left: u64, right: u64) -> bool {
    let order = if scalar.is_float() {
        to_float(scalar, left).partial_cmp(&to_float(scalar, right))
    } else {
        Some(to_integer(scalar, left).cmp(&to_integer(scalar, right)))
    };
    match comparison {
        Comparison::Equal => order == Some(Ordering::Equal),
        Comparison::NotEqual => order != Some(Ordering::Equal),
        Comparison::Less => order == Some(Ordering::Less),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
        Comparison::Greater => order == Some(Ordering::Greater),
        Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
    }
}

/// `None` where C leaves the result undefined: a float that does not fit the integer type.
pub fn cast(to: Scalar, from: Scalar, bits: u64) -> Option<u64> {
    Some(match (from.is_float(), to) {
        (false, Scalar::F32) => u64::from((to_integer(from, bits) as f32).to_bits()),
        (false, Scalar::F64) => (to_integer(from, bits) as f64).to_bits(),
        (false, _) => wrap(to, bits),
        (true, Scalar::F32 | Scalar::F64) => from_float(to, to_float(from, bits)),
        (true, _) => {
            let value = to_float(from, bits);
            let result = wrap(to, value as i128 as u64);
            (!value.is_nan() && to_integer(to, result) == value as i128).then_some(result)?
        }
    })
}

/// The functions whose results are exact, and so the same in every C library.
pub fn call(scalar: Scalar, name: &str, arguments: &[(Scalar, u64)]) -> Option<u64> {
    if let (BITS, &[(_, bits)]) = (name, arguments) {
        return Some(wrap(if scalar.is_float() { scalar.unsigned() } else { scalar }, bits));
    }
    let name = name.strip_prefix("__builtin_")?;
    if !scalar.is_float() {
        let &[(from, bits)] = arguments else { return None };
        return match name {
            "lrint" | "lrintf" => cast(scalar, Scalar::F64, to_float(from, bits).round_ties_even().to_bits()),
            "abs" | "labs" | "llabs" => Some(wrap(scalar, to_integer(from, bits).unsigned_abs() as u64)),
            "popcount" | "popcountl" | "popcountll" => Some(bits.count_ones().into()),
            "bswap16" | "bswap32" | "bswap64" => Some(bits.swap_bytes() >> (64 - 8 * scalar.bytes())),
            _ => None,
        };
    }
    let name = if scalar == Scalar::F32 { name.strip_suffix('f')? } else { name };
    let values: Vec<f64> = arguments.iter().map(|&(scalar, bits)| to_float(scalar, bits)).collect();
    let result = match (name, &values[..]) {
        ("sqrt", [x]) => x.sqrt(),
        ("fabs", [x]) => x.abs(),
        ("floor", [x]) => x.floor(),
        ("ceil", [x]) => x.ceil(),
        ("trunc", [x]) => x.trunc(),
        ("round", [x]) => x.round(),
        ("rint" | "nearbyint", [x]) => x.round_ties_even(),
        ("copysign", [x, y]) => x.copysign(*y),
        ("fmin" | "fmax", [x, y]) if x == y && x.to_bits() != y.to_bits() => return None,
        ("fmin", [x, y]) => x.min(*y),
        ("fmax", [x, y]) => x.max(*y),
        _ => return None,
    };
    Some(from_float(scalar, result))
}
