//! The way from a nest to C: a few shapes of the nest are tried, and the cheapest wins.

use std::collections::BTreeSet;

use itertools::Itertools;
use sigmac_kernel::{Comparison, Kernel, Loop, MemoryId};

use crate::build::{compare, long, read};
use crate::dependence::{carried_memories, carried_variables};
use crate::emit::emit;
use crate::passes::allocations::separate_allocations;
use crate::passes::blame::drop_needless_blame;
use crate::passes::borders::split_borders;
use crate::passes::delays::buffer_delays;
use crate::passes::distribute::distribute;
use crate::passes::fuse::fuse_stages;
use crate::passes::idioms::rewrite_idioms;
use crate::passes::induction::close_inductions;
use crate::passes::narrow::narrow;
use crate::passes::pair::pair_windows;
use crate::passes::poison::hide_conversions;
use crate::passes::promote::promote;
use crate::passes::sums::factor_sums;
use crate::passes::unroll::{Keep, unroll};
use crate::range::Ranges;
use crate::simplify::simplify_within;
use crate::walk::{Variables, memories, written};
use crate::{Compiled, Nest, Target};

/// Longer loops are only unrolled to bare a delay line.
const SHORT: i64 = 16;

pub fn compile(nest: &Nest, target: Target) -> Compiled {
    compile_with_discount(nest, target, 1.0)
}

/// A discount below 1 favours lanes and jamming, so that tests reach the ways that seldom pay.
pub(crate) fn compile_with_discount(nest: &Nest, target: Target, discount: f64) -> Compiled {
    let shaper = Shaper { ranges: Nest::entry_ranges(nest.first, nest.count), target };
    let mut kernel = nest.kernel.clone();
    shaper.simplify(&mut kernel);
    if close_inductions(&mut kernel) {
        shaper.simplify(&mut kernel);
    }
    drop_needless_blame(&mut kernel.body);

    let mut shapes = vec![shaper.unrolled(&kernel, &|_, passes, _| passes > SHORT)];
    if target.vector_bytes > 0 {
        shapes.push(
            shaper.unrolled(&kernel, &|each, passes, _| passes > SHORT || (passes >= 4 && is_parallel(each))),
        );
        shapes.extend(
            [
                shaper.fused(&kernel),
                shaper.distributed(&kernel),
                shaper.with_delays_buffered(&kernel),
                shaper.paired(&shapes[0]),
            ]
            .into_iter()
            .flatten(),
        );
    }
    let compiled = shapes.into_iter().dedup().filter_map(|mut kernel| {
        shaper.finish(&mut kernel);
        if target.vector_bytes > 0 && !target.x86 {
            let zero = compare(Comparison::Less, read(&kernel, nest.first), long(0));
            hide_conversions(&mut kernel.body, &zero, false);
        }
        emit(Nest { kernel, ..*nest }, target, discount)
    });
    compiled
        .min_by(|one, other| one.cycles_per_step.total_cmp(&other.cycles_per_step))
        .expect("the first shape has no lockstep loop")
}

struct Shaper {
    ranges: Ranges,
    target: Target,
}

impl Shaper {
    fn simplify(&self, kernel: &mut Kernel) {
        separate_allocations(kernel);
        simplify_within(kernel, &self.ranges);
    }

    fn promote(&self, kernel: &mut Kernel, across_loops: bool) {
        promote(kernel, across_loops);
        self.simplify(kernel);
    }

    fn unrolled(&self, kernel: &Kernel, keep: Keep) -> Kernel {
        let mut kernel = kernel.clone();
        // The bounds of a triangular loop are constants once the loop around it is gone.
        while unroll(&mut kernel, keep) {
            self.simplify(&mut kernel);
        }
        kernel
    }

    fn fused(&self, kernel: &Kernel) -> Option<Kernel> {
        let mut kernel = self.unrolled(kernel, &|each, passes, _| passes > SHORT || each.independent);
        self.promote(&mut kernel, false);
        fuse_stages(&mut kernel, self.target.vector_registers as usize / 2).then_some(kernel)
    }

    fn distributed(&self, kernel: &Kernel) -> Option<Kernel> {
        let is_instances =
            |each: &Loop, outer: Option<&Loop>| !state(each, outer).is_empty() && !is_shift(each, outer);
        let mut kernel = self.unrolled(kernel, &|each, passes, outer| {
            passes > SHORT || (passes >= 3 && is_instances(each, outer))
        });
        self.promote(&mut kernel, false);
        let whole = kernel.body.clone();
        distribute(&mut kernel, self.target.vector_bytes);
        (kernel.body != whole).then(|| {
            self.simplify(&mut kernel);
            self.unrolled(&kernel, &|_, passes, _| passes > SHORT)
        })
    }

    fn with_delays_buffered(&self, kernel: &Kernel) -> Option<Kernel> {
        let uses_state = |each: &Loop, outer: Option<&Loop>| {
            outer.is_some_and(|outer| {
                !carried_memories(outer, &Ranges::default()).is_disjoint(&memories(&each.body))
            })
        };
        let mut kernel =
            self.unrolled(kernel, &|each, passes, outer| passes > SHORT && !uses_state(each, outer));
        self.promote(&mut kernel, true);
        buffer_delays(&mut kernel).then_some(kernel)
    }

    fn paired(&self, kernel: &Kernel) -> Option<Kernel> {
        let mut kernel = kernel.clone();
        self.promote(&mut kernel, true);
        pair_windows(&kernel)
    }

    fn finish(&self, kernel: &mut Kernel) {
        split_borders(&mut kernel.body);
        self.simplify(kernel);
        self.promote(kernel, true);
        factor_sums(kernel);
        rewrite_idioms(&mut kernel.body);
        if self.target.vector_bytes > 0 {
            narrow(kernel);
        }
    }
}

fn is_parallel(each: &Loop) -> bool {
    carried_variables(each, &Variables::new()).is_empty()
        && carried_memories(each, &Ranges::default()).is_empty()
}

/// What the loop writes, and the loop around it carries from pass to pass.
fn state(each: &Loop, outer: Option<&Loop>) -> BTreeSet<MemoryId> {
    outer.map(|outer| &carried_memories(outer, &Ranges::default()) & &written(&each.body)).unwrap_or_default()
}

/// Whether it moves state from one element to another.
fn is_shift(each: &Loop, outer: Option<&Loop>) -> bool {
    !carried_memories(each, &Ranges::default()).is_disjoint(&state(each, outer))
}
