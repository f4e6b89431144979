// Adds up an array: each subgroup sums its values with a butterfly, and one of its lanes adds that to the total.
enable subgroups;

@group(0) @binding(0) var<storage, read> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> total: atomic<u32>;

@compute @workgroup_size(128)
fn sum(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_size) size: u32) {
    var partial = 0u;
    if id.x < arrayLength(&input) {
        partial = input[id.x];
    }
    for (var distance = size / 2u; distance > 0u; distance /= 2u) {
        partial += subgroupShuffleXor(partial, distance);
    }
    if subgroupElect() {
        atomicAdd(&total, partial);
    }
}
