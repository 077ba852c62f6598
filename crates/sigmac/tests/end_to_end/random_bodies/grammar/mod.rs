//! Writes C whose behaviour is defined and specified. Expressions have no effects, and each carries its range,
//! so that an index or a signed sum is guarded only where it has to be.

mod agents;
mod bytes;
mod expressions;
mod functions;
mod initialisers;
mod loops;
mod places;
mod records;
mod statements;
mod value;

use fastrand::Rng;

pub use agents::{Agent, Port};
use places::Place;
use value::Value;

use super::types::Type;

/// Writes the agents of one program, and what they share.
pub struct Writer {
    pub random: Rng,
    /// Types, tables and functions at file scope.
    pub definitions: String,
    /// Starts each name at file scope, so that programs can share a file.
    prefix: String,
    names: usize,
    taste: Taste,
    records: Vec<Type>,
    scope: Scope,
    /// The object last used. It is favoured, since faults lie where accesses meet.
    recent: usize,
    functions_left: usize,
    is_in_index: bool,
}

/// A program leaves some features out and has much of others, which finds more than an even mixture.
struct Taste {
    floats: u32,
    records: u32,
    bytes: u32,
    pointers: u32,
    initialisers: u32,
    calls: u32,
    loops: u32,
    branches: u32,
    /// Unions and bit-fields, which are outside the kernel subset.
    has_overlays: bool,
}

#[derive(Clone, Default)]
struct Scope {
    objects: Vec<Place>,
    /// Values that count the passes of the loops around from 0, the innermost last.
    indices: Vec<Value>,
    /// Where to leave a trace of locals before they end.
    output: Option<Place>,
    /// What the function returns.
    result: Option<Type>,
    may_break: bool,
    may_continue: bool,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let [floats, records, bytes, pointers, initialisers, calls, loops, branches] =
            [(); 8].map(|()| [0, 0, 1, 2, 6][random.usize(..5)]);
        let has_overlays = random.u8(..12) == 0;
        let taste =
            Taste { floats, records, bytes, pointers, initialisers, calls, loops, branches, has_overlays };
        Self {
            random,
            definitions: String::new(),
            prefix: format!("p{seed}_"),
            names: 0,
            taste,
            records: Vec::new(),
            scope: Scope::default(),
            recent: 0,
            functions_left: 2,
            is_in_index: false,
        }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// Tries productions, by their weights, until one applies.
    fn choose<T>(&mut self, productions: &[(u32, Production<T>)]) -> T {
        let total: u32 = productions.iter().map(|(weight, _)| weight).sum();
        loop {
            let mut left = self.random.u32(..total);
            let chosen = productions
                .iter()
                .find(|(weight, _)| left.checked_sub(*weight).map(|rest| left = rest).is_none());
            if let Some(made) = chosen.unwrap().1(self) {
                return made;
            }
        }
    }

    fn local_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn global_name(&mut self, stem: &str) -> String {
        let name = self.local_name(stem);
        format!("{}{name}", self.prefix)
    }

    /// What `write` declares ends with it.
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let written = write(self);
        self.scope = outer;
        written
    }
}

type Production<'a, T> = &'a dyn Fn(&mut Writer) -> Option<T>;
