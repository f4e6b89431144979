#version 450
layout(constant_id = 0) const bool DRAW = true;
layout(binding = 0, r32f) uniform image2D picture;

void main() {
    if (DRAW)
        imageStore(picture, ivec2(0), vec4(1));
}
