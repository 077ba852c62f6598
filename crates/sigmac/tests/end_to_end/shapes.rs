//! One program for any input: probes of pipes, and variants.

use std::fs;

use crate::common::{Sandbox, is_installed};

/// Inverts a video, whose size is probed or else in the parameters.
const INVERT: &str = r#"#include <sigmac/y4m.sc>
agent Invert() {
  interface { in<uint8_t> input; out<uint8_t> output; spec { input; output }; }
  void start() exchange(input x, output y) { y = 255 - x; }
}
subgraph root(const char *from = "-", int width = 0, int height = 0) {
  map {
    Y4mFormat size = width ? (Y4mFormat){ width, height } : y4m_probe(from);
    chain(new Y4mReader<uint8_t>(from, size.width, size.height), new Invert(), new Y4mWriter<uint8_t>("-", size.width, size.height));
  }
}"#;

fn video(width: usize, height: usize, mask: u8) -> Vec<u8> {
    let frame = |number: usize| (0..width * height * 3 / 2).map(move |at| (at * 7 + number) as u8 ^ mask);
    let frames = (0..3).flat_map(|number| b"FRAME\n".iter().copied().chain(frame(number)));
    format!("YUV4MPEG2 W{width} H{height} F30000:1001 C420jpeg\n").bytes().chain(frames).collect()
}

fn invert() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", INVERT);
    sandbox.write("small", video(4, 2, 0));
    sandbox.write("large", video(320, 240, 0));
    sandbox.write("other", video(6, 2, 0));
    sandbox
}

impl Sandbox {
    /// The command may call `sigmac`. It must write what `video` gives, but for the order of the header's words.
    #[track_caller]
    fn inverts(&self, command: &str, width: usize, height: usize) {
        let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
        let sigmac =
            format!("sigmac() {{ SIGMAC_CACHE='{cache}' '{}' \"$@\"; }}", env!("CARGO_BIN_EXE_sigmac"));
        let words = |video: &[u8]| {
            let (header, frames) = video.split_at(video.iter().position(|&byte| byte == b'\n').unwrap());
            let mut words: Vec<_> = header.split(|&byte| byte == b' ').map(Vec::from).collect();
            words.sort();
            (words, frames.to_vec())
        };
        let written = self.shell_output(&format!("{sigmac}; {command}"));
        assert!(words(&written) == words(&video(width, height, 255)), "{command}");
    }
}

#[test]
fn a_probe_takes_no_byte_from_a_pipe() {
    let sandbox = invert();
    // The last two come from the cache, which must tell them apart.
    sandbox.inverts("(head -c 11 small; sleep 0.2; tail -c +12 small) | sigmac run main.sc", 4, 2);
    sandbox.inverts("cat large | sigmac run main.sc", 320, 240);
    sandbox.inverts("sigmac run main.sc < small", 4, 2);
    sandbox.inverts("cat large | sigmac run main.sc", 320, 240);
    // Its writer is gone before the program opens it.
    sandbox.inverts("mkfifo pipe; cat small > pipe & sigmac run main.sc -p from=pipe", 4, 2);
    sandbox.sigmac("check main.sc -p from=pipe").fails(1, "only `sigmac run` can probe");
    sandbox.sigmac("run main.sc").fails(1, "standard input is empty");
}

#[test]
fn an_executable_picks_its_variant() {
    let sandbox = invert();
    sandbox
        .sigmac("build main.sc -o program --variant width=4,height=2 --variant height=240,width=320")
        .text();
    sandbox.inverts("./program < small", 4, 2);
    sandbox.inverts("(head -c 11 large; sleep 0.1; tail -c +12 large) | ./program", 320, 240);
    sandbox.inverts("./program -p width=320 --threads 1 < large", 320, 240);
    let said = |command: &str| {
        String::from_utf8(sandbox.shell_output(&format!("{command} 2>&1 || echo $?"))).unwrap()
    };
    let list = "The program's variants are:\n  width=4,height=2\n  height=240,width=320\n";
    assert_eq!(
        said("./program < other"),
        format!("error: no variant fits standard input, which is 6x2 in 420jpeg\n{list}1\n")
    );
    assert!(said("./program -pwidth=4 -p height=240").ends_with(&format!("{list}2\n")));
    assert!(said("./program --help").ends_with("\n  height=240,width=320\n"));
    sandbox
        .sigmac("build main.sc -o program --variant width=4 --variant height=2")
        .fails(2, "the same parameters");
}

#[test]
fn a_library_picks_its_variant() {
    let sandbox = invert();
    sandbox
        .sigmac("build main.sc --lib -o libinvert.a --variant width=4,height=2 --variant width=6,height=2")
        .text();
    let caller = r#"#include <stdio.h>
#include "invert.h"
int main(int count, char **words) {
  static char bytes[2][999];
  invert_graph *graph = count > 1 ? invert_create_variant(words[1], 0) : invert_create(0);
  invert_output output = {"-", bytes[1], 999};
  invert_run(graph, &(invert_input){"-", bytes[0], fread(bytes[0], 1, 999, stdin), 1}, 1, &output, 1);
  fwrite(bytes[1], 1, 999 - output.size, stdout), fputs(invert_message(graph), stdout);
  invert_destroy(graph);
}"#;
    sandbox.write("caller.c", caller);
    sandbox.inverts("cc -Wall -Wextra -Werror caller.c libinvert.a -pthread -lm -o caller; ./caller height=2,width=6 < other", 6, 2);
    let said = sandbox.shell_output("./caller < other");
    assert!(said.starts_with(b"several variants fit") && said.ends_with(b"\n  width=6,height=2"));
}

#[test]
fn an_executable_picks_its_processor() {
    if !cfg!(target_arch = "x86_64") || !is_installed("qemu-x86_64") {
        return;
    }
    let sandbox = invert();
    let telling = "#include <stdio.h>\nagent Tell() { interface { in<uint8_t> input; out<uint8_t> output; spec { input; output }; }
#ifdef __AVX2__
  init { fclose(fopen(\"avx2\", \"w\")); }
#endif
  void start() exchange(input x, output y) { y = x; } }\nsubgraph root";
    let source = fs::read_to_string(sandbox.path("main.sc")).unwrap();
    sandbox.write(
        "main.sc",
        source.replace("subgraph root", telling).replace("new Invert()", "new Invert(), new Tell()"),
    );
    sandbox
        .sigmac("build main.sc -o program -p width=320 -p height=240 --cpu x86-64-v2,x86-64-v4,x86-64-v3")
        .text();
    sandbox.inverts("qemu-x86_64 -cpu Nehalem ./program < large; test ! -e avx2", 320, 240);
    sandbox.inverts("qemu-x86_64 -cpu Haswell ./program < large; test -e avx2", 320, 240);
    sandbox.shell_output("(qemu-x86_64 -cpu core2duo ./program 2>&1 || true) | grep 'this one lacks'");
}
