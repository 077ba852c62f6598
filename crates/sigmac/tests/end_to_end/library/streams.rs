//! What holds for streams holds for those with a format, under every host.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::sound::{chunk, format, unsized_wave, wave};
use super::{build, noise};
use crate::common::{Sandbox, compare, finish, is_installed, sigmac_in};

const WARNINGS: &str = "--cflags '-Wall -Wextra -Werror'";

fn program(stages: &str) -> String {
    format!(
        "#include <sigmac/pnm.sc>\n#include <sigmac/wav.sc>\n#include <sigmac/y4m.sc>
         agent Pass() {{
           interface {{ in<uint8_t> input; out<uint8_t> output = {{1, 2, 3, 4}}; spec dynamic; }}
           void start() exchange(input x[4], output y[4]) {{ memcpy(y, x, 4); }}
         }}
         subgraph root() {{ map {{ chain({stages}); }} }}"
    )
}

/// A copy's stages, an input, and what comes out where no header can be rewritten.
fn copies() -> [(&'static str, Vec<u8>, Vec<u8>); 5] {
    let (bytes, odd) = (noise(3 * 333), chunk(b"LIST", b"INFOx"));
    let (narrow, floats) = (format(1, 1, 8000, 8), format(3, 1, 8000, 32));
    let levels: Vec<_> = bytes.iter().flat_map(|&byte| [0, byte]).collect();
    let reals = bytes.iter().flat_map(|&byte| (f32::from(byte.cast_signed()) / 128.0).to_le_bytes());
    let image = |header: &[u8], pixels: &[u8]| [header, pixels].concat();
    let header = b"YUV4MPEG2 W2 H2 Cmono F30000:1001 It A16:15\n";
    [
        (
            r#"new WavReader<int16_t>("-", 1, 0), new WavWriter<int16_t>("-", 1, 0, 8)"#,
            wave(&[&odd, &narrow, &chunk(b"data", &bytes), &odd, &odd]),
            unsized_wave(&narrow, &bytes),
        ),
        (
            r#"new WavReader<float>("-", 1, 8000), new WavWriter<float>("-", 1, 8000, 16)"#,
            wave(&[&floats, &chunk(b"data", &Vec::from_iter(reals))]),
            unsized_wave(&format(1, 1, 8000, 16), &levels),
        ),
        (
            r#"new PnmReader<uint8_t>("-", 2, 1, 3), new PnmWriter<uint8_t>("-", 2, 1, 3)"#,
            [
                &b"P6 2 1 255\nabcdef"[..],
                b"\xef\xbb\xbfP2 # grey\n2 1 255 120 # and\n121\n",
                b"P5 2 1 65535 \x7a\x7a\xff\xff",
                b"P6 2 1 65535 aabbccddeeff",
                b"P4 2 1 \x40P1 2 1 1 0\n",
            ]
            .concat(),
            [
                b"abcdef",
                b"xxxyyy",
                b"zzz\xff\xff\xff",
                b"abcdef",
                b"\xff\xff\xff\0\0\0",
                b"\0\0\0\xff\xff\xff",
            ]
            .map(|pixels| image(b"P6\n2 1\n255\n", pixels))
            .concat(),
        ),
        // Its first frame is there before the header that it follows.
        (
            r#"new Y4mReader<uint8_t>("-", 2, 2, "mono"), new Pass(), new Y4mWriter<uint8_t>("-", 2, 2, "mono")"#,
            image(header, b"FRAME Xa=b\nabcdFRAME\nefgh"),
            image(header, b"FRAME\n\x01\x02\x03\x04FRAME\nabcdFRAME\nefgh"),
        ),
        // All of its output comes after its end.
        (
            r#"new Y4mReader<uint16_t>("-", 2, 2, "mono"), new Y4mWriter<uint16_t>("-", 2, 2, "mono")"#,
            header.to_vec(),
            header.to_vec(),
        ),
    ]
}

#[test]
fn a_library_s_buffers_carry_the_file_in_pieces_of_any_size() {
    let sandbox = Sandbox::new();
    sandbox.write("buffers.c", include_str!("buffers.c"));
    for (index, (stages, input, expected)) in copies().into_iter().enumerate() {
        sandbox.write("main.sc", program(stages));
        sandbox.write("input", &input);
        let backend = ["threads", "single"][index % 2];
        sandbox.sigmac(&format!("build main.sc --lib -o libcopy.a --backend {backend} {WARNINGS}")).text();
        sandbox.shell_output("cc buffers.c libcopy.a -pthread -lm -o buffers");
        for sizes in ["1 1", "1 9999", "9999 1", "2 3", "7 5", "13 64", "9999 9999"] {
            let found = sandbox.shell_output(&format!("./buffers {sizes} < input 2>&1"));
            compare(&found, &expected).unwrap_or_else(|fault| panic!("{stages}, {sizes}: {fault}"));
        }
        let said = sandbox.shell_output("! head -c 3 input | ./buffers 1 1 2>&1");
        assert!(said.starts_with(b"stream \"-\" is "), "{}", String::from_utf8_lossy(&said));
    }
}

#[test]
fn a_pipe_may_be_slow_and_need_not_block() {
    for (stages, input, expected) in copies() {
        let (sandbox, (reader, mut writer)) = (build(&program(stages), ""), std::io::pipe().unwrap());
        // SAFETY: the descriptor is open.
        assert_eq!(unsafe { libc::fcntl(reader.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) }, 0);
        let child =
            Command::new(sandbox.path("program")).stdin(reader).stdout(Stdio::piped()).spawn().unwrap();
        for piece in input.chunks(input.len() / 7) {
            std::thread::sleep(Duration::from_millis(10));
            writer.write_all(piece).unwrap();
        }
        drop(writer);
        let ended = child.wait_with_output().unwrap();
        assert!(ended.status.success(), "{stages}");
        compare(&ended.stdout, &expected).expect(stages);
    }
}

#[test]
fn a_board_has_the_formats_too() {
    if !is_installed("arm-none-eabi-gcc") || !is_installed("qemu-arm") || !is_installed("make") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("host.c", include_str!("../embedding/board.c"));
    for (stages, input, expected) in copies().into_iter().skip(1).take(3) {
        sandbox.write("main.sc", program(stages));
        sandbox.write("input", input);
        let arguments = format!("build main.sc --backend single --emit-c board {WARNINGS}");
        let compiler = "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard";
        finish(sigmac_in(&sandbox.path("."), &arguments).env("CC", compiler)).text();
        // Without any system calls, a use of the heap would not link.
        let make = "cp host.c board; make -sC board LDFLAGS=-nostartfiles >&2";
        let found = sandbox.shell_output(&format!("{make}; qemu-arm -cpu max board/program < input"));
        compare(&found, &expected).expect(stages);
    }
}

#[test]
fn ranks_have_the_formats_too() {
    if !crate::mpi::is_installed() {
        return;
    }
    let [.., (stages, input, expected), _] = copies();
    let sandbox = build(&program(stages), "--backend mpi --clusters 2 --cores 1 --spread");
    compare(&sandbox.feed_program(&input).stdout, &expected).unwrap();
}

#[test]
fn several_threads_read_images_whose_headers_differ() {
    let stages = r#"new PnmReader<uint16_t>("-", 300, 100), new StreamWriter<uint16_t>("-", 1)"#;
    let (sandbox, pixels) = (build(&program(stages), "--cores 3"), noise(40 * 30_000));
    // The second kind is as long as the first, and the third longer by a whole image.
    let comment = format!("P5 300 100 255#{}\n", "x".repeat(30_014));
    for (odd_one, header) in [(40, ""), (1, "P5 300 100 510 "), (25, "P5 300 100 255\t"), (9, &comment)] {
        let (mut file, mut expected) = (Vec::new(), Vec::new());
        for (index, image) in pixels.chunks(30_000).enumerate() {
            let header = if index == odd_one { header } else { "P5 300 100 255 " };
            file.extend(header.bytes());
            for &pixel in image {
                let deep = (2 * u16::from(pixel)).to_be_bytes();
                if header.contains("510") {
                    file.extend(deep)
                } else {
                    file.push(pixel)
                }
                expected.extend([pixel; 2]);
            }
        }
        compare(&sandbox.feed_program(&file).stdout, &expected).expect(header);
        sandbox.feed_program(&file[..file.len() - 1]).fails(1, "is cut short");
    }
}

#[test]
fn streams_are_rebound_and_a_bad_input_leaves_the_output() {
    let stages = r#"new PnmReader<uint8_t>("in.pgm", 2, 1), new PnmWriter<uint8_t>("out.pgm", 2, 1)"#;
    let (sandbox, image) = (build(&program(stages), ""), b"P5\n2 1\n255\nxy");
    sandbox.write("in.pgm", image);
    sandbox.write("out.pgm", "an earlier and longer result");
    let said = sandbox.shell_output("! printf 'P5 2 1 255 x' | ./program --stream in.pgm=- 2>&1");
    assert_eq!(said, b"error: stream \"in.pgm\": standard input is cut short\n");
    assert_eq!(sandbox.shell_output("./program --stream out.pgm=-"), image);
    assert_eq!(sandbox.bytes_of("out.pgm"), b"an earlier and longer result");
    assert_eq!(sandbox.shell_output("./program; cat out.pgm"), image);
    assert_eq!(
        sandbox.shell_output("./program --drain 1; cat out.pgm"),
        [image, b"P5\n2 1\n255\n\0\0"].map(|it| &it[..]).concat()
    );
    assert_eq!(sandbox.shell_output("./program --stream in.pgm=/dev/null; cat out.pgm"), b"");
    // This build comes from the cache.
    sandbox.sigmac(&format!("build main.sc -o in.pgm {WARNINGS}")).fails(1, "is also an input");
    assert_eq!(sandbox.bytes_of("in.pgm"), image);
}

#[test]
fn a_program_has_only_the_codecs_that_it_uses() {
    let sandbox = Sandbox::new();
    for (writer, expected) in
        [("StreamWriter<float>(\"-\", 1)", ""), ("PnmWriter<float>(\"-\", 1, 1)", "pnm_writer.c\nwriter.c\n")]
    {
        sandbox.write("main.sc", program(&format!("new StreamReader<float>(\"-\", 1), new {writer}")));
        sandbox.sigmac("build main.sc --emit-c project").text();
        let codecs = sandbox.shell_output("ls project/src | sed -nE '/(reader|writer|samples)\\.c/p'");
        assert_eq!(String::from_utf8_lossy(&codecs), expected);
    }
}
