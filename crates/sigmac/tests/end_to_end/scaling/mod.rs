//! Outputs that several threads write at once, a library's work in its caller's buffers, and `sigmac scale`.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::common::{Finished, Sandbox, compare, finish, sigmac_in};

/// Their output is large enough to be mapped.
const SAMPLES: usize = 2_400_000;
/// So many threads map an output even where the file system has only small pages.
const RUN: &str = "./program --threads 8 --stats-json statistics";

/// With the output that the file `input` should give.
fn build(arguments: &str) -> (Sandbox, Vec<u8>) {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let samples = Vec::from_iter([0, 0].into_iter().chain((0..SAMPLES).map(|_| random.u16(..))));
    sandbox.write("input", Vec::from_iter(samples[2..].iter().flat_map(|sample| sample.to_le_bytes())));
    sandbox.write("main.sc", include_str!("main.sc"));
    sandbox.sigmac(&format!("build main.sc --cflags '-Wall -Wextra -Werror' {arguments}")).text();
    let widen = |x: &[u16]| {
        let [oldest, older, newest] = [x[0], x[1], x[2] ^ 1].map(u32::from);
        [1, 2, 3, 4].map(|k| (newest * k + 3 * older + 5 * oldest) as u16)
    };
    (sandbox, samples.windows(3).flat_map(widen).flat_map(u16::to_le_bytes).collect())
}

impl Sandbox {
    fn bash(&self, line: &str) -> Finished {
        finish(Command::new("bash").args(["-c", line]).current_dir(self.path("")))
    }

    fn has_serial_writer(&self) -> bool {
        let json: Value = serde_json::from_slice(&fs::read(self.path("statistics")).unwrap()).unwrap();
        json["tasks"].as_array().unwrap().iter().nth_back(1).unwrap()["serial"] == true
    }

    /// Otherwise the test is skipped, and fails in CI.
    fn can_map_files(&self) -> bool {
        let kind = self.bash("stat -f -c %T .").text();
        let can = ["ext2/ext3", "xfs", "tmpfs", "overlayfs"].contains(&kind.trim());
        if !can {
            assert!(std::env::var_os("CI").is_none(), "outputs are not mapped on {kind}");
            std::io::stderr()
                .write_all(format!("skipped: outputs are not mapped on {kind}").as_bytes())
                .unwrap();
        }
        can
    }
}

#[test]
fn a_large_file_is_written_in_parallel_wherever_its_stream_starts() {
    let (sandbox, expected) = build("-o program --cores 8");
    if !sandbox.can_map_files() {
        return;
    }
    let around = [b"abc", &expected[..], b"xyz"].concat();
    for (line, is_serial, bytes) in [
        (format!("{RUN} < input > output"), false, &expected[..]),
        (format!("{RUN} --iterations 2300001 < input > output"), false, &expected[..8 * 2_300_001]),
        (format!("(printf abc; {RUN}; printf xyz) < input > output"), false, &around),
        (format!("printf abc > output; ({RUN}; printf xyz) < input >> output"), true, &around),
        (format!("{RUN} --write-in-order < input > output"), true, &expected),
        (format!("cat input | {RUN} > output"), true, &expected),
        (format!("{RUN} < input | cat > output"), true, &expected),
    ] {
        sandbox.bash(&line).text();
        assert_eq!(compare(&fs::read(sandbox.path("output")).unwrap(), bytes), Ok(()), "{line}");
        assert_eq!(sandbox.has_serial_writer(), is_serial, "{line}");
    }
    // What follows the input lies beyond the size that was foreseen.
    sandbox.bash(&format!("{RUN} --drain 300000 < input | cat > piped; {RUN} --drain 300000 < input > output; cmp piped output")).text();
    sandbox
        .bash(&format!("trap '' XFSZ; ulimit -f 10000; {RUN} < input > output"))
        .fails(1, "File too large");
    compare(&fs::read(sandbox.path("output")).unwrap(), &expected[..10_000 << 10]).unwrap();
}

#[test]
fn a_file_with_a_format_gets_the_bytes_of_one_that_is_written_in_order() {
    for writer in [r#"WavWriter<int16_t>("-", 3, 8000, 24)"#, r#"PnmWriter<uint16_t>("-", 125, 60)"#] {
        let unsigned = if writer.starts_with("Pnm") { "-DSAMPLE=uint16_t" } else { "" };
        let (sandbox, _) = build(&format!("-o program --cores 8 {unsigned} '-DWRITER={writer}'"));
        if sandbox.can_map_files() {
            sandbox
                .bash(&format!("cat input | {RUN} > ordered; {RUN} < input > output; cmp ordered output"))
                .text();
            assert!(!sandbox.has_serial_writer(), "{writer}");
        }
    }
}

#[test]
fn however_the_program_ends_its_file_is_a_prefix_of_the_result() {
    let (sandbox, expected) =
        build(r#"-o program --cores 8 -p traps=1 '-DWRITER=StreamWriter<int16_t>("output", 1)'"#);
    if !sandbox.can_map_files() {
        return;
    }
    let run = |way: i32| {
        let mut command = Command::new(sandbox.path("program"));
        command.args(RUN.split(' ').skip(1)).env("WAY", way.to_string()).current_dir(sandbox.path(""));
        finish(command.stdin(File::open(sandbox.path("input")).unwrap()))
    };
    let output = || fs::read(sandbox.path("output")).unwrap();
    let is_prefix =
        || Some(output()).is_some_and(|bytes| bytes.len() > 2 << 20 && expected.starts_with(&bytes));
    run(0).text();
    assert!(output() == expected && !sandbox.has_serial_writer());
    for (way, status) in [
        (100, Some(1)),
        (101, Some(3)),
        (libc::SIGSEGV, Some(1)),
        (libc::SIGTERM, None),
        (libc::SIGHUP, None),
    ] {
        assert!(run(way).status == status && is_prefix(), "{way}");
    }
    // After these, only the guardian is left to do it.
    for (way, status) in [(102, Some(3)), (libc::SIGKILL, None)] {
        assert_eq!(run(way).status, status);
        assert!((0..3000).any(|_| (is_prefix(), std::thread::sleep(Duration::from_millis(10))).0), "{way}");
    }
    run(103).fails(1, "cannot write output: it was shortened");
}

#[test]
fn what_follows_a_failure_on_standard_output_comes_after_the_finished_bytes() {
    let (sandbox, expected) = build("-o program --cores 8 -p traps=1 -DQUIETLY");
    sandbox.bash(&format!("({RUN} 2>&1 || printf xyz) < input > output")).text();
    let output = fs::read(sandbox.path("output")).unwrap();
    let finished = output.strip_suffix(b"error: Trap: it is time\nxyz").unwrap();
    assert!(finished.len() > 2 << 20 && expected.starts_with(finished));
}

#[test]
fn a_library_works_in_buffers_of_any_size_and_keeps_nothing_of_them() {
    for flags in ["--cores 3", "--backend single"] {
        let (sandbox, expected) = build(&format!("--lib -o libgraph.a {flags}"));
        sandbox.write("lender.c", include_str!("lender.c"));
        sandbox.bash("cc -Wall -Wextra -Werror lender.c libgraph.a -pthread -lm -o lender").text();
        for most in [50_000, 3_000_000] {
            compare(&sandbox.shell_output(&format!("./lender {most} < input")), &expected).unwrap();
        }
    }
}

#[test]
fn a_library_copies_only_buffers_that_overlap() {
    let (sandbox, _) = build("--lib -o libgraph.a -p where=1");
    sandbox.write("places.c", include_str!("places.c"));
    let line = "cc -Wall -Wextra -Werror places.c libgraph.a -pthread -lm -o places && ./places";
    assert_eq!(sandbox.bash(line).text(), "65536 0");
}

#[test]
fn scale_measures_each_number_of_cores_and_plots_them() {
    let (sandbox, _) = build("-o program --cores 3");
    let scale = |arguments: &str| {
        let mut command = sigmac_in(&sandbox.path(""), &format!("scale main.sc --cores 3 {arguments}"));
        finish(command.stdin(File::open(sandbox.path("input")).unwrap()))
    };
    let measured: Value = serde_json::from_str(&scale("--json").text()).unwrap();
    let points = measured["points"].as_array().unwrap();
    assert_eq!(Vec::from_iter(points.iter().map(|point| point["cores"].as_u64().unwrap())), [1, 2, 3]);
    let number = |index: usize, key: &str| points[index][key].as_f64().unwrap();
    assert!((number(2, "speed_up") * number(2, "seconds") / number(0, "seconds") - 1.0).abs() < 1e-9);
    let plot = fs::read_to_string(sandbox.path("scaling.svg")).unwrap();
    assert!(plot.matches("<circle").count() == 3 && plot.contains(&format!("{:.2}×", number(2, "speed_up"))));
    scale("-o main.sc").fails(2, ".svg");
    scale("-- --threads=2").fails(2, "its own --threads");
    scale("--backend single").fails(2, "measures threads");
}
