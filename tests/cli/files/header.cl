// Each kind of function in the header, in the lanes whose input is not zero. A workgroup is one subgroup.
#ifdef WAVE
#include "amd_builtins.h"
#endif
#include <lanesim/cross_lane.h>

kernel void all_kinds(global const int *input, global long *output) {
#ifdef INLINE_PTX
  asm volatile("");
#endif
  const int x = input[get_global_id(0)];
  global long *out = output + 24 * get_global_id(0);
  if (x == 0) return;
  *out++ = lane_id() + 1000 * lane_subgroup_size();
  *out++ = lane_reduce(add, x);
  *out++ = lane_reduce(min, (char)x);
  *out++ = lane_reduce(max, (uint)x);
  *out++ = lane_clustered_reduce(add, (long)x << 20, 8);
  *out++ = lane_clustered_reduce(min, (float)x, 32);
  *out++ = lane_clustered_reduce(xor, x, 6);
  *out++ = lane_strided_reduce(max, (short2)(1, x), 4).y;
  *out++ = lane_strided_reduce(and, x | 0x1ef, 8);
  *out++ = lane_inclusive_scan(add, (double)x);
  *out++ = lane_clustered_inclusive_scan(max, x, 4);
  *out++ = lane_clustered_inclusive_scan(mul, (uchar)(x | 1), 32);
  *out++ = lane_strided_inclusive_scan(add, x, 2);
  *out++ = lane_exclusive_scan(add, x);
  *out++ = lane_clustered_exclusive_scan(min, x, 16);
  *out++ = lane_strided_exclusive_scan(or, x & 0xff, 16);
  *out++ = lane_shuffle((long3)(0, 0, x), lane_id() * 5 % lane_subgroup_size()).z;
  *out++ = lane_shuffle_xor((float)x, 4);
  *out++ = lane_shuffle_xor(lane_shuffle_xor(x, 15), 15 + (x == 1 << 30));
  *out++ = lane_shuffle_up((char4)x, 3).w;
  *out++ = lane_shuffle_down(x, 17);
  *out++ = lane_broadcast(x, 9);
#ifdef HAS_DPP
  *out++ = lane_dpp((long)x, DPP_QUAD_PERM(3, 3, 0, 1));
  *out++ = lane_update_dpp(-7, (float)x, DPP_ROW_SHR(2), 0xd, 0x7, 0);
#endif
}
