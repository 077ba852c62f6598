//! Writes a nest as C. Every way to run a loop is written out in full, while its operations are counted; the cheapest
//! text is kept. So a way is legal exactly if it can be written, and the cost model sees what will really run.
//!
//! Values are C constants that never change, so equal operations are shared by their text.
//! Only variables that cross a branch or a pass get C variables.

mod builtins;
mod control;
mod cost;
mod groups;
mod lanes;
mod loops;
mod memory;
mod reduction;
mod registers;
mod scalar;
mod scratch;
mod shuffle;
mod stage;
mod tiles;
mod transpose;
mod vector;

use std::collections::BTreeSet;
use std::fmt::Write;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_kernel::{Expression, Kernel, MemoryId, Scalar, Storage, VariableId};

use crate::range::Ranges;
use crate::walk::{Variables, each_node, memories};
use crate::{Compiled, Nest, Target};
use cost::{Cost, Unit};
pub use groups::MOST_LANES;
use lanes::Lanes;
use memory::{Layout, Span};

/// `None` if a lockstep loop can't be written for this target.
pub fn emit(mut nest: Nest, target: Target, discount: f64) -> Option<Compiled> {
    let body = std::mem::take(&mut nest.kernel.body);
    let mut emitter = Emitter {
        kernel: nest.kernel,
        target,
        discount,
        names: 0,
        code: Code::default(),
        scope: Scope {
            ranges: Nest::entry_ranges(nest.first, nest.count),
            may_jam: true,
            ..Scope::default()
        },
        shared: FxHashMap::default(),
        shared_order: Vec::new(),
        versions: FxHashMap::default(),
    };
    let typical = nest.typical_count.max(1);
    for (variable, name, guess) in [(nest.first, "first", 0), (nest.count, "count", typical as i64)] {
        emitter.scope.values.insert(variable, Value::Uniform(name.to_owned()));
        emitter.scope.guesses.push((variable, guess));
    }
    emitter.line("(void)operands, (void)first, (void)count, (void)scratch, (void)blame;");
    memories(&body).into_iter().for_each(|memory| emitter.declare_memory(memory));
    emitter.block(&body, &Variables::new())?;

    let mut code = emitter.code;
    if target.x86 {
        code.text = registers::keep_shared_loads(&code.text, target.vector_bytes);
    }
    let description = code.notes.iter().unique().join("; ");
    Some(Compiled {
        body: indent(&(vector_types(&code.text) + &code.text)),
        scratch_bytes: code.scratch_bytes,
        cycles_per_step: code.cost.cycles() / typical as f64,
        preferred_steps: code.preferred_steps.max(1),
        description: if description.is_empty() { "scalar".to_owned() } else { description },
    })
}

struct Emitter {
    /// Without its body. It gains variables and memories as loops are rewritten.
    kernel: Kernel,
    target: Target,
    /// On the cost of passes done together, for each doubling of them.
    discount: f64,
    names: usize,
    code: Code,
    scope: Scope,
    /// The constants in scope, by their definitions.
    shared: FxHashMap<String, String>,
    shared_order: Vec<String>,
    /// Grow with each store, so that loads are not shared across it.
    versions: FxHashMap<MemoryId, usize>,
}

/// A piece of C, and what is known of it.
#[derive(Clone, Default)]
struct Code {
    text: String,
    cost: Cost,
    scratch_bytes: u64,
    preferred_steps: u64,
    notes: Vec<String>,
    reads: BTreeSet<MemoryId>,
    writes: BTreeSet<MemoryId>,
}

/// What holds until the end of a C block.
#[derive(Clone, Default)]
struct Scope {
    values: FxHashMap<VariableId, Value>,
    layouts: FxHashMap<MemoryId, Layout>,
    /// Of loop counters.
    ranges: Ranges,
    /// Typical values, to guess how often loops run.
    guesses: Vec<(VariableId, i64)>,
    /// Bytes that can be read whether or not the nest would.
    readable: Vec<Span>,
    scratch_top: u64,
    may_jam: bool,
    /// Present inside a loop that runs as lanes.
    lanes: Option<Lanes>,
    /// Present where only some lanes are running.
    mask: Option<Vector>,
}

#[derive(Clone, Debug, PartialEq)]
enum Value {
    Uniform(String),
    Varying(Vector),
}

/// A value for each lane, in C vectors of `width` lanes each. Vectors of integers are unsigned in C, so that they wrap.
#[derive(Clone, Debug, PartialEq)]
struct Vector {
    scalar: Scalar,
    width: usize,
    parts: Vec<String>,
}

impl Emitter {
    fn line(&mut self, text: impl AsRef<str>) {
        self.code.text += text.as_ref();
        self.code.text.push('\n');
    }

    fn charge(&mut self, unit: Unit, times: f64) {
        self.code.cost.charge(unit, times);
    }

    /// A new C name. The user's text only lends its letters, and the prefix keeps clear of the user's functions.
    fn fresh(&mut self, hint: &str) -> String {
        self.names += 1;
        let letters: String =
            hint.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(24).collect();
        if letters.is_empty() { format!("_t{}", self.names) } else { format!("_v{}_{letters}", self.names) }
    }

    /// Names a value, unless it has a name already. `stamp` tells apart equal texts that read different data.
    fn define_stamped(&mut self, c_type: &str, text: &str, stamp: usize, unit: Unit, times: f64) -> String {
        let key = format!("{c_type} {text} {stamp}");
        if let Some(name) = self.shared.get(&key) {
            return name.clone();
        }
        let name = self.fresh("");
        self.line(format!("const {c_type} {name} = {text};"));
        self.charge(unit, times);
        self.shared.insert(key.clone(), name.clone());
        self.shared_order.push(key);
        name
    }

    fn define(&mut self, c_type: &str, text: &str, unit: Unit, times: f64) -> String {
        self.define_stamped(c_type, text, 0, unit, times)
    }

    fn version(&self, memory: MemoryId) -> usize {
        self.versions.get(&memory).copied().unwrap_or(0)
    }

    fn stamp(&self, expression: &Expression) -> usize {
        let mut stamp = 0;
        each_node(expression, &mut |node| {
            if let Expression::Load(_, place) = node {
                stamp += self.version(place.memory);
            }
        });
        stamp
    }

    fn overwrite(&mut self, memory: MemoryId) {
        *self.versions.entry(memory).or_default() += 1;
    }

    /// Writes the inside of a C block aside, to be added with `append` or dropped.
    fn aside(&mut self, write: impl FnOnce(&mut Self) -> Option<()>) -> Option<Code> {
        let (outer, scope, shared) =
            (std::mem::take(&mut self.code), self.scope.clone(), self.shared_order.len());
        let written = write(self);
        for key in self.shared_order.drain(shared..) {
            self.shared.remove(&key);
        }
        self.scope = scope;
        let code = std::mem::replace(&mut self.code, outer);
        written.map(|()| code)
    }

    /// `times` is how often it runs.
    fn append(&mut self, code: &Code, times: f64) {
        let own = &mut self.code;
        own.text += &code.text;
        own.cost.add(&code.cost, times);
        own.scratch_bytes = own.scratch_bytes.max(code.scratch_bytes);
        own.reads.extend(&code.reads);
        own.writes.extend(&code.writes);
        if times > 0.0 {
            own.preferred_steps = own.preferred_steps.max(code.preferred_steps);
            own.notes.extend_from_slice(&code.notes);
        }
    }

    fn declare_memory(&mut self, memory: MemoryId) {
        let declared = self.kernel.memories[memory].clone();
        let base = self.fresh(&declared.name);
        let size = match &declared.storage {
            Storage::Argument { index } => {
                self.line(format!("sc_u8 *restrict const {base} = (sc_u8 *)operands[{index}];"));
                None
            }
            Storage::Constant(bytes) => {
                // Compilers read strings far faster than lists.
                let mut text = format!(
                    "static const _Alignas(64) sc_u8 {base}[{}] = \"",
                    (bytes.len() + 1).next_multiple_of(builtins::TABLE_PADDING)
                );
                for (at, byte) in bytes.iter().enumerate() {
                    let _ = write!(
                        text,
                        "{}\\{byte:o}",
                        if at % 32 == 0 && bytes.len() > 32 { "\"\n\"" } else { "" }
                    );
                }
                self.line(text + "\";");
                Some(bytes.len() as u64)
            }
            _ => return,
        };
        self.scope.layouts.insert(memory, Layout { base, size, spread: None });
    }
}

fn scalar_type(scalar: Scalar) -> &'static str {
    ["sc_i8", "sc_u8", "sc_i16", "sc_u16", "sc_i32", "sc_u32", "sc_i64", "sc_u64", "sc_f32", "sc_f64"]
        [scalar as usize]
}

/// The vector type whose elements are exactly this type.
fn exact_type(scalar: Scalar, width: usize) -> String {
    format!("{}x{width}", scalar_type(scalar))
}

/// The type of a `Vector`'s parts.
fn vector_type(scalar: Scalar, width: usize) -> String {
    exact_type(if scalar.is_float() { scalar } else { unsigned(scalar) }, width)
}

fn unsigned(scalar: Scalar) -> Scalar {
    crate::value::integer_of(scalar.bytes(), false)
}

fn signed(scalar: Scalar) -> Scalar {
    crate::value::integer_of(scalar.bytes(), true)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

/// The element type and the bytes of the vector type of this name.
fn vector_parts(name: &str) -> Option<(&str, u64)> {
    let (element, width) = name.split_once('x')?;
    Some((element, element.get(4..)?.parse::<u64>().ok()? / 8 * width.parse::<u64>().ok()?))
}

/// Declares the vector types that the text names, such as `sc_f32x16`, and `sc_f32x16_m` for memory.
fn vector_types(text: &str) -> String {
    let types: BTreeSet<&str> = words(text).filter(|word| word.starts_with("sc_")).collect();
    let declare = |name: &str| {
        let (element, bytes) = vector_parts(name.trim_end_matches("_m"))?;
        let loose = if name.ends_with("_m") { ", may_alias, aligned(1)" } else { "" };
        Some(format!("typedef {element} {name} __attribute__((vector_size({bytes}), unused{loose}));\n"))
    };
    types.into_iter().filter_map(declare).collect()
}

fn indent(text: &str) -> String {
    let (mut depth, mut indented) = (1, String::new());
    for line in text.lines() {
        depth -= usize::from(line.starts_with('}'));
        let _ = writeln!(indented, "{}{line}", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    indented
}
