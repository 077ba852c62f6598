//! A schedule: how a nest is computed, as plain data. It never changes what is computed.
//!
//! ```text
//! rewrites = "distribute, skew, unroll, promote"
//! loops = "block: single, step: 32 lanes, member: 16 lanes"
//! ```

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::rewrites::{REWRITES, Rewrite, Role};
use crate::vectorise::{MOST_JAMMED, MOST_LANES};

const PLAIN: &str = "plain";

/// Without rewrites it is plain: the loops as they were written, left to the C compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Schedule {
    /// In order. Each leaves alone the loops that it doesn't fit.
    pub rewrites: Vec<&'static Rewrite>,
    /// By the loops' names after the rewrites: their counters', with `#2` on the second of a name, and so on.
    /// A loop that is not listed runs in the way that costs least, or in a plain schedule a pass at a time.
    pub loops: Vec<(String, Way)>,
}

/// A schedule in place of the one that the search would find.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    /// The name of the nests that it is for; `None` for all that no other names.
    pub nest: Option<String>,
    pub schedule: Schedule,
}

/// How most of a loop's passes are made. Those left over are made in smaller groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    Single,
    /// So many are unrolled, and share their inner loops.
    Jammed(usize),
    /// So many are the lanes of vectors. What they reach with a stride is transposed into a copy.
    Lanes(usize),
    /// Likewise, but what they only read is taken where it lies: out of wider lanes, or a lane at a time.
    Gathered(usize),
}

impl Way {
    pub fn passes(self) -> usize {
        match self {
            Self::Single => 1,
            Self::Jammed(passes) | Self::Lanes(passes) | Self::Gathered(passes) => passes,
        }
    }

    pub fn has_lanes(self) -> bool {
        matches!(self, Self::Lanes(_) | Self::Gathered(_))
    }

    /// `None` for a count that no loop can have.
    pub fn lanes(count: usize) -> Option<Self> {
        (count.is_power_of_two() && (2..=MOST_LANES).contains(&count)).then_some(Self::Lanes(count))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let is_lanes = |count: usize| Self::lanes(count).is_some();
        let words = text.split_whitespace().collect_vec();
        match (words.first().and_then(|count| count.parse().ok()), &words[..]) {
            (_, ["single"]) => Ok(Self::Single),
            (Some(count @ 2..=MOST_JAMMED), [_, "jammed"]) => Ok(Self::Jammed(count)),
            (Some(count), [_, "lanes"]) if is_lanes(count) => Ok(Self::Lanes(count)),
            (Some(count), [_, "gathered"]) if is_lanes(count) => Ok(Self::Gathered(count)),
            _ => Err(format!(
                "`{}` is no way to run a loop; write `single`, `N jammed` with N from 2 to {MOST_JAMMED}, or \
                 `N lanes` or `N gathered` with a power of two from 2 to {MOST_LANES}",
                text.trim()
            )),
        }
    }
}

impl Display for Way {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Single => write!(out, "single"),
            Self::Jammed(passes) => write!(out, "{passes} jammed"),
            Self::Lanes(passes) => write!(out, "{passes} lanes"),
            Self::Gathered(passes) => write!(out, "{passes} gathered"),
        }
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Schedule {
    /// The rewrites that nearly always pay, without a search.
    pub fn usual() -> Self {
        let unrolling = REWRITES.iter().find(|rewrite| rewrite.role == Role::Unrolls);
        let finishing = REWRITES.iter().filter(|rewrite| rewrite.role == Role::Finishes);
        Self { rewrites: unrolling.into_iter().chain(finishing).collect(), loops: Vec::new() }
    }

    pub fn is_plain(&self) -> bool {
        self.rewrites.is_empty() && self.loops.iter().all(|(_, way)| *way == Way::Single)
    }

    pub fn parse_rewrites(text: &str) -> Result<Vec<&'static Rewrite>, String> {
        let named = |name: &str| {
            REWRITES.iter().find(|rewrite| rewrite.name == name).ok_or_else(|| {
                let known = REWRITES.iter().map(|rewrite| rewrite.name).join(", ");
                format!("`{name}` is no rewrite; write `{PLAIN}` alone, or any of {known}")
            })
        };
        if text.trim() == PLAIN { Ok(Vec::new()) } else { items(text).map(named).collect() }
    }

    pub fn parse_loops(text: &str) -> Result<Vec<(String, Way)>, String> {
        let parse = |item: &str| {
            let (name, way) = item.split_once(':').ok_or(format!("`{item}` needs the form `LOOP: WAY`"))?;
            Ok((name.trim().to_owned(), Way::parse(way)?))
        };
        let loops = items(text).map(parse).collect::<Result<Vec<_>, String>>()?;
        match loops.iter().map(|(name, _)| name).duplicates().next() {
            Some(name) => Err(format!("the loop `{name}` is given twice")),
            None => Ok(loops),
        }
    }

    pub fn rewrites_text(&self) -> String {
        if self.rewrites.is_empty() {
            PLAIN.to_owned()
        } else {
            self.rewrites.iter().map(|it| it.name).join(", ")
        }
    }

    pub fn loops_text(&self) -> String {
        self.loops.iter().map(|(name, way)| format!("{name}: {way}")).join(", ")
    }
}

impl Display for Schedule {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}; {}", self.rewrites_text(), self.loops_text())
    }
}
