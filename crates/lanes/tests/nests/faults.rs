//! The checker of the vector form finds a fault that is planted in what any rewrite, or the vectoriser, has written.

use itertools::Itertools;
use sigmac_kernel::build::{add, integer, long};
use sigmac_kernel::walk::{each_statement, each_statement_mut};
use sigmac_kernel::{BinaryOperator, Expression, Kernel, Statement, value};
use sigmac_lanes::{Nest, REWRITES, Schedule, compile, compile_as, rewritten};
use sigmac_machine::Machine;
use sigmac_vector::walk::each_instruction_mut;
use sigmac_vector::{Instruction, Operation, Operator};
use sigmac_verify::verify_nest;

use super::harness::EFFORT;
use super::shapes::shapes;

/// Makes each statement that the rewrite wrote, and that holds no other, a little wrong in turn.
fn spoiled(before: &Kernel, after: &Kernel) -> Vec<Kernel> {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    each_statement(&before.body, &mut |statement| old.push(statement));
    each_statement(&after.body, &mut |statement| new.push(statement));
    let is_new = |statement: &&Statement| {
        matches!(statement, Statement::Assign(..) | Statement::Store(..) | Statement::For(_))
            && !old.contains(statement)
    };
    let spoil = |wanted: usize| {
        let (mut kernel, mut numbers) = (after.clone(), 0..);
        each_statement_mut(&mut kernel.body, &mut |statement| match statement {
            _ if numbers.next() != Some(wanted) => {}
            Statement::Assign(_, value) | Statement::Store(_, value) => {
                let scalar = value.scalar();
                let one = if scalar.is_float() {
                    Expression::Constant(scalar, value::from_float(scalar, 1.0))
                } else {
                    integer(scalar, 1)
                };
                *value = add(value.clone(), one);
            }
            Statement::For(each) => {
                each.start = add(each.start.clone(), integer(each.start.scalar(), each.step))
            }
            _ => {}
        });
        kernel
    };
    new.into_iter().positions(|statement| is_new(&statement)).map(spoil).collect()
}

#[test]
fn a_fault_in_each_rewrite_is_found() {
    const MOST_FAULTS: usize = 6;
    let (machine, shapes) = (Machine::named("avx2").unwrap(), shapes());
    let schedules = shapes.iter().map(|(case, _)| compile(&case.nest, &machine)).collect_vec();
    for rewrite in &REWRITES {
        // What comes before it in a schedule that the search considered prepares the ground.
        let considered = shapes.iter().zip(&schedules).flat_map(|((case, _), compiled)| {
            [&compiled.schedule]
                .into_iter()
                .chain(compiled.runners_up.iter().map(|(it, _)| it))
                .map(move |it| (case, it))
        });
        let found = considered
            .filter_map(|(case, it)| Some((case, it, it.rewrites.iter().position(|used| *used == rewrite)?)))
            .next();
        let (case, schedule, at) = found.unwrap_or_else(|| panic!("no shape has use for `{}`", rewrite.name));
        let [before, after] = [at, at + 1]
            .map(|end| rewritten(&case.nest, &machine, &schedule.rewrites[..end], &mut |_, _| {}));
        let rest = Schedule {
            rewrites: [&schedule.rewrites[at + 1..], &Schedule::usual().rewrites[1..2]].concat(),
            loops: Vec::new(),
        };
        let verdict = |kernel| {
            let compiled = compile_as(&Nest { kernel, ..case.nest }, &machine, &rest)?;
            Some(verify_nest(&case.nest, &compiled, EFFORT))
        };
        assert_eq!(verdict(after.clone()), Some(Ok(true)), "{}", rewrite.name);
        let faults = spoiled(&before, &after);
        let stride = faults.len().div_ceil(MOST_FAULTS);
        let verdicts = faults.into_iter().step_by(stride).filter_map(verdict).collect_vec();
        // A few change nothing, such as another first value for a lane that has no step yet.
        let missed = verdicts.iter().filter(|verdict| verdict.is_ok()).count();
        assert!(2 * missed < verdicts.len(), "`{}`: {verdicts:?}", rewrite.name);
    }
}

#[test]
fn a_fault_in_each_kind_of_vector_operation_is_found() {
    let plant = |kind: &str, instruction: &mut Instruction| match (kind, instruction) {
        ("shuffle", Instruction::Define(_, Operation::Shuffle(_, _, picks))) => picks.rotate_left(1),
        (
            "operator",
            Instruction::Define(_, Operation::Apply(Operator::Binary(it @ BinaryOperator::Add), ..)),
        ) => *it = BinaryOperator::Subtract,
        ("load", Instruction::Define(_, Operation::Load(place))) => {
            place.offset = add(place.offset.clone(), long(4))
        }
        ("carrier", Instruction::Move(to, from)) => *from = *to,
        ("remainder", Instruction::Loop(each)) if each.passes.0 > 0.0 => {
            each.counting.iter_mut().for_each(|counting| counting.reach = 0)
        }
        ("scratch", Instruction::Allocate { start, .. }) => *start = 0,
        _ => {}
    };
    let (machine, shapes) = (Machine::named("avx2").unwrap(), shapes());
    let compiled = shapes.iter().map(|(case, _)| (case, compile(&case.nest, &machine))).collect_vec();
    for kind in ["shuffle", "operator", "load", "carrier", "remainder", "scratch"] {
        let verdicts = compiled.iter().filter_map(|(case, compiled)| {
            let mut faulty = compiled.clone();
            each_instruction_mut(&mut faulty.function.body, &mut |instruction| plant(kind, instruction));
            (faulty.function != compiled.function).then(|| verify_nest(&case.nest, &faulty, EFFORT / 10))
        });
        let verdicts = verdicts.collect_vec();
        let missed = verdicts.iter().filter(|verdict| verdict.is_ok()).count();
        assert!(2 * missed < verdicts.len(), "{kind}: {verdicts:?}");
    }
}
