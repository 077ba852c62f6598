//! Live parameters. Random programs with random changes are in `random_programs`.

mod receiver;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use crate::common::{Finished, Sandbox, compare, finish};

fn knobs(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", include_str!("knobs.sc"));
    sandbox.write("input", [0; 12]);
    sandbox.sigmac(&format!("build main.sc {flags}")).text();
    sandbox
}

fn program(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = Command::new(sandbox.path("program"));
    command.args(arguments.split_whitespace()).current_dir(sandbox.path("."));
    command
}

fn run(sandbox: &Sandbox, arguments: &str) -> Finished {
    finish(program(sandbox, arguments).stdin(File::open(sandbox.path("input")).unwrap()))
}

#[test]
fn a_change_holds_from_its_position() {
    let sandbox = knobs("-o program");
    let changes = "-p offset=1 --set mode=LOUD@2.5 --set offset=2@1/3 --set pair=10,20@1 --set offset=3@2 --set offset=4@2";
    assert_eq!(run(&sandbox, changes).stdout, [1, 1, 2, 2, 32, 32, 32, 32, 34, 34, 134, 134]);
    let help = run(&sandbox, "--help").text();
    assert!(
        help.contains("QUIET, LOUD, or an integer [default: QUIET]") && help.contains("[default: 0,0]"),
        "{help}"
    );
    assert!(
        sandbox.sigmac("check main.sc").text().contains("free of deadlock; figures are for the worst case")
    );
    run(&sandbox, "--set offset=1.5").fails(2, "offset takes an integer from");
    run(&sandbox, "-p pair=1").fails(2, "pair takes 2 values");

    sandbox.write(
        "lines",
        "\u{feff}offset = 1 @ 1\r\n\n# a comment\nvolume=1\roffset=x\noffset=9@-1\noffset=2@2",
    );
    let ran = run(&sandbox, "--control lines");
    assert_eq!((ran.status, &ran.stdout[..]), (Some(0), &[0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2][..]));
    let places: Vec<_> = ran.stderr.lines().map(|line| line.split(": ").nth(1).unwrap()).collect();
    assert_eq!(places, ["lines, line 4", "lines, line 5", "lines, line 6"]);
    run(&sandbox, "--control lines --control-log lines").fails(1, "are the same file");
}

#[test]
fn a_live_change_is_heard_within_two_blocks_and_replays() {
    const BLOCK: usize = 64;
    for flags in ["-o program", "-o program -DDYNAMIC"] {
        let sandbox = knobs(flags);
        sandbox.shell_output("mkfifo knobs");
        let mut command = program(&sandbox, "--control knobs --control-log log");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut output, mut heard) =
            (child.stdin.take().unwrap(), child.stdout.take().unwrap(), Vec::new());
        let mut block = [0; BLOCK];
        for turn in 1..=20u8 {
            // Each change has a writer of its own, as with `echo`.
            let lines = format!("offset={turn}\npair={turn},0\nmode={}\n", turn % 2);
            fs::write(sandbox.path("knobs"), lines).unwrap();
            for _ in 0..2 {
                input.write_all(&[0; BLOCK]).and_then(|()| output.read_exact(&mut block)).unwrap();
                heard.extend(block);
            }
            assert_eq!(block, [2 * turn + turn % 2 * 100; BLOCK], "{flags}");
        }
        drop(input);
        assert!(child.wait().unwrap().success());
        sandbox.write("input", vec![0; heard.len()]);
        assert_eq!(run(&sandbox, "--control log").stdout, heard, "{flags}");
    }
}

#[test]
fn any_thread_can_set_a_parameter_of_a_library() {
    let sandbox = knobs("--lib -o libknobs.a");
    sandbox.write("setter.c", include_str!("setter.c"));
    let printed =
        sandbox.shell_output("cc -Wall -Wextra -Werror setter.c libknobs.a -pthread -lm -o setter; ./setter");
    assert_eq!(String::from_utf8_lossy(&printed), "000 3 5 203\n");
}

#[test]
fn what_can_change_cannot_shape_the_graph() {
    let agent = |parameters: &str, rate: &str, rest: &str| {
        format!(
            "agent A({parameters}) {{ interface {{ out<int> o; spec {{ o[{rate}] }}; }} {rest} void start() exchange(o y[{rate}]) {{}} }}"
        )
    };
    let (plain, passed) = (agent("live int n", "1", ""), "new A(k);");
    let cases = [
        (agent("live int n", "n", ""), passed, "can't be used in a rate"),
        (agent("live int n", "1", "int table[n];"), passed, "can't be used in a size"),
        (plain.clone(), "if (k) new A(1);", "can't be used in `map`"),
        (plain, "new A(k + 1);", "pass it by its bare name"),
        (agent("int n", "1", ""), passed, "the parameter `n` of `A` is not live"),
        (agent("live float n", "1", ""), passed, "has the type `float`, not `int`"),
        (agent("live int *n", "1", ""), "new A(0);", "must be an integer"),
        (agent("int n", "1", "update {}"), "new A(1);", "has an `update`, but no live parameter"),
    ];
    let sandbox = Sandbox::new();
    for (agent, map, cause) in cases {
        sandbox.write("main.sc", format!("{agent}\nsubgraph root(live int k = 1) {{ map {{ {map} }} }}"));
        sandbox.sigmac("check main.sc").fails(1, cause);
    }
}

#[test]
fn the_new_words_are_still_names() {
    let sandbox = Sandbox::new();
    let source = "typedef int live;
agent A(live update, live live kept) {
  interface { out<char> o; spec { o }; }
  void start() exchange(o y) { y = update + kept; }
}
subgraph root(live n = 60) { map { agent a = new A(n, 5), w = new StreamWriter<char>(\"-\", 1); connect(a.o, w.input); } }";
    sandbox.write("main.sc", source);
    assert_eq!(sandbox.sigmac("run main.sc -- --iterations 1").text(), "A");
}

#[test]
fn a_held_token_is_stored_once() {
    const FRAME: usize = 96 * 70;
    let (sandbox, mut input) = (Sandbox::new(), vec![0; 5 * FRAME]);
    fastrand::Rng::with_seed(1).fill(&mut input);
    sandbox.write("main.sc", include_str!("held.sc"));
    sandbox.write("tuning.toml", "fuse_bytes = 4096\nbatch_bytes = 2048\ntile_bytes = 512");
    sandbox.write("input", &input);
    let ways = |(at, byte): (usize, &u8)| {
        let held = input[at / FRAME * FRAME];
        [[byte.wrapping_add(held); 5].as_slice(), &[held]].concat()
    };
    let expected = Vec::from_iter(input.iter().enumerate().flat_map(ways));
    for flags in ["--reduce none", "--cores 3 --tuning tuning.toml --verify --verify-effort 0.05 --dump dump"]
    {
        let ran = sandbox.sigmac(&format!("run main.sc {flags}"));
        compare(&ran.stdout, &expected).unwrap_or_else(|fault| panic!("{flags}: {fault}\n{}", ran.stderr));
    }
    sandbox.shell_output("grep -q '6720 by 0' dump/*");
}

#[test]
fn state_goes_on_through_a_change_and_constants_are_updated_too() {
    let sandbox = Sandbox::new();
    let source = r#"agent Phase(live int speed) {
  interface { out<char> output; spec { output }; }
  unsigned char phase, scale, step;
  map { scale = 2; }
  update { step = scale * speed; }
  void start() exchange(output y) { y = phase, phase += step; }
}
subgraph root(live int speed = 1) {
  map {
    agent join = new Join<char>(2, 1);
    chain(new Phase(speed), join.input[0]), chain(new Phase(3), join.input[1]), chain(join, new StreamWriter<char>("-", 1));
  }
}"#;
    sandbox.write("main.sc", source);
    assert_eq!(
        sandbox.sigmac("run main.sc -- --iterations 5 --set speed=5@2").stdout,
        [0, 0, 2, 6, 4, 12, 14, 18, 24, 24]
    );
}

#[test]
fn changes_keep_their_order_and_a_held_value_delays_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", include_str!("paces.sc"));
    sandbox.shell_output("mkfifo knobs");
    sandbox.sigmac("build main.sc -o program").text();
    let mut child =
        program(&sandbox, "--control knobs").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut heard = [0; 12];
    for (turn, byte) in heard.chunks_mut(1).enumerate() {
        input.write_all(&[0]).and_then(|()| output.read_exact(byte)).unwrap();
        if turn < 2 {
            fs::write(sandbox.path("knobs"), format!("value={}\n", turn + 1)).unwrap();
        }
    }
    drop(input);
    assert!(child.wait().unwrap().success());
    assert_eq!((heard[0], heard[11]), (0, 22));
}
