//! Places local memories in the scratch space. Those of one block that are never in use at once share bytes.

use std::ops::Range;

use rustc_hash::FxHashMap;
use sigmac_kernel::walk::each_access;
use sigmac_kernel::{MemoryId, Statement};
use sigmac_vector::Instruction;

use super::Vectoriser;
use super::memory::Layout;

/// Spreading over lanes stops here, since each worker has its own.
const MOST_SPREAD_BYTES: u64 = 3 << 20;

impl Vectoriser<'_> {
    pub(super) fn allocate_locals(&mut self, block: &[Statement]) -> Option<()> {
        if !block.iter().any(|statement| matches!(statement, Statement::Allocate(..))) {
            return Some(());
        }
        let lives = lives(block);
        let mut locals = Vec::new();
        for statement in block {
            if let Statement::Allocate(memory, size) = statement
                && let Some(life) = lives.get(memory)
            {
                let size = self.scope.ranges.of(size).high.clamp(0, i128::from(u32::MAX)) as u64;
                locals.push((life.clone(), *memory, size));
            }
        }
        locals.sort_by_key(|(life, ..)| life.start);

        let spread = self.scope.lanes.as_ref().map(|lanes| lanes.count as u64);
        let bottom = self.scope.scratch_top;
        let mut placed: Vec<(Range<u64>, Range<usize>)> = Vec::new();
        for (life, memory, size) in locals {
            placed.retain(|(_, other)| other.end > life.start);
            let bytes = padded(size * spread.unwrap_or(1));
            let mut start = bottom;
            for (taken, _) in &placed {
                if taken.start < start + bytes {
                    start = taken.end;
                }
            }
            placed.insert(
                placed.partition_point(|(taken, _)| taken.start < start),
                (start..start + bytes, life),
            );
            self.place_local(memory, start, bytes, Some(size), spread.map(|spread| spread as i64))?;
        }
        Some(())
    }

    /// For a buffer that lives to the end of the scope.
    pub(super) fn allocate(&mut self, memory: MemoryId, bytes: u64, size: u64, spread: i64) -> Option<()> {
        self.place_local(memory, self.scope.scratch_top, padded(bytes), Some(size), Some(spread))
    }

    fn place_local(
        &mut self,
        memory: MemoryId,
        start: u64,
        bytes: u64,
        size: Option<u64>,
        spread: Option<i64>,
    ) -> Option<()> {
        if spread.is_some() && start + bytes > MOST_SPREAD_BYTES {
            return None;
        }
        self.push(Instruction::Allocate { memory, start, bytes });
        self.scope.layouts.insert(memory, Layout { size, spread });
        self.scope.scratch_top = self.scope.scratch_top.max(start + bytes);
        Some(())
    }
}

/// From the first statement that touches each memory to the last.
pub(super) fn lives(block: &[Statement]) -> FxHashMap<MemoryId, Range<usize>> {
    let mut lives: FxHashMap<MemoryId, Range<usize>> = FxHashMap::default();
    for at in 0..block.len() {
        each_access(&block[at..=at], &mut |place, _, _| {
            lives.entry(place.memory).or_insert(at..at).end = at + 1
        });
    }
    lives
}

/// Buffers a multiple of 4 KiB apart make loads wait for unrelated stores.
fn padded(bytes: u64) -> u64 {
    let lines = bytes.next_multiple_of(64);
    if lines.is_multiple_of(2048) { lines + 5 * 64 } else { lines }
}
