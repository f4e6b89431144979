// Numerical kernels of kinds that the model was not built on.
#include "common.cuh"

#define IN(T) const T* __restrict__
#define OUT(T) T* __restrict__

KERNEL nbody(IN(float4) bodies, OUT(float) out, u32 count) {
    __shared__ float4 tile[128];
    float4 own = bodies[global_id()];
    float ax = 0, ay = 0, az = 0;
    for (u32 base = 0; base < count; base += 128) {
        tile[threadIdx.x] = bodies[base + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (u32 j = 0; j < 128; ++j) {
            float dx = tile[j].x - own.x, dy = tile[j].y - own.y, dz = tile[j].z - own.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = tile[j].w * inverse * inverse * inverse;
            ax += dx * pull, ay += dy * pull, az += dz * pull;
        }
        __syncthreads();
    }
    out[global_id()] = ax * ax + ay * ay + az * az;
}

KERNEL mandelbrot(OUT(u32) out, u32 size, u32 limit) {
    u32 x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, turns = 0;
    float cr = x * (3.0f / size) - 2, ci = y * (3.0f / size) - 1.5f, zr = 0, zi = 0;
    for (; turns < limit && fmaf(zr, zr, __fmul_rn(zi, zi)) < 4; ++turns) {
        float next = fmaf(zr, zr, fmaf(-zi, zi, cr));
        zi = fmaf(2 * zr, zi, ci), zr = next;
    }
    out[y * size + x] = turns;
}

INLINE float normal_cdf(float x) { return 0.5f * erfcf(-x * 0.70710678f); }

KERNEL black_scholes(IN(float) prices, IN(float) strikes, IN(float) years, OUT(float) calls, u32 count) {
    for (u32 i = global_id(); i < count; i += global_size()) {
        float spread = 0.3f * sqrtf(years[i]), d = (logf(prices[i] / strikes[i]) + 0.065f * years[i]) / spread;
        calls[i] = prices[i] * normal_cdf(d) - strikes[i] * expf(-0.02f * years[i]) * normal_cdf(d - spread);
    }
}

KERNEL convolve_5x5(IN(float) image, IN(float) weights, OUT(float) out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int dy = -2; dy <= 2; ++dy)
        for (int dx = -2; dx <= 2; ++dx)
            sum += weights[(dy + 2) * 5 + dx + 2] * image[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
    out[y * width + x] = sum;
}

KERNEL gemv_rows(IN(float) matrix, IN(float) x, OUT(float) y, int columns) {
    int row = global_id() / WARP;
    float sum = 0;
    for (int column = lane_id(); column < columns; column += WARP) sum += matrix[row * columns + column] * x[column];
    sum = warp_sum(sum);
    if (lane_id() == 0) y[row] = sum;
}

KERNEL layer_norm(IN(float) in, IN(float) gains, OUT(float) out, int columns) {
    __shared__ float sums[2][8];
    const float* row = in + blockIdx.x * columns;
    float sum = 0, squares = 0;
    for (int i = threadIdx.x; i < columns; i += blockDim.x) sum += row[i], squares += row[i] * row[i];
    sum = warp_sum(sum), squares = warp_sum(squares);
    if (lane_id() == 0) sums[0][warp_id()] = sum, sums[1][warp_id()] = squares;
    __syncthreads();
    sum = squares = 0;
    for (int warp = 0; warp < 8; ++warp) sum += sums[0][warp], squares += sums[1][warp];
    float mean = sum / columns, scale = rsqrtf(squares / columns - mean * mean + 1e-5f);
    for (int i = threadIdx.x; i < columns; i += blockDim.x) out[blockIdx.x * columns + i] = (row[i] - mean) * scale * gains[i];
}

KERNEL fft_512(IN(float2) in, OUT(float2) out) {
    __shared__ float2 sides[2][512];
    for (u32 i = threadIdx.x; i < 512; i += 256) sides[0][i] = in[blockIdx.x * 512 + i];
    u32 side = 0;
    for (u32 span = 1; span < 512; span *= 2, side ^= 1) {
        __syncthreads();
        u32 k = threadIdx.x % span, to = (threadIdx.x - k) * 2 + k;
        float sine, cosine;
        __sincosf(-3.14159265f * k / span, &sine, &cosine);
        float2 a = sides[side][threadIdx.x], b = sides[side][threadIdx.x + 256];
        float re = b.x * cosine - b.y * sine, im = b.x * sine + b.y * cosine;
        sides[side ^ 1][to] = {a.x + re, a.y + im};
        sides[side ^ 1][to + span] = {a.x - re, a.y - im};
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < 512; i += 256) out[blockIdx.x * 512 + i] = sides[side][i];
}

KERNEL nearest_centre(IN(float) points, IN(float) centres, OUT(u32) labels, int count, int clusters) {
    float own[8], best = INFINITY;
    for (int d = 0; d < 8; ++d) own[d] = points[d * count + global_id()];
    u32 label = 0;
    for (int cluster = 0; cluster < clusters; ++cluster) {
        float distance = 0;
        for (int d = 0; d < 8; ++d) distance += (own[d] - centres[cluster * 8 + d]) * (own[d] - centres[cluster * 8 + d]);
        if (distance < best) best = distance, label = cluster;
    }
    labels[global_id()] = label;
}

// One tridiagonal system in each thread, by the Thomas algorithm.
KERNEL tridiagonal(IN(float) diagonal, float* scratch, float* x, int length) {
    int stride = global_size(), at = global_id();
    float c = 0, d = 0;
    for (int i = 0; i < length; ++i, at += stride) {
        float pivot = diagonal[at] - c;
        scratch[at] = c = 1 / pivot;
        x[at] = d = (x[at] - d) / pivot;
    }
    for (int i = length - 2; i >= 0; --i) {
        at = i * stride + global_id();
        x[at] = d = x[at] - scratch[at] * d;
    }
}

KERNEL lorenz(IN(float) starts, OUT(float) out, int steps) {
    double x = starts[global_id()], y = 1, z = 1;
    for (int step = 0; step < steps; ++step) {
        double hx = x + 0.005 * (y - x), hy = y + 0.0005 * (x * (28 - z) - y), hz = z + 0.0005 * (x * y - 2.6 * z);
        x += 0.01 * (hy - hx), y += 0.001 * (hx * (28 - hz) - hy), z += 0.001 * (hx * hy - 2.6 * hz);
    }
    out[global_id()] = z;
}

KERNEL adam(float* weights, IN(float) gradients, float* first, float* second) {
    u32 i = global_id();
    float m = first[i] = 0.9f * first[i] + 0.1f * gradients[i];
    float v = second[i] = 0.999f * second[i] + 0.001f * gradients[i] * gradients[i];
    weights[i] -= 0.001f * m / (sqrtf(v) + 1e-8f);
}

// The second set.

KERNEL gelu(IN(float4) in, OUT(float4) out, u32 count) {
    auto f = [](float x) { return 0.5f * x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x))); };
    for (u32 i = global_id(); i < count; i += global_size()) {
        float4 quad = in[i];
        out[i] = {f(quad.x), f(quad.y), f(quad.z), f(quad.w)};
    }
}

KERNEL heat_3d(IN(float) in, OUT(float) out, int size) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, plane = size * size;
    if (x == 0 || y == 0 || x == size - 1 || y == size - 1) return;
    for (int z = 1; z < 31; ++z) {
        int at = z * plane + y * size + x;
        out[at] = 0.25f * in[at] + 0.125f * (in[at - 1] + in[at + 1] + in[at - size] + in[at + size] + in[at - plane] + in[at + plane]);
    }
}

KERNEL fir(IN(float) signal, IN(float) taps, OUT(float) out) {
    __shared__ float window[256 + 64], weights[64];
    window[threadIdx.x] = signal[global_id()];
    if (threadIdx.x < 64) window[256 + threadIdx.x] = signal[global_id() + 256], weights[threadIdx.x] = taps[threadIdx.x];
    __syncthreads();
    float sum = 0;
    for (u32 tap = 0; tap < 64; ++tap) sum += window[threadIdx.x + tap] * weights[tap];
    out[global_id()] = sum;
}

KERNEL ray_spheres(IN(float4) spheres, OUT(float) depths, int count, int size) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float dx = x * 2.0f / size - 1, dy = y * 2.0f / size - 1, dz = rsqrtf(dx * dx + dy * dy + 1), nearest = 9;
    dx *= dz, dy *= dz;
    for (int i = 0; i < count; ++i) {
        float4 s = spheres[i];
        float z = s.z + 2.5f, along = s.x * dx + s.y * dy + z * dz, gap = along * along - s.x * s.x - s.y * s.y - z * z + 0.1f * s.w * s.w;
        if (gap > 0) nearest = fminf(nearest, along - sqrtf(gap));
    }
    depths[y * size + x] = nearest;
}

KERNEL gauss_jordan(IN(float) matrices, OUT(float) out) {
    __shared__ float m[16][17];
    u32 row = threadIdx.x / 16, column = threadIdx.x % 16;
    m[row][column] = matrices[global_id()] + (row == column ? 20 : 0);
    for (u32 k = 0; k < 16; ++k) {
        __syncthreads();
        float scaled = (column == k ? 1 : m[k][column]) / m[k][k];
        float next = row == k ? scaled : (column == k ? 0 : m[row][column]) - m[row][k] * scaled;
        __syncthreads();
        m[row][column] = next;
    }
    out[global_id()] = m[row][column];
}

KERNEL attention_row(IN(float) queries, IN(float) keys, IN(float) values, OUT(float) out, int length) {
    float query = queries[global_id()], peak = -INFINITY, total = 0, result = 0;
    for (int j = 0; j < length; ++j) {
        float score = warp_sum(query * keys[j * WARP + lane_id()]), higher = fmaxf(peak, score);
        float decay = __expf(peak - higher), weight = __expf(score - higher);
        total = total * decay + weight, result = result * decay + weight * values[j * WARP + lane_id()], peak = higher;
    }
    out[global_id()] = result / total;
}

KERNEL resize_bilinear(IN(float) image, OUT(float) out, int width, float scale) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    float fx = x * scale, fy = y * scale, wx = fx - floorf(fx), wy = fy - floorf(fy);
    const float* at = image + int(fy) * width + int(fx);
    out[y * gridDim.x * blockDim.x + x] = (at[0] * (1 - wx) + at[1] * wx) * (1 - wy) + (at[width] * (1 - wx) + at[width + 1] * wx) * wy;
}

KERNEL column_sums(IN(float) matrix, OUT(float) out, int rows) {
    float sum = 0;
    for (int row = 0; row < rows; ++row) sum += matrix[row * global_size() + global_id()];
    out[global_id()] = sum;
}

KERNEL binomial_option(IN(float) prices, OUT(float) out) {
    __shared__ float values[257];
    float value = fmaxf(prices[blockIdx.x] * __expf(0.02f * (threadIdx.x - 128.0f)) - 50, 0);
    values[threadIdx.x] = value;
    for (u32 step = 255; step > 0; --step) {
        __syncthreads();
        if (threadIdx.x < step) value = 0.5f * values[threadIdx.x + 1] + 0.4999f * value;
        __syncthreads();
        if (threadIdx.x < step) values[threadIdx.x] = value;
    }
    if (threadIdx.x == 0) out[blockIdx.x] = value;
}

KERNEL lennard_jones(IN(float4) atoms, IN(u32) neighbours, OUT(float) energies, int each) {
    float4 own = atoms[global_id()];
    float energy = 0;
    for (int k = 0; k < each; ++k) {
        float4 other = atoms[neighbours[k * global_size() + global_id()]];
        float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z, r2 = dx * dx + dy * dy + dz * dz + 0.5f;
        if (r2 < 2) {
            float r6 = 1 / (r2 * r2 * r2);
            energy += r6 * (r6 - 1);
        }
    }
    energies[global_id()] = energy;
}

KERNEL int8_gemm(IN(int) a, IN(int) b, OUT(int) c, int n, int words) {
    __shared__ int left[16][17], right[16][17];
    int x = threadIdx.x, y = threadIdx.y, sum = 0;
    for (int base = 0; base < words; base += 16) {
        left[y][x] = a[(blockIdx.y * 16 + y) * words + base + x];
        right[y][x] = b[(blockIdx.x * 16 + y) * words + base + x];
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum = __dp4a(left[y][k], right[x][k], sum);
        __syncthreads();
    }
    c[(blockIdx.y * 16 + y) * n + blockIdx.x * 16 + x] = sum;
}
