//! What a built program needs of its machine: stacks, a processor, standard streams and large files.

use std::fs::{self, File};
use std::process::Command;

use crate::common::{Finished, Sandbox, finish, is_installed, sigmac_in};
use crate::mpi;

const DEEP: &str = include_str!("deep.sc");
const OVERFLOW: &str = "deep crashed: stack overflow";
const CALLER: &str = "cc caller.c libgraph.a -pthread -lm -o caller";

fn bytes(words: &[i32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

struct Project(Sandbox);

impl Project {
    fn new(source: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("main.sc", source);
        sandbox.write("caller.c", include_str!("caller.c"));
        Self(sandbox)
    }

    fn build(&self, compiler: Option<&str>, arguments: &str) {
        let mut command = sigmac_in(&self.0.path("."), &format!("build main.sc {arguments}"));
        finish(command.envs(compiler.map(|it| ("CC", it)))).text();
    }

    /// A shell's command, with the words as its standard input. It may call `$SIGMAC`.
    fn run(&self, line: &str, words: &[i32]) -> Finished {
        self.0.write("input", bytes(words));
        let (mut shell, sigmac) = (Command::new("bash"), sigmac_in(&self.0.path("."), ""));
        shell.args(["-c", &format!("ulimit -c 0; {line}")]).current_dir(self.0.path("."));
        shell.envs(sigmac.get_envs().filter_map(|(name, value)| Some((name, value?))));
        finish(shell.env("SIGMAC", sigmac.get_program()).stdin(File::open(self.0.path("input")).unwrap()))
    }

    #[track_caller]
    fn expect(&self, line: &str, words: &[i32], expected: &[i32]) {
        let ran = self.run(line, words);
        assert_eq!((ran.status, ran.stdout), (Some(0), bytes(expected)), "{line}: {}", ran.stderr);
    }

    #[track_caller]
    fn expect_overflows(&self, line: &str) {
        (1..=4).for_each(|order| self.run(line, &[0, order]).fails(1, OVERFLOW));
    }
}

#[test]
fn a_nested_function_can_be_called_through_a_pointer() {
    if !is_installed("gcc") {
        return;
    }
    let project = Project::new(
        r#"agent A() {
          interface { in<int> input; out<int> output; spec { input; output }; }
          void start() exchange(input x, output y) { 
            int more(int n, int by[][n]) { return x + by[1][0]; }
            int (*volatile f)(int, int[][1]) = more;
            y = f(1, (int[][1]){ { 0 }, { 2 } });
          }
        }
        subgraph root() { map { chain(new StreamReader<int>("-", 1), new A(), new StreamWriter<int>("-", 1)); } }"#,
    );
    project.build(Some("gcc"), "-o program");
    project.expect("./program", &[1, 5], &[3, 7]);
}

#[test]
fn every_overflow_is_reported_and_a_large_frame_is_none() {
    let project = Project::new(DEEP);
    for flags in ["--cores 3", "--cores 3 -DDYNAMIC"] {
        project.build(None, &format!("-o program {flags}"));
        for line in ["./program", "ulimit -s 256; ./program --threads 1"] {
            project.expect(line, &[0, 5], &[0, 5]);
            project.expect_overflows(line);
        }
    }
    for stage in ["IN_INIT", "IN_FINI"] {
        project.expect(&format!("{stage}=5 ./program"), &[], &[]);
        project.run(&format!("{stage}=2 ./program"), &[]).fails(1, OVERFLOW);
    }
    project.expect("ulimit -v 400000; ./program", &[0], &[0]);
    project.expect("ulimit -s 500000; ./program", &[1], &[1]);
    for flags in ["", "-DDYNAMIC --stack 4K"] {
        project.build(None, &format!("-o program --backend single {flags}"));
        project.expect_overflows("./program");
    }
}

#[test]
fn more_agents_than_mappings_are_suspended_and_guarded() {
    let project = Project::new(DEEP);
    project.build(None, "-o program -DDYNAMIC -p before=34000");
    project.expect("./program", &[5], &[5]);
    project.run("./program", &[2]).fails(1, OVERFLOW);
}

#[test]
fn a_local_that_a_nest_can_hold_fits_under_every_method() {
    let project = Project::new(include_str!("frame.sc"));
    let mut commands =
        vec!["run", "run --reduce none", "run --reduce none --backend single", "profile -o times"];
    commands.extend(
        mpi::is_installed().then_some("run --reduce none --backend mpi --clusters 2 --cores 1 --spread"),
    );
    for command in commands {
        project.expect(&format!("\"$SIGMAC\" {command} main.sc"), &[3, 7000, 5, 5], &[0, 1]);
    }
}

#[test]
fn a_library_brings_its_own_stacks_and_checks_its_processor() {
    let project = Project::new(DEEP);
    project.build(None, "--lib -o libgraph.a");
    project.run(CALLER, &[]).text();
    project.expect("IN_INIT=5 IN_FINI=5 ./caller", &[0, 5], &[0, 5]);
    project.run("./caller; exit $?", &[2]).fails(128 + libc::SIGSEGV, "");
    if has_an_older_processor() {
        project.run("qemu-x86_64 -cpu qemu64 caller", &[0]).fails(1, "built for a newer processor");
    }
}

fn has_an_older_processor() -> bool {
    cfg!(target_arch = "x86_64") && is_installed("qemu-x86_64")
}

#[test]
fn a_program_for_a_newer_processor_says_so() {
    if !has_an_older_processor() {
        return;
    }
    let project = Project::new(DEEP);
    let ranks = mpi::is_installed().then_some("--backend mpi --clusters 2 --cores 1 --spread");
    for flags in ranks.into_iter().chain([""]) {
        project.build(None, &format!("-o program {flags}"));
        project.run("qemu-x86_64 -cpu qemu64 program", &[0]).fails(1, "this one lacks SSSE3");
    }
    project.run("qemu-x86_64 -cpu Nehalem program", &[0]).fails(1, "this one lacks AVX;");
}

#[test]
fn a_closed_standard_stream_takes_no_file_and_swallows_no_data() {
    let project = Project::new(&DEEP.replace(r#"Writer<int>("-""#, r#"Writer<int>("result""#));
    project.build(None, "-o program");
    for program in ["./program", "\"$SIGMAC\" run main.sc --"] {
        // The last byte is lost, which is an error.
        for closed in ["2>&-", ">&- 2>&-"] {
            project.expect(&format!("head -c 5 | {program} {closed} || cat result"), &[7, 8], &[7]);
        }
        for (rest, cause) in [
            ("<&-", "cannot read standard input"),
            ("--stream -=/dev/stdin <&-", "cannot open /dev/stdin"),
            ("--stream result=- >&-", "cannot write standard output"),
            ("--stream result=/dev/stdout >&-", "cannot open /dev/stdout"),
            ("--help >&-", "cannot write standard output"),
        ] {
            project.run(&format!("{program} {rest}"), &[9]).fails(1, cause);
            assert_eq!(fs::read(project.0.path("result")).unwrap(), bytes(&[7]));
        }
    }
    project.run("\"$SIGMAC\" analyze main.sc >&-", &[]).fails(1, "cannot write to standard output");
    project.expect("chmod 600 result; ./program; test $(stat -c %a result) = 600", &[1], &[]);
}

#[test]
fn a_32_bit_program_takes_files_of_over_4_gib() {
    let compiler = "arm-linux-gnueabihf-gcc";
    if !is_installed(compiler) || !is_installed("qemu-arm") {
        return;
    }
    // The emulator opens any file, so it is the offset that tells.
    let seeks = r#"init { FILE *own = fopen("large", "rb"); if (!own || fseeko(own, 0, SEEK_END) || ftello(own) != 5LL << 30) sc_fail("cut");"#;
    let project = Project::new(&format!("#include <stdio.h>\n{}", DEEP.replace("init {", seeks)));
    project.build(Some(compiler), "-o program --cflags '-static -O0 -Wall -Wextra -Werror'");
    project.0.write("large", bytes(&[7]));
    project.expect("truncate -s 5G large; qemu-arm program --iterations 2 < large", &[], &[7, 0]);
    project.run("qemu-arm program", &[2]).fails(1, OVERFLOW);
}

#[test]
fn a_project_for_macos_links() {
    let zig = std::env::var("ZIG").unwrap_or("zig".into());
    if !is_installed(&zig) || !is_installed("make") {
        return;
    }
    let flags = "-O0 -g0 -fno-sanitize=undefined -Wall -Wextra -Werror";
    let link = format!("{zig} cc -target x86_64-macos {flags} caller.c libgraph.a -o program");
    for (processor, product, link) in [("aarch64", "", ":"), ("x86_64", "--lib", &link)] {
        let project = Project::new(&format!("#include <stdio.h>\n#include <math.h>\n{DEEP}"));
        let compiler = format!("{zig} cc -target {processor}-macos");
        project.build(Some(&compiler), &format!("--emit-c graph -DDYNAMIC {product}"));
        let make = format!("cp caller.c graph && cd graph && make -j2 CFLAGS='{flags}' AR='{zig} ar'");
        project.run(&format!("{make} && {link}"), &[]).text();
        assert!(
            fs::read(project.0.path("graph/program")).unwrap().starts_with(&0xfeed_facf_u32.to_le_bytes())
        );
    }
}
