/* A cube that repeats a tile, built in the memory where it is timed. Its settings:
 *
 *     height, width, bands   the tile's own by default; bands are skipped or repeated evenly
 *     precision=32|64
 *     missing=SHARE          of the entries, at random, but alike in every tile's height of rows
 *     matrix=1               pixels x bands
 *     tensor_bytes=N         the cube lies on the host, and at most N bytes of it on the device
 *     pinned=0               there it is in ordinary memory */
#ifndef PARHELION_BENCH_CUBE_H
#define PARHELION_BENCH_CUBE_H

#include "resident.h"
#include "settings.h"
#include "tile.h"

typedef struct timed_cube {
    resident_arrays resident;
    spectral_tile tile; /* kept, so that freeing it does not count as memory saved */
    parhelion_tensor tensor;
    int64_t pixels, bands, bytes, tensor_bytes;
    bool pinned;
    double bytes_used_before;
} timed_cube;

/* Reads the last of the settings, and refuses any that are left. */
timed_cube cube_create(timer_options *options, timer_settings *settings);
/* An array on the device in the cube's precision, with `depth` values for each pixel. */
parhelion_array cube_pixel_array(timed_cube *cube, int64_t depth);
/* The device memory that is in use now, over the cube's size. */
double cube_memory_ratio(const timed_cube *cube);
void cube_destroy(timed_cube *cube);

#endif
