"""The app cases: families of variants that do one job on one input."""

from pathlib import Path

import numpy as np
from authoring import buffer, const, family, integers, output, triton_variant, u32, uniform

CASES = []


def mixed(result_of):
    """The reference of a kernel that folds result_of(values) into its values, round after round."""
    def reference(data, _, rounds):
        for _ in range(rounds):
            data = data * 5 + (result_of(data).reshape(-1) >> 3)
        return data
    return reference


def sums(shape, axis):
    return mixed(lambda data: data.reshape(shape).sum(axis, np.uint32, keepdims=True).repeat(shape[axis], axis))


def rounds_args(count, seed, rounds):
    return [integers("u32", count, seed), output("u32", count), u32(rounds)]


def alike(launch, *variants):
    return dict.fromkeys(variants, launch)


CASES += family("block_reduce", rounds_args(8 * 256, 1, 100), sums((-1, 256), 1), **alike((8, 256), "lds_tree", "shuffle", "redux", "atomic"))
CASES += family("cluster_reduce", rounds_args(4 * 512, 2, 200), sums((-1, 8), 1), **alike((4, 512), "lds_gather", "lds_butterfly", "shuffle", "redux"))
CASES += family("strided_reduce", rounds_args(4 * 12 * 128, 3, 300), sums((-1, 4, 8), 1), **alike((12, 128), "lds", "lds_conflicting", "shuffle"))
CASES += family("block_scan", rounds_args(6 * 512, 4, 48), mixed(lambda data: data.reshape(-1, 512).cumsum(1, np.uint32)),
                **alike((6, 512), "hillis_steele", "blelloch", "shuffle", "raking"))

device_sum = "device_sum", [integers("u32", 6 * 2**20, 5), output("u32", 1), u32(6 * 2**20)], lambda data, *_: data.sum(dtype=np.uint32)
CASES += family(*device_sum, scalar=(264, 256), vector=(1056, 256), chunked=(384, 256))
CASES += [triton_variant(*device_sum, "triton", grid=1536, warps=4, shared_bytes=16)]

CASES += family("device_scan", [integers("u32", 256 * 2048, 6), output("u32", 256 * 2048), const("u64", 256), const("u32", 1)],
                lambda data, *_: data.cumsum(dtype=np.uint32), **alike((256, 256), "chained", "lookback_lane", "lookback_warp"))

CASES += family("transpose", [uniform("f32", 2048**2, 7), output("f32", 2048**2), u32(2048)], lambda data, _, size: data.reshape(size, size).T,
                **alike(((64, 64), (32, 4)), "naive", "tiled", "padded"), shuffle=((64, 16), (32, 4)))

CASES += family("sgemm", [integers("f32", 128 * 384, 8, -8, 9), integers("f32", 384 * 128, 9, -8, 9), output("f32", 128 * 128), u32(128), u32(384)],
                lambda a, b, _, n, depth: a.reshape(-1, depth) @ b.reshape(depth, n),
                naive=((4, 16), (32, 8)), tiled=((8, 8), (16, 16)), register_tiled=((2, 2), 256), shuffle=((2, 8), (32, 4)))

CASES += family("histogram", [integers("u32", 2**18, 10), output("u32", 256), u32(2**18)],
                lambda data, *_: np.bincount(data.view("u1")[::2] & data.view("u1")[1::2], minlength=256),
                **alike((32, 256), "global_atomic", "shared_atomic", "match"))

CASES += family("compact", [integers("u32", 3 * 2**17, 11, 1), output("u32", 3 * 2**17, "sorted"), output("u32", 1), u32(3 * 2**17), u32(3 * 2**29)],
                lambda data, _, __, ___, limit: (data * (data < limit), (data < limit).sum()),
                **alike((128, 256), "warp_ballot", "block_ballot", "lds_scan"))

CASES += family("bitonic", [integers("u32", 48 * 1024, 12), output("u32", 48 * 1024), u32(48 * 1024)],
                lambda data, *_: np.sort(data.reshape(-1, 1024)), lds=(12, 512), shuffle=(12, 1024), shuffle_x4=(12, 256))


def laplacian(data, _, width, height):
    field = data.reshape(height, width)
    return sum(np.roll(field, shift, axis) for shift in (-1, 1) for axis in (0, 1)) - 4 * field


CASES += family("stencil", [integers("f32", 2048 * 1024, 13, -99, 100), output("f32", 2048 * 1024), u32(2048), u32(1024)], laplacian,
                **alike(((16, 64), 128), "direct", "lds", "shuffle"))


def softmax_rows(data, _, rows):
    weights = np.exp(data.reshape(rows, -1).astype(np.float64))
    return weights / weights.sum(1, keepdims=True)


softmax = "softmax", [uniform("f32", 512 * 1024, 14, -4, 4), output("f32", 512 * 1024, "close", rtol=1e-4, atol=0), u32(512)], softmax_rows
CASES += family(*softmax, warp=(32, 128), block_lds=(32, 128))
CASES += [
    triton_variant(*softmax, "triton_row", grid=32, warps=4, shared_bytes=16),
    triton_variant(*softmax, "triton_online", grid=32, warps=2, shared_bytes=8),
]

# 8192 rows of 1 to 256 entries, most of them short.
ENTRIES = int(np.load(Path(__file__).parent / "data/spmv_starts.npy")[-1])
CASES += family("spmv", [buffer("u32", 8193, "file", path="data/spmv_starts.npy"), integers("u32", ENTRIES, 15, 0, 65536),
                         integers("f32", ENTRIES, 16, -8, 9), integers("f32", 65536, 17, -8, 9), output("f32", 8192)],
                lambda starts, columns, entries, x, _: np.add.reduceat(entries * x[columns], starts[:-1]),
                scalar=(64, 128), four_lanes=(256, 128), warp=(2048, 128))


def collatz_steps(data, *_):
    steps = np.zeros_like(data)
    while (running := data != 1).any():
        data = np.where(running, np.where(data % 2, 3 * data + 1, data // 2), 1)
        steps += running
    return steps


CASES += family("collatz", [integers("u32", 12288, 18, 1, 100000), output("u32", 12288), u32(12288)], collatz_steps,
                **alike((8, 256), "nested", "refill", "skip_zeros"))
