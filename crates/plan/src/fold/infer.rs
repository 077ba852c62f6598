//! Finds what holds of a fold's state and of the tokens on its links, and gives it a body that makes use of that.
//!
//! An oscillator's phase follows from the number of its cycle, so the oscillator has no state after all. A filter
//! behind an Upsample skips the zeros. The values that a producer can write narrow its consumers' arithmetic.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use num_integer::Integer;
use sigmac_kernel::walk::written;
use sigmac_kernel::{Kernel, Storage, Values};
use sigmac_lanes::body::{self, Stuffing};
use sigmac_lanes::simplify;

use super::body::{make_constant, promise_fields, promise_inputs};
use super::{FoldId, Folded, Form, RingId, declarations};
use crate::network::{Cycles, Shape};

/// So that compile time and code don't grow with the graph.
const MOST_EXAMINED: usize = 256;
const MOST_OWN_BODIES: usize = 64;
const SPARE_UPDATES: usize = 1 << 21;

pub(crate) fn infer(folded: &mut Folded, cycles: &Cycles) {
    // By ring: what the writers so far have found, and how many they are.
    let mut found = BTreeMap::<RingId, (Option<Values>, usize)>::new();
    // By fold and port: the only token of a cycle that may be other than zero.
    let mut live = BTreeMap::new();
    let (mut examined, mut own_bodies, mut spare) = (0, 0, SPARE_UPDATES);
    // Folds are in order of depth.
    for id in folded.folds.indices() {
        let fold = &folded.folds[id];
        let values = match fold.form {
            Form::Copy => vec![None, folded.bundles[fold.reaches[0].ring].values],
            Form::Kernel if examined < MOST_EXAMINED => {
                examined += 1;
                let mut kernel = folded.body(id);
                if own_bodies < MOST_OWN_BODIES
                    && (shed_state(folded, id, &mut kernel, &mut spare)
                        | skip_zeros(folded, id, &mut kernel, &live, cycles))
                {
                    folded.folds[id].body = Some(Rc::new(kernel.clone()));
                    own_bodies += 1;
                }
                promise_inputs(folded, id, &mut kernel);
                promise_fields(folded, id, &mut kernel);
                let node = &folded.network.nodes[folded.folds[id].members[0]];
                let (stored, mut values) = (body::stored_values(&kernel), vec![None; node.ports.len()]);
                for (declaration, ports) in (0..).zip(declarations(folded.program, node)) {
                    values[ports.clone()].fill(stored.get(&declaration).copied());
                    if ports.len() == 1
                        && node.ports[ports.start].writes
                        && node.ports[ports.start].tokens > 1
                    {
                        live.extend(
                            body::only_live_token(&kernel, declaration).map(|it| ((id, ports.start), it)),
                        );
                    }
                }
                values
            }
            _ => continue,
        };
        let outputs = folded.folds[id].reaches.iter().zip(values).filter(|(reach, _)| reach.writes);
        for (ring, values) in outputs.map(|(reach, values)| (reach.ring, values)).into_group_map() {
            let (all, writers) = found.entry(ring).or_insert((values[0], 0));
            (*all, *writers) = (values.into_iter().fold(*all, union), *writers + 1);
            if *writers == folded.bundles[ring].writers.len() && folded.starts_as_zero(ring) {
                folded.bundles[ring].values = *all;
            }
        }
    }
}

fn union(one: Option<Values>, other: Option<Values>) -> Option<Values> {
    let (one, other) = one.zip(other).filter(|(one, other)| one.scalar == other.scalar)?;
    Values::new(one.scalar, one.range().union(other.range()))
}

/// The distinct values that the members' field has when the first cycle starts, if no code sets it before.
fn initial_values(folded: &Folded, id: FoldId, field: u32) -> Option<Vec<Vec<u8>>> {
    let (program, members) = (folded.program, &folded.folds[id].members);
    let instances = || members.iter().filter_map(|&member| folded.instance(member));
    let code = program.code_of(instances().next()?)?;
    let variants = instances().map(|instance| program.graph.instances[instance].variant).unique();
    let is_set = code.written_fields[field as usize] && (code.init.is_some() || code.relocate.is_some());
    (!is_set && !program.record_of(instances().next()?).varies(field))
        .then(|| variants.map(|variant| program.records[variant].field_bytes(field)).unique().collect())
}

fn writes_field(kernel: &Kernel, test: impl Fn(u32) -> bool) -> bool {
    let mut memories = written(&kernel.body).into_iter();
    memories.any(|memory| matches!(kernel.memories[memory].storage, Storage::Field { index } if test(index)))
}

/// Returns whether it changed the kernel.
fn shed_state(folded: &mut Folded, id: FoldId, kernel: &mut Kernel, spare: &mut usize) -> bool {
    let instance = folded.instance(folded.folds[id].members[0]).expect("kernels are of instances");
    // A `fini` may look at the state.
    if folded.folds[id].stateless || folded.program.code_of(instance).is_some_and(|code| code.fini.is_some())
    {
        return false;
    }
    let (before, fields) = (kernel.clone(), &folded.program.record_of(instance).fields);
    body::localise_fields(kernel, &|field| {
        (fields[field as usize].end - fields[field as usize].start) as i64
    });
    let varies = |field| folded.program.record_of(instance).varies(field);
    body::close_state(kernel, &|field| initial_values(folded, id, field), &varies, spare);
    if *kernel == before {
        return false;
    }
    let is_written: Vec<_> =
        (0..fields.len() as u32).map(|field| writes_field(kernel, |it| it == field)).collect();
    make_constant(kernel, |field| {
        initial_values(folded, id, field)
            .filter(|_| !is_written[field as usize])?
            .into_iter()
            .exactly_one()
            .ok()
    });
    simplify(kernel);
    body::sink_locals(kernel);
    folded.folds[id].stateless = !is_written.contains(&true);
    true
}

/// Returns whether it changed the kernel. A step then takes whole periods, so that each firing has its own phase.
fn skip_zeros(
    folded: &mut Folded,
    id: FoldId,
    kernel: &mut Kernel,
    live: &BTreeMap<(FoldId, usize), i64>,
    cycles: &Cycles,
) -> bool {
    let (first, before) = (folded.folds[id].members[0], kernel.clone());
    let (mut changed, mut whole) = (false, folded.folds[id].cycles);
    for (declaration, ports) in (0..).zip(declarations(folded.program, &folded.network.nodes[first])) {
        let constant =
            |field| initial_values(folded, id, field).filter(|_| !writes_field(&before, |it| it == field));
        if ports.len() == 1
            && let Some(stuffing) = stuffing(folded, id, declaration, ports.start, live)
            && body::skip_zeros(kernel, &stuffing, &constant)
        {
            (changed, whole) = (true, whole.lcm(&(stuffing.period / stuffing.period.gcd(&stuffing.tokens))));
        }
    }
    if changed && folded.is_free(id, cycles) {
        folded.lengthen_steps(id, whole);
    }
    if changed {
        simplify(kernel);
    }
    changed
}

fn stuffing(
    folded: &Folded,
    id: FoldId,
    declaration: u32,
    port: usize,
    live: &BTreeMap<(FoldId, usize), i64>,
) -> Option<Stuffing> {
    let (fold, network) = (&folded.folds[id], &folded.network);
    let (ring, access) = (fold.reaches[port].ring, folded.access(fold.members[0], port));
    let [writer] = folded.bundles[ring].writers[..] else { return None };
    let written = folded.folds[writer]
        .reaches
        .iter()
        .positions(|it| it.writes && it.ring == ring)
        .exactly_one()
        .ok()?;
    let (live, output) =
        (live.get(&(writer, written))?, folded.access(folded.folds[writer].members[0], written));
    let is_whole = |shape| network.shapes[shape] == Shape::contiguous();
    (!access.writes && is_whole(access.shape) && is_whole(output.shape) && folded.starts_as_zero(ring))
        .then_some(())?;
    let (period, accesses) = (output.tokens, fold.members.iter().map(|&member| folded.access(member, port)));
    let live = accesses.map(|it| (live - it.offset + it.window).rem_euclid(period)).all_equal_value().ok()?;
    Some(Stuffing { declaration, period, live, tokens: access.tokens })
}
