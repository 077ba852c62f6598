//! Live parameters: where they may be used, and what a change of one does to an instance.

use std::collections::BTreeSet;

use sigmac_c::{Effects, Object, SymbolId, TypeId, TypeKind};
use sigmac_graph::Diagnostic;

use super::{Definition, Module, Sources, Usage, Usages};
use crate::syntax::{Creation, Span};

#[derive(Default)]
pub struct Changes {
    /// The fields that `update` may write.
    pub updated: BTreeSet<usize>,
    /// Why a change must wait for the instance's firings, completing a sentence that starts with "it".
    pub obstacle: Option<String>,
    /// Whether an instance that follows no live parameter can have its `update` after its `map`, which leaves constants.
    pub updates_in_map: bool,
}

impl Changes {
    /// `usage` need have only its reach and its callbacks.
    pub fn new(
        usages: &Usages,
        definition: Definition,
        usage: &Usage,
        start: &Effects,
        update: Option<&Effects>,
        fini: Option<&Effects>,
    ) -> Self {
        let (entity, nothing) = (definition.entity, Effects::default());
        let (has_update, update) = (update.is_some(), update.unwrap_or(&nothing));
        let field_of = |object: &Object| match *object {
            Object::Designated(key) => Some(key as usize).filter(|&key| key < entity.fields.len()),
            Object::Static(_) => None,
        };
        let updated: BTreeSet<_> = update.writes.keys().filter_map(field_of).collect();
        let varies = |&field: &usize| updated.contains(&field) || entity.fields[field].is_live;
        let shared = start
            .writes
            .keys()
            .filter_map(field_of)
            .find(|field| varies(field) || update.reads.contains_key(&Object::Designated(*field as u32)));
        let statics = || {
            let used = update.reads.keys().chain(update.writes.keys());
            used.filter_map(|object| if let Object::Static(name) = *object { Some(name) } else { None })
        };
        let is_changed =
            |&name: &_| [start, update].iter().any(|it| it.writes.contains_key(&Object::Static(name)));
        let pointer = (0..entity.fields.len()).find(|&it| {
            definition.field_holds_pointer(it) && usage.reaches(definition, entity.fields[it].name())
        });
        let finished = fini.iter().flat_map(|it| it.reads.keys()).filter_map(field_of).find(varies);
        let obstacle = if let Some(field) = shared {
            Some(format!("writes `{}` as it fires, which a change uses too", definition.field_name(field)))
        } else if let Some(name) = statics().find(is_changed) {
            Some(format!("uses the static `{}` in `update`", usages.linked.symbol(name).name))
        } else if let Some(cause) = &update.world {
            Some(format!("{} in `update`", cause.text))
        } else if let Some(field) = finished {
            Some(format!("uses `{}`, which changes, in `fini`", definition.field_name(field)))
        } else if let Some(field) = pointer {
            Some(format!("follows a live parameter, and has the pointer `{}`", definition.field_name(field)))
        } else {
            (!usage.callbacks.is_empty()).then(|| "follows a live parameter, and has a callback".into())
        };
        // Later maps may still change a static.
        let is_const = |name: sigmac_c::Name| {
            usages.linked.units[name.unit].types[usages.linked.symbol(name).ty].is_const
        };
        let updates_in_map =
            has_update && obstacle.is_none() && entity.init.is_none() && statics().all(is_const);
        Self { updated, obstacle, updates_in_map }
    }
}

impl Definition<'_> {
    /// The type of a live field's numbers.
    pub fn element_type(&self, field: usize) -> Option<TypeId> {
        self.field_type(field).map(|ty| self.module.unit.types.innermost(ty))
    }

    pub fn is_live_array(&self, field: usize) -> bool {
        self.entity.fields[field].is_live && self.field_type(field) != self.element_type(field)
    }
}

/// The live parameter of the entity around it that an argument consists of.
pub fn live_argument(module: &Module, argument: &Span) -> Option<SymbolId> {
    let (symbol, entity) = (module.used_at(argument.start)?, module.syntax.entity_around(argument.start)?);
    let mut live = entity.live_fields().filter_map(|field| module.declared_at(entity.fields[field].name()));
    (argument.len() == 1 && live.any(|it| it == symbol)).then_some(symbol)
}

pub(super) fn check(usages: &Usages, definition: Definition) -> Result<(), Diagnostic> {
    let (entity, tokens, module) = (definition.entity, definition.tokens(), definition.module);
    entity.live_fields().try_for_each(|field| check_type(definition, field))?;
    if let Some(update) = entity.update.as_ref().filter(|_| entity.live_fields().next().is_none()) {
        let message = format!("`{}` has an `update`, but no live parameter", definition.name());
        return Err(tokens.error(update.keyword, message, "").help("write `live` before a parameter's type"));
    }
    let field_at = |at: usize| {
        let symbol = module.used_at(at)?;
        let is_measured =
            tokens.before(at) == "sizeof" || tokens.before(at) == "(" && tokens.before(at - 1) == "sizeof";
        entity
            .fields
            .iter()
            .position(|it| module.declared_at(it.name()) == Some(symbol))
            .filter(|_| !is_measured)
    };
    let refuse = |at: usize, place: &str| {
        let message =
            format!("`{}` can change as the program runs, so it can't be used in {place}", tokens.text(at));
        tokens.error(at, message, "")
    };
    let claims = entity.functions.iter().flat_map(|it| it.claims()).flat_map(|claim| claim.expressions());
    let updated = &usages.agents[definition.id].changes.updated;
    let varies =
        |&at: &usize| field_at(at).is_some_and(|it| entity.fields[it].is_live || updated.contains(&it));
    if let Some(at) = claims.flatten().find(varies).filter(|_| !entity.is_dynamic) {
        return Err(refuse(at, "a rate").help("only an agent with `spec dynamic` may change its rates"));
    }

    let mut passed = BTreeSet::new();
    for creation in module.syntax.creations.iter().filter(|it| entity.span.contains(&it.keyword)) {
        passed.extend(check_passing(usages.sources, module, creation)?);
    }
    let in_map = usages.reach_of_map(definition);
    let functions = entity.functions.iter();
    let later =
        functions.filter(|it| definition.declared_at(it.name()).is_none_or(|it| !in_map.contains_key(&it)));
    let later: Vec<_> =
        later.map(|it| it.span()).chain(entity.run_time_sections().map(|it| it.body.clone())).collect();
    let is_early = |at: &usize| !passed.contains(at) && !later.iter().any(|span| span.contains(at));
    let is_live = |&at: &usize| field_at(at).is_some_and(|field| entity.fields[field].is_live);
    let Some(at) = entity.span.clone().filter(is_live).find(is_early) else { return Ok(()) };
    let is_within = |span: &Span| span.contains(&at);
    let fields = || entity.fields.iter();
    let place = match () {
        () if fields().flat_map(|field| &field.extents).any(is_within) => "a size",
        () if fields().flat_map(|field| &field.initialiser).any(is_within) => "an initialiser",
        () if entity.map.iter().any(|map| is_within(&map.body)) => "`map`, which runs in the compiler",
        () if entity.functions.iter().any(|it| is_within(&it.body)) => "a function that `map` calls",
        () => "a rate, or elsewhere in an interface",
    };
    Err(refuse(at, place)
        .help("pass it by its bare name to a `live` parameter, or compute with it in an agent's `update`"))
}

fn check_type(definition: Definition, field: usize) -> Result<(), Diagnostic> {
    let (types, declared) = (&definition.module.unit.types, &definition.entity.fields[field]);
    let (tokens, name) = (definition.tokens(), definition.field_name(field));
    let fault = match definition.element_type(field).map(|ty| &types[ty].kind) {
        _ if declared.takes_length_from_initialiser(tokens) => "needs a length",
        Some(TypeKind::Bool | TypeKind::Number(_)) | None => return Ok(()),
        Some(_) => "must be an integer, a `float`, a `double`, an enum, or an array of those",
    };
    Err(tokens.error(declared.name(), format!("the live parameter `{name}` {fault}"), ""))
}

/// Returns the arguments that hand a live parameter on.
fn check_passing(sources: &Sources, module: &Module, creation: &Creation) -> Result<Vec<usize>, Diagnostic> {
    let (tokens, mut passed) = (&module.tokens, Vec::new());
    let Some(callee) = sources.callee(module, creation) else { return Ok(passed) };
    for (argument, field) in creation.arguments(tokens).iter().zip(0..callee.entity.parameters) {
        let (Some(symbol), Some(wanted)) = (live_argument(module, argument), callee.field_type(field)) else {
            continue;
        };
        let (ours, theirs, given) = (&module.unit.types, &callee.module.unit.types, module.type_of(symbol));
        let shape = |types: &sigmac_c::Types, ty| {
            let element = types.innermost(ty);
            // An enum may steer a Select, whose control is an `int`.
            let is_enum = !ours[ours.innermost(given)].enumerators.is_empty();
            let number =
                types.scalar(element).map(|it| (it.bytes(), it.is_float(), is_enum || it.is_signed()));
            (number, matches!(types[element].kind, TypeKind::Bool), element == ty)
        };
        let fault = match () {
            () if !callee.entity.fields[field].is_live => "is not live".to_owned(),
            () if shape(ours, given) != shape(theirs, wanted) => {
                format!("has the type `{}`, not `{}`", theirs.spelling(wanted), ours.spelling(given))
            }
            () => {
                passed.push(argument.start);
                continue;
            }
        };
        let (given, wanted) = (tokens.text(argument.start), callee.field_name(field));
        let message =
            format!("`{given}` is live, but the parameter `{wanted}` of `{}` {fault}", callee.name());
        let declared = callee.tokens().exact_location(callee.entity.fields[field].name());
        return Err(tokens.error(argument.start, message, "").at(declared, "declared here"));
    }
    Ok(passed)
}
