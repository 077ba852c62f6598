//! Makes each place on a port lie within the token that it names. A pointer into a token may run on into the next:
//!
//! ```text
//! x[token 0, byte 4 k]     →     x[token 4 k / 8, byte 4 k % 8]     unless k is known to be 0 or 1
//! ```

use rustc_hash::FxHashMap;
use sigmac_kernel::{BinaryOperator, Expression, Kernel, MemoryId, Statement, VariableId};

use super::build::{add, as_integer, binary, limits, long, multiply};
use super::walk::{each_place_mut, each_statement, each_statement_mut};

/// The least and greatest value.
type Range = (i128, i128);

pub fn keep_within_tokens(kernel: &mut Kernel, token_bytes: &FxHashMap<MemoryId, i64>) {
    let mut assignments: FxHashMap<VariableId, usize> = FxHashMap::default();
    each_statement(&kernel.body, &mut |statement| {
        if let Statement::Assign(variable, _) = statement {
            *assignments.entry(*variable).or_default() += 1;
        }
    });
    let mut ranges = FxHashMap::default();
    each_statement_mut(&mut kernel.body, &mut |statement| {
        each_place_mut(statement, &mut |place| {
            let (Some(token), Some(&bytes)) = (&mut place.token, token_bytes.get(&place.memory)) else {
                return;
            };
            let (low, high) = range(&place.offset, &ranges);
            if low < 0 || high >= bytes.into() {
                let total = add(multiply(token.index.clone(), long(bytes)), place.offset.clone());
                token.index = binary(BinaryOperator::Divide, total.clone(), long(bytes));
                place.offset = binary(BinaryOperator::Remainder, total, long(bytes));
            }
        });
        match statement {
            Statement::Assign(variable, value) if assignments[variable] == 1 => {
                ranges.insert(*variable, range(value, &ranges));
            }
            Statement::For(each) => {
                let (start, end) = (range(&each.start, &ranges), range(&each.end, &ranges));
                let step = i128::from(each.step);
                let reach = if start.0 == start.1 && step > 0 {
                    start.0 + (end.1 - 1 - start.0) / step * step
                } else {
                    end.1 - 1
                };
                ranges.insert(each.counter, if step > 0 { (start.0, reach) } else { (end.0 + 1, start.1) });
            }
            _ => {}
        }
    });
}

fn range(expression: &Expression, known: &FxHashMap<VariableId, Range>) -> Range {
    let whole = limits(expression.scalar());
    let exact = match expression {
        _ if expression.scalar().is_float() => None,
        Expression::Constant(..) => as_integer(expression).map(|value| (value, value)),
        Expression::Variable(_, variable) => known.get(variable).copied(),
        Expression::Compare(..) => Some((0, 1)),
        Expression::Cast(_, operand) if !operand.scalar().is_float() => Some(range(operand, known)),
        Expression::Select(_, then, otherwise) => {
            let (one, other) = (range(then, known), range(otherwise, known));
            Some((one.0.min(other.0), one.1.max(other.1)))
        }
        Expression::Binary(operator, left, right) => {
            combine(*operator, range(left, known), range(right, known))
        }
        _ => None,
    };
    // The counter of a loop without passes has no range.
    exact.filter(|&(low, high)| whole.0 <= low && low <= high && high <= whole.1).unwrap_or(whole)
}

fn combine(operator: BinaryOperator, left: Range, right: Range) -> Option<Range> {
    use BinaryOperator::*;
    match operator {
        Add => Some((left.0 + right.0, left.1 + right.1)),
        Subtract => Some((left.0 - right.1, left.1 - right.0)),
        And if right.0 >= 0 => Some((0, right.1)),
        Remainder if left.0 >= 0 && right.0 > 0 => Some((0, right.1 - 1)),
        Divide if left.0 >= 0 && right.0 > 0 => Some((left.0 / right.1, left.1 / right.0)),
        ShiftLeft if right.0 == right.1 && (0..64).contains(&right.0) => {
            combine(Multiply, left, (1 << right.0, 1 << right.0))
        }
        ShiftRight if right.0 == right.1 && (0..64).contains(&right.0) => {
            Some((left.0 >> right.0, left.1 >> right.0))
        }
        Multiply => {
            let corners = [(left.0, right.0), (left.0, right.1), (left.1, right.0), (left.1, right.1)]
                .map(|(a, b)| a.saturating_mul(b));
            Some((*corners.iter().min()?, *corners.iter().max()?))
        }
        _ => None,
    }
}
