//! Programs that the planner and the optimiser reshape. Each gets what its `// expect:` lines say, in the dumps or the
//! explanation, and does what it does with `--reduce none`, wherever its input ends.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use crate::common::{Finished, Sandbox, compare, finish, in_parallel};
use crate::repository;

/// With these, a small frame is already too large for the cache.
const TUNING: &str = "fuse_bytes = 4096\nbatch_bytes = 2048\ntile_bytes = 512";
const LENGTHS: [usize; 7] = [0, 7, 59, 1234, 12_200, 43_200, 200_003];

fn run(sandbox: &Sandbox, program: &str) -> Finished {
    finish(Command::new(sandbox.path(program)).stdin(File::open(sandbox.path("input")).unwrap()))
}

fn check(path: &Path) -> Result<(), String> {
    let (sandbox, source) = (Sandbox::new(), fs::read_to_string(path).unwrap());
    sandbox.write("main.sc", &source);
    sandbox.write("tuning.toml", TUNING);
    let flags = "main.sc --cores 3 --tuning tuning.toml";
    sandbox.sigmac("build main.sc --reduce none -o plain").text();
    sandbox.sigmac(&format!("build {flags} --verify --verify-effort 0.05 --dump dump -o reshaped")).text();
    let dumps =
        fs::read_dir(sandbox.path("dump")).unwrap().map(|it| fs::read_to_string(it.unwrap().path()).unwrap());
    let said = dumps.collect::<String>() + &sandbox.sigmac(&format!("explain {flags}")).text();
    // A fold is named as `Agent (its instances): …`.
    let said = regex_lite::Regex::new(r" \(n\d.*\):").unwrap().replace_all(&said, ":");
    let expected = source.lines().filter_map(|line| line.strip_prefix("// expect: "));
    if let Some(missing) = { expected }.find(|text| !said.contains(text)) {
        return Err(format!("{}: nothing says `{missing}` in {}", path.display(), sandbox.keep().display()));
    }
    for length in LENGTHS {
        let mut noise = vec![0; length];
        fastrand::Rng::with_seed(length as u64).fill(&mut noise);
        sandbox.write("input", noise);
        let [plain, reshaped] = ["plain", "reshaped"].map(|program| run(&sandbox, program));
        assert!(
            matches!(plain.status, Some(0 | 1)) && (length < 40_000 || !plain.stdout.is_empty()),
            "{plain:?}"
        );
        let is_alike = (plain.status, plain.stderr.replace("plain", "reshaped"))
            == (reshaped.status, reshaped.stderr.clone());
        let outcome = if is_alike { compare(&reshaped.stdout, &plain.stdout) } else { Err(reshaped.stderr) };
        outcome.map_err(|fault| format!("{} on {length} bytes: {fault}", path.display()))?;
    }
    Ok(())
}

#[test]
fn reshaped_programs_do_what_plain_ones_do() {
    let files = fs::read_dir(repository().join("crates/sigmac/tests/reshaped")).unwrap();
    in_parallel(&files.map(|file| file.unwrap().path()).collect::<Vec<_>>(), |path| check(path));
}

#[test]
fn a_cycle_that_is_cut_short_runs_on_to_its_next_exchange() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.sc",
        r#"#include <stdio.h>
        agent Pair() {
          interface { in<char> input; out<char> output; spec { {input}; {input; output} }; }
          int before, between, after;
          char held;
          fini { fprintf(stderr, "%d %d %d", before, between, after); }
          void first() exchange(input x) { held = x; }
          void second() exchange(input x, output y) { y = x > held ? x : held; }
          void start() { before++; first(); between++; second(); after++; }
        }
        subgraph root() { map { chain(new StreamReader<char>("-", 1), new Pair(), new StreamWriter<char>("-", 1)); } }"#,
    );
    sandbox.sigmac("build main.sc -o program").text();
    for (input, output, counts) in [("a", "", "1 1 0"), ("ab", "b", "1 1 1"), ("abc", "b", "2 2 1")] {
        sandbox.write("input", input);
        let input = File::open(sandbox.path("input")).unwrap();
        let ran = finish(Command::new(sandbox.path("program")).arg("--truncate").stdin(input));
        assert_eq!((ran.text(), ran.stderr.as_str()), (output.to_owned(), counts));
    }
}

#[test]
fn a_body_that_may_fail_has_lanes_and_fails_as_it_would_have() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.sc",
        r#"#include <assert.h>
        agent Check() {
          interface { in<int> input; out<int> output; spec { input; output }; }
          void start() exchange(input x, output y) {
            assert(x != 7);
            if (x < 0) sc_fail("%d is \"%s\", by %.1f%%\\", x, "low??/", x * 0.5f);
            y = 3 * x + 1;
          }
        }
        subgraph root() { map { chain(new StreamReader<int>("-", 1), new Check(), new StreamWriter<int>("-", 1)); } }"#,
    );
    let explanation = sandbox.sigmac("explain main.sc --json").text();
    let explanation: serde_json::Value = serde_json::from_str(&explanation).unwrap();
    assert!(
        explanation["agents"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["agent"] == "Check" && it["lanes"].as_u64() > Some(1))
    );
    sandbox.sigmac("build main.sc -o program").text();
    let with = |value: i32| {
        let input = (0..1000).flat_map(|at| if at == 333 { value } else { 1 }.to_le_bytes());
        sandbox.write("input", input.collect::<Vec<_>>());
        run(&sandbox, "program")
    };
    assert_eq!(with(1).stdout, 4i32.to_le_bytes().repeat(1000));
    with(-5).fails(1, r#"Check: -5 is "low??/", by -2.5%\"#);
    let stopped = with(7);
    assert!(
        stopped.status != Some(0)
            && ["main.sc:5", "x != 7", "Check"].iter().all(|it| stopped.stderr.contains(it)),
        "{stopped:?}"
    );
}
