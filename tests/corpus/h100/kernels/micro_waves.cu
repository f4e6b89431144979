// Rounds that wait for the slowest of many loads, and so show the tail of the memory's latency.
#include "common.cuh"

// Every warp loads COUNT new lines at once, `stride` words apart, and the block meets before the next round.
template <u32 COUNT>
INLINE void waves(const u32* in, u32* out, u32 rounds, u32 stride, u32 step) {
    u32 index = (blockIdx.x * blockDim.x / WARP + warp_id()) * COUNT * stride + lane_id();
#pragma unroll 1
    for (u32 round = 0; round < rounds; ++round) {
        u32 zero = 0;
#pragma unroll
        for (u32 i = 0; i < COUNT; ++i) zero |= in[index + i * stride];
        index += step + zero;
        __syncthreads();
    }
    out[global_id()] = index;
}

KERNEL waves_1(const u32* in, u32* out, u32 rounds, u32 stride, u32 step) { waves<1>(in, out, rounds, stride, step); }
KERNEL waves_8(const u32* in, u32* out, u32 rounds, u32 stride, u32 step) { waves<8>(in, out, rounds, stride, step); }

// Sixteen independent multiply-adds of three different registers each, as in a matrix product.
KERNEL outer_product(float* data, u32 rounds) {
    float a[4], b[4], sums[16] = {};
    for (u32 i = 0; i < 4; ++i) a[i] = data[global_id()] + i, b[i] = data[global_id()] - i;
#pragma unroll 1
    for (u32 round = 0; round < rounds; ++round) {
#pragma unroll
        for (u32 i = 0; i < 256; ++i) sums[i % 16] += a[i % 4] * b[(i / 4 + i / 16) % 4];
    }
    for (u32 i = 1; i < 16; ++i) sums[0] += sums[i];
    data[global_id()] = sums[0];
}

// Each thread loads 16 bytes of shared memory, eight times in a row. Groups of `sharers` lanes read the same.
KERNEL shared_quads(u32* data, u32 rounds, u32 sharers) {
    __shared__ uint4 quads[WARP];
    u32 address = __cvta_generic_to_shared(&quads[lane_id() / sharers]), sum = 0, a, b, c, d;
    if (threadIdx.x < WARP) quads[threadIdx.x] = {1, 2, 3, 4};
    __syncthreads();
#pragma unroll 1
    for (u32 round = 0; round < rounds; ++round) {
#pragma unroll
        for (u32 i = 0; i < 8; ++i) asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(address));
        sum += a;
    }
    data[global_id()] = sum;
}
