//! Writes out short inner loops, so that their tables fold and their arrays can become variables.
//!
//! ```text
//! for t in 0..2 { s += h[t] * x[t]; }    =>    t = 0; s += h[t] * x[t]; t = 1; s += h[t] * x[t];
//! ```

use sigmac_kernel::build::{add, integer};
use sigmac_kernel::range::{Range, Ranges, passes};
use sigmac_kernel::walk::{blocks_mut, has_loop, mentions, size};
use sigmac_kernel::{Kernel, Loop, Statement};

use super::Context;
use crate::dependence::is_parallel;
use crate::lockstep::is_lockstep;

/// Longer loops are only unrolled to bare a delay line.
pub const SHORT: i64 = 16;
const LARGEST_LOOP: usize = 700;
/// For all the loops of a nest together.
const LARGEST_GROWTH: usize = 2500;

/// Asked about each loop, with its passes and the loop around it.
pub type Keep<'a> = &'a dyn Fn(&Loop, i64, Option<&Loop>) -> bool;

pub fn unroll_short(kernel: &mut Kernel, context: &Context) -> bool {
    unroll(kernel, context, &|_, passes, _| passes > SHORT)
}

/// Leaves the loops that could have lanes.
pub fn unroll_serial(kernel: &mut Kernel, context: &Context) -> bool {
    unroll(kernel, context, &|each, passes, _| passes > SHORT || (passes >= 4 && is_parallel(each)))
}

/// Returns whether any was unrolled.
pub fn unroll(kernel: &mut Kernel, context: &Context, keep: Keep) -> bool {
    // The bounds of a triangular loop are constants once the loop around it is gone.
    for round in 0.. {
        let whole = LARGEST_GROWTH.saturating_sub(size(&kernel.body));
        let mut budget = whole;
        // A level at a time, so that the budget goes to the loops that run most often.
        let mut before = usize::MAX;
        while std::mem::replace(&mut before, budget) > budget {
            visit(&mut kernel.body, None, keep, &mut budget);
        }
        if budget == whole {
            return round > 0;
        }
        context.simplify(kernel);
    }
    unreachable!("each round leaves fewer loops")
}

/// Whether the loop's counter bounds the loops inside it, and they can all be written out once it is.
fn is_small_triangle(each: &Loop, growth: usize) -> bool {
    let mut ranges = Ranges::default();
    ranges.enter(each);
    let is_fit = |statement: &Statement| match statement {
        Statement::For(inner) => {
            let Range { low, high } = ranges.of_counter(inner);
            [&inner.start, &inner.end].iter().any(|bound| mentions(bound, each.counter))
                && high - low < SHORT.into()
                && (high - low) as usize * growth <= 2 * LARGEST_LOOP
                && !has_loop(&inner.body)
        }
        other => !has_loop(std::slice::from_ref(other)),
    };
    each.body.iter().all(is_fit)
}

fn visit(block: &mut Vec<Statement>, outer: Option<&Loop>, keep: Keep, budget: &mut usize) {
    for mut statement in std::mem::take(block) {
        let Statement::For(each) = &mut statement else {
            blocks_mut(&mut statement).into_iter().for_each(|inner| visit(inner, outer, keep, budget));
            block.push(statement);
            continue;
        };
        if has_loop(&each.body) {
            let before = each.clone();
            let left = *budget;
            visit(&mut each.body, Some(&before), keep, budget);
            if *budget < left {
                block.push(statement);
                continue;
            }
        }
        let passes = passes(each).filter(|passes| (1..=LARGEST_LOOP as i64).contains(passes)).unwrap_or(0);
        let growth = passes as usize * size(&each.body);
        if growth == 0
            || growth > LARGEST_LOOP.min(*budget)
            || (has_loop(&each.body) && !is_small_triangle(each, growth))
            || is_lockstep(each)
            || keep(each, passes, outer)
        {
            block.push(statement);
            continue;
        }
        *budget -= growth;
        let scalar = each.start.scalar();
        let next = add(sigmac_kernel::Expression::Variable(scalar, each.counter), integer(scalar, each.step));
        for pass in 0..passes {
            block.push(Statement::Assign(
                each.counter,
                if pass == 0 { each.start.clone() } else { next.clone() },
            ));
            // One allocation serves all the passes.
            block.extend(
                each.body
                    .iter()
                    .filter(|inner| pass == 0 || !matches!(inner, Statement::Allocate(..)))
                    .cloned(),
            );
        }
    }
}
