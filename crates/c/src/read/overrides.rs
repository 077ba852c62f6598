//! Finds the initialisers that do more than store their entries in turn, because one part overrides another:
//!
//! ```c
//! struct P p[2] = { [0].y = 1, [0] = { .x = 2 } };     // the braces clear p[0].y
//! struct Q q = { .p = other, .p.x = 2 };               // GCC forgets `other`, and Clang keeps it
//! ```

use itertools::Itertools;
use rucc_ast::{Ast, Designator, Expr, Init, InitItem};

use super::scopes::Nest;
use super::span;
use super::syntax::Syntax;
use crate::{Initial, Span, TypeKind, Unit};

pub fn mark(syntax: &Syntax, unit: &mut Unit) {
    let suspect = |initialiser| match initialiser {
        Init::List(list) if may_clear_earlier(syntax, &syntax[list]) => {
            let items = &syntax[list];
            Some((Span { start: span(items.first()?.span).start, end: span(items.last()?.span).end }, ()))
        }
        _ => None,
    };
    let suspects = Nest::new(syntax.initialisers().filter_map(suspect).collect());
    for id in unit.symbols.indices() {
        let entries = unit.symbols[id].initialiser.as_deref().unwrap_or_default();
        let is_suspect =
            |entry: &Initial| suspects.around(unit.expressions[entry.value].span.start).is_some();
        unit.symbols[id].has_overrides = entries.iter().any(is_suspect) || overrides_aggregate(unit, entries);
    }
}

/// Braces and strings fill a whole member or element. Without the types, only distinct members and rising
/// literal indices are known to lie apart.
fn may_clear_earlier(syntax: &Ast, items: &[InitItem]) -> bool {
    let fills = |item: &InitItem| match syntax[item.init] {
        Init::List(_) => true,
        Init::Expr(value) => {
            matches!(syntax[value], Expr::Str(_) | Expr::CompoundLiteral { .. } | Expr::Extension(_))
        }
    };
    let member = |item: &InitItem| match syntax[item.designators] {
        [Designator::Field(name) | Designator::ObsoleteField(name)] => Some(name),
        _ => None,
    };
    let members: Option<Vec<_>> = items.iter().map(member).collect();
    // Where braces are left out, an item may stay in the element of the one before, so this is the furthest.
    let mut next = 0;
    let goes_on = |item: &&InitItem| {
        let index = match syntax[item.designators] {
            [] => next,
            [Designator::Index(index)] if let Expr::Int(literal) = syntax[index] => syntax[literal].value,
            _ => return false,
        };
        index >= std::mem::replace(&mut next, index.saturating_add(1))
    };
    let mut may_go_back = items.iter().skip_while(goes_on);
    items.len() > 1 && may_go_back.any(fills) && !members.is_some_and(|members| members.iter().all_unique())
}

fn overrides_aggregate(unit: &Unit, entries: &[Initial]) -> bool {
    let mut reached = [0; 2];
    entries.iter().sorted_by_key(|entry| entry.offset).any(|entry| {
        let ty = &unit.types[unit.expressions[entry.value].ty];
        let is_aggregate = matches!(ty.kind, TypeKind::Array(..) | TypeKind::Struct(_) | TypeKind::Union(_));
        let [by_any, by_aggregates] = reached;
        let end = entry.offset.saturating_add(ty.size.unwrap_or(0));
        reached = [by_any.max(end), by_aggregates.max(if is_aggregate { end } else { 0 })];
        entry.offset < if is_aggregate { by_any } else { by_aggregates }
    })
}
