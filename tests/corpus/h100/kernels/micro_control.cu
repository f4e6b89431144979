// The start of a kernel, instruction fetch, branches, and barriers with shared memory.
#include "common.cuh"

#define REPEAT(rounds) _Pragma("unroll 1") for (u32 round = 0; round < rounds; ++round)
#define UNROLLED(count) _Pragma("unroll") for (u32 i = 0; i < count; ++i)

KERNEL first_store(u32* data) { data[global_id()] = 1; }
KERNEL first_load(u32* data) { data[global_id()] += 1; }
KERNEL first_atomic(u32* data) { atomicAdd(&data[global_id()], 1); }

// A body of COUNT instructions, in four independent chains.
template <u32 COUNT>
INLINE void long_body(float* data, u32 rounds, float k) {
    float x[4] = {float(threadIdx.x), 1, 2, 3};
    REPEAT(rounds) UNROLLED(COUNT) x[i % 4] = __fmaf_rn(x[i % 4], k, 1.0f);
    data[global_id()] = x[0] + x[1] + x[2] + x[3];
}

KERNEL code_128(float* data, u32 rounds, float k) { long_body<128>(data, rounds, k); }
KERNEL code_512(float* data, u32 rounds, float k) { long_body<512>(data, rounds, k); }
KERNEL code_1536(float* data, u32 rounds, float k) { long_body<1536>(data, rounds, k); }
KERNEL code_4096(float* data, u32 rounds, float k) { long_body<4096>(data, rounds, k); }

KERNEL tight_loop(u32* data, u32 rounds, u32 k) {
    u32 x = threadIdx.x;
    REPEAT(rounds) x = x * k + k;
    data[global_id()] = x;
}

// Too long to be predicated.
INLINE u32 side(u32 x, u32 k, u32 salt) {
    UNROLLED(24) x = x * k + salt;
    return x;
}

// Lanes below `split` run four stretches that the others jump over.
KERNEL branch_over(u32* data, u32 rounds, u32 k, u32 split) {
    u32 x = threadIdx.x;
    REPEAT(rounds) UNROLLED(4) {
        if (lane_id() + (round >> 20) * i < split) x = side(x, k, 3);
        x ^= round;
    }
    data[global_id()] = x;
}

KERNEL branch_either(u32* data, u32 rounds, u32 k, u32 split) {
    u32 x = threadIdx.x;
    REPEAT(rounds) x = lane_id() + (round >> 20) < split ? side(x, k, 3) : side(x ^ round, x, 5);
    data[global_id()] = x;
}

// Lane i goes round i % split + 1 times, so lanes leave the inner loop one after another.
KERNEL branch_leave(u32* data, u32 rounds, u32 k, u32 split) {
    u32 x = threadIdx.x, turns = lane_id() % split;
    REPEAT(rounds) {
#pragma unroll 1
        for (u32 turn = 0; turn <= turns; ++turn) x = x * k + round;
    }
    data[global_id()] = x;
}

// Only the threads below `active` pass their guards.
KERNEL exchange(u32* data, u32 rounds, u32 active) {
    __shared__ u32 staged[2][1024];
    u32 x = threadIdx.x;
    REPEAT(rounds) UNROLLED(8) {
        if (threadIdx.x < active) staged[i % 2][threadIdx.x] = x;
        __syncthreads();
        if (threadIdx.x < active) x += staged[i % 2][threadIdx.x ^ 1];
    }
    data[global_id()] = x;
}

KERNEL exchange_in_warp(u32* data, u32 rounds) {
    __shared__ u32 staged[2][1024];
    u32 x = threadIdx.x;
    REPEAT(rounds) UNROLLED(8) {
        staged[i % 2][threadIdx.x] = x;
        __syncwarp();
        x += staged[i % 2][threadIdx.x ^ 1];
    }
    data[global_id()] = x;
}

// A chain of loads of T, lane i at element i * stride, in the threads below `active`.
template <class T>
INLINE void shared_chain(u32* data, u32 rounds, u32 stride, u32 active) {
    __shared__ T zeros[1024];
    T* own = &zeros[lane_id() * stride];
    *own = T{};
    __syncthreads();
    u32 x = 0;
    REPEAT(rounds) UNROLLED(8) {
        if (threadIdx.x < active) {
            T loaded = own[x];
            x = 0;
            for (u32 word = 0; word < sizeof(T) / 4; ++word) x |= reinterpret_cast<u32*>(&loaded)[word];
        }
        __syncwarp();
    }
    data[global_id()] = x;
}

KERNEL shared_chain32(u32* data, u32 rounds, u32 stride, u32 active) { shared_chain<uint1>(data, rounds, stride, active); }
KERNEL shared_chain128(u32* data, u32 rounds, u32 stride, u32 active) { shared_chain<uint4>(data, rounds, stride, active); }

KERNEL shared_burst(u32* data, u32 rounds) {
    __shared__ u32 words[1024];
    volatile u32* own = &words[threadIdx.x];
    *own = threadIdx.x;
    u32 x = 0;
    REPEAT(rounds) UNROLLED(32) x += *own;
    data[global_id()] = x;
}

KERNEL shuffle_burst(u32* data, u32 rounds) {
    u32 x = threadIdx.x;
    REPEAT(rounds) {
        u32 sum = 0;
        UNROLLED(32) sum += __shfl_xor_sync(ALL_LANES, x, i);
        x += sum;
    }
    data[global_id()] = x;
}

// Groups of `size` lanes, each with a member mask of its own.
#define IN_GROUPS(name, step)                                                        \
    KERNEL groups_##name(u32* data, u32 rounds, u32 size) {                          \
        u32 x = threadIdx.x, members = ALL_LANES >> (WARP - size) << (lane_id() & -size); \
        REPEAT(rounds) x = step + lane_id();                                         \
        data[global_id()] = x;                                                       \
    }

IN_GROUPS(redux, __reduce_max_sync(members, x))
IN_GROUPS(shuffle, __shfl_xor_sync(members, x, 1))

// Groups of `sharers` neighbouring threads update one counter.
#define SHARED_ATOMIC(name, T, step)                               \
    KERNEL shared_##name(u32* data, u32 rounds, u32 sharers) {     \
        __shared__ T counters[1024];                               \
        counters[threadIdx.x] = 0;                                 \
        __syncthreads();                                           \
        T *counter = &counters[threadIdx.x / sharers], x = 0;      \
        REPEAT(rounds) UNROLLED(8) step;                           \
        __syncthreads();                                           \
        data[global_id()] = counters[threadIdx.x] + x;             \
    }

SHARED_ATOMIC(increment, u32, atomicAdd(counter, 1))
SHARED_ATOMIC(float_add, float, atomicAdd(counter, 1.0f))
SHARED_ATOMIC(fetch, u32, x = atomicOr(counter, x))

__constant__ u32 table[1024];

// Lane i reads word i % spread of a table of zeros.
KERNEL constant_chain(u32* data, u32 rounds, u32 spread) {
    u32 x = 0, own = lane_id() % spread;
    REPEAT(rounds) UNROLLED(8) x = table[own + x];
    data[global_id()] = x;
}

KERNEL private_chain(u32* data, u32 rounds, u32 spread) {
    u32 zeros[32], x = 0, own = lane_id() % spread;
    UNROLLED(32) zeros[i] = rounds >> 20 << i;
    REPEAT(rounds) UNROLLED(8) x = zeros[own + x];
    data[global_id()] = x;
}
