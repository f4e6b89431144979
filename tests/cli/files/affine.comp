// affine.spv is this file after: glslc --target-env=vulkan1.2 -g affine.comp -o affine.spv
#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint WIDTH = 4;
layout(constant_id = 1) const bool NEGATE = false;

layout(set = 0, binding = 1) buffer Data { float data[]; };
layout(set = 1, binding = 0) uniform Params { float scale; uint n; vec2 bias; } params;
layout(push_constant) uniform Push { uint first; uint n; } push;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= push.first && i < min(push.n, params.n)) {
        float value = data[i] * params.scale + params.bias[i % 2];
        data[i] = NEGATE ? -value : value;
    }
}
