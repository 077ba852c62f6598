//! The options for an executable or a library that holds several builds.

use clap::Args;
use itertools::Itertools;

use crate::arguments::{Job, parse_parameter};
use crate::product::Backend;

/// Each is a whole build, and takes as long.
const MOST_BUILDS: usize = 256;

pub type Settings = Vec<(String, String)>;

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "For several plans in one program")]
pub struct Variants {
    /// Build for these parameters of `root`; if it is repeated, the program picks by -p or by its input's header
    #[arg(long = "variant", value_name = "NAME=VALUE,…", value_parser = parse_settings)]
    pub settings: Vec<Settings>,
    /// Build for these processors, as `-march` names them; the program picks the newest that it can run on
    #[arg(long = "cpu", value_name = "NAME,…", value_delimiter = ',', value_parser = parse_processor)]
    pub processors: Vec<String>,
}

impl Variants {
    pub fn need_a_choice(&self) -> bool {
        !self.settings.is_empty() || self.processors.len() > 1
    }

    pub fn misuse(&self, job: &Job) -> Option<String> {
        let names = |settings: &Settings| settings.iter().map(|it| it.0.clone()).sorted().collect_vec();
        let has_flag = job.c.options().is_ok_and(|options| options.names_a_processor());
        let conflicts = [
            (
                self.need_a_choice() && (job.product.is_project || job.product.backend == Backend::Mpi),
                "--variant and a list for --cpu don't work with --emit-c or --backend mpi",
            ),
            (
                has_flag && !self.processors.is_empty(),
                "--cpu and the C compiler's flags both name a processor",
            ),
            (!self.settings.iter().map(names).all_equal(), "each --variant must name the same parameters"),
            (
                !self.settings.iter().all(|it| names(it).iter().all_unique()),
                "a --variant names a parameter twice",
            ),
            (
                !self.settings.iter().map(|it| it.iter().sorted().collect_vec()).all_unique(),
                "a --variant is given twice",
            ),
            (
                self.settings.len().max(1) * self.processors.len().max(1) > MOST_BUILDS,
                &format!("--variant and --cpu ask for more than {MOST_BUILDS} builds"),
            ),
        ];
        conflicts.into_iter().find_map(|(found, message)| found.then(|| message.to_owned()))
    }
}

/// A comma that no name follows is part of a value.
fn parse_settings(text: &str) -> Result<Settings, String> {
    let mut settings = Settings::new();
    for part in text.split(',') {
        match settings.last_mut().filter(|_| !part.contains('=')) {
            Some((_, value)) => *value += &format!(",{part}"),
            None => settings.push(parse_parameter(part)?),
        }
    }
    Ok(settings)
}

fn parse_processor(text: &str) -> Result<String, String> {
    Some(text.trim().to_owned())
        .filter(|name| !name.is_empty())
        .ok_or("expected a name, such as x86-64-v3".into())
}
