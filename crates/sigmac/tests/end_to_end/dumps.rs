//! `--dump`.

use std::fs;

use crate::common::Sandbox;

const PASSES: [&str; 10] = [
    "01-network.txt",
    "02-fold.txt",
    "03-infer.txt",
    "04-interleave.txt",
    "05-slice.txt",
    "06-cut.txt",
    "07-fuse.txt",
    "08-clocks.txt",
    "09-batch.txt",
    "10-rings.txt",
];

fn starter() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sigmac("new .").text();
    sandbox
}

fn names(sandbox: &Sandbox) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path("passes")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The starter's passes on one core, with those of its nests.
fn all_passes() -> Vec<String> {
    let nests =
        (0..4).flat_map(|nest| ["build", "normalise", "vectorise"].map(|it| format!("nest-{nest}-{it}")));
    let later =
        nests.chain(["plan".to_owned()]).zip(11..).map(|(name, number)| format!("{number}-{name}.txt"));
    PASSES.map(str::to_owned).into_iter().chain(later).collect()
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path("passes").join(name)).unwrap()
}

#[test]
fn each_pass_is_written_even_if_the_build_is_cached() {
    let sandbox = starter();
    let run = || {
        assert_eq!(sandbox.sigmac("run main.sc -p count=3 --cores 1 --dump passes").text(), "1\n4\n9\n");
        assert_eq!(names(&sandbox), all_passes());
        let texts: Vec<_> = names(&sandbox).iter().map(|name| read(&sandbox, name)).collect();
        fs::remove_dir_all(sandbox.path("passes")).unwrap();
        texts
    };
    let texts = run();
    assert!(texts[..10].iter().all(|text| text.contains("Square (n1 square)")), "{texts:#?}");
    assert!(texts[10..22].iter().all(|text| text.contains(" is argument 0")), "{texts:#?}");
    assert!(texts[22].contains("task 0 `numbers`: source, steps 1"), "{}", texts[22]);
    assert_eq!(run(), texts);
}

#[test]
fn a_dump_replaces_the_one_before_and_nothing_else() {
    let sandbox = starter();
    sandbox.sigmac("analyze main.sc --cores 2 --dump passes").text();
    let tried = names(&sandbox);
    for part in ["06-pieces-1-cut.txt", "-pieces-4-rings.txt", "-chose-pieces-"] {
        assert!(tried.iter().any(|name| name.contains(part)), "{part}: {tried:?}");
    }
    sandbox.write("passes/41-plan-before.txt", read(&sandbox, tried.last().unwrap()));
    sandbox.write("passes/99-notes.txt", "mine");
    sandbox.sigmac("check main.sc --cores 1 --dump passes").text();
    assert_eq!(
        names(&sandbox),
        [all_passes(), vec!["41-plan-before.txt".into(), "99-notes.txt".into()]].concat()
    );
}

#[test]
fn a_dump_overwrites_no_input_and_no_file_of_the_users() {
    let sandbox = starter();
    sandbox.write("passes/02-fold.txt", "// mine\n");
    sandbox.sigmac("check main.sc --dump passes").fails(1, "--dump did not write it");
    let source = fs::read_to_string(sandbox.path("main.sc")).unwrap();
    sandbox.write("main.sc", format!("#include \"passes/02-fold.txt\"\n{source}"));
    sandbox.sigmac("check main.sc --dump passes").fails(1, "is also an input");
    assert_eq!(names(&sandbox), ["02-fold.txt"]);
    assert_eq!(read(&sandbox, "02-fold.txt"), "// mine\n");
}

#[test]
fn a_command_that_makes_no_plan_says_so() {
    starter().sigmac("graph main.sc -o graph.dot --dump passes").fails(0, "--dump has no effect");
}
