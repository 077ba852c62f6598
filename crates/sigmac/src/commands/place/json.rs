//! `place --json`. Its keys are promised.

use itertools::Itertools;
use serde_json::{Value, json};
use sigmac_place::{Route, Simulation};

use super::Findings;

const SCHEMA: u32 = 1;

pub fn show(findings: &Findings) -> String {
    let Findings { architecture, placement, problem, .. } = findings;
    let route = |Route { flow, bytes, path }: &Route| json!({"flow": problem.flows[*flow].name, "bytes": number(*bytes), "path": path});
    let busy_links = findings.link_bytes.iter().positions(|&bytes| bytes > 0.0);
    let object = json!({
        "schema": SCHEMA,
        "method": findings.method(),
        "seed": findings.options.seed,
        "steps": placement.steps,
        "noc_cost": number(placement.noc_cost()),
        "spread_period_ns": findings.spread_period,
        "estimated": findings.is_estimated,
        "simulation": findings.simulation.as_ref().ok().map(simulation),
        "clusters": (0..architecture.clusters.len()).map(|it| cluster(findings, it)).collect_vec(),
        "routes": placement.routes.iter().map(route).collect_vec(),
        "links": busy_links.map(|it| link(findings, it)).collect_vec(),
    });
    format!("{object:#}\n")
}

/// Without a fraction if it is whole, but for the rounding of sums.
fn number(value: f64) -> Value {
    let whole = value.round() as u64;
    if (whole as f64 - value).abs() <= 1e-12 * value { json!(whole) } else { json!(value) }
}

fn simulation(simulation: &Simulation) -> Value {
    json!({
        "throughput": 1e9 / simulation.period,
        "period_ns": simulation.period,
        "latency_ns": simulation.latency,
        "iterations": simulation.iterations,
    })
}

fn cluster(findings: &Findings, index: usize) -> Value {
    let (cluster, usage) = (&findings.architecture.clusters[index], &findings.usage[index]);
    let tasks = usage.tasks.iter().map(|&task| &findings.problem.tasks[task]);
    let instances = tasks.clone().flat_map(|task| &task.instances).unique();
    json!({
        "io": cluster.is_io,
        "cores": cluster.cores,
        "tasks": tasks.map(|task| &task.name).collect_vec(),
        "instances": instances.map(|&instance| findings.graph.short_path(instance)).collect_vec(),
        "memory_bytes": usage.memory_bytes,
        "memory_limit_bytes": cluster.memory_bytes,
        "work_ns": number(usage.nanoseconds),
        "core_use": findings.simulation.as_ref().ok().map(|simulation| &simulation.cores[index]),
    })
}

fn link(findings: &Findings, index: usize) -> Value {
    let link = &findings.architecture.links[index];
    json!({
        "from": link.from,
        "to": link.to,
        "bytes": number(findings.link_bytes[index]),
        "use": findings.simulation.as_ref().ok().map(|simulation| simulation.links[index]),
    })
}
