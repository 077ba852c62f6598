//! Undoes C's integer promotions where fewer bits give the same result, so that a vector holds more lanes.
//!
//! ```text
//! y = 3 * (int)a[i] + (int)b[i];    =>    y = (int)(3 * (u16)a[i] + (u16)b[i]);        with bytes in a and b
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sigmac_kernel::build::{
    add, as_extreme, as_integer, binary, cast, compare, integer, new_variable, select,
};
use sigmac_kernel::range::{Range, Ranges};
use sigmac_kernel::value::integer_of;
use sigmac_kernel::walk::{
    each_expression_mut, each_statement, each_statement_mut, node_count, operands, operands_mut,
};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Kernel, Scalar, Statement, VariableId};

use super::Context;
use crate::liveness::exposed;

const MOST_SHIFTS: u32 = 3;
const LARGEST_REPEATED: usize = 40;

pub fn narrow(kernel: &mut Kernel, context: &Context) -> bool {
    if context.machine.vector_bytes == 0 {
        return false;
    }
    let mut body = std::mem::take(&mut kernel.body);
    let mut values: BTreeMap<VariableId, (usize, Vec<&Expression>)> = BTreeMap::new();
    let (mut fixed, mut position) = (exposed(&body), 0);
    each_statement(&body, &mut |statement| match statement {
        Statement::Assign(variable, value) if !value.scalar().is_float() => {
            position += 1;
            let (last, all) = values.entry(*variable).or_default();
            *last = position;
            all.push(value);
        }
        Statement::For(each) => fixed.extend([each.counter]),
        _ => {}
    });
    let mut values: Vec<_> = values.into_iter().filter(|(variable, _)| !fixed.contains(variable)).collect();
    values.sort_by_key(|(_, (last, _))| *last);

    let mut narrower = Narrower::default();
    for (variable, (_, all)) in values {
        let range =
            all.iter().map(|value| narrower.ranges.of(value)).reduce(Range::union).expect("it is assigned");
        let fitting = smaller_types(all[0].scalar(), range)
            .find(|&to| all.iter().all(|value| narrower.low_bits(value, to).is_some()));
        narrower.ranges.0.insert(variable, range);
        if let Some(scalar) = fitting.filter(|_| all.iter().any(|value| as_integer(value).is_none())) {
            let twin = new_variable(kernel, &kernel.variables[variable].name.clone(), scalar);
            narrower.twins.insert(variable, (scalar, twin));
            narrower.ranges.0.insert(twin, range);
        }
    }
    each_expression_mut(&mut body, &mut |node| {
        if let Expression::Variable(wide, variable) = *node
            && let Some(&(scalar, twin)) = narrower.twins.get(&variable)
        {
            *node = cast(wide, Expression::Variable(scalar, twin));
        }
    });
    each_statement_mut(&mut body, &mut |statement| {
        if let Statement::Assign(variable, value) = statement
            && let Some(&(scalar, twin)) = narrower.twins.get(variable)
        {
            (*variable, *value) = (twin, cast(scalar, value.clone()));
        }
        if let Statement::Assign(_, value) | Statement::Store(_, value) | Statement::If(value, ..) = statement
        {
            narrower.shrink(value);
        }
    });
    kernel.body = body;
    true
}

/// The types smaller than `scalar` that hold the range, from the smallest up.
fn smaller_types(scalar: Scalar, range: Range) -> impl Iterator<Item = Scalar> {
    let sizes = [1, 2, 4].into_iter().filter(move |&bytes| bytes < scalar.bytes());
    sizes.filter_map(move |bytes| fitting(bytes, range))
}

fn fitting(bytes: u64, range: Range) -> Option<Scalar> {
    [true, false].map(|signed| integer_of(bytes, signed)).into_iter().find(|&scalar| range.fits(scalar))
}

#[derive(Default)]
struct Narrower {
    /// These hold throughout the kernel.
    ranges: Ranges,
    twins: FxHashMap<VariableId, (Scalar, VariableId)>,
}

impl Narrower {
    fn shrink(&self, expression: &mut Expression) {
        let scalar = expression.scalar();
        let narrowed = match &*expression {
            Expression::Constant(..) | Expression::Variable(..) | Expression::Load(..) => return,
            Expression::Compare(comparison, left, right) if !left.scalar().is_float() => [1, 2, 4]
                .into_iter()
                .filter(|&bytes| bytes < left.scalar().bytes())
                .find_map(|bytes| self.comparison(*comparison, left, right, bytes)),
            // A comparison is an `int` however narrow its operands are, so this would never end.
            Expression::Cast(_, operand) if matches!(**operand, Expression::Compare(..)) => None,
            Expression::Cast(_, operand) if !scalar.is_float() && !operand.scalar().is_float() => {
                let sizes = [1, 2, 4]
                    .into_iter()
                    .filter(|bytes| (scalar.bytes()..operand.scalar().bytes()).contains(bytes));
                let mut types = sizes
                    .map(|bytes| if bytes == scalar.bytes() { scalar } else { integer_of(bytes, false) });
                types.find_map(|to| self.low_bits(operand, to))
            }
            _ if scalar.is_float() => None,
            _ => {
                smaller_types(scalar, self.ranges.of(expression)).find_map(|to| self.low_bits(expression, to))
            }
        };
        match narrowed {
            Some(mut narrowed) => {
                self.shrink(&mut narrowed);
                *expression = cast(scalar, narrowed);
            }
            None => operands_mut(expression).into_iter().for_each(|operand| self.shrink(operand)),
        }
    }

    fn comparison(
        &self,
        comparison: Comparison,
        left: &Expression,
        right: &Expression,
        bytes: u64,
    ) -> Option<Expression> {
        let to = fitting(bytes, self.ranges.of(left).union(self.ranges.of(right)))
            .filter(|_| !left.scalar().is_float())?;
        Some(compare(comparison, self.low_bits(left, to)?, self.low_bits(right, to)?))
    }

    /// The integer cut to `to`, if nothing wider need be computed for that.
    fn low_bits(&self, expression: &Expression, to: Scalar) -> Option<Expression> {
        use BinaryOperator::*;
        if expression.scalar().bytes() <= to.bytes() {
            return Some(cast(to, expression.clone()));
        }
        Some(match expression {
            Expression::Constant(_, bits) => integer(to, *bits as i64),
            Expression::Variable(_, variable) => {
                let &(scalar, twin) =
                    self.twins.get(variable).filter(|(scalar, _)| scalar.bytes() <= to.bytes())?;
                cast(to, Expression::Variable(scalar, twin))
            }
            Expression::Cast(_, operand) if !operand.scalar().is_float() => self.low_bits(operand, to)?,
            Expression::Unary(operator, operand) => {
                Expression::Unary(*operator, Box::new(self.low_bits(operand, to)?))
            }
            // Machines don't multiply bytes, but a few shifts and sums may do.
            Expression::Binary(Multiply, left, right) if to.bytes() == 1 => {
                let factor =
                    as_integer(right).map(|it| it as u8).filter(|it| it.count_ones() <= MOST_SHIFTS)?;
                let left = self.low_bits(left, to).filter(|left| node_count(left) <= LARGEST_REPEATED)?;
                let shifted = |bit| {
                    if bit > 0 { binary(ShiftLeft, left.clone(), integer(to, bit)) } else { left.clone() }
                };
                (0..8).filter(|bit| factor >> bit & 1 == 1).map(shifted).reduce(add)?
            }
            Expression::Binary(Divide | Remainder, ..) if to.bytes() == 1 => return None,
            Expression::Binary(operator @ (Add | Subtract | Multiply | And | Or | Xor), left, right) => {
                binary(*operator, self.low_bits(left, to)?, self.low_bits(right, to)?)
            }
            Expression::Binary(operator, left, right) => {
                let limit =
                    if matches!(operator, Divide | Remainder) { 1 << 15 } else { 8 * to.bytes() as i64 };
                let constant = as_integer(right).filter(|constant| (1..limit).contains(constant))?;
                let exact =
                    if *operator == ShiftLeft { to } else { fitting(to.bytes(), self.ranges.of(left))? };
                cast(to, binary(*operator, self.low_bits(left, exact)?, integer(exact, constant)))
            }
            Expression::Compare(comparison, left, right) => {
                cast(to, self.comparison(*comparison, left, right, to.bytes())?)
            }
            Expression::Select(condition, then, otherwise) => {
                // In the type of its comparison, a minimum or a maximum is recognised.
                let test = match &**condition {
                    Expression::Compare(comparison, left, right) if left.scalar().bytes() > to.bytes() => {
                        self.comparison(*comparison, left, right, to.bytes())
                    }
                    _ => None,
                };
                let is_wide = |(_, left, _): (_, &Expression, _)| left.scalar().bytes() > to.bytes();
                if test.is_none() && as_extreme(expression).is_some_and(is_wide) {
                    return None;
                }
                let exact = test.iter().flat_map(operands).next().map_or(to, Expression::scalar);
                let (then, otherwise) = (self.low_bits(then, exact)?, self.low_bits(otherwise, exact)?);
                cast(to, select(test.unwrap_or_else(|| (**condition).clone()), then, otherwise))
            }
            _ => return None,
        })
    }
}
