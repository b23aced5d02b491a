/* The files that pass between the driver and the timers. Any failure ends the program. */
#ifndef PARHELION_BENCH_FILES_H
#define PARHELION_BENCH_FILES_H

#include <stddef.h>
#include <stdint.h>

/* An image problem's file starts with this. */
typedef struct image_shape {
    int64_t height, width, channels;
} image_shape;

void file_read_into(const char *path, int64_t offset, void *values, size_t bytes);
image_shape file_read_shape(const char *path);
/* Returns memory to be freed. `offset` counts from the end of the shape. */
void *file_read(const char *path, int64_t offset, int64_t bytes);
/* Leaves the rest of the file as it is, so that each rank can write a part. */
void file_write(const char *path, int64_t offset, const void *values, int64_t bytes);

#endif
