//! PREESM projects.

mod corpus;
mod library;
mod notation;
mod random;
mod refusals;

use serde_json::Value;

use self::notation::{edit, pi, project};
use crate::common::{Sandbox, finish, sigmac_in};
use crate::repository;

/// The output of some iterations, which must not depend on the plan.
#[track_caller]
fn output(sandbox: &Sandbox, iterations: u32) -> String {
    let [first, second] = ["--cores 3", "--reduce none --cores 1"].map(|flags| {
        sandbox.sigmac(&format!("run Algo/top.pi --verify {flags} -- --iterations {iterations}")).text()
    });
    assert_eq!(first, second);
    first.trim().to_owned()
}

fn analysis(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(&sandbox.sigmac(&format!("analyze --json {arguments}")).text()).unwrap()
}

fn scenario(sandbox: &Sandbox, body: &str) {
    sandbox.write("Archi/two.slam", include_str!("../../../../../examples/preesm/Archi/2cores.slam"));
    let files = r#"<files><algorithm url="/stale/Algo/top.pi"/><architecture url="Archi/two.slam"/></files>"#;
    sandbox.write("Scenarios/a.scenario", format!("<scenario>{files}{body}</scenario>"));
}

#[test]
fn the_example_runs() {
    let sigmac =
        |arguments: &str| finish(&mut sigmac_in(&repository().join("examples/preesm"), arguments)).text();
    let frames = ["3 3 3 0 0 0 0 0\n", "3 2 2 3 0 0 0 0\n", "0 3 2 2 3 0 0 0\n", "0 0 3 2 2 3 0 0\n"];
    assert_eq!(sigmac("run Scenarios/2cores.scenario --verify"), frames.concat());
    assert_eq!(sigmac("run Algo/motion.pi --reduce cluster --cores 4 --verify"), frames[..3].concat());
    assert_eq!(sigmac("run Scenarios/2cores.scenario -DPREESM_LOOP_SIZE=2"), frames[..2].concat());
    assert_eq!(sigmac("run Scenarios/2cores.scenario -p frames=1 -p height=2*2"), "3 3 3 0\n");
    let found: Value = serde_json::from_str(&sigmac("analyze --json Scenarios/2cores.scenario")).unwrap();
    assert_eq!((&found["cores"], &found["period"]), (&2.into(), &"1024".into()));
}

#[test]
fn a_round_buffer_keeps_the_last_tokens_of_all_its_inputs() {
    for (rate, expected) in [(2, "1 100 2 100"), (1, "100 100")] {
        let sandbox = project(&format!(
            "count a out>1; hundreds b out>1; roundbuffer r x<1 y<1 out>{rate}; show s in<{rate}
             b.out -> r.y; a.out -> r.x; r.out -> s.in"
        ));
        assert_eq!(output(&sandbox, 2), expected);
    }
}

#[test]
fn a_broadcast_output_of_rate_zero_disables_its_consumer() {
    let sandbox = project(
        "n = 0; count a out>2; broadcast b in<2 off>n on>4; show+greet never in<n; show s in<4
         a.out -> b.in; b.off -> never.in 5; b.on -> s.in",
    );
    assert_eq!(output(&sandbox, 2), "1 2 1 2 3 4 3 4");
    let found = analysis(&sandbox, "Algo/top.pi");
    assert_eq!(found["source"]["agents"], 2);
    assert_eq!(found["reduced"]["explanations"][0], "`never` is left out, as its FIFOs have the rate 0");
}

#[test]
fn a_setter_needs_no_getter() {
    let sandbox =
        project("count a out>3; hundreds h out>2; show s in<3; a.out -> s.in d 2 none; h.out -> d.set");
    assert_eq!(output(&sandbox, 2), "100 200 1 100 200 4");
}

#[test]
fn a_delay_starts_with_what_its_init_function_gives() {
    // The first delay lasts longer than an iteration, and the second is on a cycle.
    let sandbox = project(
        "count a out>2; add p in<1 before<1 out>1 after>1; hundreds h out>2; join j x<2 y<2 out>4; show s in<4
         a.out -> p.in d 3 permanent hundreds; p.after -> p.before e 1 permanent hundreds
         h.out -> j.y f 1 none count; p.out -> j.x; j.out -> s.in",
    );
    // `f` shares its counter with `a`, and fires first.
    assert_eq!(output(&sandbox, 3), "200 400 1 100 700 702 4 100 705 710 7 100");
}

#[test]
fn an_output_starts_as_zeros() {
    let sandbox = project(
        "count a out>3; mix m in<3 out>3; evens e in<3 out>3; show s in<3; a.out -> m.in; m.out -> e.in; e.out -> s.in",
    );
    assert_eq!(output(&sandbox, 2), "1026 0 1028 0 4006 0");
    // A large output is cleared unless the code is proved to fill it.
    let sandbox = project("count a out>301; hundreds h out>300; evens e in<301 out>301; mix m in<301 out>300; show s in<1; show t in<1
         a.out -> e.in; e.out -> m.in; m.out -> s.in; h.out -> t.in");
    sandbox.sigmac("build Algo/top.pi --emit-c c").text();
    let clearings = sandbox.shell_output("cat c/src/* | grep -o '__builtin_memset(sc_tokens[^;]*' | sort");
    assert_eq!(
        String::from_utf8(clearings).unwrap(),
        "__builtin_memset(sc_tokens[0], 0, 1204)\n__builtin_memset(sc_tokens[1], 0, 1204)\n"
    );
}

#[test]
fn a_rounding_mode_that_init_sets_holds_for_all_firings() {
    let sandbox = project(
        "hundreds+round_up a out>32; thirds t in<1 out>1; mix m in<32 out>1; show s in<1; a.out -> t.in; t.out -> m.in; m.out -> s.in",
    );
    let found = output(&sandbox, 20);
    assert!(found.split(' ').all(|it| found.starts_with(it)), "{found}");
    assert!(sandbox.sigmac("analyze Algo/top.pi --cores 4").text().contains("what `fesetround` sets"));
}

#[test]
fn a_wrong_annotation_spoils_no_other_copy() {
    let sandbox = project(
        "count a out>3; broadcast b in<3 out>9; spoil m in<3 out>1; show s in<3; a.out -> b.in; b.out -> m.in; m.out -> s.in",
    );
    edit(&sandbox, "Algo/top.pi", r#"kind="input""#, r#"kind="input" annotation="READ_ONLY""#);
    assert_eq!(output(&sandbox, 1), "7 7 7");
}

#[test]
fn a_value_reaches_its_function_unchanged_or_is_refused() {
    let sandbox = project("half = 1/2; small = ln(8)/ln(2); count a out>1; show s in<1; a.out -> s.in");
    let arguments = r#"<param name="half" isConfig="true"/><param name="small" isConfig="true"/>"#;
    edit(&sandbox, "Algo/top.pi", r#"<loop name="count">"#, &format!(r#"<loop name="scale">{arguments}"#));
    let head = "void scale(float half, uchar small, unsigned *out, int n)";
    edit(&sandbox, "Code/include/actors.h", "void greet", &format!("{head};\nvoid greet"));
    // That header brings the project's own `preesm.h`, and the actors' headers.
    sandbox.write("Code/include/preesm.h", "#pragma once\ntypedef unsigned char uchar;\n#define TEN 10\n");
    let body = "{ greet(); *out = half * TEN + small; }";
    sandbox.write("Code/src/scale.c", format!("#include \"preesm_gen.h\"\n{head} {body}\n"));
    assert_eq!(sandbox.sigmac("run Algo/top.pi -- --iterations 1").text(), "hello 8 ");
    for (setting, cause) in [
        ("small=256", "`small` of `a` is 256, which does not fit the `unsigned char`"),
        ("small=-1", "is -1, which does not fit"),
        ("small=2.5", "is 2.5, which does not fit"),
        ("half=10^39", "does not fit the `float`"),
    ] {
        sandbox.sigmac(&format!("check Algo/top.pi -p '{setting}'")).fails(1, cause);
    }
}

#[test]
fn a_scenario_s_value_must_fit_a_parameter() {
    let sandbox = project("size = 1; count a out>size; show s in<size; a.out -> s.in");
    for (setting, cause) in [
        (r#"parent="old" name="size" value="2""#, "there is no such graph"),
        (r#"parent="top" name="sise" value="2""#, "did you mean `size`?"),
        (r#"parent="top" name="size" Value="2""#, "`parameter` has no attribute `Value`"),
    ] {
        scenario(&sandbox, &format!("<parameterValues><parameter {setting}/></parameterValues>"));
        let finished = sandbox.sigmac("check Scenarios/a.scenario");
        finished.fails(1, cause);
        finished.fails(1, "a.scenario:1");
    }
}

#[test]
fn delays_start_afresh_as_their_level_says() {
    // Each iteration fires `outer` twice, that fires `sums` twice, and that `add` twice.
    let with = |level: &str| {
        let sandbox =
            project("count a out>8; outer.pi o in<4 out>4; show s in<8; a.out -> o.in; o.out -> s.in");
        sandbox.write(
            "Algo/outer.pi",
            pi("src in in>4; snk out out<4; sums.pi u in<2 out>2; in.in -> u.in; u.out -> out.out"),
        );
        let sums =
            "src in in>2; snk out out<2; add p in<1 before<1 out>1 after>1; in.in -> p.in; p.out -> out.out";
        sandbox.write("Algo/sums.pi", pi(&format!("{sums}; p.after -> p.before d 1 {level}")));
        output(&sandbox, 2)
    };
    assert_eq!(with("none"), "1 3 3 7 5 11 7 15 9 19 11 23 13 27 15 31");
    assert_eq!(with("local"), "1 3 6 10 5 11 18 26 9 19 30 42 13 27 42 58");
    assert_eq!(with("permanent"), "1 3 6 10 15 21 28 36 45 55 66 78 91 105 120 136");
}

#[test]
fn a_delay_is_set_and_got_through_interfaces() {
    let sandbox = project(
        "count a out>6; hundreds h out>2; sum.pi u in<3 start<1 total>1; show s in<2
         a.out -> u.in; h.out -> u.start; u.total -> s.in",
    );
    let sum = "src in in>3; src start start>1; snk total total<1; add p in<1 before<1 out>1 after>1; end e in<1
               in.in -> p.in; p.out -> e.in; p.after -> p.before d 1 none; start.start -> d.set; d.get -> total.total";
    sandbox.write("Algo/sum.pi", pi(sum));
    assert_eq!(output(&sandbox, 2), "106 215 124 233");
}

#[test]
fn an_iteration_is_the_hierarchy_s_and_not_the_flat_graph_s() {
    let sandbox = project("count a out>1; inner.pi i in<4 out>4; show s in<1; a.out -> i.in; i.out -> s.in");
    sandbox.write(
        "Algo/inner.pi",
        pi("src in in>4; snk out out<4; mix m in<1 out>1; in.in -> m.in; m.out -> out.out"),
    );
    assert_eq!(output(&sandbox, 1), "1 2 3 4");
}

#[test]
fn a_rate_is_rounded_once_with_a_warning() {
    let sandbox = project("half = 3/2; count a out>half; show s in<half*4; a.out -> s.in");
    let run = sandbox.sigmac("run Algo/top.pi -- --iterations 1");
    assert_eq!(run.text(), "1 2 3 4 5 6 ");
    assert!(
        run.stderr.contains("the rate of `a.out`, `half`, is 1.5, and is rounded to 2"),
        "{}",
        run.stderr
    );
    assert_eq!(run.stderr.matches("warning").count(), 1);
}

#[test]
fn init_is_called_once_for_each_path() {
    let sandbox = project(
        "count a out>6; leaf.pi x in<2; leaf.pi y in<2; fork f in<4 x>2 y>2; a.out -> f.in; f.x -> x.in; f.y -> y.in",
    );
    sandbox.write("Algo/leaf.pi", pi("src in in>2; show+greet s in<1; in.in -> s.in"));
    let found = output(&sandbox, 3);
    assert!(found.starts_with("hello hello 1 ") && found.matches("hello").count() == 2, "{found}");
}

#[test]
fn the_iteration_that_sets_the_stop_flag_is_the_last() {
    let sandbox =
        project("count a out>2; mix m in<1 out>1; stop_at_five s in<1; a.out -> m.in; m.out -> s.in");
    assert_eq!(output(&sandbox, 1000), "1 2 3 4 5 6");
}

#[test]
fn iterations_overlap_as_far_as_the_actors_allow() {
    let chain = |source: &str, sink: &str| {
        let sandbox = project(&format!(
            "{source} a out>1; slow_sum b in<1 out>1; slow_product c in<1 out>1; {sink} s in<1
             a.out -> b.in; b.out -> c.in; c.out -> s.in"
        ));
        let period = |cores: u32| {
            analysis(&sandbox, &format!("Algo/top.pi --cores {cores}"))["predicted"]["period"]
                .as_f64()
                .unwrap()
        };
        (period(3) < 0.7 * period(1), output(&sandbox, 7))
    };
    assert_eq!(chain("count", "show"), (true, "1 3 18 180 2700 56700 1587600".into()));
    assert_eq!(chain("count_to_four", "show"), (true, "1 3 18 180".into()));
    // The last actor may stop the program, or shares a global with the first, or may get an address from it.
    assert!(!chain("hide_address", "show_nothing").0);
    assert_eq!(chain("count", "stop_at_five"), (false, "1 3 18 180 2700 56700 1587600".into()));
    assert_eq!(chain("ticket", "show_tickets"), (false, "1 2 3 4 5 6 7".into()));
}

#[test]
fn actors_that_share_a_global_take_turns() {
    let sandbox = project(
        "ticket a out>1; peek b out>1; ticket c out>1; join j a<2 b<3 c<2 out>7; show s in<7
         a.out -> j.a; b.out -> j.b; c.out -> j.c; j.out -> s.in",
    );
    assert_eq!(output(&sandbox, 2), "1 2 2 2 2 3 4 5 6 6 6 6 7 8");
    // On one cycle they alternate, and a third waits for both.
    let sandbox = project(
        "relay a in<1 out>1 next>1; relay b in<1 out>1 next>1; ticket c out>1; join j a<2 b<2 c<1 out>5; show s in<5
         a.next -> b.in; b.next -> a.in 1; a.out -> j.a; b.out -> j.b; c.out -> j.c; j.out -> s.in",
    );
    assert_eq!(output(&sandbox, 1), "1 23 12 34 5");
}

#[test]
fn an_actor_that_is_tied_to_the_main_core_runs_on_the_main_thread() {
    let sandbox = project(
        "hundreds a out>64; where+mark_thread w in<1 out>1; show s in<64; a.out -> w.in; w.out -> s.in",
    );
    let group = |core: &str, tasks: &str| {
        format!(r#"<constraintGroup><operator name="{core}"/>{tasks}</constraintGroup>"#)
    };
    let groups = group("Core1", r#"<task name="top/w"/>"#) + &group("Core0", r#"<task name="top/a"/>"#);
    scenario(
        &sandbox,
        &format!("<constraints>{groups}</constraints><simuParams><mainCore>Core1</mainCore></simuParams>"),
    );
    let run = sandbox.sigmac("run Scenarios/a.scenario --cores 4 -- --iterations 50");
    assert_eq!(run.text(), "1 ".repeat(64 * 50));
}

#[test]
fn timings_that_match_no_actor_are_warned_of() {
    let sandbox = project("count a out>2; show s in<1; a.out -> s.in");
    let timing =
        |name: &str, time: u32| format!(r#"<timing vertexname="{name}" opname="x86" time="{time}"/>"#);
    scenario(&sandbox, &format!("<timings>{}{}</timings>", timing("top/gone", 5), timing("s", 700)));
    let warnings = sandbox.sigmac("check Scenarios/a.scenario").stderr;
    assert!(warnings.contains("`top/gone` matches no actor") && !warnings.contains("`s`"), "{warnings}");
    assert_eq!(analysis(&sandbox, "Scenarios/a.scenario")["period"], "1400");
}

#[test]
fn copies_are_shared_unless_they_are_written() {
    let with = |function: &str, size: u32, copies: u32| {
        project(&format!(
            "count a out>{size}; broadcast b in<{size} out>{size}*{copies}; {function} m in<{size} out>1; show s in<{copies}
             a.out -> b.in; b.out -> m.in; m.out -> s.in"
        ))
    };
    assert_eq!(output(&with("spoil", 100, 3), 2), "5051 5051 5051 15151 15151 15151");
    let bytes =
        analysis(&with("mix", 10_000, 500), "Algo/top.pi --cores 4")["buffers"]["bytes"].as_u64().unwrap();
    assert!((40_000..45_000).contains(&bytes), "{bytes}");
}

#[test]
fn buffers_whose_lifetimes_are_apart_share_memory() {
    let stages =
        (1..=8).map(|stage| format!("mix m{stage} in<1024 out>1024; m{}.out -> m{stage}.in;", stage - 1));
    let sandbox = project(&format!(
        "count m0 out>1024; {} mix last in<1024 out>1; show s in<1; m8.out -> last.in; last.out -> s.in",
        stages.collect::<String>()
    ));
    let hash = |first: u32| {
        (0..1024).fold(0u32, |hash, step| hash.wrapping_mul(31).wrapping_add(first.wrapping_add(step)))
    };
    let expected = [1, 1025].map(|first| (0..9).fold(first, |first, _| hash(first)).to_string());
    assert_eq!(output(&sandbox, 2), expected.join(" "));
    // On more cores its iterations overlap, and each needs buffers of its own.
    assert_eq!(analysis(&sandbox, "Algo/top.pi --cores 1")["buffers"]["bytes"], 2 * 4096 + 4);
}

#[test]
fn firings_that_reach_a_global_through_a_token_keep_their_order() {
    let notation = "give g out>1; bump b in<1 out>1; show s in<4; g.out -> b.in; b.out -> s.in";
    let sandbox = project(notation);
    sandbox.write("Algo/top.pi", pi(notation).replacen(r#"type="unsigned""#, r#"type="unsigned *""#, 1));
    assert_eq!(output(&sandbox, 2), "1 2 3 4 5 6 7 8");
    let summary = sandbox.sigmac("analyze Algo/top.pi --cores 4").text();
    assert!(summary.contains("writes `counter`"), "{summary}");
}
