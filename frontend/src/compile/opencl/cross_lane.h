// <lanesim/cross_lane.h>: shuffles, reductions, scans and DPP moves for OpenCL C.
// lanesim finds it by itself. For an AMD GPU, save it on clang's include path.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
// `x` is a scalar or a vector of any integer or float type, and OP is add, mul, min, max, and, or
// or xor. Everything works on whichever lanes are active. A shuffle from a lane that is inactive or
// out of range gives an undefined value.

#ifndef LANESIM_CROSS_LANE_H
#define LANESIM_CROSS_LANE_H

#define lane_id() LANESIM_LANE
#define lane_subgroup_size() LANESIM_SIZE

#define lane_shuffle(x, lane) LANESIM_SHUFFLE(index, x, lane)
#define lane_shuffle_xor(x, bits) LANESIM_SHUFFLE(xor, x, bits)
#define lane_shuffle_up(x, distance) LANESIM_SHUFFLE(up, x, distance)
#define lane_shuffle_down(x, distance) LANESIM_SHUFFLE(down, x, distance)
// `lane` must be the same in all lanes.
#define lane_broadcast(x, lane) LANESIM_SHUFFLE(broadcast, x, lane)

// `n` is a constant. Clusters are lanes 0 to n - 1, n to 2n - 1, ...; strides are lanes 0, n, 2n, ...
#define lane_reduce(OP, x) lanesim_fold(LANESIM_REDUCE, LANESIM_OP_##OP(x), 0, 1, x)
#define lane_clustered_reduce(OP, x, n) lanesim_fold(LANESIM_REDUCE, LANESIM_OP_##OP(x), n, 1, x)
#define lane_strided_reduce(OP, x, n) lanesim_fold(LANESIM_REDUCE, LANESIM_OP_##OP(x), 0, n, x)
#define lane_inclusive_scan(OP, x) lanesim_fold(LANESIM_INCLUSIVE, LANESIM_OP_##OP(x), 0, 1, x)
#define lane_clustered_inclusive_scan(OP, x, n) lanesim_fold(LANESIM_INCLUSIVE, LANESIM_OP_##OP(x), n, 1, x)
#define lane_strided_inclusive_scan(OP, x, n) lanesim_fold(LANESIM_INCLUSIVE, LANESIM_OP_##OP(x), 0, n, x)
#define lane_exclusive_scan(OP, x) lanesim_fold(LANESIM_EXCLUSIVE, LANESIM_OP_##OP(x), 0, 1, x)
#define lane_clustered_exclusive_scan(OP, x, n) lanesim_fold(LANESIM_EXCLUSIVE, LANESIM_OP_##OP(x), n, 1, x)
#define lane_strided_exclusive_scan(OP, x, n) lanesim_fold(LANESIM_EXCLUSIVE, LANESIM_OP_##OP(x), 0, n, x)

// A DPP move. A lane that has no active source gets zero from the first, and `old` from the second
// unless `bound_ctrl` is set. So does a lane that a mask leaves out. The last four are constants.
#define lane_dpp(x, control) LANESIM_DPP(0, x, control, 0xf, 0xf, 1)
#define lane_update_dpp(old, x, control, row_mask, bank_mask, bound_ctrl) \
  LANESIM_DPP(old, x, control, row_mask, bank_mask, bound_ctrl)

#define DPP_QUAD_PERM(a, b, c, d) ((a) | (b) << 2 | (c) << 4 | (d) << 6)
#define DPP_ROW_SHL(n) (0x100 + (n))
#define DPP_ROW_SHR(n) (0x110 + (n))
#define DPP_ROW_ROR(n) (0x120 + (n))
#define DPP_ROW_MIRROR 0x140
#define DPP_ROW_HALF_MIRROR 0x141
// gfx9 only. DPP_ROW_NEWBCAST(n) came with gfx90a.
#define DPP_WAVE_SHL1 0x130
#define DPP_WAVE_ROL1 0x134
#define DPP_WAVE_SHR1 0x138
#define DPP_WAVE_ROR1 0x13c
#define DPP_ROW_BCAST15 0x142
#define DPP_ROW_BCAST31 0x143
#define DPP_ROW_NEWBCAST(n) (LANESIM_NEWBCAST + (n))
// From gfx10 on.
#define DPP_ROW_SHARE(n) (0x150 + (n))
#define DPP_ROW_XMASK(n) (0x160 + (n))

// In lanesim only: any instruction of the target, as in lane_native("slide by:4", x). Up to eight
// numbers may follow `x`. The first is the instruction's operand, if it takes one, as in
// lane_native("ds_bpermute", x, address). The text names constant ones as %0 to %7.
#define lane_native(text, ...) LANESIM_NATIVE(text, 0, 0, __VA_ARGS__)
#define lane_update_native(text, old, ...) LANESIM_NATIVE(text, 1, old, __VA_ARGS__)

// ------------------------------------------------------------------------------------------------
// The rest is how those work.

enum { LANESIM_REDUCE, LANESIM_INCLUSIVE, LANESIM_EXCLUSIVE };
enum { LANESIM_ADD, LANESIM_MUL, LANESIM_MIN, LANESIM_MAX, LANESIM_AND, LANESIM_OR, LANESIM_XOR };

#define LANESIM_OP_add(x) LANESIM_ADD
#define LANESIM_OP_mul(x) LANESIM_MUL
#define LANESIM_OP_min(x) LANESIM_MIN
#define LANESIM_OP_max(x) LANESIM_MAX
// The complement makes a float a compile error.
#define LANESIM_OP_and(x) (sizeof(~(x)) ? LANESIM_AND : 0)
#define LANESIM_OP_or(x) (sizeof(~(x)) ? LANESIM_OR : 0)
#define LANESIM_OP_xor(x) (sizeof(~(x)) ? LANESIM_XOR : 0)

// Without its address space.
#define LANESIM_TYPE(x) __typeof__((void)0, (x))

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define LANESIM_FLOATS(DO) DO(half) DO(float) DO(double)
#else
#define LANESIM_FLOATS(DO) DO(float) DO(double)
#endif
#define LANESIM_INTEGERS(DO) DO(char) DO(uchar) DO(short) DO(ushort) DO(int) DO(uint) DO(long) DO(ulong)
#define LANESIM_LENGTHS(DO, T) DO(T, 2) DO(T, 3) DO(T, 4) DO(T, 8) DO(T, 16)

#if defined(__SPIR__) || defined(__SPIRV__)

// These have no bodies: lanesim knows them by name, and reads a value's sign from the last parameter.
#define LANESIM_EXTERN __attribute__((overloadable, convergent))
#define LANESIM_DECLARE(T, N)                                                 \
  T##N LANESIM_EXTERN lanesim_shuffle_index(T##N, uint);                      \
  T##N LANESIM_EXTERN lanesim_shuffle_xor(T##N, uint);                        \
  T##N LANESIM_EXTERN lanesim_shuffle_up(T##N, uint);                         \
  T##N LANESIM_EXTERN lanesim_shuffle_down(T##N, uint);                       \
  T##N LANESIM_EXTERN lanesim_shuffle_broadcast(T##N, uint);                  \
  T##N LANESIM_EXTERN lanesim_combine_lanes(uint, uint, uint, uint, T##N);    \
  T##N LANESIM_EXTERN lanesim_native(__constant char *, uint, uint, uint, uint, uint, uint, uint, uint, \
                                     uint, uint, T##N, T##N);
#define LANESIM_DECLARE_ALL(T) LANESIM_DECLARE(T, ) LANESIM_LENGTHS(LANESIM_DECLARE, T)
LANESIM_INTEGERS(LANESIM_DECLARE_ALL)
LANESIM_FLOATS(LANESIM_DECLARE_ALL)

#define LANESIM_NATIVE(text, has_old, old, ...)                                                  \
  LANESIM_CALL(text, has_old, old, LANESIM_TENTH(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0), __VA_ARGS__, \
               0, 0, 0, 0, 0, 0, 0, 0, 0)
#define LANESIM_TENTH(x, a, b, c, d, e, f, g, h, tenth, ...) tenth
#define LANESIM_CALL(text, has_old, old, count, x, a, b, c, d, e, f, g, h, ...) \
  lanesim_native(text, count, a, b, c, d, e, f, g, h, has_old, (LANESIM_TYPE(x))(old), x)

#define LANESIM_DPP_TEXT(control) "dpp " control " row_mask:%5 bank_mask:%6 bound_ctrl:%7"
#define LANESIM_NATIVE_DPP(old, x, c, rows, banks, zero)                                 \
  LANESIM_NATIVE((c) < 0x100                ? LANESIM_DPP_TEXT("quad_perm:[%1,%2,%3,%4]") \
                 : (c) >> 4 == 0x10         ? LANESIM_DPP_TEXT("row_shl:%0")             \
                 : (c) >> 4 == 0x11         ? LANESIM_DPP_TEXT("row_shr:%0")             \
                 : (c) >> 4 == 0x12         ? LANESIM_DPP_TEXT("row_ror:%0")             \
                 : (c) >> 4 == 0x15         ? LANESIM_DPP_TEXT("row_share:%0")           \
                 : (c) >> 4 == 0x16         ? LANESIM_DPP_TEXT("row_xmask:%0")           \
                 : (c) >> 4 == 0x35         ? LANESIM_DPP_TEXT("row_newbcast:%0")        \
                 : (c) == DPP_WAVE_SHL1     ? LANESIM_DPP_TEXT("wave_shl:1")             \
                 : (c) == DPP_WAVE_ROL1     ? LANESIM_DPP_TEXT("wave_rol:1")             \
                 : (c) == DPP_WAVE_SHR1     ? LANESIM_DPP_TEXT("wave_shr:1")             \
                 : (c) == DPP_WAVE_ROR1     ? LANESIM_DPP_TEXT("wave_ror:1")             \
                 : (c) == DPP_ROW_MIRROR    ? LANESIM_DPP_TEXT("row_mirror")             \
                 : (c) == DPP_ROW_HALF_MIRROR ? LANESIM_DPP_TEXT("row_half_mirror")      \
                 : (c) == DPP_ROW_BCAST15   ? LANESIM_DPP_TEXT("row_bcast:15")           \
                 : (c) == DPP_ROW_BCAST31   ? LANESIM_DPP_TEXT("row_bcast:31")           \
                                            : LANESIM_DPP_TEXT("unknown_control"),       \
                 1, old, x, (c) & 15, (c) & 3, (c) >> 2 & 3, (c) >> 4 & 3, (c) >> 6 & 3, rows, banks, zero)

#else

uint lanesim_missing(void)
    __attribute__((unavailable("this needs lanesim, and a file without inline PTX")));
#define LANESIM_NATIVE(...) lanesim_missing()

#endif

#if defined(__AMDGCN__) || defined(__NVPTX__)

// Without debug records of their own, these are charged to the line that calls them.
#define LANESIM_INLINE static inline __attribute__((overloadable, always_inline, nodebug))

// `x` with each 32-bit word replaced by MOVE, which may use `lanesim_word`, `lanesim_old` and `lanesim_n`.
#define LANESIM_WORDS(old, x, n, MOVE)                                                        \
  ({                                                                                          \
    typedef LANESIM_TYPE(x) lanesim_type;                                                     \
    union { uint words[(sizeof(lanesim_type) + 3) / 4]; lanesim_type value; }                 \
        lanesim_a = {{0}}, lanesim_b = {{0}};                                                 \
    lanesim_a.value = (x), lanesim_b.value = (old);                                           \
    uint lanesim_n __attribute__((unused)) = (n);                                             \
    _Pragma("unroll") for (uint lanesim_i = 0; lanesim_i < sizeof(lanesim_a) / 4; lanesim_i++) { \
      uint lanesim_word = lanesim_a.words[lanesim_i];                                         \
      uint lanesim_old __attribute__((unused)) = lanesim_b.words[lanesim_i];                  \
      lanesim_a.words[lanesim_i] = MOVE;                                                      \
    }                                                                                         \
    lanesim_a.value;                                                                          \
  })

#ifdef __AMDGCN__

#if defined(__GFX8__) || defined(__GFX9__)
#define LANESIM_GFX9 1
#else
#define LANESIM_GFX9 0
#endif

#define LANESIM_NEWBCAST 0x150
#define LANESIM_DPP(old, x, control, rows, banks, zero) \
  LANESIM_WORDS(old, x, 0, __builtin_amdgcn_update_dpp(lanesim_old, lanesim_word, control, rows, banks, zero))
#define LANESIM_MOVE(old, word, control, rows) __builtin_amdgcn_update_dpp(old, word, control, rows, 0xf, 0)
#define LANESIM_READ(word, lane) __builtin_amdgcn_readlane(word, lane)

#if LANESIM_GFX9 || __AMDGCN_WAVEFRONT_SIZE == 64
#define LANESIM_SIZE 64u
#define LANESIM_LANE __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0u))
#define LANESIM_ACTIVE __builtin_amdgcn_read_exec()
#else
#define LANESIM_SIZE 32u
#define LANESIM_LANE __builtin_amdgcn_mbcnt_lo(~0u, 0u)
#define LANESIM_ACTIVE __builtin_amdgcn_read_exec_lo()
#endif

LANESIM_INLINE uint lanesim_word_index(uint word, uint lane) {
#if LANESIM_GFX9 || LANESIM_SIZE == 32
  return __builtin_amdgcn_ds_bpermute(4 * lane, word);
#else
  // From gfx10 on, a permute stays within its half of a wave of 64.
  uint found = 0;
  for (ulong rest = LANESIM_ACTIVE; rest; rest &= rest - 1) {
    uint from = __builtin_ctzl(rest), other = LANESIM_READ(word, from);
    found = lane == from ? other : found;
  }
  return found;
#endif
}

LANESIM_INLINE uint lanesim_word_xor(uint word, uint bits) {
  switch (__builtin_constant_p(bits) ? bits : 0) {
  case 1: return lane_dpp(word, DPP_QUAD_PERM(1, 0, 3, 2));
  case 2: return lane_dpp(word, DPP_QUAD_PERM(2, 3, 0, 1));
  case 7: return lane_dpp(word, DPP_ROW_HALF_MIRROR);
  case 8: return lane_dpp(word, DPP_ROW_ROR(8));
  case 15: return lane_dpp(word, DPP_ROW_MIRROR);
#if LANESIM_GFX9
  case 4: return __builtin_amdgcn_ds_swizzle(word, 4 << 10 | 0x1f);
  case 16: return __builtin_amdgcn_ds_swizzle(word, 16 << 10 | 0x1f);
#else
  case 4: return lane_dpp(word, DPP_ROW_XMASK(4));
  case 16: return __builtin_amdgcn_permlanex16(word, word, 0x76543210, 0xfedcba98, 0, 1);
#endif
  default: return lanesim_word_index(word, LANESIM_LANE ^ bits);
  }
}

// A step of a scan of consecutive lanes: within rows of 16, and then from the end of one to the next.
LANESIM_INLINE uint lanesim_scan_step(uint old, uint word, uint distance) {
  switch (distance) {
  case 1: return LANESIM_MOVE(old, word, DPP_ROW_SHR(1), 0xf);
  case 2: return LANESIM_MOVE(old, word, DPP_ROW_SHR(2), 0xf);
  case 4: return LANESIM_MOVE(old, word, DPP_ROW_SHR(4), 0xf);
  case 8: return LANESIM_MOVE(old, word, DPP_ROW_SHR(8), 0xf);
#if LANESIM_GFX9
  case 16: return LANESIM_MOVE(old, word, DPP_ROW_BCAST15, 0xa);
  default: return LANESIM_MOVE(old, word, DPP_ROW_BCAST31, 0xc);
#else
  case 16: word = __builtin_amdgcn_permlanex16(word, word, ~0u, ~0u, 0, 1); break;
  default: word = LANESIM_READ(word, 31);
#endif
  }
  return LANESIM_LANE & distance ? word : old;
}

#else

// lanesim's route for OpenCL C with inline PTX, which supplies `lanesim_active_lanes`.
#define LANESIM_GFX9 0
#define LANESIM_DPP(...) lanesim_missing()
#define LANESIM_SIZE 32u
#define LANESIM_LANE ((uint)__nvvm_read_ptx_sreg_laneid())
#define LANESIM_ACTIVE lanesim_active_lanes()
#define LANESIM_READ(word, lane) __nvvm_shfl_sync_idx_i32(LANESIM_ACTIVE, word, lane, 31)

LANESIM_INLINE uint lanesim_word_index(uint word, uint lane) { return LANESIM_READ(word, lane); }
LANESIM_INLINE uint lanesim_word_xor(uint word, uint bits) {
  return __nvvm_shfl_sync_bfly_i32(LANESIM_ACTIVE, word, bits, 31);
}

#endif

LANESIM_INLINE uint lanesim_word_up(uint word, uint n) { return lanesim_word_index(word, LANESIM_LANE - n); }
LANESIM_INLINE uint lanesim_word_down(uint word, uint n) { return lanesim_word_index(word, LANESIM_LANE + n); }
LANESIM_INLINE uint lanesim_word_broadcast(uint word, uint lane) { return LANESIM_READ(word, lane); }
#define LANESIM_SHUFFLE(kind, x, n) LANESIM_WORDS(0, x, n, lanesim_word_##kind(lanesim_word, lanesim_n))

// The word of the lane that lies `distance` before this one in its cluster, or else `old`.
LANESIM_INLINE uint lanesim_before(uint old, uint word, uint distance, uint cluster) {
#if LANESIM_GFX9
  if (distance == 1 && cluster == 64) return LANESIM_MOVE(old, word, DPP_WAVE_SHR1, 0xf);
#endif
#ifdef __AMDGCN__
  if (distance < cluster && cluster <= 16) word = lanesim_scan_step(old, word, distance);
  else
#endif
    word = lanesim_word_up(word, distance);
  return LANESIM_LANE % cluster >= distance ? word : old;
}

// What a lane combines its own value with, at one level of a tree.
LANESIM_INLINE uint lanesim_level(uint old, uint word, uint distance, bool scans, uint cluster, uint stride) {
#ifdef __AMDGCN__
  if (scans && stride == 1 && cluster >= 16) return lanesim_scan_step(old, word, distance);
  // Once neighbours agree, any lane of the other half will do.
  if (!scans && stride == 1 && distance == 4) return lanesim_word_xor(word, 7);
  if (!scans && stride == 1 && distance == 32) {
    uint low = LANESIM_READ(word, 0), high = LANESIM_READ(word, 32);
    return LANESIM_LANE < 32 ? high : low;
  }
#endif
  return scans ? lanesim_before(old, word, distance, cluster) : lanesim_word_xor(word, distance);
}

// A tree passes sums through every lane, so it needs them all. Otherwise a loop visits the active ones.
#define LANESIM_FOLD(T)                                                                                   \
  LANESIM_INLINE T lanesim_fold(uint reach, uint op, uint cluster, uint stride, T x) {                    \
    const T identity = lanesim_identity(op, x);                                                           \
    const ulong active = LANESIM_ACTIVE;                                                                  \
    cluster = cluster == 0 || cluster > LANESIM_SIZE ? LANESIM_SIZE : cluster;                            \
    if (active != ~0ul >> (64 - LANESIM_SIZE) || cluster & (cluster - 1) || stride & (stride - 1)) {      \
      T total = identity;                                                                                 \
      for (ulong rest = active; rest; rest &= rest - 1) {                                                 \
        uint lane = LANESIM_LANE, from = __builtin_ctzl(rest);                                            \
        T more = lanesim_combine(op, total, lane_broadcast(x, from));                                     \
        bool counts = (reach == LANESIM_REDUCE) | (from < lane + (reach == LANESIM_INCLUSIVE));           \
        bool belongs = (from / cluster == lane / cluster) & (from % stride == lane % stride);             \
        total = (counts & belongs) ? more : total;                                                        \
      }                                                                                                   \
      return total;                                                                                       \
    }                                                                                                     \
    const bool scans = reach != LANESIM_REDUCE || (LANESIM_GFX9 && cluster == 64 && stride == 1);         \
    _Pragma("unroll") for (uint distance = 1; distance < LANESIM_SIZE; distance *= 2) {                   \
      if (distance < stride || distance >= cluster) continue;                                             \
      T other = LANESIM_WORDS(identity, x, distance,                                                      \
                              lanesim_level(lanesim_old, lanesim_word, lanesim_n, scans, cluster, stride)); \
      x = lanesim_combine(op, other, x);                                                                  \
    }                                                                                                     \
    if (reach == LANESIM_EXCLUSIVE)                                                                       \
      return LANESIM_WORDS(identity, x, stride, lanesim_before(lanesim_old, lanesim_word, lanesim_n, cluster)); \
    return reach == LANESIM_REDUCE && scans ? lane_broadcast(x, 63) : x;                                  \
  }                                                                                                       \
  LANESIM_LENGTHS(LANESIM_FOLD_VECTOR, T)
#define LANESIM_FOLD_VECTOR(T, N)                                                                         \
  LANESIM_INLINE T##N lanesim_fold(uint reach, uint op, uint cluster, uint stride, T##N x) {              \
    _Pragma("unroll") for (uint i = 0; i < N; i++) x[i] = lanesim_fold(reach, op, cluster, stride, x[i]); \
    return x;                                                                                             \
  }

#define LANESIM_FOLD_INTEGERS(T)                                                                          \
  LANESIM_INLINE T lanesim_identity(uint op, T x __attribute__((unused))) {                               \
    const T least = (T)-1 < 0 ? 1ul << (8 * sizeof(T) - 1) : 0;                                           \
    return op == LANESIM_MIN ? ~least : op == LANESIM_MAX ? least : op == LANESIM_AND ? -1 : op == LANESIM_MUL; \
  }                                                                                                       \
  LANESIM_INLINE T lanesim_combine(uint op, T a, T b) {                                                   \
    switch (op) {                                                                                         \
    case LANESIM_ADD: return (ulong)a + (ulong)b;                                                         \
    case LANESIM_MUL: return (ulong)a * (ulong)b;                                                         \
    case LANESIM_MIN: return a < b ? a : b;                                                               \
    case LANESIM_MAX: return a > b ? a : b;                                                               \
    case LANESIM_AND: return a & b;                                                                       \
    case LANESIM_OR: return a | b;                                                                        \
    default: return a ^ b;                                                                                \
    }                                                                                                     \
  }                                                                                                       \
  LANESIM_FOLD(T)
#define LANESIM_FOLD_FLOATS(T)                                                                            \
  LANESIM_INLINE T lanesim_identity(uint op, T x __attribute__((unused))) {                               \
    return op == LANESIM_MIN ? __builtin_inff() : op == LANESIM_MAX ? -__builtin_inff() : op == LANESIM_MUL; \
  }                                                                                                       \
  LANESIM_INLINE T lanesim_combine(uint op, T a, T b) {                                                   \
    switch (op) {                                                                                         \
    case LANESIM_ADD: return a + b;                                                                       \
    case LANESIM_MUL: return a * b;                                                                       \
    case LANESIM_MIN: return sizeof(T) == 8 ? (T)__builtin_fmin(a, b) : (T)__builtin_fminf(a, b);         \
    default: return sizeof(T) == 8 ? (T)__builtin_fmax(a, b) : (T)__builtin_fmaxf(a, b);                  \
    }                                                                                                     \
  }                                                                                                       \
  LANESIM_FOLD(T)
LANESIM_INTEGERS(LANESIM_FOLD_INTEGERS)
LANESIM_FLOATS(LANESIM_FOLD_FLOATS)

#elif defined(__SPIR__) || defined(__SPIRV__)

#define LANESIM_LANE get_sub_group_local_id()
#define LANESIM_SIZE get_max_sub_group_size()
#define LANESIM_SHUFFLE(kind, x, n) lanesim_shuffle_##kind(x, n)
#define lanesim_fold lanesim_combine_lanes
// The hardware has one code for this and for `row_share`.
#define LANESIM_NEWBCAST 0x350
#define LANESIM_DPP LANESIM_NATIVE_DPP

#else
#error "<lanesim/cross_lane.h> is for lanesim and for AMD GPUs"
#endif

#endif
