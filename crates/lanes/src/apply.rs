//! Applies a schedule to a nest.

use rustc_hash::FxHashMap;
use sigmac_kernel::build::{compare, long, read};
use sigmac_kernel::text::identifier;
use sigmac_kernel::walk::{blocks, blocks_mut, substitute, variables};
use sigmac_kernel::{Comparison, Expression, Kernel, Statement, VariableId};
use sigmac_machine::{Estimate, Machine};
use sigmac_vector::renumber;

use crate::body::bound_memories;
use crate::rewrites::{Context, Rewrite, blame, demand, induction, poison};
use crate::vectorise::{Choice, Vectorised, vectorise};
use crate::{Compiled, LoopOutcome, Nest, Schedule, Way};

/// What every schedule starts from.
pub(crate) fn normalised(nest: &Nest, context: &Context) -> Kernel {
    /// Each round goes back by a stage.
    const MOST_ROUNDS: usize = 8;
    let mut kernel = nest.kernel.clone();
    context.simplify(&mut kernel);
    bound_memories(&mut kernel);
    if induction::close_inductions(&mut kernel) {
        context.simplify(&mut kernel);
    }
    for _ in 0..MOST_ROUNDS {
        if !demand::drop_unread(&mut kernel) {
            break;
        }
        context.simplify(&mut kernel);
    }
    blame::drop_needless_blame(&mut kernel.body);
    kernel
}

/// Shows the kernel once it is normalised, and after each rewrite that changes it. Returns the last.
pub fn rewritten(
    nest: &Nest,
    machine: &Machine,
    rewrites: &[&Rewrite],
    show: &mut dyn FnMut(&str, &Kernel),
) -> Kernel {
    let context = Context::new(nest, machine);
    let mut kernel = normalised(nest, &context);
    show("normalise", &kernel);
    for rewrite in rewrites {
        if let Some(changed) = rewrite.apply(&kernel, &context) {
            kernel = changed;
            show(rewrite.name, &kernel);
        }
    }
    kernel
}

/// A loop of the rewritten kernel.
struct Named {
    name: String,
    counter: VariableId,
    parent: Option<VariableId>,
    only_moves: bool,
    stages: Vec<u32>,
}

/// Vectorises a kernel that has had the schedule's rewrites. Also returns the effort that this took.
pub(crate) fn finish(
    nest: &Nest,
    mut kernel: Kernel,
    machine: &Machine,
    mut schedule: Schedule,
) -> Option<(Compiled, usize)> {
    let mut body = std::mem::take(&mut kernel.body);
    separate_counters(&mut kernel, &mut body);
    let mut loops = Vec::new();
    name_loops(&kernel, &body, None, &mut FxHashMap::default(), &mut loops);
    let way = |name: &str| schedule.loops.iter().find(|(pinned, _)| pinned == name).map(|(_, way)| *way);
    let unlisted = schedule.rewrites.is_empty().then_some(Way::Single);
    let pins = loops.iter().filter_map(|each| Some((each.counter, way(&each.name).or(unlisted)?))).collect();
    if machine.vector_bytes > 0 && !schedule.is_plain() {
        poison::hide_conversions(
            &mut body,
            &compare(Comparison::Less, read(&kernel, nest.first), long(0)),
            false,
        );
    }
    kernel.body = body;

    let Vectorised { function, preferred_steps, choices, effort } =
        vectorise(Nest { kernel, ..*nest }, machine, &pins)?;
    let estimate = machine.estimate(&function);
    let loops = outcomes(loops, &choices, &estimate);
    schedule.loops = loops.iter().map(|each| (each.name.clone(), each.way)).collect();
    let compiled = Compiled {
        scratch_bytes: function.scratch_bytes(),
        function: renumber(function),
        schedule,
        runners_up: Vec::new(),
        cycles_per_step: estimate.cycles / nest.typical_count.max(1) as f64,
        preferred_steps,
        loops,
    };
    Some((compiled, effort))
}

/// Gives each loop a counter of its own, by which it is known from then on.
fn separate_counters(kernel: &mut Kernel, block: &mut [Statement]) {
    for statement in block {
        if let Statement::For(each) = statement {
            let own = kernel.variables.push(kernel.variables[each.counter].clone());
            substitute(&mut each.body, std::mem::replace(&mut each.counter, own), &read(kernel, own));
        }
        blocks_mut(statement).into_iter().for_each(|inner| separate_counters(kernel, inner));
    }
}

fn name_loops(
    kernel: &Kernel,
    block: &[Statement],
    parent: Option<VariableId>,
    counts: &mut FxHashMap<String, usize>,
    found: &mut Vec<Named>,
) {
    for statement in block {
        let mut parent = parent;
        if let Statement::For(each) = statement {
            let name = Some(identifier(&kernel.variables[each.counter].name)).filter(|name| !name.is_empty());
            let name = name.unwrap_or("loop".to_owned());
            let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            let own = variables(std::slice::from_ref(statement));
            let outer = |variable: &VariableId| found.iter().any(|outer| outer.counter == *variable);
            let mut stages: Vec<_> =
                own.into_iter().filter(|it| !outer(it)).filter_map(|it| kernel.variables[it].stage).collect();
            stages.sort_unstable();
            stages.dedup();
            let name = if count > 1 { format!("{name}#{count}") } else { name };
            found.push(Named {
                name,
                counter: each.counter,
                parent,
                only_moves: only_moves(&each.body),
                stages,
            });
            parent = Some(each.counter);
        }
        blocks(statement).into_iter().for_each(|inner| name_loops(kernel, inner, parent, counts, found));
    }
}

fn only_moves(block: &[Statement]) -> bool {
    block.iter().all(|statement| match statement {
        Statement::Store(_, value) => matches!(value, Expression::Constant(..) | Expression::Load(..)),
        Statement::For(each) => only_moves(&each.body),
        _ => false,
    })
}

/// A loop is written once for each group of the loops around it. The first is that of most passes.
fn outcomes(loops: Vec<Named>, choices: &[Choice], estimate: &Estimate) -> Vec<LoopOutcome> {
    let written: Vec<_> = loops
        .iter()
        .map(|it| it.counter)
        .filter(|it| choices.iter().any(|choice| choice.counter == *it))
        .collect();
    let outcome = |each: Named| {
        let copies = || choices.iter().filter(|choice| choice.counter == each.counter);
        let Choice { way, obstacle, .. } = copies().next()?.clone();
        let costs = estimate.loops.iter().filter(|it| copies().any(|choice| choice.position == it.counter));
        let cycles: f64 = costs.clone().map(|it| it.cycles).sum();
        Some(LoopOutcome {
            name: each.name,
            parent: written.iter().position(|counter| Some(*counter) == each.parent),
            way,
            obstacle,
            share: (cycles / estimate.cycles).min(1.0),
            scalar_share: costs.clone().map(|it| it.scalar_cycles).sum::<f64>()
                / cycles.max(f64::MIN_POSITIVE),
            spills: costs.map(|it| it.spills).next().unwrap_or(0.0),
            only_moves: each.only_moves,
            stages: each.stages,
        })
    };
    loops.into_iter().filter_map(outcome).collect()
}
