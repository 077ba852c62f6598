//! The bytes that code touches, and those that it fetches more than once because a cache can't hold them meanwhile.

use itertools::Itertools;
use num_integer::gcd;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::walk::each_node;
use sigmac_kernel::{Expression, MemoryId, Place, Storage};
use sigmac_vector::{Instruction, Loop, Operation};

use super::Context;
use crate::core::{Cache, Core};

const LINE: f64 = 64.0;

/// `runs` runs of `run` bytes each, which lie within `span` bytes.
#[derive(Clone)]
struct Region {
    memory: MemoryId,
    /// What its place depends on.
    terms: Vec<(Expression, i64)>,
    run: f64,
    runs: f64,
    span: f64,
    /// Divides the distances between its runs.
    pitch: i64,
}

#[derive(Default)]
pub(super) struct Traffic {
    /// Not yet gathered into regions.
    accesses: Vec<(MemoryId, Linear, u64)>,
    regions: Vec<Region>,
    /// The bytes of all its parts, where they count again if several touch them.
    bytes_of_parts: f64,
    /// For what is fetched again.
    pub refill_cycles: f64,
    /// Of arguments, and of all.
    outside_bytes: f64,
    bytes: f64,
}

impl Region {
    fn bytes(&self) -> f64 {
        (self.runs * self.run.max(LINE)).min(self.span.max(LINE))
    }

    /// Runs that lie a power of two apart can use only some of a cache's lines.
    fn room(&self, cache: &Cache) -> f64 {
        let pitch = if self.runs > 1.0 { gcd(self.pitch, cache.way_bytes) as f64 } else { 0.0 };
        self.bytes().max((self.runs * pitch).min(self.span))
    }

    fn sweep(&mut self, slope: Option<i64>, passes: f64) {
        let Some(slope) = slope.map(i64::saturating_abs) else {
            // Nothing is known, but that each pass takes new bytes.
            (self.run, self.span) = (self.run * passes, self.span * passes);
            return;
        };
        let (growth, gap) = (slope as f64 * (passes - 1.0).max(0.0), self.span / self.runs);
        if slope as f64 <= self.run.max(LINE) {
            self.run += growth;
        } else {
            // Rows that move down a row meet most of their old bytes.
            let is_sliding = self.runs > 1.0 && slope as f64 >= gap;
            self.runs = if is_sliding {
                (self.runs + growth / gap).min(self.runs * passes)
            } else {
                self.runs * passes
            };
            self.pitch = gcd(self.pitch, slope);
        }
        self.span += growth;
    }
}

impl Traffic {
    pub fn note(&mut self, context: &Context, instruction: &Instruction) {
        let mut note =
            |place: &Place, bytes| self.accesses.push((place.memory, context.addresses.offset(place), bytes));
        match instruction {
            Instruction::Define(vector, Operation::Load(place)) | Instruction::StoreVector(place, vector) => {
                note(place, context.vectors[*vector].bytes())
            }
            Instruction::Store(place, value) => note(place, value.scalar().bytes()),
            _ => {}
        }
        for value in instruction.scalars() {
            each_node(value, &mut |node| {
                if let Expression::Load(scalar, place) = node {
                    note(place, scalar.bytes());
                }
            });
        }
    }

    pub fn add(&mut self, part: Self, times: f64) {
        self.refill_cycles += times * part.refill_cycles;
        self.bytes_of_parts += times.min(1.0) * part.bytes;
        self.regions.extend(part.regions);
    }

    /// Ends a block. Where its parts together outgrow a cache, each fetches its own bytes.
    pub fn settle(&mut self, context: &Context) {
        let mut accesses = std::mem::take(&mut self.accesses);
        // Data may choose among many addresses, which are then not worth telling apart.
        for (_, offset, _) in &mut accesses {
            if let Some(at) =
                offset.terms.iter().position(|(term, _)| context.addresses.depends_on_data(term))
            {
                offset.terms.truncate(at + 1);
            }
        }
        let mut groups: Vec<(_, Vec<(i64, u64)>)> = Vec::new();
        let mut numbers = rustc_hash::FxHashMap::default();
        for (memory, Linear { constant, terms }, bytes) in &accesses {
            let number = *numbers.entry((*memory, terms)).or_insert_with(|| {
                groups.push(((*memory, terms), Vec::new()));
                groups.len() - 1
            });
            groups[number].1.push((*constant, *bytes));
        }
        for ((memory, terms), pieces) in groups {
            let mut runs: Vec<(f64, f64)> = Vec::new();
            for (start, bytes) in
                pieces.into_iter().sorted_unstable().map(|(at, bytes)| (at as f64, bytes as f64))
            {
                match runs.last_mut() {
                    Some((_, end)) if start < *end + LINE => *end = end.max(start + bytes),
                    _ => runs.push((start, start + bytes)),
                }
            }
            self.regions.push(Region {
                memory,
                terms: terms.clone(),
                run: runs.iter().map(|(start, end)| end - start).sum::<f64>() / runs.len() as f64,
                runs: runs.len() as f64,
                span: runs[runs.len() - 1].1 - runs[0].0,
                pitch: runs.iter().map(|(start, _)| (start - runs[0].0).min(1e15) as i64).fold(0, gcd),
            });
        }
        self.measure(context);
        let twice = (self.bytes_of_parts - self.bytes).max(0.0);
        for cache in context.machine.core.caches {
            self.refill_cycles +=
                overflow(self.room(context, cache), cache) * twice / cache.refill_bytes_per_cycle;
        }
    }

    /// From one pass to the whole loop. Where a pass outgrows a cache, the next finds nothing of it there.
    pub fn repeated(mut self, context: &Context, each: &Loop) -> Self {
        let (passes, caches, in_a_pass) = (each.passes.0, context.machine.core.caches, self.bytes);
        let overflows = caches.iter().map(|cache| overflow(self.room(context, cache), cache)).collect_vec();
        for region in &mut self.regions {
            region.sweep(context.addresses.slope(&region.terms, each), passes);
            let counter = each.counting.as_ref().map(|it| it.counter);
            region
                .terms
                .retain(|(term, _)| !matches!(term, Expression::Variable(_, it) if Some(*it) == counter));
        }
        self.measure(context);
        let again = (passes * in_a_pass - self.bytes).max(0.0);
        let refills =
            caches.iter().zip(overflows).map(|(cache, share)| share * again / cache.refill_bytes_per_cycle);
        self.refill_cycles = passes * self.refill_cycles + refills.sum::<f64>();
        self
    }

    pub fn first_touch_cycles(&self, core: &Core) -> f64 {
        let refills = core.caches.iter().enumerate().map(|(level, cache)| {
            let missed = overflow(self.bytes, cache) * self.bytes;
            (if level == 0 { missed.max(self.outside_bytes) } else { missed }) / cache.refill_bytes_per_cycle
        });
        refills.sum()
    }

    fn measure(&mut self, context: &Context) {
        let is_outside =
            |memory: MemoryId| matches!(context.symbols.memories[memory].storage, Storage::Argument { .. });
        self.bytes = self.total(context, Region::bytes);
        self.outside_bytes = self.total(context, |it| if is_outside(it.memory) { it.bytes() } else { 0.0 });
    }

    fn room(&self, context: &Context, cache: &Cache) -> f64 {
        self.total(context, |region| region.room(cache))
    }

    /// Regions that move alike are taken to be the same bytes.
    fn total(&self, context: &Context, bytes: impl Fn(&Region) -> f64) -> f64 {
        let mut regions = self.regions.iter().collect_vec();
        regions.sort_by_key(|region| region.memory);
        let of_memory = |regions: &[&Region]| {
            let sizes = regions.iter().map(|region| bytes(region));
            match context.addresses.sizes.get(&regions[0].memory) {
                Some(size) => sizes.sum::<f64>().min(*size as f64),
                None if regions.iter().map(|region| &region.terms).all_equal() => sizes.fold(0.0, f64::max),
                None => sizes.sum(),
            }
        };
        regions.chunk_by(|one, other| one.memory == other.memory).map(of_memory).sum()
    }
}

/// The share of so many bytes that is gone from the cache when they are needed again.
fn overflow(bytes: f64, cache: &Cache) -> f64 {
    (2.0 * bytes / cache.bytes - 1.5).clamp(0.0, 1.0)
}
