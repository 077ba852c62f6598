//! Finds `connect` and the other operations of a map, and turns them and their ports into calls of the skeleton.
//!
//! `connect(a.many[i], output)` → `sc_connect(…, sc_find_port(…, a, "many", i), sc_find_port(…, sc_this(), "output"))`

use rustc_hash::FxHashSet;

use super::Mark;
use crate::syntax::{Entity, Span, Syntax, Tokens};
use crate::writer::Edits;

/// Each with its number of arguments if that is fixed, and how many of those are ports.
const OPERATIONS: [(&str, Option<usize>, usize); 7] = [
    ("connect", Some(2), 2),
    ("chain", None, 0),
    ("preload", Some(3), 1),
    ("throughput", Some(2), 0),
    ("pin", Some(2), 0),
    ("sc_pad", Some(1), 0),
    ("sc_truncate", Some(1), 0),
];

#[derive(Debug, Default)]
pub struct Wiring {
    /// The operations' names.
    pub operations: Vec<usize>,
    pub ports: Vec<PortUse>,
    /// Single words that stand where a port should, and name none.
    pub strangers: Vec<usize>,
    /// Names that stand where a port may, but that some struct has for a member too. Only types can tell.
    pub members: FxHashSet<usize>,
}

#[derive(Debug)]
pub struct PortUse {
    /// The start of the handle before the `.`; an entity's own port has none.
    handle: Option<usize>,
    name: usize,
    is_indexed: bool,
}

impl Wiring {
    /// `taken` are operations whose names the file uses for something else.
    pub fn find(tokens: &Tokens, syntax: &Syntax, taken: &[&str]) -> Self {
        let mut wiring = Self::default();
        let members: FxHashSet<_> =
            struct_bodies(tokens).into_iter().flatten().map(|at| tokens.text(at)).collect();
        let keeps_ports = (0..tokens.len()).any(|at| tokens.is(at, "sc_port"));
        for (name, arity, ports) in OPERATIONS.into_iter().filter(|(name, ..)| !taken.contains(name)) {
            let arguments = |at: usize| tokens.arguments(tokens.inside(at + 1));
            let fits = |&at: &usize| {
                tokens.is(at, name)
                    && tokens.is(at + 1, "(")
                    && arity.is_none_or(|arity| arguments(at).len() == arity)
            };
            // The user's own function of that name and arity is plain C.
            if tokens.outermost(0..tokens.len()).any(|at| fits(&at)) {
                continue;
            }
            for at in (0..tokens.len()).filter(fits) {
                let (entity, arguments) = (syntax.entity_around(at), arguments(at));
                let is_member = entity.is_some_and(|entity| entity.function_named(name).is_some());
                let is_declared =
                    tokens.is_word(at - 1) && !matches!(tokens.before(at), "else" | "do" | "return");
                if is_member
                    || is_declared
                    || matches!(tokens.before(at), "." | "->")
                    || arguments.len() < arity.unwrap_or(2)
                {
                    continue;
                }
                wiring.operations.push(at);
                let (known, strangers) = (wiring.ports.len(), wiring.strangers.len());
                if name == "chain" {
                    wiring.add_ports(tokens, entity, arguments);
                    // They are handles.
                    wiring.strangers.truncate(strangers);
                } else {
                    wiring.add_ports(tokens, entity, arguments[..ports].to_vec());
                }
                let may_be_member = |port: &mut PortUse| {
                    (keeps_ports || name == "chain")
                        && port.handle.is_some()
                        && members.contains(tokens.text(port.name))
                };
                wiring.members.extend(wiring.ports.extract_if(known.., may_be_member).map(|port| port.name));
            }
        }
        wiring.operations.sort_unstable();
        wiring
    }

    /// port = "(" port ")" | condition "?" port ":" port | (handle ".")? name ("[" index "]")?
    fn add_ports(&mut self, tokens: &Tokens, entity: Option<&Entity>, mut pending: Vec<Span>) {
        while let Some(span) = pending.pop() {
            if let Some(comma) = tokens.outermost(span.clone()).filter(|&at| tokens.is(at, ",")).last() {
                pending.push(comma + 1..span.end);
            } else if let Some(question) = tokens.outermost(span.clone()).find(|&at| tokens.is(at, "?")) {
                let colon = expression_end(tokens, question + 1);
                pending.extend([question + 1..colon, colon + 1..span.end]);
            } else if tokens.is(span.start, "(") && tokens.skip(span.start) == span.end {
                pending.push(tokens.inside(span.start));
            } else if !span.is_empty() {
                let is_indexed = tokens.is(span.end - 1, "]");
                let name = if is_indexed { tokens.partner(span.end - 1) } else { span.end } - 1;
                if name == span.start && entity.is_some_and(|it| it.port_named(tokens.text(name)).is_some()) {
                    self.ports.push(PortUse { handle: None, name, is_indexed });
                } else if name == span.start && tokens.is_word(name) {
                    self.strangers.push(name);
                } else if name > span.start + 1 && matches!(tokens.before(name), "." | "->") {
                    self.ports.push(PortUse { handle: Some(span.start), name, is_indexed });
                }
            }
        }
    }

    /// Takes `handle.name` for a port although it stands outside an operation.
    pub fn add_port(&mut self, tokens: &Tokens, name: usize) {
        self.add_stray(tokens, Some(postfix_start(tokens, name - 2)), name);
    }

    /// The same for a bare name.
    pub fn add_own_port(&mut self, tokens: &Tokens, name: usize) {
        self.add_stray(tokens, None, name);
    }

    fn add_stray(&mut self, tokens: &Tokens, handle: Option<usize>, name: usize) {
        if !self.ports.iter().any(|port| port.name == name) {
            self.ports.push(PortUse { handle, name, is_indexed: tokens.is(name + 1, "[") });
        }
    }

    /// The arguments of each `chain`.
    pub fn chains<'a>(&'a self, tokens: &'a Tokens) -> impl Iterator<Item = Vec<Span>> + 'a {
        let chains = self.operations.iter().filter(|&&at| tokens.is(at, "chain"));
        chains.map(|&at| tokens.arguments(tokens.inside(at + 1)))
    }

    /// The tokens that only a map can run.
    pub fn tokens(&self) -> impl Iterator<Item = usize> {
        self.operations.iter().copied().chain(self.ports.iter().map(|port| port.name))
    }

    /// The values of each `preload`, with the operation.
    pub fn preloads<'a>(&'a self, tokens: &'a Tokens) -> impl Iterator<Item = (usize, Span)> + 'a {
        let preloads = self.operations.iter().filter(|&&at| tokens.is(at, "preload"));
        preloads.map(|&at| (at, tokens.arguments(tokens.inside(at + 1)).swap_remove(2)))
    }

    /// A token's site is its index plus `first_site`.
    pub fn rewrite(&self, tokens: &Tokens, first_site: usize, edits: &mut Edits) {
        self.chains(tokens).for_each(|stages| rewrite_chain(&stages, first_site, edits));
        for &at in self.operations.iter().filter(|&&at| !tokens.is(at, "chain")) {
            // The first argument is evaluated first, so that the order of creation doesn't depend on the C compiler.
            let (name, comma) = (tokens.text(at), tokens.arguments(tokens.inside(at + 1))[0].end);
            edits.replace(at, format!("({{ __auto_type sc_first_{at} = "));
            let (head, close) = (format!("({}, sc_first_{at}, ", first_site + at), tokens.partner(at + 1));
            if comma == close {
                edits
                    .replace(close, format!("); sc_choose_ending{head}{}); }})", u8::from(name == "sc_pad")));
            } else {
                edits.replace(comma, format!("); sc_{name}{head}"));
                edits.replace(close, "); })");
            }
        }
        for &PortUse { handle, name, is_indexed } in &self.ports {
            let call = format!("sc_find_port({}, ", first_site + name);
            let rest = format!("\"{}\", {}", tokens.text(name), if is_indexed { "1, " } else { "0, 0)" });
            match handle {
                None => edits.replace(name, format!("{call}sc_this(), 1, {rest}")),
                Some(start) => {
                    edits.before(
                        start,
                        &format!("{call}{}(", if tokens.before(name) == "->" { "*" } else { "" }),
                    );
                    edits.replace(name - 1, "), 0, ");
                    edits.replace(name, rest);
                }
            }
            if is_indexed {
                edits.replace(name + 1, "(");
                edits.replace(tokens.partner(name + 1), "))");
            }
        }
    }
}

/// `chain(a, b)` → `({ end = {0}; A = (a); end = sc_chain_handle(…, end, A, …); B = (b); end = …; })`
fn rewrite_chain(stages: &[Span], first_site: usize, edits: &mut Edits) {
    let end = format!("sc_end_{}", stages[0].start);
    let declare = |stage: &Span| format!("__auto_type {} = ", Mark::Argument.name(stage.start));
    edits.replace(
        stages[0].start - 2,
        format!("({{ sc_port_value {end} = {{0, 0, 0}}; {}", declare(&stages[0])),
    );
    for (index, stage) in stages.iter().enumerate() {
        let (value, next) = (Mark::Argument.name(stage.start), stages.get(index + 1));
        let link = format!(
            "); {end} = _Generic({value}, sc_port_value: sc_chain_port, default: sc_chain_handle)({}, {end}, {value}, {}); ",
            first_site + stage.start,
            u8::from(next.is_none()),
        );
        edits.replace(stage.end, link + &next.map_or("(void)0; })".into(), |next| declare(next) + "("));
    }
}

/// What is between the braces of each struct and union that is not inside another.
pub fn struct_bodies(tokens: &Tokens) -> Vec<Span> {
    let mut bodies: Vec<Span> = Vec::new();
    for keyword in (0..tokens.len()).filter(|&at| tokens.is(at, "struct") || tokens.is(at, "union")) {
        let brace = keyword + 1 + usize::from(tokens.is_word(keyword + 1));
        if tokens.is(brace, "{") && bodies.last().is_none_or(|outer| outer.end < keyword) {
            bodies.push(tokens.inside(brace));
        }
    }
    bodies
}

/// The token after the assignment expression that begins at `start`.
pub fn expression_end(tokens: &Tokens, start: usize) -> usize {
    let mut questions = 0;
    let ends = |&at: &usize| {
        match tokens.text(at) {
            "?" => questions += 1,
            ":" if questions > 0 => questions -= 1,
            "," => return questions == 0,
            ":" | ";" | ")" | "]" | "}" => return true,
            _ => {}
        }
        false
    };
    tokens.outermost(start..tokens.len()).find(ends).unwrap_or(tokens.len())
}

/// The first token of the postfix expression that ends with `last`.
fn postfix_start(tokens: &Tokens, mut last: usize) -> usize {
    loop {
        let first = if matches!(tokens.text(last), ")" | "]") { tokens.partner(last) } else { last };
        let is_applied = first < last && (tokens.is_word(first - 1) || tokens.before(first) == "]");
        last = match tokens.before(first) {
            "." | "->" => first - 2,
            "new" => return first - 1,
            ">" if tokens.is(first, "(") && tokens.partner(first - 1) > 0 => {
                return tokens.partner(first - 1) - 2;
            }
            "return" | "else" | "do" | "sizeof" => return first,
            _ if is_applied || tokens.is(first, "[") => first - 1,
            _ => return first,
        };
    }
}
