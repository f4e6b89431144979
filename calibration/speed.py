"""Measures how fast lanesim itself runs, for docs/performance.md. Each time is that of a whole process.

It needs NumPy and a release build. `peers` also needs Oclgrind, PoCL and pyopencl.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cases
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
BINARY = os.environ.get("LANESIM", str(ROOT / "target/release/lanesim"))
MODES = {"untimed": ["run", "--no-timing"], "timed": ["run"], "check": ["check"]}
ONE_THREAD = ["--threads", "1"]
REPEATS = 5
PAIRS = 15


@dataclass
class Run:
    seconds: float
    output: bytes


def once(*words: str) -> Run:
    start = time.perf_counter()
    output = subprocess.run([BINARY, *words, "--json"], stdout=subprocess.PIPE, check=True).stdout
    return Run(time.perf_counter() - start, output)


def measure(*words: str) -> Run:
    """The median of a few runs."""
    return sorted((once(*words) for _ in range(REPEATS)), key=lambda run: run.seconds)[REPEATS // 2]


def times_as_long(first: list[str], second: list[str]) -> float:
    """The median ratio of runs that take turns, since a shared machine's speed drifts within seconds."""
    return statistics.median(once(*first).seconds / once(*second).seconds for _ in range(PAIRS))


def launches(suite: str, group: str) -> Iterator[tuple[str, list[str]]]:
    """Each case's name and flags. Its input files last until the next is asked for."""
    folder = ROOT / "tests/corpus" / suite
    for case in (case for case in cases.load(folder) if case["group"] == group):
        words = [str(folder / case["kernel"]), "--entry", case["entry"], "--shared-bytes", str(case["shared_bytes"])]
        words += [word for key in ("grid", "block") for word in (f"--{key}", ",".join(map(str, case[key])))]
        words += ["--registers", str(case["measured"]["registers"])] if "measured" in case else []
        with tempfile.TemporaryDirectory() as scratch:
            for arg in case["args"]:
                value = f"{arg['scalar']}:{arg['value']}" if "scalar" in arg else f"{scratch}/{arg['slot']}.npy"
                if "buffer" in arg:
                    np.save(value, cases.make_buffer(arg, folder))
                words += ["--arg", f"{arg['slot']}={value}"]
            yield case["name"], words


def row(name: str, *cells: str) -> None:
    print(f"{name:<32}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def peer_seconds(name: str, *wrapper: str) -> float:
    one_thread = {"OCLGRIND_NUM_THREADS": "1", "POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1"}
    command = [*wrapper, sys.executable, str(ROOT / "calibration/opencl.py"), name]
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True, env=os.environ | one_thread).stdout)


def peers() -> None:
    row("milliseconds", *MODES, "Oclgrind", "its races", "PoCL")
    table = []
    for name, words in launches("speed", "speed"):
        seconds = [measure(*mode, *words, *ONE_THREAD).seconds for mode in MODES.values()]
        seconds += [peer_seconds(name, *wrapper) for wrapper in (["oclgrind"], ["oclgrind", "--data-races"], [])]
        table.append(seconds)
        row(name, *(f"{1e3 * each:.0f}" for each in seconds))
    untimed, timed, check, oclgrind, races, pocl = map(statistics.geometric_mean, zip(*table))
    row(
        "times as fast as Oclgrind",
        *(f"{ratio:.0f}" for ratio in (oclgrind / untimed, oclgrind / timed, races / check)),
    )
    row("times as slow as PoCL", f"{untimed / pocl:.1f}")


def applications() -> None:
    row("timed", "ms", "million/s")
    rates = []
    for name, words in launches("h100", "app"):
        run = measure("run", *words)
        rates.append(json.loads(run.output)["warp_instructions"] / run.seconds / 1e6)
        row(name, f"{1e3 * run.seconds:.0f}", f"{rates[-1]:.1f}")
    row("median", "", f"{statistics.median(rates):.1f}")


def widths() -> None:
    row("untimed, against 32 lanes", "8 lanes", "48 lanes")
    for name, words in launches("speed", "speed"):
        launch = [*MODES["untimed"], *words, *ONE_THREAD, "--target", "generic", "--lanes"]
        row(name, *(f"{times_as_long([*launch, lanes], [*launch, '32']):.2f}" for lanes in ("8", "48")))


def tree(workgroups: int) -> list[str]:
    """A reduction through the LDS, whose workgroups are independent."""
    buffers = [word for name in ("data", "out") for word in ("--arg", f"{name}=u32[{256 * workgroups}]")]
    return [
        str(ROOT / "benches/checker.lane"),
        "--entry",
        "tree",
        "--block",
        "256",
        "--grid",
        str(workgroups),
        *buffers,
    ]


def threads() -> None:
    row("two threads against one", "times")
    jobs = {mode: [*MODES[mode], *tree(50_000)] for mode in ("untimed", "check")}
    for name, words in (jobs | {"sweep": ["compare", "gemm"]}).items():
        one, two = ([*words, "--threads", count] for count in "12")
        if once(*one).output != once(*two).output:
            sys.exit(f"{name}: the reports differ")
        row(name, f"{times_as_long(one, two):.2f}")


def grids() -> None:
    row("ten times the grid", "times")
    for name, mode in MODES.items():
        large, small = ([*mode, *tree(workgroups), *ONE_THREAD] for workgroups in (30_000, 3_000))
        row(name, f"{times_as_long(large, small):.1f}")


def start() -> None:
    row("one workgroup of `reduce`", "ms")
    for target in sorted(path.stem for path in (ROOT / "configs/targets").glob("*.ron")):
        row(target, f"{1e3 * measure('run', 'reduce/built-in', '-D', 'COUNT=256', '--target', target).seconds:.1f}")


TABLES: dict[str, Callable[[], None]] = {
    table.__name__: table for table in (peers, applications, widths, threads, grids, start)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; the default is all")
    names = parser.parse_args().tables or TABLES
    if unknown := set(names) - set(TABLES):
        parser.error(f"there is no table called {unknown.pop()}")
    for name in names:
        TABLES[name]()
        print()
