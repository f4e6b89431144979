// OpenCL's and Intel's group functions. Each work-item writes its results to a row of its own.
#define PUT(value) *row++ = (int)(value)
#define START int id = get_local_linear_id(), x = in[id]; global int *row = out + 128 * id
#define FOLDS(group, op, value) PUT(group##_reduce_##op(value)); \
    PUT(group##_scan_inclusive_##op(value)); PUT(group##_scan_exclusive_##op(value))
#define COLLECTIVES(group) PUT(group##_all(x > 3) != 0); PUT(group##_any(x > 90) != 0); \
    FOLDS(group, add, x); FOLDS(group, add, (float)x); FOLDS(group, min, (long)x - 50); \
    FOLDS(group, max, (uint)(x - 50))

kernel void subgroups(global const int *in, global int *out) {
    START;
    COLLECTIVES(sub_group);
    PUT(sub_group_broadcast(x, get_sub_group_size() - 1));
    PUT(get_sub_group_size()); PUT(get_max_sub_group_size()); PUT(get_num_sub_groups());
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void workgroups(global const int *in, global int *out) {
    START;
    COLLECTIVES(work_group);
    PUT(work_group_broadcast(x, 4, 2));
    PUT(get_work_dim()); PUT(get_global_linear_id()); PUT(get_global_size(id % 3));
}

kernel void intel_shuffles(global const int *in, global int *out) {
    START;
    PUT(intel_sub_group_shuffle((int2)(0, x), (uint)x % 4).y);
    PUT(intel_sub_group_shuffle_xor((long)x, 3u));
    PUT(intel_sub_group_shuffle_down(x, -x, (uint)x % 9));
    PUT(intel_sub_group_shuffle_up((float2)(-x), (float2)(x), (uint)x % 9).y);
}

__attribute__((intel_reqd_sub_group_size(16))) __attribute__((reqd_work_group_size(16, 1, 1)))
kernel void intel_blocks(global const uint *in, global uint *out) {
    intel_sub_group_block_write4(out, intel_sub_group_block_read4(in + 1).wzyx);
}
