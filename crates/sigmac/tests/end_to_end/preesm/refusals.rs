//! Projects at fault get a message that names the cause and the place.

use super::notation::{edit, pi, project};

#[test]
fn faulty_graphs_are_refused() {
    for (top, cause) in [
        ("count a out>1; add p in<1 before<1; a.out -> p.in", "the input `before` of `p` is not connected"),
        ("mix a in<2 out>2; mix b in<2 out>2; a.out -> b.in; b.out -> a.in 1", "deadlock"),
        ("mix a in<1 out>2; mix b in<1 out>1; a.out -> b.in; b.out -> a.in 9", "inconsistent"),
        ("absent.pi x", "cannot find the subgraph of `x`, `Algo/absent.pi`"),
        ("top.pi again", "includes itself, through `again`"),
        ("back.pi there", "includes itself, through `there/home`"),
        ("count a out>0; show s in<1; a.out -> s.in", "`a.out` has the rate 0, and `s.in` has the rate 1"),
        (
            "count a out>1; fork f in<1 x>2; show s in<1; a.out -> f.in; f.x -> s.in",
            "`f` takes 1 tokens, and can't give 2",
        ),
        ("count a out>1; leaf.pi x in<3; a.out -> x.in", "has the rate 2 inside, and 3 outside"),
        ("fork f in<width out>1; f.out -> f.in 1", "no dependency gives `width` to `f`"),
        ("fork f in<1/0 out>1; f.out -> f.in 1", "must be from 0 to 2^40"),
        (
            "count a out>1; broadcast b in<1 x>2^39; show s in<1; a.out -> b.in; b.x -> s.in",
            "unfolds to more than",
        ),
        (
            "count a out>1; hundreds h out>1; show s in<1; a.out -> s.in d 1 local; h.out -> d.set",
            "must be `none`",
        ),
    ] {
        let sandbox = project(top);
        sandbox.write("Algo/leaf.pi", pi("src in in>2; show s in<1; in.in -> s.in"));
        sandbox.write("Algo/back.pi", pi("top.pi home"));
        let finished = sandbox.sigmac("check Algo/top.pi");
        finished.fails(1, cause);
        finished.fails(1, ".pi:");
    }
}

#[test]
fn what_would_be_dropped_in_silence_is_refused() {
    for (from, to, cause) in [
        (r#"key="delay""#, r#"key="dealy""#, "unknown key `dealy`"),
        (r#"<data key="delay">d</data>"#, "", "the delay `d` is on no FIFO"),
        ("level=", "Level=", "`node` has no attribute `Level`"),
        (r#"<init name="greet""#, r#"<innit name="greet""#, "`node` has no element `innit`"),
        (r#"name="size" isConfig="true""#, r#"name="size""#, "must take one buffer"),
        (r#"target="x" targetport="n""#, r#"target="x" targetport="old""#, "`x` is given `old`"),
        (
            r#"<loop name="forget">"#,
            r#"<data key="memoryScript">a.bsh</data><loop name="forget">"#,
            "never writes",
        ),
    ] {
        let sandbox = project(
            "n = 1; count+greet a out>2; forget f in<2 out>2; leaf.pi x in<2; a.out -> f.in d 1 none hundreds; f.out -> x.in",
        );
        let leaf = pi("src in in>2; show s in<1; in.in -> s.in");
        sandbox
            .write("Algo/leaf.pi", leaf.replace("<graph>", r#"<graph><node id="n" kind="cfg_in_iface"/>"#));
        edit(&sandbox, "Algo/top.pi", from, to);
        let finished = sandbox.sigmac("build Algo/top.pi -o program");
        finished.fails(1, cause);
        finished.fails(1, "top.pi:");
    }
}

#[test]
fn a_hierarchy_is_held_to_the_limits() {
    let sandbox = project("count a out>6; middle.pi x in<6; a.out -> x.in");
    sandbox.write("Algo/middle.pi", pi("src in in>6; leaf.pi y in<6; in.in -> y.in"));
    sandbox.write("Algo/leaf.pi", pi("src in in>6; show s in<1; in.in -> s.in"));
    sandbox.sigmac("check Algo/top.pi --limit nesting=2 --limit rate=6").text();
    for (limit, cause) in
        [("nesting=1", "more than 1 deep"), ("rate=5", "more than 5 tokens"), ("instances=1", "unfolds")]
    {
        sandbox.sigmac(&format!("check Algo/top.pi --limit {limit}")).fails(1, cause);
    }
}

#[test]
fn a_parameter_that_is_set_at_run_time_is_refused() {
    let sandbox = project("inner.pi i");
    let actor = r#"<node id="knob" kind="actor"><port kind="cfg_output" name="size"/></node>"#;
    sandbox.write("Algo/inner.pi", format!("<graphml><graph>{actor}</graph></graphml>"));
    sandbox
        .sigmac("check Algo/top.pi")
        .fails(1, "`top/i/knob` sets a parameter at run time, through its port `size`");
}

#[test]
fn a_graph_whose_code_is_at_fault_can_still_be_analysed() {
    let sandbox = project("n = 1; count a out>n; show s in<1; a.out -> s.in");
    sandbox.sigmac("check Algo/top.pi -p m=2").fails(1, "-p names `m`, which is no parameter of `top`");
    sandbox.write("Code/src/display.c", "#include <no_such_library.h>\n");
    sandbox.sigmac("run Algo/top.pi").fails(1, "no_such_library.h");
    let checked = sandbox.sigmac("check Algo/top.pi");
    assert!(checked.text().contains("free of deadlock") && checked.stderr.contains("without its code"));
}
