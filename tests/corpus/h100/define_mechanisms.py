"""More micro cases, for the mechanisms that the first ones leave open."""

from authoring import checked, const, define, integers, output, scalar, u32, uniform

SMS, KI, MI = 132, 2**10, 2**20
CASES = []


def add(source, name, entry, grid, block, *args, **more):
    args = [u32(arg) if isinstance(arg, int) else arg for arg in args]
    CASES.append(define("mechanism", f"micro_{source}.cu", entry, grid, block, args, None, name=name, **more))


STEPS = {
    "u32": (0x7654321, "udiv udiv_invariant popc clz to_float mul_high select half_fma dot4"),
    "u64": (0x7654321987654321, "udiv64 mul_wide mul64 add64"),
    "f32": (1.5, "fdiv fdiv_approx frcp fsqrt exp2 sin to_integer to_double to_half fmin"),
    "f64": (1.5, "ddiv dsqrt"),
}
for dtype, (constant, steps) in STEPS.items():
    for step in steps.split():
        for kind, threads, rounds in (("latency", 32, 96), ("throughput", 1024, 32)):
            data = uniform(dtype, threads, 1, 1, 100) if dtype[0] == "f" else integers(dtype, threads, 1, 1, 2**20)
            add("sequences", f"{step}_{kind}", f"step_{step}", 1, threads, data, rounds, scalar(dtype, constant))


def control(name, entry, grid, block, *args, **more):
    add("control", name, entry, grid, block, output("u32", grid * block), *args, **more)


for entry in ("first_store", "first_load", "first_atomic"):
    for grid, block in ((1, 32), (SMS, 256)):
        control(f"{entry}_{grid}x{block}", entry, grid, block)
for size in (128, 512, 1536, 4096):
    for kind, grid, block, rounds in (("once", 1, 32, 1), ("once_everywhere", SMS, 128, 1), ("looped", 1, 128, 9)):
        control(f"code_{size}_{kind}", f"code_{size}", grid, block, rounds, scalar("f32", 0.5))
for threads in (32, 1024):
    control(f"tight_loop_{threads}", "tight_loop", 1, threads, 1000, 3)
    for split in (0, 16, 32):
        control(f"branch_over_{threads}_split_{split}", "branch_over", 1, threads, 64, 3, split)
for split in (0, 16, 32):
    control(f"branch_either_split_{split}", "branch_either", 1, 32, 256, 3, split)
for split in (1, 2, 8):
    control(f"branch_leave_split_{split}", "branch_leave", 1, 32, 256, 3, split)
# Unused shared memory leaves room for one block in an SM, so each waits for the last to end.
for threads in (32, 256, 1024):
    control(f"turnover_{threads}", "tight_loop", 16 * SMS, threads, 4, 3, shared_bytes=200 * KI)
for threads in (32, 128, 256, 512, 1024):
    control(f"exchange_{threads}", "exchange", 1, threads, 64, threads)
for threads, active in ((256, 0), (256, 32), (512, 32), (1024, 32)):
    control(f"exchange_{active}_of_{threads}", "exchange", 1, threads, 64, active)
for threads in (32, 512):
    control(f"exchange_in_warp_{threads}", "exchange_in_warp", 1, threads, 64)
for bits, stride in ((32, 1), (32, 2), (32, 8), (32, 32), (128, 0), (128, 1)):
    control(f"shared_chain{bits}_stride_{stride}", f"shared_chain{bits}", 1, 32, 64, stride, 32)
for threads in (32, 1024):
    control(f"shared_chain_skipped_{threads}", "shared_chain32", 1, threads, 64, 1, 0)
for threads in (32, 128, 256):
    control(f"shared_burst_{threads}", "shared_burst", 1, threads, 128)
    control(f"shuffle_burst_{threads}", "shuffle_burst", 1, threads, 128)
for entry in ("groups_redux", "groups_shuffle"):
    for threads, size in ((32, 32), (32, 16), (32, 4), (1024, 4)):
        control(f"{entry}_{threads}_by_{size}", entry, 1, threads, 128, size)
for entry in ("shared_increment", "shared_float_add", "shared_fetch"):
    for threads, sharers in ((32, 1), (32, 8), (1024, 1), (1024, 8)):
        control(f"{entry}_{threads}_by_{sharers}", entry, 1, threads, 16, sharers)
for entry in ("constant_chain", "private_chain"):
    for threads, spread in ((32, 1), (32, 8), (1024, 1), (1024, 8)):
        control(f"{entry}_{threads}_spread_{spread}", entry, 1, threads, 32, spread)


def walk(name, entry, grid, block, rounds, stride, block_stride, step, elements):
    words = elements * (4 if entry == "quads" else 1)
    args = const("u32", words), output("u32", grid * block), rounds, stride, block_stride, step, elements - 1
    add("traffic", f"walk_{name}", f"walk_{entry}", grid, block, *args)


for stride in (1, 8, 32):
    walk(f"l1_stride_{stride}", "cached", 1, 32, 512, stride, 0, 0, KI)
    walk(f"l2_stride_{stride}", "past_l1", 1, 32, 256, stride, 0, KI, 8 * KI)
    walk(f"dram_stride_{stride}", "cached", 1, 32, 64, stride, 0, KI, 64 * KI)
walk("l1_quads", "quads", 1, 32, 512, 1, 0, 0, KI)
walk("dram_quads", "quads", 1, 32, 64, 1, 0, KI, 64 * KI)
walk("pages", "cached", 1, 32, 32, 1, 0, MI // 2, 16 * MI)
walk("next_sector", "cached", 1, 1, 128, 0, 0, 8, KI)
for kibibytes in (128, 256):
    walk(f"l1_capacity_{kibibytes}", "cached", 1, 1024, 4 * kibibytes, 1, 0, KI, kibibytes * 256)
for blocks, threads in ((32, 256), (SMS, 64), (SMS, 256), (SMS, 1024), (2 * SMS, 1024)):
    walk(f"dram_{blocks}x{threads}", "cached", blocks, threads, 24, 1, threads, blocks * threads, 8 * MI)
for threads in (32, 1024):
    walk(f"same_data_{threads}", "cached", SMS, threads, 32, 1, 0, threads, 32 * KI)
walk("others_data", "cached", SMS, 32, 128, 1, 32, 32, 4 * KI)
walk("l2_everywhere", "past_l1", SMS, 32, 128, 1, 32, 0, 8 * KI)
walk("hot_line", "past_l1", SMS, 256, 32, 0, 0, 0, KI)

for name, grid, rounds, words in (
    ("l1", 1, 16, 4 * KI), ("l2_one_sm", 1, 8, 256 * KI), ("l2", SMS, 4, 256 * KI), ("dram", SMS, 1, 16 * MI),
):
    threads = 1024 if grid == 1 else 256
    add("traffic", f"gather_{name}", "gather", grid, threads, const("u32", words), output("u32", grid * threads), rounds, words - 1)
for bits, stride in ((32, 2), (32, 8), (32, 33), (128, 0), (128, 1), (128, 2)):
    add("traffic", f"l1_rate{bits}_stride_{stride}", f"l1_rate{bits}", 1, 1024, const("u32", 16 * KI), output("u32", 1024), 16, stride)

for name, grid, rounds, stride, step in (
    ("whole", SMS, 64, 1, SMS * 256), ("halves", SMS, 32, 2, SMS * 512), ("sectors", SMS, 8, 8, SMS * 2048),
    ("lines", SMS, 4, 32, SMS * 8192), ("rows", SMS, 32, 32, 1), ("far_rows", 16, 64, 2048, 1),
    ("whole_one_sm", 1, 512, 1, 256), ("lines_one_sm", 1, 64, 32, 8192), ("again_one_sm", 1, 64, 32, 0),
):
    words = grid * 256 * stride + (rounds - 1) * step
    add("traffic", f"write_{name}", "strided_write", grid, 256, output("u32", words), rounds, stride, step)
for name, words in (("small", 64 * KI), ("large", 4 * MI)):
    add("traffic", f"scatter_{name}", "scatter", SMS, 256, output("u32", words), 16, words - 1)

for name, lanes, stride, words in (
    ("one_lane", 1, 1, 1), ("one_sector", 8, 1, 8), ("one_line", 32, 1, 32), ("four_to_a_word", 32, 1, 8),
    ("32_sectors", 32, 8, 256), ("32_lines", 32, 32, KI), ("random_256", 32, 0, 256), ("random_4096", 32, 0, 4 * KI),
    ("random_262144", 32, 0, 256 * KI),
):
    add("traffic", f"atomic_{name}", "atomic_spread", SMS, 256, output("u32", words), 8, lanes, stride, words - 1)
for name, lanes, words in (("one_lane", 1, 1), ("one_line", 32, 32), ("one_word", 32, 1)):
    add("traffic", f"atomic_float_{name}", "atomic_spread_float", SMS, 256, checked(const("f32", words)), 4, lanes, 1, words - 1)
for entry in ("atomic_uniform", "atomic_ticket"):
    add("traffic", entry, entry, SMS, 256, output("u32", 1), 16)
add("traffic", "store_then_load", "store_then_load", 1, 32, output("u32", 32), 128, 0)
for entry in ("fence_alone", "fence_after_store", "release_store"):
    add("traffic", entry, entry, 1, 32, output("u32", 32), 64)
add("traffic", "relay", "relay", 32, 1, output("u32", 32 * 32), 4)

for count, grid, block, stride in (
    (1, 1, 256, 32), (1, 1, 1024, 32), (1, 1, 256, 1056), (1, 1, 1024, 1056), (8, 1, 32, 1056),
    (8, 1, 256, 32), (8, 1, 256, 1056), (8, 32, 128, 32), (8, SMS, 256, 32), (1, SMS, 256, 32),
):
    step = grid * block // 32 * count * stride
    args = const("u32", step * 24 + 32), output("u32", grid * block), 24, stride, step
    add("waves", f"waves_{count}_{grid}x{block}_stride_{stride}", f"waves_{count}", grid, block, *args)
for threads in (32, 256):
    add("waves", f"outer_product_{threads}", "outer_product", 1, threads, output("f32", threads), 64)
for threads, sharers in ((32, 1), (32, 32), (128, 32)):
    add("waves", f"shared_quads_{threads}_by_{sharers}", "shared_quads", 1, threads, output("u32", threads), 256, sharers)
