//! The timings file: nanoseconds for each cycle, or for each transition, of an agent type or an instance.
//!
//! ```toml
//! version = 1
//! [ns]
//! Fir = 12.5
//! "rows.cf[3]" = [40, 2]
//! [work]
//! idct = 2.5e9
//! [scale]
//! "rows.cf" = 1.4
//! ```

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use sigmac_graph::spelling::nearest;
use sigmac_graph::{Diagnostic, Graph, InstanceId, Location, Runs};
use toml::de::{DeTable, DeValue};

use crate::decimal::Decimal;
use crate::text::Text;
use crate::versioned;

const VERSION: u64 = 1;
const MOST_SUGGESTIONS: usize = 3;
/// Times are kept to the picosecond, which leaves 64 bits room for 100 days.
const FINEST_TICKS: u64 = 1000;
const SCALES: RangeInclusive<f64> = 0.001..=1000.0;

#[derive(Debug)]
pub struct Timings {
    entries: Vec<Entry>,
    /// The time of a whole run, which tells what the cycles of a dynamic graph do not: how often each comes.
    work: Vec<Entry>,
    /// How many times longer than predicted the instances take, once they are fused into loops.
    scales: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    name: String,
    time: Time,
    location: Location,
}

#[derive(Debug)]
enum Time {
    Cycle(Decimal),
    Transitions(Vec<Decimal>),
}

impl Timings {
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let text = Text::decode(path, bytes, encoding_rs::UTF_8)?;
        let (mut entries, mut work, mut scales) = (Vec::new(), Vec::new(), Vec::new());
        let file = versioned::parse(&text, VERSION)?;
        if file.is_empty() {
            return Err(text.error(0, "the timings have no table `[ns]`"));
        }
        for (key, value) in &file {
            match (key.get_ref().as_ref(), value.get_ref()) {
                ("ns", DeValue::Table(table)) => read_table(&text, table, "", &mut entries)?,
                ("work", DeValue::Table(table)) => read_table(&text, table, "", &mut work)?,
                ("scale", DeValue::Table(table)) => read_table(&text, table, "", &mut scales)?,
                (name, _) => {
                    let error = text.error(key.span().start, format!("unexpected `{name}`"));
                    return Err(error.help("times go in the table `[ns]`"));
                }
            }
        }
        entries.sort_by_key(|entry| entry.location.line);
        if let Some(entry) = scales.iter().find(|entry| entry.factor().is_none()) {
            let message = format!("the scale of `{}` must be one number from 0.001 to 1000", entry.name);
            return Err(Diagnostic::error(message).at(entry.location.clone(), ""));
        }
        Ok(Self { entries, work, scales })
    }

    /// Of each instance, or empty if the file has none.
    pub fn scales(&self, graph: &Graph) -> IndexVec<InstanceId, f64> {
        let by_name: FxHashMap<_, _> = self.scales.iter().map(|it| (&it.name, it.factor())).collect();
        let scale = |id| names_of(graph, id).iter().rev().find_map(|name| *by_name.get(name)?).unwrap_or(1.0);
        graph.instances.indices().filter(|_| !by_name.is_empty()).map(scale).collect()
    }

    /// Each name with its nanoseconds in a whole run or, if those are not given, in a cycle.
    pub fn work(&self) -> Vec<(String, f64)> {
        let total = |entry: &Entry| {
            entry.time.values().iter().map(|time| time.ticks(1).map_or(f64::MAX, |ns| ns as f64)).sum()
        };
        let entries = if self.work.is_empty() { &self.entries } else { &self.work };
        entries.iter().map(|entry| (entry.name.clone(), total(entry))).collect()
    }

    /// Sets the times of the instances that have an entry, and tells which those are.
    /// A path wins over a path without its indices, and that over a type.
    pub fn apply(
        &self,
        graph: &mut Graph,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<IndexVec<InstanceId, bool>, Diagnostic> {
        self.refine_ticks(graph)?;
        let by_name: FxHashMap<_, _> =
            self.entries.iter().enumerate().map(|(index, entry)| (&*entry.name, index)).collect();
        let mut matched = vec![false; self.entries.len()];
        let mut idle_scales: BTreeSet<_> = self.scales.iter().map(|entry| &*entry.name).collect();
        let mut timed = IndexVec::new();
        for id in graph.instances.indices() {
            let names = names_of(graph, id);
            let found = names.each_ref().map(|name| by_name.get(name.as_str()).copied());
            found.iter().flatten().for_each(|&index| matched[index] = true);
            names.iter().for_each(|name| _ = idle_scales.remove(name.as_str()));
            let chosen = found.into_iter().flatten().next_back();
            if let Some(index) = chosen {
                let transitions = graph.instances[id].transitions();
                graph.instances[id].times =
                    self.entries[index].ticks(&names[3], transitions, graph.ticks_per_nanosecond)?;
            }
            timed.push(chosen.is_some());
        }
        let unmatched = self.entries.iter().zip(matched).filter(|(_, matched)| !matched).map(|it| it.0);
        for (index, entry) in
            unmatched.chain(self.scales.iter().filter(|it| idle_scales.contains(&*it.name))).enumerate()
        {
            let message = format!("the timing `{}` matches no agent type or instance", entry.name);
            let warning = Diagnostic::warning(message).at(entry.location.clone(), "");
            // Each suggestion goes through the whole graph.
            warnings.push(if index < MOST_SUGGESTIONS {
                suggest_name(warning, &entry.name, graph)
            } else {
                warning
            });
        }
        Ok(timed)
    }

    /// Makes ticks short enough for our fractions.
    fn refine_ticks(&self, graph: &mut Graph) -> Result<(), Diagnostic> {
        let values = self.entries.iter().flat_map(|entry| entry.time.values());
        let needed = values.map(|value| value.denominator()).max().unwrap_or(1).min(FINEST_TICKS);
        let factor = (1..needed)
            .find(|factor| (graph.ticks_per_nanosecond * factor).is_multiple_of(needed))
            .unwrap_or(needed);
        graph.ticks_per_nanosecond *= factor;
        for instance in &mut graph.instances {
            if instance.times.total().checked_mul(factor).is_none() {
                let message =
                    format!("the time of `{}` overflows in fractions of a nanosecond", instance.name);
                return Err(Diagnostic::error(message).at(instance.location.clone(), ""));
            }
            let coarse = std::mem::take(&mut instance.times);
            coarse.runs().iter().for_each(|run| instance.times.push(run.count, run.value * factor));
        }
        Ok(())
    }
}

impl Time {
    fn values(&self) -> &[Decimal] {
        match self {
            Self::Cycle(time) => std::slice::from_ref(time),
            Self::Transitions(times) => times,
        }
    }
}

impl Entry {
    fn factor(&self) -> Option<f64> {
        let Time::Cycle(value) = self.time else { return None };
        Some(value.ticks(FINEST_TICKS)? as f64 / FINEST_TICKS as f64).filter(|it| SCALES.contains(it))
    }

    fn ticks(&self, path: &str, transitions: u64, ticks_per_nanosecond: u64) -> Result<Runs, Diagnostic> {
        let fault = |message| Diagnostic::error(message).at(self.location.clone(), "");
        let ticks: Option<Runs> =
            self.time.values().iter().map(|time| time.ticks(ticks_per_nanosecond)).collect();
        let ticks = ticks.filter(|ticks| ticks.checked_total().is_some());
        let ticks = ticks.ok_or_else(|| fault(format!("the time of `{}` overflows", self.name)))?;
        match &self.time {
            Time::Transitions(_) if ticks.transitions() == transitions => Ok(ticks),
            Time::Transitions(times) => Err(fault(format!(
                "the list for `{}` has length {}, but `{path}` has a cycle of length {transitions}",
                self.name,
                times.len()
            ))),
            Time::Cycle(_) => {
                let (each, left_over) = (ticks.total() / transitions, ticks.total() % transitions);
                let mut spread = Runs::repeat(left_over, each.saturating_add(1));
                spread.push(transitions - left_over, each);
                Ok(spread)
            }
        }
    }
}

/// An unquoted `rows.cf = 5` is a nested table to TOML, and a path to us.
fn read_table(
    text: &Text,
    table: &DeTable,
    prefix: &str,
    entries: &mut Vec<Entry>,
) -> Result<(), Diagnostic> {
    for (key, value) in table {
        let name = format!("{prefix}{}", key.get_ref());
        let number = |value: &toml::Spanned<DeValue>| {
            let parsed = match value.get_ref() {
                DeValue::Integer(_) | DeValue::Float(_) => {
                    Decimal::parse(&text.content[value.span()].replace('_', ""))
                }
                other => Err(format!("expected a number of nanoseconds, found a {}", other.type_str())),
            };
            parsed.map_err(|fault| text.error(value.span().start, format!("bad time for `{name}`: {fault}")))
        };
        let time = match value.get_ref() {
            DeValue::Table(table) => {
                read_table(text, table, &format!("{name}."), entries)?;
                continue;
            }
            DeValue::Array(times) => Time::Transitions(times.iter().map(number).collect::<Result<_, _>>()?),
            _ => Time::Cycle(number(value)?),
        };
        entries.push(Entry { name, time, location: text.locate(key.span().start) });
    }
    Ok(())
}

/// What a user may call an instance, the most specific last: `Filter`, `Filter<int>`, `rows.cf` and `rows.cf[3]`.
pub fn names_of(graph: &Graph, instance: InstanceId) -> [String; 4] {
    let (agent, path) = (&graph.agent_of(instance).name, graph.path(instance));
    [sigmac_graph::family(agent).to_owned(), agent.clone(), without_indices(&path), path]
}

/// Adds the name of an agent type or of instances that `wrong` may be a slip for.
pub fn suggest_name(error: Diagnostic, wrong: &str, graph: &Graph) -> Diagnostic {
    let names = graph.instances.indices().flat_map(|id| names_of(graph, id).into_iter().take(3));
    let names: BTreeSet<_> = names.collect();
    match nearest(wrong, names.iter().map(String::as_str)) {
        Some(name) => error.help(format!("did you mean `{name}`?")),
        None => error,
    }
}

/// `rows[2].cf[3]` becomes `rows.cf`.
pub fn without_indices(path: &str) -> String {
    let mut pieces = path.split('[');
    let first = pieces.next().unwrap_or_default();
    [first]
        .into_iter()
        .chain(pieces.map(|piece| piece.split_once(']').map_or(piece, |(_, rest)| rest)))
        .collect()
}

/// The file for these names and their nanoseconds: one number for the cycle, or one for each transition.
pub fn write(entries: &[(String, Vec<f64>)]) -> String {
    let mut text = format!(
        "version = {VERSION}\n\n# Nanoseconds for a cycle, or a list with those of each transition.\n[ns]\n"
    );
    for (name, times) in entries {
        let ticks = times.iter().map(|time| (time * FINEST_TICKS as f64).round() as u64);
        let times: Vec<_> = ticks.map(|ticks| Decimal::from_ticks(ticks, FINEST_TICKS).to_string()).collect();
        let value = if times.len() == 1 { times.concat() } else { format!("[{}]", times.join(", ")) };
        text += &format!("{} = {value}\n", toml_writer::ToTomlKey::to_toml_key(name.as_str()));
    }
    text
}

/// The table that follows [`write`]'s for a program whose loops were measured too.
pub fn write_scales(entries: &[(String, f64)]) -> String {
    let line = |(name, scale): &(String, f64)| {
        let scale = scale.clamp(*SCALES.start(), *SCALES.end());
        format!("{} = {scale:.3}\n", toml_writer::ToTomlKey::to_toml_key(name.as_str()))
    };
    let lines: String = entries.iter().map(line).collect();
    format!("\n# Fused into loops, they took so many times what sigmac predicts from [ns].\n[scale]\n{lines}")
}

/// The table that follows [`write`]'s for a dynamic graph.
pub fn write_work(entries: &[(String, f64)]) -> String {
    let line = |(name, time): &(String, f64)| {
        format!("{} = {time:.0}\n", toml_writer::ToTomlKey::to_toml_key(name.as_str()))
    };
    format!("\n# Nanoseconds in the whole run.\n[work]\n{}", entries.iter().map(line).collect::<String>())
}
