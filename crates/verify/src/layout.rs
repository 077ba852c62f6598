//! Checks that what the program's memory holds lies inside it, aligned and apart.
//!
//! Rings in a worker's memory, and any where iterations don't overlap, may take turns at one place, so only running
//! them tells whether they collide.

use std::ops::Range;

use sigmac_graph::InstanceId;
use sigmac_plan::{Ring, RingId};

use crate::work::{Outcome, require};
use crate::{Subject, view};

#[derive(Clone, Copy)]
enum Tenant {
    Ring(RingId),
    Table,
    Record(InstanceId),
}

/// The bytes of all its planes and mirrors.
pub(crate) fn extent(ring: &Ring) -> Range<i64> {
    let last_plane = ring.offset + (ring.planes - 1) * ring.plane_bytes;
    ring.offset - ring.before * ring.token_bytes..last_plane + (ring.slots() + ring.after) * ring.token_bytes
}

pub(crate) fn check(subject: Subject) -> Outcome {
    let (program, plan) = (subject.program, subject.plan);
    let (graph, memory) = (&program.graph, &plan.memory);
    let describe = |tenant: Tenant| match tenant {
        Tenant::Ring(ring) => format!("ring {}", ring.raw()),
        Tenant::Table => "a table".to_owned(),
        Tenant::Record(instance) => format!("the record of `{}`", graph.short_path(instance)),
    };
    for (_, stream, home) in view::streams(plan) {
        let (ring, token) = (&plan.rings[home.ring], &graph.token_types[graph.links[stream.link].token_type]);
        let aligned = |bytes: i64| bytes % token.alignment.max(1) as i64 == 0;
        let fits = ring.token_bytes as u64 == token.bytes && (0..ring.planes).contains(&home.plane);
        let suits = fits && aligned(ring.offset) && aligned(ring.plane_bytes);
        require!(suits, "ring {} does not suit tokens of `{}`", home.ring.raw(), token.name);
    }

    let mut tenants = Vec::new();
    for (id, ring) in plan.rings.iter_enumerated().filter(|(_, ring)| ring.capacity * ring.token_bytes > 0) {
        let (slots, bytes) = (ring.before + ring.capacity + ring.after, extent(ring));
        let holds = ring.before.max(ring.after).max(ring.history) <= ring.capacity;
        require!(holds, "ring {} is smaller than its history or a mirror", id.raw());
        let apart = ring.planes == 1 || ring.plane_bytes >= slots * ring.token_bytes;
        require!(apart, "the planes of ring {} overlap", id.raw());
        let history_bytes = ring.planes * ring.history * ring.token_bytes;
        let inside =
            ring.initial.iter().all(|(at, bytes)| *at >= 0 && at + bytes.len() as i64 <= history_bytes);
        require!(inside, "the initial tokens of ring {} lie outside its history", id.raw());
        if ring.per_worker {
            let inside = bytes.start >= 0 && bytes.end <= memory.scratch;
            require!(inside, "ring {} lies outside a worker's rings", id.raw());
        } else {
            tenants.push((bytes, Tenant::Ring(id)));
        }
    }
    if plan.overlap == 1 {
        tenants.sort_unstable_by_key(|(bytes, _)| bytes.start);
        tenants.dedup_by(|(later, _), (earlier, _)| {
            let overlaps = later.start < earlier.end;
            earlier.end = earlier.end.max(if overlaps { later.end } else { 0 });
            overlaps
        });
    }
    let scratch = plan.nests.iter().map(|nest| nest.compiled.scratch_bytes as i64).max().unwrap_or(0);
    require!(
        memory.scratch + scratch <= memory.worker_bytes,
        "a nest's scratch lies outside a worker's memory"
    );
    tenants.extend(memory.patches.iter().map(|(at, bytes)| (*at..at + bytes.len() as i64, Tenant::Table)));
    for (instance, &offset) in memory.records.iter_enumerated() {
        let Some(offset) = offset else {
            let needed = is_prepared(subject, instance);
            require!(!needed, "`{}` has no record", graph.short_path(instance));
            continue;
        };
        let (record, tenant) = (program.record_of(instance), Tenant::Record(instance));
        require!(offset % record.alignment.max(1) as i64 == 0, "{} is not aligned", describe(tenant));
        tenants.push((offset..offset + record.size as i64, tenant));
    }

    tenants.retain(|(bytes, _)| !bytes.is_empty());
    tenants.sort_unstable_by_key(|(bytes, _)| bytes.start);
    for (bytes, tenant) in &tenants {
        require!(bytes.start >= 0 && bytes.end <= memory.bytes, "{} lies outside memory", describe(*tenant));
    }
    for ((lower, first), (upper, second)) in tenants.iter().zip(tenants.iter().skip(1)) {
        let shared = matches!((*first, *second), (Tenant::Record(first), Tenant::Record(second))
            if lower == upper
                && graph.instances[first].variant == graph.instances[second].variant
                && graph.agent_of(first).state.is_none()
                && !is_prepared(subject, first));
        require!(shared || lower.end <= upper.start, "{} overlaps {}", describe(*first), describe(*second));
    }
    Ok(())
}

/// Whether code outside its firings uses the instance's record.
pub(crate) fn is_prepared(subject: Subject, instance: InstanceId) -> bool {
    let code = subject.program.code_of(instance);
    code.is_some_and(|code| code.relocate.is_some() || code.init.is_some() || code.fini.is_some())
}
