//! The second run of a profile, as `--reduce auto` builds the program.
//!
//! Fused into vector loops, instances take a part of their own time that can only be estimated. The run's timeline
//! tells by what factor the estimate of each task is off.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::process::Command;
use std::time::Duration;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use sigmac_formats::timings::{without_indices, write_scales};
use sigmac_graph::Role;
use sigmac_plan::Plan;

use crate::commands::bench::Bench;
use crate::driver::{Driver, Loaded, Rates};
use crate::{Result, child};

/// The run is cut or stretched to about this time, within these bytes a stream, and is given up after the patience.
const NANOSECONDS: f64 = 3e8;
const MOST_STREAMED_BYTES: u64 = 128 << 20;
const FEWEST_ITERATIONS: f64 = 8.0;
const PATIENCE: Duration = Duration::from_secs(20);
/// A task's runs are taken in so many spells, whose median sees through a cold start and interruptions.
const SPELLS: usize = 9;
/// A task that worked for less has mostly waited for its pages.
const SHORTEST_NANOSECONDS: f64 = 50_000.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Trace {
    trace_events: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    name: String,
    /// In microseconds. What names a thread has none.
    dur: Option<f64>,
    args: Steps,
}

#[derive(Deserialize)]
struct Steps {
    #[serde(default)]
    first: i64,
    #[serde(default)]
    steps: i64,
}

/// Where nobody can notice a second run: a bench for it, which keeps what `first_run` reads.
pub fn prepare(
    driver: &Driver,
    loaded: &Loaded,
    arguments: &[OsString],
    first_run: &mut Command,
) -> Result<Option<Bench>> {
    let (program, graph) = (&loaded.program, &loaded.program.graph);
    let acts_on_world = program.code.iter().flatten().any(|code| code.may_block || code.setup_uses_world);
    let mut files = child::stream_files(graph, arguments).into_iter().flat_map(fs::metadata);
    let is_live = files.any(|file| !file.is_file() && !is_discarding(&file));
    let moves_console =
        arguments.iter().any(|it| it.to_string_lossy().trim_start_matches("--stream=").starts_with("-="));
    let has_input = graph.agents.iter().any(|agent| reads_console(&agent.role));
    let is_typed = has_input && io::stdin().is_terminal();
    if loaded.rates == Rates::Dynamic || acts_on_world || is_live || moves_console || is_typed {
        return Ok(None);
    }
    let bench = Bench::new(driver, graph, arguments)?;
    if has_input {
        first_run.stdin(bench.overhear_input()?);
    }
    Ok(Some(bench))
}

fn reads_console(role: &Role) -> bool {
    matches!(role, Role::Reader { stream } if stream == "-")
}

fn is_discarding(file: &Metadata) -> bool {
    file.file_type().is_char_device()
        && fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == file.rdev())
}

/// The table `[scale]`, or nothing if the run tells too little.
pub fn measure(driver: &Driver, loaded: &Loaded, mut bench: Bench) -> Result<String> {
    let (checked, graph) = (driver.check(loaded)?, &loaded.program.graph);
    let plan = driver.plan(loaded, &checked, None, &driver.tuning)?;
    let executable = driver.link(|| driver.emit(&loaded.program, &plan))?;

    let (mut iterations, mut read) = ((NANOSECONDS / plan.summary.period).max(FEWEST_ITERATIONS) as u64, 0);
    for (id, link) in graph.links.iter_enumerated() {
        let bytes = checked.repetitions.tokens(graph, id).saturating_mul(graph.token_bytes(id));
        let roles = [link.from.instance, link.to.instance].map(|instance| graph.role(instance));
        if matches!(roles, [Role::Reader { .. }, _] | [_, Role::Writer { .. }]) {
            iterations = iterations.min(MOST_STREAMED_BYTES / bytes.max(1)).max(1);
        }
        read += if reads_console(roles[0]) { bytes } else { 0 };
    }
    // A file with headers is no row of equal records.
    if !loaded.program.formats.keys().any(|&id| reads_console(graph.role(id))) {
        bench.repeat_input(read, iterations)?;
    }
    let trace = bench.path("trace");
    bench.arguments.extend([
        format!("--iterations={iterations}").into(),
        "--trace".into(),
        trace.clone().into(),
    ]);
    let stdout = io::stdout().as_fd().try_clone_to_owned().and_then(|it| File::from(it).metadata());
    let run = if stdout.is_ok_and(|it| is_discarding(&it)) { Bench::time } else { Bench::time_writing };
    // The first run's times stand by themselves, so one that fails on the repeated input loses only the scales.
    let trace = run(&bench, &executable, PATIENCE).ok().flatten().and_then(|_| File::open(trace).ok());
    let Some(trace) = trace.and_then(|file| serde_json::from_reader(BufReader::new(file)).ok()) else {
        return Ok(String::new());
    };

    let (by_name, mut groups) = (scales(&plan, trace), IndexMap::<_, Vec<_>>::new());
    for (task, &scale) in plan.tasks.iter().filter_map(|task| Some((task, by_name.get(&*task.name)?))) {
        for instance in task.nodes().filter_map(|node| plan.network.nodes[node].instance) {
            groups.entry(without_indices(&graph.path(instance))).or_default().push(scale);
        }
    }
    let mean = |(name, scales): (String, Vec<f64>)| (name, scales.iter().sum::<f64>() / scales.len() as f64);
    Ok(if groups.is_empty() {
        String::new()
    } else {
        write_scales(&groups.into_iter().map(mean).collect_vec())
    })
}

/// By the tasks' names: measured time over predicted.
fn scales(plan: &Plan, trace: Trace) -> HashMap<&str, f64> {
    let runs = trace.trace_events.iter().filter(|run| run.dur.is_some());
    let runs = runs.sorted_by_key(|run| run.args.first).into_group_map_by(|run| &*run.name);
    let nanoseconds = |runs: &[&Run]| {
        runs.iter().flat_map(|run| run.dur).map(|it| 1e3 * it + plan.machine.run_nanoseconds()).sum::<f64>()
    };
    let steps = |runs: &[&Run]| runs.iter().map(|run| run.args.steps).sum::<i64>() as f64;
    let scale = |task: &sigmac_plan::Task| {
        let runs = runs.get(&*task.name).filter(|runs| nanoseconds(runs) >= SHORTEST_NANOSECONDS)?;
        let spells = runs.chunks(runs.len().div_ceil(SPELLS)).filter(|spell| steps(spell) > 0.0);
        let paces =
            spells.map(|spell| nanoseconds(spell) / steps(spell)).sorted_by(f64::total_cmp).collect_vec();
        Some(paces.get(paces.len().checked_sub(1)? / 2)? * task.steps as f64 / task.nanoseconds)
    };
    plan.tasks.iter().filter_map(|task| Some((&*task.name, scale(task)?))).collect()
}
