//! The cases of tests/conformance, whose README describes them.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use crate::common::{compare, finish, in_parallel, sigmac_in};
use crate::{folders_in, read_toml, some_builds};

#[test]
fn every_case_passes_however_it_is_built() {
    in_parallel(&folders_in("tests/conformance"), |folder| {
        let case = read_toml(&folder.join("case.toml"));
        some_builds(folder).iter().try_for_each(|flags| {
            check(folder, &case, flags).map_err(|fault| format!("{} {flags}: {fault}", folder.display()))
        })
    });
}

/// The sanitizer ends a program that has a race with a status of its own.
#[test]
fn every_case_passes_on_64_threads_under_the_thread_sanitizer() {
    // It would keep each call stack of a deeply nested map, which takes gigabytes.
    let without_stacks = match finish(Command::new("cc").arg("--version")).text().contains("clang") {
        true => "-fno-sanitize-thread-func-entry-exit",
        false => "--param=tsan-instrument-func-entry-exit=0",
    };
    let flags = format!("--cores 64 --cflags '-O1 -fsanitize=thread {without_stacks}'");
    in_parallel(&folders_in("tests/conformance"), |folder| {
        check(folder, &read_toml(&folder.join("case.toml")), &flags)
            .map_err(|fault| format!("{}: {fault}", folder.display()))
    });
}

pub fn check(folder: &Path, case: &toml::Table, flags: &str) -> Result<(), String> {
    let words = |key| {
        case.get(key).into_iter().flat_map(|list| list.as_array().unwrap()).map(|word| word.as_str().unwrap())
    };
    let file = |key| case.get(key).map(|name| folder.join(name.as_str().unwrap()));
    let mut command = sigmac_in(folder, &format!("run main.sc {flags}"));
    command.args(words("args")).arg("--").args(words("run"));
    if let Some(input) = file("stdin") {
        command.stdin(File::open(input).unwrap());
    }
    let ran = finish(&mut command);
    if ran.status.map(i64::from) != case["status"].as_integer() {
        return Err(format!("status {:?}\n{}", ran.status, ran.stderr));
    }
    if let Some(expected) = file("stdout") {
        compare(&ran.stdout, &fs::read(expected).unwrap())?;
    }
    let is_found =
        |pattern: &&str| regex_lite::Regex::new(&format!("(?i){pattern}")).unwrap().is_match(&ran.stderr);
    match words("stderr").find(|pattern| !is_found(pattern)) {
        Some(pattern) => Err(format!("standard error lacks /{pattern}/\n{}", ran.stderr)),
        None => Ok(()),
    }
}
