//! `report`, and `graph` for the eye.

use std::fs;
use std::process::Command;

use regex_lite::Regex;
use serde_json::Value;

use crate::analysis::{analyze, choice, farm, ring};
use crate::common::{Sandbox, finish, is_installed};
use crate::repository;

/// Three levels of subgraphs, of which two are repeated, and a link that skips them.
const NESTED: &str = r#"
agent Cell() {
  interface { in<int> input; out<int> output; spec { input; output }; }
  void start() exchange(input x, output y) { y = x + 1; }
}
#define FAN(Name, Inner, inner, n) subgraph Name() { \
  interface { in<int> input; out<int> output; } \
  map { \
    agent split = new Split<int>(n, 1), join = new Join<int>(n, 1); \
    connect(input, split.input); connect(join.output, output); \
    for (int i = 0; i < n; i++) { \
      agent inner = new Inner(); \
      connect(split.output[i], inner.input); connect(inner.output, join.input[i]); \
    } \
  } }
FAN(Row, Cell, cell, 5) FAN(Plane, Row, row, 4) FAN(Volume, Plane, plane, 3)
subgraph root() {
  map {
    agent reader = new StreamReader<int>("-", 1), dup = new Dup<int>(3, 1), both = new Join<int>(3, 1);
    agent volume = new Volume(), beside = new Row(), writer = new StreamWriter<int>("-", 1);
    connect(reader.output, dup.input);
    connect(dup.output[0], volume.input); connect(volume.output, both.input[0]);
    connect(dup.output[1], beside.input); connect(beside.output, both.input[1]);
    connect(dup.output[2], both.input[2]);
    connect(both.output, writer.input);
  }
}
"#;

impl Sandbox {
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

/// What a section of the page says, without its markup.
fn section(page: &str, anchor: &str) -> String {
    let (_, rest) = page.split_once(&format!("<section id=\"{anchor}\">")).unwrap();
    let lines = rest.split("</section>").next().unwrap().replace("</td>", " ").replace("</text>", "\n");
    Regex::new("<title>[^<]*|<[^>]*>").unwrap().replace_all(&lines, "").into_owned()
}

#[track_caller]
fn says(page: &str, anchor: &str, phrases: &[&str]) {
    let text = section(page, anchor);
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no `{phrase}` in {text}"));
}

fn report(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.sigmac(&format!("report {arguments} -o page.html")).text();
    sandbox.read("page.html")
}

/// The page as Chromium has it after its scripts have run, if there is a Chromium.
pub fn in_browser(sandbox: &Sandbox, page: &str) -> Option<String> {
    is_installed("chromium").then_some(())?;
    let mut chromium = Command::new("chromium");
    let offline = "--disable-quic --disable-background-networking --disable-component-update --disable-sync";
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--dump-dom"]).args(offline.split(' '));
    // SAFETY: it has no preconditions.
    chromium.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    Some(finish(chromium.arg(format!("file://{}", sandbox.path(page).display()))).text())
}

#[test]
fn the_page_tells_what_became_of_each_agent() {
    let sandbox = farm();
    let page = report(&sandbox, "main.sc -p n=1080 --cores 3 --trade-off");
    says(&page, "graph", &["work × 1,080\n", "bottleneck", "task1\nwork × 1,080\n(on any number of cores)"]);
    says(&page, "agents", &["Folded into 1 loop", "Runs on one core at a time: it keeps state in"]);
    says(&page, "schedule", &["core 2\n", "task1 work × 1,080"]);
    says(&page, "memory", &["reader.output split.input"]);
    says(&page, "trade-off", &["Period"]);
    assert!(page.len() < 200_000 && !Regex::new("(src|href)=\"[^#]|url\\(|@import").unwrap().is_match(&page));

    let page = report(&sandbox, "main.sc -p n=8 --reduce none");
    says(&page, "agents", &["work × 8", "Not reduced: --reduce none"]);
}

#[test]
fn a_graph_without_code_has_its_curve_and_its_schedule() {
    let page = report(&ring(2, 8), "ring.xml --cores 1 --trade-off");
    says(&page, "schedule", &["on 1 core: 9 ns", "100%"]);
    says(&page, "trade-off", &["10 16 B 9 ns", "11 20 B 6 ns"]);
    says(&page, "memory", &["a.o b.i 1 3 12 B"]);
    let scenario = repository().join("examples/preesm/Scenarios/2cores.scenario");
    says(
        &report(&Sandbox::new(), &format!("'{}'", scenario.display())),
        "schedule",
        &["4 iterations, list-scheduled on 2 cores"],
    );
}

#[test]
fn the_placement_is_that_of_place() {
    let (sandbox, flags) = (farm(), "main.sc -p n=64 --clusters 3 --cores 1 --spread");
    let placed: Value =
        serde_json::from_str(&sandbox.sigmac(&format!("place {flags} --json")).text()).unwrap();
    let page = report(&sandbox, flags);
    let [routes, clusters] = ["routes", "clusters"].map(|key| placed[key].as_array().unwrap());
    let tasks: usize = clusters.iter().map(|cluster| cluster["tasks"].as_array().unwrap().len()).sum();
    says(&page, "placement", &[&format!("{tasks} tasks on 3 of 3 clusters, with {} routes", routes.len())]);
    for route in routes {
        says(&page, "placement", &[&format!("{} → {} ", route["path"][0], route["path"][1])]);
    }
    says(&page, "schedule", &["on 3 cores"]);
    // The picture has the reader, the writer and two more, of which all clusters share one.
    assert!(page.contains(">task2<") && !page.contains(">task3<"));
    assert!(page.contains(">4 tasks<") && page.contains(&format!("placed in {tasks} shares")));

    let sandbox = ring(2, 8);
    says(&report(&sandbox, "ring.xml --clusters 2 --cores 1 --spread"), "placement", &["2 tasks on "]);
    sandbox.sigmac("report ring.xml --clusters 2 --throughput 1e9 -o page.html").fails(1, "goal");
    assert_eq!(sandbox.read("page.html").matches("class=\"error\"").count(), 1);
}

#[test]
fn a_faulty_or_dynamic_graph_still_gets_its_page() {
    for (sandbox, flags, cause, marked) in [
        (ring(3, 9), "", "inconsistent", 2),
        (ring(2, 1), "", "deadlock", 2),
        (ring(2, 2), "--throughput 1e9", "goal", 0),
    ] {
        sandbox.sigmac(&format!("report ring.xml -o page.html {flags}")).fails(1, cause);
        let page = sandbox.read("page.html");
        assert!(page.split_once("class=\"error\"").unwrap().1.contains(cause));
        assert_eq!(section(&page, "graph").matches("at fault").count(), marked);
    }
    let page = report(&choice("dynamic"), "main.sc");
    says(&page, "agents", &["pass × 2", "its rates depend on the data"]);
    says(&page, "schedule", &["--trace"]);
    ring(2, 2).sigmac("report ring.xml -o ring.xml").fails(2, ".html");
}

#[test]
fn the_reduced_graph_of_a_program_is_its_tasks() {
    let sandbox = farm();
    sandbox.sigmac("graph main.sc --cores 2 --stage reduced -o tasks.xml").text();
    let tasks = &analyze(&sandbox, "main.sc --cores 2")["reduced"]["tasks"];
    assert_eq!(&analyze(&sandbox, "tasks.xml")["source"]["agents"], tasks);
    assert!(sandbox.read("tasks.xml").contains(r#"<actor name="task1" type="Work">"#));
}

#[test]
fn the_picture_in_the_readme_is_current() {
    let (sandbox, source) = (Sandbox::new(), repository());
    let command = format!(
        "graph examples/edges/main.sc -p width=1920 -p height=1080 -o '{}'",
        sandbox.path("edges.svg").display()
    );
    finish(&mut crate::common::sigmac_in(&source, &command)).text();
    let shown = |svg: &str| Regex::new("<title>[^<]*").unwrap().replace_all(svg, "").into_owned();
    let committed = fs::read_to_string(source.join("docs/edges.svg")).unwrap();
    assert!(
        shown(&sandbox.read("edges.svg")) == shown(&committed),
        "docs/report.md has the command that remakes it"
    );
}

#[test]
fn subgraphs_fold_and_unfold_in_a_browser() {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", NESTED);
    let page = report(&sandbox, "main.sc");
    sandbox.write("driven.html", format!("{page}<script>{}</script>", include_str!("report.js")));
    let Some(found) = in_browser(&sandbox, "driven.html") else { return };
    let lines: Vec<_> =
        found.rsplit_once("<pre>").unwrap().1.split("</pre>").next().unwrap().lines().collect();
    assert_eq!(
        lines,
        [
            "at first: 14 boxes",
            "plane: 10 boxes",
            "fold: 6 boxes",
            "volume: 8 boxes",
            "beside: 10 boxes",
            "unfold: 14 boxes"
        ]
    );
}
