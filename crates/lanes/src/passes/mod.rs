//! Rewrites of nests that keep their meaning.

pub mod allocations;
pub mod blame;
mod blocks;
pub mod borders;
pub mod delays;
pub mod distribute;
pub mod fuse;
pub mod idioms;
pub mod induction;
pub mod jam;
pub mod narrow;
pub mod pair;
pub mod poison;
pub mod promote;
mod quiet;
pub mod skew;
mod stages;
pub mod sums;
pub mod unroll;
