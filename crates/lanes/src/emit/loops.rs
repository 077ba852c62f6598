//! Covers the passes of a counted loop with the groups that cost least.
//!
//! ```text
//! for i in 0..n { body }    =>    for (; at + 63 < n; at += 64) { 64 lanes }  for (; at < n; at += 1) { body }
//! ```

use sigmac_kernel::{Expression, Loop, Scalar};

use super::Emitter;
use super::groups::{Group, MARGIN, Site};
use super::scalar::signed_term;
use crate::build::as_integer;
use crate::liveness::exposed;
use crate::range::passes;
use crate::walk::{Variables, written};

const LOOP_START_CYCLES: f64 = 3.0;

/// Groups from large to small, and how often each is expected to run.
struct Schedule<'a> {
    tiers: Vec<(&'a Group, f64)>,
    overlaps: bool,
}

impl Schedule<'_> {
    fn cycles(&self) -> f64 {
        self.tiers.iter().map(|(group, times)| group.cycles() * times).sum()
    }
}

impl Emitter {
    pub(super) fn counted_loop(&mut self, each: &Loop, live_after: &Variables) -> Option<()> {
        let mut live = exposed(&each.body);
        live.remove(&each.counter);
        live.extend(live_after);
        let (start, end) = (self.bound(&each.start), self.bound(&each.end));
        let carriers = self.carry(&[&each.body], &live);
        written(&each.body).into_iter().for_each(|memory| self.overwrite(memory));
        let counter = self.name_of(each.counter);
        let expected = self.guess_passes(each);
        let groups = self.groups(&Site {
            each,
            counter: &counter,
            live: &live,
            carriers: &carriers,
            expected_passes: expected,
        })?;

        let (exact, ordinary) =
            (passes(each).is_some(), each.step == 1 && each.start.scalar() != Scalar::U64);
        let is_moderate = self.scope.ranges.of(&each.start).is_moderate();
        let schedule = schedule(&groups, expected, exact, ordinary && is_moderate);
        if let (false, together @ 2..) = (exact, schedule.tiers[0].0.passes as u64) {
            self.code.preferred_steps = self.code.preferred_steps.max(together * each.step.unsigned_abs());
        }
        self.code.cost.serial += LOOP_START_CYCLES;
        let c_type = if each.start.scalar() == Scalar::U64 { "sc_u64" } else { "sc_i64" };
        let (at, short) = (self.fresh("at"), if each.step > 0 { '<' } else { '>' });
        self.line(format!("{c_type} {at} = {start};"));
        for (tier, &(group, times)) in schedule.tiers.iter().enumerate() {
            let size = group.passes as i64;
            if schedule.overlaps && tier == 0 {
                // Starting at a multiple of the group's size keeps most vectors aligned.
                let skew = as_integer(&each.start)
                    .filter(|_| expected >= 8.0 * size as f64)
                    .map_or(0, |start| start.rem_euclid(size));
                let rewind = if skew > 0 { format!("{at} -= {skew}") } else { String::new() };
                self.line(format!(
                    "if ({end} >= {at} + {size}) for ({rewind}; {at} < {end}; {at} += {size}) {{"
                ));
                let lowest = if skew > 0 { format!("{at} < {start} ? {start} : ") } else { String::new() };
                self.line(format!(
                    "const sc_i64 {counter} = {lowest}{at} < {end} - {size} ? {at} : {end} - {size};"
                ));
            } else {
                let last = (size - 1) * each.step;
                let is_whole = if is_moderate || last == 0 {
                    format!("{at}{} {short} {end}", signed_term(last))
                } else {
                    // The last pass's counter may not exist.
                    let (low, high) = if each.step > 0 { (&at, &end) } else { (&end, &at) };
                    format!("{low} < {high} && (sc_u64){high} - (sc_u64){low} > {}", last.abs())
                };
                self.line(format!("for (; {is_whole}; {at} += {}) {{", size * each.step));
                self.line(format!("const {c_type} {counter} = {at};"));
            }
            self.append(&group.code, times);
            self.line("}");
        }
        Some(())
    }

    fn bound(&mut self, bound: &Expression) -> String {
        let text = self.scalar(bound, 0);
        if matches!(bound, Expression::Constant(..)) && bound.scalar().is_signed() {
            return text;
        }
        let name = self.fresh("bound");
        self.line(format!(
            "const {} {name} = {text};",
            if bound.scalar() == Scalar::U64 { "sc_u64" } else { "sc_i64" }
        ));
        name
    }
}

/// The cheapest way to make about `expected` passes, which can make any number unless that is `exact`.
fn schedule(groups: &[Group], expected: f64, exact: bool, may_overlap: bool) -> Schedule<'_> {
    let mut best: Option<Schedule> = None;
    for (index, main) in groups.iter().enumerate() {
        let size = main.passes as f64;
        let (whole, rest) = ((expected / size).floor(), expected % size);
        if whole == 0.0 && index > 0 {
            continue;
        }
        // The caller rounds a free count to the size that is preferred.
        let (whole, rest) = if exact { (whole, rest) } else { (expected / size, 0.0) };
        let mut options = Vec::new();
        if main.passes == 1 || (exact && rest == 0.0) {
            options.push(Schedule { tiers: vec![(main, whole)], overlaps: false });
        } else {
            let smaller = &groups[..index];
            let tail = if exact {
                schedule(smaller, rest, true, false).tiers
            } else {
                // A single vector serves short counts, unless it would take the C compiler long.
                let is_worthwhile = |group: &&Group| {
                    4 * group.passes <= main.passes
                        && group.code.text.len() < 16 << 10
                        && 2.0 * group.cycles() < group.passes as f64 * groups[0].cycles()
                };
                smaller[1..]
                    .iter()
                    .find(is_worthwhile)
                    .into_iter()
                    .chain([&groups[0]])
                    .map(|group| (group, 0.0))
                    .collect()
            };
            if main.may_repeat && may_overlap {
                let first = (main, if exact { whole + 1.0 } else { whole });
                let short = tail.iter().filter(|_| !exact).copied();
                options.push(Schedule { tiers: [first].into_iter().chain(short).collect(), overlaps: true });
            }
            options
                .push(Schedule { tiers: [(main, whole)].into_iter().chain(tail).collect(), overlaps: false });
        }
        for option in options {
            if best.as_ref().is_none_or(|best| option.cycles() < MARGIN * best.cycles()) {
                best = Some(option);
            }
        }
    }
    best.expect("the smallest group always has a schedule")
}
