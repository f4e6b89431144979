// For clang's AMDGPU target, with no library.
#include <lanesim/cross_lane.h>

#define KERNEL(name, T, value)                     \
  kernel void name(global T *data) {               \
    const T x = data[lane_id()];                   \
    data[lane_id()] = value;                       \
  }

KERNEL(reduce, int, lane_reduce(add, x))
KERNEL(cluster_of_8, float, lane_clustered_reduce(max, x, 8))
KERNEL(stride_of_8, uint, lane_strided_reduce(xor, x, 8))
KERNEL(inclusive_scan, half, lane_inclusive_scan(add, x))
KERNEL(exclusive_scan, int, lane_exclusive_scan(min, x))
KERNEL(shuffle, long, lane_shuffle(x, x))
KERNEL(shuffle_xor, char4, lane_shuffle_xor(x, 2))
KERNEL(shuffle_down, float, lane_shuffle_down(x, 5))
KERNEL(broadcast, short, lane_broadcast(x, 3))
KERNEL(move, float2, lane_dpp(x, DPP_ROW_MIRROR))
KERNEL(update, double, lane_update_dpp(1.0, x, DPP_ROW_SHL(3), 0x5, 0xf, 0))
