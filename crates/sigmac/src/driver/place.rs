//! Gives each task a cluster of the architecture, and each flow between clusters a route.

use std::borrow::Cow;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sigmac_analysis::{check_goal, deadlock_free_capacities};
use sigmac_formats::tuning::Tuning;
use sigmac_graph::{Diagnostic, Role};
use sigmac_place::{Architecture, Method, Misfit, Placement, Problem, Resource};
use sigmac_plan::Plan;
use sigmac_reduce::Origin;

use super::economy::Economy;
use super::{Checked, Driver, Loaded, Reduced};
use crate::Result;
use crate::arguments::{self, Buffers};
use crate::product::Backend;

const BAR_LENGTH: f64 = 1000.0;

pub struct Placed {
    /// Its tasks are the problem's. A graph that is placed instance by instance has none.
    pub plan: Option<Plan>,
    /// With the cores that are used.
    pub architecture: Architecture,
    pub problem: Problem,
    pub placement: Placement,
}

impl Loaded {
    /// Whether there is a program that several clusters can run, and not only a graph.
    pub fn can_be_spread(&self) -> bool {
        self.program.has_code() && !self.program.is_in_lockstep()
    }
}

impl Driver {
    pub fn required_architecture(&self) -> Result<&Architecture> {
        Ok(self.architecture.as_ref().ok_or(Diagnostic::error("placing needs --arch or --clusters"))?)
    }

    /// Of all clusters that compute.
    pub fn all_cores(&self) -> u32 {
        self.architecture.as_ref().map_or(self.job.cores(), Architecture::all_cores)
    }

    /// Any kind of input. A graph without a program is placed as written, unless `--reduce` is given.
    pub fn place(&self, loaded: &Loaded, checked: &Checked, reduced: Option<&Reduced>) -> Result<Placed> {
        match loaded.can_be_spread() {
            true => self.place_program(loaded, checked, reduced, &self.tuning, 0),
            false => self.place_graph(checked, reduced.filter(|_| self.job.reduce.is_some())),
        }
    }

    /// The result has a plan: that of the first [`Economy`] that fits the clusters' memory, less `reserved` bytes.
    pub fn place_program(
        &self,
        loaded: &Loaded,
        checked: &Checked,
        reduced: Option<&Reduced>,
        tuning: &Tuning,
        reserved: u64,
    ) -> Result<Placed> {
        let goal = checked.goal()?.map(|goal| checked.nanoseconds(goal.period));
        let whole = self.required_architecture()?;
        let mut nearest: Option<Misfit> = None;
        for economy in Economy::all(tuning, self.job.method() == arguments::Method::Auto, whole) {
            let plan =
                self.plan_with(loaded, checked, reduced, &economy.tuning, |it| economy.apply(whole, it))?;
            let architecture = whole.with_at_most(economy.cores);
            let mut problem = Problem { goal, ..Problem::of_plan(&loaded.program, &plan, &architecture) };
            problem.reserve(reserved);
            if self.job.product.backend == Backend::Mpi {
                problem.gather_on_host(&plan, &architecture);
            }
            let misfit = match self.solve(&problem, &architecture) {
                Ok(placement) => {
                    if let (Some(sacrifice), Some(cause)) = (economy.sacrifice(whole), nearest) {
                        let warning = Diagnostic::warning(format!("memory is short, so {sacrifice}"));
                        self.warn(vec![warning.note(format!("otherwise {}", cause.diagnostic.message))]);
                    }
                    return Ok(Placed { plan: Some(plan), architecture, problem, placement });
                }
                Err(misfit) => misfit,
            };
            let excess = misfit.excess_bytes();
            if nearest.as_ref().is_none_or(|nearest| excess.is_some() && excess < nearest.excess_bytes()) {
                nearest = Some(misfit);
            }
            if excess.is_none() {
                break;
            }
        }
        Err(self.explain(nearest.expect("a plan was tried"), loaded.estimated > 0).into())
    }

    fn place_graph(&self, source: &Checked, reduced: Option<&Reduced>) -> Result<Placed> {
        let reduction = reduced.map(|reduced| &reduced.reduction);
        let mut graph = Cow::Borrowed(reduction.map_or(source.graph, |reduction| &reduction.graph));
        if self.job.is_preesm() && reduction.is_none() {
            // PREESM's actors keep their state on links.
            let sigmac_graph::Graph { instances, agents, .. } = graph.to_mut();
            let is_stateless =
                |agent: &sigmac_graph::Agent| agent.role == Role::User && agent.state.is_none();
            instances.iter_mut().for_each(|it| it.overlaps_itself |= is_stateless(&agents[it.agent]));
        }
        let mut checked = self.check_graph(&graph, source.rates)?;
        checked.repetitions = reduction.map_or(checked.repetitions, |reduction| reduction.repetitions());
        let goal = source.goal()?;
        if let Some(goal) = &goal {
            // The goal names instances of the source graph.
            let judged = if reduction.is_some() { source } else { &checked };
            check_goal(judged.graph, goal, judged.period()?)?;
        }
        let capacities = match self.job.buffers.or(goal.as_ref().map(|_| Buffers::Throughput)) {
            Some(aim) => checked.size(aim, self.job.weight)?.capacities,
            None => deadlock_free_capacities(&graph, &checked.repetitions),
        };
        let architecture = self.required_architecture()?.clone();
        let attempt = |depth| {
            let problem = Problem {
                goal: goal.as_ref().map(|goal| source.nanoseconds(goal.period)),
                ..Problem::of_graph(&graph, &checked.repetitions, &capacities, depth, &architecture)
            };
            self.solve(&problem, &architecture).map(|placement| (problem, placement))
        };
        // With twice the room, a producer need not wait while its consumer works.
        let placed = attempt(2).or_else(|it| if it.excess_bytes().is_some() { attempt(1) } else { Err(it) });
        let (mut problem, placement) = placed.map_err(|misfit| self.explain(misfit, false))?;
        if let Some(reduction) = reduction {
            for task in &mut problem.tasks {
                task.instances = match &reduction.origins[task.instances[0]] {
                    Origin::Instance(instance) => vec![*instance],
                    Origin::Cluster { members, .. } => members.clone(),
                    Origin::Added => Vec::new(),
                };
            }
        }
        Ok(Placed { plan: None, architecture, problem, placement })
    }

    fn solve(
        &self,
        problem: &Problem,
        architecture: &Architecture,
    ) -> std::result::Result<Placement, Misfit> {
        let options = self.job.machine.options();
        let bar = if options.method == Method::Anneal && !self.is_quiet {
            progress_bar()
        } else {
            ProgressBar::hidden()
        };
        let progress = |fraction: f64| bar.set_position((fraction * BAR_LENGTH) as u64);
        sigmac_place::place(problem, architecture, &options, &progress)
    }

    fn explain(&self, misfit: Misfit, is_estimated: bool) -> Diagnostic {
        match misfit.resource {
            Resource::Cores if is_estimated => misfit
                .diagnostic
                .help("times are estimated from the code; `sigmac profile` measures them for --timings"),
            Resource::Bandwidth if self.job.machine.options().method == Method::Partition => {
                misfit.diagnostic.help("--method anneal may find a placement with less traffic")
            }
            _ => *misfit.diagnostic,
        }
    }
}

fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("annealing {bar:24} {percent}% {elapsed}")
        .expect("the template is valid");
    ProgressBar::new(BAR_LENGTH as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}
