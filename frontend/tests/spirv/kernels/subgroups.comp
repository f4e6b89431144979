// Every subgroup operation of GLSL, run by the threads whose input is not negative.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require

layout(local_size_x = 150) in;
layout(binding = 0) readonly buffer In { int inputs[]; };
layout(binding = 1) writeonly buffer Out { int outputs[]; };

#define PUT(value) outputs[at++] = int(value)
#define PUT4(value) { uvec4 words = value; PUT(words.x); PUT(words.y); PUT(words.z); PUT(words.w); }
#define FOLDS(Op, value) PUT(subgroup##Op(value)); PUT(subgroupInclusive##Op(value)); \
    PUT(subgroupExclusive##Op(value)); PUT(subgroupClustered##Op(value, 4))

void main() {
    int x = inputs[gl_LocalInvocationIndex];
    uint at = gl_LocalInvocationIndex * 128;
    if (x < 0) return;
    PUT(gl_SubgroupSize); PUT(gl_SubgroupInvocationID); PUT(gl_SubgroupID); PUT(gl_NumSubgroups);
    PUT4(gl_SubgroupEqMask); PUT4(gl_SubgroupLtMask); PUT4(gl_SubgroupLeMask);
    PUT4(gl_SubgroupGeMask); PUT4(gl_SubgroupGtMask);
    PUT(subgroupElect()); PUT(subgroupAll(x > 3)); PUT(subgroupAny(x > 90));
    PUT(subgroupAllEqual(ivec2(7, x / 80)));

    uvec4 odd = subgroupBallot(x % 2 == 1);
    PUT4(odd);
    PUT(subgroupInverseBallot(odd)); PUT(subgroupBallotBitExtract(odd, x));
    PUT(subgroupBallotBitCount(~odd));
    PUT(subgroupBallotInclusiveBitCount(odd)); PUT(subgroupBallotExclusiveBitCount(odd));
    PUT(subgroupBallotFindLSB(odd)); PUT(subgroupBallotFindMSB(~odd));

    PUT(subgroupBroadcastFirst(x)); PUT(subgroupBroadcast(x, 2));
    PUT(subgroupShuffle(x, x % 8)); PUT(subgroupShuffleXor(ivec2(1, x), 5).y);
    PUT(subgroupShuffleUp(int64_t(x) << 32, 3) >> 32); PUT(subgroupShuffleDown(float(x), 1));
    PUT(subgroupQuadBroadcast(x, 2)); PUT(subgroupQuadSwapHorizontal(x));
    PUT(subgroupQuadSwapVertical(x)); PUT(subgroupQuadSwapDiagonal(x));

    FOLDS(Add, x); FOLDS(Mul, x | 1); FOLDS(Min, x - 50); FOLDS(Max, x - 50);
    FOLDS(Min, uint(x - 50)); FOLDS(Max, uint(x - 50));
    FOLDS(And, ~x); FOLDS(Or, x); FOLDS(Xor, x);
    FOLDS(And, x > 3); FOLDS(Or, x > 90); FOLDS(Xor, x > 50);
    FOLDS(Add, int8_t(x)); FOLDS(Add, double(x)); FOLDS(Min, float16_t(x)); FOLDS(Max, float(x));
}
