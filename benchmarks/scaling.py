#!/usr/bin/env python3
"""Measure what bounds the speed on many cores, as Markdown: serial tasks, files and pipes, the scheduler, and live streams.

Needs `cc` with OpenMP, and `make`. Files go to the temporary folder. Exit status 1 if a build or a run fails, or an output differs.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from reductions import REPOSITORY, header, row
from speed import (
    CC,
    FOLDERS,
    Command,
    Failure,
    Workload,
    show,
    sizes,
    times,
    update,
    write_noise,
)

DATA_PARALLEL = ["edges", "harris", "unsharp", "pyramid", "denoise", "yuvscale", "cnn", "matmul", "fft", "ofdm"]
WITH_STATE = ["channels", "deriche", "ddc", "biquads", "nlms", "viterbi"]
SCHEDULED = ["edges", "pyramid", "channels"]
CORES, MANY_WORKERS = 16, 64
# Of 16-bit samples at 48 kHz.
BLOCK_BYTES, BLOCK_SECONDS, BLOCKS = 128, 64 / 48_000, 1500


class Bench:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options, self.work = options, work
        self.input, self.output = work / "input", work / "output"
        self.workload = Workload("", {}, 0)

    def choose(self, name: str) -> None:
        print(f"measuring {name}", file=sys.stderr)
        case = sizes(name, "timing")
        self.workload = Workload(name, case["parameters"], case["bytes_per_iteration"] * case["iterations"])
        write_noise(self.input, self.workload.input_bytes)

    def call(self, *command: str | Path, stdin: Any = subprocess.DEVNULL, stdout: Any = subprocess.DEVNULL) -> str:
        """Returns its standard error."""
        ran = subprocess.run(command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, cwd=self.work, text=True, check=False)
        if ran.returncode:
            raise Failure(f"{' '.join(map(str, command))}: status {ran.returncode}\n{ran.stderr}")
        return ran.stderr

    def build(self, *flags: str) -> Path:
        program = self.work / "".join(["program", *flags])
        self.call(self.options.sigmac, "build", *self.workload.arguments(), *flags, "-o", program)
        return program

    def build_simulation(self, cores: int) -> Path:
        """The program, with `simulated-cores/pool.c` for its threads."""
        project = self.work / "project"
        shutil.rmtree(project, ignore_errors=True)
        self.call(self.options.sigmac, "build", *self.workload.arguments(), f"--cores={cores}", "--emit-c", project)
        shutil.copy(REPOSITORY / "benchmarks/simulated-cores/pool.c", project / "src")
        self.call("make", "-C", project, f"-j{os.cpu_count()}", "LDFLAGS=-Wl,--wrap=sc_run_begin,--wrap=sc_run_end")
        return project / "program"

    def on_files(self, *command: str | Path) -> tuple[float, str]:
        """The seconds that it takes, and its standard error."""
        self.output.unlink(missing_ok=True)
        with self.input.open("rb") as stdin, self.output.open("wb") as stdout:
            began = time.perf_counter()
            said = self.call(*command, stdin=stdin, stdout=stdout)
            return time.perf_counter() - began, said

    def on_pipes(self, program: Path) -> float:
        began = time.perf_counter()
        self.call("bash", "-o", "pipefail", "-c", 'cat input | "$0" | cat', program)
        return time.perf_counter() - began

    def fastest(self, *trials: Callable[[], float]) -> list[float]:
        """They take turns."""
        return [min(each) for each in zip(*([trial() for trial in trials] for _ in range(self.options.runs)))]

    def files_trial(self, *command: str | Path) -> Callable[[], float]:
        return lambda: self.on_files(*command)[0]

    def check(self, *commands: Command) -> None:
        """That all write the same file."""
        self.on_files(*commands[0])
        expected = self.output.rename(self.work / "expected")
        for command in commands[1:]:
            self.on_files(*command)
            self.call("cmp", expected, self.output)
        expected.unlink()

    def bound(self, program: Path) -> float:
        self.on_files(program, "--threads=2", "--stats-json=statistics")
        tasks = json.loads((self.work / "statistics").read_text())["tasks"]
        return float(sum(task["seconds"] for task in tasks) / max(task["seconds"] for task in tasks if task["serial"]))

    def simulated(self, program: Path, workers: int) -> Any:
        return json.loads(self.on_files(program, f"--threads={workers}")[1])

    def predictions(self, many: Path) -> list[float]:
        one, simulation = self.build("--cores=1"), self.build_simulation(CORES)
        self.check([one], [many], [simulation, f"--threads={CORES}"])
        alone, together = self.fastest(self.files_trial(one), lambda: self.simulated(simulation, CORES)["elapsed_ns"] / 1e9)
        return [min(statistics.median(self.bound(many) for _ in range(self.options.runs)), CORES), alone / together]

    def measurements(self, many: Path) -> list[float]:
        ours, theirs = self.build(), self.work / "openmp"
        self.call(*CC, *self.workload.macros(), FOLDERS[self.workload.name] / "baseline.c", "-lm", "-fopenmp", "-o", theirs)
        self.check([theirs], [ours])
        seconds = self.fastest(
            *(self.files_trial(many, f"--threads={threads}") for threads in (1, 2)),
            *(self.files_trial(program) for program in (theirs, ours)),
            lambda: self.on_pipes(theirs),
            lambda: self.on_pipes(ours),
        )
        return [slower / faster for slower, faster in zip(seconds[::2], seconds[1::2])]

    def scheduling(self) -> list[float]:
        """Nanoseconds a run, with 2 workers and with many."""
        program = self.build_simulation(MANY_WORKERS)

        def each_run(workers: int) -> float:
            figures = self.simulated(program, workers)
            return float(figures["between_runs_ns"] / figures["runs"])

        return self.fastest(lambda: each_run(2), lambda: each_run(MANY_WORKERS))


def live(command: Command) -> tuple[float, float]:
    """For blocks that come in real time: the median microseconds until one is back, and the processor's for each."""
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert child.stdin and child.stdout
    latencies = []
    for _ in range(BLOCKS):
        time.sleep(BLOCK_SECONDS)
        began, missing = time.perf_counter(), BLOCK_BYTES
        child.stdin.write(os.urandom(BLOCK_BYTES))
        while missing:
            back = child.stdout.read(missing)
            if not back:
                raise Failure(f"{command[0]} ended early")
            missing -= len(back)
        latencies.append(time.perf_counter() - began)
    child.stdin.close()
    _, child.returncode, usage = os.wait4(child.pid, 0)
    return 1e6 * statistics.median(latencies), 1e6 * (usage.ru_utime + usage.ru_stime) / BLOCKS


def live_table(bench: Bench) -> None:
    bench.choose("biquads")
    commands: dict[str, Command] = {"`--cores 1`": [bench.build("--cores=1")]}
    commands |= {"`--threads 1`": [bench.build(), "--threads=1"], "the default": [bench.build()]}
    rounds = [[live(command) for command in commands.values()] for _ in range(bench.options.runs)]
    header("`biquads`, for each block", "latency, µs", "processor time, µs")
    for name, runs in zip(commands, zip(*rounds)):
        row(name, *(f"{statistics.median(each):.0f}" for each in zip(*runs)))


def scheduler_table(bench: Bench) -> None:
    header("workload", "2 workers, ns", f"{MANY_WORKERS} workers, ns", "ratio")
    for name in SCHEDULED:
        bench.choose(name)
        few, many = bench.scheduling()
        row(name, f"{few:.0f}", f"{many:.0f}", f"{many / few:.2f}")


def speed_ups(titles: list[str], rows: dict[str, list[float]], text: Callable[[float], str]) -> None:
    header("workload", *titles)
    for name, figures in rows.items():
        row(name, *map(text, figures))
        if name == DATA_PARALLEL[-1]:
            row("**mean of these**", *(f"**{text(statistics.geometric_mean(it))}**" for it in zip(*map(rows.__getitem__, DATA_PARALLEL))))


def workload_tables(bench: Bench) -> dict[str, str]:
    predicted, measured = {}, {}
    for name in DATA_PARALLEL + WITH_STATE:
        bench.choose(name)
        many = bench.build(f"--cores={CORES}")
        predicted[name] = bench.predictions(many)
        if name in DATA_PARALLEL:
            measured[name] = bench.measurements(many)
    return {
        "files": show(lambda: speed_ups(["two threads over one", "against OpenMP, files", "against OpenMP, pipes"], measured, times)),
        "predictions": show(lambda: speed_ups(["bound", "simulated"], predicted, lambda figure: f"{figure:.1f}×")),
    }


PARTS: dict[str, Callable[[Bench], dict[str, str]]] = {
    "workloads": workload_tables,
    "scheduler": lambda bench: {"scheduler": show(lambda: scheduler_table(bench))},
    "live": lambda bench: {"live": show(lambda: live_table(bench))},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sigmac", type=lambda path: Path(path).resolve(), default=REPOSITORY / "target/release/sigmac")
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated; default: all")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--update", type=Path, metavar="PAGE", help="also replace the tables between this page's markers")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("nothing to measure")
    if not options.sigmac.is_file():
        parser.error(f"{options.sigmac} is missing: run `cargo build --release`, or give --sigmac")
    with tempfile.TemporaryDirectory() as work:
        for part in options.only or PARTS:
            tables = PARTS[part](Bench(options, Path(work)))
            if options.update:
                update(options.update, tables)


if __name__ == "__main__":
    try:
        main()
    except Failure as error:
        sys.exit(str(error))
