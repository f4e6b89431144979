#!/usr/bin/env python3
"""Records what an NVIDIA GPU gives for each form of instruction. Needs only the driver.

    record.py [VALUES]

Rewrites the last column of exact.txt and approximate.txt, so a new form is a new line there.
VALUES is a folder for every result of every form, to compare with those that a failed test saves.
"""

import ctypes
import sys
from pathlib import Path

HERE = Path(__file__).parent
THREADS, ROW, SAMPLE_STRIDE = 1024, 5, 17
# For each float type, the bits of one element and of its infinity.
FLOATS = {"f16": (16, 0x7C00), "bf16": (16, 0x7F80), "f32": (32, 0xFF << 23), "f64": (64, 0x7FF << 52)}

driver = ctypes.CDLL("libcuda.so.1")
pool_rows = [line.split() for line in (HERE / "operands.txt").read_text().splitlines() if line[0] != "#"]
POOLS = {name: (bits, [int(value, 16) for value in values]) for name, bits, *values in pool_rows}


def call(name: str, *args: object) -> None:
    if status := getattr(driver, name)(*args):
        raise RuntimeError(f"{name} gave CUDA error {status}")


def run(types: list[str], code: str) -> list[int]:
    text = (HERE / "harness.ptx").read_text().replace("<code>", code)
    names = (types + ["b32"] * 4)[:5]
    for register, name in zip("dabce", names):
        text = text.replace(f"<{register}>", POOLS[name][0])
    rows = (ctypes.c_uint64 * (THREADS * ROW))()
    for i in range(THREADS):
        picks = (i, i // 32, 7 * i + 3 * (i // 32), 5 * i + 11 * (i // 32))
        for column, (name, pick) in enumerate(zip(names[1:], picks)):
            rows[i * ROW + column] = POOLS[name][1][pick % len(POOLS[name][1])]

    module, kernel, address = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64()
    size = ctypes.c_size_t(ctypes.sizeof(rows))
    call("cuModuleLoadData", ctypes.byref(module), text.encode())
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"form")
    call("cuMemAlloc_v2", ctypes.byref(address), size)
    call("cuMemcpyHtoD_v2", address, rows, size)
    params = (ctypes.c_void_p * 1)(ctypes.addressof(address))
    call("cuLaunchKernel", kernel, 1, 1, 1, THREADS, 1, 1, 0, None, params, None)
    call("cuMemcpyDtoH_v2", rows, address, size)
    call("cuMemFree_v2", address)
    call("cuModuleUnload", module)
    return [without_payload(types[0], rows[i * ROW + ROW - 1]) for i in range(THREADS)]


def without_payload(kind: str, value: int) -> int:
    """Makes each NaN all ones."""
    if (layout := FLOATS.get(kind.removesuffix("x2"))) is not None:
        bits, infinity = layout
        ones = (1 << bits) - 1
        for shift in range(0, 64, bits):
            if value >> shift & ones >> 1 > infinity:
                value |= ones << shift
    return value


def digest(values: list[int]) -> str:
    """FNV-1a over the values' bytes."""
    state = 0xCBF29CE484222325
    for byte in b"".join(value.to_bytes(8, "little") for value in values):
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return f"{state:016x}"


def record(path: Path, values_folder: Path | None) -> None:
    lines = path.read_text().splitlines()
    for index, line in enumerate(lines):
        if line.startswith("#"):
            continue
        types, code, *_ = line.split(" | ")
        values = run(types.split(), code)
        sample = " ".join(f"{value:x}" for value in values[::SAMPLE_STRIDE])
        lines[index] = f"{types} | {code} | {digest(values) if path.stem == 'exact' else sample}"
        if values_folder:
            (values_folder / f"{path.stem}-{index + 1}").write_text("".join(f"{value:x}\n" for value in values))
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    context = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    for name in ("exact.txt", "approximate.txt"):
        record(HERE / name, Path(sys.argv[1]) if sys.argv[1:] else None)
