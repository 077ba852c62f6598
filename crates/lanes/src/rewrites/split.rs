//! Splits a loop where its counter passes a value that is not a constant, such as an instance's own offset.
//!
//! ```text
//! for x in 0..n { y[x] = x >= d ? a[x - d] : 0; }    =>    for x in 0..d { y[x] = 0; } for x in d..n { y[x] = a[x - d]; }
//! ```

use sigmac_kernel::build::{cast, integer, maximum, minimum, new_variable, read};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Ranges, passes};
use sigmac_kernel::walk::{
    any_node, assigned, each_expression, each_expression_mut, each_statement, has_loop, may_trap, mentions,
    size, written,
};
use sigmac_kernel::{Comparison, Expression, Kernel, Loop, Scalar, Statement, Storage};

use super::{Context, replace_loops};

const FEWEST_PASSES: i64 = 24;
const LARGEST_BODY: usize = 200;
/// A loop is split at its two ends, at most.
const ROUNDS: usize = 2;

pub fn split(kernel: &mut Kernel, context: &Context) -> bool {
    // Of the counters that nothing else assigns.
    let (mut counters, mut others) = (Ranges::default(), Vec::new());
    each_statement(&kernel.body, &mut |statement| match statement {
        Statement::For(each) => {
            let own = Ranges::default().of_counter(each);
            counters.0.entry(each.counter).and_modify(|all| *all = all.union(own)).or_insert(own);
        }
        Statement::Assign(variable, _) => others.push(*variable),
        _ => {}
    });
    others.iter().for_each(|variable| _ = counters.0.remove(variable));
    let mut round = |_: &usize| replace_loops(kernel, &mut |kernel, each, _| pieces(kernel, each, &counters));
    let rounds = (0..ROUNDS).take_while(&mut round).count();
    if rounds > 0 {
        context.simplify(kernel);
    }
    rounds > 0
}

fn pieces(kernel: &mut Kernel, each: &Loop, counters: &Ranges) -> Option<Vec<Statement>> {
    let scalar = each.start.scalar();
    let (changed, stored) = (assigned(&each.body), written(&each.body));
    let changes = |node: &Expression| match node {
        Expression::Variable(_, variable) => changed.contains(variable),
        Expression::Load(_, place) => stored.contains(&place.memory),
        _ => false,
    };
    let is_fit = each.step == 1
        && scalar.is_signed()
        && passes(each).is_none_or(|passes| passes >= FEWEST_PASSES)
        && !has_loop(&each.body)
        && size(&each.body) <= LARGEST_BODY
        && !any_node(&each.end, &changes);
    is_fit.then_some(())?;
    let mut ranges = counters.clone();
    ranges.enter(each);
    // It is then computed before the loop, whether or not the test is reached.
    let is_unsafe = |node: &Expression| match node {
        Expression::Load(scalar, place) => {
            let Storage::Constant(table) = &kernel.memories[place.memory].storage else { return true };
            let offsets = ranges.of(&place.offset);
            offsets.low < 0 || offsets.high + i128::from(scalar.bytes()) > table.len() as i128
        }
        _ => false,
    };
    let mut found = None;
    each_expression(&each.body, &mut |node| {
        if found.is_none() && !any_node(node, &changes) && !any_node(node, &is_unsafe) && !may_trap(node) {
            found = threshold(node, each, &ranges).map(|it| (node.clone(), it));
        }
    });
    let (test, (threshold, holds_below)) = found?;

    let [start, end] = [&each.start, &each.end].map(|bound| cast(Scalar::I64, bound.clone()));
    let cut = new_variable(kernel, "cut", scalar);
    let assign =
        Statement::Assign(cut, cast(scalar, maximum(minimum(threshold.to_expression(), end), start)));
    let piece = |start, end, holds: bool| {
        let mut body = each.body.clone();
        each_expression_mut(&mut body, &mut |node| {
            if *node == test {
                *node = integer(Scalar::I32, holds.into());
            }
        });
        Statement::For(Loop { start, end, body, ..*each })
    };
    let cut = read(kernel, cut);
    (!any_node(&each.start, &changes)).then(|| {
        vec![
            assign,
            piece(each.start.clone(), cut.clone(), holds_below),
            piece(cut, each.end.clone(), !holds_below),
        ]
    })
}

/// The least value of the counter with which the test has its other outcome, and its outcome below that.
fn threshold(test: &Expression, each: &Loop, ranges: &Ranges) -> Option<(Linear, bool)> {
    use Comparison::*;
    let Expression::Compare(comparison @ (Less | LessOrEqual | Greater | GreaterOrEqual), left, right) = test
    else {
        return None;
    };
    let exact = |side: &Expression| match side.scalar() {
        _ if side.scalar().is_float() => None,
        scalar if scalar.bytes() < 8 && !mentions(side, each.counter) => {
            Some(Linear { constant: 0, terms: vec![(side.clone(), 1)] })
        }
        scalar => (scalar.is_signed() && ranges.of(side).low > -(1 << 30) && ranges.of(side).high < 1 << 30)
            .then(|| Linear::of_signed(side)),
    };
    let (slope @ (1 | -1), rest) = exact(left)?.plus(&exact(right)?, -1).separate(each.counter)? else {
        return None;
    };
    // Constants are for `borders`.
    rest.terms.iter().any(|(term, _)| !matches!(term, Expression::Constant(..))).then_some(())?;
    // The two sides are equal where the counter is this.
    let equal = Linear::default().plus(&rest, -slope);
    let holds_below = comparison.holds(-slope, 0);
    Some((equal.shifted((comparison.holds(0, 0) == holds_below).into()), holds_below))
}
