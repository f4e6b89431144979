// Cooperative groups and libcu++'s atomics.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>

#include "common.cuh"

namespace cg = cooperative_groups;

KERNEL(tiles) {
    auto block = cg::this_thread_block();
    unsigned x = in[id()];
    out[id()] = cg::reduce(cg::tiled_partition<64>(block), x, cg::plus<unsigned>()) ^
                cg::inclusive_scan(cg::tiled_partition<8>(block), x);
}

KERNEL(partitions) {
    unsigned x = in[id()];
    auto alike = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), x % 3);
    out[id()] = cg::exclusive_scan(alike, x) + alike.size();
}

KERNEL(grid_sync) {
    static __device__ unsigned largest;
    cuda::atomic_ref<unsigned, cuda::thread_scope_device> shared(largest);
    shared.fetch_max(in[id()]);
    cg::this_grid().sync();
    out[id()] = shared.load(cuda::memory_order_acquire);
}
