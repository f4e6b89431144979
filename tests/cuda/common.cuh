// Unless it says otherwise, a kernel runs as 2 blocks of 128 threads, with a word in and out for each.
#define KERNEL(name) __global__ void name(const unsigned *in, unsigned *out)

__device__ inline unsigned id() { return blockIdx.x * blockDim.x + threadIdx.x; }
