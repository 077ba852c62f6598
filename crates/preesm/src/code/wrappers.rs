//! The C that calls the project's functions.
//!
//! ```c
//! void sc_preesm_loop_3(uchar *sc_port_0, uchar *sc_port_1) { sobel(352, 288, (void *)sc_port_0, (void *)sc_port_1); }
//! ```

use std::path::Path;

use itertools::Itertools;
use sigmac_graph::{Diagnostic, Direction, Location};

use super::arguments::Value;
use crate::Result;
use crate::files::Reference;
use crate::files::pi::Call;
use crate::flatten::Actor;
use crate::network::{Network, Plug, SIGNAL};

pub(super) const GOES_ON: &str = "sc_preesm_goes_on";
/// The variables that it reads.
pub(super) const STOP_FLAGS: [&str; 2] = ["preesmStopThreads", "stopThreads"];

/// What PREESM's generated code gives the actors. Releases before 3.9 had the shorter names.
const PROLOGUE: &str = r#"#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define SC_PREESM_GLUE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include "preesm.h"
"#;
const STOP: &str = r#"
__attribute__((weak)) int preesmStopThreads, stopThreads;
_Bool sc_preesm_goes_on(long long sc_iterations) {
#if defined(PREESM_LOOP_SIZE)
  if (sc_iterations >= (PREESM_LOOP_SIZE)) return 0;
#elif defined(LOOP_SIZE)
  if (sc_iterations >= (LOOP_SIZE)) return 0;
#endif
  return sc_iterations >= 0 && !preesmStopThreads && !stopThreads;
}
"#;

/// A function that is only analysed, or that no task calls, is unused.
const HEAD: &str = "__attribute__((unused)) static inline void";

enum Argument {
    Value(Value),
    Port(usize),
    /// A port of rate 0.
    Null,
}

struct Invocation<'a> {
    call: &'a Call,
    arguments: Vec<Argument>,
}

pub(super) struct Wrapper<'a> {
    pub actor: &'a Actor,
    pub header: &'a Reference,
    /// A lasting delay's filler has only `init`.
    fire: Option<Invocation<'a>>,
    init: Option<Invocation<'a>>,
}

pub(super) fn token_name(token_type: usize) -> String {
    format!("sc_preesm_token_{token_type}")
}

/// Makes the C compiler's messages point at the graph.
fn line_mark(location: &Location) -> String {
    format!("\n# {} {}\n", location.line, literal(&location.file))
}

pub(super) fn literal(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    format!("\"{}\"", path.as_os_str().as_encoded_bytes().iter().map(escape).join(""))
}

impl<'a> Invocation<'a> {
    fn new(call: &'a Call, actor: &Actor, ports: &[String]) -> Result<Self> {
        let error = |message: String| Diagnostic::error(message).at(call.location.clone(), "");
        let function = &call.function;
        if !function.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
            return Err(error(format!("`{function}` is not the name of a C function")));
        }
        let arguments = call.arguments.iter().map(|(name, is_parameter)| {
            let value = actor.parameters.iter().find(|(own, _)| own == name).map(|&(_, value)| value);
            match (is_parameter, value, ports.iter().position(|port| port == name)) {
                (true, Some(value), _) => Value::new(value).map(Argument::Value).ok_or_else(|| {
                    error(format!(
                        "the parameter `{name}` of `{}` is {value}, which is no number",
                        actor.path
                    ))
                }),
                (false, _, Some(port)) => Ok(Argument::Port(port)),
                (false, ..) if actor.disabled_ports.contains(name) => Ok(Argument::Null),
                _ => Err(error(format!(
                    "`{function}` takes `{name}`, which is no connected port of `{}`",
                    actor.path
                ))),
            }
        });
        Ok(Self { call, arguments: arguments.collect::<Result<_>>()? })
    }

    fn takes(&self, port: usize) -> bool {
        self.arguments.iter().any(|argument| matches!(argument, Argument::Port(own) if *own == port))
    }

    /// On one line.
    fn statement(&self, port: impl Fn(usize) -> String) -> String {
        let arguments = self.arguments.iter().map(|argument| match *argument {
            Argument::Value(value) => value.literal(),
            Argument::Port(index) => port(index),
            Argument::Null => "(void *)0".to_owned(),
        });
        format!("{}({});", self.call.function, arguments.format(", "))
    }
}

impl<'a> Wrapper<'a> {
    pub fn new(actor: &'a Actor, network: &Network) -> Result<Self> {
        let part = &network.parts[actor.instance];
        let Some(refinement) = &actor.refinement else {
            let message = format!("`{}` names no header and loop function, so it has no code", actor.path);
            return Err(Diagnostic::error(message).at(part.site.location.clone(), ""));
        };
        let ports = &network.graph.agents[part.agent].port_names[..actor.read_only.len()];
        let fire = Invocation::new(&refinement.fire, actor, ports)?;
        if actor.replaced_tokens.is_some() {
            return Ok(Self { actor, header: &refinement.header, fire: None, init: Some(fire) });
        }
        if let Some(port) = (0..ports.len()).find(|&port| !fire.takes(port)) {
            let message = format!(
                "the port `{}` of `{}` is no argument of `{}`",
                ports[port], actor.path, fire.call.function
            );
            return Err(Diagnostic::error(message).at(fire.call.location.clone(), ""));
        }
        let init = refinement.init.as_ref().map(|init| Invocation::new(init, actor, ports)).transpose()?;
        Ok(Self { actor, header: &refinement.header, fire: Some(fire), init })
    }

    fn name(&self, what: &str) -> String {
        format!("sc_preesm_{what}_{}", self.actor.instance.raw())
    }

    /// The project's function.
    pub fn callee(&self) -> &Call {
        self.fire.as_ref().or(self.init.as_ref()).expect("it has a function").call
    }

    /// Each function of the glue that calls the project's, with the call and the values among its arguments.
    pub fn calls(&self) -> impl Iterator<Item = (String, &Call, Vec<Option<Value>>)> {
        [("loop", &self.fire), ("init", &self.init)].into_iter().filter_map(|(what, invocation)| {
            let Invocation { call, arguments } = invocation.as_ref()?;
            let values =
                arguments.iter().map(|it| if let Argument::Value(value) = it { Some(*value) } else { None });
            Some((self.name(what), *call, values.collect()))
        })
    }

    /// It has a parameter for each of the actor's own ports.
    pub fn loop_name(&self) -> String {
        self.name("loop")
    }

    pub fn fire_name(&self) -> String {
        self.name("fire")
    }

    pub fn init_name(&self) -> Option<String> {
        self.init.as_ref().map(|_| self.name("init"))
    }

    /// Whether `init` has buffers of its own, which the first firing then starts from.
    pub fn init_takes_ports(&self) -> bool {
        (0..self.actor.read_only.len()).any(|port| self.init.as_ref().is_some_and(|init| init.takes(port)))
    }

    /// Of the actor's own ports.
    pub fn plugs<'n>(&self, network: &'n Network) -> &'n [Plug] {
        &network.parts[self.actor.instance].plugs[..self.actor.read_only.len()]
    }

    fn functions(&self, network: &Network) -> String {
        let plugs = self.plugs(network);
        let token = |port: usize| token_name(network.pipes[plugs[port].pipe].token_type.index());
        let buffer = |port| format!("{}_{port}", self.name("buffer"));
        let (mut text, mut first) = (String::new(), String::new());
        if let Some(init) = &self.init {
            text += &line_mark(&init.call.location);
            for (port, plug) in plugs.iter().enumerate().filter(|(port, _)| init.takes(*port)) {
                let token = token(port);
                text += &format!(
                    "static __typeof__({token}) {}[{}]; ",
                    buffer(port),
                    self.actor.replaced_tokens.unwrap_or(plug.rate)
                );
                if plug.direction == Direction::Out {
                    first += &format!("memcpy(sc_port_{port}, {0}, sizeof {0}); ", buffer(port));
                }
            }
            let statement = init.statement(|port| format!("(void *){}", buffer(port)));
            text +=
                &format!("void {}(void *sc_record) {{ (void)sc_record; {statement} }}", self.name("init"));
        }
        let call = |fire: &Invocation| fire.statement(|port| format!("(void *)sc_port_{port}"));
        let body = match &self.fire {
            Some(fire) if first.is_empty() => call(fire),
            Some(fire) => {
                format!("static _Bool sc_begun; if (!sc_begun) {{ sc_begun = 1; {first}}} {}", call(fire))
            }
            None => replacement(&buffer(0), plugs[0].rate),
        };
        let parameters =
            (0..plugs.len()).map(|port| format!("__typeof__({}) *sc_port_{port}", token(port))).join(", ");
        let parameters = if parameters.is_empty() { "void" } else { &parameters };
        let mark = line_mark(&self.callee().location);
        format!("{text}{mark}{HEAD} {}({parameters}) {{ {body} }}", self.loop_name())
    }

    /// For the glue. With `is_inlined`, it is for the unit that defines the function instead, where the C compiler
    /// specialises that, and what it calls there, for the actor's parameters.
    /// `cleared` has ports, each with its bytes.
    pub fn fire(&self, is_inlined: bool, cleared: &[(usize, u64)]) -> String {
        let clear =
            |(port, bytes): &(usize, u64)| format!("__builtin_memset(sc_tokens[{port}], 0, {bytes}); ");
        let clearing = String::from_iter(cleared.iter().map(clear));
        let token = |port| format!("sc_tokens[{port}]");
        let (attribute, statement) = match self.fire.as_ref().filter(|_| is_inlined) {
            Some(fire) => ("__attribute__((flatten)) ", fire.statement(token)),
            None => (
                "",
                format!("{}({});", self.loop_name(), (0..self.actor.read_only.len()).map(token).join(", ")),
            ),
        };
        format!(
            "{}{attribute}{HEAD} {}(const void *sc_constants, void *sc_record, void *const *sc_tokens) \
             {{ (void)sc_constants, (void)sc_record, (void)sc_tokens; {clearing}{statement} }}\n",
            line_mark(&self.callee().location),
            self.fire_name()
        )
    }
}

/// Passes `rate` tokens from port 1 to port 0, but takes the first of the run from the buffer.
fn replacement(buffer: &str, rate: u64) -> String {
    format!(
        "static size_t sc_given; size_t sc_bytes = {rate} * sizeof *{buffer}, sc_left = sizeof {buffer} - sc_given; \
         size_t sc_now = sc_left < sc_bytes ? sc_left : sc_bytes; memcpy(sc_port_0, sc_port_1, sc_bytes); \
         memcpy(sc_port_0, (char *){buffer} + sc_given, sc_now); sc_given += sc_now;"
    )
}

/// As PREESM does, it goes by the file's name alone.
pub(super) fn include(header: &Reference) -> Result<String> {
    let name = header.path.rsplit('/').next().unwrap_or_default();
    if name.contains(|letter: char| letter == '"' || letter.is_control()) {
        return Err(Diagnostic::error(format!("C can't include `{name}`")).at(header.location.clone(), ""));
    }
    Ok(format!("#include \"{name}\""))
}

/// A unit with the actors' headers, a variable of each token type, and a function for each call.
pub(super) fn glue(wrappers: &[Wrapper], network: &Network) -> Result<String> {
    let mut text = PROLOGUE.to_owned();
    for header in wrappers.iter().map(|wrapper| wrapper.header).unique_by(|header| include(header).ok()) {
        text += &(line_mark(&header.location) + &include(header)?);
    }
    for pipe in
        network.pipes.iter().unique_by(|pipe| pipe.token_type).filter(|pipe| pipe.token_type != SIGNAL)
    {
        let name = &network.graph.token_types[pipe.token_type].name;
        if name == "void" || !name.chars().all(|letter| letter.is_alphanumeric() || "_ *[]".contains(letter))
        {
            let message = format!("a FIFO needs a C type for its tokens, and this one has `{name}`");
            return Err(Diagnostic::error(message).at(pipe.location.clone(), ""));
        }
        let variable = token_name(pipe.token_type.index());
        text += &format!("{}__typeof__({name}) {variable};", line_mark(&pipe.location));
    }
    text.extend(wrappers.iter().map(|wrapper| wrapper.functions(network)));
    Ok(text + "\n# 1 \"<sigmac>\"" + STOP)
}
