"""Prints the CPU seconds that the first OpenCL platform takes for one launch of a case of the speed suite."""

from __future__ import annotations

import importlib
import statistics
import sys
import time
from pathlib import Path

import cases
import numpy as np

SUITE = Path(__file__).resolve().parents[1] / "tests/corpus/speed"
COMPILED_LAUNCHES = 15


def main(name: str) -> None:
    cl = importlib.import_module("pyopencl")
    case = next(case for case in cases.load(SUITE) if case["name"] == name)
    platform = cl.get_platforms()[0]
    queue = cl.CommandQueue(cl.Context(platform.get_devices()[:1]))
    program = cl.Program(queue.context, (SUITE / case["source"]).read_text()).build(cache_dir=False)
    kernel = cl.Kernel(program, case["entry"])

    def launch() -> float:
        hosts = {arg["slot"]: cases.make_buffer(arg, SUITE) for arg in case["args"] if "buffer" in arg}
        values = {
            slot: cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host) for slot, host in hosts.items()
        }
        for arg in case["args"]:
            if "scalar" in arg:
                values[arg["slot"]] = np.dtype(cases.DTYPES[arg["scalar"]]).type(arg["value"])
            kernel.set_arg(int(arg["slot"]), values[arg["slot"]])
        start = time.process_time()
        cl.enqueue_nd_range_kernel(queue, kernel, np.multiply(case["grid"], case["block"]).tolist(), case["block"])
        queue.finish()
        seconds = time.process_time() - start
        for expect in case["expect"]:
            slot = expect["slot"]
            cl.enqueue_copy(queue, hosts[slot], values[slot])
            if cases.record(slot, hosts[slot])["sha256"] != expect["sha256"]:
                sys.exit(f"{name}: {platform.name} gives a wrong output")
        return seconds

    # A platform that compiles does so in its first launch.
    first = launch()
    print(first if platform.name == "Oclgrind" else statistics.median(launch() for _ in range(COMPILED_LAUNCHES)))


if __name__ == "__main__":
    main(sys.argv[1])
