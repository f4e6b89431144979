// Blocks, bindings and constants.
#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_atomic_float : require

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 4;
layout(constant_id = 1) const bool NEGATE = false;
layout(constant_id = 7) const float GAIN = 1.0;
const uint TWICE = THREADS * 2;

struct Item { vec3 position; float16_t weight; int8_t tag; };
layout(buffer_reference, buffer_reference_align = 16) buffer Far { ivec4 values[]; };

layout(push_constant) uniform Push { int bias; vec2 scale; Far far[2]; } push;
layout(set = 0, binding = 0, std140) uniform Matrices {
    layout(row_major) mat2x3 by_rows;
    mat3x2 by_columns;
    float padded[2];
};
layout(set = 0, binding = 1, scalar) readonly buffer Items { uint header; Item items[]; };
layout(set = 0, binding = 1) readonly buffer Bytes { uint8_t bytes[]; };
layout(set = 1, binding = 0) writeonly buffer Out { float outputs[]; };
layout(set = 1, binding = 1) buffer Totals { int least; uint count; float sum; int owner; };

const int SQUARES[20] = int[](0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225, 256, 289, 324, 361);
shared bool is_odd[TWICE];
int calls = 5;

#define PUT(value) outputs[at++] = float(value)

void main() {
    uint id = gl_LocalInvocationID.x, at = id * 128;
    PUT(NEGATE ? -GAIN : GAIN); PUT(gl_WorkGroupSize.x + TWICE); PUT(push.bias); PUT(push.scale[id % 2]);
    PUT(by_rows[id % 2][id % 3]); PUT(by_columns[id % 3].y); PUT(padded[id % 2]);
    PUT((by_rows * push.scale).z); PUT((vec3(1, 2, 3) * by_rows).y); PUT((by_rows * by_columns)[2][1]);
    PUT(transpose(by_rows)[2][0]); PUT(outerProduct(push.scale, vec3(1, 2, 3))[2][1]);

    Item item = items[id];
    PUT(items.length()); PUT(item.position.z); PUT(item.weight); PUT(int(item.tag)); PUT(uint(bytes[0]));
    PUT(push.far[0].values[id].y); PUT(push.far[id % 2].values[1].w);

    int changed[20] = SQUARES;
    changed[id] = -1;
    PUT(SQUARES[id + 3]); PUT(changed[2]); PUT(calls++); PUT(calls++);
    is_odd[THREADS + id] = id % 2 == 1;
    barrier();
    PUT(is_odd[TWICE - 1 - id]); PUT(gl_GlobalInvocationID[id % 3]);

    atomicMin(least, 2 - int(id));
    atomicAdd(count, 2u, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    atomicAdd(sum, 0.5);
    PUT(atomicCompSwap(owner, int(id), int(id) + 1));
}
