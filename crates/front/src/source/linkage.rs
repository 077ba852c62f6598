//! Refuses the ways in which C reaches a variable past the address spaces of instances.

use sigmac_c::{ExpressionKind, Initial, Name, Object, Storage, TypeKind};
use sigmac_graph::Diagnostic;

use super::{Definition, Usages};
use crate::syntax::Tokens;

pub fn check_attributes(tokens: &Tokens) -> Result<(), Diagnostic> {
    let is_list = |&at: &usize| {
        matches!(tokens.text(at), "__attribute__" | "__attribute")
            && tokens.is(at + 1, "(")
            && tokens.is(at + 2, "(")
    };
    for at in (0..tokens.len()).filter(is_list).flat_map(|list| tokens.outermost(tokens.inside(list + 2))) {
        let (fault, help) = match tokens.text(at).trim_matches('_') {
            "constructor" | "ifunc" => ("runs code outside any instance", "call it from `map` or `init`"),
            "destructor" => ("runs code outside any instance", "call it from `fini`"),
            "alias" | "weakref" => ("hides what an instance uses", "use the other name, or a macro"),
            _ => continue,
        };
        return Err(tokens.error(at, format!("the attribute `{}` {fault}", tokens.text(at)), "").help(help));
    }
    Ok(())
}

/// `long at = (long)&n` would keep the address of the original, not that of the instance's copy.
pub fn check_hidden_addresses(usages: &Usages, definition: Definition) -> Result<(), Diagnostic> {
    let reach = &usages.agents[definition.id].reach;
    for (holder, variable) in usages.statics.iter().filter(|(name, _)| reach.contains_key(name)) {
        let module = &usages.sources.modules[holder.unit];
        let (tokens, types) = (&module.tokens, &module.unit.types);
        // The distance between two addresses is a number.
        let is_number =
            |entry: &Initial| matches!(module.unit.expressions[entry.value].kind, ExpressionKind::Integer(_));
        let is_folded = module.unit.doubt_about(holder.symbol).is_none()
            && module.unit.symbols[holder.symbol].initialiser.iter().flatten().all(is_number);
        if is_folded || types.holds_pointer(module.type_of(holder.symbol)) {
            continue;
        }
        let mut unevaluated = 0..0;
        for at in variable.initialiser.clone() {
            if unevaluated.contains(&at) {
                continue;
            }
            if ["sizeof", "typeof", "alignof", "Alignof", "Generic"]
                .contains(&tokens.text(at).trim_matches('_'))
            {
                let operand = (at + 1..).find(|&next| !matches!(tokens.text(next), "*" | "&")).unwrap_or(at);
                unevaluated = at..tokens.skip(operand);
            }
            let Some(symbol) = module.used_at(at) else { continue };
            let is_array = matches!(types[module.type_of(symbol)].kind, TypeKind::Array { .. });
            let is_address = tokens.follows_ampersand(at) || is_array && !tokens.is(at + 1, "[");
            if is_address
                && usages.statics.contains_key(&usages.linked.resolve(Name { unit: holder.unit, symbol }))
            {
                let (holder, target) = (tokens.text(variable.name), tokens.text(at));
                return Err(tokens
                    .error(
                        at,
                        format!("`{holder}` holds the address of `{target}`, but is not a pointer"),
                        "",
                    )
                    .help("make it a pointer, or set it in `init`"));
            }
        }
    }
    Ok(())
}

/// Only variables pass from the maps to the program, so what a map wrote to a compound literal would be lost.
pub fn check_literals(usages: &Usages) -> Result<(), Diagnostic> {
    let modules = &usages.sources.modules;
    let place = |name: Name| modules[name.unit].token_at(usages.linked.symbol(name).span.start);
    let is_reached = |literal: Name| {
        let holds = |owner: &&Name| {
            owner.unit == literal.unit && usages.statics[*owner].initialiser.contains(&place(literal))
        };
        usages
            .statics
            .keys()
            .filter(holds)
            .any(|owner| usages.agents.iter().any(|it| it.reach.contains_key(owner)))
    };
    let is_literal = |name: &Name| {
        let symbol = usages.linked.symbol(*name);
        symbol.name.is_empty()
            && symbol.storage != Storage::Automatic
            && !modules[name.unit].unit.types[symbol.ty].is_const
    };
    let names = modules
        .iter()
        .enumerate()
        .flat_map(|(unit, it)| it.unit.symbols.indices().map(move |symbol| Name { unit, symbol }));
    let literals: Vec<_> = names.filter(is_literal).filter(|&it| is_reached(it)).collect();
    if literals.is_empty() {
        return Ok(());
    }
    let is_entry = |name: &Name| {
        usages.linked.symbol(*name).function.is_some() && usages.linked.symbol(*name).name.starts_with("sc_")
    };
    let entries: Vec<_> = usages.in_maps().into_iter().filter(is_entry).collect();
    let effects = sigmac_c::effects(&usages.linked, &entries, &<_>::default());
    match literals
        .into_iter()
        .find(|&it| effects.iter().any(|effects| effects.writes.contains_key(&Object::Static(it))))
    {
        Some(literal) => Err(modules[literal.unit]
            .tokens
            .error(
                place(literal),
                "a `map` may write this compound literal, and the program would not see that",
                "",
            )
            .help("make it a variable, or `const`")),
        None => Ok(()),
    }
}
