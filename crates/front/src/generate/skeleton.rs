//! A module as part of the skeleton program: each entity gets a constructor that declares its ports and runs its map.
//!
//! `agent fir = new Fir(n);` → `agent fir = sc_hold(…, ({ int a = (n); sc_Fir__new(…, {{&a, sizeof a}}); }));`
//!
//! Run-time code is here too, since maps may call it, and so that the C compiler checks it.

use std::collections::BTreeSet;

use itertools::Itertools;
use sigmac_c::{ExpressionKind, Name, Storage, TypeId, TypeKind};
use sigmac_kernel::Scalar;

use super::members::{Hidden, Members, hidden_fields};
use super::{complete_arrays, drop_thread_storage, static_id, write_prelude};
use crate::cross::{Repair, add_checks, replace_constants};
use crate::source::{
    Definition, Mark, Module, Pointing, Shape, Usages, expression_end, pointer_runs, rewrite_creation,
};
use crate::syntax::{Creation, Entity, Span, Step};
use crate::writer::{Edits, Writer, c_string};

pub fn skeleton_unit<'a>(
    usages: &Usages<'a>,
    unit: usize,
    root_arguments: &[Option<String>],
    repairs: &[Repair],
) -> Writer<'a> {
    let (sources, module) = (usages.sources, &usages.sources.modules[unit]);
    let members = |index| sources.owned(unit, index).map(|it| Members::new(it, &usages.agents[it.id]));
    let entities: Vec<_> = (0..module.syntax.entities.len()).map(members).collect();

    let mut edits = Edits::default();
    add_checks(repairs, module, &mut edits);
    module.wiring.rewrite(&module.tokens, module.first_site, &mut edits);
    module.syntax.creations.iter().for_each(|creation| create(usages, module, creation, &mut edits));
    name_handles(module, &mut edits);
    drop_thread_storage(usages, unit, &mut edits);
    complete_arrays(usages, unit, &mut edits);
    clear_locals(module, &mut edits);
    register_statics(usages, unit, &mut edits);
    for members in entities.iter().flatten() {
        members.rewrite(&mut edits);
        if let Some(map) = &members.definition.entity.map {
            let guard = " void *sc_frame __attribute__((cleanup(sc_leave_map), unused)) = __builtin_frame_address(0); ";
            edits.after(map.body.start, guard);
            // The cleanup serves a `return`, but comes too late for a string in an array of variable size.
            edits.before(map.body.end - 1, " sc_leave_map(&sc_frame); ");
        }
    }

    replace_constants(repairs, &mut edits);

    let mut writer = Writer::new(&module.tokens, edits);
    write_prelude(&mut writer, &module.syntax, true);
    for definition in sources.definitions().filter(|_| module.syntax.is_sigma_c) {
        writer.line(format!("sc_handle {}(int, const sc_argument *);", constructor(definition)));
    }
    writer.copy_file(module.syntax.entities.iter().map(|entity| entity.span.clone()), |writer, index| {
        entities[index].iter().for_each(|members| write_entity(writer, usages, members));
    });
    if let Some(root) = sources.find("root").filter(|root| root.unit == unit) {
        writer.at(root.entity.name).put("void sc_make_root(void) { ");
        for (field, literal) in root_arguments.iter().enumerate() {
            literal
                .iter()
                .for_each(|it| _ = writer.put(format!("{} sc_{field} = {it}; ", argument_type(root, field))));
        }
        let names =
            root_arguments.iter().enumerate().map(|(field, it)| it.as_ref().map(|_| format!("sc_{field}")));
        writer.line(format!("{}; }}", construct(root, root.site(root.entity.name), names)));
    }
    writer
}

fn constructor(definition: Definition) -> String {
    format!("sc_{}__new", definition.identifier())
}

fn construct(callee: Definition, site: usize, variables: impl Iterator<Item = Option<String>>) -> String {
    let variables = variables.pad_using(callee.entity.parameters.max(1), |_| None);
    let mut arguments =
        variables.map(|name| name.map_or("{0, 0}".into(), |name| format!("{{&{name}, sizeof {name}}}")));
    format!("{}({site}, (const sc_argument[]){{{}}})", constructor(callee), arguments.join(", "))
}

/// A type with the parameter's representation that any file can name, since the callee's typedefs may be out of sight.
fn argument_type(callee: Definition, field: usize) -> String {
    let (types, Some(ty)) = (&callee.module.unit.types, callee.field_type(field)) else {
        return "__auto_type".into();
    };
    let keywords = |ty| {
        const WORDS: &str =
            "_Bool char short int long signed unsigned float double _Complex __int128 _Float16 _Float128";
        let spelling = types.spelling(ty);
        spelling.split(' ').all(|word| WORDS.split(' ').contains(&word)).then_some(spelling)
    };
    match (&types[ty].kind, keywords(ty)) {
        _ if Shape::of(callee.module, ty) == Shape::Handle => "sc_handle".into(),
        (&TypeKind::Pointer(pointee), _) => {
            format!("const {} *", keywords(pointee).unwrap_or("volatile void"))
        }
        (_, Some(spelling)) => spelling.into(),
        (TypeKind::Number(Scalar::F32), _) => "float".into(),
        (TypeKind::Number(Scalar::F64), _) => "double".into(),
        (TypeKind::Number(scalar), _) => {
            ["char", "short", "int", "long long"][scalar.bytes().ilog2() as usize].into()
        }
        _ => "__auto_type".into(),
    }
}

fn create(usages: &Usages, module: &Module, creation: &Creation, edits: &mut Edits) {
    let (tokens, site) = (&module.tokens, module.first_site + creation.keyword);
    let name = tokens.text(creation.keyword + 1);
    let arguments = creation.arguments(tokens);
    let variables: Vec<_> = arguments.iter().map(|argument| Mark::Argument.name(argument.start)).collect();
    let (types, call): (Vec<String>, _) = match usages.sources.callee(module, creation) {
        Some(callee) => (
            (0..arguments.len()).map(|field| argument_type(callee, field)).collect(),
            construct(callee, site, variables.iter().cloned().map(Some)),
        ),
        None => {
            let marked = creation.types.first().map_or(0, |span| span.start);
            let head = format!(
                "({site}, sc_{name}, {}",
                token_type_of(module, marked, &format!("*{}", Mark::TokenType.name(marked)))
            );
            let mut types = vec![String::from("sc_real"); arguments.len()];
            let is_pointer = |span: &Span| {
                module.argument_type(span.start).is_some_and(|ty| module.unit.types.pointee(ty).is_some())
            };
            let rates =
                |rates: &[String]| format!("{}, (const sc_real[]){{{}}})", rates.len(), rates.join(", "));
            let call = match name {
                "Split" | "Join" if arguments.len() == 2 && is_pointer(&arguments[1]) => {
                    types[1] = "const int *".into();
                    format!("sc_new_system_from{head}, {})", variables.join(", "))
                }
                "Split" | "Join" | "Dup" | "Select" | "Merge" => {
                    format!("sc_new_system{head}, \"\", {}, {}", variables[0], rates(&variables[1..]))
                }
                "Sink" => format!("sc_new_system{head}, \"\", 1, {}", rates(&variables)),
                _ => {
                    types[0] = "const char *".into();
                    format!("sc_new_system{head}, {}, 1, {}", variables[0], rates(&variables[1..]))
                }
            };
            (types, call)
        }
    };
    rewrite_creation(
        tokens,
        creation,
        edits,
        |index, _| format!("{} {} = (", types[index], variables[index]),
        &call,
    );
}

/// The `sc_token_type` of an expression; the compiler finds its identity by the marked token.
fn token_type_of(module: &Module, marked: usize, expression: &str) -> String {
    let site = module.first_site + marked;
    format!("(sc_token_type){{{site}, sizeof({expression}), __alignof__(__typeof__({expression}))}}")
}

/// Tells the skeleton the name of each variable that is given a handle.
fn name_handles(module: &Module, edits: &mut Edits) {
    let tokens = &module.tokens;
    let mut values = BTreeSet::new();
    for declarator in &module.unit.declarators {
        if module.unit.symbols[declarator.symbol].storage == Storage::Automatic
            && module.holds_handles(declarator.symbol)
            && let Some(name) = module.token_starting_at(declarator.name.start)
        {
            let initialiser = module.initialiser_of(declarator);
            values.insert((initialiser.start, initialiser.end, name));
        }
    }
    for entity in &module.syntax.entities {
        for field in entity.fields.iter().filter(|field| field.initialiser_calls(tokens)) {
            let holds_handles = module.declared_at(field.name()).is_some_and(|it| module.holds_handles(it));
            values.extend(
                field.initialiser.iter().filter(|_| holds_handles).map(|it| (it.start, it.end, field.name())),
            );
        }
    }
    for expression in module.unit.expressions.iter().filter(|expression| module.is_handle(expression.ty)) {
        let ExpressionKind::Assign { target, .. } = expression.kind else { continue };
        let last = module.token_at(module.unit.expressions[target].span.end.saturating_sub(1));
        let equals =
            (last + 1..tokens.len()).find(|&at| !tokens.is(at, ")")).filter(|&at| tokens.is(at, "="));
        let mut name = last;
        while tokens.is(name, "]") {
            name = tokens.partner(name) - 1;
        }
        values.extend(
            equals.filter(|_| tokens.is_word(name)).map(|at| (at + 1, expression_end(tokens, at + 1), name)),
        );
    }
    let mut pending: Vec<_> = values.into_iter().filter(|(start, end, _)| start < end).collect();
    while let Some((mut start, end, name)) = pending.pop() {
        while tokens.is(start, "[") || tokens.is(start, "=") {
            start = tokens.skip(start);
        }
        if tokens.is(start, "{") {
            let elements = tokens.arguments(tokens.inside(start)).into_iter().filter(|it| !it.is_empty());
            pending.extend(elements.map(|element| (element.start, element.end, name)));
        } else if start < end {
            edits.before(start, &format!("sc_hold({}, ", module.first_site + name));
            edits.after(end - 1, ")");
        }
    }
}

/// `sc_port p;` → `sc_port p, *sc_cleared = memset(&p, 0, sizeof p);`, which works in a `for` and for any array.
fn clear_locals(module: &Module, edits: &mut Edits) {
    let tokens = &module.tokens;
    for declarator in module.unit.declarators.iter().filter(|it| it.initialiser.is_none()) {
        let symbol = &module.unit.symbols[declarator.symbol];
        let Some(name) = module.token_starting_at(declarator.name.start) else { continue };
        let is_in_body = |entity: &Entity| {
            let bodies =
                entity.functions.iter().map(|it| &it.body).chain(entity.sections().map(|it| &it.body));
            bodies.into_iter().any(|body| body.contains(&name))
        };
        let is_in_function =
            |owner| module.function_spans(owner).is_some_and(|(_, body)| body.contains(&name));
        let specifiers = module.token_at(declarator.specifiers.start)..name;
        if symbol.storage == Storage::Automatic
            && symbol.cleanup.is_none()
            && module.must_start_cleared(symbol.ty)
            && module.syntax.entity_around(name).map_or(symbol.owner.is_some_and(is_in_function), is_in_body)
            && !specifiers.into_iter().any(|at| matches!(tokens.text(at), "register" | "typedef"))
        {
            let end = tokens.outermost(name..tokens.len()).find(|&at| matches!(tokens.text(at), "," | ";"));
            let variable = tokens.text(name);
            edits.before(
                end.unwrap_or(name),
                &format!(
                    ", *sc_cleared_{name} __attribute__((unused)) = __builtin_memset((void *)&{variable}, 0, sizeof {variable})"
                ),
            );
        }
    }
}

/// The `sc_pointers` of an object, as C.
fn pointers(module: &Module, ty: TypeId, extended: Option<u64>) -> String {
    let runs = pointer_runs(&module.unit.types, ty, extended);
    runs.map_or("0".into(), |runs| format!("(const long long[]){{{}}}", runs.iter().join(", ")))
}

/// Lists the statics that run-time code reaches in a section, which works for static locals too.
fn register_statics(usages: &Usages, unit: usize, edits: &mut Edits) {
    let module = &usages.sources.modules[unit];
    let is_reached =
        |name: &Name| name.unit == unit && usages.agents.iter().any(|usage| usage.reach.contains_key(name));
    for (&name, definition) in usages.statics.iter().filter(|(name, _)| is_reached(name)) {
        let (id, variable) = (static_id(usages, name), module.tokens.text(definition.name));
        let mut pointers = "0".to_owned();
        let extended = module.unit.extended_size(name.symbol);
        let size = extended.map_or(format!("sizeof {variable}"), |size| size.to_string());
        if let Some(runs) = pointer_runs(&module.unit.types, module.type_of(name.symbol), extended) {
            pointers = format!("sc_pointers_{id}");
            edits.after(
                definition.semicolon,
                &format!(" static const long long {pointers}[] = {{{}}};", runs.iter().join(", ")),
            );
        }
        let entry = format!(
            " static sc_static sc_static_{id} __attribute__((used, section(\"sc_statics\"), aligned(8))) = \
             {{(void *)&{variable}, {id}, {size}, __alignof__({variable}), {pointers}}};"
        );
        edits.after(definition.semicolon, &entry);
    }
}

fn write_entity(writer: &mut Writer, usages: &Usages, members: &Members) {
    let (definition, entity) = (members.definition, members.definition.entity);
    members.write_types(writer);
    members.write_functions(writer, &entity.functions.iter().collect_vec());
    let sections: String =
        entity.run_time_sections().map(|section| members.write_section(writer, section)).collect();
    let run_map = entity.map.as_ref().map(|map| members.write_section(writer, map)).unwrap_or_default();

    let (mut describe, mut claim) = ("0".to_owned(), "0".to_owned());
    let open = |writer: &mut Writer, name: &str| {
        writer
            .at(entity.name)
            .put(format!(" static void {name}(void *sc_fields) {{ {}", members.enter("sc_fields")));
    };
    if let Some(start) = definition.start() {
        // Nothing calls this, but the C compiler must keep all that it reaches, for the sake of the static locals there.
        open(writer.put(" __attribute__((used))"), &members.own_name("keep"));
        writer.put(format!("{sections}{} }}", members.call_start()));
        describe = members.own_name("describe");
        open(writer, &describe);
        write_description(writer, members);
        if start.exchange.is_some() && usages.has_fixed_claims(definition, start) {
            claim = members.own_name("claim");
            open(writer.put("}"), &claim);
            for span in start.claims().iter().flat_map(|claim| claim.expressions()) {
                writer.put(format!("sc_claimed({}, (", definition.site(span.start))).copy(span).put(")); ");
            }
        }
        writer.put("}");
    }

    let (id, fields) = (definition.id, members.struct_name());
    writer.at(entity.name).put(format!(
        " sc_handle {}(int sc_site, const sc_argument *sc_arguments __attribute__((unused))) {{ \
         static const sc_entity sc_this_entity = {{{id}, sizeof({fields}), __alignof__({fields}), {describe}, {claim}}}; {}",
        constructor(definition),
        members.enter("sc_open(sc_site, &sc_this_entity)"),
    ));
    (0..entity.fields.len()).for_each(|field| write_field(writer, members, field));
    write_interface(writer, members);
    writer.line(format!("{run_map}return sc_close(); }}"));
}

/// The alignment of a field whose size varies.
fn write_alignment(writer: &mut Writer, members: &Members, field: usize) {
    let own = format!("__alignof__(__typeof__({}))", members.field(field));
    members.write_aligned(writer.put("({ struct { "), field, "char sc_byte");
    writer.put(format!("}} sc_asked; __alignof__(sc_asked) > {own} ? __alignof__(sc_asked) : {own}; }})"));
}

fn write_count(writer: &mut Writer, definition: Definition, what: String, count: &Span) {
    writer
        .put(format!("sc_count({}, {}, (", definition.site(count.start), c_string(what)))
        .copy(count.clone())
        .put("))");
}

fn write_field(writer: &mut Writer, members: &Members, index: usize) {
    let definition = members.definition;
    let (field, place) = (&definition.entity.fields[index], members.field(index));
    for extent in &field.extents {
        writer.put(format!("sc_self->{} = ", Mark::Extent.name(extent.start)));
        write_count(writer, definition, format!("the size of `{}`", definition.field_name(index)), extent);
        writer.put("; ");
    }
    writer.at(field.name());
    if !field.extents.is_empty() {
        let offset = members.hidden_name(Hidden::Offset { field: index });
        write_alignment(
            writer.put(format!("sc_self->{offset} = sc_allocate(sizeof {place}, ")),
            members,
            index,
        );
        writer.put("); ");
    }
    let take = format!("sc_take(sc_arguments, {index}, &{place}, sizeof {place})");
    match &field.initialiser {
        None if index < definition.entity.parameters => _ = writer.put(format!("{take}; ")),
        None => {}
        // No block encloses a default, as a compound literal in it must outlive the map.
        Some(default) if index < definition.entity.parameters => {
            let cast = if writer.tokens.is(default.start, "{") {
                format!("(__typeof__({place}))")
            } else {
                String::new()
            };
            writer
                .put(format!("__typeof__({place}) sc_value_{index} = {take} ? {place} : ({cast}"))
                .copy(default.clone());
            writer.put(format!(
                "); __builtin_memcpy((void *)&{place}, (void *)&sc_value_{index}, sizeof {place}); "
            ));
        }
        Some(initialiser) => {
            members.write_initial_value(writer.put("{ "), index);
            let size = members.size(index);
            if field.is_variable_array() {
                let (name, element) = (c_string(definition.field_name(index)), "sizeof sc_value[0]");
                writer.put(format!(
                    "sc_initialise({}, {name}, &{place}, {size}, sc_value, sizeof sc_value, {element}, {}); ",
                    definition.site(field.name()),
                    if may_lose_last(definition, index, initialiser) { element } else { "0" }
                ));
            } else {
                writer.put(format!("__builtin_memcpy((void *)&{place}, (void *)&sc_value, {size}); "));
            }
            if !members.usage.pointing[index].named.is_empty() {
                writer.put(format!("sc_remember(&{place}, {size}); "));
            }
            writer.put("} ");
        }
    }
}

/// An array needs no room for the terminator of its string, nor for the zero of `{0}`.
fn may_lose_last(definition: Definition, field: usize, initialiser: &Span) -> bool {
    let (types, tokens) = (&definition.module.unit.types, definition.tokens());
    let words = || initialiser.clone().filter(|&at| !matches!(tokens.text(at), "{" | "}" | "(" | ")" | ","));
    let element = definition.field_type(field).and_then(|ty| match types[ty].kind {
        TypeKind::Array(element, _) => types.scalar(element),
        _ => None,
    });
    let is_literal = |at| tokens.source[tokens.bytes(at)].ends_with(b"\"");
    words().exactly_one().is_ok_and(|at| tokens.is(at, "0")) || element.is_some() && words().all(is_literal)
}

/// Tells the skeleton where the pointers that a field's initialiser gives may come from.
fn write_pointing(writer: &mut Writer, members: &Members, pointing: &Pointing) {
    let module = members.definition.module;
    for &at in pointing.reads.iter().filter(|_| pointing.is_repeatable) {
        writer.put(format!("sc_reads(&{}); ", writer.tokens.text(at)));
    }
    for (at, symbol) in pointing.named.iter().filter_map(|&at| Some((at, module.used_at(at)?))) {
        let (object, ty) = (writer.edits.render(writer.tokens, at..at + 1), module.type_of(symbol));
        let field = members.field_named(symbol);
        let extended =
            field.map_or(module.unit.extended_size(symbol), |it| members.definition.extended_size(it));
        let size = match module.unit.types[ty].kind {
            TypeKind::Function { .. } => "0".into(),
            _ => extended.map_or(format!("sizeof {object}"), |size| size.to_string()),
        };
        writer
            .put(format!("sc_names((const void *)&{object}, {size}, {}); ", pointers(module, ty, extended)));
    }
}

fn write_description(writer: &mut Writer, members: &Members) {
    let Members { definition, usage, .. } = *members;
    let entity = definition.entity;
    let is_kept = |field: usize| usage.reaches(definition, entity.fields[field].name());
    for (index, field) in entity.fields.iter().enumerate() {
        let (place, ty) = (members.field(index), definition.field_type(index));
        // What a parameter, a handle or a port points to may serve the map alone.
        let element = ty.map(|ty| definition.module.unit.types.innermost(ty));
        let is_handle =
            element.is_some_and(|ty| definition.module.is_handle(ty) || definition.module.is_port(ty));
        let is_checked = is_kept(index) || index >= entity.parameters && !is_handle;
        let pointers = ty
            .filter(|_| is_checked)
            .map_or("0".into(), |ty| pointers(definition.module, ty, definition.extended_size(index)));
        let pointing = &usage.pointing[index];
        writer.put("{ ");
        if pointing.is_repeatable {
            members.write_initial_value(writer, index);
        }
        write_pointing(writer.at(field.name()), members, pointing);
        writer.put(format!("sc_field(&{place}, {}, ", members.size(index)));
        match field.extents.is_empty() {
            true => _ = writer.put("0"),
            false => write_alignment(writer, members, index),
        }
        let initial = if pointing.is_repeatable { "&sc_value" } else { "0" };
        writer.put(format!(", {}, {pointers}, {initial}); }} ", u8::from(is_kept(index))));
    }
    for hidden in hidden_fields(entity) {
        let is_kept = match hidden {
            Hidden::Extent { field, .. } => is_kept(field),
            Hidden::Offset { .. } => false,
            Hidden::Ports { .. } => true,
        };
        writer.put(format!(
            "sc_field(&sc_self->{}, 8, 0, {}, 0, 0); ",
            members.hidden_name(hidden),
            u8::from(is_kept)
        ));
    }
}

fn write_interface(writer: &mut Writer, members: &Members) {
    let definition = members.definition;
    for (index, port) in definition.entity.ports.iter().enumerate() {
        let name = writer.tokens.text(port.name);
        writer
            .put("{ __typeof__(")
            .copy(port.token_type.clone())
            .put(") *sc_token __attribute__((unused)) = 0; ");
        if let Some(defaults) = &port.defaults {
            writer.put("__typeof__(*sc_token) sc_defaults[] = ").copy(defaults.clone()).put("; ");
        }
        writer.put(format!(
            "sc_declare({}, {}, ",
            c_string(name),
            token_type_of(definition.module, port.name, "*sc_token")
        ));
        match &port.count {
            Some(count) => {
                writer.put(format!("sc_self->{} = ", members.hidden_name(Hidden::Ports { port: index })));
                write_count(writer, definition, format!("the number of ports in `{name}`"), count);
            }
            None => _ = writer.put("-1"),
        }
        match &port.window {
            Some(window) => {
                write_count(writer.put(", "), definition, format!("the window of `{name}`"), window)
            }
            None => _ = writer.put(", 0"),
        }
        writer.put(if port.defaults.is_some() {
            ", sc_defaults, sizeof sc_defaults); } "
        } else {
            ", 0, 0); } "
        });
    }
    definition.entity.spec.iter().for_each(|spec| write_steps(writer, definition, &spec.steps));
    writer.put("sc_end_interface(); ");
}

fn write_steps(writer: &mut Writer, definition: Definition, steps: &[Step]) {
    let what = || String::from("the number of repetitions");
    for step in steps {
        match step {
            Step::Transition(moves) => {
                for each in moves {
                    let head = format!("({}, {}, ", definition.site(each.ports.name), each.ports.port);
                    writer.put(format!("sc_move{head}"));
                    match &each.ports.element {
                        Some(element) => {
                            writer.put(format!("sc_element{head}(")).copy(element.clone()).put(")), ")
                        }
                        None => writer.put("-1, "),
                    };
                    let name = writer.tokens.text(each.ports.name);
                    match &each.rate {
                        Some(rate) => write_count(writer, definition, format!("the rate of `{name}`"), rate),
                        None => _ = writer.put("1"),
                    }
                    writer.put("); ");
                }
                writer.put("sc_transition(); ");
            }
            Step::Repeat { counter: None, count, steps } => {
                write_count(writer.put("sc_repeat("), definition, what(), count);
                write_steps(writer.put("); "), definition, steps);
                writer.put("sc_end_repeat(); ");
            }
            Step::Repeat { counter: Some(counter), count, steps } => {
                let name = writer.tokens.text(*counter);
                write_count(writer.put("{ long long sc_end_of_loop = "), definition, what(), count);
                write_steps(
                    writer.put(format!("; for (int {name} = 0; {name} < sc_end_of_loop; {name}++) {{ ")),
                    definition,
                    steps,
                );
                writer.put("} } ");
            }
        }
    }
}
