//! What a plan has made of each family of instances, and why not more. `sigmac explain` and the report both show this.

mod limits;
mod shares;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use sigmac_graph::units::{count, counted};
use sigmac_graph::{InstanceId, Location, Role};
use sigmac_kernel::Program;
use sigmac_plan::{CompiledNest, Kind, NodeId, Plan, Slice, Sweep, Task};

pub use self::limits::{Aspect, Limit};
use crate::families::{Families, FamilyId};
use crate::tasks::{whole_tasks, whole_time};

const NAMES_SHOWN: usize = 3;

pub struct Explanation<'a> {
    /// Those that take the most time come first.
    pub agents: Vec<AgentFate<'a>>,
    /// All of the plan's, in its order.
    pub tasks: Vec<TaskFate<'a>>,
}

/// Where its instances fare differently, this is of those that take the most time.
pub struct AgentFate<'a> {
    pub(crate) family: FamilyId,
    /// Of the instances, without indices.
    pub name: String,
    pub agent: &'a str,
    pub location: Option<&'a Location>,
    pub instances: u64,
    /// Of the predicted time of all tasks.
    pub share: f64,
    /// Its index in `Explanation::tasks`.
    pub task: usize,
    pub nest: Option<&'a CompiledNest>,
    pub fused_with: Vec<String>,
    /// Of the loop that does most of its work, with that loop's name, if vectors really do that work.
    pub lanes: Option<(usize, &'a str)>,
    pub is_parallel: bool,
    /// Sentences on what was done.
    pub facts: Vec<String>,
    pub limits: Vec<Limit>,
}

pub struct TaskFate<'a> {
    pub task: &'a Task,
    pub kind: &'static str,
    pub share: f64,
    /// For each sweep: its agents, and its nest unless it is fired from tables.
    pub sweeps: Vec<(String, Option<&'a CompiledNest>)>,
}

/// Where some of a family's instances run.
#[derive(Clone, Copy)]
struct Place<'a> {
    number: usize,
    task: &'a Task,
    node: NodeId,
    /// With the stage's index.
    sweep: Option<(&'a Sweep, usize)>,
    nanoseconds: f64,
}

struct Explainer<'a, 'b> {
    program: &'a Program,
    plan: &'a Plan,
    families: &'b Families<'a>,
    /// As `--reduce` names it.
    method: &'b str,
}

impl<'a> Explanation<'a> {
    pub fn new(program: &'a Program, plan: &'a Plan, method: &str) -> Self {
        Self::of_families(program, plan, &Families::new(&program.graph), method)
    }

    pub(crate) fn of_families(
        program: &'a Program,
        plan: &'a Plan,
        families: &Families<'a>,
        method: &str,
    ) -> Self {
        let this = Explainer { program, plan, families, method };
        let total = plan.tasks.iter().map(|task| task.nanoseconds).sum::<f64>().max(f64::MIN_POSITIVE);
        let places = this.places();
        let agents =
            places.iter_enumerated().filter_map(|(family, places)| this.agent(family, places, total));
        let tasks = plan.tasks.iter().map(|task| this.task(task, total));
        Self {
            agents: agents.sorted_by(|one, other| other.share.total_cmp(&one.share)).collect(),
            tasks: tasks.collect(),
        }
    }
}

impl<'a> Explainer<'a, '_> {
    fn instance(&self, node: NodeId) -> Option<InstanceId> {
        self.plan.network.nodes[node].instance
    }

    fn nest(&self, sweep: &Sweep) -> Option<&'a CompiledNest> {
        sweep.nest.map(|nest| &self.plan.nests[nest])
    }

    /// One for each loop that a family is in, or else each task.
    fn places(&self) -> IndexVec<FamilyId, Vec<Place<'a>>> {
        let mut places = index_vec![Vec::new(); self.families.list.len()];
        for (number, task) in whole_tasks(self.plan) {
            let mut add = |nodes: &[NodeId], sweep, nanoseconds: f64| {
                let by_family =
                    nodes.iter().filter_map(|&node| Some((self.families.of[self.instance(node)?], node)));
                for (family, own) in by_family.into_group_map() {
                    let nanoseconds = nanoseconds * self.work(&own) / self.work(nodes);
                    places[family].push(Place { number, task, node: own[0], sweep, nanoseconds });
                }
            };
            if let Kind::Transitions(nodes) = &task.kind {
                add(nodes, None, whole_time(task));
            }
            let in_sweeps =
                task.sweeps.iter().map(|sweep| sweep.nanoseconds).sum::<f64>().max(f64::MIN_POSITIVE);
            for sweep in &task.sweeps {
                for (index, (stage, share)) in sweep.stages.iter().zip(self.shares(sweep)).enumerate() {
                    add(
                        &stage.nodes,
                        Some((sweep, index)),
                        share * whole_time(task) * sweep.nanoseconds / in_sweeps,
                    );
                }
            }
        }
        places
    }

    fn agent(&self, family: FamilyId, places: &[Place<'a>], total: f64) -> Option<AgentFate<'a>> {
        let place =
            *places.iter().rev().max_by(|one, other| one.nanoseconds.total_cmp(&other.nanoseconds))?;
        let agent = Some(self.program.graph.agent_of(self.instance(place.node)?))
            .filter(|it| it.role == Role::User)?;
        let nest = place.sweep.and_then(|(sweep, _)| self.nest(sweep));
        let in_nest = place.sweep.filter(|_| nest.is_some()).into_iter().flat_map(|(sweep, _)| &sweep.stages);
        let fused_with = self.others(family, in_nest.flat_map(|stage| stage.nodes.iter().copied()));
        let lanes = self.loop_with_lanes(&place).filter(|each| each.is_vectorised());
        let mut fate = AgentFate {
            family,
            name: self.families.path(family),
            agent: &agent.name,
            location: agent.location.as_ref(),
            instances: self.families.list[family].members,
            share: places.iter().map(|place| place.nanoseconds).sum::<f64>() / total,
            task: place.number,
            nest,
            fused_with,
            lanes: lanes.map(|each| (each.way.passes(), each.name.as_str())),
            is_parallel: place.task.kind == Kind::Parallel,
            facts: Vec::new(),
            limits: self.limits(&place),
        };
        fate.facts = self.facts(&fate, &place, places);
        Some(fate)
    }

    fn facts(&self, fate: &AgentFate, place: &Place, places: &[Place]) -> Vec<String> {
        let company = listed(&self.others(fate.family, place.task.nodes()));
        let Some((sweep, stage)) = place.sweep else {
            return Vec::from_iter(company.map(|others| format!("Takes turns with {others}.")));
        };
        let (loops, tasks) =
            (places.len() as u64, places.iter().map(|place| place.number).unique().count() as u64);
        let folding = match self.method {
            "none" => Some("Not reduced: `--reduce none` keeps a task for each instance.".into()),
            _ if loops < fate.instances => Some(format!("Folded into {}, in {}.", counted(loops, "loop"), counted(tasks, "task"))),
            _ if fate.instances == 1 => None,
            "auto" => Some("Not folded: its instances feed each other, differ in rates or windows, or were shared out among tasks.".into()),
            method => Some(format!("Not folded: `--reduce {method}` groups none of them.")),
        };
        let fusion = listed(&fate.fused_with).map(|others| format!("Fused with {others}."));
        let has_strips = matches!(sweep.stages[stage].slice, Slice::Passes { .. });
        let facts = [
            folding,
            fusion.or(company.map(|others| format!("Shares a task with {others}."))),
            has_strips.then(|| "Its loop is cut into strips.".into()),
            fate.lanes.map(|(lanes, name)| format!("Runs in {lanes} lanes over `{name}`.")),
            fate.is_parallel.then(|| "Runs on any number of cores.".into()),
        ];
        facts.into_iter().flatten().collect()
    }

    /// The families of users' instances among these, but one.
    fn others(&self, except: FamilyId, nodes: impl Iterator<Item = NodeId>) -> Vec<String> {
        other_families(self.program, self.families, except, nodes.filter_map(|node| self.instance(node)))
    }

    fn task(&self, task: &'a Task, total: f64) -> TaskFate<'a> {
        let kind = match task.kind {
            Kind::Parallel => "parallel",
            Kind::Serial => "serial",
            Kind::Transitions(_) => "transitions",
            Kind::Source => "source",
            Kind::Read(_) => "reader",
            Kind::Write(_) => "writer",
        };
        let name =
            |node| self.instance(node).map_or("copy", |instance| &self.program.graph.agent_of(instance).name);
        let sweeps = task.sweeps.iter().filter(|sweep| !sweep.stages.is_empty());
        let sweeps = sweeps.map(|sweep| {
            (sweep.stages.iter().map(|it| name(it.nodes[0])).dedup().join(" + "), self.nest(sweep))
        });
        TaskFate { task, kind, share: task.nanoseconds / total, sweeps: sweeps.collect() }
    }
}

pub(crate) fn other_families(
    program: &Program,
    families: &Families,
    except: FamilyId,
    instances: impl Iterator<Item = InstanceId>,
) -> Vec<String> {
    let mut seen = FxHashSet::from_iter([except]);
    let users = instances.filter(|&id| *program.graph.role(id) == Role::User).map(|id| families.of[id]);
    users.filter(|&family| seen.insert(family)).map(|family| families.path(family)).collect()
}

/// For example "`a`, `b`, `c` and 2 more".
pub(crate) fn listed(names: &[String]) -> Option<String> {
    let mut shown = names.iter().take(NAMES_SHOWN).map(|name| format!("`{name}`")).collect_vec();
    shown.extend(
        (names.len() > NAMES_SHOWN).then(|| format!("{} more", count((names.len() - NAMES_SHOWN) as u64))),
    );
    let last = shown.pop()?;
    Some(if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) })
}

pub(crate) use limits::because;
