//! A graph that is consistent and can't deadlock, and what the analyses tell of it.

use std::cell::OnceCell;
use std::time::Duration;

use sigmac_analysis::{
    Capacities, Error, GoalPeriod, Period, PeriodOptions, Repetitions, Sizing, Target, Ticks,
};
use sigmac_graph::Graph;

use super::{Driver, Loaded, Rates};
use crate::Result;
use crate::arguments::{Buffers, Weight};

pub struct Checked<'a> {
    pub graph: &'a Graph,
    pub repetitions: Repetitions,
    pub rates: Rates,
    time_limit: Duration,
    period: OnceCell<Period>,
}

impl Driver {
    pub fn check<'a>(&self, loaded: &'a Loaded) -> std::result::Result<Checked<'a>, Error> {
        let checked = self.check_graph(loaded.analysable(), loaded.rates)?;
        // Neither a dynamic graph nor an SDF3 graph ever has to hold an iteration.
        if loaded.rates != Rates::Dynamic && !self.job.is_sdf3() {
            self.warn(Vec::from_iter(sigmac_analysis::mismatched_sizes(checked.graph, &checked.repetitions)));
        }
        Ok(checked)
    }

    pub fn check_graph<'a>(&self, graph: &'a Graph, rates: Rates) -> std::result::Result<Checked<'a>, Error> {
        let repetitions = sigmac_analysis::repetitions(graph)?;
        sigmac_analysis::check_liveness(graph, &repetitions)?;
        let time_limit = Duration::from_nanos(self.job.time_limit as u64);
        Ok(Checked { graph, repetitions, rates, time_limit, period: OnceCell::new() })
    }
}

impl Checked<'_> {
    /// On unlimited cores, with unbounded links.
    pub fn period(&self) -> Result<&Period> {
        if let Some(period) = self.period.get() {
            return Ok(period);
        }
        let period = self.period_within(None)?;
        Ok(self.period.get_or_init(|| period))
    }

    pub fn period_within(&self, capacities: Option<&Capacities>) -> Result<Period> {
        let options = PeriodOptions { capacities, time_limit: Some(self.time_limit) };
        Ok(sigmac_analysis::period(self.graph, &self.repetitions, &options)?)
    }

    /// The strictest of the maps' goals and the command line's.
    pub fn goal(&self) -> Result<Option<GoalPeriod>> {
        Ok(sigmac_analysis::goal_period(self.graph, &self.repetitions, &self.graph.goals)?)
    }

    /// Fails if even unlimited cores are too few for the goal.
    pub fn check_goal(&self) -> Result<()> {
        match self.goal()? {
            Some(goal) => Ok(sigmac_analysis::check_goal(self.graph, &goal, self.period()?)?),
            None => Ok(()),
        }
    }

    /// A goal that the graph misses gives way to its own period.
    pub fn size(&self, aim: Buffers, weight: Weight) -> Result<Sizing> {
        self.rates.require_static("sizing buffers")?;
        let target = match aim {
            Buffers::Min => Target::Live,
            Buffers::Throughput => {
                Target::Period(self.period()?.upper.max(self.goal()?.map_or(Ticks::ZERO, |goal| goal.period)))
            }
        };
        Ok(sigmac_analysis::size_buffers(self.graph, &self.repetitions, target, weight.into())?)
    }

    pub fn exact_nanoseconds(&self, ticks: impl Into<Ticks>) -> Ticks {
        ticks.into() / u128::from(self.graph.ticks_per_nanosecond)
    }

    pub fn nanoseconds(&self, ticks: impl Into<Ticks>) -> f64 {
        let exact = self.exact_nanoseconds(ticks);
        *exact.numer() as f64 / *exact.denom() as f64
    }
}
