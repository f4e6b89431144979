extern "C" __global__ void scale(float *data, float factor) {
    data[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}
