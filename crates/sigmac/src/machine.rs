//! The options that describe a machine of several clusters, and how to place a program on it.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};
use sigmac_formats::architecture::{Architecture, MOST_CLUSTERS};
use sigmac_formats::read_file;
use sigmac_graph::Diagnostic;

use crate::units::parse_duration;

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "For several clusters")]
pub struct Machine {
    /// The clusters, with their cores, memory and network: a TOML file, or the preset `mppa256`
    #[arg(long, value_name = "ARCH", conflicts_with_all = ["clusters", "cores"])]
    pub arch: Option<PathBuf>,
    /// So many equal, fully connected clusters of `--cores` each
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_CLUSTERS as i64))]
    pub clusters: Option<u32>,
    /// Use all the clusters, even where one alone is predicted to be faster
    #[arg(long)]
    pub spread: bool,
    /// How to place tasks on clusters [default: partition]
    #[arg(long = "method", value_name = "METHOD")]
    pub placer: Option<Placer>,
    /// For `--method anneal`: go on for no longer than this
    #[arg(long, value_name = "S", value_parser = parse_duration)]
    pub seconds: Option<f64>,
    /// For `--method anneal`: make this many steps, which with the seed determine the placement
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    /// For the random choices of placement [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Placer {
    /// Graph partitioning, then quadratic assignment
    Partition,
    /// Parallel simulated annealing, which takes longer and saves traffic
    Anneal,
}

impl Machine {
    /// What is wrong with options that would be ignored.
    pub fn misuse(&self) -> Option<String> {
        let places = self.placer.is_some() || self.seconds.is_some() || self.seed.is_some();
        if places && self.arch.is_none() && self.clusters.is_none() {
            return Some("--method, --seconds and --seed need --arch or --clusters".into());
        }
        if self.spread && self.arch.is_none() && self.clusters.is_none() {
            return Some("--spread needs --arch or --clusters".into());
        }
        let budgets = [(self.steps.is_some(), "--steps"), (self.seconds.is_some(), "--seconds")];
        let (_, option) = budgets.into_iter().find(|&(is_given, _)| is_given)?;
        (self.placer != Some(Placer::Anneal)).then(|| format!("{option} needs --method anneal"))
    }

    /// `cores` are those of each of `--clusters`.
    pub fn architecture(&self, cores: u32) -> Result<Option<Architecture>, Diagnostic> {
        let Some(path) = &self.arch else {
            return self.clusters.map(|count| Architecture::equal(count, cores)).transpose();
        };
        if let Some(preset) = path.to_str().and_then(Architecture::preset) {
            return Ok(Some(preset));
        }
        let presets = Vec::from_iter(Architecture::preset_names()).join(", ");
        let bytes = read_file(path)
            .map_err(|error| error.help(format!("--arch takes a file, or a preset: {presets}")))?;
        Architecture::parse(path, &bytes).map(Some)
    }

    pub fn options(&self) -> sigmac_place::Options {
        sigmac_place::Options {
            method: match self.placer {
                Some(Placer::Anneal) => sigmac_place::Method::Anneal,
                Some(Placer::Partition) | None => sigmac_place::Method::Partition,
            },
            seed: self.seed.unwrap_or(0),
            steps: self.steps,
            time: self.seconds.map(|nanoseconds| Duration::from_nanos(nanoseconds as u64)),
        }
    }
}
