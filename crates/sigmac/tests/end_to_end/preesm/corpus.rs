//! Real projects. They are other people's, and are looked for in `../shared/corpus/preesm` beside the repository.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::common::{finish, sigmac_in};
use crate::repository;

fn corpus() -> Option<PathBuf> {
    let corpus = repository().join("../shared/corpus/preesm");
    if !corpus.is_dir() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", corpus.display());
        // The test harness hides what `eprintln!` writes.
        std::io::stderr()
            .write_all(format!("skipped: {} is missing\n", corpus.display()).as_bytes())
            .unwrap();
        return None;
    }
    Some(corpus)
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_below(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn graphs_have_the_expected_actors_and_firings() {
    let Some(corpus) = corpus() else { return };
    let table = std::fs::read_to_string(corpus.join("expected.tsv")).unwrap();
    assert!(table.lines().count() > 1);
    for line in table.lines().skip(1) {
        let [file, actors, firings, status, note] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let finished = finish(sigmac_in(&corpus, "analyze --json").arg(file));
        if status == "dynamic" {
            finished.fails(1, &note.replacen(' ', "` ", 1));
        } else {
            let source = &serde_json::from_str::<Value>(&finished.text()).unwrap()["source"];
            assert_eq!(
                [&source["agents"], &source["firings"]].map(Value::to_string),
                [actors, firings],
                "{file}"
            );
        }
    }
}

#[test]
fn scenarios_load_or_are_refused_for_a_true_reason() {
    let Some(corpus) = corpus() else { return };
    let files = files_below(&corpus);
    let scenarios: Vec<_> =
        files.iter().filter(|file| file.extension().is_some_and(|it| it == "scenario")).collect();
    assert!(!scenarios.is_empty());
    for scenario in scenarios {
        let finished = finish(sigmac_in(&corpus, "check").arg(scenario));
        let mut own = files.iter().filter(|file| file.starts_with(scenario.ancestors().nth(2).unwrap()));
        if let Some((_, rest)) = finished.stderr.split_once("cannot find the algorithm, `") {
            let name = Path::new(rest.split('`').next().unwrap()).file_name();
            assert!(own.all(|file| file.file_name() != name), "{}", finished.stderr);
        } else if let Some((_, rest)) = finished.stderr.split_once("the scenario sets `") {
            let node = format!("id=\"{}\"", rest.split('`').next().unwrap());
            let text = std::fs::read_to_string(scenario).unwrap();
            let algorithm = text.split("<algorithm url=\"").nth(1).unwrap().split('"').next().unwrap();
            let top = own.find(|file| file.file_name() == Path::new(algorithm).file_name()).unwrap();
            assert!(!std::fs::read_to_string(top).unwrap().contains(&node), "{}", finished.stderr);
        } else if finished.status != Some(0) {
            finished.fails(1, "sets a parameter at run time");
            assert!(
                own.any(|file| std::fs::read_to_string(file).is_ok_and(|text| text.contains("cfg_output")))
            );
        }
    }
}
