//! Internal to sigmac: the vector form, which is a loop nest as it will run.
//!
//! `lanes` makes it, `machine` costs it, `verify` runs it and `emit` prints it. It speaks of signal arithmetic rather
//! than of a processor; a target's table says which instruction does each operation.

mod check;
mod form;
mod operator;
mod signal;
mod text;
mod tidy;
pub mod walk;

pub use check::check;
pub use form::*;
pub use operator::{Operator, Rounding, Shape};
pub use signal::{Signal, Term};
pub use tidy::{remove_unused, renumber};
