//! Any schedule, on any nest, must give the interpreter's bytes.

use fastrand::Rng;
use itertools::Itertools;
use sigmac_lanes::{Compiled, REWRITES, Schedule, Way, compile, compile_as};
use sigmac_machine::{Machine, TARGETS};

use super::harness::{check, run, verify};
use super::platforms::Platform;
use super::random::nest;
use super::shapes::shapes;
use super::writer::Case;

/// `LANES_ROUNDS=3..40` runs other rounds than the usual one.
fn rounds() -> std::ops::Range<u64> {
    let rounds = std::env::var("LANES_ROUNDS").unwrap_or("0..1".to_owned());
    let (first, end) = rounds.split("..").map(|bound| bound.parse().unwrap()).collect_tuple().unwrap();
    first..end
}

/// Half have the rewrites in the search's order, where most of them find something to do.
fn at_random(case: &Case, machine: &Machine, random: &mut Rng) -> Compiled {
    let mut rewrites = REWRITES.iter().filter(|_| random.u8(..3) > 0).collect_vec();
    if random.bool() {
        rewrites.extend(REWRITES.iter().filter(|_| random.u8(..4) == 0));
        random.shuffle(&mut rewrites);
    }
    let Some(mut compiled) = compile_as(&case.nest, machine, &Schedule { rewrites, loops: Vec::new() })
    else {
        return at_random(case, machine, random);
    };
    for (_, way) in &mut compiled.schedule.loops {
        let lanes = (machine.vector_bytes as usize).max(4)
            >> random.usize(..4).min(machine.vector_bytes.max(4).ilog2() as usize - 1);
        let ways = [
            Way::Single,
            Way::Jammed(random.usize(2..5)),
            Way::Lanes(lanes),
            Way::Lanes(lanes),
            Way::Gathered(lanes.min(8)),
        ];
        *way = ways[random.usize(..ways.len())];
    }
    compile_as(&case.nest, machine, &compiled.schedule).unwrap_or(compiled)
}

fn has_lanes(compiled: &Compiled) -> bool {
    compiled.loops.iter().any(|each| each.way.has_lanes())
}

fn run_at_random(platforms: &[Platform], nests: u64) {
    for (round, (platform, number)) in rounds().cartesian_product(platforms.iter().zip(0..)) {
        let seeds = (0..nests).map(|index| 1000 * round + 100 * number + index).collect_vec();
        let cases = seeds.iter().map(|&seed| nest(seed)).collect_vec();
        let compiled = cases.iter().zip(seeds).map(|(case, seed)| {
            let compiled = at_random(case, &platform.machine, &mut Rng::with_seed(seed));
            verify(case, &compiled, &platform.machine, &format!("seed {seed}"));
            compiled
        });
        let compiled = compiled.collect_vec();
        run(&cases, &compiled.iter().map(|it| &it.function).collect_vec(), &[1, 3, 16, 67, 150], platform);
    }
}

#[test]
fn random_schedules_match_the_interpreter_here() {
    run_at_random(&Platform::of_this_processor(), 6);
}

#[test]
fn random_schedules_match_the_interpreter_on_arm() {
    run_at_random(&Platform::of_arm(), 5);
}

#[test]
fn searched_schedules_match_the_interpreter() {
    for round in rounds() {
        let cases = (0..12).map(|index| nest(100 * round + index)).collect_vec();
        assert!(check(&cases, &[1, 3, 16, 67, 150], &Platform::native()).iter().any(has_lanes));
    }
}

/// Many more nests than the C compiler has time for, and targets that this processor may lack.
#[test]
fn random_schedules_pass_the_checkers() {
    let (shapes, machines) = (shapes(), TARGETS.iter().map(Machine::of).collect_vec());
    for round in rounds() {
        let mut in_lanes = 0;
        for index in 0..120 {
            let seed = 1_000_000 + 1000 * round + index;
            let mut random = Rng::with_seed(seed);
            let case = if index % 4 == 0 { &shapes[random.usize(..shapes.len())].0 } else { &nest(seed) };
            let machine = &machines[random.usize(..machines.len() - 2)];
            let compiled = at_random(case, machine, &mut random);
            verify(case, &compiled, machine, &format!("seed {seed}"));
            in_lanes += usize::from(has_lanes(&compiled));
        }
        assert!(in_lanes >= 40, "{in_lanes} have lanes");
    }
}

#[test]
fn a_schedule_as_text_gives_the_same_code_again() {
    let machine = Machine::named("avx2").unwrap();
    for (case, _) in shapes() {
        let found = compile(&case.nest, &machine);
        let rewrites = Schedule::parse_rewrites(&found.schedule.rewrites_text()).unwrap();
        let schedule =
            Schedule { rewrites, loops: Schedule::parse_loops(&found.schedule.loops_text()).unwrap() };
        let again = compile_as(&case.nest, &machine, &schedule).unwrap();
        assert_eq!(again.schedule, found.schedule);
        assert_eq!(again.function.to_string(), found.function.to_string(), "{schedule}");
    }
}
