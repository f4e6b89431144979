// Faults that implementations of the built-ins have had. -D picks one, and without any all are repaired.

#define BUILT_IN __attribute__((overloadable))
#define LANE get_sub_group_local_id()
#define SIZE get_max_sub_group_size()

BUILT_IN uint intel_sub_group_shuffle_down(uint current, uint next, uint delta) {
#ifdef ACTUAL_SIZE
  uint size = get_sub_group_size();
#else
  uint size = SIZE;
#endif
  uint place = LANE + delta;
  uint near = sub_group_shuffle(current, place);
  uint far = sub_group_shuffle(next, place - size);
#ifdef SWAPPED_ARMS
  return place < size ? far : near;
#else
  return place < size ? near : far;
#endif
}

// Each overload is built on the other, which the reference supplies only where this file leaves it out.
#ifdef WORKGROUP_BARRIER
BUILT_IN void sub_group_barrier(cl_mem_fence_flags flags) { work_group_barrier(flags); }
#elif defined DROPPED_SCOPE
BUILT_IN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) { sub_group_barrier(flags); }
#else
BUILT_IN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  if (scope == memory_scope_device) atomic_work_item_fence(flags, memory_order_acq_rel, memory_scope_device);
  sub_group_barrier(flags);
}
#endif

BUILT_IN float2 intel_sub_group_shuffle(float2 value, uint index) {
  float2 result = value;
  result.x = as_float(intel_sub_group_shuffle(as_uint(value.x), index));
#ifndef ONE_WORD
  result.y = as_float(intel_sub_group_shuffle(as_uint(value.y), index));
#endif
  return result;
}

BUILT_IN int sub_group_broadcast(int value, uint index) {
  local int *slot = (local int *)conform_scratch() + get_local_id(0) / conform_lanes();
  if (LANE == index) *slot = value;
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  int result = *slot;
#ifndef ONE_BARRIER
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return result;
}

// Whether a block message may stand in for SYCL's store, which takes any pointer and any subgroup.
static bool suits_a_message(const global void *address) {
  bool is_aligned = (ulong)address % 16 == 0, is_full = get_sub_group_size() == SIZE;
#ifdef ANY_ALIGNMENT
  is_aligned = true;
#endif
#ifdef ANY_SUBGROUP
  is_full = true;
#endif
  return is_aligned && is_full;
}

BUILT_IN void sub_group_store2(global uint *address, uint2 value) {
#ifdef IGNORES_LANE_MASK
  if (LANE == 0) for (uint lane = get_sub_group_size(); lane < SIZE; lane++) address[lane] = 0;
#endif
  if (suits_a_message(address)) return intel_sub_group_block_write2(address, value);
  address[LANE] = value.x;
  address[LANE + SIZE] = value.y;
}

BUILT_IN uint2 sub_group_load2(const global uint *address) {
#ifdef VLOAD_ORDER
  return vload2(LANE, address);
#endif
  if (suits_a_message(address)) return intel_sub_group_block_read2(address);
  return (uint2)(address[LANE], address[LANE + SIZE]);
}

// Three components go as one and then two, and the second piece starts SIZE elements on.
BUILT_IN void sub_group_store3(global uchar *address, uchar3 value) {
#ifdef FIRST_PIECE_ONLY
  bool is_safe = suits_a_message(address);
#else
  bool is_safe = suits_a_message(address) && suits_a_message(address + SIZE);
#endif
  if (is_safe) {
    intel_sub_group_block_write_uc(address, value.x);
    intel_sub_group_block_write_uc2(address + SIZE, value.yz);
  } else {
    address[LANE] = value.x;
    address[LANE + SIZE] = value.y;
    address[LANE + 2 * SIZE] = value.z;
  }
}
