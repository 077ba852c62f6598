//! Gives each allocation a memory of its own again, after a pass has copied code. The other passes count on that.
//!
//! ```text
//! local t; t[0] = 1; if (c) { local t; t[1] = 2; }    =>    local t; t[0] = 1; if (c) { local u; u[1] = 2; }
//! ```

use std::collections::BTreeSet;

use index_vec::IndexVec;
use sigmac_kernel::walk::{blocks_mut, each_place_mut, each_statement_mut};
use sigmac_kernel::{Kernel, Memory, MemoryId, Statement};

pub fn separate_allocations(kernel: &mut Kernel) {
    visit(&mut kernel.body, &mut kernel.memories, &mut BTreeSet::new());
}

fn visit(block: &mut [Statement], memories: &mut IndexVec<MemoryId, Memory>, seen: &mut BTreeSet<MemoryId>) {
    for at in 0..block.len() {
        if let Statement::Allocate(old, _) = block[at]
            && !seen.insert(old)
        {
            let new = memories.push(memories[old].clone());
            seen.insert(new);
            let rename = |memory: &mut MemoryId| *memory = if *memory == old { new } else { *memory };
            each_place_mut(&mut block[at..], &mut |place| rename(&mut place.memory));
            each_statement_mut(&mut block[at..], &mut |statement| {
                if let Statement::Allocate(memory, _) = statement {
                    rename(memory);
                }
            });
        }
        blocks_mut(&mut block[at]).into_iter().for_each(|inner| visit(inner, memories, seen));
    }
}
