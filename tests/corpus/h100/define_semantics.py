"""The semantics cases. The references restate the PTX manual in plain Python."""

import functools
import operator

import cases
import numpy as np
from authoring import checked, define, integers, output, u32, uniform, values

WORD, DOUBLE_WORD = 2**32 - 1, 2**64 - 1
LANES = np.arange(32)
CASES = []


def case(source, entry, grid, block, args, reference, **more):
    CASES.append(define("semantics", source, entry, grid, block, args, reference, name=f"sem_{entry}", **more))


def signed(value, bits=32):
    value &= 2**bits - 1
    return value - (value >> (bits - 1) << bits)


def table(columns, mask=WORD):
    """What the kernels' Table holds, from each thread's list of results."""
    return np.array([[int(value) & mask for value in column] for column in columns], np.uint64).T


def mask_of(lanes):
    return sum(1 << lane for lane in lanes)


def per_lane(data, results):
    """The table of results(warp number, the warp's values, lane)."""
    warps = data.reshape(-1, 32).tolist()
    return table(results(number, warp, lane) for number, warp in enumerate(warps) for lane in range(32))


def shuffle(data, mode, operand, control):
    """Two rows: the values and the predicates."""
    operand, clamp, segment = operand.astype(int) & 31, control & 31, control >> 8 & 31
    limit = LANES & segment | clamp & ~segment
    source = {"up": LANES - operand, "down": LANES + operand, "bfly": LANES ^ operand, "idx": LANES & segment | operand & ~segment}[mode]
    in_range = source >= limit if mode == "up" else source <= limit
    return [data.reshape(-1, 32)[:, np.where(in_range, source, LANES)].ravel(), np.resize(in_range, data.size)]


MODES = ("up", "down", "bfly", "idx")
OPERANDS = [operand for operand in (0, 1, 3, 8, 17, 31, 37) for _ in LANES] + [lane * 11 % 47 for lane in range(32)]
case("sem_lanes.cu", "shfl_modes", 1, 64, [integers("u32", 64, 1), values("u32", OPERANDS), output("u32", 8 * 6 * 8 * 64), u32(8)],
     lambda data, operands, *_: [
         shuffle(data, mode, row, (32 - width) << 8 | (0 if mode == "up" else 31))
         for row in operands.reshape(-1, 32) for width in (32, 16, 8, 4, 2, 1) for mode in MODES])
case("sem_lanes.cu", "shfl_clamps", 1, 32,
     [integers("u32", 32, 2), integers("u32", 48 * 32, 3, 0, 32), integers("u32", 48, 4, 0, 2**13), output("u32", 48 * 8 * 32), u32(48)],
     lambda data, operands, controls, *_: [
         shuffle(data, mode, row, control) for row, control in zip(operands.reshape(-1, 32), controls.tolist()) for mode in MODES])


def member_masks(_, warp, lane):
    sums = list(warp)
    for first in range(32):
        sums[first:] = [(value + (sums[31] >> 4)) & WORD for value in sums[first:]]
    branch = warp[lane ^ 6] if lane % 2 else warp[min(lane + 2, 30)] + 1
    return [branch, warp[lane ^ 7], next(value for value in warp if value & 1) if warp[lane] & 1 else 0, sums[lane]]


case("sem_lanes.cu", "shfl_member_masks", 2, 64, [integers("u32", 128, 5), output("u32", 4 * 128)], lambda data, _: per_lane(data, member_masks))


def shuffles_64bit(words, reals, *_):
    words, reals = words.reshape(-1, 32), reals.reshape(-1, 32)
    total = reals
    for distance in (16, 8, 4, 2, 1):
        total = total + total[:, LANES ^ distance]
    return [
        words[:, np.where(LANES >= 3, LANES - 3, LANES)], words[:, np.where(LANES % 16 < 11, LANES + 5, LANES)],
        np.take_along_axis(words, (words % 32).astype(int), 1), words.sum(1, keepdims=True).repeat(32, 1),
    ], [reals[:, LANES ^ 9], total]


case("sem_lanes.cu", "shfl_64bit", 1, 64,
     [integers("u64", 64, 6, 0, 2**63 - 1), uniform("f64", 64, 7), output("u64", 4 * 64), output("f64", 2 * 64)], shuffles_64bit)


def votes(_, patterns, lane):
    for members in (WORD, 0xFFF if lane < 12 else 0xFFFFF000, mask_of(range(lane % 3, 32, 3))):
        ballot = patterns[lane] & members
        yield from (ballot, ballot != 0, ballot == members, ballot in (0, members), ballot ^ members)


def matches(number, warp, lane):
    keys = [value % (number * number + 1) for value in warp]
    for members in (range(32), range(32), range(lane % 3, 32, 3)):
        peers = mask_of(other for other in members if keys[other] == keys[lane])
        yield from (peers, peers * (peers == mask_of(members)), peers == mask_of(members))


def reductions(_, warp, lane):
    for group in (warp, warp[lane & 28:][:4], warp[lane % 3::3]):
        yield from (sum(group), min(group), max(group), min(group, key=signed), max(group, key=signed))
        yield functools.reduce(operator.and_, group) | 0x0FF00FF0
        yield functools.reduce(operator.or_, group) & 0x0FF00FF0
        yield functools.reduce(operator.xor, group)


PATTERNS = [0, WORD, 1, 2**31, 0xFFF, 0x49249249, 0xDEADBEEF, WORD - 2]
case("sem_lanes.cu", "vote_modes", 1, 256, [values("u32", PATTERNS), output("u32", 15 * 256)], lambda data, _: per_lane(data.repeat(32), votes))
case("sem_lanes.cu", "match_modes", 1, 256, [integers("u32", 256, 8), output("u32", 9 * 256)], lambda data, _: per_lane(data, matches))
case("sem_lanes.cu", "redux_modes", 1, 96, [integers("u32", 96, 9), output("u32", 24 * 96)], lambda data, _: per_lane(data, reductions))


def partial_warp(data, _):
    rows = []
    for block in data.reshape(-1, 75).tolist():
        barriers = [sum(value & 1 for value in block), any(value % 64 == 0 for value in block), all(value % 64 != 1 for value in block)]
        for thread in range(75):
            lane, warp = thread % 32, block[thread & ~31:][:32]
            odd = mask_of(other for other, value in enumerate(warp) if value & 1)
            rows.append([2 ** len(warp) - 1, lane, 2**lane - 1, odd, warp[(lane + 1) % len(warp)], sum(warp), *barriers])
    return table(rows).T


case("sem_lanes.cu", "partial_warp", (2, 3), (5, 5, 3), [integers("u32", 450, 10), output("u32", 9 * 450)], partial_warp)


def bit_fields(a, b, c):
    start, length, shift, pair = c % 40, (c >> 8) % 40, c % 70, b << 32 | a
    field = (2**length - 1) << start
    permuted = 0
    for position in range(4):
        selector = c >> 4 * position
        byte = pair >> 8 * (selector & 7) & 255
        permuted |= (255 * (byte >> 7) if selector & 8 else byte) << 8 * position
    byte_pairs = [(a >> at & 255, b >> at & 255) for at in (0, 8, 16, 24)]
    return [
        (a & field) >> start, signed(signed(a) >> start, length) if length else 0, b & ~field | a << start & field, permuted,
        a & b | a & c | b & c, a ^ (b | c), a.bit_length() - 1, a << shift, a >> shift, signed(a) >> shift,
        a.bit_count(), 32 - a.bit_length(), (a & -a).bit_length(), int(f"{a:032b}"[::-1], 2),
        pair.bit_count(), 64 - (a << 32 | b).bit_length(),
        pair << shift % 32 >> 32, pair << min(shift, 32) >> 32, pair >> shift % 32, pair >> min(shift, 32),
        c + sum(x * y for x, y in byte_pairs), c + sum(signed(x, 8) * signed(y, 8) for x, y in byte_pairs),
    ]


BIT_PATTERNS = [0, 1, WORD, 2**31, 2**31 - 1, 0x00010000, 0x12345678, 0xDEADBEEF, 0x80FF7F01, 0x00000F00, 0xA5A5A5A5]
case("sem_scalar.cu", "bit_fields", 4, 128,
     [values("u32", BIT_PATTERNS, 512), integers("u32", 512, 11), integers("u32", 512, 12), output("u32", 22 * 512)],
     lambda a, b, c, _: table(map(bit_fields, a.tolist(), b.tolist(), c.tolist())))


def divide(a, b):
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return quotient, a - quotient * b


def integer_edges(edges, *_):
    narrow, wide = [], []
    for x in edges.tolist():
        for y in edges.tolist():
            a, b = x & WORD, y & WORD
            sa, sb, sx, sy = signed(a), signed(b), signed(x, 64), signed(y, 64)
            narrow.append([
                a * b >> 32, sa * sb >> 32, (a & 0xFFFFFF) * (b & 0xFFFFFF), min(sa, sb), max(a, b), abs(sa - sb) + 7, abs(sa),
                *divide(a, b or 3), *divide(sa, sb or 3), signed(a, 8) * signed(b, 16),
            ])
            wide.append([a * b, sa * sb + y, x * y, x * y >> 64, sx * sy >> 64, *divide(x, y or 3), *divide(sx, sy or 3), (x * y + (y << 64 | x)) >> 64])
    return table(narrow), table(wide, DOUBLE_WORD)


INTEGER_EDGES = [0, 1, 2, 7, 1000003, 2**31 - 1, 2**31, WORD, 2**32, 2**63 - 1, 2**63, DOUBLE_WORD, 2**64 - 7, 2**64 - 2**31, 0x123456789ABCDEF0, 0xFEDCBA9876543211]
case("sem_scalar.cu", "integer_edges", 16, 16, [values("u64", INTEGER_EDGES), output("u32", 12 * 256), output("u64", 10 * 256)], integer_edges)


def float_edges(dtype):
    """The bits of 20 values: zeros, infinities, a NaN, subnormals, limits, and ones whose results need rounding."""
    limits = np.finfo(dtype)
    reals = [
        0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, limits.max, -limits.max, limits.tiny, limits.smallest_subnormal, -limits.tiny / 4,
        1 + limits.eps, limits.eps / 2, 0.1, -1 / 3, 3, 2.5, -1000.7, 0.5,
    ]
    return np.array(reals, dtype).view(f"u{limits.bits // 8}").tolist()


# NumPy has no directed rounding and no fused multiply-add: for these four the hardware is the only reference.
TIES_AND_LIMITS = [1.5, -0.5, -1.5, -2.5, 0.49999997, 2**31, -(2**31), 2**32, 2**63, -1e19, 65504, 65520, 6e-8, 2.98e-8, 1.00048828125]
CONVERTED = [bits for bits in float_edges("f4") if bits != 0x7FC00000] + np.array(TIES_AND_LIMITS, "f4").view("u4").tolist()
CONVERTED += (cases.splitmix64(13, 64 - len(CONVERTED)) % 2**28 + 0x3C000000).tolist()
case("sem_scalar.cu", "conversions", 1, 64, [values("u32", CONVERTED), integers("u32", 64, 14), output("u64", 46 * 64)], None)
case("sem_scalar.cu", "f32_edges", 20, 20, [values("u32", float_edges("f4")), output("u32", 21 * 400)], None)
case("sem_scalar.cu", "f64_edges", 20, 20, [values("u64", float_edges("f8")), output("u64", 16 * 400)], None)
case("sem_scalar.cu", "f16_edges", 20, 20, [values("u16", float_edges("f2")), output("u32", 13 * 400)], None)
case("sem_scalar.cu", "approximate_math", 1, 64, [uniform("f32", 64, 15, 0.1, 3), output("f32", 10 * 64, "close", rtol=1e-3, atol=1e-5)],
     lambda x, _: [np.tanh(x), np.sin(x), np.cos(x), np.exp(x), np.log2(x), x**-0.5, 3 / x, np.exp(-x), np.log(x), np.sin(10 * x)])


def atomics(data, *_):
    items = data.tolist()
    cells = [
        sum(items), -sum(items), min(items), max(items), min(items, key=signed), max(items, key=signed),
        functools.reduce(operator.and_, items) | 0xF0F0FF00, functools.reduce(operator.or_, items) & 0x0FF0F0F0,
        functools.reduce(operator.xor, items), len(items) % 37, -len(items) % 37, functools.reduce(operator.mul, (item | 1 for item in items)),
    ]
    wide = np.array([sum(items) << 8, max(items) ** 2], np.uint64)
    return table([cells]), wide, (data % 64).sum(), 3 * np.arange(len(items) + 1), [0, *items]


for entry, grid, block in (("atomics_global", 3, 64), ("atomics_shared", 1, 192)):
    cells = checked(values("u32", [0, 0, WORD, 0, 0, 0, WORD, 0, 0, 0, 0, 1]))
    args = [integers("u32", 192, 16), cells, output("u64", 2), output("f32", 1), output("u32", 193, "sorted"), output("u32", 193, "sorted")]
    case("sem_memory.cu", entry, grid, block, args, atomics)


def state_spaces(data, _):
    columns = []
    for block in data.reshape(-1, 64):
        for thread, value in enumerate(block.tolist()):
            counts = np.bincount([value >> shift & 31 for shift in range(28)], np.arange(1, 29), 32)
            x, y, z, w = block.reshape(-1, 4)[value % 16].tolist()
            columns.append([
                counts[value & 31] * 1000 + counts[thread % 32], (2, 3, 5, 7, 11, 13, 17, 19)[value % 8] + (-300, 7, -1, 12000)[value >> 30],
                block.view("i1")[value % 256], block.view("u2")[value % 128], x ^ (y + z) ^ w,
            ])
    return table(columns)


def run_switch(value):
    for step in range(12):
        selector = value >> 7 & 15
        if selector == 8:
            return step
        flipped = value ^ 0x5BD1E995
        arms = [value * 3 + 1, flipped + (flipped >> 5), value + (value >> 5), int(f"{value:032b}"[::-1], 2),
                value - step * 999 - 0x1234, ~value, value // 7, value * (value | 1)]
        value = ((arms[selector] if selector < 8 else value << 3 | value >> 29) + 0x1234) & WORD
    return value


def calls_and_switch(_, warp, lane):
    value, pair = warp[lane], warp[lane & ~1] + warp[lane | 1]
    return [sum(warp), *divmod(value, lane + 1), (0, 1, 1, 2, 3, 5, 8, 13, 21)[value % 9], (value + 17, -2 - pair, pair)[value % 3], run_switch(value)]


case("sem_memory.cu", "state_spaces", 2, 64, [integers("u32", 128, 17), output("u32", 5 * 128)], state_spaces, shared_bytes=256)
case("sem_memory.cu", "calls_and_switch", 2, 128, [integers("u32", 256, 18), output("u32", 6 * 256)], lambda data, _: per_lane(data, calls_and_switch))
