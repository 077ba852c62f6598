//! `sigmac place`: places, routes and simulates. `json.rs` shows the findings to programs, and `text.rs` to people.

mod json;
mod text;

use sigmac_graph::{Diagnostic, Graph};
use sigmac_place::{Architecture, Options, Placement, Problem, Simulation, Usage, simulate};

use crate::Result;
use crate::driver::{Driver, Placed};
use crate::output::print;
use crate::units::rate;

/// A simulation is no more accurate than this factor.
const ACCURACY: f64 = 1.02;

struct Findings<'a> {
    graph: &'a Graph,
    architecture: &'a Architecture,
    options: Options,
    problem: &'a Problem,
    placement: &'a Placement,
    usage: Vec<Usage>,
    link_bytes: Vec<f64>,
    /// Or why there is none.
    simulation: std::result::Result<Simulation, String>,
    spread_period: Option<f64>,
    is_estimated: bool,
}

pub fn execute(driver: &Driver, as_json: bool) -> Result<()> {
    let loaded = driver.load_graph()?;
    let checked = driver.check(&loaded)?;
    let is_reduced = loaded.can_be_spread() || driver.job.reduce.is_some();
    let reduced = if is_reduced { driver.reduce(&loaded, &checked)? } else { None };
    let Placed { architecture, problem, placement, spread_period, .. } =
        &driver.place(&loaded, &checked, reduced.as_ref())?;
    let findings = Findings {
        graph: &loaded.program.graph,
        architecture,
        options: driver.job.machine.options(),
        problem,
        placement,
        usage: placement.usage(problem, architecture),
        link_bytes: placement.link_bytes(architecture),
        simulation: simulate(problem, architecture, placement),
        spread_period: *spread_period,
        is_estimated: loaded.estimated > 0,
    };
    if let (Some(goal), Ok(simulation)) = (problem.goal, &findings.simulation)
        && simulation.period > ACCURACY * goal
    {
        let message =
            format!("the simulation reaches {}, and the goal is {}", rate(simulation.period), rate(goal));
        let cause = "work and traffic fit, but tasks also wait for each other and for the network";
        driver.warn(vec![Diagnostic::warning(message).note(cause)]);
    }
    print(&if as_json { json::show(&findings) } else { text::show(&findings) })
}

impl Findings<'_> {
    fn method(&self) -> &'static str {
        match self.options.method {
            sigmac_place::Method::Partition => "partition",
            sigmac_place::Method::Anneal => "anneal",
        }
    }
}
