//! The tables of live parameters, and of the stages and actors that follow them.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use sigmac_graph::{Graph, InstanceId, Role};
use sigmac_kernel::Program;
use sigmac_plan::{Follower, Kind, NodeId, Plan};

use crate::table::{Tables, literal, or_none, row};

/// A follower, and where it is among the plan's tables.
struct Placed {
    follower: Follower,
    task: usize,
    /// The sweep of a stage, or else the actor.
    sweep: Option<usize>,
    actor: Option<usize>,
    /// Those whose cycles keep in step have the same.
    pace: Option<usize>,
}

pub(crate) fn add(program: &Program, plan: &Plan, tables: &mut Tables) {
    if program.parameters.is_empty() {
        return;
    }
    let placed = followers(program, plan);
    // Their order must not depend on the plan, since a log lists a position for each.
    let paces = |parameter: usize| {
        let follows = |it: &&Placed| {
            program.record_of(it.follower.members[0]).bindings.iter().any(|it| it.1 == parameter)
        };
        placed.iter().filter(follows).map(|it| it.pace).sorted().dedup().collect_vec()
    };
    let paces = (0..program.parameters.len()).map(paces).collect_vec();
    for (parameter, paces) in program.parameters.iter().zip(&paces) {
        let names = parameter
            .enumerators
            .iter()
            .map(|(name, value)| row![literal(&**name), format!("(int64_t){}ULL", *value as u64)]);
        let kind = match parameter.scalar {
            _ if parameter.is_bool => "SC_BOOL",
            scalar if scalar.is_float() => "SC_REAL",
            scalar if scalar.is_signed() => "SC_SIGNED",
            _ => "SC_UNSIGNED",
        };
        let (bytes, names) = (parameter.scalar.bytes(), tables.enumerators.extend(names));
        let count = parameter.initial.len() as u64 / bytes;
        tables.parameters.extend([row![
            literal(&parameter.name),
            kind,
            bytes,
            count,
            literal(&parameter.initial),
            names,
            paces.len()
        ]]);
    }
    for (number, Placed { follower, task, sweep, actor, pace }) in placed.iter().enumerate() {
        let (code, record) = (program.code_of(follower.members[0]), program.record_of(follower.members[0]));
        let code = code.expect("only users' agents have parameters");
        let bindings = record.bindings.iter().map(|&(field, parameter)| {
            let pace = paces[parameter].binary_search(pace).expect("it follows that");
            row![number, parameter, pace, record.fields[field as usize].start]
        });
        let pieces = follower
            .pieces
            .iter()
            .map(|it| row![it.offset, it.bytes, it.unit, it.origin, it.scale, it.stride]);
        let row = row![
            task,
            or_none(*sweep),
            or_none(*actor),
            follower.operand,
            follower.cycles,
            follower.blocks,
            follower.table_bytes,
            code.update.as_deref().unwrap_or("0"),
            code.init.is_none(),
            tables.members.extend(follower.members.iter().map(|it| it.raw().to_string())),
            tables.bindings.extend(bindings),
            tables.pieces.extend(pieces)
        ];
        tables.followers.extend([row]);
    }
}

/// In the order of the tasks' sweeps and actors.
fn followers(program: &Program, plan: &Plan) -> Vec<Placed> {
    let (parts, nodes) = (static_parts(&program.graph), &plan.network.nodes);
    let pace = |instance: InstanceId, is_conditional: bool| {
        (plan.network.dynamic || is_conditional).then(|| parts[instance.index()])
    };
    let (mut placed, mut sweeps, mut actors) = (Vec::new(), 0.., 0..);
    for (task, each) in plan.tasks.iter().enumerate() {
        let mut fired: Vec<NodeId> = Vec::new();
        for (sweep, number) in each.sweeps.iter().zip(&mut sweeps) {
            fired.extend(sweep.stages.iter().filter(|_| sweep.nest.is_none()).flat_map(|stage| &stage.nodes));
            placed.extend(sweep.followers.iter().map(|follower| {
                let pace = pace(follower.members[0], false);
                Placed { follower: follower.clone(), task, sweep: Some(number), actor: None, pace }
            }));
        }
        if let Kind::Transitions(members) = &each.kind {
            fired.extend(members);
        }
        for (node, number) in fired.into_iter().map(|node| &nodes[node]).zip(&mut actors) {
            let Some(instance) = node.instance.filter(|&it| program.is_live(it)) else { continue };
            let (members, cycles) = (vec![instance], node.cycles.max(1));
            let follower =
                Follower { operand: 0, table_bytes: 0, members, pieces: Vec::new(), cycles, blocks: cycles };
            placed.push(Placed {
                follower,
                task,
                sweep: None,
                actor: Some(number),
                pace: pace(instance, node.conditional),
            });
        }
    }
    placed
}

/// For each instance, the first of those to which fixed rates tie it.
fn static_parts(graph: &Graph) -> Vec<usize> {
    let is_static = |id: InstanceId| {
        !matches!(graph.role(id), Role::Select | Role::Merge)
            && !graph.dynamic_agents.contains(&graph.instances[id].agent)
    };
    let mut parts = UnionFind::new(graph.instances.len());
    for ends in graph.links.iter().map(|link| [link.from.instance, link.to.instance]) {
        if ends.into_iter().all(is_static) {
            parts.union(ends[0].index(), ends[1].index());
        }
    }
    let mut first = vec![None; graph.instances.len()];
    (0..first.len()).map(|id| *first[parts.find_mut(id)].get_or_insert(id)).collect()
}
