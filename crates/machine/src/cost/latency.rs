//! The chains of dependent instructions in a loop: within a pass, and from one pass to the next.

use rustc_hash::{FxHashMap, FxHashSet};
use sigmac_kernel::intrinsic::rare;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::operands;
use sigmac_kernel::{Expression, MemoryId, Place, VariableId};
use sigmac_vector::walk::{each_instruction, size};
use sigmac_vector::{Instruction, Loop, Odds, Operation, VectorId};

use super::Context;

/// So many stores may be on their way to the cache.
const RECENT_STORES: usize = 32;
/// Between a vector and a general register.
const LANE_MOVE: f64 = 4.0;

/// In cycles, for a pass.
pub(super) struct Chains {
    /// What it waits for the passes before it.
    pub recurrence: f64,
    pub depth: f64,
    /// For loads that need parts of several recent stores.
    pub stalls: f64,
}

struct Stored {
    memory: MemoryId,
    offset: Linear,
    bytes: i64,
    ready: f64,
    /// By the count of instructions.
    made_at: f64,
}

/// Runs passes with unlimited units, to find when each value is ready.
struct Clock<'a> {
    context: &'a Context<'a>,
    each: &'a Loop,
    spilled: &'a FxHashSet<VectorId>,
    written: FxHashSet<MemoryId>,
    pass: i64,
    instructions: f64,
    /// The counters of inner loops.
    positions: Vec<(VariableId, i64)>,
    variables: FxHashMap<VariableId, f64>,
    vectors: FxHashMap<VectorId, f64>,
    stores: Vec<Stored>,
    latest: f64,
    stalls: f64,
}

pub(super) fn chains(context: &Context, each: &Loop, spilled: &FxHashSet<VectorId>) -> Chains {
    let (variables, vectors, stores, mut written) = <(_, _, _, FxHashSet<_>)>::default();
    each_instruction(&each.body, &mut |instruction| {
        if let Instruction::Store(place, _) | Instruction::StoreVector(place, _) = instruction {
            written.insert(place.memory);
        }
    });
    let mut clock = Clock {
        context,
        each,
        spilled,
        written,
        pass: 0,
        instructions: 0.0,
        positions: Vec::new(),
        variables,
        vectors,
        stores,
        latest: 0.0,
        stalls: 0.0,
    };
    // A value may take two passes to come round, as in a filter of second order.
    let ends = [0, 1, 2, 3].map(|pass| {
        (clock.pass, clock.latest, clock.stalls) = (pass, 0.0, 0.0);
        clock.block(&each.body);
        clock.latest
    });
    Chains { recurrence: (ends[3] - ends[1]) / 2.0, depth: ends[0], stalls: clock.stalls }
}

impl Clock<'_> {
    fn block(&mut self, block: &[Instruction]) {
        let core = self.context.machine.core;
        for instruction in block {
            self.instructions += 1.0;
            let vectors = instruction.vectors().into_iter().filter_map(|it| self.vectors.get(it));
            let start = vectors.copied().fold(0.0, f64::max);
            let ready = match instruction {
                Instruction::Let(_, value) | Instruction::Assign(_, value) => self.scalar(value),
                Instruction::Extract(..) | Instruction::Any(..) => start + LANE_MOVE,
                Instruction::Define(vector, operation) => start + self.operation(*vector, operation),
                Instruction::Move(vector, _) if self.spilled.contains(vector) => start + core.load_latency,
                Instruction::Move(..) => start,
                Instruction::Store(place, value) => {
                    let ready = self.scalar(value);
                    self.store(place, value.scalar().bytes(), ready)
                }
                Instruction::StoreVector(place, vector) => {
                    self.store(place, self.context.vectors[*vector].bytes(), start)
                }
                Instruction::If(branch) if branch.odds != Odds::Rare => {
                    self.block(if branch.then.len() >= branch.otherwise.len() {
                        &branch.then
                    } else {
                        &branch.otherwise
                    });
                    continue;
                }
                Instruction::Loop(inner) => {
                    self.last_stores(inner);
                    continue;
                }
                _ => continue,
            };
            self.latest = self.latest.max(ready);
            match instruction {
                Instruction::Define(vector, _) | Instruction::Move(vector, _) => {
                    _ = self.vectors.insert(*vector, ready)
                }
                Instruction::Assign(variable, _) => _ = self.variables.insert(*variable, ready),
                _ => self.variables.extend(instruction.defined_variable().map(|variable| (variable, ready))),
            }
        }
    }

    /// Of an inner loop, only what its last passes store is of interest.
    fn last_stores(&mut self, inner: &Loop) {
        const MOST_PASSES: f64 = 4.0;
        let (size, passes) = (size(&inner.body) as f64, inner.passes.0.ceil());
        let last = (self.context.machine.core.window / size).ceil().min(MOST_PASSES).min(passes);
        let counting =
            inner.counting.as_ref().and_then(|it| Some((it, self.context.addresses.start(it.counter)?)));
        let Some((counting, start)) = counting else { return self.instructions += size * passes };
        self.instructions += size * (passes - last);
        for pass in (passes - last) as i64..passes as i64 {
            self.positions.push((counting.counter, start.wrapping_add(pass.wrapping_mul(counting.step))));
            for instruction in &inner.body {
                self.instructions += 1.0;
                match instruction {
                    Instruction::Store(place, value) => _ = self.store(place, value.scalar().bytes(), 0.0),
                    Instruction::StoreVector(place, vector) => {
                        _ = self.store(place, self.context.vectors[*vector].bytes(), 0.0)
                    }
                    Instruction::Loop(deeper) => self.last_stores(deeper),
                    _ => {}
                }
            }
            self.positions.pop();
        }
    }

    /// When the result is ready, counted from when its vector operands are.
    fn operation(&mut self, vector: VectorId, operation: &Operation) -> f64 {
        match operation {
            Operation::Copy(_) | Operation::Reinterpret(_) => 0.0,
            Operation::Splat(Expression::Constant(..)) => 0.0,
            Operation::Splat(value) => self.scalar(value) + LANE_MOVE,
            Operation::Lanes(values) => {
                values.iter().map(|it| self.scalar(it)).fold(0.0, f64::max) + 2.0 * LANE_MOVE
            }
            Operation::Load(place) => self.load(place, self.context.vectors[vector].bytes()),
            Operation::Shuffle(..) | Operation::Apply(..) => self.context.cost(operation).0.latency,
        }
    }

    fn scalar(&mut self, value: &Expression) -> f64 {
        match value {
            Expression::Constant(..) => 0.0,
            Expression::Variable(_, variable) => self.variables.get(variable).copied().unwrap_or(0.0),
            Expression::Load(scalar, place) => self.load(place, scalar.bytes()),
            Expression::Select(condition, _, usual) if rare(condition).is_some() => self.scalar(usual),
            _ => {
                let start =
                    operands(value).into_iter().map(|operand| self.scalar(operand)).fold(0.0, f64::max);
                start + self.context.scalar_cost(value).latency
            }
        }
    }

    /// With this pass's part of the address in the constant. `None` if it jumps about.
    fn offset(&self, place: &Place) -> Option<Linear> {
        let mut offset = self.context.addresses.offset(place);
        for &(counter, position) in &self.positions {
            let (factor, rest) = offset.separate(counter)?;
            offset = rest.shifted(factor.wrapping_mul(position));
        }
        Some(offset.shifted(self.context.addresses.slope(&offset.terms, self.each)?.wrapping_mul(self.pass)))
    }

    fn store(&mut self, place: &Place, bytes: u64, ready: f64) -> f64 {
        if let Some(offset) = self.offset(place) {
            self.stores.drain(..self.stores.len().saturating_sub(RECENT_STORES));
            self.stores.push(Stored {
                memory: place.memory,
                offset,
                bytes: bytes as i64,
                ready,
                made_at: self.instructions,
            });
        }
        ready
    }

    fn load(&mut self, place: &Place, bytes: u64) -> f64 {
        let core = self.context.machine.core;
        let is_computed = self.context.addresses.depends_on_data(&place.offset);
        let mut start = if is_computed { self.scalar(&place.offset) } else { 0.0 };
        if let Some(offset) = self.written.contains(&place.memory).then(|| self.offset(place)).flatten() {
            let (low, high) = (offset.constant, offset.constant.saturating_add(bytes as i64));
            let end = |stored: &Stored| stored.offset.constant.saturating_add(stored.bytes);
            let overlaps = |stored: &&Stored| {
                stored.memory == place.memory
                    && (stored.offset.constant < high && low < end(stored))
                    && stored.offset.terms == offset.terms
            };
            if let Some(stored) = self.stores.iter().rfind(overlaps) {
                start = start.max(stored.ready);
                // A store reaches the cache only once all before it are done, which is well after they leave the window.
                let is_under_way = self.instructions - stored.made_at < 2.0 * core.window;
                if is_under_way && (low < stored.offset.constant || end(stored) < high) {
                    self.stalls += core.flush / 2.0;
                    start += core.flush;
                }
            }
        }
        start + core.load_latency
    }
}
