//! Parsers and passes recurse as deep as the user's C nests, so they get a thread with a deep stack.

use sigmac_graph::Diagnostic;

use crate::Result;
use crate::reaping::Statuses;

const STACK_BYTES: usize = 256 << 20;

/// All work of the command and of the library goes through here. A panic becomes an error.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let _statuses = Statuses::keep();
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let worker = worker.map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
        worker.join().unwrap_or_else(|_| {
            Err(Diagnostic::error("internal error")
                .note("this is a fault in sigmac; please report it")
                .into())
        })
    })
}
