//! Internal to sigmac: opens PREESM projects.
//!
//! [`Project::open`] reads the files, [`Project::flatten`] makes a graph of the hierarchy, [`Flat::read_code`] reads
//! the project's C actors, and [`WithCode::bind`] makes a program of both.

mod code;
mod expression;
mod files;
mod flatten;
mod network;
mod routing;

pub use code::{Library, WithCode};
pub use expression::evaluate;
pub use files::Project;
pub use flatten::Flat;

type Result<T> = std::result::Result<T, sigmac_graph::Diagnostic>;
