//! `--limit`. The front end's own tests stop maps without end, and PREESM's try its hierarchies.

use crate::common::Sandbox;

#[test]
fn a_graph_may_be_just_at_its_limits_in_any_format() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.sc",
        "subgraph root() { map { agent dup = new Dup<int>(2, 7); chain(new StreamReader<int>(\"-\", 1), dup);
           for (int i = 0; i < 2; i++) chain(dup.output[i], new Sink<int>(1)); } }",
    );
    sandbox.sigmac("graph main.sc -o main.xml").text();
    // In SDF3, each actor has a self-loop too.
    for (input, links) in [("main.sc", 3), ("main.xml", 7)] {
        let check = |limits: &str| sandbox.sigmac(&format!("check {input} {limits}"));
        check(&format!("--limit instances=1 --limit instances=4 --limit links={links} --limit rate=7"))
            .text();
        for (limit, cause) in [
            ("instances=3", "more than 3 instances"),
            ("links=2", "more than 2 links"),
            ("rate=6", "`--limit rate=24`"),
        ] {
            let refused = check(&format!("--limit {limit}"));
            refused.fails(1, cause);
            refused.fails(1, &format!("{input}:"));
        }
    }
    sandbox.sigmac("check main.xml --limit depth=3").fails(2, "the names are instances, links");
}

#[test]
fn a_program_s_memory_is_limited() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.sc",
        "subgraph root(long n) { map { agent reader = new StreamReader<int>(\"-\", 1); preload(reader.output, n, 0);
           chain(reader, new StreamWriter<int>(\"-\", 1)); } }",
    );
    let refused = sandbox.sigmac("build main.sc -p n=0x800000000 -o program");
    for phrase in ["more than 64GiB of memory", "main.sc:2", "after `reader.output`, takes 128 GiB"] {
        refused.fails(1, phrase);
    }
    assert!(!sandbox.path("program").exists());
    sandbox.sigmac("analyze main.sc -p n=0x800000000 --limit program-memory=256GiB").text();
    sandbox.sigmac("run main.sc -p n=0x800000 --limit program-memory=32MiB").fails(1, "more than 32MiB");
}

#[test]
fn the_maps_and_their_children_end_with_the_compiler() {
    let sandbox = Sandbox::new();
    // All of them inherit the pipe, so it ends when the last one does.
    sandbox.write(
        "main.sc",
        "#include <stdio.h>\n#include <stdlib.h>\nsubgraph root() { map { fopen(\"alive\", \"w\");
           for (;;) system(\"(sleep 1000 & echo started >alive; sleep 1000); true\"); } }",
    );
    sandbox.shell_output("mkfifo alive");
    let mut compiler = crate::common::sigmac_in(&sandbox.path(""), "check main.sc").spawn().unwrap();
    let script = format!("{{ read word; kill -9 {}; echo $word; cat; }} <alive", compiler.id());
    assert_eq!(sandbox.shell_output(&script), b"started\n");
    compiler.wait().unwrap();
}
