// Scattered loads, stores and atomics, fences, and memory under a partial load.
#include "common.cuh"

#define REPEAT(rounds) _Pragma("unroll 1") for (u32 round = 0; round < rounds; ++round)
#define UNROLLED(count) _Pragma("unroll") for (u32 i = 0; i < count; ++i)

INLINE u32 hash(u32 x) {
    x *= 0x9e3779b1u;
    return (x ^ x >> 15) * 0x85ebca6bu >> 8;
}

// One load in flight in each thread, from a buffer of zeros. Threads are `stride` words apart,
// blocks `block_stride`, and rounds `step`, wrapping by `mask`.
template <class T, class Load>
INLINE void walk(const T* in, u32* out, u32 rounds, u32 stride, u32 block_stride, u32 step, u32 mask, Load load) {
    u32 index = blockIdx.x * block_stride + threadIdx.x * stride;
    REPEAT(rounds) index += step + load(&in[index & mask]);
    out[global_id()] = index;
}

#define WALK(name, T, load)                                                                                    \
    KERNEL walk_##name(const T* in, u32* out, u32 rounds, u32 stride, u32 block_stride, u32 step, u32 mask) { \
        walk(in, out, rounds, stride, block_stride, step, mask, [](const T* at) { return load; });            \
    }

INLINE u32 either(uint4 quad) { return quad.x | quad.y | quad.z | quad.w; }

WALK(cached, u32, *at)
WALK(past_l1, u32, __ldcg(at))
WALK(quads, uint4, either(*at))

// Eight loads in flight in each thread, at random words below `mask`.
KERNEL gather(const u32* in, u32* out, u32 rounds, u32 mask) {
    u32 sum = 0, seed = hash(global_id());
    REPEAT(rounds) {
        seed = hash(seed + round);
        UNROLLED(8) sum += in[(seed + i * 0x12345u) & mask];
    }
    out[global_id()] = sum;
}

// Loads that hit in L1, lane i at element i * stride.
template <class T>
INLINE void l1_rate(const T* in, u32* out, u32 rounds, u32 stride) {
    u32 sum = 0;
    REPEAT(rounds) UNROLLED(8) {
        T loaded = in[round % 2 * WARP + lane_id() * stride + i * 256];
        for (u32 word = 0; word < sizeof(T) / 4; ++word) sum += reinterpret_cast<u32*>(&loaded)[word];
    }
    out[threadIdx.x] = sum;
}

KERNEL l1_rate32(const uint1* in, u32* out, u32 rounds, u32 stride) { l1_rate(in, out, rounds, stride); }
KERNEL l1_rate128(const uint4* in, u32* out, u32 rounds, u32 stride) { l1_rate(in, out, rounds, stride); }

// Threads store `stride` words apart, and move on by `step` each round.
KERNEL strided_write(u32* out, u32 rounds, u32 stride, u32 step) {
    REPEAT(rounds) out[global_id() * stride + round * step] = round;
}

KERNEL scatter(u32* out, u32 rounds, u32 mask) {
    REPEAT(rounds) out[hash(global_id() + round * global_size()) & mask] = 1;
}

// Each round reads what the last one stored.
KERNEL store_then_load(u32* data, u32 rounds, u32 zero) {
    REPEAT(rounds) data[global_id()] = data[global_id() + zero] + 1;
}

// The first `lanes` of each warp add to the counters below `mask`: lane i to counter i * stride, or at random.
KERNEL atomic_spread(u32* counters, u32 rounds, u32 lanes, u32 stride, u32 mask) {
    REPEAT(rounds) {
        u32 index = stride ? lane_id() * stride : hash(global_id() + round * global_size());
        if (lane_id() < lanes) atomicAdd(&counters[index & mask], round);
    }
}

KERNEL atomic_spread_float(float* counters, u32 rounds, u32 lanes, u32 stride, u32 mask) {
    REPEAT(rounds) if (lane_id() < lanes) atomicAdd(&counters[lane_id() * stride & mask], 1.0f);
}

// Every lane names the same counter, which the assembler can see.
KERNEL atomic_uniform(u32* counter, u32 rounds) { REPEAT(rounds) atomicAdd(counter, 1); }

KERNEL atomic_ticket(u32* counter, u32 rounds) {
    u32 ticket = 0;
    REPEAT(rounds) if (lane_id() == 0) ticket = atomicAdd(&counter[ticket >> 30], 1);
}

KERNEL fence_alone(u32* data, u32 rounds) { REPEAT(rounds) __threadfence(); }

KERNEL fence_after_store(u32* data, u32 rounds) {
    REPEAT(rounds) {
        data[global_id()] = round;
        __threadfence();
    }
}

KERNEL release_store(u32* data, u32 rounds) {
    REPEAT(rounds) asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(&data[global_id()]), "r"(round) : "memory");
}

// Blocks pass a count round a ring, each waiting for the one before.
KERNEL relay(volatile u32* flags, u32 rounds) {
    REPEAT(rounds) {
        while (flags[blockIdx.x * WARP] < round + (blockIdx.x > 0)) {}
        flags[(blockIdx.x + 1) % gridDim.x * WARP] = round + 1;
    }
}
