//! Adds to the errors of the C compiler and the linker what only the front end knows.

use std::path::Path;

use itertools::Itertools;
use sigmac_c::{Linkage, Name};
use sigmac_graph::Diagnostic;
use sigmac_toolchain::{Source, Toolchain};

use crate::source::{Sources, Usages};
use crate::spelling::nearest;
use crate::writer::Writer;

/// In a line mark, it stands between a file's name and a site.
const TAG: &str = "#sc_site_";
const MOST_USES_SHOWN: usize = 5;
const OPERATIONS: [(&str, &str); 7] = [
    ("connect", "from, to"),
    ("chain", "a, b, …"),
    ("preload", "port, count, values"),
    ("throughput", "a, hz"),
    ("pin", "a, cluster"),
    ("sc_pad", "a"),
    ("sc_truncate", "a"),
];

/// `files` failed to build with that error. They start with the text of `units`.
pub fn explain_failure(
    usages: &Usages,
    units: &[Writer],
    mut files: Vec<Source>,
    toolchain: &Toolchain,
    error: Diagnostic,
) -> Diagnostic {
    if error.labels.is_empty() {
        return locate_undefined(usages, error);
    }
    let modules = &usages.sources.modules;
    if modules.iter().all(|module| module.tokens.instantiations.is_empty()) {
        return explain_undeclared(usages.sources, error);
    }
    // All instantiations of a generic entity share its lines, so the C compiler is asked again with those told apart.
    for ((file, unit), module) in files.iter_mut().zip(units).zip(modules) {
        file.text = tag_instantiations(unit, module.first_site);
    }
    let error = toolchain.compile(&files).err().map_or(error, |tagged| untag(usages.sources, tagged));
    explain_undeclared(usages.sources, error)
}

/// The C compiler can't suggest an entity's parameters, variables and ports, which reach it in another form.
fn explain_undeclared(sources: &Sources, mut error: Diagnostic) -> Diagnostic {
    let (message, place) = (error.message.clone(), error.labels[0].location.clone());
    let quoted = message.split(['\'', '‘', '’']).nth(1);
    let Some(wrong) = quoted.filter(|_| message.contains("undeclared")) else { return error };
    error.labels.retain(|label| !label.text.starts_with("each undeclared identifier"));
    for definition in sources.definitions() {
        let (module, entity, tokens) = (definition.module, definition.entity, definition.tokens());
        let is_there = |&at: &usize| {
            tokens.is(at, wrong) && module.used_at(at).is_none() && tokens.location(at) == place
        };
        let Some(at) = entity.span.clone().rfind(is_there) else { continue };
        error.labels[0].location = tokens.exact_location(at);
        if entity.port_named(wrong).is_some() {
            return error.help(format!("`{wrong}` is a port; `exchange({wrong} x)` names its token `x`"));
        }
        let declared = entity.span.clone().filter(|&at| module.declared_at(at).is_some());
        let names = declared.map(|at| tokens.text(at)).filter(|&name| name != wrong);
        return match nearest(wrong, names).filter(|_| !message.contains("did you mean")) {
            Some(name) => error.help(format!("did you mean `{name}`?")),
            None => error,
        };
    }
    error
}

fn tag_instantiations(unit: &Writer, first_site: usize) -> Vec<u8> {
    let (mut text, mut end) = (Vec::new(), 0);
    for line in unit.text.split_inclusive(|&byte| byte == b'\n') {
        end += line.len();
        let next = unit.copies.get(unit.copies.partition_point(|&(start, _)| start < end));
        let token = next.map(|&(_, token)| token).filter(|&it| unit.tokens.instantiation_at(it).is_some());
        match token.filter(|_| line.starts_with(b"# ")).zip(line.iter().rposition(|&byte| byte == b'"')) {
            Some((token, quote)) => {
                let tag = format!("{TAG}{}", first_site + token);
                text.extend([&line[..quote], tag.as_bytes(), &line[quote..]].concat());
            }
            None => text.extend(line),
        }
    }
    text
}

fn untag(sources: &Sources, mut error: Diagnostic) -> Diagnostic {
    let mut sites = Vec::new();
    for label in &mut error.labels {
        let path = label.location.file.to_string_lossy().into_owned();
        let (file, site) = path.rsplit_once(TAG).unwrap_or((&path, ""));
        label.location.file = Path::new(file).into();
        sites.push(site.parse().ok());
    }
    let Some((module, token)) = sites.first().copied().flatten().map(|site| sources.site(site)) else {
        return error;
    };
    // The same fault in other instantiations says nothing new.
    let echo = format!("also: {}", error.message);
    let place = error.labels[0].location.clone();
    error.labels.retain(|label| label.location != place || label.text != echo);
    module.tokens.name_instantiation(error, token)
}

/// Shows where the names are used that the linker misses.
fn locate_undefined(usages: &Usages, mut error: Diagnostic) -> Diagnostic {
    let modules = || usages.sources.modules.iter().enumerate();
    let uses = modules().flat_map(|(unit, module)| {
        module
            .uses(0..module.tokens.len())
            .map(move |(token, symbol)| (&module.tokens, token, Name { unit, symbol }))
    });
    let is_missing = |name: Name| {
        let symbol = usages.linked.symbol(usages.linked.resolve(name));
        !symbol.is_defined && error.message.contains(&format!("`{}`", symbol.name))
    };
    let missing =
        uses.filter(|&(.., name)| is_missing(name)).unique_by(|&(tokens, token, _)| tokens.text(token));
    let missing = missing.take(MOST_USES_SHOWN).collect_vec();
    for &(tokens, token, _) in &missing {
        error = error.at(tokens.exact_location(token), format!("`{}` is used here", tokens.text(token)));
    }
    let Some(&(tokens, token, _)) = missing.first() else { return error };
    let (wrong, error) = (tokens.text(token), tokens.name_instantiation(error, token));
    if usages.sources.find(wrong).is_some() {
        return error.help(format!("an instance is made with `new {wrong}(…)`"));
    }
    let symbols = modules().flat_map(|(_, module)| module.unit.symbols.iter());
    let defined =
        symbols.filter(|it| it.is_defined && (it.function.is_some() || it.linkage != Linkage::None));
    let names = defined.map(|symbol| &*symbol.name).filter(|name| *name != wrong && !name.starts_with("sc_"));
    let Some(name) = nearest(wrong, names.chain(OPERATIONS.map(|(name, _)| name))) else { return error };
    match OPERATIONS.iter().find(|(operation, _)| *operation == name) {
        Some((_, arguments)) => error.help(format!("did you mean `{name}({arguments})`?")),
        None => error.note(format!("a similar name is `{name}`")),
    }
}

/// The skeleton and the built program each have a `main` of their own.
pub fn refuse_main(sources: &Sources) -> Result<(), Diagnostic> {
    for module in &sources.modules {
        let mut symbols = module.unit.symbols.iter();
        if let Some(main) =
            symbols.find(|it| &*it.name == "main" && it.is_defined && it.linkage == Linkage::External)
        {
            let at =
                module.token_at(main.function.as_ref().map_or(main.span, |function| function.span).start);
            return Err(module
                .tokens
                .error(at, "a ΣC program cannot define `main`", "sigmac writes its own, which runs the subgraph `root`")
                .help("do set-up in an agent's `init`, or call the graph from your own program with `sigmac build --lib`"));
        }
    }
    Ok(())
}
