// A right implementation of every kind of built-in. Most pass a narrow type on to the reference's wider one.

#define BUILT_IN __attribute__((overloadable))

BUILT_IN uint get_max_sub_group_size(void) { return conform_lanes(); }
BUILT_IN uint get_sub_group_local_id(void) { return get_local_id(0) % conform_lanes(); }
BUILT_IN uint get_sub_group_id(void) { return get_local_id(0) / conform_lanes(); }
BUILT_IN uint get_num_sub_groups(void) { return (get_local_size(0) - 1) / conform_lanes() + 1; }
BUILT_IN uint get_enqueued_num_sub_groups(void) { return get_num_sub_groups(); }
BUILT_IN uint get_sub_group_size(void) {
  return min((uint)get_local_size(0) - get_sub_group_id() * conform_lanes(), conform_lanes());
}
#define LANE get_sub_group_local_id()
#define SIZE get_max_sub_group_size()

#define UNARY(NAME, T, WIDE) BUILT_IN T NAME(T x) { return NAME((WIDE)x); }
#define BINARY(NAME, OPERAND) BUILT_IN short NAME(short x, OPERAND n) { return NAME((int)x, n); }
UNARY(sub_group_reduce_add, short, int)
UNARY(sub_group_scan_inclusive_min, char, int)
UNARY(sub_group_scan_exclusive_add, half, float)
UNARY(sub_group_non_uniform_reduce_mul, float, double)
UNARY(sub_group_non_uniform_scan_exclusive_max, float, double)
UNARY(sub_group_non_uniform_scan_inclusive_xor, uint, ulong)
UNARY(sub_group_broadcast_first, short, int)
BINARY(sub_group_broadcast, uint)
BINARY(sub_group_non_uniform_broadcast, uint)
BINARY(sub_group_shuffle, uint)
BINARY(sub_group_shuffle_xor, uint)
BINARY(sub_group_shuffle_up, uint)
BINARY(sub_group_shuffle_down, uint)
BINARY(sub_group_rotate, int)
BINARY(sub_group_clustered_reduce_max, uint)
BINARY(intel_sub_group_shuffle_xor, uint)

BUILT_IN short sub_group_clustered_rotate(short x, int n, uint cluster) {
  return sub_group_clustered_rotate((int)x, n, cluster);
}
BUILT_IN float4 intel_sub_group_shuffle_up(float4 previous, float4 current, uint delta) {
  return intel_sub_group_shuffle_down(previous, current, SIZE - delta);
}

BUILT_IN int sub_group_elect(void) { return LANE == sub_group_non_uniform_reduce_min(LANE); }
BUILT_IN int sub_group_non_uniform_any(int p) { return sub_group_non_uniform_reduce_or(p); }
BUILT_IN int sub_group_non_uniform_all(int p) { return !sub_group_non_uniform_any(!p); }
BUILT_IN int sub_group_any(int p) { return sub_group_non_uniform_any(p); }
BUILT_IN int sub_group_all(int p) { return sub_group_non_uniform_all(p); }
BUILT_IN int sub_group_non_uniform_all_equal(double x) {
  return sub_group_non_uniform_all(x == sub_group_broadcast_first(x));
}
BUILT_IN int sub_group_non_uniform_scan_exclusive_logical_and(int p) {
  return sub_group_non_uniform_scan_exclusive_add((int)!p) == 0;
}

static uint word_below(int count) { return count <= 0 ? 0 : count >= 32 ? ~0u : (1u << count) - 1; }
static uint4 below(int count) {
  return (uint4)(word_below(count), word_below(count - 32), word_below(count - 64), word_below(count - 96));
}
static uint ones(uint4 m) { return popcount(m.x) + popcount(m.y) + popcount(m.z) + popcount(m.w); }

BUILT_IN uint4 get_sub_group_lt_mask(void) { return below(LANE); }
BUILT_IN uint4 get_sub_group_le_mask(void) { return below(LANE + 1); }
BUILT_IN uint4 get_sub_group_eq_mask(void) { return below(LANE + 1) & ~below(LANE); }
BUILT_IN uint4 get_sub_group_ge_mask(void) { return below(SIZE) & ~below(LANE); }
BUILT_IN uint4 get_sub_group_gt_mask(void) { return below(SIZE) & ~below(LANE + 1); }

BUILT_IN uint4 sub_group_ballot(int p) {
  uint4 own = p ? get_sub_group_eq_mask() : 0;
  return (uint4)(sub_group_non_uniform_reduce_or(own.x), sub_group_non_uniform_reduce_or(own.y),
                 sub_group_non_uniform_reduce_or(own.z), sub_group_non_uniform_reduce_or(own.w));
}
BUILT_IN int sub_group_ballot_bit_extract(uint4 m, uint index) { return ones(m & below(index + 1) & ~below(index)); }
BUILT_IN int sub_group_inverse_ballot(uint4 m) { return sub_group_ballot_bit_extract(m, LANE); }
BUILT_IN uint sub_group_ballot_bit_count(uint4 m) { return ones(m & below(SIZE)); }
BUILT_IN uint sub_group_ballot_inclusive_scan(uint4 m) { return ones(m & below(LANE + 1)); }
BUILT_IN uint sub_group_ballot_exclusive_scan(uint4 m) { return ones(m & below(LANE)); }
BUILT_IN uint sub_group_ballot_find_lsb(uint4 m) {
  return m.x ? ctz(m.x) : m.y ? 32 + ctz(m.y) : m.z ? 64 + ctz(m.z) : 96 + ctz(m.w);
}
BUILT_IN uint sub_group_ballot_find_msb(uint4 m) {
  m &= below(SIZE);
  return m.w ? 127 - clz(m.w) : m.z ? 95 - clz(m.z) : m.y ? 63 - clz(m.y) : 31 - clz(m.x);
}

BUILT_IN ushort2 intel_sub_group_block_read_us2(const local ushort *p) { return (ushort2)(p[LANE], p[LANE + SIZE]); }
BUILT_IN void intel_sub_group_block_write_ul(local ulong *p, ulong x) { p[LANE] = x; }
BUILT_IN void intel_sub_group_block_write_uc(global uchar *p, uchar x) { p[LANE] = x; }
BUILT_IN half sub_group_load(const global half *p) { return p[LANE]; }
