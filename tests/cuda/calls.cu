// Structs, templates, recursion and pointers to functions.
#include <cassert>
#include <new>

#include "common.cuh"

struct Affine {
    unsigned char shift;
    short offset;
    unsigned scales[4];
    unsigned long long mask;
};

__noinline__ __device__ unsigned apply(const Affine &f, unsigned x) {
    return (x * f.scales[x % 4] + f.offset) >> f.shift & f.mask >> 32;
}

__global__ void struct_by_value(const unsigned *in, unsigned *out, Affine f) { out[id()] = apply(f, in[id()]); }

__global__ void grid_constant(const unsigned *in, unsigned *out, const __grid_constant__ Affine f) {
    out[id()] = apply(f, in[id()]);
}

struct Mixed {
    signed char small;
    double real;
    unsigned short halves[3];
};

__noinline__ __device__ Mixed advance(Mixed m, unsigned x) {
    m.halves[x % 3] += m.small;
    m.real *= 2;
    return m;
}

KERNEL(struct_round_trip) {
    unsigned x = in[id()];
    Mixed m = advance(advance({(signed char)x, double(x % 1000), {1, 2, 3}}, x), x >> 8);
    out[id()] = m.halves[0] + 3 * m.halves[1] + 5 * m.halves[2] + unsigned(m.real);
}

namespace powers {
template <int N, class T> __device__ T raise(T x) {
    if constexpr (N == 0) return 1; else return x * raise<N - 1>(x);
}
template <int N, class T> __global__ void power(const T *in, T *out) { out[id()] = raise<N>(in[id()]); }
template __global__ void power<3>(const unsigned *, unsigned *);
template __global__ void power<5>(const unsigned *, unsigned *);
}

__noinline__ __device__ unsigned ackermann(unsigned m, unsigned n) {
    return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}

KERNEL(nested_recursion) { out[id()] = ackermann(in[id()] % 3, in[id()] / 3 % 5) + 100 * ackermann(1, id() % 7); }

// Each level lends its own array to the next, which calls back.
__noinline__ __device__ unsigned long long descend(const unsigned *outer, unsigned depth);

__noinline__ __device__ unsigned long long branch(const unsigned *outer, unsigned depth) {
    unsigned own[4];
    for (unsigned k = 0; k < 4; k++) own[k] = outer[(k + depth) % 4] * 3 + k;
    unsigned long long below = descend(own, depth);
    return below * 7 + own[below % 4];
}

__noinline__ __device__ unsigned long long descend(const unsigned *outer, unsigned depth) {
    if (depth == 0) return outer[0];
    bool twice = outer[1] & 1;
    unsigned long long first = branch(outer, depth - 1);
    return twice ? first ^ branch(outer, depth / 2) : first;
}

KERNEL(mutual_recursion) {
    unsigned x = in[id()], seed[4] = {x, x >> 8, x >> 16, x >> 24};
    out[id()] = descend(seed, x % 6) >> 4;
}

__noinline__ __device__ unsigned spiral(unsigned x) { return x == 0 ? 0 : spiral(x - 1) * spiral(x / 2) + x; }

KERNEL(stack_overflow) { out[id()] = spiral(in[id()]); }

__device__ unsigned twice(unsigned x) { return 2 * x; }
__device__ unsigned square(unsigned x) { return x * x; }
__device__ unsigned invert(unsigned x) { return ~x; }
__device__ unsigned (*steps[])(unsigned) = {twice, square, invert};

KERNEL(function_pointers) {
    unsigned x = in[id()];
    for (int k = 0; k < 3; k++) x = steps[(in[id()] >> 4 * k) % 3](x);
    out[id()] = x;
}

struct Node {
    __device__ virtual unsigned value(unsigned x) const = 0;
};
struct Constant : Node {
    unsigned constant;
    __device__ Constant(unsigned constant) : constant(constant) {}
    __device__ unsigned value(unsigned) const override { return constant; }
};
struct Variable : Node {
    __device__ unsigned value(unsigned x) const override { return x; }
};
struct Product : Node {
    const Node *left, *right;
    __device__ Product(const Node *left, const Node *right) : left(left), right(right) {}
    __device__ unsigned value(unsigned x) const override { return left->value(x) * right->value(x + 1); }
};

KERNEL(virtual_calls) {
    unsigned x = in[id()];
    Constant seven(7);
    Variable variable;
    Product inner(&seven, &variable);
    const Node *nodes[] = {&seven, &variable, &inner};
    out[id()] = Product(nodes[x % 3], nodes[x / 3 % 3]).value(x);
}

KERNEL(failed_assertion) {
    assert(id() != 200);
    out[id()] = in[id()];
}
