"""The micro cases: each one isolates a parameter of the machine."""

import numpy as np
from authoring import buffer, checked, define, integers, output, scalar, u32, uniform

CHAIN_UNROLL, MEMORY_UNROLL, SMS, MIB = 64, 16, 132, 2**20
LANES = np.arange(32, dtype=np.uint32)
CASES = []


def issue(name, entry, grid, block, args, reference, **more):
    CASES.append(define("micro", "micro_issue.cu", entry, grid, block, args, reference, name=name, **more))


def memory(name, entry, grid, block, args, reference):
    CASES.append(define("micro", "micro_memory.cu", entry, grid, block, args, reference, name=name))


def repeated(step):
    def reference(data, rounds, *constants):
        data = data.reshape(-1, 32)
        for _ in range(rounds * CHAIN_UNROLL):
            data = step(data, *constants)
        return data
    return reference


def ballot(predicates):
    return (predicates.astype(np.uint32) << LANES).sum(-1, dtype=np.uint32)


def salts(data, k):
    return np.arange(data.size, dtype=np.uint32).reshape(data.shape) ** 2 * k


for grid, block in ((1, 32), (SMS, 1024), (4096, 256), (32768, 32)):
    issue(f"empty_{grid}x{block}", "empty", grid, block, [], None)

multiply_add = repeated(lambda x, k: x * k + k)
rotate = repeated(lambda x, k: x[:, (LANES * 5 + k) % 32])
match_any = repeated(lambda x: ballot(x[:, :, None] == x[:, None, :]))
# Entry: type, constants, rounds for one warp, rounds for 32 warps, reference.
CHAINS = {
    "fadd": ("f32", [scalar("f32", 0.25)], 256, 128, repeated(lambda x, k: x + k)),
    "ffma": ("f32", [scalar("f32", 1.0)], 256, 128, repeated(lambda x, k: x * k + 1)),
    "dfma": ("f64", [scalar("f64", 1.0)], 128, 64, repeated(lambda x, k: x * k + 1)),
    "imad": ("u32", [u32(12345)], 256, 64, multiply_add),
    "shift": ("u32", [u32(0x9E3779B9)], 256, 64, repeated(lambda x, k: ((np.uint64(k << 32) | x) >> x % 32).astype(np.uint32))),
    "iadd_xor": ("u32", [u32(12345)], 128, 64, repeated(lambda x, k: (x + k) ^ 0x2545F491)),
    "shfl": ("u32", [u32(3)], 45, 15, rotate),
    "vote": ("u32", [u32(3)], 64, 32, repeated(lambda x, k: ballot(x >> (LANES + k) % 32 & 1)[:, None].repeat(32, 1))),
    "redux": ("u32", [u32(2654435761)], 32, 16, repeated(lambda x, k: x.max(1, keepdims=True) ^ salts(x, k))),
}
for entry, (dtype, constants, *both_rounds, reference) in CHAINS.items():
    for kind, threads, rounds in zip(("latency", "throughput"), (32, 1024), both_rounds):
        data = integers(dtype, threads, 1, 0, 2**32 if dtype == "u32" else 1000)
        issue(f"{entry}_{kind}", f"chain_{entry}", 1, threads, [checked(data), u32(rounds), *constants], reference)
for kind, threads, rounds in (("latency", 32, 64), ("throughput", 1024, 16)):
    data = checked(uniform("f32", threads, 2, 1, 100), "close", rtol=1e-5, atol=0)
    issue(f"mufu_{kind}", "chain_mufu", 1, threads, [data, u32(rounds)], repeated(lambda x: 1 / np.sqrt(x)))
for kind, threads, keys, rounds in (("latency", 32, 2, 32), ("latency", 32, 32, 4), ("throughput", 1024, 8, 2)):
    data = checked(buffer("u32", threads, "iota", modulo=keys))
    issue(f"match_{kind}_{keys}_keys", "chain_match_any", 1, threads, [data, u32(rounds)], match_any)
for threads in (64, 256, 1024):
    issue(f"barrier_{threads}", "chain_barrier", 1, threads, [checked(integers("u32", threads, 3)), u32(16), u32(7)], multiply_add)


def diverge(data, rounds, k, ways):
    data = data.reshape(-1, 32)
    for _ in range(16 * rounds):
        data = data * k + (LANES % ways * 2 + 1)
    return data


for ways in (1, 2, 32):
    issue(f"diverge_{ways}_way", "diverge", 1, 512, [checked(integers("u32", 512, 4)), u32(96), u32(12345), u32(ways)], diverge)
# One-warp blocks, bound by shuffle latency. Unused dynamic shared memory decides how many share an SM.
for resident, kibibytes in ((8, 26), (2, 100)):
    args = [checked(integers("u32", 8 * SMS * 32, 5)), u32(11), u32(3)]
    issue(f"occupancy_{resident}_blocks", "chain_shfl", 8 * SMS, 32, args, rotate, shared_bytes=kibibytes * 1024)

memory("lds_latency", "lds_chase", 1, 32, [output("u32", 32), u32(125)], lambda _, rounds: (LANES + 33 * MEMORY_UNROLL * rounds) % 256 * 4)


def lds_loads(words):
    def reference(out, rounds, stride):
        indices = (LANES * stride * words)[:, None] + np.arange(words)
        return np.resize((indices**2).sum(1) * rounds * MEMORY_UNROLL, out.size)
    return reference


for bits, stride, rounds in ((32, 0, 64), (32, 1, 64), (32, 2, 64), (32, 4, 32), (32, 32, 4), (64, 1, 64), (64, 2, 32), (128, 0, 32), (128, 1, 32)):
    name = f"lds_load{bits}_" + (f"stride_{stride}" if stride else "broadcast")
    memory(name, f"lds_load{bits}", 1, 1024, [output("u32", 1024), u32(rounds), u32(stride)], lds_loads(bits // 32))
for stride, rounds in ((1, 64), (8, 16)):
    args = [output("u32", 1024), u32(rounds), u32(stride)]
    memory(f"lds_store32_stride_{stride}", "lds_store32", 1, 1024, args, lambda out, rounds, _: np.arange(out.size) + rounds - 1)


def atomic_sums(block):
    def reference(out, rounds, sharers):
        threads = np.arange(out.size)
        return np.bincount(threads // sharers, (threads % block * rounds + sum(range(rounds))) * MEMORY_UNROLL, out.size).astype(np.uint64)
    return reference


for kind, sharers, rounds in (("private", 1, 32), ("contended", 32, 4)):
    memory(f"atomic_shared_{kind}", "atomic_shared", 1, 1024, [output("u32", 1024), u32(rounds), u32(sharers)], atomic_sums(1024))
for kind, grid, sharers, rounds in (("private", 8 * SMS, 1, 4), ("contended", 8, 8 * 256, 2)):
    memory(f"atomic_global_{kind}", "atomic_global", grid, 256, [output("u32", grid * 256), u32(rounds), u32(sharers)], atomic_sums(256))

# Name, entry, words in the ring, words in a step, rounds.
for name, entry, words, step, rounds in (
    ("chase_l1", "chase_cached", 7, 3, 129),
    ("chase_l2", "chase_past_l1", 64 * 1056, 1056, 129),
    ("chase_dram", "chase_cached", MIB, 1056, 32),
    ("chase_atomic", "chase_atomic", 64 * 1056, 1056, 65),
):
    args = [buffer("u32", words, "iota", start=step, modulo=words), output("u32", 1), u32(rounds)]
    memory(name, entry, 1, 1, args, lambda ring, _, rounds: int(ring[0]) * rounds * MEMORY_UNROLL % ring.size)


def thread_sums(items, threads):
    return np.pad(items, (0, -items.size % threads)).reshape(-1, threads).sum(0, dtype=np.uint32)


for name, grid, block, loads, passes in (
    ("stream_read_dram", 8 * SMS, 256, 12, 1), ("stream_read_l2", 4 * SMS, 256, 4, 20), ("stream_read_one_sm", 1, 1024, 128, 1),
):
    args = [integers("u32", 4 * grid * block * loads, 6), output("u32", grid * block), u32(grid * block * loads), u32(passes)]
    memory(name, "stream_read", grid, block, args, lambda data, out, _, passes: thread_sums(data.reshape(-1, 4).sum(1), out.size) * passes)
memory("stream_write", "stream_write", 8 * SMS, 256, [output("u32", 8 * MIB), u32(2 * MIB)], lambda out, _: np.arange(out.size))
memory("stream_copy", "stream_copy", 6144, 256, [integers("u32", 6 * MIB, 7), output("u32", 6 * MIB)], lambda data, _: data)
for stride in (1, 8, 32):
    args = [integers("u32", 12 * SMS * 256 * stride, 8), output("u32", SMS * 256), u32(12 * SMS * 256), u32(stride)]
    memory(f"strided_read_{stride}", "strided_read", SMS, 256, args, lambda data, out, _, stride: thread_sums(data[::stride], out.size))


def l1_strided(data, out, rounds, stride):
    rows = np.arange(rounds)[:, None, None] % 2 * 32 + np.arange(MEMORY_UNROLL)[:, None] * 1024
    return np.resize(data[rows + LANES * stride].sum((0, 1)), out.size)


for stride, rounds in ((1, 64), (32, 4)):
    memory(f"l1_hit_stride_{stride}", "l1_strided", 1, 1024, [integers("u32", 17 * 1024, 9), output("u32", 1024), u32(rounds), u32(stride)], l1_strided)
