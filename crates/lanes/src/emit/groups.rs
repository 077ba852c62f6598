//! The ways to do some passes of a loop at once: one alone, several jammed together, or many as lanes.

use sigmac_kernel::{Loop, Scalar, Statement, VariableId};

use super::control::Carriers;
use super::reduction::Reduction;
use super::{Code, Emitter, Lanes, Value};
use crate::dependence::{carried_memories, carried_variables};
use crate::intrinsic::{holds_lockstep, is_lockstep};
use crate::offsets::evaluate;
use crate::passes::jam;
use crate::range::passes;
use crate::walk::{Variables, allocated, any_statement, each_access, size};

/// A larger way must beat a smaller one by this factor.
pub const MARGIN: f64 = 0.97;
/// In operations times vectors, and in bytes of C; these bound the C compiler's time.
const LARGEST_UNROLLED: usize = 4000;
const LARGEST_TEXT: usize = 1 << 20;
pub const MOST_LANES: usize = 128;

/// A loop, and what its groups are written within.
pub struct Site<'a> {
    pub each: &'a Loop,
    /// The C name of the counter of a group's first pass.
    pub counter: &'a str,
    /// At the end of a pass.
    pub live: &'a Variables,
    pub carriers: &'a Carriers,
    pub expected_passes: f64,
}

pub struct Group {
    pub passes: usize,
    pub code: Code,
    /// Whether passes may be done twice, so that the last group can overlap the one before.
    pub may_repeat: bool,
}

impl Group {
    pub fn cycles(&self) -> f64 {
        self.code.cost.cycles()
    }

    fn improves_on(&self, others: &[Self]) -> bool {
        others
            .iter()
            .all(|other| self.cycles() / (self.passes as f64) < MARGIN * other.cycles() / other.passes as f64)
    }
}

impl Emitter {
    /// By ascending size. The first has one pass, unless the loop is in lockstep.
    pub(super) fn groups(&mut self, site: &Site) -> Option<Vec<Group>> {
        let each = site.each;
        let may_vectorise = self.scope.lanes.is_none() && self.target.vector_bytes > 0;
        if is_lockstep(each) {
            let lanes = Lanes::of(&self.kernel, each, &self.scope.ranges, Variables::new())
                .filter(|_| may_vectorise)?;
            let active = passes(each)? as usize;
            return Some(vec![self.lanes_group(
                site,
                Lanes { count: active.next_power_of_two(), active, ..lanes },
                &[],
            )?]);
        }
        let mut groups = vec![self.group(site, &each.body, 1, |this| this.block(&each.body, site.live))?];
        let may_jam = self.scope.may_jam && self.scope.mask.is_none() && jam::is_promising(each);
        let may_regroup = site.expected_passes >= 2.0
            && (may_vectorise || may_jam)
            && each.step.unsigned_abs() < 1 << 20
            && each.start.scalar() != Scalar::U64
            && !any_statement(&each.body, &|statement| matches!(statement, Statement::Opaque(..)))
            && !holds_lockstep(&each.body);
        let reduction = |variable| Some((variable, Reduction::of(variable, &each.body)?));
        if may_regroup
            && let Some(reductions) =
                carried_variables(each, site.live).into_iter().map(reduction).collect::<Option<Vec<_>>>()
            && carried_memories(each, &self.scope.ranges).is_empty()
        {
            if may_jam && reductions.is_empty() {
                self.add_jammed(site, &mut groups);
            }
            if may_vectorise {
                groups.extend(self.lanes_groups(site, &reductions));
            }
        }
        groups.sort_by_key(|group| group.passes);
        Some(groups)
    }

    fn group(
        &mut self,
        site: &Site,
        body: &[Statement],
        passes: usize,
        write: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<Group> {
        let each = site.each;
        let mut code = self.aside(|this| {
            let guess = evaluate(&this.kernel, &each.start, &this.scope.guesses);
            this.scope.guesses.extend(guess.map(|guess| (each.counter, guess)));
            this.scope.ranges.enter(each);
            this.scope.values.insert(each.counter, Value::Uniform(site.counter.to_owned()));
            write(this)?;
            this.hand_over(site.carriers);
            Some(())
        })?;
        self.settle_pass(&mut code, body, site.carriers);
        code.cost.serial *= self.discount.powi(passes.ilog2() as i32);
        let own = allocated(body);
        let may_repeat = site.carriers.is_empty()
            && code.reads.intersection(&code.writes).all(|memory| own.contains(memory));
        (passes == 1 || code.text.len() <= LARGEST_TEXT).then_some(Group { passes, code, may_repeat })
    }

    fn add_jammed(&mut self, site: &Site, groups: &mut Vec<Group>) {
        let each = site.each;
        let most = (site.expected_passes as usize).min(LARGEST_UNROLLED / size(&each.body));
        let divides =
            |factor: usize| passes(each).is_some_and(|passes| passes % factor as i64 == 0 && passes % 8 != 0);
        for factor in (2..=most.min(8)).filter(|&factor| factor.is_power_of_two() || divides(factor)) {
            let (body, twins) = jam::jam(&mut self.kernel, each, factor);
            let found = self.group(site, &body, factor, |this| {
                this.scope.may_jam = false;
                // The counter is that of the first pass, so it stops short of the last values.
                if let Some(range) = this.scope.ranges.0.get_mut(&each.counter) {
                    let rest = i128::from(each.step) * (factor as i128 - 1);
                    match rest > 0 {
                        true => range.high = range.low.max(range.high - rest),
                        false => range.low = range.high.min(range.low - rest),
                    }
                }
                if let Some(lanes) = &mut this.scope.lanes {
                    let varying: Vec<_> =
                        twins.iter().filter(|(old, _)| lanes.variables.contains(old)).collect();
                    lanes.variables.extend(varying.iter().map(|(_, new)| *new));
                }
                this.block(&body, site.live)
            });
            let Some(mut found) = found.filter(|found| divides(factor) || found.improves_on(groups)) else {
                continue;
            };
            found
                .code
                .notes
                .push(format!("{factor} passes of `{}` at once", self.kernel.variables[each.counter].name));
            groups.push(found);
        }
    }

    /// From one vector of the widest type up, for as long as more lanes pay.
    fn lanes_groups(&mut self, site: &Site, reductions: &[(VariableId, Reduction)]) -> Vec<Group> {
        let (each, mut groups) = (site.each, Vec::new());
        let totals = reductions.iter().map(|(variable, _)| *variable).collect();
        let Some(lanes) = Lanes::of(&self.kernel, each, &self.scope.ranges, totals) else { return groups };
        let mut widest = 4;
        each_access(&each.body, &mut |_, scalar, _| widest = widest.max(scalar.map_or(1, Scalar::bytes)));
        let (full, expected) = ((self.target.vector_bytes / widest) as usize, site.expected_passes as usize);
        let may_idle = passes(each).is_some() && reductions.is_empty();
        let most =
            MOST_LANES.min(if may_idle { expected.next_power_of_two() } else { 1 << expected.ilog2() });
        let (mut count, operations) = (full.min(most), size(&each.body));
        while count <= most && (groups.is_empty() || count / full * operations <= LARGEST_UNROLLED) {
            let lanes = Lanes { count, active: count.min(expected), ..lanes.clone() };
            match self.lanes_group(site, lanes, reductions) {
                Some(found) if found.improves_on(&groups) => groups.push(found),
                Some(_) if count < 4 * full => {}
                _ => break,
            }
            count *= 2;
        }
        groups
    }

    fn lanes_group(
        &mut self,
        site: &Site,
        lanes: Lanes,
        reductions: &[(VariableId, Reduction)],
    ) -> Option<Group> {
        let (each, active) = (site.each, lanes.active);
        let mut found = self.group(site, &each.body, active, |this| {
            this.scope.lanes = Some(lanes);
            let totals: Vec<_> =
                reductions.iter().map(|&(variable, how)| this.start_reduction(variable, how)).collect();
            this.block(&each.body, site.live)?;
            reductions
                .iter()
                .zip(totals)
                .for_each(|(&(variable, how), total)| this.finish_reduction(variable, how, total));
            Some(())
        })?;
        let kind = if is_lockstep(each) { "skewed lanes" } else { "lanes" };
        found
            .code
            .notes
            .insert(0, format!("{active} {kind} over `{}`", self.kernel.variables[each.counter].name));
        Some(found)
    }
}
