/* Each rank keeps its rows in memory until the end, since a NaN anywhere calls for transparency.
 * Then they pass through rank 0's encoder, a piece at a time. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "io/png_common.h"

#define KEYWORD_PREFIX "parhelion "

enum { MAX_SIDE = 1000000000, PIECE_BYTES = 1 << 20 };

typedef struct picture {
    int64_t frames, height, width, colours;
} picture;

typedef struct png_output {
    result_layout layout;
    picture size;
    file_share share;
    int64_t row_bytes, piece_rows;
    char *samples; /* colours and then alpha, for every pixel of this rank's rows */
    bool has_alpha;
    int64_t clipped_pixels;
    FILE *stream;
    png_structp png;
    png_infop info;
} png_output;

/* The entry of `lengths` for the axis called `name`, if the array has such an axis. */
static int64_t along(const array_header *header, const int64_t *lengths, char name,
                     int64_t otherwise) {
    const char *found = strchr(header->axis_names, name);
    return found ? lengths[found - header->axis_names] : otherwise;
}

static picture picture_of(const array_header *header, const int64_t *lengths, int64_t otherwise) {
    return (picture){along(header, lengths, 't', otherwise), along(header, lengths, 'y', otherwise),
                     along(header, lengths, 'x', otherwise),
                     along(header, lengths, 'c', otherwise)};
}

static parhelion_status check(const result_layout *layout, int64_t *row_bytes, failure *why) {
    const picture size = picture_of(&layout->arrays[0], layout->arrays[0].shape, 1);
    if (!strchr(layout->arrays[0].axis_names, 'x'))
        return FAIL_JOB(why, "the result is no picture of rows and columns; write .h5");
    if (size.frames != 1)
        return FAIL_JOB(why,
                        "a PNG file holds one frame, not %" PRId64
                        "; put {frame} in the name, or write .h5",
                        size.frames);
    if (size.colours != 1 && size.colours != 3)
        return FAIL_JOB(why,
                        "a PNG file holds 1 or 3 channels, not %" PRId64
                        "; write .h5, or ask for fewer (`bands`, `rank` or `materials`)",
                        size.colours);
    if (size.height > MAX_SIDE || size.width > MAX_SIDE)
        return FAIL_JOB(why, "a PNG output has at most %d rows and columns; write .h5", MAX_SIDE);
    if (layout->black == layout->white)
        return FAIL_JOB(why, "the data are not 8- or 16-bit samples, so give the values of black "
                             "and white as output_range: [lo, hi], or write .h5");
    *row_bytes = size.width * (size.colours + 1) * parhelion_type_size(layout->sample_type);
    return PARHELION_OK;
}

static void write_bytes(png_structp png, png_bytep bytes, size_t count) {
    if (fwrite(bytes, 1, count, png_get_io_ptr(png)) != count)
        png_error(png, strerror(errno));
}

static parhelion_status allocate_samples(png_output *output, failure *why) {
    const int64_t own = output->share.rows.count;
    output->piece_rows = (PIECE_BYTES + output->row_bytes - 1) / output->row_bytes;
    const int64_t bytes = (own > output->piece_rows ? own : output->piece_rows) * output->row_bytes;
    output->samples = malloc((size_t)bytes);
    if (!output->samples)
        return FAIL_MEMORY(why, "no memory for a picture of %" PRId64 " bytes", bytes);
    memset(output->samples, 0xff, (size_t)(own * output->row_bytes)); /* opaque */
    return PARHELION_OK;
}

static parhelion_status open_encoder(png_output *output, const char *path, failure *why) {
    output->stream = fopen(path, "wb");
    if (!output->stream)
        return FAIL_DATA(why, "%s", strerror(errno));
    output->png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, why, picture_on_error, picture_on_warning);
    output->info = png_create_info_struct(output->png);
    return output->info ? PARHELION_OK : FAIL_MEMORY(why, "no memory for libpng");
}

static parhelion_status create(const char *path, const result_layout *layout, file_share share,
                               void **file, failure *why) {
    png_output *output = *file = pool_allocate(sizeof *output);
    output->layout = *layout;
    output->size = picture_of(&layout->arrays[0], layout->arrays[0].shape, 1);
    output->share = share;
    TRY(check(layout, &output->row_bytes, why));
    TRY(allocate_samples(output, why));
    return share.writers.rank == 0 ? open_encoder(output, path, why) : PARHELION_OK;
}

static void store_colours(png_output *output, int64_t first_pixel, int64_t pixels,
                          const void *values, int64_t first_value) {
    const result_layout *layout = &output->layout;
    const parhelion_type type = layout->arrays[0].type, sample_type = layout->sample_type;
    const int64_t colours = output->size.colours;
    const double top = unsigned_maximum(sample_type), black = layout->black;
    const double gain = top / (layout->white - black);
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        const int64_t to = (first_pixel + pixel) * (colours + 1);
        bool clipped = false, unknown = false;
        for (int64_t c = 0; c < colours; c++) {
            const double value = element_get(values, type, (first_value + pixel) * colours + c);
            const double level = (value - black) * gain + 0.5; /* the cast rounds down */
            clipped |= level < 0 || level >= top + 1;
            unknown |= isnan(level);
            const double above_black = level > 0 ? level : 0;
            element_set(output->samples, sample_type, to + c,
                        above_black < top ? above_black : top);
        }
        output->clipped_pixels += clipped;
        if (unknown) {
            element_set(output->samples, sample_type, to + colours, 0);
            output->has_alpha = true;
        }
    }
}

static void store_alpha(png_output *output, int64_t first_pixel, int64_t pixels, const void *values,
                        parhelion_type type, int64_t first_value) {
    const parhelion_type sample_type = output->layout.sample_type;
    const double gain = unsigned_maximum(sample_type) / unsigned_maximum(type);
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        const int64_t to = (first_pixel + pixel + 1) * (output->size.colours + 1) - 1;
        if (element_get(output->samples, sample_type, to) != 0) /* NaN stays transparent */
            element_set(output->samples, sample_type, to,
                        element_get(values, type, first_value + pixel) * gain + 0.5);
    }
    output->has_alpha = true;
}

static parhelion_status write_slab(void *file, int array, const slab *box, const void *values,
                                   failure *why) {
    (void)why;
    png_output *output = file;
    const array_header *header = &output->layout.arrays[array];
    const picture start = picture_of(header, box->start, 0);
    const picture count = picture_of(header, box->count, 1);
    for (int64_t row = 0; row < count.height; row++) {
        const int64_t own_row = start.height + row - output->share.rows.first;
        const int64_t first = own_row * output->size.width + start.width;
        if (array == 0)
            store_colours(output, first, count.width, values, row * count.width);
        else if (strcmp(header->name, RESULT_ALPHA) == 0)
            store_alpha(output, first, count.width, values, header->type, row * count.width);
    }
    return PARHELION_OK;
}

/* Calls of libpng, which may jump out. */
typedef void encoder_step(const png_output *output, const void *argument);

static parhelion_status encode(const png_output *output, encoder_step *step, const void *argument,
                               failure *why) {
    png_set_error_fn(output->png, why, picture_on_error, picture_on_warning);
    if (setjmp(png_jmpbuf(output->png)))
        return PARHELION_ERROR_DATA;
    step(output, argument);
    return PARHELION_OK;
}

static void write_header(const png_output *output, const void *unused) {
    (void)unused;
    png_structp png = output->png;
    const picture size = output->size;
    const int colour_type = (size.colours == 3 ? PNG_COLOR_MASK_COLOR : 0) |
                            (output->has_alpha ? PNG_COLOR_MASK_ALPHA : 0);
    png_set_write_fn(png, output->stream, write_bytes, NULL);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Several times faster than the defaults, for photographs that are a little larger. */
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
    png_set_compression_strategy(png, Z_RLE);
    png_set_compression_level(png, Z_BEST_SPEED);
    png_set_IHDR(png, output->info, (png_uint_32)size.width, (png_uint_32)size.height,
                 8 * (int)parhelion_type_size(output->layout.sample_type), colour_type,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, output->info);
    picture_use_host_order(png);
    if (!output->has_alpha)
        png_set_filler(png, 0, PNG_FILLER_AFTER);
}

static void write_rows(const png_output *output, const void *count) {
    for (int64_t row = 0; row < *(const int64_t *)count; row++)
        png_write_row(output->png, (png_const_bytep)output->samples + row * output->row_bytes);
}

/* Each piece follows its number of rows, and 0 ends them. */
static void send_rows(const png_output *output) {
    for (int64_t done = 0, rows = 1; rows > 0; done += rows) {
        const int64_t left = output->share.rows.count - done;
        rows = left < output->piece_rows ? left : output->piece_rows;
        team_send(output->share.writers, 0, &rows, sizeof rows);
        team_send(output->share.writers, 0, output->samples + done * output->row_bytes,
                  rows * output->row_bytes);
    }
}

/* Overwrites this rank's own rows. */
static int64_t receive_rows(const png_output *output, int from) {
    int64_t rows = 0;
    team_receive(output->share.writers, from, &rows, sizeof rows);
    team_receive(output->share.writers, from, output->samples, rows * output->row_bytes);
    return rows;
}

/* Goes on receiving after a failure, since the others wait until their rows are taken. */
static parhelion_status encode_all_rows(const png_output *output, failure *why) {
    parhelion_status status = encode(output, write_header, NULL, why);
    if (status == PARHELION_OK)
        status = encode(output, write_rows, &output->share.rows.count, why);
    for (int from = 1; from < output->share.writers.size; from++)
        for (int64_t rows = receive_rows(output, from); rows > 0; rows = receive_rows(output, from))
            status = status == PARHELION_OK ? encode(output, write_rows, &rows, why) : status;
    return status;
}

static parhelion_status flush(void *file, int64_t *clipped_pixels, failure *why) {
    png_output *output = file;
    *clipped_pixels = output->clipped_pixels;
    output->has_alpha = team_any(output->share.writers, output->has_alpha);
    if (output->share.writers.rank == 0)
        return encode_all_rows(output, why);
    send_rows(output);
    return PARHELION_OK;
}

/* Pictures get passed around, so they keep no paths or machine names. */
static void write_ending(const png_output *output, const void *argument) {
    const summary *facts = argument;
    for (const summary_entry *entry = facts->entries; entry < facts->entries + facts->count;
         entry++) {
        if (strcmp(entry->key, SUMMARY_IDENTITY) != 0 &&
            strcmp(entry->key, SUMMARY_STOP_REASON) != 0)
            continue;
        const png_text text = {.compression = PNG_TEXT_COMPRESSION_NONE,
                               .key = pool_format(KEYWORD_PREFIX "%s", entry->key),
                               .text = (png_charp)entry->text};
        png_set_text(output->png, output->info, &text, 1);
    }
    png_write_end(output->png, output->info);
}

static parhelion_status finish(void *file, const summary *facts, const char *job, failure *why) {
    (void)job;
    const png_output *output = file;
    TRY(encode(output, write_ending, facts, why));
    return fflush(output->stream) != 0 ? FAIL_DATA(why, "%s", strerror(errno)) : PARHELION_OK;
}

static void close_output(void *file) {
    png_output *output = file;
    png_destroy_write_struct(&output->png, &output->info);
    if (output->stream)
        fclose(output->stream);
    free(output->samples);
}

static const char *recall(const char *path, const char *key) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return NULL;
    const char *text = NULL;
    failure ignored;
    const parhelion_status status =
        picture_scan(stream, pool_format(KEYWORD_PREFIX "%s", key), &text, &ignored);
    fclose(stream);
    return status == PARHELION_OK ? text : NULL;
}

const slab_writer png_writer = {
    .clips = true,
    .check = check,
    .create = create,
    .write = write_slab,
    .flush = flush,
    .finish = finish,
    .close = close_output,
    .recall = recall,
};
