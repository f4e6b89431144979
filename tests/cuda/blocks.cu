// CUB's block primitives.
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "common.cuh"

KERNEL(block_scan) {
    unsigned before;
    cub::BlockScan<unsigned, 128>().ExclusiveSum(in[id()], before);
    out[id()] = before;
}

KERNEL(block_reduce) {
    unsigned long long total = cub::BlockReduce<unsigned long long, 128>().Sum(in[id()]);
    if (threadIdx.x == 0) out[id()] = total >> 16;
}

KERNEL(block_sort) {
    unsigned keys[1] = {in[id()]};
    cub::BlockRadixSort<unsigned, 128, 1>().Sort(keys);
    out[id()] = keys[0];
}
