//! Computes a stage of a network inside the next, where their passes fall into like groups that fit the registers: three stages of
//! radix-2 butterflies become one of radix 8. What is left works in place where it can, to stay in the first cache.
//!
//! ```text
//! for i in 0..4 { a[i] = f(x[i]); } for j in 0..2 { y[j] = g(a[j], a[j + 2]); }    =>    for j in 0..2 { y[j] = g(f(x[j]), f(x[j + 2])); }
//! ```

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::{as_integer, read};
use sigmac_kernel::intrinsic::reinterpret;
use sigmac_kernel::walk::{Variables, assigned, blocks_mut, memories, rename, size, written};
use sigmac_kernel::{Kernel, MemoryId, Statement, VariableId};

use super::Context;
use super::promote::promote_within_passes;
use super::stages::{Stage, Wire};
use super::unroll::{SHORT, unroll};
use crate::liveness::{live_inside, step_back};
use crate::lockstep::holds_lockstep;

const LARGEST_BODY: usize = 900;

pub fn inline(kernel: &mut Kernel, context: &Context) -> bool {
    if holds_lockstep(&kernel.body) || sigmac_kernel::walk::allocated(&kernel.body).is_empty() {
        return false;
    }
    unroll(kernel, context, &|each, passes, _| passes > SHORT || each.independent);
    promote_within_passes(kernel, context);
    let mut body = std::mem::take(&mut kernel.body);
    // A group keeps at most half of the registers' values between two stages.
    let fused = visit(kernel, &mut body, Variables::new(), context.machine.target.registers / 2);
    kernel.body = body;
    if fused {
        context.simplify(kernel);
    }
    fused
}

struct Item {
    /// Until the stage is changed.
    original: Option<Statement>,
    stage: Option<Stage>,
}

impl Item {
    fn touches(&self, memory: MemoryId) -> bool {
        match &self.stage {
            Some(stage) => stage.inputs.iter().chain(&stage.outputs).any(|wire| wire.memory == memory),
            None => memories(self.original.as_slice()).contains(&memory),
        }
    }
}

fn visit(kernel: &mut Kernel, block: &mut Vec<Statement>, mut live: Variables, registers: usize) -> bool {
    let size_of = |statement: &Statement| match statement {
        Statement::Allocate(memory, size) => Some((*memory, as_integer(size)?)),
        _ => None,
    };
    let locals: BTreeMap<_, _> = block.iter().filter_map(size_of).collect();
    let (mut items, mut changed) = (Vec::new(), false);
    for mut statement in std::mem::take(block).into_iter().rev() {
        let (after, inside) = (live.clone(), live_inside(&statement, &live));
        step_back(&statement, &mut live);
        blocks_mut(&mut statement)
            .into_iter()
            .for_each(|inner| changed |= visit(kernel, inner, inside.clone(), registers));
        let is_wired =
            memories(std::slice::from_ref(&statement)).iter().any(|memory| locals.contains_key(memory));
        let stage = is_wired.then(|| Stage::of(kernel, &statement, &locals, &after)).flatten();
        if size_of(&statement).is_some() {
            block.push(statement);
        } else {
            items.push(Item { original: Some(statement), stage });
        }
    }
    items.reverse();
    let users = |items: &[Item], memory| items.iter().positions(|item| item.touches(memory)).collect_vec();

    let mut at = 0;
    while at + 1 < items.len() {
        if let [Some(first), Some(second)] = [&items[at].stage, &items[at + 1].stage]
            && let Some(both) =
                fuse(kernel, first, second, &|memory| users(&items, memory) == [at, at + 1], registers)
        {
            items.splice(at..at + 2, [Item { original: None, stage: Some(both) }]);
            changed = true;
        } else {
            at += 1;
        }
    }

    for at in 0..items.len() {
        let Some(stage) = &items[at].stage else { continue };
        let only = |wires: &[Wire]| wires.iter().map(|wire| wire.memory).all_equal_value().ok();
        let (Some(old), Some(new)) = (only(&stage.inputs), only(&stage.outputs)) else { continue };
        let readers = users(&items, new);
        let only_reads = |item: &Item| {
            item.stage.as_ref().is_some_and(|stage| stage.outputs.iter().all(|wire| wire.memory != new))
        };
        if users(&items, old).last() == Some(&at)
            && readers[0] == at
            && readers[1..].iter().all(|&reader| only_reads(&items[reader]))
            && let Some(homes) = homes(
                kernel,
                stage,
                readers[1..].iter().filter_map(|&reader| items[reader].stage.as_ref()),
                new,
            )
        {
            for reader in readers {
                items[reader].original = None;
                let wires = items[reader]
                    .stage
                    .iter_mut()
                    .flat_map(|stage| stage.inputs.iter_mut().chain(&mut stage.outputs));
                for wire in wires.filter(|wire| wire.memory == new) {
                    wire.memory = old;
                    wire.offsets.iter_mut().for_each(|offset| *offset = homes[offset]);
                }
            }
        }
    }
    block.extend(
        items.into_iter().filter_map(|item| item.original.or_else(|| Some(item.stage?.into_loop(kernel)))),
    );
    changed
}

fn bytes(kernel: &Kernel, wire: &Wire) -> i64 {
    kernel.variables[wire.variable].scalar.bytes() as i64
}

/// Whether all the wires' scalars in all passes have one size, and lie apart.
fn are_apart(kernel: &Kernel, wires: &[&Wire]) -> bool {
    let cells = wires
        .iter()
        .flat_map(|wire| wire.offsets.iter().map(|&offset| (wire.memory, offset, bytes(kernel, wire))));
    cells
        .sorted_unstable()
        .tuple_windows()
        .all(|(one, next)| one.0 != next.0 || (one.1 + one.2 <= next.1 && one.2 == next.2))
}

/// For each offset that the stage writes in `memory`, that of an input which only the same pass reads.
fn homes<'a>(
    kernel: &Kernel,
    stage: &Stage,
    readers: impl Iterator<Item = &'a Stage>,
    memory: MemoryId,
) -> Option<FxHashMap<i64, i64>> {
    let size = bytes(kernel, &stage.inputs[0]);
    let wires = stage.inputs.iter().chain(&stage.outputs).collect_vec();
    if stage.outputs.len() > stage.inputs.len()
        || !are_apart(kernel, &wires)
        || wires.iter().any(|wire| bytes(kernel, wire) != size)
    {
        return None;
    }
    let pairs = stage.outputs.iter().zip(&stage.inputs);
    let homes: FxHashMap<_, _> = pairs
        .flat_map(|(output, input)| output.offsets.iter().copied().zip(input.offsets.iter().copied()))
        .collect();
    let mut read = readers.flat_map(|reader| &reader.inputs).filter(|wire| wire.memory == memory);
    read.all(|wire| {
        bytes(kernel, wire) == size && wire.offsets.iter().all(|offset| homes.contains_key(offset))
    })
    .then_some(homes)
}

/// Passes of two stages that share values.
#[derive(Default)]
struct Group {
    producers: Vec<usize>,
    consumers: Vec<usize>,
    /// For each linked input of each consumer: which of the group's producers makes it, and as which output.
    wiring: Vec<(usize, usize)>,
}

fn fuse(
    kernel: &mut Kernel,
    first: &Stage,
    second: &Stage,
    is_private: &dyn Fn(MemoryId) -> bool,
    registers: usize,
) -> Option<Stage> {
    let of = |wires: &[Wire], others: BTreeSet<MemoryId>| {
        others.into_iter().chain(wires.iter().map(|wire| wire.memory)).collect::<BTreeSet<_>>()
    };
    let (made, taken) =
        (of(&first.outputs, written(&first.body)), of(&second.inputs, memories(&second.body)));
    let links = &made & &taken;
    let touched = &made | &of(&first.inputs, memories(&first.body));
    let linked_outputs = first.outputs.iter().filter(|wire| links.contains(&wire.memory)).collect_vec();
    if links.is_empty()
        || !links.iter().all(|&link| is_private(link))
        || !of(&second.outputs, written(&second.body)).is_disjoint(&touched)
        || !are_apart(kernel, &linked_outputs)
    {
        return None;
    }
    let groups = groups(kernel, first, second, &links, registers)?;
    let model = &groups[0];
    if model.producers.len() * size(&first.body) + model.consumers.len() * size(&second.body) > LARGEST_BODY {
        return None;
    }

    let mut fused = Stage { passes: groups.len(), ..Stage::default() };
    let mut outputs: FxHashMap<usize, Vec<VariableId>> = FxHashMap::default();
    let mut wiring = model.wiring.iter();
    for consumer in 0..model.consumers.len() {
        let own = copy(kernel, second, &groups.iter().map(|group| group.consumers[consumer]).collect_vec());
        for input in own.inputs {
            let Some(&(producer, output)) = links.contains(&input.memory).then(|| wiring.next()).flatten()
            else {
                fused.inputs.push(input);
                continue;
            };
            // Each producer comes just before its first consumer, which keeps few values waiting.
            let made = outputs.entry(producer).or_insert_with(|| {
                let own =
                    copy(kernel, first, &groups.iter().map(|group| group.producers[producer]).collect_vec());
                fused.inputs.extend(own.inputs);
                fused.columns.extend(own.columns);
                fused.body.extend(own.body);
                fused
                    .outputs
                    .extend(own.outputs.iter().filter(|wire| !links.contains(&wire.memory)).cloned());
                own.outputs.iter().map(|wire| wire.variable).collect()
            });
            let value = reinterpret(kernel.variables[input.variable].scalar, read(kernel, made[output]));
            fused.body.push(Statement::Assign(input.variable, value));
        }
        fused.columns.extend(own.columns);
        fused.body.extend(own.body);
        fused.outputs.extend(own.outputs);
    }
    (fused.inputs.len().max(fused.outputs.len()) <= registers).then_some(fused)
}

/// The connected groups of passes, if all are alike and small.
fn groups(
    kernel: &Kernel,
    first: &Stage,
    second: &Stage,
    links: &BTreeSet<MemoryId>,
    registers: usize,
) -> Option<Vec<Group>> {
    let mut makers = FxHashMap::default();
    for (output, wire) in first.outputs.iter().enumerate() {
        makers.extend(
            wire.offsets
                .iter()
                .enumerate()
                .map(|(pass, &offset)| ((wire.memory, offset, bytes(kernel, wire)), (pass, output))),
        );
    }
    let inputs = second.inputs.iter().filter(|wire| links.contains(&wire.memory)).collect_vec();
    let sources_of = |pass: usize| {
        inputs
            .iter()
            .map(|wire| makers.get(&(wire.memory, wire.offsets[pass], bytes(kernel, wire))).copied())
            .collect()
    };
    let sources: Vec<Vec<(usize, usize)>> = (0..second.passes).map(sources_of).collect::<Option<_>>()?;
    let mut takers = vec![Vec::new(); first.passes];
    for (consumer, sources) in sources.iter().enumerate() {
        sources.iter().for_each(|&(producer, output)| takers[producer].push((output, consumer)));
    }
    takers.iter_mut().for_each(|takers| takers.sort_unstable());

    let (mut groups, mut is_placed) = (Vec::<Group>::new(), vec![false; second.passes]);
    for start in 0..second.passes {
        if std::mem::replace(&mut is_placed[start], true) {
            continue;
        }
        let (mut group, mut next) = (Group { consumers: vec![start], ..Group::default() }, 0);
        while let Some(&consumer) = group.consumers.get(next) {
            for &(producer, output) in &sources[consumer] {
                let at = group.producers.iter().position(|&known| known == producer).unwrap_or_else(|| {
                    let fresh = takers[producer]
                        .iter()
                        .filter(|(_, taker)| !std::mem::replace(&mut is_placed[*taker], true));
                    group.consumers.extend(fresh.map(|(_, taker)| *taker));
                    group.producers.push(producer);
                    group.producers.len() - 1
                });
                group.wiring.push((at, output));
            }
            next += 1;
            if group.wiring.len() > registers {
                return None;
            }
        }
        groups.push(group);
    }
    (groups.iter().map(|group| &group.wiring).all_equal() && takers.iter().all(|takers| !takers.is_empty()))
        .then_some(groups)
}

/// Those passes of the stage, with variables of their own.
fn copy(kernel: &mut Kernel, stage: &Stage, passes: &[usize]) -> Stage {
    let mut own = assigned(&stage.body);
    own.extend(
        stage
            .inputs
            .iter()
            .map(|wire| wire.variable)
            .chain(stage.columns.iter().map(|(variable, _)| *variable)),
    );
    let names: FxHashMap<_, _> =
        own.into_iter().map(|old| (old, kernel.variables.push(kernel.variables[old].clone()))).collect();
    let rows = |column: &[i64]| passes.iter().map(|&pass| column[pass]).collect_vec();
    let wires = |wires: &[Wire]| {
        wires
            .iter()
            .map(|wire| Wire {
                variable: names[&wire.variable],
                memory: wire.memory,
                offsets: rows(&wire.offsets),
            })
            .collect()
    };
    let mut body = stage.body.clone();
    rename(&mut body, &|old| names.get(&old).copied().unwrap_or(old));
    let columns = stage.columns.iter().map(|(variable, column)| (names[variable], rows(column))).collect();
    Stage {
        passes: passes.len(),
        inputs: wires(&stage.inputs),
        columns,
        body,
        outputs: wires(&stage.outputs),
    }
}
