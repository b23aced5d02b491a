/* A source as a tensor. Its last axis holds the bands, and the others the pixels, which are counted
 * row-major through all frames. If the source has no axis c, then x holds the bands. */
#ifndef PARHELION_IO_TENSOR_H
#define PARHELION_IO_TENSOR_H

#include "io/source.h"

/* Starts zeroed, and must be closed even after a failure. */
typedef struct tensor_input {
    source frames;
    array_header header; /* its type is the one that is read; its shape needs `has_one_size` */
    bool has_one_size;   /* of all frames */
    int64_t pixels, bands;
    /* What is left to do with the values that are read: the fields of a parhelion_tensor. */
    double scale, offset;
    optional_number nodata;

    int64_t *first_pixels; /* of each file; negative if the window starts later */
    void *row;             /* for one of which only a part is wanted */
    int64_t row_bytes;
} tensor_input;

/* Where a pixel is, and the size of its frame. */
typedef struct pixel_place {
    int64_t frame, y, x;
    int64_t height, width;
} pixel_place;

/* Reads no values. `spec` is borrowed. */
parhelion_status tensor_open(const array_spec *spec, bool sizes_vary, tensor_input *input,
                             failure *why);
pixel_place tensor_locate(const tensor_input *input, int64_t pixel);
/* The pixels of so many frames from `first` on. */
parhelion_range tensor_pixels_of(const tensor_input *input, int64_t first, int64_t frames);
/* The memory that reading so many pixels at a time takes, besides their values. */
int64_t tensor_scratch_bytes(const tensor_input *input, int64_t pixels);
parhelion_status tensor_read(tensor_input *input, parhelion_range pixels, void *values,
                             failure *why);
void tensor_close(tensor_input *input);

/* ---- tensor_mask.c ---- */

/* A mask has one frame that all of the tensor's share, or one for each. */
parhelion_status mask_open(const array_spec *spec, const tensor_input *masked, source *mask,
                           failure *why);
/* For each of the pixels, which are whole rows: 1 if any channel is not zero there, and else 0. */
parhelion_status mask_read(source *mask, const tensor_input *masked, parhelion_range pixels,
                           uint8_t *flags, failure *why);

#endif
