//! Each of the plan's tasks is a task, under the same number. A ring's writers that have the same readers are a flow.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use itertools::Itertools;
use sigmac_graph::{Graph, Instance, Role, Runs};
use sigmac_kernel::Program;
use sigmac_plan::{Kind, Plan, RingId, Site, Stream, Sweep};

use super::graph::link_name;
use crate::{Architecture, Block, End, Flow, Problem, Share, Task};

/// About what the runtime and the generated loops take. Link edition measures it.
const CODE_BYTES: u64 = 128 << 10;
const RUNTIME: &str = "the runtime and messages";
/// What link edition sets aside for messages, of the smallest cluster's memory.
const MEMORY_PER_MESSAGE_BYTE: u64 = 16;
const MOST_MESSAGE_BYTES: u64 = 4 << 20;

struct Deriver<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    /// One of each ring's.
    streams: HashMap<RingId, &'a Stream>,
    problem: Problem,
}

impl Problem {
    pub fn of_plan(program: &Program, plan: &Plan, architecture: &Architecture) -> Self {
        let problem = Self {
            tasks: plan.tasks.iter().map(|it| task(program, plan, it, architecture)).collect(),
            is_dynamic: plan.network.dynamic,
            is_in_lockstep: program.starts_iterations_singly(),
            ..Self::default()
        };
        let streams = plan.homes.iter().map(|home| home.ring).zip(&plan.network.streams).rev().collect();
        let mut deriver = Deriver { graph: &program.graph, plan, streams, problem };
        deriver.add_flows();
        deriver.add_blocks(architecture);
        deriver.add_code(program);
        deriver.problem
    }

    /// As MPI runs them: all streams and sources on one cluster, which is the first that one of them is pinned to.
    pub fn gather_on_host(&mut self, plan: &Plan, architecture: &Architecture) {
        let hosted = plan.tasks.iter().positions(|task| plan.needs_host(task)).collect_vec();
        let pinned = hosted.iter().find(|&&task| matches!(plan.tasks[task].site, Site::Cluster(_)));
        let usual = if self.is_in_lockstep { 0 } else { architecture.console() };
        let host = pinned.and_then(|&task| self.tasks[task].pin).unwrap_or(usual);
        for task in hosted {
            // A pin to no cluster stays, to be refused.
            let pin = &mut self.tasks[task].pin;
            *pin = pin.filter(|&cluster| cluster >= architecture.clusters.len()).or(Some(host));
        }
    }

    /// Pins each task that may compute anywhere to one cluster: that with the most cores, or the host if it has as many.
    pub fn gather(&mut self, architecture: &Architecture) {
        let has_io = architecture.console() > 0;
        let host = self.tasks.iter().find(|task| task.does_io).and_then(|task| task.pin);
        let merit = |&cluster: &usize| (architecture.clusters[cluster].cores, Some(cluster) == host);
        let home = architecture.computing().rev().max_by_key(merit);
        for task in self.tasks.iter_mut().filter(|task| !(task.does_io && has_io)) {
            task.pin = task.pin.or(home);
        }
    }

    /// For code that has turned out larger than its estimate.
    pub fn reserve(&mut self, bytes: u64) {
        self.blocks.iter_mut().filter(|block| block.name == RUNTIME).for_each(|block| block.bytes += bytes);
    }
}

/// The instance of a task that is one instance, firing transition by transition.
fn lone_instance<'a>(graph: &'a Graph, plan: &Plan, task: &sigmac_plan::Task) -> Option<&'a Instance> {
    let Kind::Transitions(nodes) = &task.kind else { return None };
    Some(&graph.instances[plan.network.nodes[*nodes.iter().exactly_one().ok()?].instance?])
}

fn task(program: &Program, plan: &Plan, task: &sigmac_plan::Task, architecture: &Architecture) -> Task {
    let graph = &program.graph;
    let instances = task.nodes().filter_map(|node| plan.network.nodes[node].instance).collect_vec();
    let stream = instances.first().and_then(|&instance| match graph.role(instance) {
        Role::Reader { stream } | Role::Writer { stream } => Some(stream),
        _ => None,
    });
    let has_io = architecture.console() > 0;
    let pin = match task.site {
        Site::Cluster(cluster) => Some(cluster as usize),
        Site::Host if program.starts_iterations_singly() => Some(0),
        Site::Host if has_io && stream.is_some_and(|name| name != "-") => None,
        Site::Host => Some(architecture.console()),
        Site::Anywhere | Site::BesideReaders => None,
    };
    let (steps, batch, weights) = match &task.kind {
        Kind::Transitions(nodes) => {
            let (node, lone) = (&plan.network.nodes[nodes[0]], lone_instance(graph, plan, task));
            let steps =
                lone.map_or(task.steps, |instance| node.cycles * instance.transitions() as i64).max(1);
            let weights = lone.map(|instance| instance.times.clone());
            (steps, task.batch.saturating_mul(steps / task.steps).min(1 << 40), weights)
        }
        _ => (task.steps, task.batch, None),
    };
    Task {
        name: task.name.clone(),
        nanoseconds: if task.site == Site::BesideReaders { 0.0 } else { task.nanoseconds },
        cores: task.concurrency.max(1) as u32,
        pin,
        does_io: stream.is_some(),
        location: instances.first().and_then(|&instance| graph.instances[instance].location.clone()),
        instances,
        steps,
        batch,
        share: task.share.map(|it| Share { index: it.index, count: it.count, turn: it.turn }),
        weights: weights.unwrap_or(Runs::repeat(1, 1)),
        run_nanoseconds: plan.machine.run_nanoseconds(),
    }
}

impl Deriver<'_> {
    fn name(&self, ring: RingId) -> String {
        self.streams.get(&ring).map_or("counters".into(), |stream| link_name(self.graph, stream.link))
    }

    fn add_flows(&mut self) {
        let mut readers_of = BTreeMap::<_, Vec<_>>::new();
        for flow in self.plan.flows() {
            readers_of.entry((flow.ring, flow.from)).or_default().push((flow.to, flow.bytes));
        }
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for ((ring, writer), readers) in &mut readers_of {
            readers.sort_by_key(|reader| reader.0);
            let (tasks, bytes): (Vec<_>, Vec<_>) = readers.iter().copied().unzip();
            groups.entry((*ring, tasks)).or_default().push((*writer, bytes));
        }
        let written = self.written_bytes();
        for ((ring, readers), writers) in groups {
            // Where several read a byte, it still counts once.
            let sent = |(writer, bytes): &(usize, Vec<f64>)| {
                bytes.iter().sum::<f64>().min(written[&(ring, *writer)])
            };
            let bytes = writers.iter().map(sent).sum::<f64>();
            let end = |task, writes, part: f64| End {
                part: if bytes > 0.0 { part / bytes } else { 0.0 },
                ..self.end(task, ring, writes)
            };
            let read = |index: usize| writers.iter().map(|(_, bytes)| bytes[index]).sum();
            let flow = Flow {
                name: self.name(ring),
                bytes,
                tokens: self.streams[&ring].tokens,
                capacity: self.plan.rings[ring].capacity,
                writers: writers.iter().map(|writer| end(writer.0, true, sent(writer))).collect(),
                readers: readers
                    .iter()
                    .enumerate()
                    .map(|(index, &task)| end(task, false, read(index)))
                    .collect(),
            };
            self.problem.flows.push(flow);
        }
    }

    /// By ring and task, in an iteration.
    fn written_bytes(&self) -> HashMap<(RingId, usize), f64> {
        let mut written = HashMap::new();
        for (number, task) in self.plan.tasks.iter().enumerate() {
            for node in task.nodes().map(|node| &self.plan.network.nodes[node]) {
                let cycles = node.cycles as f64 / task.share.map_or(1, |share| share.count) as f64;
                for access in node.ports.iter().filter(|access| access.writes) {
                    let ring = self.plan.homes[access.stream].ring;
                    let bytes = access.tokens as f64 * self.plan.rings[ring].token_bytes as f64;
                    *written.entry((ring, number)).or_default() += cycles * bytes;
                }
            }
        }
        written
    }

    fn end(&self, number: usize, ring: RingId, writes: bool) -> End {
        let task = &self.plan.tasks[number];
        if !matches!(task.kind, Kind::Transitions(_)) {
            let cursor =
                task.cursors.iter().find(|it| it.ring == ring && it.writes == writes && it.moves_tokens());
            let cursor = cursor.expect("a flow is between cursors");
            let period = cursor.period as u64;
            return End {
                low: cursor.low,
                ahead: cursor.high - cursor.stride,
                granule: cursor.granule,
                rounding: if cursor.ahead > 0 { cursor.ahead } else { cursor.granule - 1 },
                ..End::new(
                    number,
                    Runs::only(if writes { period - 1 } else { 0 }, period, cursor.stride as u64),
                )
            };
        }
        let mut ports = task.nodes().flat_map(|node| self.plan.network.nodes[node].ports.iter().enumerate());
        let port = ports
            .find(|(_, it)| self.plan.homes[it.stream].ring == ring && it.writes == writes && it.tokens > 0);
        let (port, access) = port.expect("a flow is between ports");
        let rates = match lone_instance(self.graph, self.plan, task) {
            Some(instance) => self.graph.end(instance.ports[port]).rates.clone(),
            None => Runs::repeat(1, (self.streams[&ring].tokens / self.problem.tasks[number].steps) as u64),
        };
        End { low: access.offset - access.window, ahead: access.offset, ..End::new(number, rates) }
    }

    fn add_blocks(&mut self, architecture: &Architecture) {
        let (mut rings, mut scratch) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let mut constants = BTreeMap::<_, Vec<_>>::new();
        let placed = self.plan.tasks.iter().positions(|task| task.site != Site::BesideReaders).collect_vec();
        for &task in &placed {
            let memory = self.plan.task_memory(task);
            self.add_largest(
                &format!("the data of `{}`", self.plan.tasks[task].name),
                vec![(memory.own_bytes, task)],
            );
            memory.constants.iter().for_each(|&index| constants.entry(index).or_default().push(task));
            scratch.push((memory.worker_bytes * u64::from(architecture.cores()), task));
            memory
                .rings
                .into_iter()
                .for_each(|(ring, bytes)| rings.entry(ring).or_default().push((bytes, task)));
        }
        for (index, tasks) in constants {
            let name = format!("a constant of `{}`", self.plan.tasks[tasks[0]].name);
            let bytes = self.plan.memory.constants[index].len() as u64;
            self.problem.blocks.push(Block { name, bytes, tasks });
        }
        for (ring, sizes) in rings {
            self.add_largest(&format!("the buffer `{}`", self.name(ring)), sizes);
        }
        self.add_largest("the cores' own buffers", scratch);
        let least = architecture.clusters.iter().filter_map(|cluster| cluster.memory_bytes).min();
        let bytes =
            CODE_BYTES + least.map_or(0, |bytes| (bytes / MEMORY_PER_MESSAGE_BYTE).min(MOST_MESSAGE_BYTES));
        self.problem.blocks.push(Block { name: RUNTIME.into(), bytes, tasks: placed });
    }

    /// Functions and constants that the same tasks use are one block, named after the largest.
    fn add_code(&mut self, program: &Program) {
        let mut users = IndexMap::<_, Vec<_>>::new();
        for (number, task) in self.plan.tasks.iter().enumerate() {
            // A nest of kernels calls none of their C.
            let is_called =
                |sweep: &&Sweep| sweep.nest.is_none_or(|nest| self.plan.nests[nest].unit.is_some());
            let fired =
                task.sweeps.iter().filter(is_called).flat_map(|it| &it.stages).flat_map(|it| &it.nodes);
            let members = if let Kind::Transitions(nodes) = &task.kind { &nodes[..] } else { &[] };
            let instances = fired.chain(members).filter_map(|&node| self.plan.network.nodes[node].instance);
            let agents = instances.map(|it| self.graph.instances[it].agent).unique();
            let shared = agents.flat_map(|agent| &program.code[agent]).flat_map(|code| &code.shared);
            shared.unique().for_each(|shared| users.entry(shared).or_default().push(number));
        }
        let mut groups = IndexMap::<_, Vec<_>>::new();
        users.into_iter().for_each(|(shared, tasks)| groups.entry(tasks).or_default().push(shared));
        for (tasks, group) in groups {
            let largest = group.iter().max_by_key(|shared| shared.bytes).map_or("", |shared| &shared.name);
            let name = format!("code and constants, such as `{largest}`");
            self.problem.blocks.push(Block { name, bytes: group.iter().map(|it| it.bytes).sum(), tasks });
        }
    }

    /// Blocks that add up, on any cluster, to the largest size that one of its tasks asks for.
    fn add_largest(&mut self, name: &str, mut sizes: Vec<(u64, usize)>) {
        sizes.sort_unstable();
        let mut covered = 0;
        for (index, &(bytes, _)) in sizes.iter().enumerate() {
            if bytes > covered {
                let tasks = sizes[index..].iter().map(|size| size.1).collect();
                self.problem.blocks.push(Block { name: name.to_owned(), bytes: bytes - covered, tasks });
                covered = bytes;
            }
        }
    }
}
