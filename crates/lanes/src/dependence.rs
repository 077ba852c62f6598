//! Proves that the passes of a loop are independent, and finds the tokens that each one touches.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Range, Ranges, passes};
use sigmac_kernel::walk::{Variables, allocated, any_node, assigned, blocks, own_accesses, written};
use sigmac_kernel::{Expression, Kernel, Loop, MemoryId, Statement};

use crate::liveness::{exposed, live_after};

/// A load or store inside a loop. It touches `coefficient * counter + fixed + moving` and the `size - 1` units after
/// that: tokens of a port, else bytes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Access {
    pub memory: MemoryId,
    pub writes: bool,
    /// `None` for opaque code.
    pub size: Option<i64>,
    pub coefficient: i64,
    /// The same throughout the loop.
    pub fixed: Linear,
    /// Coefficients and ranges of the other terms.
    pub moving: Vec<(i64, Range)>,
}

impl Access {
    /// The units touched, relative to the counter's and the fixed terms, without multiples of `modulus`.
    fn extent(&self, modulus: Option<i64>) -> Option<Range> {
        let first = Range::exactly(self.fixed.constant.into());
        let own = first.plus(Range { low: 0, high: i128::from(self.size?) - 1 });
        let kept = self.moving.iter().filter(|(coefficient, _)| modulus.is_none_or(|m| coefficient % m != 0));
        let extent = kept.fold(own, |sum, (coefficient, range)| sum.plus(range.times(*coefficient)));
        extent.fits(sigmac_kernel::Scalar::I64).then_some(extent)
    }
}

pub(crate) fn accesses(each: &Loop, ranges: &Ranges) -> Vec<Access> {
    let mut variables = assigned(&each.body);
    variables.insert(each.counter);
    let mut ranges = ranges.clone();
    ranges.enter(each);
    ranges.0.retain(|variable, _| *variable == each.counter || !variables.contains(variable));
    let mut collector =
        Collector { each, variables, memories: written(&each.body), ranges, found: Vec::new() };
    collector.block(&each.body);
    collector.found
}

struct Collector<'a> {
    each: &'a Loop,
    /// What the loop changes.
    variables: Variables,
    memories: BTreeSet<MemoryId>,
    ranges: Ranges,
    found: Vec<Access>,
}

impl Collector<'_> {
    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            own_accesses(statement, &mut |place, scalar, writes| {
                let (address, size) = match &place.token {
                    Some(token) => (&token.index, scalar.map(|_| 1)),
                    None => (&place.offset, scalar.map(|scalar| scalar.bytes() as i64)),
                };
                self.add(place.memory, Linear::of(address), size, writes);
            });
            if let Statement::For(inner) = statement {
                self.ranges.enter(inner);
            }
            blocks(statement).into_iter().for_each(|block| self.block(block));
            if let Statement::For(inner) = statement {
                self.ranges.0.remove(&inner.counter);
            }
        }
    }

    fn add(&mut self, memory: MemoryId, address: Linear, size: Option<i64>, writes: bool) {
        let fixed = Linear::constant(address.constant);
        let mut access = Access { memory, writes, size, coefficient: 0, fixed, moving: Vec::new() };
        let changes = |node: &Expression| match node {
            Expression::Variable(_, variable) => self.variables.contains(variable),
            Expression::Load(_, place) => self.memories.contains(&place.memory),
            _ => false,
        };
        for (term, coefficient) in address.terms {
            match term {
                Expression::Variable(_, read) if read == self.each.counter => {
                    access.coefficient = coefficient
                }
                _ if any_node(&term, &changes) => access.moving.push((coefficient, self.ranges.of(&term))),
                _ => access.fixed.terms.push((term, coefficient)),
            }
        }
        self.found.push(access);
    }
}

/// Whether the two may touch one unit in different passes of the loop.
pub(crate) fn may_conflict(first: &Access, second: &Access, each: &Loop) -> bool {
    if first.coefficient != second.coefficient || first.fixed.terms != second.fixed.terms {
        return true;
    }
    let stride = (i128::from(first.coefficient) * i128::from(each.step)).abs();
    let farthest = passes(each).map_or(i128::from(i32::MAX) << 16, |passes| i128::from(passes) - 1);
    // They meet if the distance in passes, times the stride, is among the differences of their extents.
    let meet = |modulus: Option<i64>| {
        let (Some(one), Some(other)) = (first.extent(modulus), second.extent(modulus)) else { return true };
        let gap = one.plus(other.times(-1));
        let hits = |gap: Range| match stride {
            0 => gap.low <= 0 && gap.high >= 0,
            _ => [gap, gap.times(-1)].iter().any(|gap| {
                (gap.low + stride - 1).div_euclid(stride).max(1) <= gap.high.div_euclid(stride).min(farthest)
            }),
        };
        let Some(modulus) = modulus.map(|modulus| i128::from(modulus).abs()) else { return hits(gap) };
        let nearest = gap.plus(Range::exactly(-gap.low.div_euclid(modulus) * modulus));
        stride.saturating_mul(farthest) >= modulus
            || gap.high - gap.low >= modulus
            || (-2..=1).any(|laps| hits(nearest.plus(Range::exactly(laps * modulus))))
    };
    let moduli = first.moving.iter().chain(&second.moving).map(|(coefficient, _)| Some(*coefficient));
    [None].into_iter().chain(moduli).all(meet)
}

/// The memories through which one pass may affect another.
pub(crate) fn carried_memories(each: &Loop, ranges: &Ranges) -> BTreeSet<MemoryId> {
    if each.independent {
        return BTreeSet::new();
    }
    let own = allocated(&each.body);
    let by_memory = accesses(each, ranges).into_iter().into_group_map_by(|access| access.memory);
    let conflicts = |all: &[Access]| {
        let mut stores = all.iter().filter(|access| access.writes);
        stores.any(|store| all.iter().any(|other| may_conflict(store, other, each)))
    };
    let carried = by_memory.into_iter().filter(|(memory, all)| !own.contains(memory) && conflicts(all));
    carried.map(|(memory, _)| memory).collect()
}

/// The variables whose values pass from one pass to a later one, or out of the loop.
pub(crate) fn carried_variables(each: &Loop, live_after: &Variables) -> Variables {
    let exposed = exposed(&each.body);
    let mut carried = assigned(&each.body);
    carried.retain(|variable| exposed.contains(variable) || live_after.contains(variable));
    carried
}

/// Whether no pass needs another's results.
pub(crate) fn is_parallel(each: &Loop) -> bool {
    carried_variables(each, &Variables::new()).is_empty()
        && carried_memories(each, &Ranges::default()).is_empty()
}

/// Whether the passes of `each`, which must borrow from the simplified `kernel`, can run in any order, and leave
/// nothing behind in variables.
pub fn is_independent(kernel: &Kernel, each: &Loop) -> bool {
    live_after(&kernel.body, each, Variables::new())
        .is_some_and(|live| carried_variables(each, &live).is_empty())
        && carried_memories(each, &Ranges::default()).is_empty()
}

/// A pass touches no token, or byte if the memory is no port, outside `coefficient * counter + (low..=high)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub coefficient: i64,
    pub low: i64,
    pub high: i64,
}

/// The footprint of each memory that the loop reads (`false`) or writes (`true`); `None` where there is no such bound.
/// Conditions are not considered: a guarded access counts as made.
pub fn footprints(each: &Loop) -> BTreeMap<(MemoryId, bool), Option<Footprint>> {
    let mut found = BTreeMap::new();
    for access in accesses(each, &Ranges::default()) {
        let own = access.extent(None).filter(|_| access.fixed.terms.is_empty()).map(|extent| Footprint {
            coefficient: access.coefficient,
            low: extent.low as i64,
            high: extent.high as i64,
        });
        let all = found.entry((access.memory, access.writes)).or_insert(own);
        *all = all
            .zip(own)
            .filter(|(all, own)| all.coefficient == own.coefficient)
            .map(|(all, own)| Footprint { low: all.low.min(own.low), high: all.high.max(own.high), ..all });
    }
    found
}
