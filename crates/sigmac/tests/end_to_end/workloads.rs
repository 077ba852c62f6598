//! Each benchmark, at its small size, writes the same bytes as the C program that it is compared with.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use crate::common::{Sandbox, compare, finish, in_parallel, sigmac_in};
use crate::{folders_in, read_toml, some_builds};

#[test]
fn every_workload_equals_its_baseline_however_it_is_built() {
    in_parallel(&folders_in("benchmarks/workloads"), |folder| {
        check(folder, &read_toml(&folder.join("workload.toml"))["check"], &some_builds(folder))
    });
}

/// These take longer to build.
#[test]
fn each_further_workload_equals_its_baseline() {
    in_parallel(&folders_in("benchmarks/more-workloads"), |folder| {
        check(folder, &read_toml(&folder.join("workload.toml"))["check"], &["--verify --verify-effort 0.05"])
    });
}

pub fn check(folder: &Path, sizes: &toml::Value, builds: &[&str]) -> Result<(), String> {
    let sandbox = Sandbox::new();
    let parameters = sizes["parameters"].as_table().unwrap();
    let bytes =
        sizes["bytes_per_iteration"].as_integer().unwrap() * sizes["iterations"].as_integer().unwrap();
    let mut noise = vec![0; bytes as usize];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    sandbox.write("input", noise);
    let input = || File::open(sandbox.path("input")).unwrap();

    let mut cc = Command::new("cc");
    cc.args(parameters.iter().map(|(name, value)| format!("-D{}={value}", name.to_uppercase())));
    cc.args(["-O1", "-ffp-contract=off", "baseline.c", "-lm", "-o"]).arg(sandbox.path("baseline"));
    finish(cc.current_dir(folder)).text();
    let expected = finish(Command::new(sandbox.path("baseline")).stdin(input()));
    assert!(!expected.text().is_empty());

    builds.iter().try_for_each(|flags| {
        let mut command = sigmac_in(folder, &format!("run main.sc {flags}"));
        command.args(parameters.iter().map(|(name, value)| format!("-p{name}={value}")));
        let ran = finish(command.stdin(input()));
        let ended = if ran.status == Some(0) { Ok(()) } else { Err(ran.stderr) };
        let same = ended.and_then(|()| compare(&ran.stdout, &expected.stdout));
        same.map_err(|fault| format!("{} {flags}: {fault}", folder.display()))
    })
}

#[test]
fn a_chain_too_long_for_the_registers_runs_as_several_wavefronts() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.sc",
        "agent Smooth(float weight) {
           interface { in<float> input; out<float> output; spec { input; output }; }
           float level = 0;
           void start() exchange(input x, output y) { y = level = weight * x + (1 - weight) * level; }
         }
         agent Ramp() {
           interface { out<float> output; spec { output }; }
           int count = 0;
           void start() exchange(output y) { y = count++ % 37; }
         }
         subgraph root() { map {
           agent last = new Ramp();
           for (int i = 0; i < 150; i++) {
             agent next = new Smooth(0.99f - i / 1000.0f);
             connect(last.output, next.input);
             last = next;
           }
           agent writer = new StreamWriter<float>(\"-\", 1);
           connect(last.output, writer.input);
         } }",
    );
    let explanation = sandbox.sigmac("explain main.sc --cores 1").text();
    assert!(explanation.matches("skew,").count() > 1, "{explanation}");
    let [fused, plain] = ["--cores 1 --verify --verify-effort 0.05", "--reduce none"]
        .map(|flags| sandbox.sigmac(&format!("run main.sc {flags} -- --iterations 5000")).stdout);
    assert_eq!(plain.len(), 5000 * size_of::<f32>());
    compare(&fused, &plain).unwrap();
}
