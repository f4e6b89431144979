// Searching, hashing, graph, text and image kernels of kinds that the model was not built on.
#include "common.cuh"

#define IN(T) const T* __restrict__
#define OUT(T) T* __restrict__

INLINE u32 rotate(u32 x, u32 by) { return __funnelshift_l(x, x, by); }

KERNEL binary_search(IN(u32) sorted, IN(u32) keys, OUT(u32) places, u32 count) {
    u32 key = keys[global_id()], low = 0, high = count;
    while (low < high) {
        u32 middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    places[global_id()] = low;
}

KERNEL chacha(OUT(uint4) out, u32 key) {
    u32 s[16];
    for (u32 i = 0; i < 16; ++i) s[i] = key * (i + 1) + (i == 12 ? global_id() : 0);
    auto quarter = [&](int a, int b, int c, int d) {
        s[d] = rotate(s[d] ^ (s[a] += s[b]), 16), s[b] = rotate(s[b] ^ (s[c] += s[d]), 12);
        s[d] = rotate(s[d] ^ (s[a] += s[b]), 8), s[b] = rotate(s[b] ^ (s[c] += s[d]), 7);
    };
    for (int round = 0; round < 10; ++round) {
        for (int i = 0; i < 4; ++i) quarter(i, 4 + i, 8 + i, 12 + i);
        for (int i = 0; i < 4; ++i) quarter(i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
    }
    for (u32 i = 0; i < 4; ++i) out[global_id() * 4 + i] = {s[4 * i], s[4 * i + 1], s[4 * i + 2], s[4 * i + 3]};
}

KERNEL crc32(IN(u32) words, OUT(u32) sums, u32 length) {
    __shared__ u32 table[256];
    u32 entry = threadIdx.x, crc = ~0u;
    for (int bit = 0; bit < 8; ++bit) entry = entry >> 1 ^ (entry & 1 ? 0xedb88320u : 0);
    table[threadIdx.x] = entry;
    __syncthreads();
    for (u32 i = 0; i < length; ++i) {
        crc ^= words[i * global_size() + global_id()];
        for (int byte = 0; byte < 4; ++byte) crc = table[crc & 255] ^ crc >> 8;
    }
    sums[global_id()] = ~crc;
}

// Open addressing. Which key gets which cell depends on timing, but the set of keys does not.
KERNEL hash_insert(IN(u32) keys, u32* table, u32 mask) {
    u32 key = keys[global_id()];
    for (u32 cell = key * 0x9e3779b1u >> 8;; ++cell) {
        u32 held = atomicCAS(&table[cell & mask], 0, key);
        if (held == 0 || held == key) break;
    }
}

KERNEL bfs_step(IN(u32) edges, IN(u32) degrees, IN(u32) levels, OUT(u32) next) {
    u32 node = global_id();
    if (levels[node] != 1) return;
    for (u32 k = 0; k < degrees[node]; ++k) {
        u32 neighbour = edges[node * 16 + k];
        if (levels[neighbour] == 0) next[neighbour] = 2;
    }
}

KERNEL life(IN(u8) cells, OUT(u8) next, u32 size) {
    u32 x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, alive = 0;
    for (int dy = -1; dy <= 1; ++dy)
        for (int dx = -1; dx <= 1; ++dx) alive += cells[(y + size + dy) % size * size + (x + size + dx) % size];
    next[y * size + x] = alive == 3 || (alive == 4 && cells[y * size + x]);
}

// The edit distance of two strings of 128 letters, one anti-diagonal at a time.
KERNEL edit_distance(IN(u8) texts, OUT(u32) distances) {
    __shared__ u32 diagonals[3][129];
    __shared__ u8 other[128];
    int row = threadIdx.x + 1;
    u8 own = texts[blockIdx.x * 256 + threadIdx.x];
    other[threadIdx.x] = texts[blockIdx.x * 256 + 128 + threadIdx.x];
    if (row == 1) diagonals[0][0] = 0;
    for (int d = 1; d <= 256; ++d) {
        __syncthreads();
        u32 *now = diagonals[d % 3], *last = diagonals[(d + 2) % 3], *older = diagonals[(d + 1) % 3];
        int column = d - row;
        if (row == 1) now[0] = d;
        if (column == 0) now[row] = row;
        if (column >= 1 && column <= 128) now[row] = min(min(last[row], last[row - 1]) + 1, older[row - 1] + (own != other[column - 1]));
    }
    if (row == 128) distances[blockIdx.x] = diagonals[256 % 3][128];
}

KERNEL monte_carlo_pi(u32* hits, u32 samples) {
    u64 state = global_id() * 0x9e3779b97f4a7c15u + 1;
    u32 inside = 0;
    for (u32 i = 0; i < samples; ++i) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        float x = u32(state >> 40) * 0x1p-24f, y = (u32(state >> 16) & 0xffffff) * 0x1p-24f;
        inside += fmaf(x, x, __fmul_rn(y, y)) < 1;
    }
    atomicAdd(hits, inside);
}

KERNEL embedding_bag(IN(float4) table, IN(u32) indices, OUT(float4) out, u32 each) {
    float4 sum = {};
    for (u32 k = 0; k < each; ++k) {
        float4 row = table[indices[global_id() / WARP * each + k] * WARP + lane_id()];
        sum = {sum.x + row.x, sum.y + row.y, sum.z + row.z, sum.w + row.w};
    }
    out[global_id()] = sum;
}

// Sorts a block's keys by their low byte, one bit at a time.
KERNEL radix_split(IN(u32) in, OUT(u32) out) {
    __shared__ u32 keys[256], counts[8];
    u32 key = in[global_id()];
    for (u32 bit = 0; bit < 8; ++bit) {
        u32 ones = __ballot_sync(ALL_LANES, key >> bit & 1), before = __popc(ones & lanes_below()), total = 0;
        if (lane_id() == 0) counts[warp_id()] = __popc(ones);
        __syncthreads();
        for (u32 warp = 0; warp < 8; ++warp) total += counts[warp], before += warp < warp_id() ? counts[warp] : 0;
        keys[key >> bit & 1 ? 256 - total + before : threadIdx.x - before] = key;
        __syncthreads();
        key = keys[threadIdx.x];
    }
    out[global_id()] = key;
}

KERNEL rgb_to_grey(IN(u8) pixels, OUT(u8) grey, u32 count) {
    for (u32 i = global_id(); i < count; i += global_size())
        grey[i] = (77 * pixels[3 * i] + 150 * pixels[3 * i + 1] + 29 * pixels[3 * i + 2]) >> 8;
}

// The second set.

KERNEL count_primes(u32* count, u32 first) {
    u32 n = first + 2 * global_id(), divisor = 3;
    while (divisor * divisor <= n && n % divisor != 0) divisor += 2;
    if (divisor * divisor > n) atomicAdd(count, 1);
}

KERNEL median_3x3(IN(u16) image, OUT(u16) out, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    u32 v[9];
    for (int i = 0; i < 9; ++i) v[i] = image[(y + i / 3) * (width + 2) + x + i % 3];
    for (int i = 0; i < 5; ++i)
        for (int j = i + 1; j < 9; ++j) {
            u32 least = min(v[i], v[j]);
            v[j] = max(v[i], v[j]), v[i] = least;
        }
    out[y * width + x] = v[4];
}

KERNEL find_pattern(IN(u8) text, IN(u8) pattern, u32* matches, u32 count, u32 length) {
    for (u32 start = global_id(); start + length <= count; start += global_size()) {
        u32 same = 0;
        while (same < length && text[start + same] == pattern[same]) ++same;
        if (same == length) atomicAdd(matches, 1);
    }
}

KERNEL tree_ensemble(IN(u32) features, IN(float) thresholds, IN(float) samples, OUT(u32) votes, u32 trees) {
    u32 sum = 0;
    for (u32 tree = 0; tree < trees; ++tree) {
        u32 node = 1;
        while (node < 256) node = 2 * node + (samples[global_id() * 16 + features[tree * 256 + node]] > thresholds[tree * 256 + node]);
        sum += node;
    }
    votes[global_id()] = sum;
}

KERNEL top_eight(IN(u32) in, OUT(u32) out, u32 length) {
    u32 best[8] = {};
    for (u32 i = 0; i < length; ++i) {
        u32 value = in[i * global_size() + global_id()];
        if (value <= best[7]) continue;
        int at = 7;
        for (; at > 0 && best[at - 1] < value; --at) best[at] = best[at - 1];
        best[at] = value;
    }
    for (u32 i = 0; i < 8; ++i) out[i * global_size() + global_id()] = best[i];
}

KERNEL hamming_nearest(IN(uint4) queries, IN(uint4) codes, OUT(u32) out, u32 count) {
    uint4 q = queries[global_id()];
    u32 best = ~0u;
    for (u32 i = 0; i < count; ++i) {
        uint4 c = codes[i];
        best = min(best, (__popc(q.x ^ c.x) + __popc(q.y ^ c.y) + __popc(q.z ^ c.z) + __popc(q.w ^ c.w)) << 16 | i);
    }
    out[global_id()] = best;
}

KERNEL scatter_ranks(IN(u32) sources, IN(u32) targets, IN(float) ranks, float* next, u32 count) {
    for (u32 edge = global_id(); edge < count; edge += global_size()) atomicAdd(&next[targets[edge]], ranks[sources[edge]]);
}

KERNEL floyd_warshall(IN(u32) in, OUT(u32) out) {
    __shared__ u32 lengths[32][32];
    u32 x = lane_id(), y = warp_id();
    lengths[y][x] = x == y ? 0 : in[global_id()];
    for (u32 k = 0; k < 32; ++k) {
        __syncthreads();
        u32 through = lengths[y][k] + lengths[k][x];
        if (through < lengths[y][x]) lengths[y][x] = through;
    }
    out[global_id()] = lengths[y][x];
}

KERNEL modular_power(IN(u32) bases, OUT(u32) out, u32 modulus) {
    u64 base = bases[global_id()] % modulus, result = 1;
    for (u32 exponent = global_id() + 65537; exponent; exponent /= 2) {
        if (exponent & 1) result = result * base % modulus;
        base = base * base % modulus;
    }
    out[global_id()] = result;
}

KERNEL unpack_records(IN(u32) records, OUT(u32) fields, u32 count) {
    for (u32 field = 0; field < 7; ++field) fields[field * count + global_id()] = __byte_perm(records[global_id() * 7 + field], 0, 0x0123);
}

KERNEL merge_runs(IN(u32) a, IN(u32) b, OUT(u32) out, u32 length) {
    const u32 *left = a + global_id() * length, *right = b + global_id() * length;
    for (u32 i = 0, j = 0; i + j < 2 * length;) {
        u32 at = global_id() * 2 * length + i + j;
        out[at] = j == length || (i < length && left[i] <= right[j]) ? left[i++] : right[j++];
    }
}
