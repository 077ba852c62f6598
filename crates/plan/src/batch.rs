//! Chooses each task's tile and batch: tiles that stay in the first cache, and batches long enough to hide the scheduler.

use index_vec::{IndexVec, index_vec};
use num_integer::Integer;

use crate::draft::Draft;
use crate::fold::{Folded, RingId};
use crate::options::Options;
use crate::plan::Kind;

/// A longer run would gain nothing, and balance worse.
const LONGEST_RUN_NANOSECONDS: f64 = 1e6;
/// A run is at least this many times the steps that it recomputes.
const RUN_PER_HALO: i64 = 12;
/// For the batches of all tasks together, and for the runs that one task has under way.
const ALL_BATCH_BYTES: f64 = 16.0 * 1024.0 * 1024.0;
const MOST_CONCURRENT_BYTES: f64 = 1024.0 * 1024.0 * 1024.0;
/// In an iteration, where the cores wait for each other at its end.
const RUNS_PER_CORE: i64 = 16;
/// Of a cluster's memory. Rings hold a few times what is under way, and code and tables need room too.
const MEMORY_FOR_RUNS: f64 = 0.125;
/// Estimates of called code take each branch's worst case, and are often this many times too long. Within that doubt,
/// they cut an iteration into no more runs than below.
const DOUBT: f64 = 32.0;
const MOST_GUESSED_RUNS_PER_CORE: i64 = 4;
const MOST_STEPS: f64 = 1_048_576.0;

#[derive(Clone, Copy)]
struct Limits {
    cores: i64,
    tile_bytes: f64,
    batch_bytes: f64,
    /// What a run may move at most, so that those of all of a cluster's cores and tasks fit its memory.
    fitting_bytes: f64,
    /// Of one run.
    most_iterations: f64,
    starts_iterations_singly: bool,
    is_measured: bool,
}

/// How long a run may be. A token waits for about a run of each task on its way, and of each core.
pub(crate) fn iterations_within(latency: f64, drafts: &[Draft]) -> f64 {
    latency / (3.0 * drafts.iter().map(Draft::nanoseconds).sum::<f64>().max(1.0))
}

pub(crate) fn batch(folded: &Folded, drafts: &mut [Draft], options: &Options, batch_bytes: u64) {
    let cores = i64::from(options.cores);
    let most_iterations =
        options.max_latency.map_or(f64::INFINITY, |latency| iterations_within(latency, drafts));
    let batch_bytes = (batch_bytes as f64).min(ALL_BATCH_BYTES / drafts.len() as f64);
    let clusters = options.clusters.map_or(1.0, |clusters| clusters.count.into());
    let runs = drafts.iter().map(|draft| draft.shares * if draft.kind == Kind::Parallel { cores } else { 1 });
    let fitting_bytes = MEMORY_FOR_RUNS * options.memory_bytes() * clusters / runs.sum::<i64>() as f64;
    let limits = Limits {
        cores,
        tile_bytes: options.tuning.tile_bytes as f64,
        batch_bytes: batch_bytes.min(fitting_bytes),
        fitting_bytes,
        most_iterations,
        starts_iterations_singly: folded.program.starts_iterations_singly(),
        is_measured: options.measured,
    };
    let mut users: IndexVec<RingId, Vec<usize>> = index_vec![Vec::new(); folded.bundles.len()];
    for (index, draft) in drafts.iter().enumerate() {
        for reach in draft.reaches() {
            if users[reach.ring].last() != Some(&index) {
                users[reach.ring].push(index);
            }
        }
    }
    let is_stream = |draft: &Draft| matches!(draft.kind, Kind::Read(_) | Kind::Write(_));
    // In a dynamic graph, what an instance moves for each token of its neighbours is not known.
    let has_batches = |draft: &Draft| {
        !(is_stream(draft) || (folded.network.dynamic && matches!(draft.kind, Kind::Transitions(_))))
    };
    for draft in drafts.iter_mut().filter(|draft| has_batches(draft)) {
        size(folded, draft, limits, |ring| users[ring].len() > 1);
    }
    for index in 0..drafts.len() {
        if is_stream(&drafts[index]) {
            let ring = drafts[index].sweeps[0].reaches[0].ring;
            let neighbours =
                users[ring].iter().map(|&user| &drafts[user]).filter(|&draft| has_batches(draft));
            let neighbours: Vec<_> = neighbours.map(|draft| Neighbour::of(draft, ring)).collect();
            size_stream(folded, &mut drafts[index], &neighbours, limits);
        }
    }
}

fn size(folded: &Folded, draft: &mut Draft, limits: Limits, is_shared: impl Fn(RingId) -> bool) {
    let steps = draft.steps as f64;
    let bytes = |sweep: &crate::draft::DraftSweep, only_shared: bool| {
        let rings =
            sweep.reaches.iter().map(|reach| reach.ring).filter(|&ring| !only_shared || is_shared(ring));
        let traffic: f64 = sweep.folds.iter().map(|&fold| folded.traffic(fold)).sum();
        // Where a task has only its share of a ring, a step still takes room for all of it.
        let room: f64 = rings.map(|ring| folded.bundles[ring].bytes()).sum();
        (if only_shared { room } else { room.min(traffic) }) / steps
    };
    let sweep_bytes = draft.sweeps.iter().map(|sweep| bytes(sweep, false)).fold(1.0, f64::max);
    let shared_bytes = draft.sweeps.iter().map(|sweep| bytes(sweep, true)).sum::<f64>().max(1.0);
    let nests = draft.sweeps.iter().filter_map(|sweep| sweep.nest.as_ref());
    let unit = nests.fold(1, |unit, nest| {
        unit.lcm(&(nest.preferred_steps / nest.preferred_steps.gcd(&(nest.layout.steps / draft.steps))))
    });

    let most_iterations = match (limits.starts_iterations_singly, &draft.kind) {
        (false, _) => limits.most_iterations,
        (true, Kind::Parallel) => 1.0 / (RUNS_PER_CORE * limits.cores) as f64,
        (true, _) => 1.0,
    };
    let longest = (most_iterations * steps).clamp(1.0, MOST_STEPS);
    let mut in_time = LONGEST_RUN_NANOSECONDS * steps / draft.nanoseconds().max(1.0);
    if !limits.is_measured && draft.folds().any(|fold| folded.folds[fold].form.is_called()) {
        in_time =
            (steps / (MOST_GUESSED_RUNS_PER_CORE * limits.cores) as f64).clamp(in_time, DOUBT * in_time);
    }
    let wanted = (limits.batch_bytes / shared_bytes).min(in_time);
    let wanted = (wanted as i64)
        .max((RUN_PER_HALO * draft.halo_steps()).min((limits.fitting_bytes / shared_bytes) as i64))
        .max(if limits.batch_bytes > 0.0 { unit } else { 1 })
        .min(longest as i64);
    let tile = if draft.sweeps.len() == 1 {
        wanted
    } else {
        ((limits.tile_bytes / sweep_bytes) as i64).max(unit).min(wanted)
    };
    // Powers of two let neighbours' tiles, and so the ends of their laps, coincide.
    let tile = tile.min(draft.longest_tile);
    draft.tile = if tile >= unit { unit << (tile / unit).ilog2() } else { tile };
    draft.batch = draft.tile << (wanted / draft.tile).ilog2();
    if draft.kind == Kind::Parallel {
        draft.concurrency =
            limits.cores.min((MOST_CONCURRENT_BYTES / (shared_bytes * draft.batch as f64)) as i64).max(1);
    }
}

/// A task on a stream's ring.
#[derive(Clone, Copy)]
struct Neighbour {
    steps: i64,
    /// How often in an iteration it moves on in the ring.
    moves: i64,
    tile: i64,
    batch: i64,
    /// The steps in a tick of its clock.
    tick: i64,
}

impl Neighbour {
    fn of(draft: &Draft, ring: RingId) -> Self {
        let tick = if draft.clock.is_some() { draft.steps / draft.ticks } else { 1 };
        let reaches = draft.reaches().filter(|reach| reach.ring == ring);
        let moves = reaches.fold(0, |moves, reach| moves.gcd(&(draft.steps / reach.period(draft.steps))));
        Self { steps: draft.steps, moves, tile: draft.tile, batch: draft.batch, tick }
    }
}

/// A stream moves what its neighbours move in a run.
fn size_stream(folded: &Folded, draft: &mut Draft, neighbours: &[Neighbour], limits: Limits) {
    let reach = &mut draft.sweeps[0].reaches[0];
    let bundle = &folded.bundles[reach.ring];
    if matches!(draft.kind, Kind::Write(_)) && bundle.tokens > 0 && !folded.network.dynamic {
        // What is finished goes out, without waiting for the rest of its frame.
        draft.steps = neighbours.iter().fold(draft.steps, |steps, it| steps.lcm(&it.moves));
        reach.high = reach.low + bundle.tokens / draft.steps;
    }
    let own =
        |steps: i64, count: i64| ((count as f64 * draft.steps as f64 / steps as f64).ceil() as i64).max(1);
    let alone = (limits.batch_bytes * draft.steps as f64 / bundle.bytes().max(1.0))
        .min(limits.most_iterations * draft.steps as f64) as i64;
    // Less than a tick of input would let nobody run.
    let least = |it: &Neighbour| if matches!(draft.kind, Kind::Read(_)) { it.tick } else { 1 };
    draft.tile = neighbours.iter().map(|it| own(it.steps, it.tile.max(least(it)))).max().unwrap_or(1);
    let batch = neighbours.iter().map(|it| own(it.steps, it.batch)).max().unwrap_or(alone).max(1);
    draft.batch = Integer::next_multiple_of(&batch, &draft.tile);
}
