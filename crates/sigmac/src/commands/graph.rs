//! `sigmac graph`.

use std::path::Path;

use sigmac_formats::{dot, sdf3};
use sigmac_plan::Plan;
use sigmac_report::{Outcome, Picture};

use crate::Result;
use crate::arguments::{Buffers, Method, Stage, has_extension, refuse};
use crate::driver::{Driver, Loaded, Reduced};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Dot,
    Svg,
    Sdf3,
}

pub fn execute(driver: &Driver, output: &Path, stage: Stage, sized: bool) -> Result<()> {
    let formats = [("dot", Format::Dot), ("gv", Format::Dot), ("svg", Format::Svg), ("xml", Format::Sdf3)];
    let Some((_, format)) = formats.into_iter().find(|(extension, _)| has_extension(output, extension))
    else {
        refuse("the output's name must end in .svg, .dot or .xml")
    };
    let job = &driver.job;
    let only_reduced = "the graph is drawn as written, without --stage reduced";
    driver.warn_if_ignored(stage == Stage::Source && job.reduce.is_some(), "--reduce", only_reduced);
    driver.warn_if_ignored(stage == Stage::Source && job.verify, "--verify", only_reduced);
    let is_unsized = stage == Stage::Source && !sized;
    driver.warn_if_ignored(
        is_unsized && job.buffers.is_some(),
        "--buffers",
        "capacities are shown only with --sized",
    );
    let loaded = driver.load_graph()?;
    if format == Format::Sdf3 {
        loaded.rates.require_static("SDF3")?;
    }
    let destination = driver.destination(output)?;
    // The source graph is drawn unchecked, since a picture helps to find what is wrong with it.
    let outcome = if stage == Stage::Reduced { reduce(driver, &loaded)? } else { None };
    let graph = outcome.as_ref().map_or(&loaded.program.graph, |outcome| &outcome.graph);
    let size = || {
        loaded.rates.require_static("sizing buffers")?;
        let checked = driver.check_graph(graph, loaded.rates)?;
        checked.check_goal()?;
        checked.size(driver.job.buffers.unwrap_or(Buffers::Throughput), driver.job.weight)
    };
    let sizing = sized.then(size).transpose()?;
    if format == Format::Sdf3 {
        driver.warn(sdf3::warnings_of_writing(graph));
    }
    let capacities = sizing.as_ref().map(|sizing| &sizing.capacities.raw[..]);
    destination.write(|out| match format {
        Format::Dot => dot::write(graph, capacities, out),
        Format::Sdf3 => sdf3::write(graph, capacities, out),
        Format::Svg => {
            let picture = outcome.as_ref().map_or(Picture::new(graph), Outcome::picture);
            out.write_all(Picture { capacities, ..picture }.svg().as_bytes())
        }
    })
}

fn reduce(driver: &Driver, loaded: &Loaded) -> Result<Option<Outcome>> {
    let checked = driver.check(loaded)?;
    let reduced = driver.reduce(loaded, &checked)?;
    let needs_plan = reduced.is_none() && loaded.program.has_code() && driver.job.method() != Method::None;
    let plan = needs_plan.then(|| driver.plan(loaded, &checked, None, &driver.tuning)).transpose()?;
    Ok(outcome(driver, loaded, reduced.as_ref(), plan.as_ref()))
}

/// A published method's rewritten graph, or the tasks that ours makes.
pub fn outcome(
    driver: &Driver,
    loaded: &Loaded,
    reduced: Option<&Reduced>,
    plan: Option<&Plan>,
) -> Option<Outcome> {
    let source = &loaded.program.graph;
    match reduced {
        Some(reduced) => Some(Outcome::of_reduction(source, &reduced.reduction)),
        None => {
            plan.filter(|_| driver.job.method() != Method::None).map(|plan| Outcome::of_plan(source, plan))
        }
    }
}
