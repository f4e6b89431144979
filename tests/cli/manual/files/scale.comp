#version 450
#ifndef FLOAT_TYPE
#define FLOAT_TYPE float
#endif
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Data { FLOAT_TYPE data[]; };
layout(push_constant) uniform Push { FLOAT_TYPE factor; };

void main() { data[gl_GlobalInvocationID.x] *= factor; }
