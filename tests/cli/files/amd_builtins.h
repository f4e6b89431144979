// Makes <lanesim/cross_lane.h> take its branch for AMD, with each built-in as the target's instruction.
#define __AMDGCN__ 1
#define __AMDGCN_WAVEFRONT_SIZE WAVE

#define __builtin_amdgcn_update_dpp(old, x, control, rows, banks, zero) \
  LANESIM_NATIVE_DPP(old, (uint)(x), control, rows, banks, zero)
#define __builtin_amdgcn_readlane(x, lane) lane_native("readlane", x, lane)
#define __builtin_amdgcn_ds_bpermute(address, x) lane_native("ds_bpermute", x, address)
#define __builtin_amdgcn_ds_swizzle(x, offset) lane_native("ds_swizzle offset:%0", x, offset)
#define __builtin_amdgcn_mbcnt_lo(mask, addend) lane_native("mbcnt_lo", mask, addend)
#define __builtin_amdgcn_mbcnt_hi(mask, addend) lane_native("mbcnt_hi", mask, addend)
#define __builtin_amdgcn_read_exec() as_ulong(sub_group_ballot(1).xy)
#define __builtin_amdgcn_read_exec_lo() sub_group_ballot(1).x

// The header has two sets of selectors. Any other must not pass for one of them.
#define __builtin_amdgcn_permlanex16(old, x, low, high, fi, zero)                                   \
  lane_update_native(                                                                               \
      low == 0x76543210 && high == 0xfedcba98                                                       \
          ? "permlanex16 sel:[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15] fi:%0 bound_ctrl:%1"           \
      : low == ~0u && high == ~0u                                                                   \
          ? "permlanex16 sel:[15,15,15,15,15,15,15,15,15,15,15,15,15,15,15,15] fi:%0 bound_ctrl:%1" \
          : "permlanex16 unknown",                                                                  \
      old, x, fi, zero)
