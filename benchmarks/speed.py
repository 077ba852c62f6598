#!/usr/bin/env python3
"""Time the workloads beside sequential C, OpenMP, Halide and GNU Radio, as Markdown.

Needs `cc` with OpenMP, and GNU time. Exit status 1 if a build or a run fails, or if an output differs from sequential C's.
"""

import argparse
import contextlib
import io
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reductions import REPOSITORY, header, row

# Each is a folder under benchmarks, and has a mean of its own.
SETS = ["workloads", "more-workloads", *(f"rounds/{path.name}" for path in sorted((REPOSITORY / "benchmarks/rounds").iterdir()))]
MEMBERS = {each: sorted(path.parent for path in (REPOSITORY / "benchmarks" / each).glob("*/workload.toml")) for each in SETS}
FOLDERS = {folder.name: folder for folders in MEMBERS.values() for folder in folders}
PEERS = REPOSITORY / "benchmarks/peers"
CC = ["cc", "-O3", "-march=native", "-ffp-contract=off"]
SAMPLE_TYPES = {"biquads": "int16", "radio": "float32"}
# The input repeats a block of noise. Its length is a prime, so that no two iterations are alike.
NOISE_BYTES = 16_777_259
SEQUENTIAL, OPENMP, SIGMAC, ONE_CORE, HALIDE, GNU_RADIO = "C", "OpenMP", "sigmac", "sigmac, 1 core", "Halide", "GNU Radio"

Command = Sequence[str | Path]


class Failure(Exception):
    pass


@dataclass
class Workload:
    name: str
    parameters: dict[str, float]
    input_bytes: int

    def arguments(self) -> list[str]:
        return [str(FOLDERS[self.name] / "main.sc"), *(f"-p{name}={value}" for name, value in self.parameters.items())]

    def macros(self) -> list[str]:
        return [f"-D{name.upper()}={value}" for name, value in self.parameters.items()]

    def flags(self) -> list[str]:
        return [f"--{name}={value}" for name, value in self.parameters.items()]


@dataclass
class Program:
    command: Command
    compare: Command = ("cmp",)
    build_seconds: float = 0
    # An interpreter's start, which is not counted.
    start_seconds: float = 0
    runs: list[float] = field(default_factory=list)
    megabytes: float = 0

    @property
    def seconds(self) -> float:
        return min(self.runs) - self.start_seconds


Results = dict[str, dict[str, Program]]


class Bench:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options, self.work = options, work
        self.sigmac: Path = options.sigmac.resolve()
        # GNU Radio would log to standard output.
        self.environment = os.environ | {"SIGMAC_CACHE": str(work / "cache"), "GR_CONF_LOG_LOG_FILE": "stderr"}
        self.versions = {
            HALIDE: self.version(options.halide_python, "import halide, importlib.metadata as m; print(m.version('halide'))"),
            GNU_RADIO: self.version(options.gnuradio_python, "from gnuradio import gr; print(gr.version())"),
        }

    def run(self, command: Command, source: Path = Path(os.devnull), sink: Path | None = None) -> float:
        """The seconds that a command takes. Without a sink, its output goes to the log, with its errors."""
        log = self.work / "log"
        with source.open("rb") as stdin, log.open("wb") as stderr, sink.open("wb") if sink else stderr as stdout:
            began = time.perf_counter()
            status = subprocess.call(command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=self.work, env=self.environment)
            seconds = time.perf_counter() - began
        if status:
            raise Failure(f"{' '.join(map(str, command))}: status {status}\n{log.read_text(errors='replace')}")
        return seconds

    def output(self, *command: str | Path) -> str:
        self.run(command, sink=self.work / "printed")
        return (self.work / "printed").read_text().strip()

    def version(self, python: str, script: str) -> str | None:
        try:
            return self.output(python, "-c", script)
        except (Failure, OSError):
            return None

    def build(self, name: str, *command: str | Path) -> Program:
        return Program([self.work / name], build_seconds=self.run([*command, "-o", name]))

    def halide(self, workload: Workload) -> Program:
        python = self.options.halide_python
        self.run([python, PEERS / "halide_edges.py", *workload.flags()])
        headers = Path(self.output(python, "-c", "import halide; print(halide.install_dir())")) / "include"
        sources: Command = [PEERS / "halide_edges.c", "edges.a", "-lpthread", "-ldl"]
        return self.build("halide", *CC, *workload.macros(), "-I.", "-I", headers, *sources)

    def gnu_radio(self, workload: Workload) -> Program:
        python = self.options.gnuradio_python
        command = [python, PEERS / "flowgraphs.py", workload.name, *workload.flags()]
        start = min(self.run(command) for _ in range(self.options.runs))
        return Program(command, [python, PEERS / "compare.py", SAMPLE_TYPES[workload.name]], start_seconds=start)

    def programs(self, workload: Workload) -> dict[str, Program]:
        baseline: Command = [*CC, *workload.macros(), FOLDERS[workload.name] / "baseline.c", "-lm"]
        sigmac: Command = [self.sigmac, "build", *workload.arguments()]
        programs = {
            SEQUENTIAL: self.build("sequential", *baseline, "-fopenmp-simd"),
            OPENMP: self.build("openmp", *baseline, "-fopenmp"),
            SIGMAC: self.build("all-cores", *sigmac),
            ONE_CORE: self.build("one-core", *sigmac, "--cores", "1"),
        }
        if workload.name == "edges" and self.versions[HALIDE]:
            programs[HALIDE] = self.halide(workload)
        if workload.name in SAMPLE_TYPES and self.versions[GNU_RADIO]:
            programs[GNU_RADIO] = self.gnu_radio(workload)
        return programs

    def measure(self, workload: Workload) -> dict[str, Program]:
        programs = self.programs(workload)
        source, expected, actual, peak = (self.work / name for name in ("input", "expected", "actual", "peak"))
        write_noise(source, workload.input_bytes)
        reference, *others = programs.values()
        self.run(reference.command, source, expected)
        if not expected.stat().st_size:
            raise Failure("sequential C wrote nothing")
        for program in others:
            self.run(program.command, source, actual)
            try:
                self.run([*program.compare, expected, actual])
            except Failure as failure:
                raise Failure(f"the output of {' '.join(map(str, program.command))} differs\n{failure}") from None
            actual.unlink()
        expected.unlink()
        for _ in range(self.options.runs):
            for program in programs.values():
                # A direct child of Python would start with Python's peak memory.
                program.runs.append(self.run(["time", "-f%M", "-o", peak, *program.command], source, Path(os.devnull)))
                program.megabytes = max(program.megabytes, int(peak.read_text()) / 1024)
        return programs

    def warm_up(self) -> None:
        """Leaves the compiled runtime in the cache, as any earlier build would."""
        self.executable_size(edges(64, 64))

    def executable_size(self, workload: Workload) -> int:
        self.build("sized", self.sigmac, "build", *workload.arguments())
        return (self.work / "sized").stat().st_size

    def overheads(self) -> None:
        small, large = self.executable_size(edges(64, 64)), self.executable_size(edges(1920, 1080))
        start = min(self.run([self.sigmac, "run", *edges(1920, 1080).arguments()]) for _ in range(1 + self.options.runs))
        header("`edges`", "measured")
        row("executable at 1920×1080 over 64×64", f"{large / 1000:.0f} kB / {small / 1000:.0f} kB = {large / small:.2f}")
        row("an unchanged `sigmac run`, on empty input", f"{start:.3f} s")

    def setup(self) -> None:
        processor = re.search(r"^Model name:\s*(.*)", self.output("env", "LC_ALL=C", "lscpu"), re.MULTILINE)
        header("setup", "")
        row("processor", f"{processor[1] if processor else 'unknown'}, {len(os.sched_getaffinity(0))} cores")
        row("C compiler", self.output("cc", "--version").splitlines()[0])
        for peer, version in self.versions.items():
            row(peer, version or "not found: skipped")
        row("input", "the `[check]` sizes" if self.options.check else f"{self.options.scale:g} × the `[timing]` iterations")
        row("runs of each program", self.options.runs)


def write_noise(path: Path, size: int) -> None:
    noise = random.Random(1).randbytes(NOISE_BYTES)
    path.unlink(missing_ok=True)
    with path.open("wb") as file:
        file.writelines(noise[: size - at] for at in range(0, size, NOISE_BYTES))
        os.fsync(file)  # or it would be written back during the timings


def edges(width: int, height: int) -> Workload:
    return Workload("edges", {"width": width, "height": height}, width * height)


def sizes(name: str, table: str) -> Any:
    return tomllib.loads((FOLDERS[name] / "workload.toml").read_text())[table]


def load(name: str, options: argparse.Namespace) -> Workload:
    case = sizes(name, "check" if options.check else "timing")
    iterations = case["iterations"] if options.check else max(1, round(case["iterations"] * options.scale))
    return Workload(name, case["parameters"], case["bytes_per_iteration"] * iterations)


def speed_table(results: Results, failed: list[str]) -> None:
    header("workload", "OpenMP, s", "sigmac, s", "speed", "1 core against C", "build, s", "MB", "OpenMP's MB")
    for each, folders in MEMBERS.items():
        names, speeds = [folder.name for folder in folders], []
        for name in filter(results.__contains__, names):
            sequential, openmp, one_core, sigmac = (results[name][it] for it in (SEQUENTIAL, OPENMP, ONE_CORE, SIGMAC))
            speeds.append((min(sequential.seconds, openmp.seconds) / sigmac.seconds, sequential.seconds / one_core.seconds))
            costs = f"{sigmac.build_seconds:.1f}", f"{sigmac.megabytes:.0f}", f"{openmp.megabytes:.0f}"
            row(name, f"{openmp.seconds:.3f}", f"{sigmac.seconds:.3f}", *map(times, speeds[-1]), *costs)
        for name in filter(failed.__contains__, names):
            row(name, "", "", "failed", "failed", "", "", "")
        if len(speeds) == len(names):  # a mean of the survivors would flatter
            row(f"**mean of `{each}`**", "", "", *(f"**{times(statistics.geometric_mean(it))}**" for it in zip(*speeds)), "", "", "")


def times(speed: float) -> str:
    return f"{speed:.2f}×"


def peer_table(results: Results) -> None:
    header("workload", "peer", "peer, s", "sigmac, s", "against the peer")
    for name, peer in [("edges", HALIDE), *((name, GNU_RADIO) for name in SAMPLE_TYPES)]:
        if peer in results.get(name, {}):
            theirs, ours = results[name][peer].seconds, results[name][SIGMAC].seconds
            row(name, peer, f"{theirs:.3f}", f"{ours:.3f}", times(theirs / ours))
        else:
            row(name, peer, "skipped", "", "")


def show(table: Callable[[], None]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as text:
        table()
    print(text.getvalue(), end="", flush=True)
    return text.getvalue()


def update(page: Path, tables: dict[str, str]) -> None:
    """Replaces what is between `<!-- name -->` and `<!-- /name -->`."""
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        before, _, rest = text.partition(opening)
        _, found, after = rest.partition(closing)
        if not found:
            sys.exit(f"{page} is unchanged: it lacks {opening} followed by {closing}")
        text = f"{before}{opening}\n{table}\n{closing}{after}"
    page.write_text(text, encoding="utf-8")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sigmac", type=Path, default=REPOSITORY / "target/release/sigmac")
    parser.add_argument("--halide-python", type=program_path, default=sys.executable, metavar="PATH", help="has `halide`")
    parser.add_argument("--gnuradio-python", type=program_path, default="/usr/bin/python3", metavar="PATH", help="has `gnuradio`")
    parser.add_argument("--only", action="append", choices=FOLDERS, metavar="WORKLOAD", help="may be repeated; default: all")
    parser.add_argument("--runs", type=int, default=5, help="the fastest counts")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--scale", type=float, default=1, help="multiplies the length of each input")
    size.add_argument("--check", action="store_true", help="use the small sizes, whose times mean nothing")
    parser.add_argument("--update", type=Path, metavar="PAGE", help="also replace the tables between this page's markers")
    options = parser.parse_args()
    options.only = options.only or list(FOLDERS)
    if options.runs < 1 or options.scale <= 0:
        parser.error("nothing to measure")
    if not options.sigmac.is_file():
        parser.error(f"{options.sigmac} is missing: run `cargo build --release`, or give --sigmac")
    if options.update and not options.update.is_file():
        parser.error(f"{options.update} is missing")
    if not shutil.which("time"):
        parser.error("GNU time is missing")
    return options


def program_path(name: str) -> str:
    """Absolute, but with its links kept: a virtual environment's Python is one."""
    return os.path.abspath(shutil.which(name) or name)


def main() -> None:
    options = parse_options()
    results: Results = {}
    failed: list[str] = []
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(options, Path(work))
        tables = {"setup": show(bench.setup)}
        bench.warm_up()
        for name in options.only:
            print(f"measuring {name}", file=sys.stderr)
            workload = load(name, options)
            try:
                results[name] = bench.measure(workload)
            except Failure as failure:
                print(f"{name} failed: {failure}", file=sys.stderr)
                failed.append(name)
        tables["speed"] = show(lambda: speed_table(results, failed))
        tables["peers"] = show(lambda: peer_table(results))
        tables["overheads"] = show(bench.overheads)
    if options.update:
        update(options.update, tables)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    try:
        main()
    except Failure as error:
        sys.exit(str(error))
