//! C compilers other than the usual one.

use std::process::Command;

use crate::common::{Finished, Sandbox, finish, is_installed, sigmac_in};

const EMBEDDER: &str = r#"#include <assert.h>
static const unsigned char table[] = {
#embed "table.bin" prefix(1,) suffix(,2)
,
#embed "table.bin" limit(300)
,
#embed "empty.bin" if_empty(3)
};
int line = __builtin_LINE(), largest = 0x7fffffff;
agent Show() {
  interface { out<unsigned char> output; spec { output }; }
  int at;
  void start() exchange(output y) {
    if (at == sizeof table) sc_end();
    y = table[at++];
  }
}
static int set(int *flag) { return *flag = 1; }
subgraph root() {
  map {
    int asserted = 0;
    assert(set(&asserted));
    largest++;
    if (!asserted || line != 9) sc_fail("%d asserted, and line %d", asserted, line);
    chain(new Show(), new StreamWriter<unsigned char>("-", 1));
  }
}
"#;

/// The C compiler that an environment variable names, or else the usual name of one.
fn compiler(variable: &str, usual: &str) -> Option<String> {
    let name = std::env::var(variable).unwrap_or(usual.into());
    is_installed(&name).then_some(name)
}

fn sigmac(sandbox: &Sandbox, compiler: &str, arguments: &str) -> Finished {
    finish(sigmac_in(&sandbox.path(""), arguments).env("CC", compiler))
}

fn embeds_what_the_file_holds_now(compiler: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", EMBEDDER);
    sandbox.write("empty.bin", "");
    for length in [70_000, 5] {
        let bytes = Vec::from_iter((0..length).map(|at| (at * 7) as u8));
        sandbox.write("table.bin", &bytes);
        let ran = sigmac(&sandbox, compiler, "run main.sc");
        assert_eq!((ran.status, &*ran.stderr), (Some(0), ""));
        assert!(ran.stdout == [&[1], &bytes[..], &[2], &bytes[..length.min(300)], &[3]].concat());
    }
    sigmac(&sandbox, compiler, "build main.sc -o table.bin").fails(1, "is also an input");
    sandbox
}

#[test]
fn clang_copies_a_signalling_nan_as_it_is() {
    if !is_installed("clang") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.sc",
        r#"#include <string.h>
        agent Copy() {
          interface { in<unsigned> input; out<unsigned> output; spec { input; output }; }
          void start() exchange(input x, output y) {
            unsigned bits = 0x7f800001;
            float both[2];
            memcpy(both, &bits, 4);
            memcpy(both + 1, &x, 4);
            memcpy(&y, both + (x & 1), 4);
          }
        }
        subgraph root() { map { chain(new StreamReader<unsigned>("zeros", 1), new Copy(), new StreamWriter<unsigned>("-", 1)); } }"#,
    );
    sandbox.write("zeros", [0; 4096]);
    let ran = sigmac(&sandbox, "clang", "run main.sc");
    assert!(ran.stdout == 0x7f800001u32.to_le_bytes().repeat(1024), "{}", ran.stderr);
}

#[test]
fn gcc_15_embeds_files() {
    compiler("NEW_GCC", "gcc-15").inspect(|gcc| drop(embeds_what_the_file_holds_now(gcc)));
}

#[test]
fn zig_is_a_clang_like_any_other() {
    let Some(zig) = compiler("ZIG", "zig") else { return };
    let sandbox = embeds_what_the_file_holds_now(&format!("{zig} cc"));
    sandbox.write("logging", format!("echo \"$@\" >> log\nexec {zig} cc \"$@\"\n"));
    for is_cached in [false, true] {
        sandbox.write("log", "");
        sigmac(&sandbox, "sh logging", "check main.sc").text();
        assert_eq!(!sandbox.read("log").contains(" -o "), is_cached);
    }
}

#[test]
fn children_are_waited_for_though_sigchld_is_inherited_as_ignored() {
    let sandbox = Sandbox::new();
    sandbox.sigmac("new .").text();
    let mut command: Command = sigmac_in(&sandbox.path(""), "profile main.sc -p count=2 -o timings.toml");
    // SAFETY: `signal` may be called between `fork` and `exec`.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
            Ok(())
        });
    }
    assert_eq!(finish(&mut command).text(), "1\n4\n");
}
