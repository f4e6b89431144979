// Pointers, structs and copies in OpenCL C.
#define PUT(value) *row++ = (int)(value)

typedef struct { char tag; int3 triple; short tail[3]; } Record;
typedef struct __attribute__((packed)) { char tag; long wide; ushort narrow; } Packed;

constant int PRIMES[] = {2, 3, 5, 7, 11, 13};
constant int *constant STARTS[] = {PRIMES + 1, PRIMES + 3};
global int visits = 40;

__attribute__((noinline)) int twice(int *anywhere) { return 2 * *anywhere; }

__attribute__((noinline)) int spoil(Record copy, int at) {
    copy.tail[at] = 100;
    return copy.tail[0] + copy.tail[1] + copy.tail[2];
}

kernel void pointers(global int *in, global int *out, local int *tile, global int *absent) {
    int id = get_local_id(0), own = 1000 + id;
    global int *row = out + 128 * id;
    tile[id] = -id;
    int *any = id % 3 == 0 ? (int *)(in + id) : id % 3 == 1 ? (int *)(tile + id) : (int *)&own;
    PUT(twice(any));
    PUT(to_global(any) != 0); PUT(to_local(any) != 0); PUT(to_private(any) != 0);
    local int *maybe = id % 2 ? tile : 0;
    PUT(maybe == 0); PUT((int *)maybe == 0); PUT(absent == 0);
    PUT(STARTS[id % 2][1]);
    PUT(atomic_inc(&visits));
    switch ((long)id << 32) {
        case 1L << 32: PUT(10); break;
        case 3L << 32: PUT(in[0]); break;
        default: PUT(-1);
    }
}

kernel void structs(Record record, float2 pair, global Packed *packed, global int *out) {
    int id = get_local_id(0);
    global int *row = out + 128 * id;
    PUT(record.tag); PUT(record.triple.z); PUT(pair.y);
    PUT(spoil(record, id % 3)); PUT(record.tail[id % 3]);
    PUT(packed[id].wide >> 24); PUT(packed[id].narrow);
    packed[id].wide = -id;
    int zeroed[200] = {0};
    zeroed[id] = 9;
    PUT(zeroed[3]);
}

kernel void vectors(global const float *in, global float *out, global half *halves) {
    int id = get_local_id(0);
    float3 three = vload3(id, in + 1);
    vstore3(three.zyx, id, out);
    vstore_half3_rtp(three, id, halves);
    vstorea_half3_rtz(three, id, halves + 16);
    vstore4((float4)(vload_half(3 * id, halves), vloada_half3(id, halves + 16)), id, out + 12);
}

kernel void gather(global const int2 *in, global int2 *out, local int2 *tile) {
    event_t event = async_work_group_strided_copy(tile, in, 11, 3, 0);
    wait_group_events(1, &event);
    event = async_work_group_copy(out, tile, 11, 0);
    wait_group_events(1, &event);
}

kernel void chatty(int x) {
    printf("%d\n", x);
}
