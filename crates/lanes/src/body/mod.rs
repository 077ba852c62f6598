//! What is found out about an agent's body, and done to it, before it becomes a stage of a nest.

mod bounds;
mod coverage;
mod guards;
mod locals;
mod state;
mod strips;
mod transitions;
mod walks;
mod zeros;

pub use bounds::{promise, promise_entries, stored_values, tokens_of_passes};
pub use coverage::{Output, clear_unwritten};
pub use guards::unguard;
pub use locals::{localise_fields, sink_locals};
pub use state::{CYCLE, close_state};
pub use strips::as_one_loop;
pub use transitions::{drop_transitions, limit_transitions};
pub use walks::is_walked_in_lanes;
pub use zeros::{Stuffing, only_live_token, skip_zeros};

pub(crate) use bounds::{bound_memories, bound_variables};
