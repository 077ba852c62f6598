//! The program's memory and its workers', byte for byte, and what a run of a task does to them.
//!
//! A firing that no nest computes must find the reference's tokens at its ports, and then leaves the reference's.

use std::ops::Range;

use fastrand::Rng;
use rustc_hash::FxHashMap;
use sigmac_graph::{InstanceId, LinkId};
use sigmac_plan::{Kind, NodeId, Operand, Ring, RingId, Sweep, Task};

use crate::fifo::Expected;
use crate::reference::Reference;
use crate::work::{Outcome, Stop, Work, require};
use crate::{Subject, view};

/// Runs are made at once, so a few memories can stand for any number of workers.
const WORKERS: i64 = 3;
/// What a ring holds before it is written. The runtime's zeros would pass for a window's.
const UNWRITTEN: u8 = 0x5a;
const WORK_PER_TOKEN: u64 = 2;
const WORK_PER_CALL: u64 = 10;

pub(crate) struct Machine<'a> {
    pub subject: Subject<'a>,
    pub reference: &'a Reference,
    /// The program's, then each worker's, then the constants.
    pub memory: Vec<u8>,
    pub constants: Vec<Range<i64>>,
    /// By the address of their record.
    pub record_holders: FxHashMap<i64, InstanceId>,
}

/// A port, and the link and position at which the reference has its token 0.
#[derive(Clone, Copy)]
pub(crate) struct Port {
    pub node: NodeId,
    pub index: usize,
    /// `None` for a copy, whose tokens are those at the positions that it writes.
    first: Option<(LinkId, i64)>,
}

impl<'a> Machine<'a> {
    pub fn new(subject: Subject<'a>, reference: &'a Reference, work: &mut Work) -> Outcome<Self> {
        let (program, plan) = (subject.program, subject.plan);
        let size = plan.memory.bytes + WORKERS * plan.memory.scratch;
        work.spend(size as u64 / 2)?;
        let holders = plan.memory.records.iter_enumerated().filter(|&(it, _)| program.record_of(it).size > 0);
        let record_holders = holders.filter_map(|(instance, &offset)| Some((offset?, instance))).collect();
        let (mut memory, mut constants) = (vec![UNWRITTEN; size as usize], Vec::new());
        for bytes in &plan.memory.constants {
            work.spend(bytes.len() as u64 / 2)?;
            constants.push(memory.len() as i64..(memory.len() + bytes.len()) as i64);
            memory.extend_from_slice(bytes);
        }
        let mut machine = Self { subject, reference, record_holders, memory, constants };
        let mut put =
            |at: i64, bytes: &[u8]| machine.memory[at as usize..][..bytes.len()].copy_from_slice(bytes);
        plan.memory.patches.iter().for_each(|(at, bytes)| put(*at, bytes));
        for (instance, offset) in plan.memory.records.iter_enumerated() {
            if let (Some(offset), Some([initial, _])) = (offset, &reference.records[instance]) {
                put(*offset, initial);
            }
        }
        plan.rings.iter().filter(|ring| !ring.per_worker).for_each(|ring| machine.restore_history(ring, 0));
        Ok(machine)
    }

    /// `fini` must find the state that the source graph leaves.
    pub fn check_final_state(&self) -> Outcome {
        for (instance, offset) in self.subject.plan.memory.records.iter_enumerated() {
            if let (Some(offset), Some([_, last])) = (offset, &self.reference.records[instance]) {
                let kept = self.memory[*offset as usize..].starts_with(last);
                let name = || self.subject.program.graph.short_path(instance);
                let is_seen = self.subject.program.code_of(instance).is_some_and(|code| code.fini.is_some());
                require!(kept || !is_seen, "`{}` ends in another state", name());
            }
        }
        Ok(())
    }

    /// The address of a slot, which may be one of the mirrors.
    #[inline]
    pub fn address(&self, ring: &Ring, worker: i64, plane: i64, slot: i64) -> i64 {
        let memory = &self.subject.plan.memory;
        let base = if ring.per_worker { memory.bytes + worker * memory.scratch } else { 0 };
        let slot = ring.repeat.map_or(slot, |it| slot / it.block / it.copies * it.block + slot % it.block);
        base + ring.offset + plane * ring.plane_bytes + slot * ring.token_bytes
    }

    fn restore_history(&mut self, ring: &Ring, worker: i64) {
        let size = (ring.history * ring.token_bytes) as usize;
        if size == 0 {
            return;
        }
        let mut planes = vec![0; size * ring.planes as usize];
        for (at, bytes) in &ring.initial {
            planes[*at as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        for (history, plane) in planes.chunks(size).zip(0..) {
            let at = self.address(ring, worker, plane, ring.capacity - ring.history) as usize;
            self.memory[at..at + size].copy_from_slice(history);
        }
        self.mirror(ring, worker, -ring.history..0);
    }

    fn mirror(&mut self, ring: &Ring, worker: i64, positions: Range<i64>) {
        if ring.before + ring.after == 0 {
            return;
        }
        for slot in positions.map(|position| position.rem_euclid(ring.capacity)) {
            let twins = [slot - ring.capacity, slot + ring.capacity].into_iter();
            for twin in twins.filter(|twin| (-ring.before..ring.capacity + ring.after).contains(twin)) {
                for plane in 0..ring.planes {
                    let [from, to] =
                        [slot, twin].map(|slot| self.address(ring, worker, plane, slot) as usize);
                    self.memory.copy_within(from..from + ring.token_bytes as usize, to);
                }
            }
        }
    }

    pub fn run(&mut self, task: &Task, steps: Range<i64>, random: &mut Rng, work: &mut Work) -> Outcome {
        if let Kind::Read(node) | Kind::Write(node) = task.kind {
            return self.stream(task, node, steps, work);
        }
        let (plan, worker) = (self.subject.plan, random.i64(0..WORKERS));
        let mut reached: Vec<_> = task.sweeps.iter().map(|sweep| (steps.start - sweep.lag).max(0)).collect();
        if reached.contains(&0) {
            for (ring, _) in task.sweeps.iter().flat_map(|sweep| ring_operands(sweep, 0)) {
                if plan.rings[ring].per_worker {
                    self.restore_history(&plan.rings[ring], worker);
                }
            }
        }
        let mut tile_end = steps.start;
        while tile_end < steps.end {
            tile_end = steps.end.min(tile_end - tile_end % task.tile + task.tile);
            let ticks = task.clock.map_or(1, |clock| plan.clocks.all[clock].ticks);
            let tick_end = tile_end + (-tile_end).rem_euclid(task.steps / ticks);
            for (sweep, at) in task.sweeps.iter().zip(&mut reached) {
                let goal = tick_end.min(tile_end + sweep.lead);
                while *at < goal {
                    let end = self.lap_end(sweep, *at)?.min(goal);
                    self.call(task, sweep, *at..end, worker, random, work)?;
                    *at = end;
                }
            }
        }
        Ok(())
    }

    /// The first step after `step` at which one of the sweep's pointers starts another lap.
    fn lap_end(&self, sweep: &Sweep, step: i64) -> Outcome<i64> {
        let mut end = i64::MAX;
        for operand in &sweep.operands {
            let &Operand::Ring { ring, stride: stride @ 1.., shift, period, .. } = operand else { continue };
            let capacity = self.ring(ring)?.capacity;
            end = end.min(match period {
                0 => step + (capacity - (step * stride + shift).rem_euclid(capacity) - 1) / stride + 1,
                _ => (step / period + 1) * period,
            });
        }
        Ok(end)
    }

    fn call(
        &mut self,
        task: &Task,
        sweep: &Sweep,
        steps: Range<i64>,
        worker: i64,
        random: &mut Rng,
        work: &mut Work,
    ) -> Outcome {
        let plan = self.subject.plan;
        work.spend(WORK_PER_CALL * (1 + sweep.operands.len() as u64))?;
        if sweep.nest.is_some() {
            self.run_nest(task, sweep, steps.clone(), worker, random.bool(), work)?;
        } else {
            for &id in sweep.stages.iter().flat_map(|stage| &stage.nodes) {
                let node = &plan.network.nodes[id];
                let tokens = node.ports.iter().map(|access| access.tokens * (node.cycles / task.steps));
                let moves = tokens.map(|tokens| steps.start * tokens..steps.end * tokens).enumerate();
                self.exchange(id, moves, worker, work)?;
            }
        }
        for operand in &sweep.operands {
            if let &Operand::Ring { ring, mirrors: true, stride, .. } = operand {
                work.spend(((steps.end - steps.start) * stride) as u64)?;
                self.mirror(&plan.rings[ring], worker, steps.start * stride..steps.end * stride);
            }
        }
        Ok(())
    }

    /// Files go straight to and from the positions of their cursor, whatever the node's view says.
    fn stream(&mut self, task: &Task, node: NodeId, steps: Range<i64>, work: &mut Work) -> Outcome {
        let Some(cursor) = task.cursors.first() else { return Ok(()) };
        let (ring, port) = (self.ring(cursor.ring)?, self.port(node, 0));
        let tokens = steps.start * cursor.stride..steps.end * cursor.stride;
        spend_on_tokens(work, &tokens, ring)?;
        let reads_file = task.kind == Kind::Read(node);
        for token in tokens.clone() {
            let position = if reads_file { token } else { cursor.low + token };
            let address = self.address(ring, 0, 0, position.rem_euclid(ring.capacity));
            if reads_file {
                self.put(port, token, address)?;
            } else if !self.holds(port, token, address)? {
                return Err(self.wrong_token(port, token));
            }
        }
        if reads_file {
            self.mirror(ring, 0, tokens);
        }
        Ok(())
    }

    /// Moves those tokens on those ports, as the runtime's tables do.
    /// A body may write before it reads, so its inputs must outlast its outputs.
    pub fn exchange(
        &mut self,
        node: NodeId,
        moves: impl Iterator<Item = (usize, Range<i64>)> + Clone,
        worker: i64,
        work: &mut Work,
    ) -> Outcome {
        let plan = self.subject.plan;
        for writes in [false, true, false] {
            for (index, tokens) in moves.clone() {
                let access = &plan.network.nodes[node].ports[index];
                let tokens = tokens.start - access.window..tokens.end;
                if access.writes != writes || tokens.is_empty() {
                    continue;
                }
                let (home, port) = (plan.homes[access.stream], self.port(node, index));
                let ring = self.ring(home.ring)?;
                spend_on_tokens(work, &tokens, ring)?;
                for token in tokens {
                    let slot = view::position(plan, access, token).rem_euclid(ring.capacity);
                    let address = self.address(ring, worker, home.plane, slot);
                    if writes {
                        self.put(port, token, address)?;
                    } else if !self.holds(port, token, address)? {
                        return Err(self.wrong_token(port, token));
                    }
                }
            }
        }
        Ok(())
    }

    pub fn ring(&self, id: RingId) -> Outcome<&'a Ring> {
        let ring = &self.subject.plan.rings[id];
        require!(ring.capacity > 0, "ring {} is used, but has no slots", id.raw());
        Ok(ring)
    }

    pub fn port(&self, node: NodeId, index: usize) -> Port {
        let (graph, network) = (&self.subject.program.graph, &self.subject.plan.network);
        let ports = &network.nodes[node].ports;
        let Some(instance) = network.nodes[node].instance else {
            return Port { node, index, first: None };
        };
        let link = graph.instances[instance].ports[index].link;
        let position = if ports[index].writes { 0 } else { -(graph.links[link].initial_tokens as i64) };
        Port { node, index, first: Some((link, position)) }
    }

    /// A copy's tokens need not be neighbours, so it takes one at a time.
    #[inline]
    pub fn expected(&self, port: Port, token: i64, count: i64) -> Outcome<Expected<'a>> {
        let plan = self.subject.plan;
        let (link, position) = match port.first {
            Some((link, first)) => (link, first + token),
            None => view::stored(plan, &plan.network.nodes[port.node].ports[1], token),
        };
        self.reference.tokens(link, position, count).ok_or_else(|| {
            let name = self.subject.port_name(port.node, port.index);
            Stop::Wrong(format!("{name} moves a token {token}, and the source graph has none"))
        })
    }

    #[inline]
    pub fn holds(&self, port: Port, token: i64, address: i64) -> Outcome<bool> {
        let expected = self.expected(port, token, 1)?;
        Ok(expected.bytes.is_empty() || expected.mismatch(&self.memory[address as usize..]).is_none())
    }

    #[inline]
    pub fn put(&mut self, port: Port, token: i64, address: i64) -> Outcome {
        let bytes = self.expected(port, token, 1)?.bytes;
        self.memory[address as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    pub fn wrong_token(&self, port: Port, token: i64) -> Stop {
        Stop::Wrong(format!("token {token} of {} is wrong", self.subject.port_name(port.node, port.index)))
    }
}

pub(crate) fn spend_on_tokens(work: &mut Work, tokens: &Range<i64>, ring: &Ring) -> Outcome {
    work.spend(4 + (tokens.end - tokens.start) as u64 * (WORK_PER_TOKEN + ring.token_bytes as u64 / 4))
}

/// With the positions that they point to in a step.
pub(crate) fn ring_operands(sweep: &Sweep, step: i64) -> impl Iterator<Item = (RingId, i64)> {
    sweep.operands.iter().filter_map(move |operand| match *operand {
        Operand::Ring { ring, stride, shift, period, .. } => {
            Some((ring, step / period.max(1) * stride + shift))
        }
        Operand::Memory { .. } | Operand::Constant { .. } => None,
    })
}
