//! Checks by counting that an iteration of the tasks makes each firing once, and those with state one after the other.

use index_vec::{IndexVec, index_vec};
use sigmac_graph::{Direction, InstanceId, Role};
use sigmac_kernel::Storage;
use sigmac_kernel::walk::written;
use sigmac_plan::{Kind, NodeId, Operand, Share, Slice, Stage, Sweep, Task};

use crate::reference::calls;
use crate::work::{Outcome, require};
use crate::{Subject, view};

pub(crate) fn check(subject: Subject) -> Outcome {
    check_nodes(subject)?;
    let network = &subject.plan.network;
    let mut homes: IndexVec<NodeId, u32> = index_vec![0; network.nodes.len()];
    for (number, task) in subject.plan.tasks.iter().enumerate() {
        require!(task.steps > 0 && task.tile > 0 && task.batch > 0, "the task `{}` has no steps", task.name);
        check_share(&subject.plan.tasks, number)?;
        let own = match &task.kind {
            Kind::Transitions(nodes) => &nodes[..],
            Kind::Read(node) | Kind::Write(node) => std::slice::from_ref(node),
            _ => &[],
        };
        let staged = task.sweeps.iter().flat_map(|sweep| &sweep.stages).flat_map(|stage| &stage.nodes);
        let is_first = task.share.is_none_or(|share| share.index == 0);
        own.iter().chain(staged).for_each(|&node| homes[node] += u32::from(is_first));
        check_task(subject, task)?;
    }
    for (node, &count) in homes.iter_enumerated() {
        require!(count == 1, "{} is run by {count} stages", subject.name(node));
    }
    Ok(())
}

/// Shares stand in a row, run the same nodes, and together take each turn once.
fn check_share(tasks: &[Task], number: usize) -> Outcome {
    let task = &tasks[number];
    let Some(share) = task.share else { return Ok(()) };
    let row =
        number.checked_sub(share.index as usize).and_then(|first| tasks[first..].get(..share.count as usize));
    let is_sibling = |(other, index): (&Task, i64)| {
        other.share == Some(Share { index, ..share })
            && other.steps == task.steps
            && other.nodes().eq(task.nodes())
    };
    let is_whole = share.index < share.count && row.is_some_and(|row| row.iter().zip(0..).all(is_sibling));
    let takes_turns = task.kind == Kind::Parallel && share.turn > 0 && share.turn % task.batch == 0;
    require!(is_whole && takes_turns, "the task `{}` and its fellows don't make each step once", task.name);
    Ok(())
}

fn check_nodes(subject: Subject) -> Outcome {
    let (graph, network) = (&subject.program.graph, &subject.plan.network);
    let mut nodes: IndexVec<InstanceId, u32> = index_vec![0; graph.instances.len()];
    let mut written = index_vec![0; network.streams.len()];
    for (id, node) in network.nodes.iter_enumerated() {
        let seen = node.ports.iter().map(|access| (access.writes, access.tokens, access.window));
        let faithful = match node.instance {
            None => seen.eq([(false, 1, 0), (true, 1, 0)]),
            Some(instance) => {
                nodes[instance] += 1;
                let declared = graph.instances[instance].ports.iter().map(|&port| {
                    let writes = port.direction == Direction::Out;
                    let window = if writes { 0 } else { graph.links[port.link].window };
                    (writes, graph.end(port).rates.total() as i64, window as i64)
                });
                let cycles = subject.repetitions.cycles[instance] as i64;
                if matches!(graph.role(instance), Role::Reader { .. } | Role::Writer { .. }) {
                    // Only the total counts.
                    seen.map(|(writes, tokens, _)| (writes, tokens * node.cycles))
                        .eq(declared.map(|(writes, tokens, _)| (writes, tokens * cycles)))
                } else {
                    seen.eq(declared) && node.cycles == cycles
                }
            }
        };
        require!(faithful, "{} has other rates, windows or cycles", subject.name(id));
        for access in node.ports.iter().filter(|access| access.writes) {
            written[access.stream] += node.cycles
                * access.tokens
                * network.streams[access.stream].repeat.map_or(1, |repeat| repeat.copies);
        }
    }
    for (instance, &count) in nodes.iter_enumerated() {
        let only_routes = matches!(graph.role(instance), Role::Split | Role::Join | Role::Dup | Role::Sink);
        let name = || graph.short_path(instance);
        require!(count == 1 || (count == 0 && only_routes), "`{}` is run {count} times", name());
    }
    for (id, stream, _) in view::streams(subject.plan) {
        let links =
            network.interleaved.get(&id).map_or(std::slice::from_ref(&stream.link), |(_, links)| links);
        let (written, due) = (written[id], links.iter().map(|&link| subject.repetitions.tokens(graph, link)));
        require!(
            written == stream.tokens && written as u64 == due.sum::<u64>(),
            "{written} tokens an iteration are written towards `{}`",
            graph.port_path(&graph.links[stream.link].to)
        );
    }
    Ok(())
}

fn check_task(subject: Subject, task: &Task) -> Outcome {
    let nodes = &subject.plan.network.nodes;
    let ticks = task.clock.map_or(0, |clock| subject.plan.clocks.all[clock].ticks);
    require!(ticks > 0 && task.steps % ticks == 0, "the task `{}` has no whole steps in a tick", task.name);
    match &task.kind {
        &Kind::Read(node) | &Kind::Write(node) => {
            let moved = task.cursors.first().map_or(0, |cursor| cursor.stride * task.steps);
            let tokens = nodes[node].cycles * nodes[node].ports[0].tokens;
            require!(
                moved == tokens,
                "{} moves {moved} tokens an iteration, not {tokens}",
                subject.name(node)
            );
        }
        Kind::Transitions(members) => {
            let ports =
                members.iter().flat_map(|&node| &nodes[node].ports).filter(|access| access.tokens > 0);
            let ports = ports.map(|access| (subject.plan.homes[access.stream].ring, access.writes));
            let matched = ports.eq(task.cursors.iter().map(|cursor| (cursor.ring, cursor.writes)));
            require!(matched, "the task `{}` lacks a cursor for each of its ports", task.name);
            members.iter().try_for_each(|&node| check_record(subject, node))?;
        }
        _ => {}
    }
    for sweep in &task.sweeps {
        sweep.stages.iter().try_for_each(|stage| check_stage(subject, task, sweep, stage))?;
    }
    Ok(())
}

fn check_stage(subject: Subject, task: &Task, sweep: &Sweep, stage: &Stage) -> Outcome {
    let slices = slices(stage);
    let repeats = task.kind == Kind::Parallel || sweep.lag > 0 || sweep.lead > 0;
    for &id in &stage.nodes {
        let (node, name) = (&subject.plan.network.nodes[id], || subject.name(id));
        let whole_steps = stage.steps % task.steps == 0 && (sweep.nest.is_some() || slices == 1);
        let counted = whole_steps && stage.steps * stage.cycles == node.cycles * slices;
        require!(counted, "the steps of the task `{}` don't add up to the cycles of {}", task.name, name());
        if sweep.nest.is_none() {
            check_record(subject, id)?;
        }
        let Some(instance) = node.instance else { continue };
        let may_end = subject.program.code_of(instance).is_some_and(|code| code.may_end);
        require!(may_end == (task.kind == Kind::Source), "{} is in the wrong kind of task", name());
        require!(
            !has_state(subject, instance)
                || !changes_state(subject, sweep)
                || !(repeats || matches!(stage.slice, Slice::Passes { .. })),
            "{} keeps state, but the task `{}` may repeat or reorder its firings",
            name(),
            task.name
        );
    }
    Ok(())
}

/// Into how many steps the stage cuts the cycles that it would make in one.
pub(crate) fn slices(stage: &Stage) -> i64 {
    match stage.slice {
        Slice::Whole => 1,
        Slice::Members { inner } => stage.nodes.len() as i64 / inner,
        Slice::Passes { count } | Slice::Firings { count } => count,
    }
}

/// A `start` that a cycle's end interrupts has its stack for state.
fn has_state(subject: Subject, instance: InstanceId) -> bool {
    let program = subject.program;
    let transitions = program.graph.instances[instance].transitions();
    let returns = program.code_of(instance).is_some_and(|code| code.fire.is_some())
        || program.record_of(instance).transitions_per_start.is_some_and(|it| transitions.is_multiple_of(it));
    program.graph.agent_of(instance).state.is_some() || !returns
}

/// A nest keeps its instances' state in the program's memory, and may have found that it need keep none.
fn changes_state(subject: Subject, sweep: &Sweep) -> bool {
    let Some(kernel) = sweep.nest.map(|nest| &subject.plan.nests[nest].nest.kernel) else { return true };
    calls(&kernel.body)
        || written(&kernel.body).into_iter().any(|memory| match kernel.memories[memory].storage {
            Storage::Argument { index } => matches!(sweep.operands[index as usize], Operand::Memory { .. }),
            _ => false,
        })
}

fn check_record(subject: Subject, node: NodeId) -> Outcome {
    let user = subject.plan.network.nodes[node].instance.filter(|&it| subject.program.code_of(it).is_some());
    let placed = user.is_none_or(|instance| subject.plan.memory.records[instance].is_some());
    require!(placed, "{} has no record", subject.name(node));
    Ok(())
}
