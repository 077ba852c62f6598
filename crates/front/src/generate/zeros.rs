//! Makes C text give the zeros that a kernel gives: in padding that nothing writes, and with their sign.

use sigmac_c::Storage;

use crate::source::{Module, Usages};
use crate::writer::Edits;

/// A larger local is scratch space, unless tokens have padding too.
const LARGEST_CLEARED_LOCAL: u64 = 256;

/// Edits the bodies of the unit's functions.
pub(super) fn keep_zeros(usages: &Usages, unit: usize, edits: &mut Edits) {
    let module = &usages.sources.modules[unit];
    let members =
        module.syntax.entities.iter().flat_map(|entity| &entity.functions).map(|it| it.body.clone());
    let others = module.unit.symbols.indices().filter_map(|symbol| Some(module.function_spans(symbol)?.1));
    let mut is_run = vec![false; module.tokens.len() + 1];
    members.chain(others).for_each(|body| is_run[body].fill(true));
    module.static_definitions().for_each(|definition| is_run[definition.initialiser].fill(false));
    hide_zero_operands(module, &is_run, edits);
    clear_padding(module, &is_run, has_padded_tokens(usages), edits);
}

/// `0.0 - i` → `((double){(0.0)}) - i`
fn hide_zero_operands(module: &Module, is_run: &[bool], edits: &mut Edits) {
    for &(span, ty) in &module.unit.zero_operands {
        let operand = module.tokens_of(span);
        if is_run[operand.start] {
            edits.before(operand.start, &format!("(({}){{(", module.unit.types.spelling(ty)));
            edits.after(operand.end - 1, ")})");
        }
    }
}

/// `struct S s;` → `struct S s = {};`, or a copy of it would take bytes of the stack to an output.
fn clear_padding(module: &Module, is_run: &[bool], of_any_size: bool, edits: &mut Edits) {
    let types = &module.unit.types;
    for declarator in module.unit.declarators.iter().filter(|it| it.initialiser.is_none()) {
        let symbol = &module.unit.symbols[declarator.symbol];
        if symbol.storage == Storage::Automatic
            && types.has_padding(symbol.ty)
            && types[symbol.ty].size.is_some_and(|size| of_any_size || size <= LARGEST_CLEARED_LOCAL)
            && module.token_starting_at(declarator.name.start).is_some_and(|name| is_run[name])
        {
            edits.after(module.token_at(declarator.span.end - 1), " = {}");
        }
    }
}

fn has_padded_tokens(usages: &Usages) -> bool {
    usages.sources.definitions().any(|definition| {
        let mut types =
            definition.entity.ports.iter().filter_map(|port| definition.module.token_type(port.name));
        types.any(|ty| definition.module.unit.types.has_padding(ty))
    })
}
