// pointers.spv is this file after: glslc --target-env=vulkan1.2 -g pointers.comp -o pointers.spv
#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 1) in;

layout(buffer_reference) buffer Cell { uint value; };
layout(push_constant) uniform Arguments { Cell cell; uint step; } arguments;

void main() {
    arguments.cell.value += arguments.step;
}
