//! Internal to sigmac: agents' code and state, as front ends hand them to the back end.
//!
//! Beside the Kernel are its text form, its checker, and the arithmetic on its expressions that several crates need.

pub mod build;
mod check;
mod format;
pub mod intrinsic;
mod kernel;
pub mod linear;
mod mathematics;
mod program;
pub mod range;
pub mod text;
pub mod value;
pub mod walk;

pub use check::{Symbols, check};
pub use format::*;
pub use kernel::*;
pub use mathematics::{is_library_function, library_functions};
pub use program::*;
