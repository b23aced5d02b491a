/* A rank's rows of a tensor, as dense reals on the device with NaN for all that is missing. They
 * come in blocks: first those that stay on the device, and then those that stream through it. */
#ifndef PH_TENSOR_H
#define PH_TENSOR_H

#include "core/array.h"
#include "kernels/tensor.h"
#include "solvers/workshop.h"

typedef struct ph_tensor_block {
    void *values;
    int32_t first_row, rows; /* counted from this rank's first */
    int32_t first_pixel, pixels;
    bool streams; /* its values last only until the next block is fetched */
} ph_tensor_block;

typedef struct ph_tensor_news {
    ph_tensor_totals totals;
    uint64_t fault;
} ph_tensor_news;

typedef struct ph_tensor {
    ph_workshop *w;
    const char *name; /* for messages */
    bool single;
    int axes;
    int32_t shape[PARHELION_MAX_AXES]; /* with this rank's rows */
    ph_partition rows;
    int32_t row_pixels, pixels, bands;

    /* The plan sets these before the first load. The tensor leaves `spare_bytes` on the device for
     * what is allocated later, and takes at most `most_bytes` unless that is 0. */
    int64_t spare_bytes, most_bytes;

    /* Over all ranks, after a load. */
    ph_tensor_totals totals;
    int64_t streamed_bytes;

    parhelion_tensor layout, source;
    ph_stage mask_stage;
    bool borrowed; /* the one block is the caller's own array */
    bool has_room;
    int32_t resident_rows, chunk_rows;
    ph_pool pool;
    void *resident, *stream;
    char *stored, *pinned[2];
    int slot;
    char *cache; /* the stored rows that stream, if the host has room */
    ph_tensor_news *news, *device_news;
    parhelion_status status; /* of the first failure to fetch a block */
} ph_tensor;

/* Collective, as the next two are. Checks the layout, and deals the rows. */
parhelion_status ph_tensor_create(ph_tensor *t, ph_workshop *w, const char *name,
                                  const parhelion_tensor *layout, parhelion_type precision);
/* Takes new values, and refuses infinity, values out of range, and a tensor that is all missing. */
parhelion_status ph_tensor_load(ph_tensor *t, const parhelion_tensor *source);
/* Follows a load, and lets the caller overwrite the blocks. */
parhelion_status ph_tensor_own(ph_tensor *t);
void ph_tensor_destroy(ph_tensor *t);

/* Ranks differ in their number of blocks, and one without rows has none. */
int ph_tensor_blocks(const ph_tensor *t);
/* The index of the block that holds one of this rank's pixels. */
int ph_tensor_block_of(const ph_tensor *t, int32_t pixel);
/* Not collective. A failure shows in `t->status`, which the caller must agree on when it next
 * waits. */
ph_tensor_block ph_tensor_fetch(ph_tensor *t, int index);

static inline int64_t ph_tensor_length(const ph_tensor *t, int axis) {
    return axis == 0 ? ph_partition_total(&t->rows) : t->shape[axis];
}

/* Among the pixels of all ranks. */
static inline int64_t ph_tensor_first_pixel(const ph_tensor *t) {
    return t->rows.firsts[t->rows.rank] * t->row_pixels;
}

static inline double ph_tensor_entries(const ph_tensor *t) {
    return (double)ph_tensor_length(t, 0) * t->row_pixels * t->bands;
}

/* ---- In tensor_source.c; none is collective ---- */

parhelion_status ph_check_tensor(ph_error *error, const char *name, const parhelion_tensor *layout);
/* Whether kernels can read the caller's array where it is. */
bool ph_tensor_is_near(const ph_tensor *t);
bool ph_is_row_major(const parhelion_array *array);
/* Puts some rows, as they are stored, in dense host memory. */
parhelion_status ph_read_rows(const ph_tensor *t, parhelion_range rows, void *values);
/* Queues the conversion of some rows into `out`, which may be NULL. `stored` has them dense on the
 * device, or is NULL if the tensor is near. Totals go to the device's news. */
void ph_convert_rows(const ph_tensor *t, parhelion_range rows, const void *stored, void *out);

#endif
