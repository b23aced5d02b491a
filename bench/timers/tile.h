/* The small scene that is repeated to make a cube of any size. Its file, which
 * bench/spectral_cubes.py writes, holds an image_shape and then float32 values. */
#ifndef PARHELION_BENCH_TILE_H
#define PARHELION_BENCH_TILE_H

#include "files.h"

typedef struct spectral_tile {
    image_shape shape;
    float *values; /* to be freed */
} spectral_tile;

spectral_tile tile_read(const char *path);

#endif
