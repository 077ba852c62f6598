//! `--tap`: puts an instance into a link, which the runtime's `taps.c` fires.
//!
//! `a → b` becomes `a → sc_tap[0] → b`. A Dup and a StreamWriter would change when a dynamic graph ends, make a Select's
//! region dynamic, and lose their buffers in a crash.

use std::path::PathBuf;

use num_integer::Integer;
use sigmac_graph::{
    Agent, Diagnostic, Direction, End, Graph, Instance, InstanceId, Link, Name, Port, Reason, Role, Runs,
};
use sigmac_kernel::{Code, Program, Record, Tap, Unit, UnitId};

use crate::{PortName, suggest};

const NAME: &str = "sc_tap";
const RECORD_BYTES: u64 = 24;
/// About the time of a system call.
const NANOSECONDS: u64 = 1000;
const UNIT: &str = "void sc_tap_pass(void *record, void *const *tokens);
static inline void sc_tap_fire(const void *constants, void *record, void *const *tokens) {
  (void)constants;
  sc_tap_pass(record, tokens);
}
";

/// Taps each port into its file. `aliases` name the ports that the graph no longer has.
pub fn add_taps(
    program: &mut Program,
    requests: &[(String, PathBuf)],
    aliases: &[PortName],
) -> Result<(), Diagnostic> {
    // An earlier tap changes which link a port is on, but not which port of its instance it is.
    let ends = requests.iter().map(|(name, _)| find(&program.graph, aliases, name).cloned());
    let ends = ends.collect::<Result<Vec<_>, _>>()?;
    if ends.is_empty() || !program.has_code() {
        return Ok(());
    }
    let unit = program.units.push(Unit { name: "sigmac_taps".into(), text: UNIT.into() });
    for (end, (port, path)) in ends.iter().zip(requests) {
        // It can then fire whenever the port could, so no cycle needs more tokens.
        let mut rate = end.rates.runs().iter().fold(0, |rate, run| run.value.gcd(&rate));
        if matches!(program.graph.role(end.instance), Role::Reader { .. } | Role::Writer { .. }) {
            rate = rate.min(program.stream_unit(end.instance));
        }
        if rate == 0 {
            return Err(Diagnostic::error(format!(
                "cannot tap `{port}`: its rate is 0, so no token passes it"
            )));
        }
        let tapped = program.graph.instances[end.instance].ports[end.port as usize];
        let instance = add_instance(program, unit);
        insert(&mut program.graph, instance, tapped, rate);
        let bytes = rate * program.graph.token_bytes(tapped.link);
        program.taps.push(Tap { instance, bytes, port: port.clone(), path: path.clone() });
    }
    Ok(())
}

fn find<'a>(graph: &'a Graph, aliases: &[PortName], wanted: &str) -> Result<&'a End, Diagnostic> {
    let (owner, port) = wanted.rsplit_once('.').unwrap_or(("", wanted));
    let aliased = || aliases.iter().filter_map(|(path, port)| Some((path.rsplit_once('.')?, *port)));
    // Only the likely ones' paths are spelled out, as there may be millions.
    let owners = graph.instances.iter_enumerated().filter(|(_, it)| owner.contains(&*it.name.stem));
    let owners = owners.filter(|&(id, _)| graph.path(id) == owner);
    let own = owners.flat_map(|(_, it)| &it.ports).map(|&port| (graph.port_name(graph.end(port)), port));
    let inherited =
        aliased().filter(|((path, _), _)| *path == owner).map(|((_, name), it)| (name.into(), it));
    let ports: Vec<(String, Port)> = own.chain(inherited).collect();
    if let Some((_, found)) = ports.iter().find(|(name, _)| name == port) {
        return Ok(graph.end(*found));
    }
    if !ports.is_empty() {
        let error = Diagnostic::error(format!("cannot tap `{wanted}`: `{owner}` has no port `{port}`"));
        return Err(suggest(error, port, "ports", ports.iter().map(|(name, _)| name.as_str())));
    }
    let paths: Vec<_> = graph.instances.indices().map(|id| graph.short_path(id)).collect();
    let paths = paths.iter().map(String::as_str).chain(aliased().map(|((path, _), _)| path));
    let error =
        Diagnostic::error(format!("cannot tap `{wanted}`: there is no instance `{owner}` with ports"));
    Err(suggest(error, owner, "instances", paths))
}

/// Each has an agent of its own, since an agent's ports have one type.
fn add_instance(program: &mut Program, unit: UnitId) -> InstanceId {
    let reason = |text: &str| Some(Reason { text: text.into(), location: None });
    let graph = &mut program.graph;
    let agent = graph.agents.push(Agent {
        name: NAME.into(),
        role: Role::User,
        port_names: vec!["input".into(), "output".into()],
        state: reason("writes to a file"),
        location: None,
    });
    graph.relays.push(agent);
    program.code.push(Some(Code {
        unit,
        relocate: None,
        init: None,
        fini: None,
        update: None,
        changes_ahead: false,
        start: None,
        fire: Some("sc_tap_fire".into()),
        kernel: None,
        no_kernel: reason("writes to a file"),
        written_fields: Vec::new(),
        overwrites: vec![false; 2],
        may_end: false,
        may_block: true,
        setup_uses_world: false,
        on_main_thread: false,
        shared: Vec::new(),
    }));
    let variant = program.records.push(Record { size: RECORD_BYTES, alignment: 8, ..Record::default() });
    graph.instances.push(Instance {
        name: Name { stem: NAME.into(), index: Some(program.taps.len() as u32) },
        scope: None,
        agent,
        variant,
        ports: Vec::new(),
        times: Runs::repeat(1, NANOSECONDS * graph.ticks_per_nanosecond),
        overlaps_itself: false,
        pin: None,
        location: None,
    })
}

/// A new link joins the port and the tap, so the initial tokens stay on the tap's far side.
fn insert(graph: &mut Graph, tap: InstanceId, tapped: Port, rate: u64) {
    let [input, output] = [0, 1].map(|port| End {
        instance: tap,
        port,
        declaration: port,
        element: None,
        rates: Runs::repeat(1, rate),
    });
    let (old, new) = (tapped.link, graph.links.next_idx());
    let link = &mut graph.links[old];
    let (from, to, window, links) = match tapped.direction {
        Direction::Out => (std::mem::replace(&mut link.from, output), input, 0, [new, old]),
        Direction::In => {
            (output, std::mem::replace(&mut link.to, input), std::mem::take(&mut link.window), [old, new])
        }
    };
    let (token_type, location) = (link.token_type, link.location.clone());
    let initial_bytes = Box::default();
    graph.links.push(Link {
        from,
        to,
        token_type,
        initial_tokens: 0,
        initial_bytes,
        window,
        name: None,
        location,
    });
    let &End { instance, port, .. } = graph.end(Port { link: new, ..tapped });
    graph.instances[instance].ports[port as usize].link = new;
    graph.instances[tap].ports = vec![
        Port { link: links[0], direction: Direction::In },
        Port { link: links[1], direction: Direction::Out },
    ];
}
