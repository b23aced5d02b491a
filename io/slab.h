/* The interface that every file format implements: arrays are read and written a slab at a time.
 * All calls are for the main thread. Messages leave out the file's name, which the caller adds. */
#ifndef PARHELION_IO_SLAB_H
#define PARHELION_IO_SLAB_H

#include <string.h>

#include "io/failure.h"
#include "io/pool.h"
#include "io/summary.h"
#include "io/team.h"

/* A box within an array. In memory, its values are dense and row-major. */
typedef struct slab {
    int64_t start[PARHELION_MAX_AXES], count[PARHELION_MAX_AXES];
} slab;

typedef struct array_header {
    const char *name;
    parhelion_type type;
    int axes;
    int64_t shape[PARHELION_MAX_AXES];
    char axis_names[PARHELION_MAX_AXES + 1]; /* a letter for each axis, or empty if not declared */
} array_header;

static inline int64_t element_count(int axes, const int64_t *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < axes; axis++)
        count *= shape[axis];
    return count;
}

/* Element `at` of a dense array of any type. */
static inline double element_get(const void *values, parhelion_type type, int64_t at) {
    switch (type) {
    case PARHELION_UINT8:
        return ((const uint8_t *)values)[at];
    case PARHELION_UINT16:
        return ((const uint16_t *)values)[at];
    case PARHELION_INT16:
        return ((const int16_t *)values)[at];
    case PARHELION_FLOAT32:
        return ((const float *)values)[at];
    default:
        return ((const double *)values)[at];
    }
}

/* `value` must fit the type. */
static inline void element_set(void *values, parhelion_type type, int64_t at, double value) {
    switch (type) {
    case PARHELION_UINT8:
        ((uint8_t *)values)[at] = (uint8_t)value;
        break;
    case PARHELION_UINT16:
        ((uint16_t *)values)[at] = (uint16_t)value;
        break;
    case PARHELION_INT16:
        ((int16_t *)values)[at] = (int16_t)value;
        break;
    case PARHELION_FLOAT32:
        ((float *)values)[at] = (float)value;
        break;
    default:
        ((double *)values)[at] = value;
    }
}

/* Of PARHELION_UINT8 or PARHELION_UINT16. */
static inline double unsigned_maximum(parhelion_type type) {
    return type == PARHELION_UINT8 ? UINT8_MAX : UINT16_MAX;
}

/* ---- Reading ---- */

typedef struct number_list {
    int64_t count;
    double *items;
} number_list;

/* What a file says about one of its arrays. */
typedef struct stored_array {
    array_header header;    /* its type is the smallest that holds the stored values */
    double integer_maximum; /* of the stored type; 0 for floating point */
    double scale, offset;
    number_list nodata;
    bool is_float16;       /* and is read as float32 */
    bool has_alpha;        /* the last entry of the last axis is opacity */
    bool whole_rows;       /* a slab may cut the first axis only */
    int64_t reader_bytes;  /* the memory that reading takes, besides the slab */
    text_list other_files; /* that the values come from */
} stored_array;

/* Which array of a file: the one called `name`, or else the only one with a fitting rank. */
typedef struct array_choice {
    const char *path, *name;
    int min_axes, max_axes;
} array_choice;

enum { SIGNATURE_BYTES = 8 };

static inline bool is_matlab_signature(const unsigned char signature[SIGNATURE_BYTES]) {
    return memcmp(signature, "MATLAB", 6) == 0;
}

typedef struct slab_reader {
    bool (*recognises)(const char *path, const unsigned char signature[SIGNATURE_BYTES]);
    /* Reads no values. Unless `*file` is still NULL it must be closed, even after a failure. */
    parhelion_status (*open)(const array_choice *choice, stored_array *array, void **file,
                             failure *why);
    parhelion_status (*read)(void *file, const slab *box, void *values, failure *why);
    void (*close)(void *file);
} slab_reader;

/* Picks the reader by the file's contents. */
parhelion_status reader_for(const char *path, const slab_reader **reader, failure *why);

/* ---- Writing ---- */

enum { MAX_RESULT_ARRAYS = 16 };

#define RESULT_ALPHA "alpha"

/* The arrays of one output. A format that holds one array takes the first, and a picture also takes
 * the one called RESULT_ALPHA. */
typedef struct result_layout {
    int count;
    array_header arrays[MAX_RESULT_ARRAYS];
    /* For pictures: the type of a sample, and the values of black and white (equal if unknown). */
    parhelion_type sample_type;
    double black, white;
} result_layout;

/* Who writes a file. Ranks that share a frame hold its rows in rank order. */
typedef struct file_share {
    team writers;
    parhelion_range rows; /* of each frame that this rank has */
} file_share;

/* `create`, `flush` and `close` are collective. Any call may fail on some ranks only, so the caller
 * has them agree before the next of these. */
typedef struct slab_writer {
    bool clips; /* whether the format has a limited range */
    /* Refuses what the format cannot hold. Gives the memory that writing takes for each row. */
    parhelion_status (*check)(const result_layout *layout, int64_t *row_bytes, failure *why);
    /* Unless `*file` is still NULL it must be closed, even after a failure. */
    parhelion_status (*create)(const char *path, const result_layout *layout, file_share share,
                               void **file, failure *why);
    parhelion_status (*write)(void *file, int array, const slab *box, const void *values,
                              failure *why);
    /* Follows the last slab. The pixels are this rank's. */
    parhelion_status (*flush)(void *file, int64_t *clipped_pixels, failure *why);
    /* Follows `flush` on rank 0, and completes the file with what the format keeps of the two. */
    parhelion_status (*finish)(void *file, const summary *facts, const char *job, failure *why);
    void (*close)(void *file);
    /* A text entry of the summary in an earlier output; NULL if it is missing or unreadable. */
    const char *(*recall)(const char *path, const char *key);
} slab_writer;

/* Picks the writer by the file's extension. */
parhelion_status writer_for(const char *path, const slab_writer **writer, failure *why);

/* Precedes MPI_Init(). A process without MPI need not call it. */
void formats_start(void);

extern const slab_reader hdf5_reader, png_reader;
extern const slab_writer hdf5_writer, png_writer;

#endif
