// Operations that take several machine instructions, or a slow pipe.
#include <cuda_fp16.h>

#include "common.cuh"

// As in micro_issue.cu: one warp shows a step's latency, and 32 warps an SM's throughput.
#define CHAIN(name, T, step)                                             \
    KERNEL step_##name(T* data, u32 rounds, T k) {                       \
        T x = data[global_id()];                                         \
        _Pragma("unroll 1") for (u32 round = 0; round < rounds; ++round) \
            _Pragma("unroll") for (u32 i = 0; i < 8; ++i) x = step;      \
        data[global_id()] = x;                                           \
    }

INLINE float exp2_approx(float x) {
    asm("ex2.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE u32 half_fma(u32 x, u32 k) {
    asm("fma.rn.f16x2 %0, %0, %1, %1;" : "+r"(x) : "r"(k));
    return x;
}

CHAIN(udiv, u32, k / x + 77)
CHAIN(udiv_invariant, u32, ~(x / k))
CHAIN(udiv64, u64, k / x + 77)
CHAIN(fdiv, float, k / x)
CHAIN(fdiv_approx, float, __fdividef(k, x))
CHAIN(frcp, float, 1 / x + k)
CHAIN(fsqrt, float, sqrtf(x) + k)
CHAIN(ddiv, double, k / x)
CHAIN(dsqrt, double, sqrt(x) + k)
CHAIN(exp2, float, exp2_approx(-x))
CHAIN(sin, float, __sinf(x))
CHAIN(popc, u32, __popc(x) ^ k)
CHAIN(clz, u32, __clz(x) ^ k)
CHAIN(to_float, u32, __float_as_uint(float(x)))
CHAIN(to_integer, float, __uint_as_float(u32(x) ^ __float_as_uint(k)))
CHAIN(to_double, float, float(double(x) * 1.0000001))
CHAIN(to_half, float, __half2float(__float2half(x)) + k)
CHAIN(mul_high, u32, __umulhi(x, k))
CHAIN(mul_wide, u64, u64(u32(x)) * u32(k) + x)
CHAIN(mul64, u64, x * x + k)
CHAIN(add64, u64, (x + k) ^ 0x2545f4912545f491u)
CHAIN(fmin, float, fminf(-x, k))
CHAIN(select, u32, x > k ? x ^ 0x80000001u : x + 0x7654321u)
CHAIN(half_fma, u32, half_fma(x, k))
CHAIN(dot4, u32, __dp4a(x, k, x))
