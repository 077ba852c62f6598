#!/usr/bin/env python3
"""Times workloads on MPI ranks of one core each, beside what `sigmac place` simulates from a profile, as Markdown.

The status is 1 if two builds of a workload disagree.
"""

import argparse
import hashlib
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

from reductions import REPOSITORY, header, row

# A workload, its parameters beside the usual ones, and the megabytes of its input and of the sample that is profiled.
CASES: list[tuple[str, dict[str, int], int, float]] = [
    ("chacha", {"rounds": 1000}, 128, 0.25),
    ("biquads", {"sections": 256}, 96, 0.25),
    ("radio", {"taps": 256}, 256, 1),
    ("radio", {}, 512, 2),
    ("matmul", {}, 1024, 2),
    ("fft", {}, 768, 2),
    ("bitonic", {}, 1024, 2),
    ("deriche", {}, 768, 4.2),
    ("edges", {}, 768, 4.2),
]
NOISE_BYTES = 1_000_003


def run(command: list[str | Path], source: Path) -> bytes:
    with source.open("rb") as stdin:
        return subprocess.run(command, stdin=stdin, capture_output=True, check=True).stdout


def seconds(command: list[str | Path], source: Path) -> float:
    with source.open("rb") as stdin:
        began = time.perf_counter()
        subprocess.run(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began


def measure(name: str, parameters: dict[str, int], source: Path, sample: Path, options: argparse.Namespace) -> bool:
    """Prints the workload's row, and tells whether all builds agree."""
    folder, scratch = REPOSITORY / "benchmarks/workloads" / name, source.parent
    usual = tomllib.loads((folder / "workload.toml").read_text())["timing"]
    settings = [f"-p{key}={value}" for key, value in (usual["parameters"] | parameters).items()]
    job: list[str | Path] = [folder / "main.sc", *settings, *options.flags, "--cores=1"]
    timings = scratch / "timings.toml"
    profile: list[str | Path] = [options.sigmac, "profile", *job, "-o", timings, "--", "--truncate"]
    seconds(profile, sample)
    job += ["--timings", timings]

    many = ["--backend=mpi", f"--clusters={options.ranks}"]
    builds = [["--backend=mpi", "--clusters=1"], many, [*many, "--spread"]]
    programs: list[list[str | Path]] = [[scratch / f"build{index}", "--truncate"] for index in range(len(builds))]
    for program, flags in zip(programs, builds):
        run([options.sigmac, "build", *job, *flags, "-o", program[0]], sample)

    def place(flags: list[str]) -> Any:
        return json.loads(run([options.sigmac, "place", *job, *flags, "--json"], sample))

    def simulate() -> list[float]:
        """From a fresh profile, since shared cores change their pace."""
        seconds(profile, sample)
        iterations = source.stat().st_size // usual["bytes_per_iteration"]
        return [place(flags)["simulation"]["period_ns"] / 1e9 * iterations for flags in (chosen, builds[-1])]

    is_spread = place(many)["spread_period_ns"] is None
    chosen = builds[-1] if is_spread else builds[0]
    rounds = [
        [*(seconds(program, source) for program in programs), *simulate(), seconds(programs[-1], Path(os.devnull))]
        for _ in range(options.runs)
    ]
    one, usually, spread, simulated, simulated_spread, start_up = (statistics.median(runs) for runs in zip(*rounds))
    row(
        f"`{' '.join([name, *(f'-p {key}={value}' for key, value in parameters.items())])}`",
        f"{one:.2f} s",
        options.ranks if is_spread else 1,
        *(cell for time, model in ((usually, simulated), (spread, simulated_spread)) for cell in compare(one, time, model, start_up)),
    )
    return len({hashlib.sha256(run(program, sample)).digest() for program in programs}) == 1


def compare(one_rank: float, measured: float, simulated: float, start_up: float) -> tuple[str, str]:
    return f"{one_rank / measured:.2f}×", f"{(measured - start_up) / simulated - 1:+.0%}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sigmac", type=Path, default=REPOSITORY / "target/release/sigmac")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", action="append", metavar="NAME")
    parser.add_argument("flags", nargs="*", help="for sigmac, after --")
    options = parser.parse_args()
    noise = random.Random(1).randbytes(NOISE_BYTES)

    header("workload", "one rank", "ranks that work", "speed-up", "error", "speed-up with `--spread`", "error")
    with tempfile.TemporaryDirectory() as folder:
        source, sample = Path(folder, "input"), Path(folder, "sample")
        for name, parameters, megabytes, sampled in CASES:
            if options.only and name not in options.only:
                continue
            with source.open("wb") as file:
                file.writelines(noise for _ in range(megabytes))
                os.fsync(file)  # or it would be written back during the timings
            sample.write_bytes((noise * math.ceil(sampled))[: int(sampled * 1e6)])
            if not measure(name, parameters, source, sample, options):
                print(f"the outputs of {name} differ", file=sys.stderr)
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
