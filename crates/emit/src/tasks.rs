//! The tables of rings, tasks, cursors and sweeps.

use sigmac_graph::{End, Graph, Link, Role};
use sigmac_kernel::Program;
use sigmac_plan::{Kind, NodeId, Operand, Plan, Sweep, Task};

use crate::actors::Actors;
use crate::functions::nest_name;
use crate::loans::Loans;
use crate::table::{Range, Tables, literal, or_none, row};

pub(crate) fn add_rings(graph: &Graph, plan: &Plan, tables: &mut Tables) {
    let end = |end: &End| format!("{}.{}", graph.short_path(end.instance), graph.port_name(end));
    let name = |link: &Link| format!("{} -> {}", end(&link.from), end(&link.to));
    for ring in &plan.rings {
        let patches = tables.patch(ring.initial.iter().map(|(offset, bytes)| (*offset, &bytes[..])));
        let (capacity, before, after) = (ring.slots().max(1), ring.before, ring.after);
        tables.rings.extend([row![
            ring.offset,
            ring.token_bytes,
            capacity,
            before,
            after,
            ring.planes,
            ring.plane_bytes,
            ring.history,
            patches,
            ring.per_worker,
            ring.growing.map_or("0".to_owned(), |link| literal(name(&graph.links[link]))),
            ring.capacity - ring.slots()
        ]]);
    }
}

pub(crate) fn add_tasks(program: &Program, plan: &Plan, actors: &mut Actors, tables: &mut Tables) {
    let instance = |node: NodeId| plan.network.nodes[node].instance;
    let loans = Loans::new(plan);
    for task in &plan.tasks {
        let cursors = task.cursors.iter().map(|it| {
            row![
                it.ring.raw(),
                it.writes,
                it.stride,
                it.low,
                it.high,
                it.granule,
                it.ahead,
                it.period,
                it.lag
            ]
        });
        let cursors = tables.cursors.extend(cursors);
        if plan.network.dynamic {
            let origins = crate::flow::origins(&program.graph, plan, task).into_iter();
            tables.origins.extend(origins.map(|(input, state)| row![or_none(input), or_none(state)]));
        }
        let sweeps: Vec<_> =
            task.sweeps.iter().map(|sweep| sweep_row(plan, task, sweep, actors, tables)).collect();
        let sweeps = tables.sweeps.extend(sweeps);
        let stream = |node: &NodeId| match instance(*node).map(|instance| program.graph.role(instance)) {
            Some(Role::Reader { stream } | Role::Writer { stream }) => literal(stream),
            _ => unreachable!("only readers and writers have streams"),
        };
        let mut members = Range::default();
        let (kind, stream) = match &task.kind {
            Kind::Serial => ("SC_SERIAL", None),
            Kind::Parallel => ("SC_PARALLEL", None),
            Kind::Source => ("SC_SOURCE", None),
            Kind::Read(node) => ("SC_READ", Some(stream(node))),
            Kind::Write(node) => ("SC_WRITE", Some(stream(node))),
            Kind::Transitions(nodes) => {
                members = actors.add(tables, nodes.iter().copied(), task.steps, Some(cursors.first));
                ("SC_TRANSITIONS", None)
            }
        };
        let nodes =
            task.sweeps.iter().flat_map(|sweep| &sweep.stages).map(|stage| stage.nodes[0]).chain(match &task
                .kind
            {
                Kind::Transitions(nodes) => nodes.clone(),
                _ => Vec::new(),
            });
        let codes: Vec<_> = nodes.filter_map(|node| program.code_of(instance(node)?)).collect();
        let first = task.nodes().next().and_then(instance);
        let stream = stream.unwrap_or("0".to_owned());
        let leads = plan.overlap > 1 && task.nodes().filter_map(instance).any(|it| program.leads(it));
        let (loan_granule, loan_alignment) = loans.terms(task).unwrap_or_default();
        tables.tasks.extend([row![
            kind,
            literal(&task.name),
            task.steps,
            task.tile,
            task.batch,
            cursors,
            sweeps,
            members,
            stream,
            or_none(task.clock.map(|clock| clock.raw())),
            or_none(first.map(|it| it.raw())),
            first.and_then(|it| plan.flow.units.get(&it)).unwrap_or(&0),
            codes.iter().any(|code| code.may_block),
            codes.iter().any(|code| code.on_main_thread),
            leads,
            loan_granule,
            loan_alignment
        ]]);
    }
}

fn sweep_row(plan: &Plan, task: &Task, sweep: &Sweep, actors: &mut Actors, tables: &mut Tables) -> String {
    let operands = tables.operands.extend(sweep.operands.iter().map(|&operand| match operand {
        Operand::Ring { ring, mirrors, stride, shift, bytes, period } => {
            row![ring.raw(), mirrors, stride, shift, bytes, period]
        }
        Operand::Memory { offset } => row!["SC_NONE", false, 0, 0, offset, 0],
        Operand::Constant { index } => row!["SC_CONSTANTS", false, 0, 0, tables.constant_offsets[index], 0],
    }));
    let nodes = || sweep.stages.iter().flat_map(|stage| stage.nodes.iter().copied());
    let (nest, fired) = match sweep.nest {
        Some(nest) => (nest_name(nest), Range::default()),
        None => ("0".to_owned(), actors.add(tables, nodes(), task.steps, None)),
    };
    let blamed = nodes().find_map(|node| plan.network.nodes[node].instance).map(|instance| instance.raw());
    row![
        nest,
        operands,
        fired,
        or_none(blamed),
        sweep.lag,
        sweep.lead,
        sweep.partial_nest.map_or("0".to_owned(), nest_name)
    ]
}
