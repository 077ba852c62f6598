//! A network as ΣC text.

use std::collections::BTreeMap;

use super::knobs;
use super::network::*;

const PRELUDE: &str = "\
#include <stdint.h>
#include <stdio.h>

typedef struct { uint8_t a, b, c; } Triple;
typedef struct { uint32_t a, b; } Pair;
typedef struct __attribute__((aligned(32))) { uint32_t a, zeros[6], b; } Aligned;

static inline uint32_t mix(uint32_t hash, uint32_t value) {
  uint32_t product = (hash ^ value) * 0x9e3779b1u + 1;
  return product ^ product >> 15;
}
static uint32_t mix_jumping(uint32_t hash, uint32_t value) {
again:
  if (value & 1) { hash ^= 1; value ^= 1; goto again; }
  return mix(hash, value);
}
static uint32_t (*const mixers[2])(uint32_t, uint32_t) = { mix, mix_jumping };
static uint32_t *static_state(void) { static uint32_t kept; return &kept; }
uint32_t file_state;
";

pub fn write(network: &Network) -> String {
    let mut text = format!("{PRELUDE}static const uint32_t weights[4] = {{ {} }};\n", list(WEIGHTS));
    let live = if network.changes.is_some() { knobs::PARAMETERS } else { "" };
    network.agents.iter().enumerate().for_each(|(index, agent)| text += &write_agent(index, agent, live));
    // Inner scopes first, so that equal ones can share a definition.
    let mut definitions = Vec::new();
    let mut entities = vec![0; network.scopes.len()];
    for scope in (1..network.scopes.len()).rev() {
        let body = write_scope(network, scope, &entities);
        entities[scope] = definitions.iter().position(|known| *known == body).unwrap_or(definitions.len());
        if entities[scope] == definitions.len() {
            text += &format!("\nsubgraph S{}({live}) {{\n{body}}}\n", definitions.len());
            definitions.push(body);
        }
    }
    text + &format!("\nsubgraph root({live}) {{\n{}}}\n", write_scope(network, 0, &entities))
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Token {
    fn name(self) -> &'static str {
        ["uint8_t", "int16_t", "uint32_t", "uint64_t", "float", "Triple", "Pair", "Aligned"][self as usize]
    }

    fn load(self, place: &str) -> String {
        match self {
            Self::Byte | Self::Short | Self::Word => format!("(uint32_t){place}"),
            Self::Long => format!("((uint32_t){place} + (uint32_t)({place} >> 32))"),
            Self::Float => format!("(uint32_t)(int)({place} * 4.0f)"),
            Self::Triple => format!("(uint32_t)({place}.a | {place}.b << 8 | {place}.c << 16)"),
            Self::Pair | Self::Aligned => format!("({place}.a + {place}.b)"),
        }
    }

    fn store(self, place: &str, hash: &str) -> String {
        match self {
            Self::Byte | Self::Short | Self::Word => format!("{place} = {hash};"),
            Self::Long => format!("{place} = (uint64_t)({hash} * 2) << 32 | {hash};"),
            Self::Float => format!("{place} = (float)({hash} & 0xffff) * 0.25f;"),
            Self::Triple => format!("{place}.a = {hash}; {place}.b = {hash} >> 8; {place}.c = {hash} >> 16;"),
            Self::Pair => format!("{place} = (Pair){{ {hash}, {hash} * 2 }};"),
            Self::Aligned => format!("{place} = (Aligned){{ .a = {hash}, .b = {hash} * 2 }};"),
        }
    }

    fn literal(self, hash: u32) -> String {
        let twice = hash.wrapping_mul(2);
        match self {
            Self::Byte => (hash as u8).to_string(),
            Self::Short => (hash as i16).to_string(),
            Self::Word => format!("{hash}u"),
            Self::Long => format!("{}u", u64::from(twice) << 32 | u64::from(hash)),
            Self::Float => format!("{:.2}f", (hash & 0xffff) as f32 / 4.0),
            Self::Triple => format!("{{ {} }}", list(&hash.to_le_bytes()[..3])),
            Self::Pair => format!("{{ {hash}u, {twice}u }}"),
            Self::Aligned => format!("{{ .a = {hash}u, .b = {twice}u }}"),
        }
    }
}

impl Agent {
    /// An expression for `rate` tokens in each pass.
    fn count(&self, rate: usize) -> String {
        self.steps.map_or(if rate == 1 { "n".into() } else { format!("{rate} * n") }, |steps| {
            (rate * steps).to_string()
        })
    }

    /// The transition's ports that move tokens: their numbers, and how a spec or an exchange names them.
    fn moves<'a>(&'a self, transition: &'a Transition) -> impl Iterator<Item = (usize, String)> + 'a {
        (0..self.ports.len()).filter(|&port| transition.rates[port] > 0).map(|port| {
            match self.ports[port].width {
                None => (port, format!("p{port}")),
                Some(_) if transition.indexed == Some(port) => (port, format!("p{port}[i]")),
                Some(_) => (port, format!("p{port}[]")),
            }
        })
    }
}

fn write_agent(index: usize, agent: &Agent, live: &str) -> String {
    let (members, knob) = if live.is_empty() { ("", "0") } else { knobs::usage(index) };
    let live = if live.is_empty() { String::new() } else { format!(", {live}") };
    let steps = if agent.steps.is_none() { ", int n" } else { "" };
    let limit = if agent.ends { ", long limit" } else { "" };
    let mut text = format!("\nagent A{index}(uint32_t seed{steps}{limit}{live}) {{\n  interface {{\n");
    for (number, port) in agent.ports.iter().enumerate() {
        text += &format!("    {}<{}> p{number}", if port.is_input { "in" } else { "out" }, port.token.name());
        text.extend(port.width.map(|width| format!("[{width}]")));
        text.extend((port.window > 0).then(|| format!(" window({})", port.window)));
        let defaults = list(port.defaults.iter().map(|&hash| port.token.literal(hash)));
        text += &if defaults.is_empty() { ";\n".into() } else { format!(" = {{ {defaults} }};\n") };
    }
    let transition = |transition: &Transition| {
        let moves = agent
            .moves(transition)
            .map(|(port, name)| format!("{name}[{}]", agent.count(transition.rates[port])));
        let repeat = match transition {
            Transition { indexed: Some(_), repeat, .. } => format!("(i : {repeat})"),
            Transition { repeat: 1, .. } => String::new(),
            Transition { repeat, .. } => format!("({repeat})"),
        };
        format!("{repeat}{{ {} }}", moves.collect::<Vec<_>>().join("; "))
    };
    let spec = agent.transitions.iter().map(transition).collect::<Vec<_>>().join("; ");
    text += &if agent.is_dynamic {
        "    spec dynamic;\n".into()
    } else if agent.start == Start::IsTheExchange {
        format!("    spec {spec};\n")
    } else {
        format!("    spec {{ {spec} }};\n")
    };
    text += "  }\n";
    text += members;

    let fill = "{ for (int t = 0; t < 4; t++) taps[t] = weights[t] * seed; }";
    for (wanted, line) in [
        (agent.state == State::Variable, "uint32_t state;".to_owned()),
        (agent.state == State::History, format!("uint32_t history[{HISTORY}];\n  int oldest;")),
        (agent.start == Start::OneTransition, "int phase;".into()),
        (agent.ends, "long made;".into()),
        (agent.weights == Weights::FromMap, format!("uint32_t taps[4];\n  map {fill}")),
        (agent.weights == Weights::FromInit, format!("uint32_t taps[4];\n  init {fill}")),
        (agent.reports, r#"fini { fprintf(stderr, "state %u %u\n", seed, state); }"#.into()),
    ] {
        text.extend(wanted.then(|| format!("  {line}\n")));
    }
    (0..agent.transitions.len()).for_each(|number| text += &write_exchange(agent, number, knob));
    text + &write_start(agent) + "}\n"
}

fn write_start(agent: &Agent) -> String {
    let stack = if agent.state == State::Stack { ", &kept" } else { "" };
    let (mut calls, mut first) = (String::new(), 0);
    for (number, &Transition { repeat, .. }) in agent.transitions.iter().enumerate() {
        let end = first + repeat;
        calls += &match agent.start {
            Start::OneTransition => {
                format!("    if (phase >= {first} && phase < {end}) step{number}(phase - {first}{stack});\n")
            }
            _ if repeat == 1 => format!("    step{number}(0{stack});\n"),
            _ => format!("    for (int i = 0; i < {repeat}; i++) step{number}(i{stack});\n"),
        };
        first = end;
    }
    let body = match agent.start {
        Start::IsTheExchange => return String::new(),
        Start::OneCycle => calls,
        Start::TwoCycles => calls.repeat(2),
        Start::OneTransition => format!("{calls}    phase = (phase + 1) % {first};\n"),
        Start::Forever => format!("    uint32_t kept = 0;\n    for (;;) {{\n{calls}    }}\n"),
    };
    format!("  void start() {{\n{body}  }}\n")
}

/// The C for `interpreter::exchange`.
fn write_exchange(agent: &Agent, number: usize, knob: &str) -> String {
    let (transition, steps, radius) = (&agent.transitions[number], agent.count(1), agent.radius);
    let mix = ["mix", "mix_jumping", "mixers[seed & 1]"][agent.mixer as usize];
    let weight = ["", " + weights[t % 4]", " + taps[t % 4]", " + taps[t & 3]"][agent.weights as usize];
    let (mut variables, mut overwrites, mut reads, mut writes) =
        (Vec::new(), String::new(), String::new(), String::new());
    for (index, name) in agent.moves(transition) {
        let (port, rate) = (&agent.ports[index], transition.rates[index]);
        let count = agent.count(rate);
        let is_value = count == "1" && port.window == 0 && port.width.is_none();
        variables.push(if is_value {
            format!("{name} v{index}")
        } else {
            format!("{name} v{index}[{count}]")
        });
        let width = port.width.filter(|_| transition.indexed != Some(index));
        let each = width.map_or(String::new(), |width| format!("for (int e = 0; e < {width}; e++) "));
        let element = if width.is_some() { "[e]" } else { "" };
        let place =
            |at: &str| if is_value { format!("v{index}") } else { format!("v{index}{element}[{at}]") };
        if !port.is_input {
            let store = port.token.store(&place(&format!("j * {rate} + t")), "hash");
            writes += &format!(
                "      {each}for (int t = 0; t < {rate}; t++) {{ hash = {mix}(hash, 5); {store} }}\n"
            );
            continue;
        }
        let length = format!("{count} + {}", port.window);
        if agent.overwrites {
            let (load, store) = (port.token.load(&place("t")), port.token.store(&place("t"), "fresh"));
            overwrites += &format!(
                "    {each}for (int t = 0; t < {length}; t++) {{ uint32_t fresh = {mix}(seed, {load}); {store} }}\n"
            );
        }
        let at = format!("j * {rate} + t - {radius}");
        let (guard, at) = match agent.border {
            Border::SkipToken if radius > 0 => (format!("if ({at} >= 0 && {at} < {length}) "), at),
            Border::Clamp if radius > 0 => {
                (String::new(), format!("{at} < 0 ? 0 : {at} >= {length} ? {length} - 1 : {at}"))
            }
            Border::SkipPass if radius > 0 => (String::new(), at),
            _ => (String::new(), format!("j * {rate} + t")),
        };
        let (taps, load) = (rate + port.window + 2 * radius, port.token.load(&place(&at)));
        reads += &format!(
            "      {each}for (int t = 0; t < {taps}; t++) {guard}hash = {mix}(hash, {load}{weight});\n"
        );
    }
    if agent.border == Border::SkipPass && radius > 0 {
        reads = format!("      if (j >= {radius} && j < {steps} - {radius}) {{\n{reads}      }}\n");
    }

    let heading = match (agent.start, agent.state) {
        (Start::IsTheExchange, _) => "start()".into(),
        (_, State::Stack) => format!("step{number}(int i, uint32_t *kept)"),
        _ => format!("step{number}(int i)"),
    };
    let mut text = format!("  void {heading} exchange({}) {{\n", variables.join(", "));
    text.extend(agent.ends.then_some("    if (made++ == limit) sc_end();\n"));
    let state = match agent.state {
        State::None => "0",
        State::Variable => "state",
        State::Static if agent.transitions.len() == 1 => {
            text += "    static uint32_t kept;\n";
            "kept"
        }
        State::Static => "*static_state()",
        State::FileScope => "file_state",
        State::History => "history[oldest]",
        State::Stack => "*kept",
    };
    text += &format!("{overwrites}    uint32_t base = {mix}(seed ^ {knob} ^ {state}, {number});\n");
    // Declared inside the loop, the hash leaves the passes plainly independent.
    let outlives = agent.carries || agent.state != State::None;
    text.extend(outlives.then_some("    uint32_t hash = base;\n"));
    let passes =
        if agent.backwards { format!("{steps} - 1; j >= 0; j--") } else { format!("0; j < {steps}; j++") };
    let (declaration, from) =
        (if outlives { "" } else { "uint32_t " }, if agent.carries { "hash" } else { "base" });
    text += &format!(
        "    for (int j = {passes}) {{\n      {declaration}hash = {mix}({from}, j);\n{reads}{writes}    }}\n"
    );
    text.extend((agent.state != State::None).then(|| format!("    {state} = hash;\n")));
    text.extend((agent.state == State::History).then(|| format!("    oldest = (oldest + 1) % {HISTORY};\n")));
    text + "  }\n"
}

fn lies_in(network: &Network, mut scope: usize, outer: usize) -> bool {
    while scope > outer {
        scope = network.scopes[scope];
    }
    scope == outer
}

/// The links with just one end inside the scope, and whether that is the consumer's.
fn boundary(network: &Network, scope: usize) -> Vec<(usize, bool)> {
    let mut crossing = Vec::new();
    for node in network.nodes.iter().filter(|node| lies_in(network, node.scope, scope)) {
        for (port, &link) in node.ports.iter().enumerate() {
            match crossing.iter().position(|&(known, _)| known == link) {
                Some(other_end) => drop(crossing.remove(other_end)),
                None => crossing.push((link, port < node.inputs)),
            }
        }
    }
    crossing
}

/// What follows `new`, and the names of the node's ports.
fn construct(network: &Network, node: &Node) -> (String, Vec<String>) {
    let token = network.links[node.ports[0]].token.name();
    let rates = |rates: &[usize]| {
        if rates.iter().all(|&rate| rate == rates[0]) { rates[0].to_string() } else { list(rates) }
    };
    let branches = node.ports.len() - 1;
    let array = |name: &'static str| (0..branches).map(move |index| format!("{name}[{index}]"));
    let fan_out = || ["input".into()].into_iter().chain(array("output")).collect();
    match &node.kind {
        Kind::Split(k) => (format!("Split<{token}>({branches}, {})", rates(k)), fan_out()),
        Kind::Join(k) => (
            format!("Join<{token}>({branches}, {})", rates(k)),
            array("input").chain(["output".into()]).collect(),
        ),
        Kind::Dup(k) => (format!("Dup<{token}>({branches}, {k})"), fan_out()),
        Kind::Sink(k) => (format!("Sink<{token}>({k})"), vec!["input".into()]),
        Kind::Reader(name, k) => (format!("StreamReader<{token}>({name:?}, {k})"), vec!["output".into()]),
        Kind::Writer(name, k) => (format!("StreamWriter<{token}>({name:?}, {k})"), vec!["input".into()]),
        &Kind::User { agent: index, seed, steps, limit } => {
            let agent = &network.agents[index];
            let arguments =
                [Some(seed as usize), agent.steps.is_none().then_some(steps), agent.ends.then_some(limit)];
            let names = agent.ports.iter().enumerate().flat_map(|(number, port)| match port.width {
                None => vec![format!("p{number}")],
                Some(width) => (0..width).map(|element| format!("p{number}[{element}]")).collect(),
            });
            let live = network.changes.iter().map(|_| knobs::arguments(seed).to_owned());
            let arguments = arguments.into_iter().flatten().map(|it| it.to_string()).chain(live);
            (format!("A{index}({})", list(arguments)), names.collect())
        }
    }
}

fn write_scope(network: &Network, scope: usize, entities: &[usize]) -> String {
    // For each link, what the map calls its producer's port and its consumer's.
    let mut ends: BTreeMap<usize, [String; 2]> = BTreeMap::new();
    let (mut interface, mut map, mut preloads) = (String::new(), String::new(), String::new());
    for (number, (link, enters)) in boundary(network, scope).into_iter().enumerate() {
        interface += &format!(
            " {}<{}> q{number};",
            if enters { "in" } else { "out" },
            network.links[link].token.name()
        );
        ends.entry(link).or_default()[usize::from(!enters)] = format!("q{number}");
    }
    // Instances of one entity are first held by the same variable, as they would be in a loop.
    let mut count = 0;
    let mut create = |entity: &str| {
        let stem = entity.split(['(', '<']).next().unwrap().to_lowercase();
        map += &format!("    {{ agent {stem} = new {entity}; n[{count}] = {stem}; }}\n");
        count += 1;
        format!("n[{}]", count - 1)
    };
    for node in network.nodes.iter().filter(|node| node.scope == scope) {
        let (entity, ports) = construct(network, node);
        let handle = create(&entity);
        for (index, (&id, port)) in node.ports.iter().zip(ports).enumerate() {
            let (link, port, is_input) =
                (&network.links[id], format!("{handle}.{port}"), index < node.inputs);
            for part in link.preloads.chunks(300).filter(|_| link.preloaded_by_consumer == is_input) {
                let values = format!(
                    "((const {}[]){{ {} }})",
                    link.token.name(),
                    list(part.iter().map(|&hash| link.token.literal(hash)))
                );
                let values = if part.iter().all(|&hash| hash == 0) { "NULL" } else { &values };
                preloads += &format!("    preload({port}, {}, {values});\n", part.len());
            }
            ends.entry(id).or_default()[usize::from(is_input)] = port;
        }
    }
    for child in (1..network.scopes.len()).filter(|&child| network.scopes[child] == scope) {
        let live = if network.changes.is_some() { "dial, pair" } else { "" };
        let handle = create(&format!("S{}({live})", entities[child]));
        for (number, (link, enters)) in boundary(network, child).into_iter().enumerate() {
            ends.entry(link).or_default()[usize::from(enters)] = format!("{handle}.q{number}");
        }
    }
    let connects: String = ends.values().map(|[from, to]| format!("    connect({from}, {to});\n")).collect();
    let interface = if interface.is_empty() { interface } else { format!("  interface {{{interface} }}\n") };
    format!("{interface}  map {{\n    agent n[{}];\n{map}{connects}{preloads}  }}\n", count + 1)
}
