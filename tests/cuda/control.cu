// Branches, barriers, locks and every kind of memory.
#include "common.cuh"

#define CASE(n) case n: x = x * (2 * n + 3) + (x >> n); if (n % 3) break;
#define FOUR_CASES(n) CASE(n) CASE((n + 1)) CASE((n + 2)) CASE((n + 3))

KERNEL(big_switch) {
    unsigned x = in[id()];
    switch (x % 29) {
        FOUR_CASES(0) FOUR_CASES(4) FOUR_CASES(8) FOUR_CASES(12) FOUR_CASES(16) FOUR_CASES(20)
        default: x = ~x;
    }
    out[id()] = x;
}

KERNEL(local_sort) {
    unsigned short keys[12];
    for (int k = 0; k < 12; k++) {
        unsigned short key = in[(id() + k) % 256];
        int at = k;
        for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
        keys[at] = key;
    }
    out[id()] = keys[id() % 12];
}

__constant__ short weights[2][3] = {{-3, 5}, {7, -11, 13}};
__device__ unsigned primes[] = {2, 3, 5, 7};
__device__ unsigned *tails[] = {primes + 1, primes + 3};

__noinline__ __device__ unsigned fetch(const unsigned *p) {
    return *p * 8 + __isGlobal(p) + 2 * __isShared(p) + 4 * __isLocal(p);
}

KERNEL(address_spaces) {
    __shared__ unsigned staged[128];
    unsigned x = in[id()], own = x + 1;
    staged[threadIdx.x] = x;
    __syncthreads();
    const unsigned *places[] = {tails[x >> 8 & 1], &staged[threadIdx.x ^ 37], &own};
    out[id()] = fetch(places[x % 3]) * weights[x >> 9 & 1][x % 3];
}

KERNEL(early_returns) {
    __shared__ unsigned staged[128];
    if (threadIdx.x >= 80) return;
    staged[threadIdx.x] = in[id()];
    unsigned odd = __syncthreads_count(in[id()] & 1);
    if (threadIdx.x % 4 == 3) return;
    unsigned other = staged[79 - threadIdx.x];
    __syncthreads();
    out[id()] = other + odd;
}

// The first two warps hand three rounds of values to the other two.
KERNEL(named_barriers) {
    __shared__ unsigned mailbox[64];
    unsigned total = 0;
    for (unsigned round = 0; round < 3; round++) {
        if (threadIdx.x < 64) {
            if (round > 0) asm volatile("bar.sync 2, 128;" ::: "memory");
            mailbox[threadIdx.x] = in[id()] >> round;
            asm volatile("bar.arrive 1, 128;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 128;" ::: "memory");
            total += mailbox[127 - threadIdx.x];
            if (round < 2) asm volatile("bar.arrive 2, 128;" ::: "memory");
        }
    }
    out[id()] = total;
}

// Lanes of one warp wait for each other, which needs independent scheduling.
KERNEL(spin_lock) {
    __shared__ unsigned lock;
    __shared__ volatile unsigned total;
    if (threadIdx.x == 0) lock = total = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1) != 0) {}
    total = total + in[id()];
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    out[id()] = total;
}
