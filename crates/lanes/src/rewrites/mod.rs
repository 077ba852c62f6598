//! The rewrites that a schedule is made of. Each keeps a nest's meaning, whatever came before it.
//!
//! A rewrite tests for itself where it is legal, and leaves the rest alone. Whether it pays is the search's business.

pub mod allocations;
pub mod blame;
mod blocks;
mod borders;
mod delays;
pub mod demand;
mod distribute;
mod dots;
mod fields;
mod flatten;
mod fuse;
mod idioms;
pub mod induction;
mod inline;
mod interchange;
pub mod jam;
mod narrow;
mod pair;
mod phases;
pub mod poison;
mod promote;
mod quiet;
mod rotate;
pub mod skew;
mod slide;
mod split;
mod stages;
pub mod sums;
mod unroll;

use std::fmt::{self, Debug, Formatter};
use std::hash::{Hash, Hasher};

use sigmac_kernel::range::Ranges;
use sigmac_kernel::walk::{Variables, blocks_mut};
use sigmac_kernel::{Kernel, Loop, Statement};
use sigmac_machine::Machine;

use crate::Nest;
use crate::liveness::{live_inside, step_back};
use crate::lockstep::holds_lockstep;
use crate::simplify::simplify_within;

pub struct Rewrite {
    /// In schedules and tuning files.
    pub name: &'static str,
    pub(crate) role: Role,
    /// Returns whether it found anything to rewrite.
    rewrite: fn(&mut Kernel, &Context) -> bool,
}

/// How the search uses a rewrite.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It tries with and without.
    Reshapes,
    /// Then it tries each of these.
    Unrolls,
    /// Then it applies all of these.
    Finishes,
}

pub static REWRITES: [Rewrite; 21] = [
    Rewrite { name: "fuse", role: Role::Reshapes, rewrite: fuse::fuse },
    Rewrite { name: "phases", role: Role::Reshapes, rewrite: phases::separate_phases },
    Rewrite { name: "flatten", role: Role::Reshapes, rewrite: flatten::flatten },
    Rewrite { name: "dots", role: Role::Reshapes, rewrite: dots::pair_products },
    Rewrite { name: "fields", role: Role::Reshapes, rewrite: fields::separate_fields },
    Rewrite { name: "split", role: Role::Reshapes, rewrite: split::split },
    Rewrite { name: "inline", role: Role::Reshapes, rewrite: inline::inline },
    Rewrite { name: "delays", role: Role::Reshapes, rewrite: delays::buffer_delays },
    Rewrite { name: "distribute", role: Role::Reshapes, rewrite: distribute::distribute },
    Rewrite { name: "interchange", role: Role::Reshapes, rewrite: interchange::interchange },
    Rewrite { name: "slide", role: Role::Reshapes, rewrite: slide::slide },
    Rewrite { name: "rotate", role: Role::Reshapes, rewrite: rotate::rotate },
    Rewrite { name: "skew", role: Role::Reshapes, rewrite: skew::skew },
    Rewrite { name: "pair", role: Role::Reshapes, rewrite: pair::pair_windows },
    Rewrite { name: "unroll", role: Role::Unrolls, rewrite: unroll::unroll_short },
    Rewrite { name: "unroll-serial", role: Role::Unrolls, rewrite: unroll::unroll_serial },
    Rewrite { name: "borders", role: Role::Finishes, rewrite: borders::split_borders },
    Rewrite { name: "promote", role: Role::Finishes, rewrite: promote::promote },
    Rewrite { name: "sums", role: Role::Finishes, rewrite: sums::factor_sums },
    Rewrite { name: "idioms", role: Role::Finishes, rewrite: idioms::rewrite_idioms },
    Rewrite { name: "narrow", role: Role::Finishes, rewrite: narrow::narrow },
];

impl Rewrite {
    /// `None` if it changes nothing.
    pub(crate) fn apply(&self, kernel: &Kernel, context: &Context) -> Option<Kernel> {
        let mut changed = kernel.clone();
        ((self.rewrite)(&mut changed, context) && changed.body != kernel.body).then_some(changed)
    }
}

impl PartialEq for Rewrite {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Rewrite {}

impl Hash for Rewrite {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Debug for Rewrite {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(self.name)
    }
}

pub(crate) struct Context<'a> {
    pub machine: &'a Machine,
    /// Of the variables that have values on entry.
    ranges: Ranges,
}

impl<'a> Context<'a> {
    pub fn new(nest: &Nest, machine: &'a Machine) -> Self {
        Self { machine, ranges: nest.entry_ranges() }
    }

    pub fn simplify(&self, kernel: &mut Kernel) {
        allocations::separate_allocations(kernel);
        simplify_within(kernel, &self.ranges);
    }
}

/// Offers each loop, outermost first, with the variables that are read after it. What replaces one is not searched.
/// Returns whether any was replaced.
fn replace_loops(
    kernel: &mut Kernel,
    replace: &mut impl FnMut(&mut Kernel, &Loop, &Variables) -> Option<Vec<Statement>>,
) -> bool {
    fn visit(
        kernel: &mut Kernel,
        block: &mut Vec<Statement>,
        mut live: Variables,
        replace: &mut impl FnMut(&mut Kernel, &Loop, &Variables) -> Option<Vec<Statement>>,
    ) -> bool {
        let mut changed = false;
        for mut statement in std::mem::take(block).into_iter().rev() {
            let around = (!blocks_mut(&mut statement).is_empty())
                .then(|| (live.clone(), live_inside(&statement, &live)));
            step_back(&statement, &mut live);
            if let Some((after, inside)) = around {
                // Lanes that work together are more than the loops around them say.
                if let Statement::For(each) = &statement
                    && !holds_lockstep(&each.body)
                    && let Some(replacement) = replace(kernel, each, &after)
                {
                    block.extend(replacement.into_iter().rev());
                    changed = true;
                    continue;
                }
                if !matches!(&statement, Statement::For(each) if crate::lockstep::is_lockstep(each)) {
                    for inner in blocks_mut(&mut statement) {
                        changed |= visit(kernel, inner, inside.clone(), replace);
                    }
                }
            }
            block.push(statement);
        }
        block.reverse();
        changed
    }
    let mut body = std::mem::take(&mut kernel.body);
    let changed = visit(kernel, &mut body, Variables::new(), replace);
    kernel.body = body;
    changed
}
