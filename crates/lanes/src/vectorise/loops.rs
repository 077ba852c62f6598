//! Covers the passes of a counted loop with the groups that cost least.
//!
//! ```text
//! for i in 0..n { body }    =>    for (; at + 63 < n; at += 64) { 64 lanes }  for (; at < n; at += 1) { body }
//! ```

use sigmac_kernel::build::{
    add, as_integer, cast, compare, integer, long, maximum, minimum, new_variable, read, subtract,
};
use sigmac_kernel::range::passes;
use sigmac_kernel::walk::{Variables, written};
use sigmac_kernel::{Comparison, Expression, Loop, Scalar};
use sigmac_vector::{Branch, Instruction, Odds};

use super::groups::{Group, MARGIN, Site};
use super::{Choice, Vectoriser};
use crate::Obstacle;
use crate::liveness::exposed;

/// A tier for short counts has at most so many instructions, lest it take the C compiler long.
const LARGEST_SPARE_TIER: usize = 250;

/// Groups from large to small, by their indices, and how often each is expected to run.
struct Cover {
    tiers: Vec<(usize, f64)>,
    overlaps: bool,
}

impl Vectoriser<'_> {
    pub(super) fn counted_loop(&mut self, each: &Loop, live_after: &Variables) -> Option<()> {
        let mut live = exposed(&each.body);
        live.remove(&each.counter);
        live.extend(live_after);
        let wide = if each.start.scalar() == Scalar::U64 { Scalar::U64 } else { Scalar::I64 };
        let [start, end] = [&each.start, &each.end].map(|bound| {
            let value =
                as_integer(bound).map_or_else(|| cast(wide, self.scalar(bound, 0)), |it| integer(wide, it));
            self.settle("bound", value)
        });
        let (range, may_overflow) =
            (self.scope.ranges.of_counter(each), !self.scope.ranges.of(&each.start).is_moderate());
        let carriers = self.carry(&[&each.body], &live);
        written(&each.body).into_iter().for_each(|memory| self.overwrite(memory));
        let (name, expected_passes) = (self.name_of(each.counter), self.guess_passes(each));
        let (position, first) = (self.bind("at", start.clone()), new_variable(&mut self.kernel, &name, wide));
        let (live, carriers, pin) = (&live, &carriers, self.pin_of(each));
        let site =
            Site { each, position, first, end, may_overflow, range, live, carriers, expected_passes, pin };
        let (groups, obstacle) = self.groups(&site)?;

        let (exact, may_overlap) =
            (passes(each).is_some(), each.step == 1 && wide == Scalar::I64 && !may_overflow);
        let pinned = groups.iter().position(|group| Some(group.way) == pin);
        let cover = cover(&groups, pinned, expected_passes, exact, may_overlap);
        let (way, together) = (groups[cover.tiers[0].0].way, groups[cover.tiers[0].0].passes as u64);
        if !exact && together > 1 {
            self.code.preferred_steps = self.code.preferred_steps.max(together * each.step.unsigned_abs());
        }
        let obstacle = (!way.has_lanes()).then(|| obstacle.unwrap_or(Obstacle::Slower));
        self.code.choices.push(Choice { counter: each.counter, position, way, obstacle });

        let mut groups: Vec<_> = groups.into_iter().map(Some).collect();
        for (tier, &(index, times)) in cover.tiers.iter().enumerate() {
            let Group { passes, mut code, around: [before, after], .. } = groups[index].take()?;
            if times == 0.0 {
                (code.preferred_steps, code.choices) = (0, Vec::new());
            }
            let body = self.adopt(code);
            let repeated = match cover.overlaps && tier == 0 {
                true => self.overlapping(&site, &start, passes, body, times),
                false => Instruction::Loop(site.repeat(passes, read(&self.kernel, position), body, times)),
            };
            self.code.instructions.extend(before.into_iter().chain([repeated]).chain(after));
        }
        Some(())
    }

    /// Makes all the passes, if there are enough for one group: the last group moves back to end with them.
    fn overlapping(
        &mut self,
        site: &Site,
        start: &Expression,
        passes: usize,
        body: Vec<Instruction>,
        times: f64,
    ) -> Instruction {
        let (at, size) = (read(&self.kernel, site.position), passes as i64);
        let last = as_integer(&site.end)
            .map_or_else(|| subtract(site.end.clone(), long(size)), |end| long(end.wrapping_sub(size)));
        let (mut first, mut then) = (minimum(at.clone(), last), Vec::new());
        // Starting at a multiple of the group's size keeps most vectors aligned.
        let skew = as_integer(start)
            .filter(|_| site.expected_passes >= 8.0 * size as f64)
            .map_or(0, |it| it.rem_euclid(size));
        if skew > 0 {
            then.push(Instruction::Assign(site.position, subtract(at.clone(), long(skew))));
            first = maximum(first, start.clone());
        }
        let mut repeated = site.repeat(passes, first, body, times);
        repeated.counting.iter_mut().for_each(|counting| counting.reach = 0);
        then.push(Instruction::Loop(repeated));
        let condition = compare(Comparison::GreaterOrEqual, site.end.clone(), add(at, long(size)));
        Instruction::If(Branch { condition, then, otherwise: Vec::new(), odds: Odds::Usual })
    }
}

/// The cheapest way to make about `expected` passes, which can make any number unless that is `exact`.
fn cover(groups: &[Group], pinned: Option<usize>, expected: f64, exact: bool, may_overlap: bool) -> Cover {
    let cycles =
        |cover: &Cover| cover.tiers.iter().map(|&(index, times)| groups[index].cycles * times).sum::<f64>();
    let mut best: Option<Cover> = None;
    for (index, main) in
        groups.iter().enumerate().filter(|(index, _)| pinned.is_none_or(|pinned| pinned == *index))
    {
        let size = main.passes as f64;
        let (whole, rest) = ((expected / size).floor(), expected % size);
        if whole == 0.0 && index > 0 && pinned.is_none() {
            continue;
        }
        // The caller rounds a free count to the size that is preferred.
        let (whole, rest) = if exact { (whole, rest) } else { (expected / size, 0.0) };
        let mut options = Vec::new();
        if main.passes == 1 || (exact && rest == 0.0) {
            options.push(Cover { tiers: vec![(index, whole)], overlaps: false });
        } else {
            let tail = if exact {
                cover(&groups[..index], None, rest, true, false).tiers
            } else {
                // A single vector serves short counts.
                let is_worthwhile = |&smaller: &usize| {
                    let group = &groups[smaller];
                    4 * group.passes <= main.passes
                        && sigmac_vector::walk::size(&group.code.instructions) < LARGEST_SPARE_TIER
                        && 2.0 * group.cycles < group.passes as f64 * groups[0].cycles
                };
                (1..index).find(is_worthwhile).into_iter().chain([0]).map(|smaller| (smaller, 0.0)).collect()
            };
            if main.may_repeat && may_overlap && whole > 0.0 {
                let first = (index, if exact { whole + 1.0 } else { whole });
                let short = tail.iter().filter(|_| !exact).copied();
                options.push(Cover { tiers: [first].into_iter().chain(short).collect(), overlaps: true });
            }
            options
                .push(Cover { tiers: [(index, whole)].into_iter().chain(tail).collect(), overlaps: false });
        }
        for option in options {
            if best.as_ref().is_none_or(|best| cycles(&option) < MARGIN * cycles(best)) {
                best = Some(option);
            }
        }
    }
    best.expect("the smallest group always has a cover")
}
