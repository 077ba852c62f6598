//! Gives each field of a local array or a table an array of its own, so that lanes find their values side by side.
//!
//! ```text
//! local p[2 * n]; … p[2 * i] … p[2 * i + 1] …    =>    local re[n], im[n]; … re[i] … im[i] …
//! ```

use std::collections::BTreeMap;

use itertools::Itertools;
use num_integer::gcd;
use sigmac_kernel::build::{as_integer, long, new_memory};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::{any_statement, blocks_mut, each_access, each_place_mut};
use sigmac_kernel::{Kernel, MemoryId, Statement, Storage};

use super::Context;

const MOST_FIELDS: usize = 16;

/// A memory as an array of records.
struct Records {
    bytes: i64,
    /// By offset: the size and the new memory.
    fields: BTreeMap<i64, (i64, MemoryId)>,
}

pub fn separate_fields(kernel: &mut Kernel, context: &Context) -> bool {
    let mut accesses = BTreeMap::<MemoryId, Vec<_>>::new();
    each_access(&kernel.body, &mut |place, scalar, _| {
        accesses
            .entry(place.memory)
            .or_default()
            .push((Linear::of(&place.offset), scalar.map(|it| it.bytes() as i64)));
    });
    let split: BTreeMap<_, _> = accesses
        .into_iter()
        .filter_map(|(memory, all)| Some((memory, records(kernel, memory, &all)?)))
        .collect();
    each_place_mut(&mut kernel.body, &mut |place| {
        let Some(Records { bytes, fields }) = split.get(&place.memory) else { return };
        let Linear { constant, terms } = Linear::of(&place.offset);
        let (size, memory) = fields[&constant.rem_euclid(*bytes)];
        let terms = terms.into_iter().map(|(term, factor)| (term, factor / bytes * size)).collect();
        (place.memory, place.offset) =
            (memory, Linear { constant: constant.div_euclid(*bytes) * size, terms }.to_expression());
    });
    allocate(&mut kernel.body, &split);
    if !split.is_empty() {
        context.simplify(kernel);
        crate::body::bound_memories(kernel);
    }
    !split.is_empty()
}

fn records(kernel: &mut Kernel, memory: MemoryId, accesses: &[(Linear, Option<i64>)]) -> Option<Records> {
    let factors =
        accesses.iter().flat_map(|(offset, _)| &offset.terms).map(|(_, factor)| factor.unsigned_abs());
    let bytes = i64::try_from(factors.fold(0, gcd)).ok().filter(|&bytes| bytes > 1)?;
    let fields = accesses.iter().map(|(offset, size)| Some((offset.constant.rem_euclid(bytes), (*size)?)));
    let fields = fields.collect::<Option<Vec<_>>>()?.into_iter().sorted_unstable().dedup().collect_vec();
    let ends = fields.iter().skip(1).map(|&(at, _)| at).chain([bytes]);
    let are_apart = fields.iter().zip(ends).all(|(&(at, size), end)| at + size <= end && size < bytes);
    let is_unsized = |it: &Statement| matches!(it, Statement::Allocate(own, size) if *own == memory && as_integer(size).is_none());
    let sigmac_kernel::Memory { name, storage } = kernel.memories[memory].clone();
    let is_own = matches!(storage, Storage::Local | Storage::Constant(_));
    (is_own && are_apart && fields.len() <= MOST_FIELDS && !any_statement(&kernel.body, &is_unsized))
        .then_some(())?;
    let field = |(at, size): (i64, i64)| {
        let storage = match &storage {
            Storage::Constant(table) => {
                let entries =
                    table.chunks(bytes as usize).filter_map(|it| it.get(at as usize..(at + size) as usize));
                Storage::Constant(entries.flatten().copied().collect())
            }
            _ => Storage::Local,
        };
        (at, (size, new_memory(kernel, &name, storage)))
    };
    Some(Records { bytes, fields: fields.into_iter().map(field).collect() })
}

fn allocate(block: &mut Vec<Statement>, split: &BTreeMap<MemoryId, Records>) {
    for mut statement in std::mem::take(block) {
        match &statement {
            Statement::Allocate(memory, size)
                if let (Some(records), Some(all)) = (split.get(memory), as_integer(size)) =>
            {
                let count = num_integer::Integer::div_ceil(&all, &records.bytes);
                block.extend(
                    records
                        .fields
                        .values()
                        .map(|&(size, field)| Statement::Allocate(field, long(count * size))),
                );
            }
            _ => {
                blocks_mut(&mut statement).into_iter().for_each(|inner| allocate(inner, split));
                block.push(statement);
            }
        }
    }
}
