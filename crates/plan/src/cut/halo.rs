//! What a run of a parallel task recomputes, so that it needs nothing of the runs beside it.
//!
//! To make rows 100 to 199 with a stencil of radius 5, the stage before makes rows 95 to 204: a lag and a lead of 5.

use rustc_hash::{FxHashMap, FxHashSet};

use super::common_steps;
use crate::fold::{FoldId, Folded, RingId};

/// Beyond this, keeping the tokens in a shared ring is cheaper than making them twice.
const MOST_HALO_BYTES: f64 = 512.0 * 1024.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Halo {
    pub lag: i64,
    pub lead: i64,
}

impl Halo {
    fn union(self, other: Self) -> Self {
        Self { lag: self.lag.max(other.lag), lead: self.lead.max(other.lead) }
    }
}

/// Each fold's halo, or else where to cut the folds in two.
pub(super) fn halos(folded: &Folded, folds: &[FoldId]) -> Result<Vec<Halo>, usize> {
    let steps = common_steps(folded, folds);
    let inside: FxHashSet<_> = folds.iter().collect();
    // A run is many times its halos, and all the folds' rings must hold it.
    let traffic = folds.iter().map(|&fold| folded.traffic(fold)).fold(0.0, f64::max);
    let mut wanted = FxHashMap::<RingId, Halo>::default();
    let mut halos = vec![Halo::default(); folds.len()];
    for (position, &id) in folds.iter().enumerate().rev() {
        let fold = &folded.folds[id];
        let written = || fold.reaches.iter().filter(|reach| reach.writes).map(|reach| reach.ring);
        let halo = written().filter_map(|ring| wanted.get(&ring).copied()).fold(Halo::default(), Halo::union);
        let is_shared = |ring: RingId| {
            let bundle = &folded.bundles[ring];
            let is_fed_back = |&reader: &FoldId| {
                folded.folds[reader].reaches.iter().any(|it| it.feedback && it.ring == ring)
            };
            !bundle.readers.iter().chain(&bundle.writers).all(|user| inside.contains(user))
                || bundle.readers.iter().any(is_fed_back)
        };
        let costly = (halo.lag + halo.lead) as f64 * traffic / steps as f64 > MOST_HALO_BYTES;
        if halo != Halo::default() && (costly || written().any(is_shared)) {
            return Err(position + 1);
        }
        for reach in fold.reaches.iter().filter(|reach| !reach.writes) {
            let stride = folded.stride(reach.ring, steps).max(1);
            let is_distant = folded.is_distant(reach);
            let reach = folded.coarsen(*reach, fold.steps, steps);
            if reach.feedback {
                let writers = &folded.bundles[reach.ring].writers;
                match folds.iter().position(|fold| writers.contains(fold)) {
                    // Runs wait for each other's tokens on such a ring, as tasks do.
                    Some(_) if is_distant && reach.high + halo.lead * stride <= 0 => continue,
                    Some(writer) => return Err(writer.max(position).max(1)),
                    None if halo.lead > 0 => return Err(position + 1),
                    None => {}
                }
            }
            let steps_for = |positions: i64| (positions.max(0) + stride - 1) / stride;
            let need = Halo {
                lag: halo.lag + steps_for(-reach.low),
                lead: halo.lead + steps_for(reach.high - stride),
            };
            let entry = wanted.entry(reach.ring).or_default();
            *entry = entry.union(need);
        }
        halos[position] = halo;
    }
    Ok(halos)
}
