//! Tells whether a body walks along an array in loops that can have lanes of their own.
//!
//! If so, the array is best left in one piece. If not, lanes can only be instances, whose elements should alternate.

use sigmac_kernel::range::{Ranges, passes};
use sigmac_kernel::walk::{Variables, each_access_within, mentions};
use sigmac_kernel::{Kernel, Loop, MemoryId};

use crate::dependence::{carried_memories, carried_variables};
use crate::reduction::Reduction;

/// A shorter loop would spend too much on its ends.
const FEWEST_PASSES: i64 = 128;

pub fn is_walked_in_lanes(kernel: &Kernel, memory: MemoryId) -> bool {
    let can_have_lanes = |each: &Loop| {
        let is_total = |variable| Reduction::of(variable, &each.body).is_some();
        passes(each).is_some_and(|passes| passes >= FEWEST_PASSES)
            && carried_variables(each, &Variables::new()).into_iter().all(is_total)
            && carried_memories(each, &Ranges::default()).is_empty()
    };
    let (mut walkers, mut is_always_walked) = (Vec::<&Loop>::new(), true);
    each_access_within(&kernel.body, &mut Vec::new(), &mut |place, _, _, loops| {
        if place.memory == memory {
            match loops.iter().rfind(|each| mentions(&place.offset, each.counter)) {
                Some(&each) if !walkers.iter().any(|&known| std::ptr::eq(known, each)) => walkers.push(each),
                found => is_always_walked &= found.is_some(),
            }
        }
    });
    is_always_walked && walkers.into_iter().all(can_have_lanes)
}
