//! Writes a body as one loop from 0 whose passes are independent, so that a frame can be made in strips.
//!
//! Of several loops, each makes in a strip those of its passes that write there:
//!
//! ```text
//! for i in 0..w * h { y[i] = 0; }  for r in 1..h - 1 { row r }
//!     =>    for strip in 0..h { for i in 0..w { y[w * strip + i] = 0; }  if (strip >= 1 && strip < h - 1) { row strip } }
//! ```

use std::collections::BTreeMap;

use itertools::Itertools;
use sigmac_kernel::build::{
    add, as_integer, cast, compare, integer, long, maximum, minimum, multiply, new_variable, read, repeat,
    select, subtract,
};
use sigmac_kernel::intrinsic::begins_transition;
use sigmac_kernel::range::passes;
use sigmac_kernel::walk::{any_statement, has_loop, memories, written};
use sigmac_kernel::{Comparison, Expression, Kernel, Loop, MemoryId, Scalar, Statement};

use crate::dependence::{footprints, is_independent};
use crate::simplify;

/// A statement that writes tokens, as a loop.
struct Part {
    each: Loop,
    start: i64,
    passes: i64,
    /// For each output: the tokens by which a pass moves on, and the first and the last that the first pass touches.
    outputs: BTreeMap<MemoryId, [i64; 3]>,
}

/// `outputs` has the tokens of each output. The result is simplified.
pub fn as_one_loop(kernel: &Kernel, outputs: &BTreeMap<MemoryId, i64>) -> Option<Kernel> {
    let writes = |statement: &Statement| !written(std::slice::from_ref(statement)).is_empty();
    // What only sets variables is done again in each strip.
    let is_repeatable = |statement: &Statement| {
        let own = std::slice::from_ref(statement);
        !has_loop(own)
            && !matches!(statement, Statement::Allocate(..))
            && memories(own).iter().all(|it| !outputs.contains_key(it))
    };
    if any_statement(&kernel.body, &begins_transition)
        || !kernel.body.iter().all(|it| writes(it) || is_repeatable(it))
    {
        return None;
    }
    let mut result = kernel.clone();
    let is_alone = kernel.body.iter().filter(|it| writes(it)).count() == 1;
    let parts =
        kernel.body.iter().filter(|it| writes(it)).map(|it| part(kernel, &mut result, it, outputs, is_alone));
    let parts = parts.collect::<Option<Vec<_>>>()?;
    let count = match &parts[..] {
        [only] => only.passes,
        _ => {
            let rounds =
                parts.iter().flat_map(|part| &part.outputs).filter(|(_, [advance, ..])| *advance > 0);
            rounds.map(|(memory, [advance, ..])| outputs[memory] / advance).min()?
        }
    };
    let longest = parts.iter().filter(|part| has_loop(&part.each.body)).chain(&parts).next()?;
    let counter = new_variable(&mut result, &kernel.variables.get(longest.each.counter)?.name, Scalar::I64);
    let (strip, mut parts, mut body) = (read(&result, counter), parts.into_iter(), Vec::new());
    for statement in &kernel.body {
        match writes(statement).then(|| parts.next()).flatten() {
            Some(part) if is_alone => body.extend(part.pass(strip.clone())),
            Some(part) => body.push(part.in_strip(&mut result, &strip, count, outputs)?),
            None => body.push(statement.clone()),
        }
    }
    result.body = vec![repeat(counter, long(count), true, body)];
    simplify(&mut result);
    (count > 1 && matches!(result.body[..], [Statement::For(_)])).then_some(result)
}

fn part(
    kernel: &Kernel,
    result: &mut Kernel,
    statement: &Statement,
    outputs: &BTreeMap<MemoryId, i64>,
    is_alone: bool,
) -> Option<Part> {
    let each = match statement {
        Statement::For(each) if is_independent(kernel, each) => each.clone(),
        Statement::Store(..) => {
            let counter = new_variable(result, "once", Scalar::I64);
            Loop {
                counter,
                start: long(0),
                end: long(1),
                step: 1,
                independent: true,
                body: vec![statement.clone()],
            }
        }
        _ => return None,
    };
    let own = sigmac_kernel::walk::allocated(&each.body);
    written(&each.body).iter().all(|it| outputs.contains_key(it) || own.contains(it)).then_some(())?;
    let (start, passes) = (as_integer(&each.start)?, passes(&each)?);
    let mut touched = BTreeMap::<MemoryId, [i64; 3]>::new();
    for ((memory, _), footprint) in
        footprints(&each).into_iter().filter(|(it, _)| !is_alone && outputs.contains_key(&it.0))
    {
        let footprint = footprint?;
        let (advance, origin) =
            (footprint.coefficient.checked_mul(each.step)?, footprint.coefficient.checked_mul(start)?);
        let (low, high) = (origin.checked_add(footprint.low)?, origin.checked_add(footprint.high)?);
        let all = touched.entry(memory).or_insert([advance, low, high]);
        (all[0] == advance && low >= 0 && (advance > 0 || passes == 1)).then_some(())?;
        *all = [advance, low.min(all[1]), high.max(all[2])];
    }
    Some(Part { each, start, passes, outputs: touched })
}

impl Part {
    fn pass(&self, number: Expression) -> Vec<Statement> {
        let counter = add(multiply(number, long(self.each.step)), long(self.start));
        [
            &[Statement::Assign(self.each.counter, cast(self.each.start.scalar(), counter))],
            &self.each.body[..],
        ]
        .concat()
    }

    fn in_strip(
        &self,
        kernel: &mut Kernel,
        strip: &Expression,
        count: i64,
        outputs: &BTreeMap<MemoryId, i64>,
    ) -> Option<Statement> {
        // Each output is cut into cells that a pass stays within: so many in a strip, and the first pass has this one.
        let cells = |(memory, &[advance, low, high]): (&MemoryId, &[i64; 3])| {
            let row = (outputs[memory] % count == 0).then(|| outputs[memory] / count)?;
            let cell = if advance > 0 { advance } else { row };
            (row % cell == 0 && low / cell == high / cell).then_some((row / cell, low / cell))
        };
        let (each, first) = self.outputs.iter().map(cells).all_equal_value().ok()??;
        let name = kernel.variables[self.each.counter].name.clone();
        let counter = new_variable(kernel, &name, Scalar::I64);
        let before = add(multiply(strip.clone(), long(each)), long(-first));
        let body = self.pass(add(before.clone(), read(kernel, counter)));
        let passes = Loop { counter, start: long(0), end: long(each), step: 1, independent: true, body };
        if first % each != 0 || self.passes % each != 0 {
            let start = maximum(subtract(long(0), before.clone()), long(0));
            let end = minimum(subtract(long(self.passes), before), long(each));
            return Some(Statement::For(Loop { start, end, ..passes }));
        }
        let has_begun = compare(Comparison::GreaterOrEqual, strip.clone(), long(first / each));
        let goes_on = compare(Comparison::Less, strip.clone(), long((first + self.passes) / each));
        Some(Statement::If(
            select(has_begun, goes_on, integer(Scalar::I32, 0)),
            vec![Statement::For(passes)],
            Vec::new(),
        ))
    }
}
