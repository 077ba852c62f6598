//! Divides a sweep's time among its stages, and finds the loop that does most of a stage's work.

use itertools::Itertools;
use sigmac_lanes::LoopOutcome;
use sigmac_plan::{NodeId, Sweep};

use super::{Explainer, Place};

impl<'a> Explainer<'a, '_> {
    /// In operations, which only serve to compare.
    pub(super) fn work(&self, nodes: &[NodeId]) -> f64 {
        let of = |&node: &NodeId| {
            let operations =
                self.instance(node).map_or(1.0, |instance| self.program.record_of(instance).operations);
            self.plan.network.nodes[node].cycles.max(1) as f64 * operations.max(1.0)
        };
        nodes.iter().map(of).sum()
    }

    fn loops(&self, sweep: &Sweep) -> &'a [LoopOutcome] {
        self.nest(sweep).map_or(&[], |nest| &nest.compiled.loops)
    }

    /// A chain of like stages is one loop, which is known by the first.
    fn is_in(&self, sweep: &Sweep, stage: usize, each: &LoopOutcome) -> bool {
        let agent = |stage: usize| {
            self.instance(sweep.stages[stage].nodes[0]).map(|it| self.program.graph.instances[it].agent)
        };
        let all = self.loops(sweep).iter().flat_map(|it| &it.stages).map(|&it| it as usize);
        let first = all.filter(|&it| it <= stage).max().filter(|&first| agent(first) == agent(stage));
        first.is_some_and(|first| each.stages.contains(&(first as u32)))
    }

    /// A loop's own time goes to the stages in it by their work, and so does what is left over.
    pub(super) fn shares(&self, sweep: &Sweep) -> Vec<f64> {
        let (loops, works) =
            (self.loops(sweep), sweep.stages.iter().map(|stage| self.work(&stage.nodes)).collect_vec());
        let mut shares = vec![0.0; works.len()];
        let mut left = 1.0;
        for index in 0..loops.len() {
            let inside =
                (0..works.len()).filter(|&stage| self.is_in(sweep, stage, &loops[index])).collect_vec();
            let (own, all) = (own_share(loops, index), inside.iter().map(|&stage| works[stage]).sum::<f64>());
            for stage in inside {
                shares[stage] += own * works[stage] / all;
                left -= own * works[stage] / all;
            }
        }
        let all: f64 = works.iter().sum();
        shares.iter().zip(works).map(|(share, work)| share + left.max(0.0) * work / all).collect()
    }

    /// The loop with most of the stage's time, copies and fills apart, and then those around it.
    pub(super) fn main_loops(&self, place: &Place) -> Vec<&'a LoopOutcome> {
        let Some((sweep, stage)) = place.sweep else { return Vec::new() };
        let loops = self.loops(sweep);
        let rank = |&index: &usize| {
            let each = &loops[index];
            (self.is_in(sweep, stage, each), !each.only_moves, (1e6 * own_share(loops, index)) as u64)
        };
        let main = (0..loops.len()).max_by_key(rank);
        std::iter::successors(main, |&index| loops[index].parent).map(|index| &loops[index]).collect()
    }

    pub(super) fn loop_with_lanes(&self, place: &Place) -> Option<&'a LoopOutcome> {
        self.main_loops(place).into_iter().find(|each| each.way.has_lanes())
    }
}

/// Without the loops inside it.
fn own_share(loops: &[LoopOutcome], index: usize) -> f64 {
    let inner = loops.iter().filter(|each| each.parent == Some(index));
    (loops[index].share - inner.map(|each| each.share).sum::<f64>()).max(0.0)
}
