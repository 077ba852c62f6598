//! Cuts a fold's step into finer ones, so that a frame passes through the cache in strips.
//!
//! 1,080 row filters that fire once become one that fires 1,080 times. Column filters whose body is a loop down the
//! column make one pass of it in a step: they read the rows around it and write one. A port whose tokens don't move on
//! evenly, as for one plane of a frame or for a crop, is *anchored*: all the slices reach the whole of the former step.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use sigmac_kernel::range::{Range, passes};
use sigmac_kernel::{Kernel, Loop, MemoryId, Statement, Storage};
use sigmac_lanes::body::{as_one_loop, tokens_of_passes};
use sigmac_lanes::footprints;

use super::{Fold, FoldId, Folded, Form, Reach, Slice, declarations};
use crate::network::Cycles;

/// A step of fewer bytes is in the cache anyway, and keeps the loops that its agent wrote.
pub(super) const LARGE_STEP_BYTES: f64 = 32.0 * 1024.0;
/// How many steps' tokens a finer step may look at.
const WIDEST_STENCIL: i64 = 64;

/// A way to slice a fold.
struct Cut {
    slice: Slice,
    count: i64,
    /// For each port, unless it would have to be anchored.
    reaches: Vec<Option<Reach>>,
    body: Option<Kernel>,
}

pub(crate) fn slice(folded: &mut Folded, cycles: &Cycles) {
    for id in folded.folds.indices() {
        let fold = &folded.folds[id];
        // A slice looks ahead to the end of its iteration, which a cycle may not be able to fill.
        if !matches!(fold.form, Form::Kernel | Form::Opaque | Form::Copy) || !folded.is_free(id, cycles) {
            continue;
        }
        let bytes = folded.traffic(id) / fold.steps as f64;
        let (is_large, may_anchor) = (bytes > LARGE_STEP_BYTES, bytes > folded.oversize_bytes);
        let moving = |cut: &Cut| cut.reaches.iter().flatten().count();
        let merit =
            |cut: &Cut| (moving(cut) > 0 && bytes / cut.count as f64 <= folded.oversize_bytes, moving(cut));
        let is_on_cycle = |reach: &Reach| fold.reaches.iter().any(|it| it.feedback && it.ring == reach.ring);
        let is_usable = |cut: &Cut| {
            let mut ports = cut.reaches.iter().zip(&fold.reaches);
            // Without a port that moves, slices of several members would each jump about their frame.
            let is_ordered =
                moving(cut) > 0 || fold.members.len() == 1 || matches!(cut.slice, Slice::Firings { .. });
            is_ordered && ports.all(|(own, whole)| own.is_some() || (may_anchor && !is_on_cycle(whole)))
        };
        let mut cuts = Vec::new();
        if fold.stateless && (fold.cycles == 1 || is_large || may_anchor) {
            cuts.extend(by_members(folded, id, is_large || may_anchor));
        }
        if cuts.iter().all(|cut| merit(cut) < (true, fold.reaches.len())) {
            cuts.extend(match fold.cycles {
                1 if fold.stateless && (is_large || may_anchor) => by_passes(folded, id),
                2.. if may_anchor => by_firings(folded, fold),
                _ => None,
            });
        }
        let Some(cut) = cuts.into_iter().filter(is_usable).rev().max_by_key(merit) else { continue };
        let fold = &mut folded.folds[id];
        for (whole, own) in fold.reaches.iter_mut().zip(cut.reaches) {
            *whole = own.unwrap_or(Reach { blocks: fold.steps, ..*whole });
        }
        (fold.slice, fold.steps) = (cut.slice, fold.steps * cut.count);
        fold.body = cut.body.map(Rc::new).or(fold.body.take());
    }
}

/// The reach, if each of `count` finer steps writes only its own positions, or reads near them.
fn if_local(folded: &Folded, fold: &Fold, count: i64, reach: Reach) -> Option<Reach> {
    let (stride, rest) = num_integer::div_rem(folded.stride(reach.ring, fold.steps), count);
    let is_local = if reach.writes {
        reach.low >= 0 && reach.high <= stride
    } else {
        reach.high - reach.low <= WIDEST_STENCIL.min(count / 2).max(1) * stride
    };
    // Feedback must stay behind the step that reads it.
    (rest == 0 && is_local && !(reach.feedback && reach.high > 0)).then_some(reach)
}

fn by_firings(folded: &Folded, fold: &Fold) -> Option<Cut> {
    let (network, counts) = (&folded.network, folded.firing_counts(fold));
    let count = *counts.last()?;
    let inner = fold.cycles / count;
    let ports = folded.reaches(&fold.members, inner).into_iter().zip(&network.nodes[fold.members[0]].ports);
    let reaches = ports.map(|(reach, access)| {
        let firings = network.firing_shape(access).1;
        // A window is the same tokens for the next slice, however long it is.
        let window = access.window * network.shapes[access.shape].stride;
        let moves = inner % firings.period() == 0
            && firings.position(inner) * count == folded.stride(reach.ring, fold.steps)
            && if_local(folded, fold, count, Reach { low: reach.low + window, ..reach }).is_some();
        moves.then_some(reach)
    });
    Some(Cut { slice: Slice::Firings { count }, count, reaches: reaches.collect(), body: None })
}

fn by_members(folded: &Folded, id: FoldId, is_large: bool) -> Vec<Cut> {
    let fold = &folded.folds[id];
    let members = &fold.members;
    let variant =
        |&member| folded.instance(member).map(|instance| folded.program.graph.instances[instance].variant);
    if fold.reaches.is_empty()
        || !(is_large || (fold.form != Form::Copy && members.iter().map(variant).all_equal()))
    {
        return Vec::new();
    }
    let cut = |inner: i64| {
        let count = members.len() as i64 / inner;
        let follows = |port: usize| {
            let stride = folded.stride(fold.reaches[port].ring, fold.steps);
            members.iter().zip(&members[inner as usize..]).all(|(&earlier, &later)| {
                let (earlier, later) = (folded.access(earlier, port), folded.access(later, port));
                earlier.stream == later.stream && (later.offset - earlier.offset) * count == stride
            })
        };
        let reaches = folded.reaches(&members[..inner as usize], fold.cycles).into_iter().enumerate();
        let reaches =
            reaches.map(|(port, reach)| if_local(folded, fold, count, reach).filter(|_| follows(port)));
        Cut { slice: Slice::Members { inner }, count, reaches: reaches.collect(), body: None }
    };
    [1].into_iter().chain(folded.rows(id)).filter(|&inner| inner < members.len() as i64).map(cut).collect()
}

/// A pass, and the first and the last token that it may touch.
type Touched = [i64; 3];

/// For each port: enough passes to bound them all. It may be `None` where they touch anything.
fn touched_tokens(kernel: &Kernel, each: &Loop, count: i64) -> BTreeMap<MemoryId, Option<Vec<Touched>>> {
    // Clamps and tables need a look at each pass.
    if let Some(traced) = tokens_of_passes(kernel, each) {
        let touched = |passes: Vec<Option<Range>>| {
            let passes = (0..).zip(passes).filter_map(|(pass, tokens)| Some((pass, tokens?)));
            passes.map(|(pass, it)| Some([pass, it.low.try_into().ok()?, it.high.try_into().ok()?])).collect()
        };
        return traced.into_iter().map(|(memory, passes)| (memory, touched(passes))).collect();
    }
    let mut touched = BTreeMap::<_, Option<Vec<_>>>::new();
    for ((memory, _), footprint) in footprints(each) {
        let ends = footprint.and_then(|it| {
            let moved = it.coefficient.checked_mul(count - 1)?;
            Some([[0, it.low, it.high], [count - 1, moved.checked_add(it.low)?, moved.checked_add(it.high)?]])
        });
        let all = touched.entry(memory).or_insert(Some(Vec::new()));
        *all = all.take().zip(ends).map(|(all, ends)| [all, ends.to_vec()].concat());
    }
    touched
}

fn by_passes(folded: &Folded, id: FoldId) -> Option<Cut> {
    let (fold, network) = (&folded.folds[id], &folded.network);
    let node = &network.nodes[fold.members[0]];
    let ports = declarations(folded.program, node);
    // Other tokens are copied to an array first, all at once.
    let are_in_place = ports.iter().all(|ports| folded.are_alike(fold.members[0], ports.clone()))
        && node.ports.iter().all(|access| network.firing_shape(access).0.len() <= 1)
        && (0..node.ports.len())
            .all(|port| fold.members.iter().map(|&it| folded.access(it, port).window).all_equal());
    let kernel = (fold.form == Form::Kernel && are_in_place).then(|| folded.body(id))?;
    let ports_of = |memory: MemoryId| match kernel.memories[memory].storage {
        Storage::Port { declaration } => ports[declaration as usize].clone(),
        _ => 0..0,
    };
    let outputs = kernel.memories.indices().filter_map(|memory| {
        let access = &node.ports[ports_of(memory).next()?];
        access.writes.then_some((memory, access.tokens))
    });
    let body = as_one_loop(&kernel, &outputs.collect())?;
    let [Statement::For(each)] = &body.body[..] else { unreachable!("it is one loop") };
    let count = passes(each)?;
    let mut reaches = vec![None; node.ports.len()];
    for (memory, touched) in touched_tokens(&body, each, count) {
        for port in ports_of(memory) {
            let (whole, access) = (fold.reaches[port], &node.ports[port]);
            let spacing = network.firing_shape(access).0.first().map_or(0, |dimension| dimension.stride);
            let (stride, last) =
                (folded.stride(whole.ring, fold.steps) / count, access.window + access.tokens - 1);
            let reach = |&[pass, low, high]: &Touched| {
                let is_near = low >= -last && high <= 2 * last;
                is_near.then(|| Reach {
                    low: whole.low + low * spacing - pass * stride,
                    high: whole.high + (high - last) * spacing - pass * stride,
                    ..whole
                })
            };
            let each =
                touched.as_ref().and_then(|passes| passes.iter().map(reach).collect::<Option<Vec<_>>>());
            let all = each.and_then(|each| each.into_iter().reduce(Reach::union));
            let is_even = !access.writes || access.tokens % count == 0;
            reaches[port] = all.filter(|_| is_even).and_then(|all| if_local(folded, fold, count, all));
        }
    }
    // The ports of an array share a pointer.
    for ports in ports {
        if reaches[ports.clone()].contains(&None) {
            reaches[ports].fill(None);
        }
    }
    Some(Cut { slice: Slice::Passes { count }, count, reaches, body: Some(body) })
}
