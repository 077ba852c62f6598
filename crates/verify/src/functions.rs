//! Runs each nest's vector form beside the Kernel that it was made from, on the same noise, and compares their memories.
//!
//! Each nest is checked by itself, however large the graph around it is, and whether or not that is static.

use std::collections::BTreeMap;

use sigmac_kernel::Place;
use sigmac_lanes::{Compiled, Nest};
use sigmac_plan::{Operand, Plan, Sweep};

use crate::arguments::{Arguments, Known, Magnitude};
use crate::evaluate::Evaluator;
use crate::vectors::{Runner, symbols};
use crate::work::{Outcome, Stop, Work};

/// What unspecified bytes hold, in two runs whose difference shows where those matter.
const JUNK: [u8; 2] = [0xa5, 0x3c];

/// Checks the nest of each sweep. Returns why it skipped any.
pub(crate) fn check_all(
    program: &sigmac_kernel::Program,
    plan: &Plan,
    limit: u64,
) -> Result<Vec<String>, String> {
    let records = plan.memory.records.iter_enumerated();
    let records = records.filter_map(|(instance, at)| Some(((*at)?, &program.record_of(instance).bytes[..])));
    let memory: BTreeMap<_, _> =
        plan.memory.patches.iter().map(|(at, bytes)| (*at, &bytes[..])).chain(records).collect();
    let known = |operand: &Operand| match *operand {
        Operand::Ring { .. } => Known::default(),
        Operand::Constant { index } => vec![(0, &plan.memory.constants[index][..])],
        Operand::Memory { offset } => memory.range(offset..).map(|(at, it)| (at - offset, *it)).collect(),
    };
    let sweeps: BTreeMap<_, &Sweep> =
        plan.tasks.iter().flat_map(|task| &task.sweeps).filter_map(|it| Some((it.nest?, it))).collect();
    let mut skipped = Vec::new();
    for (&id, sweep) in &sweeps {
        let (nest, arguments) = (&plan.nests[id], sweep.operands.iter().map(known).collect::<Vec<_>>());
        let what = format!("the vector code of {}", nest.name);
        match compare(&nest.nest, &nest.compiled, &arguments, &mut Work::new(limit / sweeps.len() as u64)) {
            Ok(()) => {}
            Err(Stop::Wrong(finding)) => return Err(format!("{what} {finding}")),
            Err(Stop::Undefined(reason)) => {
                skipped.push(format!("{what}: on noise its agents' code {reason}"))
            }
            Err(Stop::Exhausted) => skipped.push(format!("{what}: it would take too long")),
        }
    }
    Ok(skipped)
}

/// Checks one nest, whose arguments hold noise. `Ok(false)` if it could not be judged; the error completes a sentence
/// that starts with "the vector code".
pub fn verify_nest(nest: &Nest, compiled: &Compiled, limit: u64) -> Result<bool, String> {
    match compare(nest, compiled, &[], &mut Work::new(limit)) {
        Err(Stop::Wrong(finding)) => Err(finding),
        outcome => Ok(outcome.is_ok()),
    }
}

fn compare(nest: &Nest, compiled: &Compiled, known: &[Known], work: &mut Work) -> Outcome {
    sigmac_vector::check(&compiled.function).map_err(Stop::Wrong)?;
    // These reach each tier of a loop over steps, and a second block of one that is cut into blocks.
    let group = compiled.preferred_steps as i64;
    let mut counts = vec![group + group / 2 + 1, 1, 2 * group, 2 * group + 3];
    counts.retain(|&count| group > 1 || count <= 2);
    counts.dedup();
    for (round, count) in counts.into_iter().enumerate() {
        let mut trial = |magnitude| trial(nest, compiled, known, (round as i64 * 5, count), magnitude, work);
        // A body may expect more of its data than noise gives, such as an index that fits its table.
        match trial(Magnitude::Any) {
            Err(Stop::Undefined(_)) => trial(Magnitude::Small),
            // The first count has reached the main code and the rest.
            Err(Stop::Exhausted) if round > 0 => return Ok(()),
            outcome => outcome,
        }?;
    }
    Ok(())
}

fn trial<'a>(
    nest: &Nest,
    compiled: &Compiled,
    known: &'a [Known<'a>],
    (first, count): (i64, i64),
    magnitude: Magnitude,
    work: &mut Work,
) -> Outcome {
    let run_kernel = |noise: Arguments<'a>, junk: u8, backwards: bool, work: &mut Work| {
        let mut evaluator = Evaluator::new(&nest.kernel, noise, work);
        evaluator.backwards = backwards;
        evaluator.opaque = Some(stand_in);
        evaluator.fill_with(junk);
        evaluator.set(nest.first, first);
        evaluator.set(nest.count, count);
        evaluator.run().map(|()| evaluator.host)
    };
    let blank = Arguments::new(known, magnitude, count as u64);
    let expected = run_kernel(blank, JUNK[0], false, work)?;

    work.spend(expected.bytes() / 8)?;
    let (function, start) = (&compiled.function, expected.rewound().closed());
    let symbols = symbols(function);
    let mut evaluator = Evaluator::new(&symbols, start, work);
    evaluator.opaque = Some(stand_in);
    evaluator.checks_promises = false;
    evaluator.set(function.first, first);
    evaluator.set(function.count, count);
    let mut runner = Runner::new(function, evaluator);
    let outcome = runner.run();
    let found = runner.evaluator.host;
    let finding = match outcome {
        Ok(()) if found.calls != expected.calls => "calls bodies in another way".to_owned(),
        Ok(()) => match expected.differences(&found).next() {
            Some((argument, offset)) => format!("leaves another byte at {offset} of argument {argument}"),
            None => return Ok(()),
        },
        Err(Stop::Undefined(finding) | Stop::Wrong(finding)) => finding,
        Err(Stop::Exhausted) => return Err(Stop::Exhausted),
    };

    // They differ. That is the kernel's own fault where it breaks its promises, or shows bytes that nothing has set.
    let backwards = run_kernel(expected.rewound(), JUNK[0], expected.calls == 0, work)?;
    if expected.differences(&backwards).next().is_some() {
        return Err(Stop::Undefined("writes outside its tokens".to_owned()));
    }
    let with_other_junk = run_kernel(expected.rewound(), JUNK[1], false, work)?;
    if expected.differences(&with_other_junk).next().is_some() {
        return Err(Stop::Undefined("reads what it has not set".to_owned()));
    }
    Err(Stop::Wrong(format!("{finding}, in {count} steps")))
}

/// A called body only leaves a trace of the call.
fn stand_in(evaluator: &mut Evaluator<Arguments>, places: &[Place]) -> Outcome {
    for place in places {
        let offset = evaluator.address(place).offset as u64;
        evaluator.host.calls = (evaluator.host.calls ^ offset).wrapping_mul(0x0100_0000_01b3) | 1 << 63;
    }
    Ok(())
}
