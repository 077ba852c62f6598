//! The clusters with what each was given, and the network with the load on its links.

use itertools::Itertools;
use maud::{Markup, html};
use sigmac_graph::units::{count, counted, duration, frequency, size};
use sigmac_place::{Architecture, Placement, Problem, Simulation, Usage};
use sigmac_plan::Plan;

use super::widgets::{meter, name, table};
use crate::tasks::whole_tasks;
use crate::text::percent;

/// From a cluster to its neighbour, and the side of one.
const PITCH: f64 = 96.0;
const SIDE: f64 = 50.0;
/// Beyond this many, only the links that carry something are drawn, and only the fullest of those.
const MOST_LINKS: usize = 400;
const MOST_CLUSTERS: usize = 1024;
const TASKS_NAMED: usize = 2;

pub struct Placed<'a> {
    pub architecture: &'a Architecture,
    pub problem: &'a Problem,
    pub placement: &'a Placement,
    /// Or why there is none.
    pub simulation: Result<Simulation, String>,
}

/// Loads are shares of what there is, if it could be simulated, and else of the greatest load.
struct Loads<'a> {
    placed: &'a Placed<'a>,
    usage: Vec<Usage>,
    bytes: Vec<f64>,
    clusters: Vec<f64>,
    links: Vec<f64>,
}

pub fn show(placed: &Placed, plan: Option<&Plan>) -> Markup {
    let Placed { architecture, problem, placement, simulation } = placed;
    let loads = Loads::new(placed);
    let used = loads.usage.iter().positions(|usage| !usage.tasks.is_empty()).collect_vec();
    let busy = loads.bytes.iter().positions(|&bytes| bytes > 0.0);
    let busy = busy.sorted_by(|&a, &b| loads.links[b].total_cmp(&loads.links[a])).collect_vec();
    let parts = problem.tasks.len() as u64;
    let tasks = plan.map_or(parts, |plan| whole_tasks(plan).count() as u64);
    html! {
        p.note {
            @if parts > tasks { "Clusters share some of the " (counted(tasks, "task")) " above, and here each share is a task: " }
            (counted(parts, "task")) " on " (used.len()) " of " (counted(architecture.clusters.len() as u64, "cluster"))
            ", with " (counted(placement.routes.len() as u64, "route")) " and " (size(placement.noc_cost())) " × hops an iteration. "
            @match simulation {
                Ok(it) => { "Simulated with the network: " b { (frequency(it.period)) } ", and a latency of " (duration(it.latency)) "." }
                Err(why) => { "Not simulated: " (why) ". Loads are relative to the greatest." }
            }
        }
        .beside {
            @if architecture.clusters.len() <= MOST_CLUSTERS { .panel { (loads.map(&busy)) } }
            @if !busy.is_empty() { (table(&["Link", ">An iteration", ">Load", ""], busy.iter().map(|&link| loads.link_row(link)))) }
        }
        (table(&["Cluster", "Tasks, heaviest first", ">Work", ">Load", "", ">Memory"], used.iter().map(|&cluster| loads.cluster_row(cluster))))
    }
}

impl<'a> Loads<'a> {
    fn new(placed: &'a Placed) -> Self {
        let Placed { architecture, problem, placement, simulation } = placed;
        let (usage, bytes) = (placement.usage(problem, architecture), placement.link_bytes(architecture));
        let relative = |values: Vec<f64>| {
            let most = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
            values.into_iter().map(|value| value / most).collect()
        };
        let per_core = |(total, cluster): (f64, &sigmac_place::Cluster)| total / f64::from(cluster.cores);
        let (clusters, links) = match simulation {
            Ok(it) => (
                it.cores
                    .iter()
                    .map(|cores| cores.iter().sum())
                    .zip(&architecture.clusters)
                    .map(per_core)
                    .collect(),
                it.links.clone(),
            ),
            Err(_) => (
                relative(
                    usage
                        .iter()
                        .map(|usage| usage.nanoseconds)
                        .zip(&architecture.clusters)
                        .map(per_core)
                        .collect(),
                ),
                relative(
                    bytes
                        .iter()
                        .zip(&architecture.links)
                        .map(|(bytes, link)| bytes / link.bytes_per_second)
                        .collect(),
                ),
            ),
        };
        Self { placed, usage, bytes, clusters, links }
    }

    fn title(&self, cluster: usize) -> String {
        format!("{cluster}{}", if self.placed.architecture.clusters[cluster].is_io { " I/O" } else { "" })
    }

    fn cluster_row(&self, cluster: usize) -> Markup {
        let (usage, limit) = (&self.usage[cluster], self.placed.architecture.clusters[cluster].memory_bytes);
        let tasks = usage.tasks.iter().map(|&task| &self.placed.problem.tasks[task]);
        let heaviest = tasks.k_smallest_by(TASKS_NAMED, |a, b| b.nanoseconds.total_cmp(&a.nanoseconds));
        html! {
            td { (self.title(cluster)) }
            td {
                @for task in heaviest { (name(&task.name)) br; }
                @if usage.tasks.len() > TASKS_NAMED { small { "and " (count((usage.tasks.len() - TASKS_NAMED) as u64)) " more" } }
            }
            td.number { (duration(usage.nanoseconds)) } td.number { (percent(self.clusters[cluster])) } (meter(self.clusters[cluster]))
            td.number { (size(usage.memory_bytes as f64)) @if let Some(limit) = limit { small { " of " (size(limit as f64)) } } }
        }
    }

    fn link_row(&self, index: usize) -> Markup {
        let link = &self.placed.architecture.links[index];
        html! {
            td { (link.from) " → " (link.to) } td.number { (size(self.bytes[index])) }
            td.number { (percent(self.links[index])) } (meter(self.links[index]))
        }
    }

    /// `busy` has the links that carry something, the fullest first.
    fn map(&self, busy: &[usize]) -> Markup {
        let Architecture { clusters, links, .. } = self.placed.architecture;
        let places = clusters
            .iter()
            .map(|cluster| cluster.position.map(|place| (PITCH * place).round()))
            .collect_vec();
        let [(left, right), (top, bottom)] = [0, 1]
            .map(|axis| places.iter().map(|place| place[axis]).minmax().into_option().unwrap_or_default());
        let [width, height] = [right - left, bottom - top].map(|extent| extent + PITCH);
        let idle = self.bytes.iter().positions(|&bytes| bytes == 0.0).filter(|_| links.len() <= MOST_LINKS);
        let fullest = busy.first().map_or(0.0, |&link| self.links[link]).max(f64::MIN_POSITIVE);
        html! {
            svg.chart.network viewBox={ (left - PITCH / 2.0) " " (top - PITCH / 2.0) " " (width) " " (height) } style={ "max-width:" (1.2 * width) "px" } {
                @for index in idle.chain(busy.iter().copied().take(MOST_LINKS).rev()) {
                    @let link = &links[index];
                    path.busy[self.bytes[index] > 0.0] d=(arc(places[link.from], places[link.to]))
                        stroke-width=(format!("{:.1}", 1.0 + 5.0 * self.links[index] / fullest)) {
                        title { (link.from) " → " (link.to) ": " (size(self.bytes[index])) " an iteration, " (percent(self.links[index])) }
                    }
                }
                @for (index, [x, y]) in places.iter().enumerate() {
                    @let (load, usage) = (self.clusters[index].min(1.0), &self.usage[index]);
                    g.used[!usage.tasks.is_empty()] transform={ "translate(" (x - SIDE / 2.0) " " (y - SIDE / 2.0) ")" } {
                        title { (counted(usage.tasks.len() as u64, "task")) ", " (size(usage.memory_bytes as f64)) }
                        rect.cluster width=(SIDE) height=(SIDE) rx="3" {}
                        rect.load y=((SIDE * (1.0 - load)).round()) width=(SIDE) height=((SIDE * load).round()) rx="3" {}
                        text.middle x=(SIDE / 2.0) y="21" font-weight="600" { (self.title(index)) }
                        @if !usage.tasks.is_empty() { text.middle x=(SIDE / 2.0) y="37" { (percent(load)) } }
                    }
                }
            }
            p.note { "A link bends to the right of its direction, and its width is its load." }
        }
    }
}

/// A long link bends far enough to pass the clusters on its way.
fn arc([x0, y0]: [f64; 2], [x1, y1]: [f64; 2]) -> String {
    let length = (x1 - x0).hypot(y1 - y0).max(1.0);
    let bend = if length > 1.5 * PITCH { 0.9 * PITCH } else { 14.0 } / length;
    format!(
        "M{x0} {y0}Q{:.0} {:.0} {x1} {y1}",
        x0.midpoint(x1) - bend * (y1 - y0),
        y0.midpoint(y1) + bend * (x1 - x0)
    )
}
