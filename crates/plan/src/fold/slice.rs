//! Cuts a stateless fold's step into finer ones, so that a frame passes through the cache in strips.
//!
//! 1,080 row filters that fire once become one that fires 1,080 times. Column filters whose body is a loop down the
//! column make one pass of it in a step: they read the rows around it and write one.

use sigmac_kernel::build;
use sigmac_kernel::range::passes;
use sigmac_kernel::walk;
use sigmac_kernel::{Kernel, Loop, Statement, Storage};
use sigmac_lanes::{footprints, is_independent};

use super::{Fold, FoldId, Folded, Form, Reach, Slice, declarations, specialise};
use crate::network::{Cycle, Cycles};

/// A step of fewer bytes is in the cache anyway, and keeps the loops that its agent wrote.
pub(super) const LARGE_STEP_BYTES: f64 = 32.0 * 1024.0;
/// How many steps' tokens a finer step may look at.
const WIDEST_STENCIL: i64 = 64;

pub(crate) fn slice(folded: &mut Folded, cycles: &Cycles) {
    for id in folded.folds.indices() {
        let fold = &folded.folds[id];
        // A slice looks ahead to the end of its iteration, which a cycle may not be able to fill.
        let free =
            |&member| folded.instance(member).is_none_or(|instance| cycles.of[instance] == Cycle::Free);
        let generated = matches!(fold.form, Form::Kernel | Form::Opaque);
        if !generated
            || !fold.stateless
            || fold.cycles > 1
            || fold.reaches.iter().any(|reach| reach.feedback)
            || !fold.members.iter().all(free)
        {
            continue;
        }
        let large = folded.traffic(id) / fold.steps as f64 > LARGE_STEP_BYTES;
        let sliced = by_members(folded, id, large).or_else(|| by_passes(folded, fold).filter(|_| large));
        if let Some((slice, count, reaches)) = sliced {
            let fold = &mut folded.folds[id];
            (fold.slice, fold.steps, fold.reaches) = (slice, fold.steps * count, reaches);
        }
    }
}

/// Whether each of `count` finer steps writes only its own positions, and reads near them.
fn are_local(folded: &Folded, fold: &Fold, count: i64, reaches: &[Reach]) -> bool {
    reaches.iter().all(|reach| {
        let stride = folded.stride(reach.ring, fold.steps) / count;
        if reach.writes {
            reach.low >= 0 && reach.high <= stride
        } else {
            reach.high - reach.low <= WIDEST_STENCIL.min(count / 2).max(1) * stride
        }
    })
}

fn by_members(folded: &Folded, id: FoldId, large: bool) -> Option<(Slice, i64, Vec<Reach>)> {
    let fold = &folded.folds[id];
    let members = &fold.members;
    let variant =
        |&member| folded.instance(member).map(|instance| folded.program.graph.instances[instance].variant);
    if fold.reaches.is_empty()
        || !(large || members.iter().all(|member| variant(member) == variant(&members[0])))
    {
        return None;
    }
    let rows = folded.rows(id);
    let mut sizes = [1].into_iter().chain(rows).filter(|&inner| inner < members.len() as i64);
    sizes.find_map(|inner| {
        let count = members.len() as i64 / inner;
        let follows = |port: usize| {
            let stride = folded.stride(fold.reaches[port].ring, fold.steps);
            members.iter().zip(&members[inner as usize..]).all(|(&earlier, &later)| {
                let (earlier, later) = (folded.access(earlier, port), folded.access(later, port));
                earlier.stream == later.stream && (later.offset - earlier.offset) * count == stride
            })
        };
        let reaches = folded.reaches(&members[..inner as usize], 1);
        ((0..reaches.len()).all(follows) && are_local(folded, fold, count, &reaches)).then_some((
            Slice::Members { inner },
            count,
            reaches,
        ))
    })
}

/// The body's last statement, if that is a loop from 0 and those before it only set variables from constants and fields.
fn only_loop(kernel: &Kernel) -> Option<&Loop> {
    let (Statement::For(each), before) = kernel.body.split_last()? else { return None };
    let mut on_ports = false;
    walk::each_access(before, &mut |place, _, _| on_ports |= place.token.is_some());
    let plain = before.iter().all(|statement| matches!(statement, Statement::Assign(..)));
    (plain && !on_ports && each.step == 1 && build::as_integer(&each.start) == Some(0)).then_some(each)
}

fn by_passes(folded: &Folded, fold: &Fold) -> Option<(Slice, i64, Vec<Reach>)> {
    let kernel = specialise(folded, &fold.members, |_, _| true).filter(|_| fold.form == Form::Kernel)?;
    let each = only_loop(&kernel).filter(|each| is_independent(&kernel, each))?;
    let count = passes(each).filter(|&count| count > 1)?;
    let node = &folded.network.nodes[fold.members[0]];
    let ports = declarations(folded.program, node);
    if !ports.iter().all(|ports| folded.are_alike(fold.members[0], ports.clone())) {
        return None;
    }
    let mut tokens = vec![None; node.ports.len()];
    for ((memory, writes), footprint) in footprints(each) {
        let Storage::Port { declaration } = kernel.memories[memory].storage else { continue };
        let footprint = footprint?;
        for port in ports[declaration as usize].clone() {
            let access = &node.ports[port];
            if footprint.coefficient * count != access.tokens || (writes && !access.writes) {
                return None;
            }
            let (low, high) = tokens[port].unwrap_or((footprint.low, footprint.high));
            tokens[port] = Some((low.min(footprint.low), high.max(footprint.high)));
        }
    }
    let mut reaches = fold.reaches.clone();
    for (port, reach) in reaches.iter_mut().enumerate() {
        let (access, (low, high)) = (&node.ports[port], tokens[port]?);
        let shape = &folded.network.shapes[access.shape];
        if shape.period() > 1 {
            return None;
        }
        reach.low += low * shape.stride;
        reach.high += (high - access.window + 1 - access.tokens) * shape.stride;
    }
    are_local(folded, fold, count, &reaches).then_some((Slice::Passes { count }, count, reaches))
}
