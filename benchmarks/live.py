#!/usr/bin/env python3
"""Measure what live parameters, `Hold`, probes and `--cpu` cost, as Markdown.

Needs `cc`, ffmpeg and an x86-64 processor. Exit status 1 if a build or a run fails, or an output differs.
"""

import argparse
import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from reductions import REPOSITORY, header, row
from scaling import Bench
from speed import FOLDERS, Failure, times

CHANGES_PER_SECOND = 100
TOKENS = {"edges": "int16_t", "radio": "float"}
GAIN = """#include <math.h>
#include <stdint.h>
#include <sigmac/constant.sc>
#include <sigmac/hold.sc>
agent Gain(live float decibels) {
  interface { in<TOKEN> input; out<TOKEN> output; spec { input; output }; }
  float factor;
  update { factor = powf(10, decibels / 20); }
  void start() exchange(input x, output y) { y = factor * x; }
}
agent Multiply() {
  interface { in<TOKEN> input; in<float> factor; out<TOKEN> output; spec { input; factor; output }; }
  void start() exchange(input x, factor f, output y) { y = f * x; }
}
"""
WITH_GAIN = "agent gain = new Gain(volume); connect(gain.output, writer.input); #define writer gain"
WITH_HOLD = """agent gain = new Multiply(), value = new Constant<float>(0.5f), hold = new Hold<float>(width * height);
connect(value.output, hold.input); connect(hold.output, gain.factor); connect(gain.output, writer.input); #define writer gain"""
FILTER = """#include <sigmac/y4m.sc>
agent Invert() {
  interface { in<uint8_t> input; out<uint8_t> output; spec { input; output }; }
  void start() exchange(input x, output y) { y = 255 - x; }
}
subgraph root() {
  map {
    Y4mFormat it = y4m_probe("-");
    chain(new Y4mReader<uint8_t>("-", it.width, it.height), new Invert(), new Y4mWriter<uint8_t>("-", it.width, it.height));
  }
}
"""


def build_with(bench: Bench, name: str, parameter: str, wiring: str) -> Path:
    """The workload, with `wiring` before its writer."""
    source = (FOLDERS[bench.workload.name] / "main.sc").read_text().replace("subgraph root(", f"subgraph root({parameter}, ")
    wiring = wiring.replace(" #define", "\n#define")
    (bench.work / "main.sc").write_text(GAIN + source.replace("connect(reader.output", f"{wiring}\nconnect(reader.output"))
    bench.call(bench.options.sigmac, "build", "main.sc", *bench.workload.arguments()[1:], f"-DTOKEN={TOKENS[bench.workload.name]}", "-o", name)
    return bench.work / name


def seconds(bench: Bench, *command: str | Path) -> float:
    with bench.input.open("rb") as stdin:
        began = time.perf_counter()
        bench.call(*command, stdin=stdin)
        return time.perf_counter() - began


def turn_knob(descriptor: int, done: threading.Event) -> None:
    while not done.wait(1 / CHANGES_PER_SECOND):
        os.write(descriptor, f"volume={-time.perf_counter() % 6 - 6:.3f}\n".encode())


def seconds_with_changes(bench: Bench, program: Path) -> float:
    pipe, done = bench.work / "knobs", threading.Event()
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe)
    descriptor = os.open(pipe, os.O_RDWR)
    turner = threading.Thread(target=turn_knob, args=(descriptor, done))
    turner.start()
    try:
        return seconds(bench, program, "--control", pipe)
    finally:
        done.set()
        turner.join()
        os.close(descriptor)


def speeds(bench: Bench, name: str) -> None:
    bench.choose(name)
    constant, live = (build_with(bench, word or "constant", f"{word} float volume = -6", WITH_GAIN) for word in ("", "live"))
    native, levels = bench.build(), bench.build("--cpu=x86-64-v2,x86-64-v3,x86-64-v4")
    held = [build_with(bench, "held", "int unused = 0", WITH_HOLD)] if name == "edges" else []
    bench.check([constant], [live])
    bench.check([native], [levels])
    rounds = [
        {it: seconds(bench, it) for it in (constant, live, *held, native, levels)} | {Path("changed"): seconds_with_changes(bench, live)}
        for _ in range(bench.options.runs)
    ]

    def speed(program: Path, reference: Path) -> str:
        return times(statistics.median(each[reference] / each[program] for each in rounds))

    row(name, speed(live, constant), speed(Path("changed"), constant), speed(held[0], constant) if held else "", speed(levels, native))


def speed_table(bench: Bench) -> None:
    header("workload", "a live gain", f"{CHANGES_PER_SECOND} changes a second", "a gain through `Hold`", "three `--cpu` levels")
    for name in TOKENS:
        speeds(bench, name)


def probe_table(bench: Bench) -> None:
    (bench.work / "filter.sc").write_text(FILTER)
    header("video from ffmpeg", "first start, s", "later starts, s")
    for size in ("320x240", "1280x720", "1920x1080"):
        source = f"ffmpeg -v error -f lavfi -i testsrc=size={size}:rate=30000/1001 -pix_fmt yuv420p -f yuv4mpegpipe"
        bench.call("bash", "-c", f"{source} -frames 1 - > frame")

        def start() -> float:
            began = time.perf_counter()
            bench.call("bash", "-o", "pipefail", "-c", 'cat frame | "$0" run filter.sc', bench.options.sigmac)
            return time.perf_counter() - began

        row(size, f"{start():.1f}", f"{bench.fastest(start)[0]:.3f}")
        digest = "ffmpeg -v error -i - -f framemd5 -"
        twice = f'{source} -frames 20 - | "$0" run filter.sc | "$0" run filter.sc | {digest}'
        bench.call("bash", "-c", f"cmp <({twice}) <({source} -frames 20 - | {digest})", bench.options.sigmac)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sigmac", type=lambda path: Path(path).resolve(), default=REPOSITORY / "target/release/sigmac")
    parser.add_argument("--runs", type=int, default=21, help="the rounds in which programs take turns")
    with tempfile.TemporaryDirectory() as work:
        os.environ["SIGMAC_CACHE"] = f"{work}/cache"
        bench = Bench(parser.parse_args(), Path(work))
        try:
            for table in (speed_table, probe_table):
                table(bench)
                print()
        except Failure as failure:
            print(failure, file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
