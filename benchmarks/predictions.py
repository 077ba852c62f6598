#!/usr/bin/env python3
"""Compare the period that `sigmac analyze` predicts for each workload with the measured one, as Markdown.

The workloads are those of `workloads` and `more-workloads`, with their `[timing]` parameters. Each is built for this machine's cores
and for one. The two programs take turns, and their elapsed time counts (see `periods`), so leave the machine idle. A factor is the
larger of predicted / measured and its inverse.

sigmac gets this script's environment, so `CC=clang benchmarks/predictions.py` measures Clang's programs, as `--cc clang` does.

Exit status 1 if a build or a run fails.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from periods import (
    Stopwatch,
    accuracy,
    error_factor,
    execute,
    measure,
    nanoseconds,
    predict,
)
from reductions import REPOSITORY, header, row
from speed import FOLDERS, MEMBERS, SETS, Failure, Workload, sizes, write_noise

TARGETS = {"all cores": [], "1 core": ["--cores", "1"]}
INPUT_BYTES = 512 << 20


def periods(name: str, options: argparse.Namespace, source: Path) -> dict[str, tuple[float, float]]:
    """The predicted and the measured one, for each target."""
    case, work = sizes(name, "timing"), source.parent
    workload = Workload(name, case["parameters"], case["bytes_per_iteration"])
    environment = os.environ | ({"CC": options.cc} if options.cc else {})
    predicted, watches = [], []
    for target, flags in TARGETS.items():
        arguments, program = [*workload.arguments(), *flags], work / target
        execute([options.sigmac, "build", *arguments, "-o", program], environment=environment)
        predicted.append(predict(options.sigmac, arguments, work, environment))
        watches.append(Stopwatch(program, source, INPUT_BYTES // workload.input_bytes, elapsed=True))
    measured = measure(watches, options.milliseconds / 1000, options.runs)
    return dict(zip(TARGETS, zip(predicted, measured, strict=True), strict=True))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sigmac", type=Path, default=REPOSITORY / "target/release/sigmac")
    parser.add_argument("--only", action="append", choices=FOLDERS, metavar="WORKLOAD", help="may be repeated; default: all but the rounds")
    parser.add_argument("--cc", metavar="COMMAND", help="sets CC for sigmac")
    parser.add_argument("--runs", type=int, default=5, help="the fastest counts")
    parser.add_argument("--milliseconds", type=float, default=200, help="of a run, if the input lasts")
    options = parser.parse_args()
    if options.runs < 1 or options.milliseconds <= 0:
        parser.error("nothing to measure")
    if not options.sigmac.is_file():
        parser.error(f"{options.sigmac} is missing: run `cargo build --release`, or give --sigmac")
    options.sigmac = options.sigmac.resolve()
    return options


def main() -> None:
    options = parse_options()
    ratios: dict[str, dict[str, float]] = {target: {} for target in TARGETS}
    failed = []
    header("workload", *(f"{target}: {column}" for target in TARGETS for column in ("predicted, ns", "measured, ns", "factor")))
    with tempfile.TemporaryDirectory() as work:
        source = Path(work) / "input"
        write_noise(source, INPUT_BYTES)
        for name in options.only or [folder.name for each in SETS[:2] for folder in MEMBERS[each]]:
            cells = []
            try:
                for target, (predicted, measured) in periods(name, options, source).items():
                    ratios[target][name] = predicted / measured
                    cells += [nanoseconds(predicted), nanoseconds(measured), f"{error_factor(predicted / measured):.2f}"]
            except Failure as failure:
                print(f"{name} failed: {failure}", file=sys.stderr)
                failed.append(name)
            row(name, *cells or ["failed"] * 3 * len(TARGETS))
    if failed:  # a mean of the survivors would flatter
        sys.exit(f"failed: {', '.join(failed)}")
    header("", "", "geometric mean", "highest", "in")
    for target, each in ratios.items():
        for title, spread in accuracy(each).items():
            row(target, title, *spread.cells())


if __name__ == "__main__":
    main()
