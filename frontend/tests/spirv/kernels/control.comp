// Each count says how many lanes run together at that point.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 40) in;
layout(binding = 0) readonly buffer In { int inputs[]; };
layout(binding = 1) writeonly buffer Out { int outputs[]; };

int first_factor(int x, out int together) {
    for (int factor = 2; factor < 6; factor++) {
        if (x % factor == 0) {
            together = subgroupAdd(1);
            return factor;
        }
    }
    together = 0;
    return 1;
}

void main() {
    int x = inputs[gl_LocalInvocationIndex];
    uint at = gl_LocalInvocationIndex * 128;
    int count = 0;
    for (int turn = 0; turn < 3; turn++) {
        if (turn == x % 3) {
            count = subgroupAdd(1);
            break;
        }
    }
    outputs[at++] = count;
    outputs[at++] = subgroupAdd(1);

    count = 0;
    for (int turn = 0; turn < 3; turn++, count += subgroupAdd(100)) {
        if (turn == x % 3) continue;
        count += subgroupAdd(1);
    }
    outputs[at++] = count;

    count = 0;
    switch (x % 4) {
        case 0: count = subgroupAdd(1); break;
        case 1: count = 1000;
        case 2: count += 7; break;
        default: if (x > 50) break; count = -1;
    }
    outputs[at++] = count;
    outputs[at++] = first_factor(x, count);
    outputs[at++] = count;
    outputs[at++] = subgroupAdd(1);

    int a = 1, b = 2;
    for (int turn = 0; turn < x % 5; turn++) {
        int old = a;
        a = b;
        b = old;
    }
    outputs[at++] = 10 * a + b;
}
