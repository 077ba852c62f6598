//! Writes out the passes of a loop in whole periods of what it takes its counter modulo, so that each has its own phase.
//!
//! ```text
//! for x in 0..2 * n { y[x] = c[x / 2] * g[x % 2]; }    =>    for x in 0..n { y[2 * x] = c[x] * g[0]; y[2 * x + 1] = c[x] * g[1]; }
//! ```

use num_integer::Integer;
use sigmac_kernel::build::{add, as_integer, cast, integer, long, multiply, read, repeat};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::passes;
use sigmac_kernel::walk::{each_expression, size};
use sigmac_kernel::{BinaryOperator, Expression, Kernel, Loop, Scalar, Statement, Variable};

use super::{Context, replace_loops};
use crate::lockstep::is_lockstep;

const LONGEST_PERIOD: i64 = 32;
const LARGEST_BODY: usize = 1500;

pub fn separate_phases(kernel: &mut Kernel, context: &Context) -> bool {
    /// Rows and columns.
    const ROUNDS: usize = 2;
    let mut round = |_: &usize| {
        let changed = replace_loops(kernel, &mut |kernel, each, _| in_periods(kernel, each));
        if changed {
            context.simplify(kernel);
        }
        changed
    };
    (0..ROUNDS).take_while(&mut round).count() > 0
}

/// After how many passes the operation repeats, or has moved on by the same amount.
fn period_of(node: &Expression, each: &Loop) -> Option<i64> {
    use BinaryOperator::*;
    let Expression::Binary(operator, sum, constant) = node else { return None };
    let divisor = match (operator, as_integer(constant)?) {
        (Divide | Remainder, divisor @ 2..) => divisor,
        (ShiftRight, count @ 1..30) => 1 << count,
        (And, mask @ 1..0x4000_0000) if (mask + 1).count_ones() == 1 => mask + 1,
        _ => return None,
    };
    let (factor, rest) = Linear::of(sum).separate(each.counter)?;
    let is_whole = sum.scalar().is_signed()
        && rest.terms.iter().all(|(term, _)| matches!(term, Expression::Variable(..)) || *operator == And);
    is_whole.then(|| divisor / divisor.gcd(&(factor % divisor))).filter(|&period| period <= LONGEST_PERIOD)
}

fn in_periods(kernel: &mut Kernel, each: &Loop) -> Option<Vec<Statement>> {
    let (start, count) = (as_integer(&each.start)?, passes(each)?);
    (each.step == 1 && !is_lockstep(each) && start.unsigned_abs() < 1 << 30 && count < 1 << 30)
        .then_some(())?;
    let mut period = 1;
    each_expression(&each.body, &mut |node| {
        let longer = period_of(node, each).map_or(period, |own| period.lcm(&own));
        period = if longer <= LONGEST_PERIOD.min(count) { longer } else { period };
    });
    (period > 1 && period as usize * size(&each.body) <= LARGEST_BODY).then_some(())?;

    let scalar = each.start.scalar();
    let counter =
        kernel.variables.push(Variable { scalar: Scalar::I64, ..kernel.variables[each.counter].clone() });
    let mut body = Vec::new();
    for phase in 0..period {
        let old = add(multiply(read(kernel, counter), long(period)), long(start + phase));
        body.push(Statement::Assign(each.counter, cast(scalar, old)));
        // One allocation serves all the phases.
        body.extend(
            each.body.iter().filter(|it| phase == 0 || !matches!(it, Statement::Allocate(..))).cloned(),
        );
    }
    let rest = Loop { start: integer(scalar, start + count - count % period), ..each.clone() };
    Some(vec![repeat(counter, long(count / period), each.independent, body), Statement::For(rest)])
}
