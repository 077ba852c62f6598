//! Gathers neighbouring scalars at a computed place together: a piece of memory for each lane, which is then transposed.
//!
//! ```text
//! a = x[i]; b = x[i + 1];    =>    a, b = the columns of the pairs at each lane's i
//! ```

use itertools::Itertools;
use sigmac_kernel::build;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::{Variables, any_node, assigned, expressions, mentions_any, operands, written};
use sigmac_kernel::{Expression, MemoryId, Place, Scalar, Statement};

use super::transpose::{Origins, Rows};
use super::{Vector, Vectoriser};

const MOST_COLUMNS: i64 = 64;

/// Scalars at `terms` plus constants, which a block always loads, and all with the same values of the terms.
#[derive(Clone)]
pub struct Record {
    memory: MemoryId,
    terms: Vec<(Expression, i64)>,
    bytes: i64,
    /// In ascending order.
    offsets: Vec<i64>,
}

fn sure_loads<'a>(expression: &'a Expression, found: &mut Vec<(Scalar, &'a Place)>) {
    match expression {
        Expression::Select(condition, ..) => return sure_loads(condition, found),
        Expression::Load(scalar, place) => found.push((*scalar, place)),
        _ => {}
    }
    operands(expression).into_iter().for_each(|operand| sure_loads(operand, found));
}

impl Vectoriser<'_> {
    /// For each statement of the block, the records whose loads start with it, and how many statements they span.
    pub(super) fn find_records(&self, block: &[Statement]) -> Vec<(std::ops::Range<usize>, Record)> {
        let (stored, mut open, mut found) =
            (written(block), Vec::<(std::ops::Range<usize>, Record)>::new(), Vec::new());
        let is_stale =
            |node: &Expression| matches!(node, Expression::Load(_, place) if stored.contains(&place.memory));
        for (at, statement) in block.iter().enumerate() {
            let mut loads = Vec::new();
            expressions(statement).into_iter().for_each(|expression| sure_loads(expression, &mut loads));
            for (scalar, place) in loads {
                if stored.contains(&place.memory)
                    || self.lanes().memories.contains(&place.memory)
                    || self.stride(place, scalar).is_some()
                    || any_node(&place.offset, &is_stale)
                {
                    continue;
                }
                let (Linear { constant, terms }, bytes) = (Linear::of(&place.offset), scalar.bytes() as i64);
                let is_own =
                    |it: &Record| (it.memory, it.bytes) == (place.memory, bytes) && it.terms == terms;
                match open.iter_mut().find(|(_, record)| is_own(record)) {
                    Some((statements, record)) => {
                        statements.end = at + 1;
                        record.offsets.push(constant);
                    }
                    None => open.push((
                        at..at + 1,
                        Record { memory: place.memory, terms, bytes, offsets: vec![constant] },
                    )),
                }
            }
            let changed: Variables = assigned(std::slice::from_ref(statement));
            found.extend(
                open.extract_if(.., |(_, it)| it.terms.iter().any(|(term, _)| mentions_any(term, &changed))),
            );
        }
        found.append(&mut open);
        found
            .iter_mut()
            .for_each(|(_, it)| it.offsets = it.offsets.iter().copied().sorted_unstable().dedup().collect());
        found.retain(|(_, record)| record.offsets.len() > 1);
        found
    }

    /// The load as a column of a record.
    pub(super) fn load_column(&mut self, place: &Place, scalar: Scalar) -> Option<Vector> {
        let (Linear { constant, terms }, bytes) = (Linear::of(&place.offset), scalar.bytes() as i64);
        let is_own = |it: &&Record| (it.memory, it.bytes) == (place.memory, bytes) && it.terms == terms;
        let record = self.scope.records.iter().find(is_own).filter(|_| self.scope.mask.is_none())?;
        // The run of nearly neighbouring scalars that it lies in.
        let mut runs = record.offsets.chunk_by(|one, next| {
            next.abs_diff(*one) <= 2 * bytes as u64 && next.abs_diff(*one) % bytes as u64 == 0
        });
        let run = runs.find(|run| run.contains(&constant))?;
        let (start, columns) = (run[0], (run[run.len() - 1] - run[0]) / bytes + 1);
        let (count, width) = (self.lanes().count, self.width(scalar));
        ((2..=MOST_COLUMNS).contains(&columns)
            && self.lanes().active == count
            && self.machine.vector_bytes >= 16
            && width > 1)
            .then_some(())?;

        let mut origin = Linear { constant: start, terms }.to_expression();
        self.pin_terms(&mut origin);
        let origin = build::place(place.memory, origin);
        self.code.reads.insert(place.memory);
        let parts = (0..count).step_by(width).map(|first| {
            let origins =
                (first..first + width).map(|lane| Linear::of(&self.address(&origin, scalar, lane).offset));
            let origins = Origins::Each(origins.collect());
            let rows =
                Rows { memory: place.memory, origins, scalar, count: width, columns: columns as usize };
            self.read_column(&rows, ((constant - start) / bytes) as usize)
        });
        Some(Vector { scalar, width, parts: parts.collect() })
    }
}
