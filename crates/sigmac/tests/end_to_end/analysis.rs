//! `check`, `analyze`, `graph` and `profile`.

use std::fs;

use serde_json::{Value, json};

use crate::common::Sandbox;

/// `a` and `b` each take 3 ns and share a cycle with `TOKENS` tokens; `b` fires twice for each `a`.
const RING: &str = r#"<sdf3 type="sdf"><applicationGraph name="ring"><sdf>
<actor name="a"><port name="o" type="out" rate="2"/><port name="i" type="in" rate="BACK"/></actor>
<actor name="b"><port name="o" type="out" rate="1"/><port name="i" type="in" rate="1"/></actor>
<channel name="ab" srcActor="a" srcPort="o" dstActor="b" dstPort="i" size="4"/>
<channel name="ba" srcActor="b" srcPort="o" dstActor="a" dstPort="i" initialTokens="TOKENS"/>
</sdf><sdfProperties>
<actorProperties actor="a"><processor><executionTime time="3"/></processor></actorProperties>
<actorProperties actor="b"><processor><executionTime time="3"/></processor></actorProperties>
</sdfProperties></applicationGraph></sdf3>"#;

/// `n` stateless workers, and then one that keeps state.
const FARM: &str = r#"
agent Work(int rounds) {
  interface { in<unsigned> input; out<unsigned> output; spec { input; output }; }
  void start() exchange(input x, output y) {
    y = x;
    for (int i = 0; i < rounds; i++) y = y * y + i;
  }
}
agent Differ() {
  interface { in<unsigned> input; out<unsigned> output; spec { { input }; { output } }; }
  unsigned previous, change;
  void get() exchange(input x) { change = x - previous; previous = x; }
  void put() exchange(output y) { y = change; }
  void start() { get(); put(); }
}
subgraph root(int n = 64, int rounds = 20000) {
  map {
    agent reader = new StreamReader<unsigned>("input", n), writer = new StreamWriter<unsigned>("-", n);
    agent split = new Split<unsigned>(n, 1), join = new Join<unsigned>(n, 1), differ = new Differ();
    connect(reader.output, split.input);
    for (int i = 0; i < n; i++) {
      agent work = new Work(rounds);
      connect(split.output[i], work.input);
      connect(work.output, join.input[i]);
    }
    connect(join.output, differ.input);
    connect(differ.output, writer.input);
  }
}
"#;

pub fn ring(back: u32, tokens: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ring.xml", RING.replace("BACK", &back.to_string()).replace("TOKENS", &tokens.to_string()));
    sandbox
}

pub fn farm() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", FARM);
    sandbox.write("input", (0..=255).cycle().take(64 * 4 * 20).collect::<Vec<u8>>());
    sandbox.write("times.toml", "[ns]\nWork = 1_000_000\nDiffer = [0.25, 0.25]\n");
    sandbox
}

#[track_caller]
pub fn analyze(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(&sandbox.sigmac(&format!("analyze --json {arguments}")).text()).unwrap()
}

#[test]
fn an_sdf3_graph_has_an_exact_period() {
    let found = analyze(&ring(2, 2), "ring.xml");
    assert_eq!(
        [&found["schema"], &found["consistent"], &found["live"]],
        [&json!(1), &json!(true), &json!(true)]
    );
    assert_eq!(found["period"], "9");
    assert_eq!(found["source"], json!({ "agents": 2, "system_agents": 0, "channels": 2, "firings": 3 }));
    assert_eq!(found["buffers"], json!({ "tokens": 4, "bytes": 10 }));
    assert!(found.get("reduced").is_none() && found.get("latency").is_none());
    assert_eq!(analyze(&ring(2, 8), "ring.xml --auto-concurrency")["period"], "3/2");
    assert_eq!(analyze(&ring(2, 2), "ring.xml --cores 1")["latency"], 9);
}

#[test]
fn a_misspelt_name_in_a_goal_or_a_timing_gets_a_suggestion() {
    let sandbox = farm();
    sandbox.sigmac("check main.sc --throughput raeder=1").fails(1, "did you mean `reader`?");
    sandbox.write("times.toml", "[ns]\nsplti = 3");
    sandbox.sigmac("check main.sc --timings times.toml").fails(0, "did you mean `split`?");
}

#[test]
fn a_long_latency_is_neither_capped_nor_rounded() {
    let sandbox = Sandbox::new();
    let latency = |time: u64, flags: &str| {
        let times = RING.replace("time=\"3\"", &format!("time=\"{time}\""));
        sandbox
            .write("ring.xml", times.replace("\"2\"", "\"4\"").replace("BACK", "4").replace("TOKENS", "4"));
        analyze(&sandbox, &format!("ring.xml --cores 1 {flags}"))["latency"].clone()
    };
    for flags in ["", "--reduce none", "--reduce merge", "--reduce pattern"] {
        assert_eq!(latency((1 << 60) + 1, flags), (5u64 << 60) + 5);
        assert_eq!(latency(1 << 62, flags), 5.0 * 2f64.powi(62));
    }
    sandbox.sigmac("analyze ring.xml --reduce cluster --level 2").fails(1, "too long");
}

#[test]
fn a_faulty_graph_still_gets_its_object() {
    for (sandbox, consistent, cause) in [(ring(3, 9), false, "consistent"), (ring(2, 1), true, "deadlock")] {
        sandbox.sigmac("check ring.xml").fails(1, cause);
        let ran = sandbox.sigmac("analyze --json ring.xml");
        ran.fails(1, "ring.xml:");
        let found: Value = serde_json::from_slice(&ran.stdout).unwrap();
        assert_eq!(
            [&found["consistent"], &found["live"], &found["period"]],
            [&json!(consistent), &json!(false), &Value::Null]
        );
    }
    ring(2, 2).sigmac("run ring.xml").fails(1, "no code");
}

#[test]
fn the_sized_export_has_the_period_of_its_buffers() {
    let sandbox = ring(2, 6);
    for (aim, period) in [("min", "9"), ("throughput", "6")] {
        assert_eq!(analyze(&sandbox, &format!("ring.xml --buffers {aim}"))["buffers"]["period"], period);
        sandbox.sigmac(&format!("graph ring.xml --sized --buffers {aim} -o sized.xml")).text();
        assert_eq!(analyze(&sandbox, "sized.xml --auto-concurrency")["period"], period);
    }
    let curve = analyze(&sandbox, "ring.xml --trade-off");
    let periods: Vec<_> =
        curve["trade_off"].as_array().unwrap().iter().map(|point| &point["period"]).collect();
    assert_eq!(periods, ["9", "6"]);
    sandbox.sigmac("graph ring.xml -o ring.xml").fails(1, "also an input");
}

#[test]
fn a_goal_is_met_or_blamed() {
    let sandbox = ring(2, 6);
    sandbox.sigmac("check ring.xml --throughput b=3e8").text();
    sandbox.sigmac("check ring.xml --throughput 3e8").fails(1, "`b` is too slow");
    sandbox.sigmac("check ring.xml --throughput c=1").fails(1, "`c`");
}

#[test]
fn a_program_is_analysed_with_its_timings() {
    let sandbox = farm();
    let found = analyze(&sandbox, "main.sc --timings times.toml --reduce merge --cores 64 --throughput 100");
    assert_eq!(found["source"], json!({ "agents": 65, "system_agents": 4, "channels": 131, "firings": 192 }));
    assert_eq!(
        [&found["period"], &found["estimated"], &found["reduced"]["agents"]],
        [&json!("1000000"), &json!(false), &json!(7 + 1)]
    );
    sandbox.write("stray.toml", "[ns]\nWrok = 1\n");
    sandbox.sigmac("check main.sc --timings stray.toml").fails(0, "stray.toml:2");
}

#[test]
fn a_build_is_judged_on_its_cores() {
    let sandbox = farm();
    sandbox
        .sigmac("build main.sc -o program --timings times.toml --throughput 100 --cores 2")
        .fails(1, "can't be met");
    assert!(!sandbox.path("program").exists());
    sandbox.sigmac("build main.sc -o program --timings times.toml --throughput 20 --cores 2").text();
}

#[test]
fn the_summary_stays_short_and_says_what_is_estimated() {
    let summary = farm().sigmac("analyze main.sc -p n=5000").text();
    assert!(
        summary.lines().count() < 40 && summary.contains("work × 5,000") && summary.contains("estimated"),
        "{summary}"
    );
}

#[test]
fn the_reduced_graph_is_drawn() {
    let sandbox = farm();
    for (stage, workers) in [("source", 64), ("reduced", 6)] {
        sandbox
            .sigmac(&format!(
                "graph main.sc --reduce pattern --cores 7 --ratio 1 --stage {stage} -o graph.dot"
            ))
            .text();
        assert_eq!(
            fs::read_to_string(sandbox.path("graph.dot")).unwrap().matches("\\nWork\"").count(),
            workers
        );
    }
}

#[test]
fn a_profile_times_every_agent() {
    let sandbox = farm();
    let output = sandbox.sigmac("profile main.sc -o measured.toml").text();
    assert_eq!(output, sandbox.sigmac("run main.sc").text());
    let times = &crate::read_toml(&sandbox.path("measured.toml"))["ns"];
    assert_eq!(times.as_table().unwrap().keys().collect::<Vec<_>>(), ["Differ", "Work"]);
    assert_eq!(times["Differ"].as_array().unwrap().len(), 2);
    assert_eq!(analyze(&sandbox, "main.sc --timings measured.toml")["estimated"], false);
    sandbox.sigmac("profile main.sc -o none.toml -- --iterations 0").fails(1, "nothing was measured");
}

/// Sends each byte through one of two branches, which move fixed amounts unless `SPEC` is `dynamic`.
const CHOICE: &str = r#"
agent Pass() {
  interface { in<char> input; out<char> output; spec SPEC; }
  void start() exchange(input x, output y) { y = x; }
}
subgraph root() {
  map {
    agent data = new StreamReader<char>("-", 1), control = new StreamReader<int>("control", 1);
    agent dup = new Dup<int>(2, 1), select = new Select<char>(2, 1), merge = new Merge<char>(2, 1);
    agent writer = new StreamWriter<char>("-", 1);
    connect(control.output, dup.input);
    connect(dup.output[0], select.control);
    connect(dup.output[1], merge.control);
    connect(data.output, select.input);
    for (int i = 0; i < 2; i++) {
      agent pass = new Pass();
      connect(select.output[i], pass.input);
      connect(pass.output, merge.input[i]);
    }
    connect(merge.output, writer.input);
  }
}
"#;

pub fn choice(spec: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", CHOICE.replace("SPEC", spec));
    sandbox
}

#[test]
fn a_dynamic_graph_has_no_period() {
    let sandbox = choice("dynamic");
    let found = analyze(&sandbox, "main.sc");
    assert_eq!(
        [&found["dynamic"], &found["period"], &found["predicted"]],
        [&json!(true), &Value::Null, &Value::Null]
    );
    assert!(sandbox.sigmac("analyze main.sc").text().contains("no period"));
    for command in [
        "check --throughput 1",
        "analyze --buffers min",
        "analyze --trade-off",
        "graph -o g.xml",
        "graph --sized -o g.dot",
    ] {
        sandbox.sigmac(&format!("{command} main.sc")).fails(1, "needs a static graph");
    }
    sandbox.sigmac("check main.sc --reduce merge --verify").fails(0, "gets --reduce auto");
}

#[test]
fn a_choice_is_analysed_for_its_worst_case() {
    let found = analyze(&choice("{ input; output }"), "main.sc");
    assert!(
        found["dynamic"] == false && found["worst_case"] == true && found["period"].is_string(),
        "{found}"
    );
}

#[test]
fn a_choice_is_static_only_if_both_ends_get_the_same_control() {
    let second_dup = "agent more = new Dup<int>(1, 1); connect(dup.output[1], more.input);
        connect(more.output[0], merge.control); preload(select.control, 2, (int[]){1, 0});
        preload(merge.control, 1, (int[]){1});";
    for (wiring, flags, is_dynamic) in [
        (format!("{second_dup} preload(more.input, 1, 0);"), "--tap merge.control=seen", false),
        (format!("{second_dup} preload(more.input, 1, (int[]){{1}});"), "", true),
        (second_dup.to_owned(), "", true),
    ] {
        let sandbox = Sandbox::new();
        let text = CHOICE.replace("SPEC", "{ input; output }");
        sandbox.write("main.sc", text.replace("connect(dup.output[1], merge.control);", &wiring));
        let verdict = sandbox.sigmac(&format!("check main.sc {flags}")).text();
        assert_eq!(verdict.contains("dynamic"), is_dynamic, "{wiring}: {verdict}");
    }
}

#[test]
fn sizes_that_make_an_iteration_huge_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.sc",
        r#"agent Resize(int from, int to) {
          interface { in<char> input; out<char> output; spec { input[from]; output[to] }; }
          void start() exchange(input x[from], output y[to]) { for (int i = 0; i < to; i++) y[i] = x[i]; }
        }
        subgraph root(int w, int h) { map {
          agent halve = new Resize(w * h, (w / 2) * (h / 2)), pixel = new Resize(1, 1);
          agent writer = new StreamWriter<char>("-", w * h / 4);
          chain(new StreamReader<char>("-", w * h), halve, pixel, writer);
        } }"#,
    );
    let blame = "6.69 GiB: `halve.output` writes 518,400 tokens a cycle, but `writer.input` reads 519,150";
    sandbox.sigmac("check main.sc -p w=1921 -p h=1081").fails(0, blame);
    assert_eq!(sandbox.sigmac("check main.sc -p w=15360 -p h=8640").stderr, "");
}

/// Three long bodies with state, which `goto` keeps from being inlined, on a cycle that holds a quarter of an iteration.
const LONG_CALLS: &str = r#"
#include <stddef.h>
agent Stir() {
  interface { in<unsigned> input; out<unsigned> output; spec { input; output }; }
  unsigned state;
  void start() exchange(input x, output y) {
    for (int i = 0; i < 20000; i++) state = state * state + x;
    if (state != 7) goto done;
    state++;
  done:
    y = state;
  }
}
agent Add() {
  interface { in<unsigned> input, back; out<unsigned> output, forth; spec { input; back; output; forth }; }
  void start() exchange(input a, back b, output c, forth d) { c = d = a + b; }
}
subgraph root() {
  map {
    agent reader = new StreamReader<unsigned>("-", 256), writer = new StreamWriter<unsigned>("-", 256);
    agent add = new Add(), first = new Stir(), second = new Stir(), third = new Stir();
    connect(reader.output, add.input);
    connect(add.output, writer.input);
    chain(add.forth, first, second, third, add.back);
    preload(add.back, 64, NULL);
  }
}
"#;

#[test]
fn long_calls_on_a_cycle_shorter_than_an_iteration_use_several_cores() {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", LONG_CALLS);
    let tasks = |cores| analyze(&sandbox, &format!("main.sc --cores {cores}"))["reduced"]["tasks"].clone();
    assert_eq!((tasks(1), tasks(4)), (json!(3), json!(6)));
}
