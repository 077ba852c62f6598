//! Evaluates addresses at compile time, looking into constant tables.

use num_integer::gcd;
use sigmac_kernel::build::as_integer;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::passes;
use sigmac_kernel::value;
use sigmac_kernel::walk::mentions;
use sigmac_kernel::{Expression, Kernel, Loop, Storage, VariableId};

pub const MOST_POINTS: i64 = 1 << 16;

/// `None` if it needs other variables than `values`, or memory that is not constant.
pub fn evaluate(kernel: &Kernel, expression: &Expression, values: &[(VariableId, i64)]) -> Option<i64> {
    let bits = |operand| evaluate(kernel, operand, values).map(|value| value as u64);
    let scalar = expression.scalar();
    let result = match expression {
        Expression::Constant(_, bits) => *bits,
        Expression::Variable(_, variable) => values.iter().rfind(|(known, _)| known == variable)?.1 as u64,
        Expression::Load(_, place) => {
            let Storage::Constant(table) = &kernel.memories[place.memory].storage else { return None };
            value::from_bytes(
                scalar,
                table.get(bits(&place.offset)? as usize..)?.get(..scalar.bytes() as usize)?,
            )
        }
        Expression::Unary(operator, operand) => value::unary(*operator, scalar, bits(operand)?),
        Expression::Binary(operator, left, right) => {
            value::binary(*operator, scalar, bits(left)?, bits(right)?)?
        }
        Expression::Compare(comparison, left, right) => {
            value::compare(*comparison, left.scalar(), bits(left)?, bits(right)?).into()
        }
        Expression::Cast(_, operand) => value::cast(scalar, operand.scalar(), bits(operand)?)?,
        Expression::Select(condition, then, otherwise) => {
            bits(if bits(condition)? != 0 { then } else { otherwise })?
        }
        Expression::Call(..) => return None,
    };
    Some(result as i64)
}

/// All values that the sum takes in these loops, in ascending order, if they are known and not too many.
pub fn enumerate(kernel: &Kernel, sum: &Linear, loops: &[&Loop]) -> Option<Vec<i64>> {
    let mut axes = Vec::new();
    let mut points = 1i64;
    for each in loops.iter().filter(|each| sum.terms.iter().any(|(term, _)| mentions(term, each.counter))) {
        let passes = passes(each)?;
        axes.push((each.counter, as_integer(&each.start)?, each.step, passes));
        points = points.checked_mul(passes).filter(|points| (1..=MOST_POINTS).contains(points))?;
    }
    let (mut found, mut values) = (Vec::new(), Vec::new());
    for mut point in 0..points {
        values.clear();
        for &(counter, start, step, passes) in &axes {
            values.push((counter, start.wrapping_add(step.wrapping_mul(point % passes))));
            point /= passes;
        }
        found.push(sum.terms.iter().try_fold(sum.constant, |sum, (term, coefficient)| {
            sum.checked_add(evaluate(kernel, term, &values)?.checked_mul(*coefficient)?)
        })?);
    }
    found.sort_unstable();
    found.dedup();
    Some(found)
}

/// A number that divides every value of the sum's terms, its constant apart.
pub fn divisor(kernel: &Kernel, sum: &Linear, loops: &[&Loop]) -> i64 {
    let of_term = |(term, coefficient): &(Expression, i64)| {
        let alone = Linear { constant: 0, terms: vec![(term.clone(), *coefficient)] };
        let values = if alone.is_affine() { None } else { enumerate(kernel, &alone, loops) };
        values.unwrap_or(vec![*coefficient]).into_iter().map(i64::unsigned_abs).fold(0, gcd)
    };
    sum.terms.iter().map(of_term).fold(0, gcd).try_into().unwrap_or(1)
}
