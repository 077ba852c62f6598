//! The rules that can be checked before any map runs.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use sigmac_c::{Name, Object, TypeId, TypeKind, Types};
use sigmac_graph::{Diagnostic, family};
use sigmac_kernel::Scalar;
use sigmac_toolchain::library_entities;

use super::usage::Reach;
use super::{Definition, Module, SYSTEM_AGENTS, Shape, Sources, Usages, initialisers, linkage, live};
use crate::spelling::{nearest, suggest};
use crate::syntax::{Creation, Function, Span};

/// Returns the root.
pub fn check<'a>(usages: &Usages<'a>) -> Result<Definition<'a>, Vec<Diagnostic>> {
    let sources = usages.sources;
    let mut results = Vec::new();
    for module in &sources.modules {
        results.push(linkage::check_attributes(&module.tokens));
        results.push(initialisers::check_excess(module));
        results
            .extend(module.syntax.creations.iter().map(|creation| check_creation(sources, module, creation)));
        results.extend(module.wiring.strangers.iter().map(|&word| check_port_variable(module, word)));
        results
            .extend(module.wiring.chains(&module.tokens).map(|stages| check_chain(sources, module, &stages)));
    }
    let building: Vec<_> = sources.modules.iter().map(Module::building_tokens).collect();
    for definition in sources.definitions() {
        let ports = definition.entity.ports.iter();
        results.extend(
            ports.map(|port| check_token_type(definition.module, port.name, port.token_type.clone())),
        );
        results.push(check_members(definition).and_then(|()| {
            check_exchanges(usages, definition)?;
            live::check(usages, definition)?;
            linkage::check_hidden_addresses(usages, definition)?;
            check_run_time_code(usages, definition, &building)
        }));
    }
    results.push(linkage::check_literals(usages));
    let mut errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    errors.dedup();
    if errors.is_empty() { find_root(sources).map_err(|error| vec![error]) } else { Err(errors) }
}

fn find_root(sources: &Sources) -> Result<Definition<'_>, Diagnostic> {
    let slip = || sources.definitions().find(|it| nearest(it.name(), ["root"]).is_some());
    match sources.find("root") {
        Some(root) if root.entity.is_subgraph => Ok(root),
        Some(root) => Err(root.tokens().error(root.entity.name, "`root` must be a subgraph", "")),
        None => Err(Diagnostic::error("the program has no subgraph `root`")
            .at(slip().map(|it| it.tokens().exact_location(it.entity.name)), "did you mean `root`?")
            .help("the application is `subgraph root() { map { … } }`")),
    }
}

fn check_creation(sources: &Sources, module: &Module, creation: &Creation) -> Result<(), Diagnostic> {
    let (tokens, at) = (&module.tokens, creation.keyword + 1);
    let (name, arguments) = (tokens.text(at), creation.arguments(tokens));
    let refuse = |message: String| tokens.error(at, message, "");
    match (&creation.types[..], sources.callee(module, creation)) {
        (_, Some(callee)) => check_arguments(module, at, &arguments, callee),
        ([token_type], _) if SYSTEM_AGENTS.contains(&name) => {
            let (fits, form) = match name {
                "Split" | "Join" => (arguments.len() >= 2, "n, k"),
                "Dup" | "Select" | "Merge" => (arguments.len() == 2, "n, k"),
                "Sink" => (arguments.len() == 1, "k"),
                _ => (arguments.len() == 2, "name, k"),
            };
            if !fits {
                return Err(refuse(format!("wrong number of arguments for `{name}<T>({form})`")));
            }
            let types = &module.unit.types;
            if let ("Split" | "Join", [_, rates]) = (name, &arguments[..])
                && let Some(pointee) = module.argument_type(rates.start).and_then(|ty| types.pointee(ty))
                && !matches!(types.scalar(pointee), Some(Scalar::I32 | Scalar::U32))
            {
                let message = format!("the rates must be `const int *`, not `{} *`", types.spelling(pointee));
                return Err(tokens.error(rates.start, message, ""));
            }
            check_token_type(module, token_type.start, token_type.clone())
        }
        ([], _) if sources.generics.parameters(name).is_some() => {
            let types = sources.generics.parameters(name).unwrap_or_default();
            Err(refuse(format!("`{name}` needs token types")).help(format!("write `new {name}<{types}>(…)`")))
        }
        _ if SYSTEM_AGENTS.contains(&name) => {
            Err(refuse(format!("`{name}` needs one token type")).help(format!("write `new {name}<T>(…)`")))
        }
        _ if sources.find(name).is_some() => Err(refuse(format!("`{name}` takes no token type"))),
        _ => {
            let names = sources.definitions().map(|it| family(it.name()));
            let names: Vec<_> = names.chain(sources.generics.names()).chain(SYSTEM_AGENTS).collect();
            let error = refuse(format!("there is no agent or subgraph `{name}`"));
            let meant = nearest(name, names.iter().copied().chain(library_entities().map(|it| it.0)));
            Err(match library_entities().find(|it| Some(it.0) == meant && !names.contains(&it.0)) {
                Some((entity, header)) => {
                    error.help(format!("the library's `{entity}` needs `#include <{header}>`"))
                }
                None => suggest(error, name, "entities", names),
            })
        }
    }
}

fn check_arguments(
    module: &Module,
    at: usize,
    arguments: &[Span],
    callee: Definition,
) -> Result<(), Diagnostic> {
    let (name, parameters) = (callee.name(), &callee.entity.fields[..callee.entity.parameters]);
    let refuse = |at, message: String, declared| {
        Err(module
            .tokens
            .error(at, message, "")
            .at(callee.tokens().exact_location(declared), "declared here"))
    };
    if arguments.len() > parameters.len() {
        let (wanted, given) = (parameters.len(), arguments.len());
        return refuse(
            at,
            format!("too many arguments: `{name}` takes {wanted}, not {given}"),
            callee.entity.name,
        );
    }
    for (index, parameter) in parameters.iter().enumerate() {
        let about = format!("the parameter `{}` of `{name}`", callee.field_name(index));
        let Some(argument) = arguments.get(index) else {
            if parameter.initialiser.is_none() {
                return refuse(at, format!("too few arguments: {about} has no default"), parameter.name());
            }
            continue;
        };
        let (ours, theirs) = (&module.unit.types, &callee.module.unit.types);
        if let Some((given, wanted)) = module.argument_type(argument.start).zip(callee.field_type(index))
            && is_misread((ours, given), (theirs, wanted))
            && module.unit.doubts.is_empty()
        {
            let message =
                format!("{about} has the type `{}`, not `{}`", theirs.spelling(wanted), ours.spelling(given));
            return refuse(argument.start, message, parameter.name());
        }
    }
    Ok(())
}

/// Whether an argument's bytes would be taken for another type's. Of pointers, older C compilers only warn.
fn is_misread((ours, given): (&Types, TypeId), (theirs, wanted): (&Types, TypeId)) -> bool {
    let numbers = |types: &Types, ty| types.scalar(types.pointee(ty)?).map(|it| (it.bytes(), it.is_float()));
    match theirs[wanted].kind {
        TypeKind::Array(..) => {
            let element =
                |types: &Types, ty| types.scalar(types.innermost(ty)).map(|it| (it.bytes(), it.is_float()));
            ours.pointee(given).is_none_or(|pointee| element(ours, pointee) != element(theirs, wanted))
        }
        TypeKind::Struct(_) | TypeKind::Union(_) => ours.identity(given) != theirs.identity(wanted),
        _ => numbers(ours, given).zip(numbers(theirs, wanted)).is_some_and(|(given, wanted)| given != wanted),
    }
}

pub(super) fn check_token_type(module: &Module, marked: usize, span: Span) -> Result<(), Diagnostic> {
    let (types, Some(ty)) = (&module.unit.types, module.token_type(marked)) else { return Ok(()) };
    let fault = match types[types.innermost(ty)].size {
        _ if types.holds_pointer(ty) => "holds a pointer, and addresses mean nothing to another instance",
        _ if matches!(types[ty].kind, TypeKind::Void | TypeKind::Function { .. }) => "is not an object type",
        None => "is incomplete",
        Some(0) => "is empty",
        Some(_) => return Ok(()),
    };
    Err(module.tokens.error(
        span.start,
        format!("the token type `{}` {fault}", module.tokens.spelling(span)),
        "",
    ))
}

fn check_port_variable(module: &Module, word: usize) -> Result<(), Diagnostic> {
    let (tokens, name, types) = (&module.tokens, module.tokens.text(word), &module.unit.types);
    let error = || tokens.error(word, format!("`{name}` is not a port"), "");
    let holds_ports = |ty| module.is_port(types.innermost(types.pointee(ty).unwrap_or(ty)));
    match module.used_at(word) {
        Some(symbol) if holds_ports(module.type_of(symbol)) => Ok(()),
        Some(symbol) if module.holds_handles(symbol) => {
            Err(error().help(format!("a handle's port is `{name}.port`")))
        }
        _ => {
            let ports = module.syntax.entity_around(word).into_iter().flat_map(|entity| &entity.ports);
            Err(suggest(error(), name, "ports of this entity", ports.map(|port| tokens.text(port.name))))
        }
    }
}

fn check_chain(sources: &Sources, module: &Module, stages: &[Span]) -> Result<(), Diagnostic> {
    let tokens = &module.tokens;
    for (index, stage) in stages.iter().enumerate() {
        let Some(ty) = module.argument_type(stage.start).filter(|&ty| !module.is_handle(ty)) else {
            continue;
        };
        let text = tokens.spelling(stage.clone());
        if module.is_port(ty) {
            if index > 0 && index + 1 < stages.len() {
                let error =
                    tokens.error(stage.start, format!("the port `{text}` is in the middle of a `chain`"), "");
                return Err(error.help("only its ends may be ports; start another `chain` here"));
            }
            continue;
        }
        let error = tokens.error(stage.start, format!("`{text}` is neither a handle nor a port"), "");
        if let first = tokens.text(stage.start)
            && sources.find(first).is_some()
        {
            return Err(error.help(format!("an instance is made with `new {first}(…)`")));
        }
        if stage.len() == 1 && tokens.is_word(stage.start) && module.used_at(stage.start).is_none() {
            let entity = module.syntax.entity_around(stage.start);
            let ports = entity.iter().flat_map(|entity| &entity.ports).map(|port| port.name);
            let earlier = entity.map_or(0, |entity| entity.span.start)..stage.start;
            let handles =
                earlier.filter(|&at| module.declared_at(at).is_some_and(|it| module.holds_handles(it)));
            return Err(suggest(
                error,
                &text,
                "handles and ports",
                ports.chain(handles).map(|at| tokens.text(at)),
            ));
        }
        // Otherwise the C compiler knows better what is wrong.
        if module.unit.doubts.is_empty() {
            return Err(error);
        }
    }
    Ok(())
}

fn check_members(definition: Definition) -> Result<(), Diagnostic> {
    let (entity, tokens, name) = (definition.entity, definition.tokens(), definition.name());
    let refuse = |at, message: String| Err(tokens.error(at, message, ""));
    if entity.is_subgraph {
        let sections = entity.run_time_sections().map(|section| section.keyword);
        let functions =
            entity.functions.iter().filter(|function| function.exchange.is_some()).map(Function::name);
        return match sections.chain(functions).min() {
            Some(at) => refuse(
                at,
                format!("the subgraph `{name}` cannot have `{}`: only agents run", tokens.text(at)),
            ),
            None if entity.map.is_none() => {
                refuse(entity.name, format!("the subgraph `{name}` has no `map`"))
            }
            None => Ok(()),
        };
    }
    match definition.start() {
        None => {
            let error = tokens.error(entity.name, format!("the agent `{name}` has no function `start`"), "");
            let mut functions = entity.functions.iter().map(Function::name);
            let slip = functions.find(|&at| nearest(tokens.text(at), ["start"]).is_some());
            Err(error.at(slip.map(|at| tokens.exact_location(at)), "did you mean `start`?"))
        }
        Some(start) if !start.declarator.arguments(tokens).is_empty() => {
            refuse(start.name(), "`start` takes no arguments".into())
        }
        _ if entity.spec.is_none() && !entity.ports.is_empty() => {
            refuse(entity.name, format!("the agent `{name}` has ports but no `spec`"))
        }
        _ => Ok(()),
    }
}

/// Labels each call on the way from `unit`'s code to `target`.
pub fn with_calls(
    usages: &Usages,
    mut error: Diagnostic,
    unit: usize,
    reach: &Reach,
    target: Name,
) -> Diagnostic {
    let way = std::iter::successors(Some(target), |callee| reach[callee].0);
    for callee in way.take(8) {
        let (caller, token) = reach[&callee];
        if caller.is_some() || token > 0 {
            let tokens = &usages.sources.modules[caller.map_or(unit, |caller| caller.unit)].tokens;
            error = error.at(tokens.exact_location(token), format!("`{}` is used here", tokens.text(token)));
        }
    }
    error
}

fn find_library_call(usages: &Usages, reach: &Reach, name: &str) -> Option<Name> {
    reach
        .keys()
        .copied()
        .find(|&it| &*usages.linked.symbol(it).name == name && !usages.linked.symbol(it).is_defined)
}

fn check_exchanges(usages: &Usages, definition: Definition) -> Result<(), Diagnostic> {
    let (entity, tokens) = (definition.entity, definition.tokens());
    let exchanges = || entity.functions.iter().filter(|function| function.exchange.is_some());
    let names: FxHashSet<_> =
        exchanges().filter_map(|function| definition.declared_at(function.name())).collect();
    let functions = exchanges().map(|function| (function.name(), function.name() + 1..function.body.end));
    let sections = entity.sections();
    for (caller, span) in functions.chain(sections.map(|section| (section.keyword, section.body.clone()))) {
        let (reach, name) = (usages.reach_from(definition.unit, [span]), tokens.text(caller));
        let is_section = tokens.is(caller + 1, "{");
        if let Some(&callee) = reach.keys().find(|name| names.contains(name)) {
            let callee_name = &usages.linked.symbol(callee).name;
            let (kind, note) = match is_section {
                true => ("", "only `start`, and what it calls, may exchange tokens"),
                false => ("the exchange function ", "an exchange must end before the next begins"),
            };
            let error =
                Diagnostic::error(format!("{kind}`{name}` calls the exchange function `{callee_name}`"));
            return Err(with_calls(usages, error, definition.unit, &reach, callee).note(note));
        }
    }
    Ok(())
}

/// `building` has each module's tokens that build the graph.
fn check_run_time_code(
    usages: &Usages,
    definition: Definition,
    building: &[BTreeSet<usize>],
) -> Result<(), Diagnostic> {
    let (entity, tokens, name) = (definition.entity, definition.tokens(), definition.name());
    let usage = &usages.agents[definition.id];
    let explain = |message: String, target| {
        with_calls(usages, Diagnostic::error(message), definition.unit, &usage.reach, target)
    };

    for field in
        (0..entity.parameters).filter(|&field| usage.reaches(definition, entity.fields[field].name()))
    {
        let declared = entity.fields[field].name();
        let shape = definition.field_type(field).map(|ty| Shape::of(definition.module, ty));
        if let (Some(Shape::Pointer | Shape::Handle), Some(symbol)) =
            (shape, definition.declared_at(declared))
        {
            return Err(explain(
                format!("the pointer parameter `{}` is used outside `map`", tokens.text(declared)),
                symbol,
            )
            .at(tokens.exact_location(declared), "it holds an address inside the compiler")
            .help("let `map` copy what it points to into an instance variable"));
        }
    }
    for &user in usage.reach.keys() {
        let module = &usages.sources.modules[user.unit];
        let first = |span: &Span| building[user.unit].range(span.clone()).next().copied();
        if let Some(at) = usages.code_of(user).iter().filter_map(first).min() {
            let message =
                format!("`{}` builds the graph, but `{name}` reaches it at run time", module.tokens.text(at));
            return Err(with_calls(
                usages,
                module.tokens.error(at, message, "only a `map` can do this"),
                definition.unit,
                &usage.reach,
                user,
            ));
        }
    }
    for &object in &usage.written {
        if let Object::Static(literal) = object
            && let symbol = usages.linked.symbol(literal)
            && symbol.name.is_empty()
        {
            let module = &usages.sources.modules[literal.unit];
            let message =
                format!("`{name}` may write this compound literal, which all instances would share");
            return Err(module
                .tokens
                .error(module.token_at(symbol.span.start), message, "")
                .help("make it a variable"));
        }
    }
    Ok(())
}

/// For an agent of a static graph.
pub fn check_only_sources_end(usages: &Usages, definition: Definition) -> Result<(), Diagnostic> {
    let reach = &usages.agents[definition.id].reach;
    let input = definition.entity.ports.iter().find(|port| port.is_input);
    let Some((input, end)) = input.zip(find_library_call(usages, reach, "sc_end")) else { return Ok(()) };
    let error = Diagnostic::error(format!("`{}` has inputs, so it may not call `sc_end`", definition.name()));
    Err(with_calls(usages, error, definition.unit, reach, end)
        .at(definition.tokens().exact_location(input.name), "an input")
        .note("only a source can end a static graph; in a graph with a dynamic agent, any agent can"))
}
