//! `--backend mpi`, on this machine alone.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::common::{self, Finished, Sandbox, compare, finish, in_parallel, sigmac_in};
use crate::{conformance, read_toml, repository, workloads};

pub fn is_installed() -> bool {
    ["mpicc", "mpirun"].into_iter().all(common::is_installed)
}

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_ne_bytes).collect()
}

struct Program(Sandbox);

impl Program {
    fn build(source: &str, clusters: u32) -> Option<Self> {
        let sandbox = is_installed().then(Sandbox::new)?;
        sandbox.write("main.sc", source);
        sandbox
            .sigmac(&format!(
                "build main.sc -o program --backend mpi --clusters {clusters} --cores 1 --spread"
            ))
            .text();
        Some(Self(sandbox))
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(self.0.path("program"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path("."));
        command
    }

    /// In all images together.
    fn occurrences(&self, text: &[u8]) -> usize {
        fs::read(self.0.path("program")).unwrap().windows(text.len()).filter(|&window| window == text).count()
    }

    fn run(&self, arguments: &str, words: impl IntoIterator<Item = u32>) -> Finished {
        self.0.write("input", bytes(words));
        finish(self.command(arguments).stdin(File::open(self.0.path("input")).unwrap()))
    }
}

fn relayed(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    let sums = words.into_iter().scan(0u32, |total, word| {
        *total = total.wrapping_add(word);
        Some(*total)
    });
    [b"init\n", &bytes(sums)[..], b"fini\n"].concat()
}

#[test]
fn a_job_is_one_command() {
    let Some(program) = Program::build(include_str!("relay.sc"), 3) else { return };
    let ran = program.run("--stats", 10..1_000_000);
    assert!(ran.stderr.contains("rank 2, cluster 2: sent 4"), "{}", ran.stderr);
    compare(&ran.stdout, &relayed(10..1_000_000)).unwrap();

    // To mpirun, a lone colon would start another program.
    program.0.write("my hosts", "localhost\n");
    let mut command = program.command("--hostfile 'my hosts' --trace : --stream=-=- --iterations 5");
    command.env("OMPI_MCA_btl", "self,tcp").env("OMPI_MCA_pml", "ob1");
    command.env("OMPI_MCA_btl_tcp_if_include", "lo").env("OMPI_MCA_oob_tcp_if_include", "lo");
    let ran = finish(command.stdin(File::open(program.0.path("input")).unwrap()));
    assert_eq!((ran.status, ran.stdout), (Some(0), relayed(10..15)), "{}", ran.stderr);
    assert!(fs::read_to_string(program.0.path(":.1")).unwrap().contains("\"sum\""));

    program.run("--threads 0", []).fails(2, "--threads takes");
    program.run("--hostfile nowhere", []).fails(1, "cannot read the host file nowhere");
    finish(program.command("").env("MPIRUN", "./none")).fails(1, "install Open MPI or MPICH");
    assert_eq!(program.occurrences(b"only the third cluster has this text"), 1);
}

#[test]
fn a_job_ends_when_it_is_asked_to_or_a_rank_dies() {
    let Some(program) = Program::build(include_str!("relay.sc"), 3) else { return };
    program.run("", [1]).fails(1, "check: only the third cluster");
    program.run("", [2]).fails(1, "died");
    program.run("", [3]).fails(1, "cluster 2 called exit");

    let mut job = program.command("").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (job.stdin.take().unwrap(), job.stdout.take().unwrap());
    input.write_all(&bytes([5, 6])).unwrap();
    let mut received = vec![0; b"init\n".len() + 8];
    output.read_exact(&mut received).unwrap();
    // SAFETY: the process is our own child, and has not been waited for.
    unsafe { libc::kill(job.id() as i32, libc::SIGTERM) };
    output.read_to_end(&mut received).unwrap();
    assert_eq!((job.wait().unwrap().signal(), received), (Some(libc::SIGTERM), relayed([5, 6])));
}

#[test]
fn a_rank_that_fails_ends_the_job_with_one_message_whatever_mpirun_would_do() {
    let Some(program) = Program::build(include_str!("relay.sc"), 3) else { return };
    let input = || File::open(program.0.path("input")).unwrap();
    let lenient = ("OMPI_MCA_orte_abort_on_non_zero_status", "0");
    for (word, cause) in [(1, "only the third"), (4, "cluster 2 called _exit"), (8, "check crashed")] {
        program.0.write("input", bytes([word]));
        let ran = finish(program.command("").envs([lenient]).stdin(input()));
        ran.fails(1, cause);
        assert_eq!(ran.stderr.lines().count(), 1, "{}", ran.stderr);
    }
    program.run("", [7]).fails(1, "rank 2 died or left the job");

    program.0.write("input", bytes([4]));
    let mut own = Command::new("mpirun");
    own.args(["-n", "3", "-host", "localhost:3"]).arg(program.0.path("program")).stdin(input());
    own.envs([
        lenient,
        ("OMPI_MCA_btl", "self,vader"),
        ("OMPI_MCA_pml", "ob1"),
        ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ]);
    own.envs([
        ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
        ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ("HWLOC_COMPONENTS", "-gl"),
    ]);
    let ran = finish(&mut own);
    assert!(ran.status.is_some() && ran.stderr.contains("cluster 2 called _exit"), "{ran:?}");
}

#[test]
fn links_between_ranks_grow_and_drop_and_a_deadlock_is_found() {
    let Some(program) = Program::build(include_str!("waits.sc"), 3) else { return };
    let counts = [3, 400_000, 0, 90_000];
    let ran = program.run("", counts);
    let totals = counts.map(|count| (0..count).fold(0, u32::wrapping_add));
    assert_eq!((ran.status, ran.stdout), (Some(0), bytes(totals)), "{}", ran.stderr);
    program.run("--max-link-bytes 1000000", counts).fails(1, "may not grow beyond 1000000 bytes");
    program.run("", [3, u32::MAX]).fails(1, "ping waits for 1 token on back, from pong");
}

#[test]
fn a_merge_that_disagrees_with_a_select_on_another_rank_reorders() {
    let Some(program) = Program::build(include_str!("choice.sc"), 2) else { return };
    assert_eq!(program.run("", [1, 2, 3]).stdout, bytes([100, 20, 300]));
    assert_eq!(program.run("", [1, 7, 2]).stdout, bytes([100, 20]));
}

#[test]
fn conformance_cases_pass() {
    if is_installed() {
        in_parallel(&["init-and-fini", "input-left-over", "source-ends-itself", "dynamic-words"], |name| {
            let folder = repository().join("tests/conformance").join(name);
            let case = read_toml(&folder.join("case.toml"));
            conformance::check(&folder, &case, "--backend mpi --clusters 2 --spread --reduce none")
        });
    }
}

/// With little memory, a frame is shared out in strips, and each cluster holds only its own.
#[test]
fn a_stencil_runs_in_strips_on_clusters_that_cannot_hold_a_frame() {
    if !is_installed() {
        return;
    }
    let machine = Sandbox::new();
    machine.write("arch.toml", "clusters = 3\ncores = 1\nmemory_bytes = 620_000\n[[io]]\nnext_to = [0]\n");
    let sizes = "parameters = { width = 640, height = 1000 }\nbytes_per_iteration = 640_000\niterations = 3";
    let flags = format!("--backend mpi --spread --arch '{}'", machine.path("arch.toml").display());
    workloads::check(
        &repository().join("benchmarks/workloads/edges"),
        &sizes.parse::<toml::Table>().unwrap().into(),
        &[&flags],
    )
    .unwrap();
}

fn hidden_table(bytes: usize) -> String {
    format!(
        r#"__asm__(".pushsection .rodata.table\ntable: .zero {bytes}\n.popsection"); extern const char table[];"#
    ) + "\n"
}

#[test]
fn an_image_that_is_too_large_or_a_missing_mpi_is_refused() {
    let sandbox = Sandbox::new();
    // Only the linker knows the table's size.
    let source = include_str!("relay.sc").replace("y = x;", "y = table[x];");
    sandbox.write("main.sc", hidden_table(1 << 20) + &source);
    sandbox.write("arch.toml", "clusters = 3\ncores = 1\nmemory_bytes = 1_000_000\n");
    let arguments = "build main.sc -o program --backend mpi --spread --arch arch.toml";
    let mut without = sigmac_in(&sandbox.path("."), arguments);
    finish(without.env("MPICC", "./none")).fails(1, "install Open MPI or MPICH");
    sandbox.sigmac("run main.sc --backend mpi").fails(2, "--backend mpi needs --arch or --clusters");
    if is_installed() {
        sandbox.sigmac(arguments).fails(1, "the image of cluster 2 takes 1");
        assert!(!sandbox.path("program").exists());
    }
}

#[test]
fn a_full_cluster_is_relieved_if_its_code_outgrows_the_estimate() {
    let Some(sandbox) = is_installed().then(Sandbox::new) else { return };
    sandbox.write("main.sc", hidden_table(300_000) + include_str!("lines.sc"));
    sandbox.write("arch.toml", "clusters = 2\ncores = 1\nmemory_bytes = 1_200_000\n");
    let job = "main.sc --backend mpi --arch arch.toml --throughput 1000 --reduce none";
    assert!(sandbox.sigmac(&format!("place {job}")).text().contains("1 of 2 clusters"));
    sandbox.sigmac(&format!("build {job} -o program")).text();
    compare(
        &Program(sandbox).run("", 1..300_000).stdout,
        &bytes(std::iter::repeat_n(0, 200_000).chain(1..100_000)),
    )
    .unwrap();
}

#[test]
fn unequal_clusters_take_shares_by_their_cores() {
    let Some(sandbox) = is_installed().then(Sandbox::new) else { return };
    let relay = include_str!("relay.sc").replace("total += x", "3 * x").replace("pin(sum, 1);", "");
    sandbox.write("main.sc", relay.replace("pin(check, 2);", "pin(reader, 1);"));
    sandbox.write("arch.toml", "clusters = 2\ncores = 1\n[[cluster]]\nnumber = 0\ncores = 3\n");
    sandbox.write("timings.toml", "[ns]\nSum = 1e6\n");
    let job = "main.sc --backend mpi --arch arch.toml --timings timings.toml --throughput 3800";
    let placed: serde_json::Value =
        serde_json::from_str(&sandbox.sigmac(&format!("place {job} --json")).text()).unwrap();
    let on_host = placed["clusters"][1]["instances"].as_array().unwrap();
    assert!(["reader", "writer"].iter().all(|name| on_host.contains(&(*name).into())), "{on_host:?}");
    assert_eq!(sandbox.sigmac(&format!("build {job} -o program")).stderr, "");
    let tripled = bytes((10..50_000).map(|word| 3 * word));
    compare(&Program(sandbox).run("", 10..50_000).stdout, &[b"init\n", &tripled[..], b"fini\n"].concat())
        .unwrap();
}

#[test]
fn light_work_stays_on_one_rank() {
    let Some(sandbox) = is_installed().then(Sandbox::new) else { return };
    let relay = include_str!("relay.sc").replace("total += x", "3 * x");
    sandbox.write("main.sc", relay.replace("pin(sum, 1);", "").replace("pin(check, 2);", ""));
    sandbox.write("slow.toml", "clusters = 2\ncores = 1\nbytes_per_second = 1e6\n");
    let built = sandbox.sigmac("build main.sc -o program --backend mpi --arch slow.toml");
    assert!(built.stderr.contains("one rank does the work"), "{}", built.stderr);
    let ran = Program(sandbox).run("--stats", 10..50_000);
    compare(&ran.stdout, &[b"init\n", &bytes((10..50_000).map(|word| 3 * word))[..], b"fini\n"].concat())
        .unwrap();
}

#[test]
fn a_closed_standard_stream_is_a_failure() {
    let Some(program) = Program::build(include_str!("relay.sc"), 3) else { return };
    program.0.write("input", bytes(10..20));
    program.0.shell_output("! ./program < input >&- 2> said && grep -q 'write standard output' said");
    program.0.shell_output("! ./program <&- 2> said && grep -q 'read standard input' said");
}

#[test]
fn a_cluster_holds_a_constant_once() {
    let Some(sandbox) = is_installed().then(Sandbox::new) else { return };
    sandbox.write("main.sc", include_str!("table.sc"));
    sandbox.write("arch.toml", "clusters = 2\ncores = 1\nmemory_bytes = 1_100_000\n");
    sandbox.sigmac("build main.sc -o program --backend mpi --spread --arch arch.toml --verify").text();
    let program = Program(sandbox);
    assert_eq!(program.occurrences(b"a table that is stored once"), 1);
    // `a` + 1 + ` `, and then `b` + 1 + `t`.
    assert_eq!(program.run("", [0, 4]).stdout, bytes([130, 130 + 215]));
}
