//! `sigmac scale`: builds the program for more and more cores, and times each build on the user's input.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;
use sigmac_graph::Diagnostic;

use super::bench::Bench;
use super::layout::table;
use crate::arguments::{Job, refuse};
use crate::driver::Driver;
use crate::output::{Destination, print};
use crate::product::Backend;
use crate::units::duration;
use crate::{Result, child};

const ROUNDS: usize = 3;
/// A program without input may never end.
const PATIENCE: Duration = Duration::from_secs(120);

/// What `--stats-json` writes.
#[derive(Deserialize)]
struct Statistics {
    seconds: f64,
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
struct Task {
    name: String,
    seconds: f64,
    serial: bool,
}

struct Point {
    cores: u32,
    fastest: Statistics,
}

impl Point {
    fn longest_serial(&self) -> Option<&Task> {
        self.fastest.tasks.iter().filter(|task| task.serial).max_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    fn work(&self) -> f64 {
        self.fastest.tasks.iter().map(|task| task.seconds).sum()
    }
}

pub fn execute(job: Job, output: &Path, as_json: bool, arguments: &[OsString]) -> Result<()> {
    if job.product.backend != Backend::Threads || job.machine.arch.is_some() || job.machine.clusters.is_some()
    {
        refuse("`scale` measures threads on this machine, and so takes no --backend, --arch or --clusters");
    }
    if output.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("svg")) {
        refuse("`scale` writes an .svg file");
    }
    let is_ours = |word: &OsString| {
        ["--threads", "--stats-json"].map(Some).contains(&word.to_string_lossy().split('=').next())
    };
    if arguments.iter().any(is_ours) {
        refuse("`scale` gives the program its own --threads and --stats-json; --cores sets the most threads");
    }
    let most = job.cores();
    let counts = (0..=most.ilog2()).map(|power| 1 << power).chain([most]).dedup().collect_vec();
    let mut driver = Driver::new(job)?;
    driver.toolchain()?;
    let loaded = driver.load()?;
    let graph = &loaded.program.graph;
    let destination =
        Destination::new(output, &[driver.inputs(), child::stream_files(graph, arguments)].concat())?;
    let mut bench = Bench::new(&driver, graph, arguments)?;
    bench.take_input()?;
    bench.arguments.extend(["--stats-json".into(), bench.path("statistics").into()]);

    let mut builds = Vec::new();
    for &cores in &counts {
        driver.job.cores = Some(cores);
        let loaded = driver.load()?;
        let checked = driver.check(&loaded)?;
        // A goal is not judged, as few cores are likely to miss it.
        let plan =
            driver.plan(&loaded, &checked, driver.reduce(&loaded, &checked)?.as_ref(), &driver.tuning)?;
        builds.push((cores, driver.link(|| driver.emit(&loaded.program, &plan))?));
    }
    let points = measure(&mut bench, &builds)?;
    driver.warn(Bench::doubt(Duration::from_secs_f64(points[0].fastest.seconds)).into_iter().collect());

    let speed_up = |point: &Point| points[0].fastest.seconds / point.fastest.seconds;
    let curve = points.iter().map(|point| (point.cores, speed_up(point))).collect_vec();
    destination.write(|out| out.write_all(sigmac_report::speed_ups(&graph.name, &curve).as_bytes()))?;
    if as_json {
        let each = points.iter().map(|point| {
            let serial =
                point.longest_serial().map(|task| json!({"name": task.name, "seconds": task.seconds}));
            json!({"cores": point.cores, "seconds": point.fastest.seconds, "speed_up": speed_up(point),
                   "work_seconds": point.work(), "longest_serial_task": serial})
        });
        return print(&format!("{:#}\n", json!({"schema": 1, "points": each.collect_vec()})));
    }
    let rows = points.iter().map(|point| {
        let serial = point.longest_serial();
        [
            point.cores.to_string(),
            serial.map_or(String::new(), |task| task.name.clone()),
            format!("{:.1}%", 100.0 * serial.map_or(0.0, |task| task.seconds / point.work().max(1e-9))),
            duration(1e9 * point.fastest.seconds),
            format!("{:.2}×", speed_up(point)),
        ]
    });
    let rows = table(["cores", "longest serial task", "its share", "time", "speed-up"], 2, rows, usize::MAX);
    print(&format!("{rows}\nThe plot is in {}\n", output.display()))
}

/// The builds run in turns, so that a busy spell of the machine hits them all.
fn measure(bench: &mut Bench, builds: &[(u32, PathBuf)]) -> Result<Vec<Point>> {
    let mut points = Vec::new();
    for (cores, executable) in builds.iter().cycle().take(ROUNDS * builds.len()) {
        bench.arguments.push(format!("--threads={cores}").into());
        let time = bench.time_writing(executable, PATIENCE)?;
        bench.arguments.pop();
        if time.is_none() {
            let error = Diagnostic::error(format!("the program did not end within {} s", PATIENCE.as_secs()));
            return Err(error.help("give it less input, or `-- --iterations N`").into());
        }
        // It is removed, since an agent that calls `exit` leaves none.
        let path = bench.path("statistics");
        let written = fs::read(&path).and_then(|bytes| fs::remove_file(&path).map(|()| bytes));
        let fastest = serde_json::from_str(&String::from_utf8_lossy(&written.unwrap_or_default()))
            .map_err(|_| Diagnostic::error("the program ended without its statistics"))?;
        points.push(Point { cores: *cores, fastest });
    }
    points.sort_by(|a, b| a.cores.cmp(&b.cores).then(a.fastest.seconds.total_cmp(&b.fastest.seconds)));
    points.dedup_by_key(|point| point.cores);
    Ok(points)
}
