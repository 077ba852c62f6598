//! An expression of arithmetic type, and the range of its values.

use crate::random_bodies::types::{Class, I64, INT, Scalar, U32, U64};

#[derive(Clone)]
pub struct Value {
    /// A primary or postfix expression.
    pub text: String,
    pub scalar: Scalar,
    /// Without meaning for floats.
    pub range: (i128, i128),
}

impl Value {
    pub fn any(text: String, scalar: Scalar) -> Self {
        Self { text, scalar, range: scalar.limits() }
    }

    pub fn truth(text: String) -> Self {
        Self { text, scalar: INT, range: (0, 1) }
    }

    /// A literal of the promoted type.
    pub fn literal(scalar: Scalar, number: i128) -> Self {
        let scalar = scalar.promoted();
        let suffixes = [(U32, "u"), (I64, "ll"), (U64, "ull")];
        let suffix = suffixes.iter().find(|(it, _)| *it == scalar).map_or("", |(_, suffix)| suffix);
        let text = match number {
            0.. => format!("{number}{suffix}"),
            _ if number == scalar.limits().0 => format!("({}{suffix} - 1)", number + 1),
            _ => format!("({number}{suffix})"),
        };
        Self { text, scalar, range: (number, number) }
    }

    pub fn int(number: usize) -> Self {
        Self::literal(INT, number as i128)
    }

    fn range_in(&self, scalar: Scalar) -> (i128, i128) {
        let ((low, high), (least, most)) = (self.range, scalar.limits());
        let wrapped = if scalar.class == Class::Bool {
            low
        } else {
            least + (low - least).rem_euclid(most - least + 1)
        };
        let range = (wrapped, wrapped + high - low);
        if !self.scalar.is_float() && scalar.holds(range) { range } else { (least, most) }
    }

    /// A float must be within an integer's limits.
    pub fn cast(&self, scalar: Scalar) -> Self {
        if scalar == self.scalar {
            return self.clone();
        }
        Self { text: format!("(({}){})", scalar.name, self.text), scalar, range: self.range_in(scalar) }
    }

    pub fn select(&self, one: &Self, other: &Self) -> Self {
        let scalar = one.scalar.common(other.scalar);
        let (first, second) = (one.range_in(scalar), other.range_in(scalar));
        let text = format!("({} ? {} : {})", self.text, one.text, other.text);
        Self { text, scalar, range: (first.0.min(second.0), first.1.max(second.1)) }
    }

    /// `None` if it may be undefined.
    pub fn apply(&self, operator: &str, other: &Self) -> Option<Self> {
        let text = format!("({} {operator} {})", self.text, other.text);
        let is_shift = matches!(operator, "<<" | ">>");
        let scalar = if is_shift { self.scalar.promoted() } else { self.scalar.common(other.scalar) };
        if scalar.is_float() {
            return Some(Self::any(text, scalar));
        }
        let ((a, b), (c, d)) =
            (self.range_in(scalar), if is_shift { other.range } else { other.range_in(scalar) });
        let corners = |of: fn(i128, i128) -> i128| {
            let all = [of(a, c), of(a, d), of(b, c), of(b, d)];
            (all.into_iter().min().unwrap(), all.into_iter().max().unwrap())
        };
        let ones = ([a, b, c, d].map(|it| it.max(!it)).into_iter().max().unwrap() as u128 + 1)
            .next_power_of_two() as i128
            - 1;
        let range = match operator {
            "+" => (a + c, b + d),
            "-" => (a - d, b - c),
            "*" => corners(i128::saturating_mul),
            "/" | "%" if (c..=d).contains(&0) || !scalar.holds(corners(|a, b| a / b)) => return None,
            "/" => corners(|a, b| a / b),
            "%" => (a.min(0).max(1 - d.max(-c)), b.max(0).min(d.max(-c) - 1)),
            "<<" | ">>" if c < 0 || d >= 8 * scalar.bytes as i128 => return None,
            "<<" if a < 0 => return None,
            "<<" => corners(|a, b| a << b),
            ">>" => corners(|a, b| a >> b),
            "&" if c >= 0 => (0, d),
            _ => (if a.min(c) < 0 { !ones } else { 0 }, ones),
        };
        match scalar.holds(range) {
            true => Some(Self { text, scalar, range }),
            false => (scalar.class == Class::Unsigned).then(|| Self::any(text, scalar)),
        }
    }

    /// In unsigned arithmetic if it has to be. A divisor or a shift's count must be in range.
    pub fn wrapping(&self, operator: &str, other: &Self) -> Self {
        let unsigned = self.scalar.common(other.scalar).unsigned();
        self.apply(operator, other).or_else(|| self.cast(unsigned).apply(operator, other)).unwrap()
    }
}
