//! Computes only those parts of a local array that something reads.
//!
//! ```text
//! local a[10]; for i in 0..10 { a[i] = fir(i); } y = a[0];    =>    local a[10]; a[0] = fir(0); y = a[0];
//! ```

use std::cell::Cell;

use itertools::Itertools;
use num_integer::gcd;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::{as_integer, integer};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::passes;
use sigmac_kernel::walk::{
    Variables, allocated, any_statement, assigned, blocks_mut, each_access_within, each_statement,
    expressions, may_trap, mentions,
};
use sigmac_kernel::{Kernel, Loop, MemoryId, Place, Scalar, Statement};

use crate::liveness::{exposed, live_inside, step_back};
use crate::offsets::{MOST_POINTS, enumerate};

/// Of the places that stores reach.
const MOST_EXAMINED: i64 = 16 * MOST_POINTS;

/// For the locals that are read only in part: whether each byte is.
type Demand = FxHashMap<MemoryId, Vec<bool>>;

/// Returns whether it dropped any work.
pub fn drop_unread(kernel: &mut Kernel) -> bool {
    let demand = demand(kernel);
    let mut body = std::mem::take(&mut kernel.body);
    let changed = !demand.is_empty()
        && Dropper { kernel, demand, loops: Vec::new(), budget: Cell::new(MOST_EXAMINED) }
            .visit(&mut body, Variables::new());
    kernel.body = body;
    changed
}

/// How often the loops that the place follows make it.
fn points(place: &Place, loops: &[&Loop]) -> Option<i64> {
    let mut followed = loops.iter().filter(|each| mentions(&place.offset, each.counter));
    followed.try_fold(1i64, |points, each| points.checked_mul(passes(each)?))
}

fn demand(kernel: &Kernel) -> Demand {
    let mut unread = FxHashMap::default();
    each_statement(&kernel.body, &mut |statement| {
        if let Statement::Allocate(memory, size) = statement {
            let size = as_integer(size).filter(|size| (1..=16 * MOST_POINTS).contains(size)).unwrap_or(0);
            unread.entry(*memory).and_modify(|known| *known = 0).or_insert(size);
        }
    });
    let sizes = unread.clone();
    // Most are read whole, and counting shows that quickly.
    each_access_within(&kernel.body, &mut Vec::new(), &mut |place, scalar, writes, loops| {
        if let Some(left) = unread.get_mut(&place.memory).filter(|_| !writes || scalar.is_none()) {
            let bytes =
                points(place, loops).zip(scalar).map(|(points, it)| points.saturating_mul(it.bytes() as i64));
            *left = bytes.map_or(0, |bytes| left.saturating_sub(bytes));
        }
    });
    let partly_read = unread.into_iter().filter(|(_, left)| *left > 0);
    let mut demand: Demand =
        partly_read.map(|(memory, _)| (memory, vec![false; sizes[&memory] as usize])).collect();
    each_access_within(&kernel.body, &mut Vec::new(), &mut |place, scalar, writes, loops| {
        if let Some(read) = demand.get_mut(&place.memory).filter(|_| !writes) {
            match bytes(kernel, place, scalar, loops) {
                Some(bytes) => {
                    bytes.for_each(|byte| read.get_mut(byte).into_iter().for_each(|it| *it = true))
                }
                None => _ = demand.remove(&place.memory),
            }
        }
    });
    demand
}

fn bytes(
    kernel: &Kernel,
    place: &Place,
    scalar: Option<Scalar>,
    loops: &[&Loop],
) -> Option<impl Iterator<Item = usize> + use<>> {
    let (offsets, size) = (enumerate(kernel, &Linear::of(&place.offset), loops)?, scalar?.bytes() as usize);
    Some(offsets.into_iter().filter_map(|it| usize::try_from(it).ok()).flat_map(move |it| it..it + size))
}

struct Dropper<'a> {
    kernel: &'a Kernel,
    demand: Demand,
    /// Without their bodies.
    loops: Vec<Loop>,
    /// Once it is spent, all else counts as wanted.
    budget: Cell<i64>,
}

impl Dropper<'_> {
    fn visit(&mut self, block: &mut Vec<Statement>, mut live: Variables) -> bool {
        let mut changed = false;
        for at in (0..block.len()).rev() {
            let (after, statement) = (live.clone(), &mut block[at]);
            step_back(statement, &mut live);
            let inside = live_inside(statement, &after);
            match statement {
                Statement::Store(..) => {
                    if !self.is_wanted(std::slice::from_ref(statement), None) {
                        (_, changed) = (block.remove(at), true);
                    }
                }
                Statement::For(each) => {
                    changed |= self.shorten(each, &after).is_some();
                    self.loops.push(head(each));
                    changed |= self.visit(&mut each.body, inside);
                    self.loops.pop();
                }
                _ => blocks_mut(statement)
                    .into_iter()
                    .for_each(|inner| changed |= self.visit(inner, inside.clone())),
            }
        }
        changed
    }

    /// Whether the block may trap, or store what is read outside it, when `pass` is around it.
    fn is_wanted(&self, block: &[Statement], pass: Option<&Loop>) -> bool {
        let (own, mut is_wanted) = (allocated(block), false);
        let mut loops = self.loops.iter().chain(pass).collect_vec();
        each_access_within(block, &mut loops, &mut |place, scalar, writes, loops| {
            if !is_wanted && (writes || scalar.is_none()) && !own.contains(&place.memory) {
                is_wanted = self.demand.get(&place.memory).is_none_or(|read| {
                    let left =
                        self.budget.get().saturating_sub(points(place, loops).unwrap_or(0).min(MOST_POINTS));
                    self.budget.set(left);
                    let stored = (left > 0).then(|| bytes(self.kernel, place, scalar, loops)).flatten();
                    stored.is_none_or(|mut bytes| bytes.any(|byte| read.get(byte) == Some(&true)))
                });
            }
        });
        is_wanted
            || any_statement(block, &|it| {
                matches!(it, Statement::Opaque(..) | Statement::While(..))
                    || expressions(it).into_iter().any(may_trap)
            })
    }

    /// Keeps evenly spaced passes, among which are all that are wanted.
    fn shorten(&self, each: &mut Loop, live: &Variables) -> Option<()> {
        let (start, count) =
            (as_integer(&each.start)?, passes(each).filter(|count| (2..=4096).contains(count))?);
        let (changed, scalar) = (assigned(&each.body), each.start.scalar());
        let own = allocated(&each.body);
        let is_candidate = sigmac_kernel::walk::written(&each.body)
            .iter()
            .all(|it| own.contains(it) || self.demand.contains_key(it));
        (is_candidate
            && each.step > 0
            && changed.is_disjoint(live)
            && changed.is_disjoint(&exposed(&each.body)))
        .then_some(())?;
        let value = |pass: i64| start.wrapping_add(pass.wrapping_mul(each.step));
        let is_wanted = |&pass: &i64| {
            let alone = Loop {
                start: integer(scalar, value(pass)),
                end: integer(scalar, value(pass) + 1),
                ..head(each)
            };
            self.is_wanted(&each.body, Some(&alone))
        };
        let wanted = (0..count).filter(is_wanted).collect_vec();
        let (&first, &last) = (wanted.first()?, wanted.last()?);
        let spacing = wanted.iter().fold(0, |spacing, pass| gcd(spacing, pass - first)).max(1);
        // Whole vectors are worth a few passes too many.
        (8 * ((last - first) / spacing + 1) <= 7 * count).then_some(())?;
        (each.start, each.end, each.step) =
            (integer(scalar, value(first)), integer(scalar, value(last) + 1), each.step * spacing);
        Some(())
    }
}

fn head(each: &Loop) -> Loop {
    Loop { start: each.start.clone(), end: each.end.clone(), body: Vec::new(), ..*each }
}
