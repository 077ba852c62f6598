//! Writes programs as one ΣC file, and as one plain C file. Program N reads `N.in`.

use super::grammar::{Agent, Port};
use super::program::{Program, Shape, Stage};

const PRELUDE: &str = include_str!("prelude.h");
const STREAMS: &str = include_str!("streams.h");

/// Stands between one program's end and the next one's start, and copies both streams. Otherwise sigmac would fuse
/// unrelated programs into a large nest, which takes long to compile and is seldom run as lanes.
const FENCE: &str = r#"stateless agent Fence<A, B>(int m, int n) {
    interface { in<A> ending; out<A> ended; in<B> input; out<B> output; spec { ending[m]; ended[m]; input[n]; output[n] }; }
    void start() exchange(ending a[m], ended b[m], input c[n], output d[n]) {
    __asm__("");
    memcpy(b, a, m * sizeof(A));
    memcpy(d, c, n * sizeof(B));
    }
    }
    "#;

/// Program N writes `N.out`.
pub fn sigma_c(programs: &[Program]) -> String {
    let (mut text, mut map) = (PRELUDE.to_owned(), String::new());
    text.extend((programs.len() > 1).then_some(FENCE));
    for (position, program) in programs.iter().enumerate() {
        text += &program.definitions;
        text.extend(program.stages.iter().map(|stage| agent(&stage.agent)));
        let (seed, taken, token) = (program.seed, program.taken, program.input_token().name());
        let reader = format!("new StreamReader<{token}>(\"{seed}.in\", {taken})");
        map += &match programs[..position].last() {
            None => format!("last = {reader};\n"),
            Some(before) => format!(
                "next = new Fence<{}, {token}>({}, {taken});
                chain(last, next.ending);
                chain(next.ended, {});
                chain({reader}, next);
                last = next;\n",
                before.output_token().name(),
                before.given,
                writer(before),
            ),
        };
        map.extend(program.stages.iter().map(connections));
    }
    let end = writer(&programs[programs.len() - 1]);
    indented(&format!(
        "{text}subgraph root() {{\nmap {{\nagent last, next;\n{map}chain(last, {end});\n}}\n}}\n"
    ))
}

fn writer(program: &Program) -> String {
    format!("new StreamWriter<{}>(\"{}.out\", 1)", program.output_token().name(), program.seed)
}

fn agent(agent: &Agent) -> String {
    let Agent { name, input, output, gain, map, body, .. } = agent;
    let variables = agent.variables.iter().map(|(declaration, initialiser)| match initialiser {
        Some(initialiser) => format!("{declaration} = {initialiser};\n"),
        None => format!("{declaration};\n"),
    });
    let window = if input.window > 0 { format!(" window({})", input.window) } else { String::new() };
    let count = |port: &Port| if port.is_single() { String::new() } else { format!("[{}]", port.rate) };
    format!(
        "agent {name}(int id, {}) {{
        interface {{ in<{}> input{window}; out<{}> output; spec {{ input[{}]; output[{}] }}; }}
        {}map {{\n{map}}}
        void start() exchange(input x{}, output y{}) {{\n{body}}}\n}}\n",
        gain.declare("gain"),
        input.token.name(),
        output.token.name(),
        input.rate,
        output.rate,
        variables.collect::<String>(),
        count(input),
        count(output),
    )
}

/// Connects a stage to the handle `last`, and moves that on.
fn connections(Stage { agent, shape }: &Stage) -> String {
    let Agent { name, input, output, gain_argument, .. } = agent;
    let new = format!("new {name}(id, {gain_argument})");
    let (kind, count) = match *shape {
        Shape::Chain(count) => {
            return format!(
                "for (int id = 0; id < {count}; id++) {{ next = {new}; chain(last, next); last = next; }}\n"
            );
        }
        Shape::Split(count) => ("Split", count),
        Shape::Dup(count) => ("Dup", count),
    };
    format!(
        "next = new {kind}<{}>({count}, {});
        chain(last, next);
        last = new Join<{}>({count}, {});
        for (int id = 0; id < {count}; id++) chain(next.output[id], {new}, last.input[id]);\n",
        input.token.name(),
        input.rate,
        output.token.name(),
        output.rate,
    )
}

/// Program N writes `N.` and the macro `SUFFIX`.
pub fn plain_c(programs: &[Program]) -> String {
    let (mut text, mut main) = (PRELUDE.to_owned() + STREAMS, String::new());
    for program in programs {
        text += &program.definitions;
        text.extend(program.stages.iter().map(|stage| function(&stage.agent)));
        main += &format!("last = load(\"{}.in\", {});\n", program.seed, program.input.len());
        main.extend(program.stages.iter().map(calls));
        main += &format!("save(\"{}.\" SUFFIX, last);\n", program.seed);
    }
    indented(&format!("{text}int main(void) {{\nStream last, branches[16];\n{main}}}\n"))
}

/// An instance's whole life.
fn function(agent: &Agent) -> String {
    let Agent { name, input, output, gain, map, .. } = agent;
    let variables = agent.variables.iter().map(|(declaration, initialiser)| {
        format!("{declaration} = {};\n", initialiser.as_deref().unwrap_or("{ 0 }"))
    });
    let (taken, window) = (input.rate * input.token.size(), input.window * input.token.size());
    format!(
        "static Stream {name}(Stream input, int id, {}) {{
        {}{map}size_t firings = input.size / {taken};
        Stream output = zeros(firings * {});
        input = delayed(input, {window});
        for (size_t firing = 0; firing < firings; firing++) {{
        {};\n{};
        memcpy(&x, input.bytes + firing * {taken}, sizeof x);
        memset(&y, 0, sizeof y);
        {{\n{}}}
        fired: memcpy(output.bytes + firing * sizeof y, &y, sizeof y);
        }}\nreturn output;\n}}\n",
        gain.declare("gain"),
        variables.collect::<String>(),
        output.ty().size(),
        input.ty().declare("x"),
        output.ty().declare("y"),
        agent.body.replace("return;", "goto fired;"),
    )
}

fn calls(Stage { agent, shape }: &Stage) -> String {
    let call = |input: &str| format!("{}({input}, id, {})", agent.name, agent.gain_argument);
    let [taken, given] = [&agent.input, &agent.output].map(|port| port.rate * port.token.size());
    let (input, count) = match *shape {
        Shape::Chain(count) => {
            return format!("for (int id = 0; id < {count}; id++) last = {};\n", call("last"));
        }
        Shape::Split(count) => (format!("split(last, id, {count}, {taken})"), count),
        Shape::Dup(count) => ("last".to_owned(), count),
    };
    format!(
        "for (int id = 0; id < {count}; id++) branches[id] = {};\nlast = join(branches, {count}, {given});\n",
        call(&input)
    )
}

fn indented(text: &str) -> String {
    let mut depth = 0;
    let lines = text.lines().map(str::trim).map(|line| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    });
    lines.collect()
}
