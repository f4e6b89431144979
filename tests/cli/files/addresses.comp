// addresses.spv is this file after: glslc --target-env=vulkan1.2 -g addresses.comp -o addresses.spv
#version 450
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 2) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { uint64_t from; uvec2 to; } arguments;
layout(binding = 0) buffer Spare { uint spare[]; };
layout(binding = 1) uniform Settings { uint level; } settings;

void main() {
    uint id = gl_GlobalInvocationID.x;
    Words(arguments.to).at[id] = Words(arguments.from).at[id] + 1;
}
