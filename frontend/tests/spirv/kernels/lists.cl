// Null pointers that the compiler writes as zero bytes.
typedef struct Node { private struct Node *next; local int *slot; int value; } Node;

kernel void lists(global int *sums, local int *tile, int length) {
    Node pool[8] = {0};
    for (int i = 1; i < length; i++) {
        pool[i].next = &pool[i - 1];
        pool[i].value = i;
    }
    pool[2].slot = tile;
    for (private Node *node = &pool[length - 1]; node; node = node->next) {
        sums[0] += node->value;
        sums[1] += (size_t)node->slot != 0;
    }
}
