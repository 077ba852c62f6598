//! Merges a short loop with the one around it, where together they walk memory in one line.
//!
//! ```text
//! for x in 0..n { for c in 0..3 { y[3 * x + c] = f(a[3 * x + c]); } }    =>    for x in 0..3 * n { y[x] = f(a[x]); }
//! ```

use sigmac_kernel::build::{as_integer, cast, long, maximum, multiply, read, repeat};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::{each_place_mut, variables};
use sigmac_kernel::{Expression, Kernel, Loop, Scalar, Statement, Variable};

use super::{Context, replace_loops};

/// A longer loop has few passes left over after its vectors.
const LONGEST: i64 = 256;

pub fn flatten(kernel: &mut Kernel, context: &Context) -> bool {
    let mut changed = false;
    while replace_loops(kernel, &mut |kernel, outer, _| {
        merge(kernel, outer, context).map(|merged| vec![merged])
    }) {
        context.simplify(kernel);
        changed = true;
    }
    changed
}

fn merge(kernel: &mut Kernel, outer: &Loop, context: &Context) -> Option<Statement> {
    let [Statement::For(inner)] = &outer.body[..] else { return None };
    let counts_up = |each: &Loop| {
        as_integer(&each.start) == Some(0) && each.step == 1 && each.end.scalar() != Scalar::U64
    };
    let length = as_integer(&inner.end).filter(|length| (2..=LONGEST).contains(length))?;
    if !counts_up(outer)
        || !counts_up(inner)
        || as_integer(&outer.end).is_some_and(|end| end.unsigned_abs() > 1 << 40)
    {
        return None;
    }
    let counter =
        kernel.variables.push(Variable { scalar: Scalar::I64, ..kernel.variables[outer.counter].clone() });
    let [merged, rows, columns] = [counter, outer.counter, inner.counter].map(|it| read(kernel, it));
    let mut body = inner.body.clone();
    each_place_mut(&mut body, &mut |place| {
        let mut offset = Linear::of(&place.offset);
        let factor =
            |of: &Expression| offset.terms.iter().find(|(term, _)| term == of).map(|(_, factor)| *factor);
        if let Some(stride) = factor(&columns).filter(|stride| factor(&rows) == stride.checked_mul(length)) {
            offset.terms.retain(|(term, _)| *term != rows && *term != columns);
            offset.add_term(&merged, stride);
            place.offset = offset.to_expression();
        }
    });
    let left = variables(&body);
    (!left.contains(&outer.counter) && !left.contains(&inner.counter)).then(|| {
        let mut rows = cast(Scalar::I64, outer.end.clone());
        // The product of a very negative end would wrap.
        if context.ranges.of(&rows).low < -(1 << 40) {
            rows = maximum(rows, long(0));
        }
        let end = multiply(rows, long(length));
        repeat(counter, end, outer.independent && inner.independent, body)
    })
}
