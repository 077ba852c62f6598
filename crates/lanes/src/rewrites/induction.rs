//! Computes variables that advance by a constant in each pass, such as walking pointers, from the loop's counter.
//!
//! ```text
//! for i in 0..8 { y[p] = 0; p = p + 3; }    =>    p0 = p; for i in 0..8 { p = p0 + 3 * i; y[p] = 0; p = p + 3; } p = p + 24;
//! ```

use std::collections::BTreeMap;

use sigmac_kernel::build::{add, as_integer, cast, integer, multiply, new_variable, read, subtract};
use sigmac_kernel::range::{Ranges, passes};
use sigmac_kernel::walk::{Variables, assigned, blocks, blocks_mut, substitute};
use sigmac_kernel::{BinaryOperator, Expression, Kernel, Loop, Scalar, Statement, Variable, VariableId};

use crate::liveness::{exposed, live_inside, step_back};

/// Returns whether it found any.
pub fn close_inductions(kernel: &mut Kernel) -> bool {
    let (mut body, known) = (std::mem::take(&mut kernel.body), kernel.variables.len());
    visit(kernel, &mut body, Variables::new());
    kernel.body = body;
    kernel.variables.len() > known
}

fn visit(kernel: &mut Kernel, block: &mut Vec<Statement>, mut live: Variables) {
    let mut backwards = Vec::new();
    for mut statement in std::mem::take(block).into_iter().rev() {
        let after = live.clone();
        step_back(&statement, &mut live);
        if !blocks(&statement).is_empty() {
            let inside = live_inside(&statement, &after);
            blocks_mut(&mut statement).into_iter().for_each(|inner| visit(kernel, inner, inside.clone()));
        }
        let mut before = Vec::new();
        if let Statement::For(each) = &mut statement {
            sign_counter(kernel, each);
            for (variable, advance) in advances(each) {
                let (here, scalar) = (read(kernel, variable), kernel.variables[variable].scalar);
                let distance =
                    passes(each).and_then(|passes| i32::try_from(advance.checked_mul(passes)?).ok());
                if distance.is_none() && after.contains(&variable) {
                    continue;
                }
                // An `int` that is cut from a larger counter would wrap where the variable doesn't.
                let values = Ranges::default().of_counter(each).union(Ranges::default().of(&each.start));
                let exact = if scalar == Scalar::I32 && !values.fits(scalar) { Scalar::I64 } else { scalar };
                let [initial, start] = [scalar, exact].map(|scalar| new_variable(kernel, "initial", scalar));
                let done = subtract(cast(exact, read(kernel, each.counter)), read(kernel, start));
                let moved = multiply(done, integer(exact, advance / each.step));
                let now = add(cast(exact, read(kernel, initial)), moved);
                each.body.insert(0, Statement::Assign(variable, cast(scalar, now)));
                before.extend([
                    Statement::Assign(initial, here.clone()),
                    Statement::Assign(start, cast(exact, each.start.clone())),
                ]);
                if let Some(distance) = distance {
                    // In this form, it can be an advance of the loop around.
                    let working = new_variable(kernel, "walking", scalar);
                    sigmac_kernel::walk::rename(&mut each.body, &|old| {
                        if old == variable { working } else { old }
                    });
                    backwards.push(Statement::Assign(variable, add(here, integer(scalar, distance.into()))));
                }
            }
        }
        backwards.push(statement);
        backwards.extend(before);
    }
    block.extend(backwards.into_iter().rev());
}

/// A `size_t` that stays small counts as well with a sign, which lanes and addresses need.
fn sign_counter(kernel: &mut Kernel, each: &mut Loop) {
    let is_small = |bound| Ranges::default().of(bound).is_moderate();
    if each.start.scalar() == Scalar::U64 && is_small(&each.start) && is_small(&each.end) {
        let signed =
            kernel.variables.push(Variable { scalar: Scalar::I64, ..kernel.variables[each.counter].clone() });
        substitute(&mut each.body, each.counter, &cast(Scalar::U64, read(kernel, signed)));
        let [start, end] = [&each.start, &each.end].map(|bound| cast(Scalar::I64, bound.clone()));
        (each.counter, each.start, each.end) = (signed, start, end);
    }
}

/// The variables that each pass only adds constants to, with their sums.
fn advances(each: &Loop) -> BTreeMap<VariableId, i64> {
    let (mut sums, mut irregular) = (BTreeMap::new(), Variables::new());
    for statement in &each.body {
        if let Statement::Assign(
            variable,
            Expression::Binary(operator @ (BinaryOperator::Add | BinaryOperator::Subtract), left, right),
        ) = statement
            && matches!(**left, Expression::Variable(_, read) if read == *variable)
            && let Some(amount) = as_integer(right).filter(|amount| amount.unsigned_abs() < 1 << 24)
        {
            *sums.entry(*variable).or_insert(0) +=
                if *operator == BinaryOperator::Add { amount } else { -amount };
        } else {
            irregular.extend(assigned(std::slice::from_ref(statement)));
        }
    }
    if !sums.is_empty() {
        let exposed = exposed(&each.body);
        sums.retain(|variable, sum| {
            !irregular.contains(variable) && exposed.contains(variable) && *sum % each.step == 0
        });
    }
    sums
}
