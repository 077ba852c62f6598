//! The same programs on several ranks, with some instances pinned at random, so that any link may cross between two.

use fastrand::Rng;

use super::{Trial, chosen, generate, kahn, small_tuning};
use crate::common::in_parallel;

#[test]
fn programs_on_several_ranks_match_the_interpreter() {
    if !crate::mpi::is_installed() {
        return;
    }
    in_parallel(&chosen(4000..4006), |&seed| {
        let mut random = Rng::with_seed(!seed);
        let dynamic =
            (seed % 3 == 0).then(|| kahn::kahn_trial(generate::generate(seed), &mut random)).flatten();
        let is_static = dynamic.is_none();
        let trial = dynamic.unwrap_or_else(|| Trial::new(generate::generate(seed), &mut random));
        let clusters = random.u32(2..5);
        let source = std::fs::read_to_string(trial.sandbox.path("main.sc")).unwrap();
        trial.sandbox.write("main.sc", with_pins(&source, clusters, &mut random));
        trial.sandbox.write("tuning.toml", small_tuning(&mut random));
        let way = ["", "--tuning tuning.toml", "--tuning tuning.toml", "--reduce none"][random.usize(..4)];
        let flags =
            format!("--backend mpi --spread --clusters {clusters} --cores {} {way}", random.u32(1..3));
        let built = trial.sandbox.sigmac(&format!("build main.sc -o program {flags}"));
        let is_endless = is_static && !trial.ends_by_itself;
        let limit = if is_endless { format!("--iterations {}", trial.iterations) } else { String::new() };
        let checked = match built.status {
            Some(0) => trial.run(&limit, &trial.expected),
            _ => Err(format!("the build failed\n{}", built.stderr)),
        };
        checked.map_err(|fault| {
            format!("seed {seed} in {}, built with {flags}: {fault}", trial.sandbox.keep().display())
        })
    });
}

fn with_pins(source: &str, clusters: u32, random: &mut Rng) -> String {
    let chance = [0.0, 0.2, 1.0][random.usize(..3)];
    let line = |line: &str| {
        let name = line.strip_prefix("    { agent a").and_then(|rest| rest.split_once(' '));
        match name.filter(|_| random.f64() < chance) {
            Some((name, _)) => {
                format!("{}pin(a{name}, {}); }}\n", &line[..line.len() - 1], random.u32(..clusters))
            }
            None => format!("{line}\n"),
        }
    };
    source.lines().map(line).collect()
}
