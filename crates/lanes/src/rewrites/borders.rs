//! Splits off the ends of a loop where tests on its counter change, so that they fold away in the long middle.
//!
//! ```text
//! for x in 0..100 { if (x >= 5) … }    =>    for x in 0..5 { if (x >= 5) … } for x in 5..100 { if (x >= 5) … }
//! ```

use itertools::Itertools;
use sigmac_kernel::build::{as_integer, integer};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Range, Ranges, passes};
use sigmac_kernel::walk::{any_statement, blocks_mut, each_expression, each_statement, size};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Kernel, Loop, Statement};

use super::Context;
use crate::lockstep::is_lockstep;

const FEWEST_PASSES: i64 = 24;
const LARGEST_BODY: usize = 1500;

pub fn split_borders(kernel: &mut Kernel, context: &Context) -> bool {
    split(&mut kernel.body);
    context.simplify(kernel);
    true
}

fn split(block: &mut Vec<Statement>) {
    for mut statement in std::mem::take(block) {
        if let Statement::For(each) = &statement
            && let Some(cuts) = cuts(each)
        {
            let bound = |at: i64| integer(each.start.scalar(), at);
            let piece =
                |(start, end)| Statement::For(Loop { start: bound(start), end: bound(end), ..each.clone() });
            block.extend(cuts.into_iter().dedup().tuple_windows().map(piece));
        } else {
            blocks_mut(&mut statement).into_iter().for_each(split);
            block.push(statement);
        }
    }
}

/// The loop's start, the start and end of its middle, and its end.
fn cuts(each: &Loop) -> Option<[i64; 4]> {
    let (start, end, own) = (as_integer(&each.start)?, as_integer(&each.end)?, passes(each)?);
    // Around a longer loop, a test costs next to nothing.
    let is_long = |inner: &Statement| matches!(inner, Statement::For(inner) if passes(inner).is_none_or(|passes| passes > 64));
    if each.step != 1
        || own < FEWEST_PASSES
        || end.checked_sub(start) != Some(own)
        || ![&each.start, &each.end].iter().all(|bound| Ranges::default().of(bound).is_moderate())
        || is_lockstep(each)
        || size(&each.body) > LARGEST_BODY
        || any_statement(&each.body, &is_long)
    {
        return None;
    }
    let mut ranges = Ranges::default();
    each_statement(&each.body, &mut |statement| {
        if let Statement::For(inner) = statement {
            ranges.enter(inner);
        }
    });
    // Guesses do no harm: the pieces keep their tests, and folding proves what it removes.
    let mut unsettled = vec![(start, start), (end, end)];
    ranges.enter(each);
    each_expression(&each.body, &mut |node| {
        for (comparison, difference) in tests(node, &ranges) {
            let Some((slope, rest)) = difference.separate(each.counter).filter(|(slope, _)| *slope != 0)
            else {
                continue;
            };
            let rest = ranges.of_linear(&rest);
            let outcome = |at: i64| {
                let zero = Range::exactly(0);
                rest.plus(Range::exactly(i128::from(slope) * i128::from(at))).decide(comparison, zero)
            };
            let [one, other] = [rest.low, rest.high]
                .map(|rest| (rest / -i128::from(slope)).clamp(start.into(), end.into()) as i64);
            let (mut low, mut high) = ((one.min(other) - 1).max(start), (one.max(other) + 2).min(end));
            let (before, after) = (outcome(low - 1), outcome(high));
            while low < high && before.is_some() && outcome(low) == before {
                low += 1;
            }
            while low < high && after.is_some() && outcome(high - 1) == after {
                high -= 1;
            }
            if 4 * (high - low) < own {
                unsettled.push((low, high));
            }
        }
    });
    unsettled.sort_unstable();
    let mut reached = start;
    let gaps = unsettled.into_iter().map(|(low, high)| {
        let gap = (reached, low);
        reached = reached.max(high);
        gap
    });
    let (low, high) = gaps.max_by_key(|(low, high)| high - low)?;
    (high - low < own && 2 * (high - low) >= own).then_some([start, low, high, end])
}

/// The sums whose comparisons with zero decide the operation. An index that wraps around is tested at each lap.
fn tests(node: &Expression, ranges: &Ranges) -> Vec<(Comparison, Linear)> {
    match node {
        Expression::Compare(comparison, left, right) if !left.scalar().is_float() => {
            vec![(*comparison, Linear::of(left).plus(&Linear::of(right), -1))]
        }
        Expression::Binary(operator @ (BinaryOperator::Remainder | BinaryOperator::And), left, right) => {
            let Some(limit @ 2..=0xFFFF_FFFF) = as_integer(right) else { return Vec::new() };
            let (period, range) =
                (i128::from(limit) + i128::from(*operator == BinaryOperator::And), ranges.of(left));
            let laps = range.low.div_euclid(period) + 1..=range.high.div_euclid(period);
            let test = |lap: i128| (Comparison::Less, Linear::of(left).shifted((-lap * period) as i64));
            if laps.end() - laps.start() < 2 { laps.map(test).collect() } else { Vec::new() }
        }
        _ => Vec::new(),
    }
}
