//! The placement for people, which stays short however large the program and the machine are.

use itertools::Itertools;
use sigmac_place::Method;

use super::Findings;
use crate::commands::layout::{field, table};
use crate::units::{count, counted, duration, rate, size};

const CLUSTERS_SHOWN: usize = 32;
const LINKS_SHOWN: usize = 8;

pub fn show(findings: &Findings) -> String {
    let Findings { architecture, problem, placement, .. } = findings;
    let used = findings.usage.iter().filter(|usage| !usage.tasks.is_empty()).count();
    let effort = match findings.options.method {
        Method::Anneal => format!(" with --seed {} --steps {}", findings.options.seed, placement.steps),
        Method::Partition => String::new(),
    };
    let heading = format!(
        "{}: {} on {used} of {}, by {}{effort}\n  {}, with {} bytes × hops an iteration\n",
        findings.graph.name,
        counted(problem.tasks.len() as u64, "task"),
        counted(architecture.clusters.len() as u64, "cluster"),
        findings.method(),
        counted(placement.routes.len() as u64, "route"),
        count(placement.noc_cost().round() as u128),
    );
    let simulated = match &findings.simulation {
        Ok(it) => format!(
            "Simulated\n{}{}",
            field("period", &format!("{}: {}", duration(it.period), rate(it.period))),
            field("latency", &format!("{} for one iteration by itself", duration(it.latency)))
        ),
        Err(why) => format!("Not simulated: {why}.\n"),
    };
    let mut sections = vec![heading, clusters(findings), links(findings), simulated];
    sections.extend(findings.spread_period.map(|period| {
        format!("The work stays on one cluster. With --spread, its period would be {}.\n", duration(period))
    }));
    if findings.is_estimated {
        sections.push(
            "Times are estimated from the code. `sigmac profile` measures them for --timings.\n".into(),
        );
    }
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn percent(fraction: Option<f64>) -> String {
    fraction.map_or("-".into(), |fraction| format!("{:.0}%", 100.0 * fraction))
}

fn clusters(findings: &Findings) -> String {
    let row = |index: usize| {
        let (cluster, usage) = (&findings.architecture.clusters[index], &findings.usage[index]);
        let tasks = usage.tasks.iter().rev().map(|&task| &findings.problem.tasks[task]);
        let heaviest = tasks.max_by(|a, b| a.nanoseconds.total_cmp(&b.nanoseconds));
        let busy = findings.simulation.as_ref().ok().map(|it| it.cores[index].iter().sum::<f64>());
        let limit = cluster.memory_bytes.map_or(String::new(), |bytes| format!(" of {}", size(bytes as f64)));
        [
            format!("{index}{}", if cluster.is_io { " (I/O)" } else { "" }),
            heaviest.map(|task| task.name.clone()).unwrap_or_default(),
            count(usage.tasks.len() as u64),
            duration(usage.nanoseconds),
            percent(busy.map(|busy| busy / f64::from(cluster.cores))),
            size(usage.memory_bytes as f64) + &limit,
        ]
    };
    let rows = findings.usage.iter().positions(|usage| !usage.tasks.is_empty()).map(row).collect_vec();
    table(
        ["cluster", "heaviest task", "tasks", "work", "cores busy", "memory"],
        2,
        rows.into_iter(),
        CLUSTERS_SHOWN,
    )
}

/// The fullest first.
fn links(findings: &Findings) -> String {
    let (links, bytes) = (&findings.architecture.links, &findings.link_bytes);
    let seconds = |index: &usize| bytes[*index] / links[*index].bytes_per_second;
    let row = |index: usize| {
        let busy = findings.simulation.as_ref().ok().map(|simulation| simulation.links[index]);
        [format!("{} → {}", links[index].from, links[index].to), size(bytes[index]), percent(busy)]
    };
    let busy =
        bytes.iter().positions(|&bytes| bytes > 0.0).sorted_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    table(["link", "an iteration", "busy"], 1, busy.map(row), LINKS_SHOWN)
}
