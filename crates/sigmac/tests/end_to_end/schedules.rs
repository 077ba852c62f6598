//! The optimiser's choices: `explain`, schedules in a tuning file, and those of the workloads.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::common::{Sandbox, finish, in_parallel, sigmac_in};
use crate::{folders_in, read_toml, repository};

const PROGRAM: &str = "#include <math.h>
    agent Scale() {
      interface { in<int> input; out<float> output; spec { input; output }; }
      void start() exchange(input x, output y) { y = 0.001f * x; }
    }
    agent Square() {
      interface { in<float> input; out<float> output; spec { input; output }; }
      void start() exchange(input x, output y) { y = x * x; }
    }
    agent Sine() {
      interface { in<float> input window(1); out<float> output; spec { input; output }; }
      void start() exchange(input x[1], output y) { y = sinf(x[0]) + sinf(x[1]); }
    }
    agent Smooth() {
      interface { in<float> input window(1); out<float> output; spec { input; output }; }
      float level = 0;
      void start() exchange(input x[1], output y) { y = level = x[0] + 0.5f * level; }
    }
    agent Jump() {
      interface { in<float> input; out<float> output; spec { input; output }; }
      void start() exchange(input x, output y) { if (x > 1) goto end; y = x; end:; }
    }
    agent Count() {
      interface { out<int> output; spec { output }; }
      int count = 0;
      void start() exchange(output y) { if (count == 1000) sc_end(); y = count++; }
    }
    subgraph root() { map {
      agent scale = new Scale(), square = new Square(), sine = new Sine(), smooth = new Smooth(), jump = new Jump();
      chain(new Count(), scale, square, sine, smooth, jump, new StreamWriter<float>(\"-\", 1));
    } }";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", PROGRAM);
    sandbox
}

fn explain(sandbox: &Sandbox, flags: &str) -> Value {
    serde_json::from_str(&sandbox.sigmac(&format!("explain main.sc --json --cores 1 {flags}")).text())
        .unwrap()
}

fn agent<'a>(explanation: &'a Value, name: &str) -> &'a Value {
    explanation["agents"].as_array().unwrap().iter().find(|agent| agent["name"] == name).unwrap()
}

fn nests(explanation: &Value) -> impl Iterator<Item = &Value> {
    let sweeps =
        explanation["tasks"].as_array().unwrap().iter().flat_map(|task| task["sweeps"].as_array().unwrap());
    sweeps.map(|sweep| &sweep["nest"]).filter(|nest| !nest.is_null())
}

#[test]
fn each_agent_is_told_what_it_got_and_why_not_more() {
    let (sandbox, flags) = (sandbox(), "");
    let explanation = explain(&sandbox, flags);
    let why = |name: &str, aspect: &str| {
        let limits = agent(&explanation, name)["limits"].as_array().unwrap();
        limits
            .iter()
            .find(|limit| limit["aspect"] == aspect)
            .map_or("", |limit| limit["why"].as_str().unwrap())
    };
    let square = agent(&explanation, "square");
    assert_eq!((&square["line"], &square["fused_with"][0]), (&6.into(), &"scale".into()));
    assert!(square["lanes"].as_u64().unwrap() > 1 && why("square", "lanes").is_empty());
    assert!(why("sine", "fusion").contains("`square`: it reads a window"));
    // Whether or not the loop around its calls has lanes.
    assert_eq!(agent(&explanation, "sine")["lanes"], 1);
    assert!(!why("sine", "lanes").is_empty());
    assert!(why("smooth", "lanes").contains("`level`"), "{}", why("smooth", "lanes"));
    assert!(why("smooth", "cores").contains("keeps state in `level` (main.sc:17)"));
    assert!(why("jump", "lanes").contains("`goto`") && why("jump", "lanes").contains("main.sc:21"));
    assert!(agent(&explanation, "sine")["share"].as_f64() > square["share"].as_f64());

    let tasks = explanation["tasks"].as_array().unwrap();
    assert!((tasks.iter().map(|task| task["share"].as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-9);
    let text = sandbox.sigmac("explain main.sc --cores 1").text();
    assert!(text.contains("main.sc:6: Square `square`") && text.contains("help: "), "{text}");
    assert_eq!(text.lines().filter(|line| line.starts_with("task ")).count(), tasks.len());
    sandbox.sigmac("report main.sc --cores 1 -o report.html").text();
    assert!(
        fs::read_to_string(sandbox.path("report.html")).unwrap().contains("so a buffer lies between them")
    );
}

#[test]
fn a_tuning_file_overrides_a_schedule_and_changes_no_output() {
    let sandbox = sandbox();
    let expected = sandbox.sigmac("run main.sc --cores 1").stdout;
    let run = |schedule: &str| {
        sandbox.write("tuning.toml", format!("version = 2\n[[schedule]]\n{schedule}"));
        let ran = sandbox.sigmac("run main.sc --cores 1 --tuning tuning.toml");
        assert!(ran.status == Some(0) && ran.stdout == expected && expected.len() == 4000, "{}", ran.stderr);
        (explain(&sandbox, "--tuning tuning.toml"), ran.stderr)
    };
    let (pinned, said) = run("nest = 'Scale, Square'\nrewrites = 'promote'\nloops = 'step: 2 lanes'");
    assert_eq!((&agent(&pinned, "square")["lanes"], &*said), (&2.into(), ""));
    let (plain, _) = run("rewrites = 'plain'");
    assert_eq!(agent(&plain, "square")["lanes"], 1);
    assert!(nests(&plain).any(|nest| nest["name"] == "Smooth" && nest["rewrites"] == "plain"));
    assert!(run("nest = 'Scales'\nrewrites = 'plain'").1.contains("`Scales`, which is no nest"));
    let (_, said) = run("nest = 'Smooth'\nrewrites = 'promote'\nloops = 'step: 4 lanes'");
    assert!(said.contains("`step: 4 lanes` can't be followed in `Smooth`"), "{said}");
}

#[test]
fn a_long_switch_is_left_to_the_c_compiler() {
    let sandbox = Sandbox::new();
    let cases: String = (0..1400).map(|case| format!("case {case}: y = x * {case} + 1; break;\n")).collect();
    let streams = r#"chain(new StreamReader<int>("-", 1), new Choose(), new StreamWriter<int>("-", 1));"#;
    sandbox.write(
        "main.sc",
        format!(
            "agent Choose() {{
               interface {{ in<int> input; out<int> output; spec {{ input; output }}; }}
               void start() exchange(input x, output y) {{ switch (x) {{ {cases} }} }}
             }}
             subgraph root() {{ map {{ {streams} }} }}"
        ),
    );
    assert!(sandbox.sigmac("explain main.sc").text().contains("has a `switch` of more than 48 cases"));
}

/// Each task, and the schedule of each of its nests.
fn schedules_of(folder: &Path) -> String {
    let mut command = sigmac_in(folder, "explain main.sc --json --cores 2 --cflags -march=x86-64-v3");
    let sizes = &read_toml(&folder.join("workload.toml"))["timing"];
    command.args(
        sizes["parameters"].as_table().unwrap().iter().map(|(name, value)| format!("-p{name}={value}")),
    );
    let explanation: Value = serde_json::from_str(&finish(&mut command).text()).unwrap();
    let (mut text, word) = (String::new(), |value: &Value| value.as_str().unwrap_or("tables").to_owned());
    for task in explanation["tasks"].as_array().unwrap() {
        writeln!(text, "{} {}", word(&task["kind"]), word(&task["name"])).unwrap();
        for sweep in task["sweeps"].as_array().unwrap() {
            let nest = &sweep["nest"];
            writeln!(text, "  {}: {}", word(&sweep["agents"]), word(&nest["rewrites"])).unwrap();
            nest["loops"].as_str().into_iter().for_each(|loops| writeln!(text, "    {loops}").unwrap());
        }
    }
    text
}

/// The maps are compiled for the target too, and so must run on this processor.
#[cfg(target_arch = "x86_64")]
#[test]
fn the_workloads_keep_their_schedules() {
    if !is_x86_feature_detected!("avx2") {
        assert!(std::env::var_os("CI").is_none(), "this processor lacks AVX2");
        return std::io::Write::write_all(&mut std::io::stderr(), b"skipped: this processor lacks AVX2\n")
            .unwrap();
    }
    in_parallel(&["benchmarks/workloads", "benchmarks/more-workloads"].map(folders_in).concat(), |folder| {
        let name = Path::new(folder.file_name().unwrap()).with_extension("txt");
        let (path, found) =
            (repository().join("crates/sigmac/tests/schedules").join(name), schedules_of(folder));
        if std::env::var_os("SIGMAC_UPDATE").is_some() {
            fs::write(&path, &found).unwrap();
        }
        let is_kept = fs::read_to_string(&path).is_ok_and(|expected| expected == found);
        is_kept.then_some(()).ok_or(format!("{} would now be\n{found}", path.display()))
    });
}
