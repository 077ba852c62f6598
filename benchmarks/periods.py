"""Measures the time of an iteration of a built program, and compares it with sigmac's prediction.

A program reads noise from a cached file and writes to /dev/null. It makes a long run, whose `--iterations` are chosen for a given
time, and one of an eighth as many. The difference between the fastest of each, over the difference in iterations, is the period.
That leaves out the program's start, and the first touch of its buffers.
"""

import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from speed import Command, Failure

LIMIT_SECONDS = 300
NOTHING = Path(os.devnull)


@dataclass(frozen=True)
class Seconds:
    elapsed: float
    # User and system time.
    processor: float


def execute(
    command: Command, source: Path = NOTHING, sink: Path = NOTHING, *, folder: Path | None = None, environment: Mapping[str, str] | None = None
) -> Seconds:
    with source.open("rb") as stdin, sink.open("wb") as stdout, tempfile.TemporaryFile() as stderr:
        began = time.perf_counter()
        child = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder, env=environment)
        # Python's own time limit polls, and would blur the elapsed time.
        alarm = threading.Timer(LIMIT_SECONDS, child.kill)
        alarm.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        finally:
            alarm.cancel()
        elapsed = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            stderr.seek(0)
            raise Failure(f"{' '.join(map(str, command))}: status {child.returncode} after {elapsed:.0f} s\n{stderr.read().decode(errors='replace')}")
    return Seconds(elapsed, usage.ru_utime + usage.ru_stime)


def predict(sigmac: Path, arguments: Command, folder: Path, environment: Mapping[str, str] | None = None) -> float:
    """`predicted.period`, in nanoseconds. All that `analyze` printed stays in the folder."""
    printed = folder / "analysis.json"
    execute([sigmac, "analyze", "--json", *arguments], sink=printed, folder=folder, environment=environment)
    return float(Fraction(json.loads(printed.read_text())["predicted"]["period"]))


@dataclass
class Stopwatch:
    """Times a program on an input that holds `most` iterations, which are at least two."""

    program: Path
    source: Path
    most: int
    elapsed: bool = False
    runs: dict[int, list[float]] = field(default_factory=dict)

    def run(self, iterations: int) -> float:
        seconds = execute([self.program, "--iterations", str(iterations)], self.source)
        return seconds.elapsed if self.elapsed else seconds.processor

    def calibrate(self, seconds: float) -> None:
        start, iterations = self.run(0), 1
        while (spent := max(self.run(iterations) - start, 1e-4)) < seconds / 8 and iterations < self.most:
            iterations = min(self.most, int(iterations * min(max(seconds / 4 / spent, 2), 100)))
        self.size(round(iterations * seconds / spent))

    def size(self, iterations: int) -> None:
        iterations = min(self.most, max(2, iterations))
        self.runs = {iterations: [], max(1, iterations // 8): []}

    def lap(self) -> None:
        for iterations, runs in self.runs.items():
            runs.append(self.run(iterations))

    @property
    def period(self) -> float:
        """In nanoseconds. It is not positive if noise outweighed the work."""
        long, short = self.runs
        return (min(self.runs[long]) - min(self.runs[short])) / (long - short) * 1e9


def measure(watches: Sequence[Stopwatch], seconds: float, runs: int) -> list[float]:
    """The periods of programs that take turns, each for about so many seconds at a time."""
    for watch in watches:
        watch.calibrate(seconds)
    for _ in range(3):
        for _ in range(runs):
            for watch in watches:
                watch.lap()
        # One disturbed run can make the calibration far too short.
        hasty = [watch for watch in watches if watch.period * max(watch.runs) < seconds * 1e9 / 4 and max(watch.runs) < watch.most]
        periods = [watch.period for watch in watches]
        if not hasty and min(periods) > 0:
            break
        for watch in hasty:
            watch.size(max(watch.runs) * 5)
    if min(periods) <= 0:
        raise Failure("a long run took no longer than a short one: is the machine busy?")
    return periods


def error_factor(ratio: float) -> float:
    return max(ratio, 1 / ratio)


@dataclass(frozen=True)
class Spread:
    """Of some named ratios."""

    geometric_mean: float
    worst: float
    worst_name: str

    @staticmethod
    def of(ratios: Mapping[str, float]) -> "Spread":
        name = max(ratios, key=ratios.__getitem__)
        return Spread(statistics.geometric_mean(ratios.values()), ratios[name], name)

    def cells(self) -> list[str]:
        return [f"{self.geometric_mean:.2f}", f"{self.worst:.2f}", self.worst_name]


def accuracy(ratios: Mapping[str, float]) -> dict[str, Spread]:
    """Sums up predicted over measured periods. The mean of the second entry is the bias: below 1, sigmac is too hopeful."""
    return {
        "prediction's error factor": Spread.of({name: error_factor(ratio) for name, ratio in ratios.items()}),
        "predicted / measured (bias)": Spread.of(ratios),
        "measured / predicted": Spread.of({name: 1 / ratio for name, ratio in ratios.items()}),
    }


def nanoseconds(period: float) -> str:
    return f"{period:,.0f}" if period >= 1000 else f"{period:.4g}"
