//! Predicts the built program's period and latency from its tasks' costs.

use index_vec::index_vec;
use sigmac_machine::Machine;

use crate::draft::Draft;
use crate::fold::Folded;
use crate::options::Options;
use crate::plan::Kind;

/// In nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prediction {
    pub period: f64,
    /// Of one batch with nothing else under way.
    pub latency: f64,
    /// What a token waits for later ones, besides.
    pub wait: f64,
    /// Of one iteration by itself.
    pub iteration_latency: f64,
    /// How many iterations should be under way.
    pub overlap: i64,
    /// The task that sets the period, unless the cores together do.
    pub bottleneck: Option<crate::fold::FoldId>,
}

/// Multiplies each sweep's estimate by its instances' scales, which count by their work.
pub(crate) fn correct(folded: &Folded, drafts: &mut [Draft], options: &Options) {
    for sweep in drafts.iter_mut().flat_map(|draft| &mut draft.sweeps) {
        let (mut scaled, mut whole) = (0.0, 0.0);
        for &node in sweep.folds.iter().flat_map(|&fold| &folded.folds[fold].members) {
            if let Some(scale) = folded.instance(node).and_then(|instance| options.scales.get(instance)) {
                let work = folded.node_work(node).max(f64::EPSILON);
                (scaled, whole) = (scaled + scale * work, whole + work);
            }
        }
        if whole > 0.0 {
            sweep.nanoseconds *= scaled / whole;
        }
    }
}

/// Of an iteration in full batches, on one core.
pub(crate) fn task_nanoseconds(draft: &Draft, machine: &Machine) -> f64 {
    let overheads = &machine.core.overheads;
    let (steps, runs) = (draft.steps as f64, draft.steps as f64 / draft.batch as f64);
    let recomputed: f64 = draft
        .sweeps
        .iter()
        .map(|it| it.nanoseconds * (it.halo.lag + it.halo.lead) as f64 / draft.batch as f64)
        .sum();
    let is_stream = matches!(draft.kind, Kind::Read(_) | Kind::Write(_));
    let run = overheads.run + if is_stream { overheads.system_call } else { 0.0 };
    let sweeps = steps / draft.tile as f64 * draft.sweeps.len() as f64;
    draft.nanoseconds() + recomputed + machine.nanoseconds(runs * run + sweeps * overheads.sweep)
}

/// For a program that starts its iterations singly, and would be `gain` times as fast with no limit. Iterations that overlap each need
/// buffers of their own, which can't share memory either.
fn overlap(folded: &Folded, gain: f64, cores: u32) -> i64 {
    const WORTHWHILE: f64 = 1.1;
    const MOST_BYTES: f64 = 256.0 * 1024.0 * 1024.0;
    let fitting = MOST_BYTES / folded.bundles.iter().map(|bundle| bundle.bytes()).sum::<f64>();
    // One more evens out the differences between firings.
    if gain >= WORTHWHILE {
        (gain.ceil() + 1.0).min(f64::from(cores) + 1.0).min(fitting).max(1.0) as i64
    } else {
        1
    }
}

pub(crate) fn predict(folded: &Folded, drafts: &[Draft], options: &Options) -> Prediction {
    let (cores, machine) = (options.all_cores(), &options.machine);
    // Times are for a batch, and for an iteration by itself.
    let later = |first: [f64; 2], second: [f64; 2]| [first[0].max(second[0]), first[1].max(second[1])];
    let mut filled = index_vec![[0.0f64; 2]; folded.bundles.len()];
    let mut writer = index_vec![usize::MAX; folded.bundles.len()];
    let (mut total, mut latency, mut slowest) = (0.0, [0.0f64; 2], (0.0, None));
    // When an iteration by itself lets the next one start.
    let (mut in_a_tick, mut admission) = (0.0, 0.0f64);
    for (index, draft) in drafts.iter().enumerate() {
        let (runs, mut time) = (draft.steps as f64 / draft.batch as f64, task_nanoseconds(draft, machine));
        let concurrency = (draft.concurrency * draft.shares) as f64;
        let mut start = [0.0f64; 2];
        for sweep in &draft.sweeps {
            let read = sweep.reaches.iter().filter(|reach| !reach.writes && writer[reach.ring] != index);
            start = read
                .clone()
                .filter(|reach| !reach.feedback)
                .map(|reach| filled[reach.ring])
                .fold(start, later);
            let traffic: f64 = sweep.folds.iter().map(|&fold| folded.traffic(fold)).sum();
            let shared = traffic.min(read.map(|reach| folded.bundles[reach.ring].bytes()).sum());
            time += if cores > 1 && !matches!(draft.kind, Kind::Write(_)) {
                machine.nanoseconds(shared * machine.core.overheads.shared_byte)
            } else {
                0.0
            };
            sweep.reaches.iter().filter(|reach| reach.writes).for_each(|reach| writer[reach.ring] = index);
        }
        // A tick, or an iteration, is through a task when the runs that hold it are.
        let ticks = if draft.clock.is_some() { draft.ticks } else { draft.steps } as f64;
        let end = [
            start[0] + time / runs.min(concurrency * ticks),
            start[1] + time / runs.min(concurrency).max(1.0),
        ];
        in_a_tick += time / ticks;
        let members = draft.folds().flat_map(|fold| &folded.folds[fold].members);
        if members.filter_map(|&node| folded.instance(node)).any(|it| folded.program.leads(it)) {
            admission = admission.max(end[1]);
        }
        draft
            .reaches()
            .filter(|reach| reach.writes)
            .for_each(|reach| filled[reach.ring] = later(filled[reach.ring], end));
        (total, latency) = (total + time, later(latency, end));
        if time / concurrency > slowest.0 {
            slowest = (
                time / concurrency,
                draft.folds().max_by(|&a, &b| folded.work(a).total_cmp(&folded.work(b))),
            );
        }
    }
    let shared = total / f64::from(cores);
    let least = shared.max(slowest.0).max(admission);
    let overlap = match folded.program.starts_iterations_singly() {
        true => overlap(folded, latency[1] / least, cores),
        false => i64::MAX,
    };
    Prediction {
        period: least.max(latency[1] / overlap as f64),
        overlap,
        latency: latency[0].max(in_a_tick / f64::from(cores)),
        wait: 0.0,
        iteration_latency: latency[1].max(shared),
        bottleneck: slowest.1.filter(|_| slowest.0 > shared),
    }
}
