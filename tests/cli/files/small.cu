// The source that small.ptx names for its first kernel.
extern "C" __global__ void second(unsigned *out, uint2 pair) {
    *out = pair.y;
}
