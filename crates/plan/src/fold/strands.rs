//! Finds the *strands* of a graph: channels that run side by side through the same folds, and never meet on the way.
//!
//! `Split ⇉ equalise ⇉ track ⇉ Join` on 48 channels is two folds with state. As a pipeline, the slower one sets the
//! pace, and all tokens between them change cores. As two regions of 24 channels, each core takes its own through both.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::{Fold, Folded};
use crate::cut::can_share_a_task;
use crate::network::{Network, NodeId, StreamId};

/// The network with the strands that keep state dealt out to about `count` regions. `None` if it has none.
/// The folds must not have been interleaved yet.
pub(crate) fn strands(folded: &Folded, count: usize) -> Option<Network> {
    let network = &*folded.network;
    let wide = folded.folds.iter().filter(|it| it.members.len() > 1 && can_share_a_task(it)).collect_vec();
    let accesses = || {
        let members = wide.iter().flat_map(|fold| &fold.members);
        members.flat_map(|&node| network.nodes[node].ports.iter().map(move |access| (node, access)))
    };
    // A stream that they only read, or only write, ties none of them together.
    let mut ends: IndexVec<StreamId, [Option<NodeId>; 2]> = index_vec![[None; 2]; network.streams.len()];
    accesses().for_each(|(node, access)| ends[access.stream][usize::from(access.writes)] = Some(node));
    let mut strands = UnionFind::new(network.nodes.len());
    for (node, access) in accesses() {
        if let [Some(_), Some(writer)] = ends[access.stream] {
            strands.union(node.index(), writer.index());
        }
    }
    let mut cables = strands.clone();
    for (one, other) in wide.iter().flat_map(|fold| fold.members.iter().tuple_windows()) {
        cables.union(one.index(), other.index());
    }

    let cable_of = |fold: &&Fold| cables.find(fold.members[0].index());
    let (mut regions, mut next) = (vec![0; network.nodes.len()], 1);
    for folds in
        wide.iter().copied().sorted_by_key(cable_of).collect_vec().chunk_by(|a, b| cable_of(a) == cable_of(b))
    {
        let is_serial = |fold: &&Fold| !fold.stateless || fold.reaches.iter().any(|reach| reach.feedback);
        let own = folds.iter().flat_map(|fold| &fold.members).map(|it| strands.find(it.index()));
        let own = own.unique().collect_vec();
        // One fold is divided by the cut.
        if folds.len() > 1 && own.len() > 1 && folds.iter().any(is_serial) {
            for part in own.chunks(own.len().div_ceil(count)) {
                part.iter().for_each(|&strand| regions[strand] = next);
                next += 1;
            }
        }
    }
    (next > 1).then(|| {
        let mut network = network.clone();
        network
            .nodes
            .iter_mut_enumerated()
            .for_each(|(id, node)| node.region = regions[strands.find(id.index())]);
        network
    })
}
