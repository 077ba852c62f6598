//! SDF3's XML for synchronous and cyclo-static graphs, with Kiter's extensions.

pub(crate) mod list;
mod prologue;
mod read;
mod unit;
mod vocabulary;
mod write;

pub use read::{parse, read};
pub use unit::warnings_of_writing;
pub use write::write;
