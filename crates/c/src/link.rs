//! Units joined by their external names.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::{Linkage, Reason, Span, Symbol, SymbolId, Unit};

/// A symbol of one of the linked units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name {
    pub unit: usize,
    pub symbol: SymbolId,
}

/// Why an analysis came out as it did, as a phrase about the code at the span: "calls `printf`".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub unit: usize,
    pub span: Span,
    pub text: String,
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

pub struct Linked<'a> {
    pub units: Vec<&'a Unit>,
    externals: FxHashMap<&'a str, Name>,
}

impl<'a> Linked<'a> {
    pub fn new(units: impl IntoIterator<Item = &'a Unit>) -> Self {
        let mut linked = Self { units: units.into_iter().collect(), externals: FxHashMap::default() };
        for (index, unit) in linked.units.clone().into_iter().enumerate() {
            for (id, symbol) in unit.symbols.iter_enumerated() {
                let rival = linked.externals.get(&*symbol.name).map(|&name| strength(linked.symbol(name)));
                if symbol.linkage == Linkage::External && Some(strength(symbol)) > rival {
                    linked.externals.insert(&symbol.name, Name { unit: index, symbol: id });
                }
            }
        }
        linked
    }

    pub fn symbol(&self, name: Name) -> &'a Symbol {
        &self.units[name.unit].symbols[name.symbol]
    }

    /// The functions that a nested one is in, from the inside out.
    pub(crate) fn functions_around(&self, name: Name) -> impl Iterator<Item = Name> {
        let owner = |name: &Name| self.symbol(*name).owner.map(|symbol| Name { symbol, ..*name });
        std::iter::successors(owner(&name), owner)
    }

    /// A construct that only the C compiler understands, and that bears on the symbol.
    pub fn unfamiliar(&self, name: Name) -> Option<&'a Reason> {
        let mut bearers = std::iter::once(name).chain(self.functions_around(name));
        bearers
            .find_map(|it| self.symbol(it).unfamiliar.as_ref())
            .or(self.units[name.unit].unfamiliar.as_ref())
    }

    /// The definition that a name stands for, or one declaration for all units where none defines it.
    pub fn resolve(&self, name: Name) -> Name {
        let symbol = self.symbol(name);
        // Several units may each hold the body of an inline function.
        let has_own_body = symbol.function.is_some() && !symbol.is_weak;
        match symbol.linkage {
            Linkage::External if !has_own_body => self.externals[&*symbol.name],
            _ => name,
        }
    }
}

fn strength(symbol: &Symbol) -> [bool; 4] {
    [symbol.is_defined, !symbol.is_weak, symbol.initialiser.is_some(), symbol.in_system_header]
}
