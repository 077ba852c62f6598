//! A schedule of the reduced graph on the cores. Firings are gathered into columns, so the chart's size is bounded.

use itertools::Itertools;
use maud::{Markup, html};
use rustc_hash::FxHashMap;
use sigmac_graph::units::{counted, duration};
use sigmac_reduce::{Slot, list_schedule, trace_schedule};

use super::Subject;
use super::widgets::{name, ticks};
use crate::families::{Families, FamilyId};
use crate::outcome::caption;
use crate::text::percent;

/// Of a built program, which are enough to show how they overlap.
const ITERATIONS: u64 = 4;
const MOST_ROWS: usize = 32;
const MOST_CELLS: usize = 8000;
const COLOURS: usize = 9;
const LEFT: f64 = 64.0;
const WIDTH: f64 = 1000.0;
const RIGHT: f64 = 56.0;
/// A firing of this many columns is told apart from the one before.
const DISTINCT: f64 = 4.0;

#[derive(Clone, Copy, Default)]
struct Cell {
    /// What fills most of it, if anything has a majority, and by how much it leads.
    family: Option<FamilyId>,
    lead: f64,
    busy: f64,
    starts_firing: bool,
}

impl Cell {
    fn add(&mut self, family: FamilyId, share: f64) {
        self.busy += share;
        self.lead += if self.family == Some(family) { share } else { -share };
        if self.lead < 0.0 {
            (self.family, self.lead) = (Some(family), -self.lead);
        }
    }

    fn look(&self) -> Option<(FamilyId, bool)> {
        Some((self.family?, self.busy < 0.5))
    }
}

pub fn show(subject: &Subject) -> Markup {
    let ((graph, repetitions), cores) = (subject.reduced(), subject.findings.cores);
    let why_not = |text: &str| html! { p.note { (text) } };
    if !subject.is_static() {
        return html! { p.note {
            "What runs when depends on the data. The built program's " code { "--trace FILE" } " records the timeline of a real run."
        } };
    }
    let overlaps = subject.findings.plan.is_some_and(|plan| plan.overlap > 1);
    let iterations = if overlaps { ITERATIONS } else { 1 };
    let cycles = repetitions.cycles.iter().map(|cycles| cycles * iterations).collect();
    let Some(latency) = list_schedule(graph, &cycles, cores) else {
        return why_not("The graph's cycles hold too many firings to be scheduled one by one.");
    };
    if latency.ticks == 0 {
        return why_not("Nothing in the graph takes time.");
    }
    let families = Families::new(graph);
    let columns = (MOST_CELLS / MOST_ROWS.min(cores as usize)).min(WIDTH as usize);
    let mut rows = vec![vec![Cell::default(); columns]; MOST_ROWS.min(cores as usize)];
    trace_schedule(graph, &cycles, cores, |Slot { instance, core, start, end }| {
        let [start, end] = [start, end].map(|ticks| ticks as f64 / latency.ticks as f64 * columns as f64);
        let Some(row) = rows.get_mut(core as usize) else { return };
        for (column, cell) in row.iter_mut().enumerate().take(end.ceil() as usize).skip(start as usize) {
            cell.add(families.of[instance], end.min(column as f64 + 1.0) - start.max(column as f64));
            cell.starts_firing |= column == start.round() as usize && end - start >= DISTINCT;
        }
    });
    let is_idle = |row: &Vec<Cell>| row.iter().all(|cell| cell.family.is_none());
    let idle = rows.iter().skip(1).rev().take_while(|row| is_idle(row)).count();
    rows.truncate(rows.len() - idle);
    let loads = families.totals(|id| repetitions.load(graph, id) as f64);
    let busy = families.list.indices().filter(|&id| families.list[id].first.is_some() && loads[id] > 0.0);
    let busy = busy.sorted_by(|&a, &b| loads[b].total_cmp(&loads[a])).collect_vec();
    let colours: FxHashMap<_, _> = busy.iter().zip(0..COLOURS).map(|(&id, colour)| (id, colour)).collect();
    let colour = |family| colours.get(&family).map_or("other".into(), |colour| format!("colour{colour}"));
    let [length, bound] = [latency.ticks, latency.lower_bound].map(|ticks| subject.nanoseconds(ticks.into()));
    let contents = |family: FamilyId| {
        let members = subject.findings.outcome?.members.get(families.list[family].first?)?;
        let lines = caption(subject.graph, members);
        let is_itself = members.len() == 1 && lines[0].starts_with(families.list[family].name);
        (!is_itself).then(|| lines.join(", "))
    };
    html! {
        p.note {
            (counted(iterations, "iteration")) ", list-scheduled on " (counted(cores, "core")) ": " b { (duration(length)) } "; no schedule beats " (duration(bound)) "."
            @if subject.findings.placed.is_some() { " Clusters and the network are left out here." }
            @if idle > 0 { " It needs only " (counted(rows.len() as u64, "core")) "." }
            @else if cores as usize > rows.len() { " The first " (rows.len()) " cores are shown." }
            @if subject.findings.plan.is_some() {
                " The built program works in batches, and within its buffers; its " code { "--trace FILE" } " records a real run."
            }
        }
        .panel {
            (chart(&rows, length, |family| (colour(family), families.label(family))))
            ul.legend {
                @for &family in busy.iter().take(COLOURS) {
                    li { i class=(colour(family)) {} (name(&families.label(family))) @if let Some(contents) = contents(family) { " " small { (name(&contents)) } } }
                }
                @if busy.len() > COLOURS { li { i.other {} (counted((busy.len() - COLOURS) as u64, "other")) } }
            }
        }
    }
}

/// `style` gives a family's class and name.
fn chart(rows: &[Vec<Cell>], nanoseconds: f64, style: impl Fn(FamilyId) -> (String, String)) -> Markup {
    let pitch = if rows.len() > 8 { 16.0 } else { 30.0 };
    let (bottom, cell_width) = (pitch * rows.len() as f64 + 4.0, WIDTH / rows[0].len() as f64);
    html! {
        svg.chart viewBox={ "0 0 " (LEFT + WIDTH + RIGHT) " " (bottom + 22.0) } {
            @for tick in ticks(nanoseconds) {
                @let x = (LEFT + WIDTH * tick / nanoseconds).round();
                line.grid x1=(x) x2=(x) y2=(bottom) {}
                text.middle x=(x) y=(bottom + 15.0) { (duration(tick)) }
            }
            @for (core, row) in rows.iter().enumerate() {
                g transform={ "translate(" (LEFT) " " (pitch * core as f64) ")" } {
                    text.end x="-8" y=(pitch / 2.0 + 4.0) { "core " (core) }
                    text x=(WIDTH + 8.0) y=(pitch / 2.0 + 4.0) { (percent(row.iter().map(|cell| cell.busy).sum::<f64>() / row.len() as f64)) }
                    @for (first, cells, (family, is_sparse)) in bars(row) {
                        @let (class, name) = style(family);
                        @let gap = if row.get(first + cells).is_some_and(|next| next.starts_firing) { 0.6 } else { 0.0 };
                        rect class=(class) opacity=[is_sparse.then_some(".45")] y="2" height=(pitch - 4.0)
                            x=(format!("{:.1}", first as f64 * cell_width)) width=(format!("{:.1}", cells as f64 * cell_width - gap)) { title { (name) } }
                    }
                }
            }
        }
    }
}

/// Runs of like cells: the first, their number and their look.
fn bars(row: &[Cell]) -> impl Iterator<Item = (usize, usize, (FamilyId, bool))> {
    let mut next = 0;
    row.chunk_by(|before, cell| before.look() == cell.look() && !cell.starts_firing).filter_map(
        move |cells| {
            next += cells.len();
            Some((next - cells.len(), cells.len(), cells[0].look()?))
        },
    )
}
