//! Lays a ring's planes out as the frame around them is, so that a chain of agents on each row or column runs as if
//! there were a Join and a Split between them.
//!
//! Between two agents per column, the columns' tokens alternate, and lanes load them side by side. Between two agents
//! per row, whole rows follow each other, and can be sliced.

use std::rc::Rc;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::slice::LARGE_STEP_BYTES;
use super::{Fold, FoldId, Folded, Form, Reach, RingId};
use crate::cut::common_steps;
use crate::network::{Access, Cycles, Shape, ShapeId, StreamId};

/// Fewer members would not fill a vector.
const FEWEST_LANES: usize = 4;
/// A larger token is a row or a block, whose own elements are the lanes.
const WIDEST_LANE_BYTES: i64 = 16;
const FEWEST_ROWS: i64 = 8;

pub(crate) fn interleave(folded: &mut Folded, cycles: &Cycles) {
    match_rows(folded, cycles);
    let mut shapes: FxHashMap<_, _> =
        folded.network.shapes.iter_enumerated().map(|(id, it)| (it.clone(), id)).collect();
    // Writers come in order of depth, so a layout carries on down a chain.
    let written = folded.folds.iter().flat_map(|fold| &fold.reaches).filter(|reach| reach.writes);
    for ring in written.map(|reach| reach.ring).unique().collect_vec() {
        if let Some((run, order)) = choose(folded, ring) {
            merge(folded, ring, run, &order, &mut shapes);
        }
    }
}

fn users<'a>(folded: &'a Folded, ring: RingId) -> impl Iterator<Item = FoldId> + Clone + 'a {
    folded.bundles[ring].writers.iter().chain(&folded.bundles[ring].readers).copied()
}

/// Where each of many rows has a chain of its own, an agent that takes single tokens makes a row of them in a step.
fn match_rows(folded: &mut Folded, cycles: &Cycles) {
    let mut chains = UnionFind::new(folded.folds.len());
    let rings =
        folded.bundles.indices().filter(|&ring| folded.bundles[ring].planes() >= FEWEST_ROWS).collect_vec();
    for (one, other) in rings.iter().flat_map(|&ring| users(folded, ring).tuple_windows()) {
        chains.union(one.index(), other.index());
    }
    let chain_of = |ring: &RingId| users(folded, *ring).next().map(|fold| chains.find(fold.index()));
    for rings in rings.into_iter().into_group_map_by(chain_of).into_values() {
        let folds = rings.iter().flat_map(|&ring| users(folded, ring)).unique().collect_vec();
        let steps = common_steps(folded, &folds);
        let has_rows = |&ring: &RingId| {
            let has_columns =
                users(folded, ring).any(|fold| wants_columns(folded, &folded.folds[fold], ring));
            !has_columns && are_rows(folded, ring, steps)
        };
        if folds.iter().all(|&fold| folded.is_free(fold, cycles)) && rings.iter().all(has_rows) {
            for fold in folds {
                folded.lengthen_steps(fold, folded.folds[fold].cycles * folded.folds[fold].steps / steps);
            }
        }
    }
}

/// Whether slices could take the planes one after the other, with so many steps in an iteration.
fn are_rows(folded: &Folded, ring: RingId, steps: i64) -> bool {
    let bundle = &folded.bundles[ring];
    let row_bytes = (folded.stride(ring, steps.max(1)) * bundle.token_bytes) as f64;
    let is_sliceable = |id: FoldId| {
        let fold = &folded.folds[id];
        let stays = |it: &Reach| it.low >= 0 && it.high <= folded.stride(ring, fold.steps) && !it.feedback;
        fold.stateless
            && matches!(fold.form, Form::Kernel | Form::Copy | Form::Opaque)
            && fold.reaches.iter().filter(|reach| reach.ring == ring).all(stays)
    };
    // A few planes of whole frames are sliced each by itself.
    let longest = LARGE_STEP_BYTES * bundle.planes().clamp(4, 16) as f64;
    row_bytes * bundle.planes() as f64 > LARGE_STEP_BYTES
        && row_bytes <= longest
        && users(folded, ring).all(is_sliceable)
        && folded.starts_as_zero(ring)
}

/// How many positions of a plane stay together, and the order of the planes.
fn choose(folded: &Folded, ring: RingId) -> Option<(i64, Vec<StreamId>)> {
    let bundle = &folded.bundles[ring];
    let users = || users(folded, ring).map(|fold| &folded.folds[fold]);
    if bundle.planes() == 1 || !folded.starts_as_zero(ring) {
        return None;
    }
    if users().all(|fold| matches!(fold.form, Form::Kernel | Form::Copy))
        && users().any(|fold| wants_columns(folded, fold, ring))
        && users().all(|fold| is_in_step(folded, fold, ring))
    {
        return Some((1, bundle.streams.clone()));
    }
    let steps =
        users().map(|fold| fold.steps).all_equal_value().ok().filter(|&it| are_rows(folded, ring, it))?;
    let members = bundle.writers.iter().flat_map(|&fold| &folded.folds[fold].members);
    let streams = members.flat_map(|&member| &folded.network.nodes[member].ports).map(|access| access.stream);
    Some((
        folded.stride(ring, steps),
        streams.filter(|&stream| folded.homes[stream].ring == ring).unique().collect(),
    ))
}

/// Whether the members are at the same position of their planes. With delays of their own, they would be no neighbours.
fn is_in_step(folded: &Folded, fold: &Fold, ring: RingId) -> bool {
    let start = |member, port| folded.access(member, port).offset - folded.access(member, port).window;
    let ports = fold.reaches.iter().positions(|reach| reach.ring == ring);
    { ports }.all(|port| fold.members.iter().map(|&member| start(member, port)).all_equal())
}

/// Whether the fold's lanes are likely to be members that each have a plane of the ring: their tokens are neighbours on
/// another port, or each step needs the tokens of the one before.
fn wants_columns(folded: &Folded, fold: &Fold, ring: RingId) -> bool {
    let are_neighbours = |port: usize| {
        let accesses = fold.members[..FEWEST_LANES].iter().map(|&member| folded.access(member, port));
        folded.bundles[fold.reaches[port].ring].token_bytes <= WIDEST_LANE_BYTES
            && accesses
                .tuple_windows()
                .all(|(left, right)| left.stream == right.stream && left.offset + 1 == right.offset)
    };
    let have_planes = |port: usize| {
        fold.reaches[port].ring == ring
            && fold.members[..FEWEST_LANES].iter().map(|&it| folded.access(it, port).stream).all_unique()
    };
    let is_tight = |reach: &Reach| {
        reach.feedback && -reach.high < FEWEST_LANES as i64 * folded.stride(reach.ring, fold.steps)
    };
    let mut ports = 0..fold.reaches.len();
    fold.members.len() >= FEWEST_LANES
        && ports.clone().any(have_planes)
        && (ports.any(are_neighbours) || fold.reaches.iter().any(is_tight))
}

fn merge(
    folded: &mut Folded,
    ring: RingId,
    run: i64,
    order: &[StreamId],
    shapes: &mut FxHashMap<Shape, ShapeId>,
) {
    let bundle = &mut folded.bundles[ring];
    let (planes, merged) = (bundle.planes(), bundle.streams[0]);
    let plane_of: FxHashMap<_, _> = order.iter().copied().zip(0..).collect();
    (bundle.streams, bundle.tokens) = (vec![merged], bundle.tokens * planes);
    let users = bundle.writers.iter().chain(&bundle.readers).copied().unique().collect_vec();
    let network = Rc::make_mut(&mut folded.network);
    network.streams[merged].tokens *= planes;
    let links = order.iter().map(|&stream| network.streams[stream].link).collect();
    network.interleaved.insert(merged, (run, links));
    for fold in users.iter().map(|&fold| &folded.folds[fold]) {
        let mut new_shapes = FxHashMap::default();
        for &member in &fold.members {
            for access in &mut network.nodes[member].ports {
                let Some(&plane) = plane_of.get(&access.stream) else { continue };
                let shape = *new_shapes.entry((access.shape, access.tokens)).or_insert_with(|| {
                    let shape =
                        network.shapes[access.shape].interleaved(run, access.tokens * fold.cycles, planes);
                    *shapes.entry(shape).or_insert_with_key(|shape| network.shapes.push(shape.clone()))
                });
                let offset = if run == 1 { access.offset * planes } else { access.offset } + plane * run;
                *access = Access { stream: merged, shape, offset, ..*access };
            }
        }
    }
    for fold in users {
        folded.folds[fold].reaches = folded.reaches(&folded.folds[fold].members, folded.folds[fold].cycles);
    }
}
