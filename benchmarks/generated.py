#!/usr/bin/env python3
"""Judge the optimiser and its predictions on generated pipelines, as Markdown.

Each seed gives a program (see `pipelines`), which is built for one core in these variants:

  default  as sigmac chooses
  none     with `--reduce none`
  plain    with a tuning file that asks for the loops as they were written

All are built first, on all cores, and their outputs are compared byte for byte. Then one program runs at a time, so leave the machine
idle. A program's variants take turns, for about 40 ms each, and their processor time counts (see `periods`). Where the default is over
1.2 times as slow as another variant, all are timed again for longer, and those figures replace the first.

Builds use sigmac's usual cache, which a new sigmac does not share with an old one. To keep the `none` variants while you work on the
compiler, name a copy that does not change with --reference.

Exit status 1 if a build or a run fails, if outputs differ, or if a default stays over 1.2 times as slow.
"""

import argparse
import dataclasses
import filecmp
import json
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from periods import (
    Spread,
    Stopwatch,
    accuracy,
    execute,
    measure,
    nanoseconds,
    predict,
)
from pipelines import generate
from reductions import REPOSITORY, header, row
from speed import Failure, write_noise

DEFAULT, NONE, PLAIN = "default", "none", "plain"
FLAGS = {DEFAULT: [], NONE: ["--reduce", "none"], PLAIN: ["--tuning", "plain.toml"]}
PLAIN_TUNING = 'version = 2\n\n[[schedule]]\nrewrites = "plain"\n'
TOLERANCE = 1.2
INPUT_BYTES = 256 << 20
# Outputs are compared for so much input or output, to span several batches.
CHECKED_BYTES = 2 << 20


@dataclass
class Result:
    """Periods are in nanoseconds, and bytes are those of an iteration."""

    seed: int
    stages: list[str]
    input_bytes: int
    output_bytes: int
    predicted: float | None = None
    measured: dict[str, float] = field(default_factory=dict)
    # Processor time, which is little for a build that was cached.
    build_seconds: dict[str, float] = field(default_factory=dict)
    timed_again: bool = False
    error: str | None = None

    def against(self, variant: str) -> float:
        return self.measured[DEFAULT] / self.measured[variant]

    @property
    def slow(self) -> bool:
        return any(self.against(variant) > TOLERANCE for variant in self.measured)

    @property
    def prediction(self) -> float:
        assert self.predicted is not None
        return self.predicted / self.measured[DEFAULT]


class Bench:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options, self.work, self.source = options, work, work / "input"
        self.variants: list[str] = options.variants
        self.others = self.variants[1:]
        write_noise(self.source, INPUT_BYTES)

    def folder(self, seed: int) -> Path:
        return self.work / str(seed)

    def prepare(self, seed: int) -> Result:
        pipeline, folder = generate(seed), self.folder(seed)
        result = Result(seed, pipeline.stages, pipeline.input_bytes, pipeline.output_bytes)
        folder.mkdir()
        (folder / "main.sc").write_text(pipeline.source())
        (folder / "plain.toml").write_text(PLAIN_TUNING)
        if self.options.keep:
            (self.options.keep / f"{seed}.sc").write_text(pipeline.source())
        # Paths are relative, so that the cache knows a program again.
        arguments = ["main.sc", "--cores", "1"]
        try:
            for variant in self.variants:
                sigmac = self.options.reference if variant == NONE else self.options.sigmac
                result.build_seconds[variant] = execute([sigmac, "build", *arguments, *FLAGS[variant], "-o", variant], folder=folder).processor
            result.predicted = predict(self.options.sigmac, arguments, folder)
            self.compare(result)
        except Failure as failure:
            result.error = str(failure)
        print(f"seed {seed} {f'failed: {result.error}' if result.error else 'is built'}", file=sys.stderr)
        return result

    def compare(self, result: Result) -> None:
        iterations = max(3, CHECKED_BYTES // max(result.input_bytes, result.output_bytes))
        folder = self.folder(result.seed)
        expected, actual = folder / "expected", folder / "actual"
        try:
            execute([folder / DEFAULT, "--iterations", str(iterations)], self.source, expected)
            if (size := expected.stat().st_size) != iterations * result.output_bytes:
                raise Failure(f"{iterations} iterations of {result.output_bytes} bytes gave {size} bytes")
            for variant in self.others:
                execute([folder / variant, "--iterations", str(iterations)], self.source, actual)
                filecmp.clear_cache()
                if not filecmp.cmp(expected, actual, shallow=False):
                    raise Failure(f"the outputs of {DEFAULT} and {variant} differ")
        finally:
            expected.unlink(missing_ok=True)
            actual.unlink(missing_ok=True)

    def time(self, result: Result, seconds: float, runs: int) -> None:
        watches = [Stopwatch(self.folder(result.seed) / variant, self.source, INPUT_BYTES // result.input_bytes) for variant in self.variants]
        try:
            result.measured = dict(zip(self.variants, measure(watches, seconds, runs), strict=True))
        except Failure as failure:
            result.measured, result.error = {}, str(failure)
            print(f"seed {result.seed} failed: {failure}", file=sys.stderr)

    def header(self) -> None:
        ratios = (f"default / {variant}" for variant in self.others)
        header("seed", *(f"{variant}, ns" for variant in self.variants), *ratios, "predicted / measured", "stages")

    def row(self, result: Result) -> None:
        if result.error:
            cells = ["failed"] * 2 * len(self.variants)
        else:
            ratios = [*map(result.against, self.others), result.prediction]
            cells = [*map(nanoseconds, result.measured.values()), *(f"{ratio:.2f}" for ratio in ratios)]
        row(result.seed, *cells, " ".join(result.stages))

    def run(self) -> list[Result]:
        options = self.options
        pool = ThreadPoolExecutor(options.jobs)
        try:
            results = list(pool.map(self.prepare, options.seeds))
        finally:
            pool.shutdown(cancel_futures=True)
        self.header()
        for result in results:
            if not result.error:
                self.time(result, options.milliseconds / 1000, options.runs)
            self.row(result)
        for result in results:
            if result.slow:
                result.timed_again = True
                self.time(result, 2.5 * options.milliseconds / 1000, 2 * options.runs)
        return results

    def summary(self, results: list[Result]) -> dict[str, Spread]:
        timed = {f"seed {result.seed}": result for result in results if not result.error}
        if not timed:
            return {}
        speeds = {f"default / {variant}": Spread.of({name: each.against(variant) for name, each in timed.items()}) for variant in self.others}
        return speeds | accuracy({name: result.prediction for name, result in timed.items()})


def seeds(text: str) -> range:
    match = re.fullmatch(r"(\d+)(?:\.\.(\d+))?", text)
    if not match or not (chosen := range(int(match[1]), int(match[2] or int(match[1]) + 1))):
        raise argparse.ArgumentTypeError("give a seed, or A..B with A below B")
    return chosen


def variants(text: str) -> list[str]:
    names = {DEFAULT, *text.split(",")}
    if not names <= FLAGS.keys():
        raise argparse.ArgumentTypeError(f"the variants are {', '.join(FLAGS)}")
    return [name for name in FLAGS if name in names]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sigmac", type=Path, default=REPOSITORY / "target/release/sigmac")
    parser.add_argument("--reference", type=Path, metavar="SIGMAC", help="builds the `none` variants instead")
    parser.add_argument("--seeds", type=seeds, default="0..200", metavar="A..B", help="without B itself, or one seed; default 0..200")
    parser.add_argument("--variants", type=variants, default="none,plain", metavar="LIST", help="beside the default; default none,plain")
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts")
    parser.add_argument("--milliseconds", type=float, default=40, help="of a run")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="builds at once")
    parser.add_argument("--json", type=Path, metavar="FILE", help="keep all figures")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each source, as SEED.sc")
    parser.add_argument("--show", type=int, metavar="SEED", help="only print a source")
    options = parser.parse_args()
    if options.show is not None:
        return options
    if options.runs < 1 or options.milliseconds <= 0 or options.jobs < 1:
        parser.error("nothing to measure")
    options.sigmac, options.reference = options.sigmac.resolve(), (options.reference or options.sigmac).resolve()
    for sigmac in options.sigmac, options.reference:
        if not sigmac.is_file():
            parser.error(f"{sigmac} is missing: run `cargo build --release`, or give --sigmac")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"{options.json.parent} is missing")
    return options


def main() -> None:
    options = parse_options()
    if options.show is not None:
        print(generate(options.show).source(), end="")
        return
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(options, Path(work))
        results = bench.run()
    failed, slow = [result.seed for result in results if result.error], [result for result in results if result.slow]
    again = sum(result.timed_again for result in results)
    print(f"\nThe default is over {TOLERANCE}× as slow as another variant in {len(slow)} programs, of {again} that were timed again.")
    if slow:
        bench.header()
    for result in sorted(slow, key=lambda result: -max(map(result.against, bench.others))):
        bench.row(result)
    summary = bench.summary(results)
    header(f"{len(results) - len(failed)} of {len(results)} programs", "geometric mean", "highest", "in")
    for name, spread in summary.items():
        row(name, *spread.cells())
    if options.json:
        figures = {
            "programs": [dataclasses.asdict(result) for result in results],
            "summary": {name: dataclasses.asdict(spread) for name, spread in summary.items()},
            "slow": [result.seed for result in slow],
            "failed": failed,
        }
        options.json.write_text(json.dumps(figures, indent=2) + "\n")
    if failed or slow:
        sys.exit(f"failed: seeds {', '.join(map(str, failed))}" if failed else 1)


if __name__ == "__main__":
    main()
