/* Gives the samples as stored. libpng's simplified API would apply gamma. */
#include <errno.h>
#include <string.h>

#include "io/png_common.h"

typedef struct png_input {
    FILE *stream;
    int64_t height, width, channels, row_bytes;
    int depth; /* of a grey or colour sample, so 8 for any palette */
} png_input;

/* One pass of libpng over the file, whose header has been read. */
typedef void png_job(png_structp png, png_infop info, png_input *input, const void *argument);

static parhelion_status run_guarded(png_structp png, png_infop info, png_input *input, png_job *job,
                                    const void *argument, failure *why) {
    if (setjmp(png_jmpbuf(png))) {
        failure_prefix(why, "the PNG file is damaged");
        return PARHELION_ERROR_DATA;
    }
    png_init_io(png, input->stream);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* skips text, profiles */
    png_read_info(png, info);
    job(png, info, input, argument);
    return PARHELION_OK;
}

static parhelion_status run(png_input *input, png_job *job, const void *argument, failure *why) {
    if (fseek(input->stream, 0, SEEK_SET) != 0)
        return FAIL_DATA(why, "%s", strerror(errno));
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, why, picture_on_error, picture_on_warning);
    png_infop info = png_create_info_struct(png);
    const parhelion_status status = info ? run_guarded(png, info, input, job, argument, why)
                                         : FAIL_MEMORY(why, "no memory for libpng");
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

static void read_header(png_structp png, png_infop info, png_input *input, const void *unused) {
    (void)unused;
    const int colour = png_get_color_type(png, info);
    const bool has_alpha = colour & PNG_COLOR_MASK_ALPHA || png_get_valid(png, info, PNG_INFO_tRNS);
    input->height = png_get_image_height(png, info);
    input->width = png_get_image_width(png, info);
    input->channels = (colour & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha;
    input->depth = colour == PNG_COLOR_TYPE_PALETTE ? 8 : png_get_bit_depth(png, info);
    input->row_bytes = input->width * input->channels * (input->depth == 16 ? 2 : 1);
}

typedef struct wanted_rows {
    int64_t first, count;
    png_bytep samples;
} wanted_rows;

static void read_rows(png_structp png, png_infop info, png_input *input, const void *argument) {
    const wanted_rows *rows = argument;
    png_set_expand(png);
    picture_use_host_order(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if ((int64_t)png_get_rowbytes(png, info) != input->row_bytes ||
        png_get_image_height(png, info) != input->height)
        png_error(png, "it changed while it was read");
    for (int pass = 0; pass < passes; pass++) {
        for (int64_t row = -rows->first; row < input->height - rows->first; row++) {
            const bool wanted = row >= 0 && row < rows->count;
            png_read_row(png, wanted ? rows->samples + row * input->row_bytes : NULL, NULL);
        }
    }
    png_read_end(png, NULL);
}

static bool recognises(const char *path, const unsigned char signature[SIGNATURE_BYTES]) {
    (void)path;
    return png_sig_cmp(signature, 0, SIGNATURE_BYTES) == 0;
}

static parhelion_status open_input(const array_choice *choice, stored_array *array, void **file,
                                   failure *why) {
    if (choice->name)
        return FAIL_DATA(why, "a PNG file has no named arrays, so leave out '%s'", choice->name);
    FILE *stream = fopen(choice->path, "rb");
    if (!stream)
        return FAIL_DATA(why, "%s", strerror(errno));
    png_input *input = *file = pool_allocate(sizeof *input);
    input->stream = stream;
    TRY(picture_scan(stream, NULL, NULL, why));
    TRY(run(input, read_header, NULL, why));
    *array = (stored_array){
        .header = {.type = input->depth == 16 ? PARHELION_UINT16 : PARHELION_UINT8,
                   .axes = input->channels == 1 ? 2 : 3,
                   .shape = {input->height, input->width, input->channels}},
        .integer_maximum = (1 << input->depth) - 1,
        .scale = 1,
        .has_alpha = input->channels % 2 == 0,
        .whole_rows = true,
        .reader_bytes = 2 * input->row_bytes,
    };
    memcpy(array->header.axis_names, "yxc", (size_t)array->header.axes);
    return PARHELION_OK;
}

static parhelion_status read_slab(void *file, const slab *box, void *values, failure *why) {
    png_input *input = file;
    const wanted_rows rows = {box->start[0], box->count[0], values};
    TRY(run(input, read_rows, &rows, why));
    if (input->depth < 8) /* libpng has stretched grey to 8 bits, by repeating its bits */
        for (int64_t at = 0; at < rows.count * input->row_bytes; at += input->channels)
            rows.samples[at] >>= 8 - input->depth;
    return PARHELION_OK;
}

static void close_input(void *file) {
    fclose(((png_input *)file)->stream);
}

const slab_reader png_reader = {recognises, open_input, read_slab, close_input};
