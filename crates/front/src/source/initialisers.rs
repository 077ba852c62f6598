//! What initialisers give their objects: values that don't fit, and pointers that the program must find again.

use itertools::Itertools;
use sigmac_c::{ExpressionId, ExpressionKind as Kind, Storage, SymbolId, TypeKind, Unit};
use sigmac_graph::Diagnostic;

use super::{Definition, Module, Shape};
use crate::syntax::Span;

/// C compilers only warn, and drop the value. The skeleton checks the arrays that parameters size.
pub fn check_excess(module: &Module) -> Result<(), Diagnostic> {
    let tokens = &module.tokens;
    // `{0}` is C's way to clear anything, even what is empty.
    let clears = |at: usize| tokens.before(at) == "{" && tokens.is(at, "0") && tokens.is(at + 1, "}");
    let excess = module.unit.overhangs.excess.iter().map(|span| module.token_at(span.start));
    match excess.filter(|&at| !clears(at)).min() {
        Some(at) => Err(tokens.error(at, "too many initialisers", "there is no room for all of this")),
        None => Ok(()),
    }
}

/// How the program can set the pointers that a field's initialiser gave it in the compiler.
#[derive(Clone, Debug, Default)]
pub struct Pointing {
    /// Whether the initialiser can be evaluated again.
    pub is_repeatable: bool,
    /// A token for each mutable static that it reads. Evaluating it again is right only while these keep their values.
    pub reads: Vec<usize>,
    /// A token for each function and variable that it names, and that may be a pointer's target or hold one.
    pub named: Vec<usize>,
}

impl Pointing {
    pub fn new(definition: Definition, index: usize) -> Self {
        let Definition { module, entity, .. } = definition;
        let (field, unit, tokens) = (&entity.fields[index], &module.unit, &module.tokens);
        let is_set = index >= entity.parameters && definition.field_holds_pointer(index);
        let Some(span) = field.initialiser.clone().filter(|_| is_set) else { return Self::default() };
        let uses = || module.uses(span.clone()).unique_by(|&(_, symbol)| symbol);
        let is_compilers_address = |symbol: SymbolId| {
            let ty = module.type_of(symbol);
            entity.fields[..entity.parameters].iter().any(|it| module.declared_at(it.name()) == Some(symbol))
                && unit.types.holds_pointer(ty)
                && Shape::of(module, ty) != Shape::String
        };
        let is_static = |symbol: SymbolId| {
            unit.symbols[symbol].storage != Storage::Automatic
                && !matches!(unit.types[module.type_of(symbol)].kind, TypeKind::Function { .. })
        };
        let is_const = |symbol: SymbolId| unit.types[module.type_of(symbol)].is_const;
        if field.initialiser_calls(tokens) || uses().any(|(_, symbol)| is_compilers_address(symbol)) {
            // The analysis of effects doesn't follow these, which is harmless only for constant data.
            let is_table = |symbol: SymbolId| {
                let ty = module.type_of(symbol);
                let is_outside = module.token_at(unit.symbols[symbol].span.start) < span.start;
                is_static(symbol) && is_outside && is_const(symbol) && !unit.types.holds_pointer(ty)
            };
            let named = uses().filter(|&(_, it)| is_table(it) && may_be_pointed_at(module, &span, it));
            return Self { named: named.map(|(at, _)| at).collect(), ..Self::default() };
        }

        let inside = unit.expressions.iter().filter(|it| span.contains(&module.token_at(it.span.start)));
        let kinds = inside.map(|expression| &expression.kind).collect_vec();
        let acts = |kind: &&Kind| {
            matches!(kind, Kind::Assign { .. } | Kind::Update { .. } | Kind::Step { .. } | Kind::Call { .. })
        };
        let loaded = kinds.iter().filter_map(|kind| match **kind {
            Kind::Load(place) => variable_of(unit, place),
            _ => None,
        });
        let loaded = loaded.collect_vec();
        let reads = uses().filter(|&(_, it)| is_static(it) && !is_const(it) && loaded.contains(&it));
        let named = uses().filter(|&(_, symbol)| may_be_pointed_at(module, &span, symbol));
        Self {
            is_repeatable: !kinds.iter().any(acts) && !field.is_variable_array() && !field.is_extended,
            reads: reads.map(|(at, _)| at).collect(),
            named: named.map(|(at, _)| at).collect(),
        }
    }

    /// What the program evaluates of the initialiser.
    pub fn code(&self, initialiser: &Option<Span>) -> Vec<Span> {
        match initialiser {
            Some(span) if self.is_repeatable => vec![span.clone()],
            _ => self.named.iter().map(|&at| at..at + 1).collect(),
        }
    }
}

fn may_be_pointed_at(module: &Module, initialiser: &Span, symbol: SymbolId) -> bool {
    let (ty, declared) = (module.type_of(symbol), &module.unit.symbols[symbol]);
    match module.unit.types[ty].kind {
        // These are built in, or stand for the graph.
        _ if declared.name.starts_with("__builtin_")
            || module.holds_handles(symbol)
            || module.is_port(ty) =>
        {
            false
        }
        TypeKind::Function { .. } => true,
        TypeKind::Bool | TypeKind::Number(_) => module
            .uses(initialiser.clone())
            .any(|(at, it)| it == symbol && module.tokens.follows_ampersand(at)),
        _ => module.unit.types[ty].size.is_some() || declared.storage == Storage::Automatic,
    }
}

/// The variable that a place is in, or that the pointer to it is in.
fn variable_of(unit: &Unit, mut place: ExpressionId) -> Option<SymbolId> {
    loop {
        place = match unit.expressions[place].kind {
            Kind::Symbol(symbol) => return Some(symbol),
            Kind::Binary(_, left, right) if unit.types.pointee(unit.expressions[left].ty).is_none() => right,
            Kind::Member { base: inner, .. }
            | Kind::Dereference(inner)
            | Kind::Address(inner)
            | Kind::Convert(inner)
            | Kind::Load(inner)
            | Kind::Binary(_, inner, _) => inner,
            _ => return None,
        };
    }
}
