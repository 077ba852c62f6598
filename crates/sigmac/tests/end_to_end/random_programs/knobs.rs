//! The same programs with live parameters, which change at random positions, and then whenever a pipe says so.

use std::process::Command;

use fastrand::Rng;

use super::network::{Kind, Node};
use super::{Trial, chosen, extent, generate, interpreter::mix};
use crate::common::{compare, finish, in_parallel};

pub const PARAMETERS: &str = "live uint32_t dial = 3, live uint32_t pair[2] = { 5, 7 }";
const AT_FIRST: [u32; 3] = [3, 5, 7];

/// A change of `pair` has two values.
#[derive(Clone, Debug)]
pub struct Change {
    values: Vec<u32>,
    numerator: usize,
    denominator: usize,
}

/// The agent's members, and what it makes of the parameters, by its number.
pub fn usage(agent: usize) -> (&'static str, &'static str) {
    [
        ("", "dial"),
        ("  uint32_t salt;\n  update { salt = mix(dial, pair[1]); }\n", "salt"),
        ("", "pair[seed & 1]"),
        ("", "0"),
    ][agent % 4]
}

/// Some instances are given constants.
pub fn arguments(seed: u32) -> &'static str {
    if seed.is_multiple_of(5) { "3, (uint32_t[]){ 5, 7 }" } else { "dial, pair" }
}

/// What [`usage`] comes to in a cycle of the node. The changes are in the order of their positions.
pub fn value(changes: &[Change], node: &Node, cycle: usize) -> u32 {
    let (Kind::User { agent, seed, .. }, mut now) = (&node.kind, AT_FIRST) else { return 0 };
    for change in changes
        .iter()
        .filter(|it| !seed.is_multiple_of(5) && it.numerator * node.cycles <= cycle * it.denominator)
    {
        now[change.values.len() - 1..][..change.values.len()].copy_from_slice(&change.values);
    }
    [now[0], mix(now[0], now[2]), now[1 + (seed & 1) as usize], 0][agent % 4]
}

fn changes(iterations: usize, random: &mut Rng) -> Vec<Change> {
    let mut changes = Vec::from_iter((0..random.usize(1..40)).map(|_| {
        let denominator = [1, 1, 2, 7, 1000][random.usize(..5)];
        // Some come close together, and some after the end.
        let last = [2, iterations + 1, iterations][random.usize(..3)];
        let numerator = random.usize(..=last * denominator);
        Change { values: (0..random.usize(1..=2)).map(|_| random.u32(..)).collect(), numerator, denominator }
    }));
    changes.sort_by(|a, b| (a.numerator * b.denominator).cmp(&(b.numerator * a.denominator)));
    changes
}

fn line(Change { values, numerator, denominator }: &Change) -> String {
    match values[..] {
        [dial] => format!("dial={dial}@{numerator}/{denominator}\n"),
        _ => format!("pair={},{}@{numerator}/{denominator}\n", values[0], values[1]),
    }
}

const BUILDS: [&str; 10] = [
    "--cores 1 --verify --verify-effort 0.05",
    "--cores 7 --tuning tuning.toml --verify --verify-effort 0.05",
    "--reduce none",
    "--reduce pattern --cores 2",
    "--reduce merge --cores 3",
    "--reduce cluster --cores 4",
    "--backend single --tuning tuning.toml",
    "--backend mpi --spread --clusters 2 --cores 2",
    "--cores 16",
    "--cores 3 --tuning tuning.toml --cflags '-O1 -g -fsanitize=thread'",
];

#[test]
fn programs_with_changes_match_the_interpreter_and_replay() {
    // These have an `init` beside an `update`, and more loops than get code of their own.
    let rare = [9080, 9088].into_iter().filter(|_| std::env::var_os("SIGMAC_SEEDS").is_none());
    in_parallel(&Vec::from_iter(rare.chain(chosen(9021..9031))), |&seed| {
        let (mut random, mut network) = (Rng::with_seed(!seed), generate::generate(seed));
        let flags = std::env::var("SIGMAC_FLAGS").unwrap_or(BUILDS[seed as usize % BUILDS.len()].into());
        if flags.contains("mpi") && !crate::mpi::is_installed() {
            return Ok(());
        }
        network.changes = Some(Vec::new());
        let mut trial = Trial::new(network, &mut random);
        let changes = changes(trial.iterations, &mut random);
        trial.sandbox.write("changes", changes.iter().map(line).collect::<String>());
        trial.network.changes = Some(changes);
        trial.expected = extent::run(
            &trial.network,
            &trial.supplies,
            trial.iterations + 4 * usize::from(trial.ends_by_itself),
        );
        let checked = trial.check(&flags, &mut random).and_then(|()| replay(&trial));
        checked.map_err(|fault| {
            format!("seed {seed} in {}, built with {flags}: {fault}", trial.sandbox.keep().display())
        })
    });
}

/// The changes keep coming for as long as the program runs.
fn replay(trial: &Trial) -> Result<(), String> {
    let run = |control: &str, feed: &str| {
        let limit = if trial.ends_by_itself {
            "--truncate".into()
        } else {
            format!("--iterations {}", trial.iterations)
        };
        let script = format!(
            "{feed} ./program {limit} {control} < ./-; status=$?; kill $! 2> /dev/null; exit $status"
        );
        let ran = finish(Command::new("bash").args(["-c", &script]).current_dir(trial.sandbox.path(".")));
        let files = trial
            .expected
            .streams
            .keys()
            .flat_map(|stream| std::fs::read(trial.sandbox.path(stream)).unwrap());
        let bytes = Vec::from_iter(files.chain(ran.stdout));
        if ran.status == Some(0) { Ok(bytes) } else { Err(format!("`{script}` failed\n{}", ran.stderr)) }
    };
    let feed = "mkfifo knobs; for ((n = 0; n < 3000; n++)); do echo dial=$n; echo pair=1,$n; done > knobs &";
    let live = run("--control knobs --control-log log", feed)?;
    compare(&run("--control log", "")?, &live)
        .map_err(|difference| format!("the replay differs: {difference}"))
}
