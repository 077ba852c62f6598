//! What a fold's members run: their agent's kernel, with what they all share as constants, if that can be used.

use std::ops::Range;

use itertools::Itertools;
use sigmac_graph::Role;
use sigmac_kernel::build;
use sigmac_kernel::walk;
use sigmac_kernel::{Kernel, Program, Statement, Storage};
use sigmac_lanes::body::{Output, clear_unwritten, promise, promise_entries, sink_locals, unguard};
use sigmac_lanes::simplify;

use super::{FoldId, Folded, Form};
use crate::network::{Access, Node, NodeId};

/// Beyond this many, ports that lie unalike are cheaper in the runtime's tables than in code.
const MOST_UNROLLED_PORTS: usize = 32;
/// A larger body with loops of unknown length gains nothing from lanes, and inlined takes seconds to compile.
const LARGEST_IRREGULAR_BODY: usize = 600;
/// Of the local arrays of nests.
const LARGEST_ALIGNMENT: i64 = 64;

/// The node's ports, an array of them counting as one.
pub(crate) fn declarations(program: &Program, node: &Node) -> Vec<Range<usize>> {
    let Some(instance) = node.instance else { return vec![0..1, 1..2] };
    let graph = &program.graph;
    let mut ranges = vec![0..0; graph.agent_of(instance).port_names.len()];
    for (index, &port) in graph.instances[instance].ports.iter().enumerate() {
        let range = &mut ranges[graph.end(port).declaration as usize];
        *range = if range.start == range.end { index } else { range.start }..index + 1;
    }
    ranges
}

/// The members' kernel, with each field that they share and never write as a constant, if `may_share` allows.
/// It writes every byte of its outputs.
pub(crate) fn specialise(
    folded: &Folded,
    members: &[NodeId],
    may_share: impl Fn(u32, &[u8]) -> bool,
) -> Option<Kernel> {
    let program = folded.program;
    let instances = || members.iter().filter_map(|&member| folded.instance(member));
    let first = instances().next()?;
    let mut kernel = program.code_of(first)?.kernel.clone()?;
    let variants: Vec<_> =
        instances().map(|instance| program.graph.instances[instance].variant).dedup().unique().collect();
    make_constant(&mut kernel, |field| {
        let values = variants.iter().map(|&variant| program.records[variant].field_bytes(field));
        let bytes = values.filter(|_| program.is_constant(first, field)).all_equal_value().ok()?;
        may_share(field, &bytes).then_some(bytes)
    });
    simplify(&mut kernel);
    let (node, statements) = (&folded.network.nodes[members[0]], kernel.body.len());
    let declared = declarations(program, node);
    let token_bytes = |access: &Access| folded.bundles[folded.homes[access.stream].ring].token_bytes;
    for (declaration, ports) in (0..).zip(&declared) {
        if let ports @ [first, ..] = &node.ports[ports.clone()]
            && first.writes
        {
            let token_bytes = token_bytes(first);
            let tokens = ports.iter().map(|port| port.tokens).collect();
            clear_unwritten(&mut kernel, &Output { declaration, token_bytes, tokens });
        }
    }
    if kernel.body.len() > statements {
        simplify(&mut kernel);
    }
    sink_locals(&mut kernel);
    unguard(&mut kernel, &|declaration| {
        let ports =
            |&member: &NodeId| &folded.network.nodes[member].ports[declared[declaration as usize].clone()];
        let fewest = members.iter().flat_map(ports).map(|port| port.window + port.tokens).min()?;
        Some((fewest, token_bytes(&ports(&members[0])[0])))
    });
    let unsized_array = |statement: &Statement| matches!(statement, Statement::Allocate(_, bytes) if build::as_integer(bytes).is_none());
    (!walk::any_statement(&kernel.body, &unsized_array)).then_some(kernel)
}

/// Gives fields the bytes that `value` has for them.
pub(super) fn make_constant(kernel: &mut Kernel, value: impl Fn(u32) -> Option<Vec<u8>>) {
    for memory in &mut kernel.memories {
        if let Storage::Field { index } = memory.storage
            && let Some(bytes) = value(index)
        {
            memory.storage = Storage::Constant(bytes.into());
        }
    }
}

/// Tells a body of the fold what is known of the values on its inputs.
pub(crate) fn promise_inputs(folded: &Folded, id: FoldId, kernel: &mut Kernel) {
    let fold = &folded.folds[id];
    for (declaration, ports) in
        (0..).zip(declarations(folded.program, &folded.network.nodes[fold.members[0]]))
    {
        let values =
            fold.reaches[ports].iter().map(|it| folded.bundles[it.ring].values.filter(|_| !it.writes));
        if let Ok(Some(values)) = { values }.all_equal_value() {
            promise(kernel, declaration, values);
        }
    }
}

/// Tells a body of the fold the range of the fields in which its members differ, and that none of them writes.
pub(super) fn promise_fields(folded: &Folded, id: FoldId, kernel: &mut Kernel) {
    let (program, memories) = (folded.program, kernel.memories.clone());
    let instances = folded.folds[id].members.iter().filter_map(|&member| folded.instance(member));
    let instances = instances.unique_by(|&it| program.graph.instances[it].variant).collect_vec();
    let contents =
        |field: u32| instances.iter().map(|&it| program.record_of(it).field_bytes(field)).collect_vec();
    let contents = memories.iter().map(|memory| match memory.storage {
        Storage::Field { index } if program.is_constant(instances[0], index) => contents(index),
        _ => Vec::new(),
    });
    let contents = contents.collect_vec();
    promise_entries(kernel, |memory| contents[memory.index()].iter().map(Vec::as_slice).collect());
}

fn is_worth_inlining(kernel: &Kernel) -> bool {
    let (mut statements, mut uncounted_loops) = (0, 0);
    walk::each_statement(&kernel.body, &mut |statement| {
        statements += 1;
        uncounted_loops += usize::from(matches!(statement, Statement::While(..)));
    });
    statements <= LARGEST_IRREGULAR_BODY || uncounted_loops < 2
}

/// How the members are run, and whether their steps are independent. Those that are `alone` get no code of their own.
pub(super) fn form_of(folded: &Folded, members: &[NodeId], alone: bool) -> (Form, bool) {
    let program = folded.program;
    let node = &folded.network.nodes[members[0]];
    // Only the runtime's tables find the tokens of a stream that repeats.
    let repeats = node.ports.iter().any(|access| folded.network.streams[access.stream].repeat.is_some());
    let Some(instance) = node.instance else { return (if repeats { Form::Actor } else { Form::Copy }, true) };
    let Some(code) = program.code_of(instance) else {
        return (
            if matches!(program.graph.role(instance), Role::Reader { .. }) {
                Form::Read
            } else {
                Form::Write
            },
            false,
        );
    };
    if code.may_end {
        return (Form::Source, false);
    }
    let stateless = program.graph.agent_of(instance).state.is_none();
    // An instance that is left in the middle of `start` has that for state.
    let per_start = program.record_of(instance).transitions_per_start.filter(|&count| count > 0);
    let transitions =
        |&member: &NodeId| folded.instance(member).map_or(1, |it| program.graph.instances[it].transitions());
    let returns = per_start.is_some_and(|count| members.iter().all(|it| transitions(it) % count == 0));
    let stateless = stateless && (code.fire.is_some() || returns);
    let bundle = |port: usize| &folded.bundles[folded.homes[node.ports[port].stream].ring];
    let ordinary = |port: usize| {
        node.ports[port].tokens > 0
            && (bundle(port).token_bytes > 0 && bundle(port).alignment <= LARGEST_ALIGNMENT)
    };
    let unrolled =
        |ports: Range<usize>| if folded.are_alike(members[0], ports.clone()) { 1 } else { ports.len() };
    let is_live = program.is_live(instance);
    let form = if alone || repeats || !(0..node.ports.len()).all(ordinary) {
        Form::Actor
    } else if declarations(program, node).into_iter().map(unrolled).sum::<usize>() <= MOST_UNROLLED_PORTS
        && specialise(folded, members, |_, _| true).is_some_and(|kernel| is_worth_inlining(&kernel))
    {
        Form::Kernel
    } else if code.fire.is_some()
        && node.ports.len() <= MOST_UNROLLED_PORTS
        && (!is_live
            || stateless
                && code.changes_ahead
                && program.record_of(instance).alignment as i64 <= LARGEST_ALIGNMENT)
    {
        Form::Opaque
    } else {
        Form::Actor
    };
    // The runtime changes the record of an actor between its cycles.
    (form, stateless && !(is_live && form == Form::Actor))
}

impl Folded<'_> {
    /// Of a fold that has a kernel, with all that its members share as constants.
    pub fn body(&self, id: FoldId) -> Kernel {
        let (fold, expected) = (&self.folds[id], "the fold has a kernel");
        fold.body
            .as_deref()
            .cloned()
            .or_else(|| specialise(self, &fold.members, |_, _| true))
            .expect(expected)
    }

    /// Whether the ports differ only in where on one ring they start, so that an index can choose among them.
    pub fn are_alike(&self, node: NodeId, ports: Range<usize>) -> bool {
        let accesses = self.network.nodes[node].ports[ports].iter();
        accesses
            .map(|it| (self.homes[it.stream].ring, it.shape, it.tokens, it.window, it.feedback))
            .all_equal()
    }
}
