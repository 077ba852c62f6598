//! One call of a nest: its stages must find their tokens within reach of its pointers, and leave the right ones.
//!
//! In between the nest itself runs, on the machine's memory. Where it can't, the reference's tokens are left instead.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use sigmac_graph::InstanceId;
use sigmac_kernel::{Place, Storage};
use sigmac_plan::{NodeId, Operand, RingId, Slice, Stage, Sweep, Task};

use crate::evaluate::{Address, Evaluator, Host};
use crate::firings::slices;
use crate::layout::extent;
use crate::machine::{Machine, ring_operands, spend_on_tokens};
use crate::reference::calls;
use crate::view;
use crate::work::{Outcome, Stop, Work, require};

/// What a call makes of one node: `parts` of its cycles, of which a cycle has `per_cycle`.
struct Share {
    node: NodeId,
    parts: Range<i64>,
    per_cycle: i64,
}

fn shares(stage: &Stage, task: &Task, steps: &Range<i64>) -> impl Iterator<Item = Share> {
    let [first, end] = [steps.start, steps.end].map(|step| step * (stage.steps / task.steps));
    stage.nodes.iter().zip(0..).map(move |(&node, rank)| match stage.slice {
        Slice::Whole => Share { node, parts: first * stage.cycles..end * stage.cycles, per_cycle: 1 },
        Slice::Firings { count } => {
            Share { node, parts: first * (stage.cycles / count)..end * (stage.cycles / count), per_cycle: 1 }
        }
        Slice::Passes { count } => Share { node, parts: first..end, per_cycle: count },
        Slice::Members { inner } => {
            let turns_before = |step: i64| (step - rank / inner + slices(stage) - 1) / slices(stage);
            Share {
                node,
                parts: turns_before(first) * stage.cycles..turns_before(end) * stage.cycles,
                per_cycle: 1,
            }
        }
    })
}

/// For each ring, what turns a position into a slot, as each pointer into it sees the ring.
type Laps = FxHashMap<RingId, Vec<i64>>;

impl Machine<'_> {
    pub fn run_nest(
        &mut self,
        task: &Task,
        sweep: &Sweep,
        steps: Range<i64>,
        worker: i64,
        backwards: bool,
        work: &mut Work,
    ) -> Outcome {
        let plan = self.subject.plan;
        let mut laps = Laps::default();
        for (ring, position) in ring_operands(sweep, steps.start) {
            laps.entry(ring).or_default().push(position.rem_euclid(self.ring(ring)?.capacity) - position);
        }
        let all = sweep.stages.iter().flat_map(|stage| shares(stage, task, &steps));
        work.spend(sweep.stages.iter().map(|stage| stage.nodes.len() as u64).sum())?;
        let shares: Vec<_> = all.filter(|share| !share.parts.is_empty()).collect();
        let firsts = sweep.stages.iter().flat_map(|stage| &plan.network.nodes[stage.nodes[0]].ports);
        let written = firsts.filter(|access| access.writes).map(|access| plan.homes[access.stream].ring);
        let written: FxHashSet<_> = written.collect();

        // What the stages hand each other may never be in a ring, and only its body knows what a pass reads.
        for share in shares.iter().filter(|share| share.per_cycle == 1) {
            for (index, access) in plan.network.nodes[share.node].ports.iter().enumerate() {
                if !written.contains(&plan.homes[access.stream].ring) {
                    self.visit(share, index, &laps, worker, false, work)?;
                }
            }
        }
        let executes = self.reference.executes_nests;
        if executes {
            self.execute(sweep, &steps, &shares, worker, backwards, work)?;
        }
        for share in &shares {
            for (index, access) in plan.network.nodes[share.node].ports.iter().enumerate() {
                let ring = plan.homes[access.stream].ring;
                // Which tokens a pass writes through a pointer that stays is known only to its body. Their readers judge them.
                let stays =
                    |it: &Operand| matches!(*it, Operand::Ring { ring: own, period: 1.., .. } if own == ring);
                let is_unknown = executes && share.per_cycle > 1 && sweep.operands.iter().any(stays);
                if access.writes && laps.contains_key(&ring) && !is_unknown {
                    self.visit(share, index, &laps, worker, !executes, work)?;
                }
            }
        }
        Ok(())
    }

    /// Finds each of the share's tokens on that port through one of the pointers, or puts it there.
    fn visit(
        &mut self,
        share: &Share,
        index: usize,
        laps: &Laps,
        worker: i64,
        put: bool,
        work: &mut Work,
    ) -> Outcome {
        let plan = self.subject.plan;
        let (access, port) = (&plan.network.nodes[share.node].ports[index], self.port(share.node, index));
        let (home, before) = (plan.homes[access.stream], |part: i64| part * access.tokens / share.per_cycle);
        let (ring, laps) = (&plan.rings[home.ring], laps.get(&home.ring).map_or(&[][..], |laps| laps));
        let slots = if access.writes { 0..ring.capacity } else { -ring.before..ring.capacity + ring.after };
        let tokens = before(share.parts.start) - access.window..before(share.parts.end);
        spend_on_tokens(work, &tokens, ring)?;
        'tokens: for token in tokens {
            let position = view::position(plan, access, token);
            for slot in laps.iter().map(|lap| position + lap).filter(|slot| slots.contains(slot)) {
                let address = self.address(ring, worker, home.plane, slot);
                if put {
                    self.put(port, token, address)?;
                }
                if put || self.holds(port, token, address)? {
                    continue 'tokens;
                }
            }
            return Err(self.wrong_token(port, token));
        }
        Ok(())
    }

    fn execute(
        &mut self,
        sweep: &Sweep,
        steps: &Range<i64>,
        shares: &[Share],
        worker: i64,
        backwards: bool,
        work: &mut Work,
    ) -> Outcome {
        let plan = self.subject.plan;
        let compiled = &plan.nests[sweep.nest.expect("the sweep has a nest")];
        let pointers = sweep.operands.iter().map(|operand| match *operand {
            Operand::Memory { offset } => {
                Pointer { address: offset, bounds: 0..plan.memory.bytes, rivalled: false }
            }
            Operand::Constant { index } => {
                let bounds = self.constants[index].clone();
                Pointer { address: bounds.start, bounds, rivalled: false }
            }
            Operand::Ring { ring: id, stride, shift, bytes, period, .. } => {
                let ring = &plan.rings[id];
                let slot = (steps.start / period.max(1) * stride + shift).rem_euclid(ring.capacity);
                let (base, extent) = (self.address(ring, worker, 0, 0) - ring.offset, extent(ring));
                Pointer {
                    address: self.address(ring, worker, 0, slot) + bytes,
                    bounds: base + extent.start..base + extent.end,
                    rivalled: ring_operands(sweep, 0).filter(|&(other, ..)| other == id).count() > 1,
                }
            }
        });
        let (pointers, nest) = (pointers.collect(), &compiled.nest);
        let is_opaque = calls(&nest.kernel.body);
        let called = shares.iter().filter(|_| is_opaque);
        let due = called
            .filter_map(|it| Some((plan.network.nodes[it.node].instance?, (it.node, it.parts.clone()))));
        let call = Call { machine: self, pointers, due: due.collect(), owners: FxHashMap::default() };
        let mut evaluator = Evaluator::new(&nest.kernel, call, work);
        // The firings of an opaque body are told apart by their order alone.
        evaluator.backwards = backwards && !is_opaque;
        evaluator.opaque = Some(stand_in);
        evaluator.set(nest.first, steps.start * compiled.repeats);
        evaluator.set(nest.count, (steps.end - steps.start) * compiled.repeats);
        evaluator.run().map_err(|stop| match stop {
            Stop::Undefined(what) => Stop::Wrong(format!("the nest of {} {what}", compiled.name)),
            stop => stop,
        })?;
        let complete = evaluator.host.due.values().all(|(_, cycles)| cycles.is_empty());
        require!(complete, "the nest of {} leaves out a firing", compiled.name);
        Ok(())
    }
}

struct Pointer {
    address: i64,
    bounds: Range<i64>,
    /// Whether another points into the same ring.
    rivalled: bool,
}

struct Call<'a, 'b> {
    machine: &'b mut Machine<'a>,
    pointers: Vec<Pointer>,
    /// The cycles that each instance with an opaque body has yet to make.
    due: FxHashMap<InstanceId, (NodeId, Range<i64>)>,
    /// For an address that pointers might share: the last that reached it, and whether any wrote it.
    owners: FxHashMap<i64, (u32, bool)>,
}

impl Host for Call<'_, '_> {
    #[inline]
    fn bytes(&mut self, address: Address, length: usize, writes: bool) -> Option<&mut [u8]> {
        let Storage::Argument { index } = *address.storage else { return None };
        let pointer = self.pointers.get(index as usize)?;
        let start = pointer.address.checked_add(address.offset)?;
        if start < pointer.bounds.start || start > pointer.bounds.end - length as i64 {
            return None;
        }
        if pointer.rivalled {
            // A nest's memories are promised never to overlap.
            let (owner, written) = self.owners.entry(start).or_insert((index, writes));
            *written |= writes;
            if std::mem::replace(owner, index) != index && *written {
                return None;
            }
        }
        Some(&mut self.machine.memory[start as usize..][..length])
    }
}

/// Makes the next firing of the blamed instance. The places are those of its two records, then of its ports' tokens.
fn stand_in(evaluator: &mut Evaluator<Call>, places: &[Place]) -> Outcome {
    let subject = evaluator.host.machine.subject;
    let blamed =
        evaluator.blamed.and_then(|number| u32::try_from(number).ok()).map(InstanceId::from_raw_unchecked);
    let next = blamed.and_then(|instance| {
        let (node, cycles) = evaluator.host.due.get_mut(&instance)?;
        Some((instance, *node, cycles.next()?))
    });
    let Some((instance, node, cycle)) = next else {
        return Err(Stop::Undefined("makes a firing that is not due".to_owned()));
    };
    let (ports, record) = (&subject.plan.network.nodes[node].ports, subject.program.record_of(instance));
    let own = evaluator.address(&places[1]);
    let own = match *own.storage {
        Storage::Argument { index } => Some(evaluator.host.pointers[index as usize].address + own.offset),
        _ => None,
    };
    let holder = own.and_then(|own| evaluator.host.machine.record_holders.get(&own));
    let variant = |instance: InstanceId| subject.program.graph.instances[instance].variant;
    let found = match subject.plan.memory.records[instance] {
        _ if record.size == 0 => true,
        // It is given a version of its record, and the first is a copy.
        _ if record.is_live() => evaluator.read(&places[1], record.bytes.len()) == Some(&record.bytes),
        Some(offset) => own == Some(offset),
        None => {
            let stateless = subject.program.graph.agent_of(instance).state.is_none();
            holder.is_some_and(|&holder| stateless && variant(holder) == variant(instance))
        }
    };
    let constant = matches!(evaluator.address(&places[0]).storage, Storage::Constant(_));
    let image = places[0] == places[1]
        || (constant && evaluator.read(&places[0], record.bytes.len()) == Some(&record.bytes));
    require!(
        found && image && places.len() == 2 + ports.len(),
        "{} is given another's record",
        subject.name(node)
    );

    for writes in [false, true, false] {
        for (index, access) in ports.iter().enumerate().filter(|(_, access)| access.writes == writes) {
            let (machine, first) = (&evaluator.host.machine, cycle * access.tokens - access.window);
            let port = machine.port(node, index);
            let expected = machine.expected(port, first, access.window + access.tokens)?;
            let (place, length) = (&places[2 + index], expected.bytes.len());
            if writes {
                evaluator
                    .write(place, length)
                    .into_iter()
                    .for_each(|bytes| bytes.copy_from_slice(expected.bytes));
            } else if let Some(byte) = evaluator.read(place, length).and_then(|seen| expected.mismatch(seen))
            {
                let token = first + (access.window + access.tokens) * byte as i64 / length as i64;
                return Err(evaluator.host.machine.wrong_token(port, token));
            }
        }
    }
    // The body may leave anything in the inputs that it may overwrite.
    let (graph, code) = (&subject.program.graph, subject.program.code_of(instance));
    for ((access, &port), place) in ports.iter().zip(&graph.instances[instance].ports).zip(&places[2..]) {
        if !access.writes && code.is_some_and(|code| code.overwrites[graph.end(port).declaration as usize]) {
            let length = (access.window + access.tokens) as usize * graph.token_bytes(port.link) as usize;
            evaluator.write(place, length).into_iter().flatten().for_each(|byte| *byte = !*byte);
        }
    }
    Ok(())
}
