"""Two sets of app cases of other kinds, on which the model is judged and never tuned."""

from authoring import buffer, checked, const, define, integers, output, scalar, u32, uniform

KI, MI = 2**10, 2**20
CASES = []


def close(count, rtol=1e-3, atol=1e-4):
    return output("f32", count, "close", rtol=rtol, atol=atol)


def floats(count, seed, low=-1, high=1):
    return uniform("f32", count, seed, low, high)


def words(count, seed, high=2**32, low=0):
    return integers("u32", count, seed, low, high)


def updated(count, seed):
    return checked(floats(count, seed), "close", rtol=1e-3, atol=1e-5)


def add(group, source, *launches):
    for entry, grid, block, *args in launches:
        args = [u32(arg) if isinstance(arg, int) else arg for arg in args]
        CASES.append(define(group, f"unseen_{source}.cu", entry, grid, block, args, None))


add(
    "unseen", "numeric",
    ("nbody", 12, 128, floats(4 * 1536, 1, 0, 1), close(1536), 1536),
    ("mandelbrot", (16, 16), (16, 16), output("u32", 256 * 256), 256, 256),
    ("black_scholes", 64, 128, floats(128 * KI, 2, 20, 60), floats(128 * KI, 3, 20, 60), floats(128 * KI, 4, 0.5, 5), close(128 * KI, atol=1e-3), 128 * KI),
    ("convolve_5x5", (16, 48), (32, 8), floats(512 * 384, 5), floats(25, 6), close(512 * 384), 512, 384),
    ("gemv_rows", 128, 128, floats(512 * 8 * KI, 7), floats(8 * KI, 8), close(512, atol=1e-3), 8 * KI),
    ("layer_norm", 256, 256, floats(MI, 9), floats(4 * KI, 10), close(MI), 4 * KI),
    ("fft_512", 400, 256, floats(400 * KI, 11), close(400 * KI, atol=1e-3)),
    ("nearest_centre", 32, 256, integers("f32", 64 * KI, 12, 0, 64), integers("f32", 8 * 96, 13, 0, 64), output("u32", 8 * KI), 8 * KI, 96),
    ("tridiagonal", 64, 64, floats(256 * KI, 14, 3, 5), const("f32", 256 * KI), updated(256 * KI, 15), 64),
    ("lorenz", 8, 256, floats(2 * KI, 16), close(2 * KI), 600),
    ("adam", 4096, 256, updated(MI, 17), floats(MI, 18), floats(MI, 19), floats(MI, 20, 0.1, 1)),
)
add(
    "unseen", "discrete",
    ("binary_search", 256, 256, buffer("u32", MI, "iota", step=7), words(64 * KI, 21, 7 * MI), output("u32", 64 * KI), MI),
    ("chacha", 32, 1024, output("u32", 512 * KI), 12345),
    ("crc32", 32, 256, words(MI, 22), output("u32", 8 * KI), 128),
    ("hash_insert", 512, 256, words(128 * KI, 23, low=1), output("u32", 256 * KI, "sorted"), 256 * KI - 1),
    ("bfs_step", 512, 256, words(2 * MI, 24, 128 * KI), words(128 * KI, 25, 17), words(128 * KI, 26, 3), output("u32", 128 * KI)),
    ("life", (15, 60), (32, 8), integers("u8", 480 * 480, 27, 0, 2), output("u8", 480 * 480), 480),
    ("edit_distance", 24, 128, integers("u8", 24 * 256, 28, 0, 4), output("u32", 24)),
    ("monte_carlo_pi", 8, 256, output("u32", 1), 1000),
    ("embedding_bag", 256, 256, integers("f32", 4 * MI, 29, -8, 9), words(2048 * 24, 30, 32 * KI), output("f32", 256 * KI), 24),
    ("radix_split", 300, 256, words(300 * 256, 31), output("u32", 300 * 256)),
    ("rgb_to_grey", 264, 256, integers("u8", 6 * MI, 32, 0, 256), output("u8", 2 * MI), 2 * MI),
)
add(
    "reserve", "numeric",
    ("gelu", 132, 128, floats(MI, 41, -3, 3), close(MI), MI // 4),
    ("heat_3d", (6, 48), (32, 4), floats(192 * 192 * 32, 42), close(192 * 192 * 32), 192),
    ("fir", 1024, 256, floats(257 * KI, 43), floats(64, 44), close(256 * KI)),
    ("ray_spheres", (8, 16), (16, 8), floats(4 * 128, 45), close(128 * 128, 1e-2), 128, 128),
    ("gauss_jordan", 200, 256, floats(200 * 256, 46), close(200 * 256)),
    ("attention_row", 32, 128, floats(4 * KI, 47), floats(8 * KI, 48), floats(8 * KI, 49), close(4 * KI), 256),
    ("resize_bilinear", (4, 768), 256, floats(1600 * 1200, 50), close(768 * KI), 1600, scalar("f32", 1.5)),
    ("column_sums", 64, 128, floats(2 * MI, 51), close(8 * KI), 256),
    ("binomial_option", 40, 256, floats(40, 52, 30, 70), close(40)),
    ("lennard_jones", 96, 128, floats(48 * KI, 53), words(48 * 12 * KI, 54, 12 * KI), close(12 * KI, atol=1e-2), 48),
    ("int8_gemm", (8, 8), (16, 16), words(128 * 512, 55), words(128 * 512, 56), output("u32", 128 * 128), 128, 512),
)
add(
    "reserve", "discrete",
    ("count_primes", 32, 128, output("u32", 1), 400001),
    ("median_3x3", (4, 384), 256, integers("u16", 1026 * 386, 57, 0, 2**16), output("u16", 384 * KI), KI),
    ("find_pattern", 128, 256, integers("u8", 512 * KI, 58, 0, 4), integers("u8", 6, 59, 0, 4), output("u32", 1), 512 * KI, 6),
    ("tree_ensemble", 64, 128, words(24 * 256, 60, 16), floats(24 * 256, 61), floats(128 * KI, 62), output("u32", 8 * KI), 24),
    ("top_eight", 32, 128, words(256 * KI, 63), output("u32", 32 * KI), 64),
    ("hamming_nearest", 16, 256, words(16 * KI, 64), words(2 * KI, 65), output("u32", 4 * KI), 512),
    ("scatter_ranks", 528, 256, words(MI, 66, 64 * KI), words(MI, 67, 64 * KI), integers("f32", 64 * KI, 68, 0, 16), output("f32", 64 * KI), MI),
    ("floyd_warshall", 96, 1024, words(96 * KI, 69, 1000, 1), output("u32", 96 * KI)),
    ("modular_power", 16, 1024, words(16 * KI, 70), output("u32", 16 * KI), 4000000007),
    ("unpack_records", 2048, 256, words(7 * 512 * KI, 71), output("u32", 7 * 512 * KI), 512 * KI),
    ("merge_runs", 64, 128, words(256 * KI, 72), words(256 * KI, 73), output("u32", 512 * KI), 32),
)
