//! Lists the variables that actors write, so that each graph of a library can have its own values in them.
//!
//! Each gets an entry in a section, which even a static local can. The runtime's `globals.c` exchanges the values.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use index_vec::IndexVec;
use rustc_hash::FxBuildHasher;
use sigmac_c::{Linkage, Linked, Name, Storage};
use sigmac_kernel::{Globals, Unit, UnitId};
use sigmac_toolchain::Toolchain;

use super::sources::{GLUE, Sources};
use super::wrappers::literal;

const TABLE: &str = "sc_preesm_globals";
/// As the runtime's `sc_global` and `sc_globals`.
const ENTRY_TYPE: &str = "struct { void *address, *initial; __typeof__(sizeof 0) bytes; }";
const TABLE_TYPE: &str = "struct { const void *const *first, *const *end; const char *obstacle; }";

pub(super) struct Section {
    /// As the attribute takes it.
    name: String,
    /// Declares `sc_first` and `sc_last` as its two ends.
    ends: String,
}

impl Section {
    /// It is the library's own, since two may be linked into one program.
    pub fn new(library: &str, toolchain: &Toolchain) -> Self {
        let own = format!("sc_g{:012x}", FxBuildHasher.hash_one(library) >> 16);
        let (name, [start, stop]) = match toolchain.predefined("__APPLE__") {
            Some(_) => {
                (format!("__DATA,{own}"), ["start", "end"].map(|end| format!("section${end}$__DATA${own}")))
            }
            None => (own.clone(), ["start", "stop"].map(|end| format!("__{end}_{own}"))),
        };
        let ends = format!(
            r#"extern const void *const sc_first[] __asm__("{start}"), *const sc_last[] __asm__("{stop}");"#
        );
        Self { name, ends }
    }
}

/// `units` still start with the text of `sources`.
pub(super) fn list(
    section: &Section,
    sources: &Sources,
    linked: &Linked,
    written: &BTreeSet<Name>,
    units: &mut IndexVec<UnitId, Unit>,
) -> Option<Globals> {
    let unread = sources.files.iter().find(|file| !file.is_understood);
    let places = match unread {
        Some(file) => Err(format!("sigmac can't read {}", file.name)),
        None => written.iter().map(|&name| Ok((place(sources, linked, name)?, name))).collect(),
    };
    let (table, bytes) = match places {
        Ok(places) => write_entries(section, linked, places, units)?,
        Err(obstacle) => {
            (format!("const {TABLE_TYPE} {TABLE} = {{0, 0, {}}};", literal(obstacle.as_ref())), 0)
        }
    };
    units[UnitId::new(GLUE)].text.extend(format!("\n{table}\n").bytes());
    Some(Globals { table: TABLE.to_owned(), bytes })
}

/// Where in its unit's text the variable can be named, or why it can't be copied.
fn place(sources: &Sources, linked: &Linked, name: Name) -> Result<usize, String> {
    let (symbol, unit, file) = (linked.symbol(name), linked.units[name.unit], &sources.files[name.unit]);
    let obstacle = |what: &str| match file.locate(symbol.span.start) {
        Some(location) => format!("actors write {what} at {location}"),
        None => format!("actors write {what}"),
    };
    let mut initials = symbol.initialiser.iter().flatten();
    let is_within = |size| initials.all(|it| it.offset < size);
    if symbol.name.is_empty() {
        Err(obstacle("a compound literal"))
    } else if symbol.storage == Storage::Thread {
        Err(obstacle("a thread-local variable"))
    } else if !unit.types[symbol.ty].size.is_some_and(is_within) {
        Err(obstacle("a variable whose type does not tell its size"))
    } else if symbol.linkage == Linkage::None {
        let declarator = unit.declarators.iter().find(|declarator| declarator.symbol == name.symbol);
        declarator.map(|it| it.declaration.end).ok_or_else(|| obstacle("a system header's static local"))
    } else {
        Ok(file.text.len())
    }
}

/// Returns the table's definition and the variables' bytes, if there are any.
fn write_entries(
    Section { name: section, ends }: &Section,
    linked: &Linked,
    mut places: Vec<(usize, Name)>,
    units: &mut IndexVec<UnitId, Unit>,
) -> Option<(String, u64)> {
    let mut bytes = 0;
    places.sort_unstable();
    for (number, &(place, name)) in places.iter().enumerate().rev() {
        let (symbol, own) = (linked.symbol(name), format!("sc_global_{number}"));
        let entry = format!(
            " static char {own}_initial[sizeof {0}]; \
             static const {ENTRY_TYPE} {own} = {{(void *)&{0}, {own}_initial, sizeof {0}}}; \
             static const void *const {own}_entry __attribute__((used, section(\"{section}\"))) = &{own}; ",
            symbol.name
        );
        units[UnitId::new(name.unit)].text.splice(place..place, entry.bytes());
        bytes += linked.units[name.unit].types[symbol.ty].size.unwrap_or(0);
    }
    let table = format!("{ends}\nconst {TABLE_TYPE} {TABLE} = {{sc_first, sc_last, 0}};");
    (!places.is_empty()).then_some((table, bytes))
}
