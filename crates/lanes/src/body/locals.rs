//! Gives memory that is always written before it is read the shortest life that it needs.
//!
//! An instance variable that each firing starts by setting is no state, and a row's buffer that is declared outside the
//! loop over rows doesn't tie the rows together.

use itertools::Itertools;
use sigmac_kernel::build::{as_integer, long};
use sigmac_kernel::walk::{blocks_mut, memories, written};
use sigmac_kernel::{Kernel, Statement, Storage};

use super::coverage::is_written_first;

/// Makes a local of each such field. `bytes` gives a field's size.
pub fn localise_fields(kernel: &mut Kernel, bytes: &dyn Fn(u32) -> i64) {
    for memory in written(&kernel.body) {
        if let Storage::Field { index } = kernel.memories[memory].storage
            && is_written_first(kernel, &kernel.body, memory, bytes(index))
        {
            kernel.memories[memory].storage = Storage::Local;
            kernel.body.insert(0, Statement::Allocate(memory, long(bytes(index))));
        }
    }
}

/// Moves each local into the one loop that uses it, if no pass reads what another left there.
pub fn sink_locals(kernel: &mut Kernel) {
    let mut body = std::mem::take(&mut kernel.body);
    sink(kernel, &mut body);
    kernel.body = body;
}

fn sink(kernel: &Kernel, block: &mut Vec<Statement>) {
    for at in (0..block.len()).rev() {
        let Statement::Allocate(memory, size) = &block[at] else { continue };
        let (memory, Some(bytes @ 1..)) = (*memory, as_integer(size)) else { continue };
        let users = block.iter().positions(|it| memories(std::slice::from_ref(it)).contains(&memory));
        if let Ok(user) = users.filter(|&user| user != at).exactly_one()
            && let Statement::For(each) = &mut block[user]
            && !sigmac_kernel::walk::has_load(&each.start)
            && !sigmac_kernel::walk::has_load(&each.end)
            && is_written_first(kernel, &each.body, memory, bytes)
        {
            each.body.insert(0, Statement::Allocate(memory, long(bytes)));
            block.remove(at);
        }
    }
    block.iter_mut().flat_map(blocks_mut).for_each(|inner| sink(kernel, inner));
}
