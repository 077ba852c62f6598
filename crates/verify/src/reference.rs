//! Runs the source graph on plain FIFOs, and keeps every token that crosses each link.
//!
//! Readers give noise, and so does any body that no nest holds: if its firings see these inputs, they make these outputs.

use std::collections::VecDeque;
use std::ops::Range;

use fastrand::Rng;
use index_vec::{IndexVec, index_vec};
use sigmac_graph::{Direction, Graph, InstanceId, LinkId, Port, Role};
use sigmac_kernel::{Kernel, Program, Statement, Storage};
use sigmac_plan::Plan;

use crate::Subject;
use crate::evaluate::{Address, Evaluator, Host, within};
use crate::fifo::{Expected, Fifo};
use crate::noise::Noise;
use crate::transitions::Transitions;
use crate::work::{Outcome, Stop, Work, require};

/// The plan runs the same iterations several times, and partly twice over, so they get these shares of the work.
const FIRST_ITERATION_SHARE: u64 = 3;
const ALL_ITERATIONS_SHARE: u64 = 16;
const WORK_PER_INSTANCE: u64 = 200;
const WORK_PER_MOVE: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bodies {
    /// `fields` stands for what `init` leaves in the fields that it may write.
    Computed {
        tokens: Noise,
        fields: Option<Noise>,
    },
    StandIns,
}

pub(crate) struct Reference {
    pub iterations: i64,
    pub executes_nests: bool,
    /// The record of each instance whose body is computed: after `init`, and at the end.
    pub records: IndexVec<InstanceId, Option<[Vec<u8>; 2]>>,
    fifos: IndexVec<LinkId, Fifo>,
}

impl Reference {
    /// Makes at least one iteration, and as many of those wanted as the limit allows.
    pub fn run(subject: Subject, bodies: Bodies, wanted: u64, limit: u64) -> Outcome<Self> {
        let graph = &subject.program.graph;
        let mut work = Work::new(limit / FIRST_ITERATION_SHARE);
        work.spend(WORK_PER_INSTANCE * (graph.instances.len() + graph.links.len()) as u64)?;
        // What is plainly too large is refused before its memory is taken.
        let mut forecast = Work::new(limit / FIRST_ITERATION_SHARE);
        for (id, link) in graph.links.iter_enumerated() {
            let tokens = subject.repetitions.tokens(graph, id) + link.initial_tokens + link.window;
            forecast.spend(tokens.saturating_mul(1 + graph.token_bytes(id) / 2))?;
        }
        if bodies != Bodies::StandIns {
            for id in computed_instances(subject.program, subject.plan) {
                forecast.spend(
                    (subject.program.record_of(id).operations * subject.repetitions.cycles[id] as f64) as u64,
                )?;
            }
        }
        let mut runner = Runner::new(subject, bodies, &mut work)?;
        let prepared = work.spent;
        // Iterations are cheaper in bulk, so each round makes as many as all before it.
        let (mut done, mut more) = (0, 1);
        while more > 0 {
            let before = work.spent;
            runner.iterate(more as i64, &mut work)?;
            done += more;
            let left = (limit / ALL_ITERATIONS_SHARE).saturating_sub(work.spent - prepared);
            more = done.min(wanted - done).min(left / (work.spent - before).div_ceil(more).max(1));
        }
        runner.reference.iterations = done as i64;
        Ok(runner.reference)
    }

    /// The link's first produced token has position 0. `None` if it has had no such tokens.
    #[inline]
    pub fn tokens(&self, link: LinkId, position: i64, count: i64) -> Option<Expected<'_>> {
        let fifo = &self.fifos[link];
        let start = (fifo.history + position) * fifo.token_bytes as i64;
        let range = within(fifo.bytes.len(), start, count as usize * fifo.token_bytes)?;
        Some(Expected { bytes: &fifo.bytes[range.clone()], masks: &fifo.masks[range] })
    }
}

struct Runner<'a> {
    subject: Subject<'a>,
    reference: Reference,
    noise: Noise,
    random: Rng,
    transitions: IndexVec<InstanceId, Transitions>,
    /// The bytes and masks of each port's tokens in the firing at hand.
    buffers: Vec<[Vec<u8>; 2]>,
}

impl<'a> Runner<'a> {
    fn new(subject: Subject<'a>, bodies: Bodies, work: &mut Work) -> Outcome<Self> {
        let (program, graph) = (subject.program, &subject.program.graph);
        let mut random = Rng::with_seed(1);
        let fifos = graph.links.iter_enumerated().map(|(id, link)| {
            let (token_bytes, history) = (graph.token_bytes(id) as usize, link.window + link.initial_tokens);
            let mut bytes = [&vec![0; link.window as usize * token_bytes], &link.initial_bytes[..]].concat();
            bytes.resize(history as usize * token_bytes, 0);
            let (history, window, masks) = (history as i64, link.window as i64, vec![!0; bytes.len()]);
            Fifo { token_bytes, history, window, bytes, masks, ..Fifo::default() }
        });
        let mut records = index_vec![None; graph.instances.len()];
        let mut noise = Noise::Wide;
        if let Bodies::Computed { tokens, fields } = bodies {
            noise = tokens;
            for instance in computed_instances(program, subject.plan) {
                work.spend(program.record_of(instance).size)?;
                let record = initial_record(program, instance, fields, &mut random);
                records[instance] = Some([record.clone(), record]);
            }
        }
        let executes_nests = bodies != Bodies::StandIns;
        Ok(Self {
            subject,
            reference: Reference { iterations: 0, executes_nests, records, fifos: fifos.collect() },
            noise,
            random,
            transitions: graph.instances.indices().map(|id| Transitions::of(graph, id)).collect(),
            buffers: Vec::new(),
        })
    }

    fn iterate(&mut self, iterations: i64, work: &mut Work) -> Outcome {
        let (graph, repetitions) = (&self.subject.program.graph, self.subject.repetitions);
        let mut left: IndexVec<InstanceId, _> =
            graph.instances.indices().map(|id| iterations * repetitions.firings(graph, id) as i64).collect();
        let mut queue: VecDeque<_> = graph.instances.indices().collect();
        let mut queued = index_vec![true; left.len()];
        while let Some(id) = queue.pop_front() {
            queued[id] = false;
            let instance = &graph.instances[id];
            let mut wake = |port: usize| {
                let consumer = graph.links[instance.ports[port].link].to.instance;
                if consumer != id && !std::mem::replace(&mut queued[consumer], true) {
                    queue.push_back(consumer);
                }
            };
            while let firings @ 1.. = self.possible_firings(id).min(left[id]) {
                // A body that is computed makes whole cycles.
                if self.reference.records[id].is_some() {
                    let kernel = self.subject.program.code_of(id).and_then(|code| code.kernel.as_ref());
                    let cycles @ 1.. = self.possible_cycles(id, left[id]) else { break };
                    (0..cycles).try_for_each(|_| self.compute(id, kernel.expect("it is computed"), work))?;
                    (0..instance.ports.len()).for_each(&mut wake);
                    left[id] -= cycles * instance.transitions() as i64;
                    continue;
                }
                if let rounds @ 1.. = self.possible_rounds(id, left[id]) {
                    self.deal(id, rounds, work)?;
                    (0..instance.ports.len()).for_each(&mut wake);
                    left[id] -= rounds * instance.transitions() as i64;
                    continue;
                }
                self.fire(id, firings, work)?;
                self.transitions[id].moves().iter().for_each(|&(port, _)| wake(port));
                self.transitions[id].advance(firings);
                left[id] -= firings;
            }
            work.spend(WORK_PER_MOVE + self.transitions[id].moves().len() as u64)?;
        }
        require!(left.iter().all(|&left| left == 0), "the source graph itself deadlocks");
        Ok(())
    }

    fn possible_firings(&self, id: InstanceId) -> i64 {
        let (ports, next) = (&self.subject.program.graph.instances[id].ports, &self.transitions[id]);
        let inputs = next.moves().iter().filter(|&&(port, _)| ports[port].direction == Direction::In);
        inputs.fold(next.equal(), |firings, &(port, tokens)| {
            firings.min(self.reference.fifos[ports[port].link].waiting() / tokens)
        })
    }

    /// The whole cycles that a Split or Join can make at once, within that many firings.
    fn possible_rounds(&self, id: InstanceId, firings: i64) -> i64 {
        let graph = &self.subject.program.graph;
        if !self.transitions[id].starts_cycle() || !matches!(graph.role(id), Role::Split | Role::Join) {
            return 0;
        }
        self.possible_cycles(id, firings)
    }

    fn possible_cycles(&self, id: InstanceId, firings: i64) -> i64 {
        let graph = &self.subject.program.graph;
        let rounds = graph.instances[id].inputs().filter_map(|link| {
            self.reference.fifos[link].waiting().checked_div(graph.links[link].to.rates.total() as i64)
        });
        rounds.fold(firings / graph.instances[id].transitions() as i64, i64::min)
    }

    /// Makes a Split's or Join's rounds branch by branch, which spares a transition for each token of a column.
    fn deal(&mut self, id: InstanceId, rounds: i64, work: &mut Work) -> Outcome {
        let (graph, fifos) = (&self.subject.program.graph, &mut self.reference.fifos);
        let ports = &graph.instances[id].ports;
        let (&trunk, branches) = match graph.role(id) {
            Role::Split => ports.split_first(),
            _ => ports.split_last(),
        }
        .expect("it has a trunk");
        let tokens = |port: Port| graph.end(port).rates.total() as i64;
        let token_bytes = fifos[trunk.link].token_bytes;
        let bytes = |port: Port| tokens(port) as usize * token_bytes;
        let moved = (rounds * tokens(trunk)) as u64 * (1 + token_bytes as u64 / 2);
        work.spend(moved + (WORK_PER_MOVE + rounds as u64) * ports.len() as u64)?;
        let mut at = fifos[trunk.link].claim(trunk.direction, rounds * tokens(trunk));
        for &branch in branches {
            let start = fifos[branch.link].claim(branch.direction, rounds * tokens(branch));
            let mut sides = [(trunk.link, at, bytes(trunk)), (branch.link, start, bytes(branch))];
            sides.rotate_left(usize::from(trunk.direction == Direction::Out));
            let ([(from, source, source_step), (to, target, target_step)], size) = (sides, bytes(branch));
            for round in 0..rounds as usize {
                for byte in 0..size {
                    let (source, target) =
                        (source + round * source_step + byte, target + round * target_step + byte);
                    (fifos[to].bytes[target], fifos[to].masks[target]) =
                        (fifos[from].bytes[source], fifos[from].masks[source]);
                }
            }
            at += size;
        }
        Ok(())
    }

    fn fire(&mut self, id: InstanceId, firings: i64, work: &mut Work) -> Outcome {
        let program = self.subject.program;
        let (graph, ports) = (&program.graph, &program.graph.instances[id].ports);
        for &(port, tokens) in self.transitions[id].moves() {
            let cost = (firings * tokens) as u64 * (1 + graph.token_bytes(ports[port].link) / 2);
            work.spend(WORK_PER_MOVE + cost)?;
        }
        let routes = matches!(graph.role(id), Role::Split | Role::Join | Role::Dup);
        self.buffers.resize(self.buffers.len().max(1), Default::default());
        let [bytes, masks] = &mut self.buffers[0];
        for &(port, tokens) in self.transitions[id].moves() {
            let (link, tokens) = (ports[port].link, firings * tokens);
            let fifo = &mut self.reference.fifos[link];
            if ports[port].direction == Direction::In {
                if routes {
                    fifo.bytes[fifo.visible(tokens)].clone_into(bytes);
                    fifo.masks[fifo.visible(tokens)].clone_into(masks);
                }
                fifo.consumed += tokens;
                continue;
            }
            if !routes {
                bytes.resize(tokens as usize * fifo.token_bytes, 0);
                masks.clear();
                masks.resize(bytes.len(), !0);
                let alignment = graph.token_types[graph.links[link].token_type].alignment;
                self.noise.fill(bytes, alignment, &mut self.random);
            }
            fifo.push(tokens, bytes, masks);
        }
        Ok(())
    }

    fn compute(&mut self, id: InstanceId, kernel: &Kernel, work: &mut Work) -> Outcome {
        let program = self.subject.program;
        let (graph, ports) = (&program.graph, &program.graph.instances[id].ports);
        let Reference { fifos, records, .. } = &mut self.reference;
        self.buffers.resize(self.buffers.len().max(ports.len()), Default::default());
        let mut declarations = vec![0..0; graph.agent_of(id).port_names.len()];
        for (index, (&port, [bytes, masks])) in ports.iter().zip(&mut self.buffers).enumerate() {
            let (fifo, end) = (&mut fifos[port.link], graph.end(port));
            let tokens = end.rates.total() as i64;
            if port.direction == Direction::In {
                fifo.bytes[fifo.visible(tokens)].clone_into(bytes);
                fifo.masks[fifo.visible(tokens)].clone_into(masks);
                fifo.consumed += tokens;
            } else {
                masks.clear();
                masks.resize(tokens as usize * fifo.token_bytes, 0);
                bytes.clone_from(masks);
            }
            work.spend(
                WORK_PER_MOVE + bytes.len() as u64 / 16 + tokens as u64 * (1 + fifo.token_bytes as u64 / 2),
            )?;
            let declared = &mut declarations[end.declaration as usize];
            *declared = index - declared.len()..index + 1;
        }
        let [_, record] = records[id].as_mut().expect("it is computed");
        let fields = &program.record_of(id).fields;
        let firing = Firing { graph, id, declarations, buffers: &mut self.buffers, record, fields };
        Evaluator::new(kernel, firing, work).run().map_err(|stop| match stop {
            Stop::Undefined(what) => {
                Stop::Undefined(format!("on random data `{}` {what}", graph.short_path(id)))
            }
            stop => stop,
        })?;
        for (&port, [bytes, masks]) in ports.iter().zip(&self.buffers) {
            if port.direction == Direction::Out {
                fifos[port.link].push(graph.end(port).rates.total() as i64, bytes, masks);
            }
        }
        Ok(())
    }
}

struct Firing<'a> {
    graph: &'a Graph,
    id: InstanceId,
    /// The ports of each.
    declarations: Vec<Range<usize>>,
    buffers: &'a mut [[Vec<u8>; 2]],
    record: &'a mut [u8],
    fields: &'a [Range<u64>],
}

impl Host for Firing<'_> {
    fn bytes(&mut self, address: Address, length: usize, writes: bool) -> Option<&mut [u8]> {
        match *address.storage {
            Storage::Field { index } => {
                let field = &self.fields[index as usize];
                let field = &mut self.record[field.start as usize..field.end as usize];
                within(field.len(), address.offset, length).map(|range| &mut field[range])
            }
            Storage::Port { declaration } => {
                let port = self.declarations[declaration as usize].clone().nth(address.element as usize)?;
                let token_bytes = self.graph.token_bytes(self.graph.instances[self.id].ports[port].link);
                let offset = address.token.checked_mul(token_bytes as i64)?.checked_add(address.offset)?;
                let [bytes, masks] = &mut self.buffers[port];
                let range = within(bytes.len(), offset, length)?;
                if writes {
                    masks[range.clone()].fill(!0);
                }
                masks[range.clone()].iter().all(|&mask| mask != 0).then(|| &mut bytes[range])
            }
            _ => None,
        }
    }
}

/// Those whose bodies are inside nests, rather than called from them.
fn computed_instances<'a>(program: &'a Program, plan: &'a Plan) -> impl Iterator<Item = InstanceId> {
    let sweeps = plan.tasks.iter().flat_map(|task| &task.sweeps);
    let inlined = sweeps.filter(|it| it.nest.is_some_and(|nest| !calls(&plan.nests[nest].nest.kernel.body)));
    let nodes = inlined.flat_map(|sweep| &sweep.stages).flat_map(|stage| &stage.nodes);
    let instances = nodes.filter_map(|&node| plan.network.nodes[node].instance);
    instances.filter(|&instance| program.code_of(instance).is_some_and(|code| code.kernel.is_some()))
}

/// Whether the block calls an opaque body.
pub(crate) fn calls(block: &[Statement]) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Opaque(..) => true,
        Statement::For(each) => calls(&each.body),
        _ => false,
    })
}

fn initial_record(program: &Program, id: InstanceId, noise: Option<Noise>, random: &mut Rng) -> Vec<u8> {
    let (record, code) = (program.record_of(id), program.code_of(id).expect("it is computed"));
    let mut bytes = record.bytes.clone();
    bytes.resize(record.size as usize, 0);
    if let Some(noise) = noise.filter(|_| code.init.is_some()) {
        // What varies is in a nest's own table.
        let is_set = |&(index, _): &(usize, _)| code.written_fields[index] && !record.varies(index as u32);
        for (_, field) in record.fields.iter().enumerate().filter(is_set) {
            noise.fill(&mut bytes[field.start as usize..field.end as usize], record.alignment, random);
        }
    }
    bytes
}
