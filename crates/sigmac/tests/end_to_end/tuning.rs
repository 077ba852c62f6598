//! `tune`, `--tuning` and `--max-latency`.

use std::fs;

use crate::analysis::{analyze, farm};

#[test]
fn tuning_is_saved_and_changes_no_output() {
    let sandbox = farm();
    let expected = sandbox.sigmac("run main.sc -p rounds=9").text();
    assert!(sandbox.sigmac("tune main.sc -p rounds=9 --budget 3s").text().contains("--tuning tuning.toml"));
    assert_eq!(sandbox.sigmac("run main.sc -p rounds=9 --tuning tuning.toml").text(), expected);
    sandbox.write("tuning.toml", "pieces = 0");
    sandbox.sigmac("run main.sc -p rounds=9 --tuning tuning.toml").fails(1, "tuning.toml:1");
}

#[test]
fn tuning_spares_the_users_files_and_gives_up_on_a_failing_or_endless_run() {
    let sandbox = farm();
    let program = fs::read_to_string(sandbox.path("main.sc")).unwrap();
    sandbox.write("main.sc", program.replace("\"-\"", "\"output\""));
    sandbox.write("output", "mine");
    sandbox.sigmac("tune main.sc --budget 1s -o first.toml -- --iterations 1").text();
    assert_eq!(fs::read(sandbox.path("output")).unwrap(), b"mine");
    sandbox.sigmac("tune main.sc -- --stream input=absent").fails(1, "absent");
    sandbox.sigmac("tune main.sc --budget 0.3s -- --stream input=/dev/zero").fails(1, "did not end");
    assert!(!sandbox.path("tuning.toml").exists());
}

#[test]
fn the_files_of_readers_and_writers_outlast_tuning() {
    let sandbox = farm();
    let chain = r#"chain(new PnmReader<uint8_t>("in.pgm", 1, 1), new PnmWriter<uint8_t>("out.pgm", 1, 1));"#;
    sandbox.write("main.sc", format!("#include <sigmac/pnm.sc>\nsubgraph root() {{ map {{ {chain} }} }}"));
    sandbox.write("in.pgm", "P5 1 1 255 a");
    sandbox.write("out.pgm", "mine");
    sandbox.sigmac("tune main.sc -o in.pgm").fails(1, "is also an input");
    sandbox.sigmac("tune main.sc --budget 1s").text();
    assert_eq!(sandbox.read("out.pgm"), "mine");
}

#[test]
fn smaller_batches_take_less_memory() {
    let sandbox = farm();
    sandbox.write("small.toml", "batch_bytes = 0");
    let predicted = |flags: &str, key: &str| {
        analyze(&sandbox, &format!("main.sc -p rounds=9 --cores 2 {flags}"))["predicted"][key]
            .as_f64()
            .unwrap()
    };
    assert!(predicted("--tuning small.toml", "memory_bytes") < predicted("", "memory_bytes"));
    assert!(predicted("--max-latency 10us", "memory_bytes") < predicted("", "memory_bytes") / 4.0);
    assert!(predicted("--max-latency 10us", "latency") <= 10_000.0);
    sandbox.sigmac("check main.sc --max-latency 1ns").fails(1, "above --max-latency");
}
