//! Generated agent bodies must write the same bytes as the same C does when GCC and Clang compile it.
//! `docs/testing.md` says how to run many.

mod grammar;
mod program;
mod source;
mod trial;
mod types;

use std::io::Write;
use std::ops::Range;
use std::sync::Mutex;

use program::Program;
use serde_json::Value;
use trial::{Build, Trial};

use crate::common::{in_parallel, is_installed};

/// So many programs share a build, as starting the compilers costs more than a program does.
const BATCH: u64 = 20;

#[test]
fn random_bodies_match_plain_c() {
    let (seeds, references) = (chosen(0..200), references());
    let (progress, total) = (Mutex::new((0, Vec::new())), seeds.end - seeds.start);
    in_parallel(&batches(seeds), |batch| {
        let programs: Vec<_> = batch.clone().map(Program::new).collect();
        let found = faults(&programs, &Build::new(batch.start / BATCH, &references));
        let (done, all) = &mut *progress.lock().unwrap();
        *done += programs.len();
        if total >= 1000 {
            let news: String = found.iter().map(|fault| format!("{fault}\n")).collect();
            let line = format!("{news}{done} of {total} programs, {} faults\n", all.len() + found.len());
            // The test harness hides what `eprintln!` writes.
            std::io::stderr().write_all(line.as_bytes()).unwrap();
        }
        all.extend(found);
        Ok(())
    });
    let all = progress.into_inner().unwrap().1;
    assert!(all.is_empty(), "{} faults in {total} programs:\n{}", all.len(), all.join("\n"));
}

#[test]
fn random_bodies_are_free_of_undefined_behaviour() {
    let reference_flags = "-fsanitize=undefined,address,float-cast-overflow -fno-sanitize-recover=all";
    let build = Build { reference_flags, ..Build::new(0, &["gcc"]) };
    in_parallel(&batches(chosen(0..50)), |batch| {
        let programs: Vec<_> = batch.clone().map(Program::new).collect();
        let trial = Trial::new(&programs, &build);
        trial.run_references().map_err(|fault| describe(&programs, trial, &fault.to_string()))
    });
}

/// A body that stays C text tests only the C compiler.
#[test]
fn random_bodies_mostly_become_kernels_and_lanes() {
    let build = Build { compiler: "gcc".into(), flags: "--cores 2".into(), ..Build::new(0, &["gcc"]) };
    let rows = Mutex::new(Vec::new());
    in_parallel(&batches(chosen(0..60)), |batch| {
        let programs: Vec<_> = batch.clone().map(Program::new).collect();
        let trial = Trial::new(&programs, &build);
        trial.sigmac("explain main.sc --json > explanation.json").map_err(|fault| fault.to_string())?;
        let text = std::fs::read_to_string(trial.sandbox.path("explanation.json")).unwrap();
        let explanation: Value = serde_json::from_str(&text).unwrap();
        for stage in programs.iter().flat_map(|program| &program.stages) {
            let (name, mut all) = (&stage.agent.name, explanation["agents"].as_array().unwrap().iter());
            let row = all.find(|row| row["agent"] == **name).ok_or(format!("`explain` lacks {name}"))?;
            rows.lock().unwrap().push((row.clone(), has_lanes(&explanation, row)));
        }
        Ok(())
    });
    let rows = rows.into_inner().unwrap();
    let is_called =
        |limit: &Value| limit["aspect"] == "lanes" && limit.to_string().contains("Keep its body to the C");
    let is_kernel =
        |row: &Value| !row["nest"].is_null() && !row["limits"].as_array().unwrap().iter().any(is_called);
    let kernels = 100 * rows.iter().filter(|(row, _)| is_kernel(row)).count() / rows.len();
    let lanes = 100 * rows.iter().filter(|(_, has_lanes)| *has_lanes).count() / rows.len();
    println!("of {} agents, {kernels}% run as kernels and {lanes}% in vector lanes", rows.len());
    assert!(kernels >= 70 && lanes >= 30);
}

/// Also where most of their work is scalar, since that tests the vectoriser no less.
fn has_lanes(explanation: &Value, agent: &Value) -> bool {
    let sweeps = explanation["tasks"][agent["task"].as_u64().unwrap() as usize]["sweeps"].as_array().unwrap();
    let nests = sweeps.iter().map(|sweep| &sweep["nest"]).filter(|nest| nest["name"] == agent["nest"]);
    // A loop over `index` only copies or fills.
    let mut loops = nests.filter_map(|nest| nest["loops"].as_str()).flat_map(|loops| loops.split(", "));
    loops.any(|each| !each.starts_with("index") && (each.ends_with("lanes") || each.ends_with("gathered")))
}

fn chosen(seeds: Range<u64>) -> Range<u64> {
    let seeds = crate::random_programs::chosen(seeds);
    seeds[0]..seeds[seeds.len() - 1] + 1
}

fn references() -> Vec<&'static str> {
    ["gcc", "clang"].into_iter().filter(|compiler| is_installed(compiler)).collect()
}

/// A seed is in the same batch, and so has the same options, whatever the range.
fn batches(seeds: Range<u64>) -> Vec<Range<u64>> {
    let numbers = seeds.start / BATCH..seeds.end.div_ceil(BATCH);
    numbers.map(|number| seeds.start.max(number * BATCH)..seeds.end.min((number + 1) * BATCH)).collect()
}

/// A fault is shown in one program if that has it alone. The files are kept.
fn faults(programs: &[Program], build: &Build) -> Vec<String> {
    let trial = Trial::new(programs, build);
    let (mut found, mut together) = (Vec::new(), Vec::new());
    let mut narrow = |suspects: Vec<&[Program]>, fault: String| {
        let (known, smaller) = (found.len(), suspects.iter().filter(|it| it.len() < programs.len()));
        found.extend(smaller.flat_map(|suspect| faults(suspect, build)));
        together.extend((found.len() == known).then_some(fault));
    };
    match trial.run() {
        Err(fault) => narrow(programs.chunks(programs.len().div_ceil(5)).collect(), fault.to_string()),
        Ok(verdicts) => {
            for (program, verdict) in programs.chunks(1).zip(verdicts) {
                if let Err(fault) = verdict {
                    narrow(vec![program], format!("{}.out: {fault}", program[0].seed));
                }
            }
        }
    }
    found.extend((!together.is_empty()).then(|| describe(programs, trial, &together.join("\n"))));
    found
}

fn describe(programs: &[Program], trial: Trial, fault: &str) -> String {
    let (first, end) = (programs[0].seed, programs[programs.len() - 1].seed + 1);
    let seeds = if programs.len() == 1 { format!("seed {first}") } else { format!("seeds {first}..{end}") };
    format!("{seeds}, kept in {}: {fault}", trial.sandbox.keep().display())
}
