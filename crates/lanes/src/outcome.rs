//! A compiled nest, and what became of each of its loops.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use sigmac_vector::Function;

use crate::{Schedule, Way};

/// Where more of the time than this goes to single values, lanes are not worth the name.
const MOSTLY: f64 = 0.5;
/// A loop with less of the nest's time than this is not worth a mention.
const MINOR: f64 = 0.02;
/// With this much, one without lanes is named beside those that have them.
const MAJOR: f64 = 0.2;

#[derive(Clone, Debug)]
pub struct Compiled {
    pub function: Function,
    /// Compiling with it gives the same function.
    pub schedule: Schedule,
    /// The others that the search costed, cheapest first, with their cycles for a step.
    pub runners_up: Vec<(Schedule, f64)>,
    pub scratch_bytes: u64,
    pub cycles_per_step: f64,
    /// Any count is correct, and multiples of this are efficient.
    pub preferred_steps: u64,
    /// Outer loops come before those that they hold.
    pub loops: Vec<LoopOutcome>,
}

#[derive(Clone, Debug)]
pub struct LoopOutcome {
    /// As a schedule names it.
    pub name: String,
    /// Its index in the nest's loops.
    pub parent: Option<usize>,
    pub way: Way,
    /// Why it has no lanes.
    pub obstacle: Option<Obstacle>,
    /// Of the nest's time, with the loops inside it.
    pub share: f64,
    /// Of its own time, that which goes to single values: calls, and moves to and from lanes.
    pub scalar_share: f64,
    /// The vectors in a pass that are stored or loaded again for lack of registers.
    pub spills: f64,
    /// Whether it only copies or fills.
    pub only_moves: bool,
    /// The nest's stages that it has variables of.
    pub stages: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoVectors,
    /// A loop around it has the lanes.
    InsideLanes,
    /// It calls a body that stays C text.
    Call,
    OnePass,
    /// A pass needs what the one before left in this variable, or in this memory.
    Variable {
        name: String,
        is_float: bool,
    },
    Memory(String),
    /// A loop inside it must have them.
    AroundLanes,
    /// Its counter may be beyond 63 bits, or has a huge step.
    Counter,
    /// Its local arrays are read as several types.
    Locals,
    /// Its body is too long, may fail in a way that names an instance, or computes with a type that has no lanes.
    Unwritable,
    /// Lanes are predicted to gain nothing.
    Slower,
    /// The schedule says so.
    Pinned,
}

impl LoopOutcome {
    /// Whether it has lanes, and they do most of its work.
    pub fn is_vectorised(&self) -> bool {
        self.way.has_lanes() && self.scalar_share < MOSTLY
    }
}

impl Display for Compiled {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "{:.2} cycles a step: {}", self.cycles_per_step, self.schedule)?;
        for (schedule, cycles) in &self.runners_up {
            writeln!(out, "{cycles:.2} if it were: {schedule}")?;
        }
        write!(out, "\n{}", self.function)
    }
}

impl Compiled {
    /// For example "16 lanes over `x`; 4 passes of `i` at once".
    pub fn description(&self) -> String {
        let around = |each: &LoopOutcome| std::iter::successors(each.parent, |&it| self.loops[it].parent);
        let has_any = self.loops.iter().any(|each| each.way.has_lanes() && each.share >= MINOR);
        let is_scalar = |each: &LoopOutcome| {
            let is_innermost =
                self.loops.iter().all(|it| it.parent.is_none_or(|it| self.loops[it].name != each.name));
            has_any
                && is_innermost
                && each.share >= MAJOR
                && around(each).all(|it| !self.loops[it].way.has_lanes())
        };
        let describe = |each: &LoopOutcome| {
            let (passes, name) = (each.way.passes(), each.name.split('#').next().unwrap_or_default());
            match each.way {
                Way::Single if is_scalar(each) => Some(format!("scalar over `{name}`")),
                Way::Single => None,
                Way::Jammed(_) => Some(format!("{passes} passes of `{name}` at once")),
                _ if each.is_vectorised() => Some(format!("{passes} lanes over `{name}`")),
                _ => Some(format!("mostly scalar over `{name}`")),
            }
        };
        let text =
            self.loops.iter().filter(|each| each.share >= MINOR).filter_map(describe).unique().join("; ");
        if text.is_empty() { "scalar".to_owned() } else { text }
    }
}
