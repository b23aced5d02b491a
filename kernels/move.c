#include "kernels/scan.h"
#include "shapes.h"

typedef struct packing {
    uint32_t *packed;
    const uint32_t *values;
    const int32_t *indices;
    int words;
} packing;

BODY void pack_word(const packing *args, int item, int word) {
    args->packed[(int64_t)item * args->words + word] =
        args->values[(int64_t)args->indices[item] * args->words + word];
}

MAP_KERNEL(pack_word, packing)

static void pack(ph_queue *queue, void *packed, const void *values, const int32_t *indices,
                 int count, int size) {
    const packing args = {(uint32_t *)packed, (const uint32_t *)values, indices,
                          size / (int)sizeof(uint32_t)};
    launch_pack_word(queue, &args, count, args.words);
}

PH_TABLE ph_move_kernels ph_move_table = {.pack = pack, .scan = ph_scan, .sort = ph_sort};
