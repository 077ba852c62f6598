//! The unit of a file's times. SDF3 drops a time's fraction, so a graph that has any is written in a finer unit than the
//! nanosecond. A processing instruction, which other tools skip, says which:
//!
//! ```xml
//! <?sigmac unitsPerNanosecond="1000"?>
//! ```

use roxmltree::Document;
use sigmac_graph::units::{count, duration};
use sigmac_graph::{Diagnostic, Graph};

use crate::text::Text;

const TARGET: &str = "sigmac";
const KEY: &str = "unitsPerNanosecond";
pub(super) const FINEST: u64 = 1_000_000_000;

/// The ticks in the longest decimal unit, up to a nanosecond, of which every time is a multiple.
pub(super) fn ticks(graph: &Graph) -> u64 {
    let finer = |ticks: &u64| Some(if ticks.is_multiple_of(10) { ticks / 10 } else { 1 });
    let mut units = std::iter::successors(Some(graph.ticks_per_nanosecond), finer);
    units.find(|&unit| times(graph).all(|time| time.is_multiple_of(unit))).unwrap_or(1)
}

fn times(graph: &Graph) -> impl Iterator<Item = u64> {
    graph.instances.iter().flat_map(|instance| instance.times.runs()).map(|run| run.value)
}

/// With a line break, and empty for nanoseconds.
pub(super) fn instruction(units_per_nanosecond: u64) -> String {
    match units_per_nanosecond {
        1 => String::new(),
        units => format!("<?{TARGET} {KEY}=\"{units}\"?>\n"),
    }
}

pub(super) fn read(text: &Text, document: &Document) -> Result<u64, Diagnostic> {
    let ours = document.root().children().find(|node| node.pi().is_some_and(|it| it.target == TARGET));
    let Some(node) = ours else { return Ok(1) };
    let value = node.pi().and_then(|it| it.value?.strip_prefix(KEY)?.trim().strip_prefix('='));
    let units = value.and_then(|value| value.trim().trim_matches(['"', '\'']).parse().ok());
    units.filter(|units| (1..=FINEST).contains(units)).ok_or_else(|| {
        text.error(node.range().start, format!("expected `{KEY}=\"N\"`, with N from 1 to {}", count(FINEST)))
    })
}

/// What a user of other tools must know of the times that are written.
pub fn warnings_of_writing(graph: &Graph) -> Vec<Diagnostic> {
    let (unit, mut warnings) = (ticks(graph), Vec::new());
    let units = graph.ticks_per_nanosecond / unit;
    if units > 1 {
        let message = format!(
            "SDF3 takes only whole times, so they are written in units of {}",
            duration(1.0 / units as f64)
        );
        let note = format!(
            "divide another tool's period by {} for nanoseconds; sigmac does so itself",
            count(units)
        );
        warnings.push(Diagnostic::warning(message).note(note));
    }
    if let Some(longest) = times(graph).max().map(|time| time / unit).filter(|&time| time > u32::MAX.into()) {
        let message = format!(
            "the time {} is too long for SDF3's 32 bits, so its period will be wrong",
            count(longest)
        );
        warnings.push(Diagnostic::warning(message));
    }
    warnings
}
