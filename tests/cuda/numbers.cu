// The math library, narrow floats, wide integers and packed bytes.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.cuh"

// Twelve results for each thread.
template <class T> __global__ void library(const T *in, T *out) {
    T x = in[id()], size = fabs(x);
    T results[] = {sin(x), cos(x * 1048576), tan(x), exp(x), log(size), pow(size, x),
                   atan2(x, T(3)), cbrt(x), tanh(x), fmod(x * 1024, T(7)), hypot(x, T(2)), asinh(x)};
    for (int k = 0; k < 12; k++) out[id() * 12 + k] = results[k];
}
template __global__ void library(const float *, float *);
template __global__ void library(const double *, double *);

// Every value here is a small whole number, and so exact.
KERNEL(halves) {
    unsigned x = in[id()];
    __half2 pair = __floats2half2_rn(x % 32, x / 32 % 32);
    pair = __hfma2(pair, __lowhigh2highlow(pair), __hmax2(pair, __float2half2_rn(16)));
    __nv_bfloat16 brain = __uint2bfloat16_rn(x % 13);
    out[id()] = __half2uint_rn(pair.x) << 20 | __half2uint_rn(pair.y) << 8 | unsigned(float(brain * brain + brain));
}

KERNEL(wide_integers) {
    unsigned __int128 x = in[id()], cube = x * x * x * 0xfedcba98;
    out[id()] = cube / (x * x + 12345) >> 20;
}

KERNEL(packed_bytes) {
    unsigned x = in[id()], y = in[id() ^ 1];
    out[id()] = __vabsdiffu4(x, y) + 3 * __vsubss4(x, y) + 5 * __vcmpgtu4(x, y) + __dp4a(x, y, 0u);
}
