//! Writes `.pi` files from a notation of a few lines.
//!
//! ```text
//! n = 4                                    a parameter
//! count+greet a out>n                      an actor: its loop and init functions, its name, its ports and their rates
//! fork f in<4 x>1 y>3                      any other kind of node, or a subgraph's file
//! a.out -> f.in [DELAY SIZE LEVEL [INIT]]  a FIFO
//! ```

use std::fmt::Write;

use crate::common::Sandbox;

const ACTORS: &str = include_str!("actors.c");
const KINDS: [&str; 8] = ["broadcast", "fork", "join", "roundbuffer", "src", "snk", "init", "end"];

/// With `top.pi` and the C actors.
pub fn project(top: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let heads =
        ACTORS.lines().filter(|line| line.starts_with("void ")).filter_map(|line| line.split_once(" {"));
    sandbox.write("Code/include/actors.h", heads.map(|(head, _)| format!("{head};\n")).collect::<String>());
    sandbox.write("Code/src/actors.c", ACTORS);
    sandbox.write("Algo/top.pi", pi(top));
    sandbox
}

/// Replaces text in a file of the project.
pub fn edit(sandbox: &Sandbox, file: &str, from: &str, to: &str) {
    let text = std::fs::read_to_string(sandbox.path(file)).unwrap();
    assert!(text.contains(from), "{from}");
    sandbox.write(file, text.replace(from, to));
}

pub fn pi(notation: &str) -> String {
    let (mut text, mut parameters) = ("<graphml><graph>\n".to_owned(), Vec::new());
    for line in notation.split([';', '\n']) {
        let element = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => continue,
            [name, "=", value] => {
                parameters.push(name);
                format!(r#"<node id="{name}" kind="param" expr="{value}"/>"#)
            }
            [from, "->", to, ref delay @ ..] => fifo(from, to, delay),
            [kind, name, ref ports @ ..] => node(kind, name, ports, &parameters),
            _ => panic!("{line}"),
        };
        writeln!(text, "{element}").unwrap();
    }
    text + "</graph></graphml>\n"
}

fn fifo(from: &str, to: &str, delay: &[&str]) -> String {
    let [(source, output), (target, input)] = [from, to].map(|end| end.split_once('.').unwrap());
    let edge = format!(
        r#"<edge kind="fifo" type="unsigned" source="{source}" sourceport="{output}" target="{target}" targetport="{input}""#
    );
    match delay {
        [] => format!("{edge}/>"),
        [size] => format!(r#"{edge} expr="{size}"><data key="delay"/></edge>"#),
        [name, size, level, init @ ..] => {
            let arguments = r#"<param name="fifo" isConfig="false"/><param name="size" isConfig="true"/>"#;
            let init = String::from_iter(init.iter().map(|init| {
                format!(r#"<data key="graph_desc">Code/include/actors.h</data><init name="{init}">{arguments}</init>"#)
            }));
            format!(
                r#"{edge}><data key="delay">{name}</data></edge><node id="{name}" kind="delay" expr="{size}" level="{level}">{init}</node>"#
            )
        }
        _ => panic!("{delay:?}"),
    }
}

fn node(kind: &str, name: &str, ports: &[&str], parameters: &[&str]) -> String {
    let dependency = |source: &str, target: &str, port: &str| {
        format!(r#"<edge kind="dependency" source="{source}" target="{target}" targetport="{port}"/>"#)
    };
    let is_function = !KINDS.contains(&kind) && !kind.ends_with(".pi");
    let (mut inside, mut arguments) = (String::new(), String::new());
    let mut outside: String =
        parameters.iter().map(|parameter| dependency(parameter, name, parameter)).collect();
    for port in ports {
        let (own, rate) = port.split_once(['<', '>']).unwrap();
        let side = if port.contains('<') { "input" } else { "output" };
        inside += &format!(r#"<port kind="{side}" name="{own}" expr="{rate}"/>"#);
        if is_function {
            let size = format!("{name}_{own}");
            arguments +=
                &format!(r#"<param name="{own}" isConfig="false"/><param name="{size}" isConfig="true"/>"#);
            outside += &format!(r#"<node id="{size}" kind="param" expr="floor({rate}+.5)"/>"#);
            outside.extend(parameters.iter().map(|parameter| dependency(parameter, &size, parameter)));
            outside += &dependency(&size, name, &size);
        }
    }
    if is_function {
        let (function, init) =
            kind.split_once('+').map_or((kind, None), |(function, init)| (function, Some(init)));
        inside += &format!(
            r#"<data key="graph_desc">Code/include/actors.h</data><loop name="{function}">{arguments}</loop>"#
        );
        inside.extend(init.map(|init| format!(r#"<init name="{init}"/>"#)));
    } else if kind.ends_with(".pi") {
        inside += &format!(r#"<data key="graph_desc">Algo/{kind}</data>"#);
    }
    let kind = if KINDS.contains(&kind) { kind } else { "actor" };
    format!(r#"<node id="{name}" kind="{kind}">{inside}</node>{outside}"#)
}
