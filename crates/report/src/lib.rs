//! Internal to sigmac: graphs as SVG, the explanation of a plan, and the report's HTML page.
//!
//! All markup comes from `maud` templates, which escape what they are given. Nothing of the user's reaches a script or a style.

mod explanation;
mod families;
mod outcome;
mod page;
mod picture;
mod ranks;
mod scaling;
mod tasks;
mod text;

pub use explanation::{AgentFate, Aspect, Explanation, Limit, TaskFate};
pub use outcome::Outcome;
pub use page::{Capacities, Findings, Placed, Report};
pub use picture::{Marks, Picture};
pub use scaling::speed_ups;
pub use text::{legible, percent};
