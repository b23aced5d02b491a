#include "io/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/paths.h"

static array_choice choose(const array_spec *spec, array_role role, const char *path,
                           const char *name) {
    if (spec->reshape.count)
        return (array_choice){path, name, 1, PARHELION_MAX_AXES};
    if (role.is_matrix)
        return (array_choice){path, name, 1, 2};
    return (array_choice){path, name, 2, role.is_tensor ? PARHELION_MAX_AXES : IMAGE_AXES};
}

static parhelion_status inspect(const array_spec *spec, array_role role, const char *name,
                                source_file *file, failure *why) {
    if (!file->reader)
        TRY(reader_for(file->path, &file->reader, why));
    const array_choice choice = choose(spec, role, file->path, name);
    stored_array stored;
    void *handle = NULL;
    const parhelion_status status = file->reader->open(&choice, &stored, &handle, why);
    if (handle)
        file->reader->close(handle);
    TRY(status);
    return view_create(&stored, spec, role, &file->seen, why);
}

static const char *describe_frames(const view *seen) {
    const int64_t *length = seen->shape.length;
    const double maximum = seen->stored.integer_maximum;
    return pool_format("%" PRId64 " x %" PRId64 " x %" PRId64 " %s", length[AXIS_Y], length[AXIS_X],
                       length[AXIS_C],
                       maximum > 0 ? pool_format("integers up to %.0f", maximum) : "real numbers");
}

static parhelion_status check_alike(const source_file *file, const source_file *first,
                                    array_role role, failure *why) {
    const view *a = &file->seen, *b = &first->seen;
    if (role.sizes_vary && a->shape.length[AXIS_C] == b->shape.length[AXIS_C])
        return PARHELION_OK;
    bool alike = a->stored.integer_maximum == b->stored.integer_maximum;
    for (int axis = AXIS_Y; axis < IMAGE_AXES; axis++)
        alike &= a->shape.length[axis] == b->shape.length[axis];
    if (alike)
        return PARHELION_OK;
    return FAIL_DATA(why, "%s, but %s has %s, and %s has %s",
                     role.sizes_vary ? "scenes must have the same bands" : "frames must be alike",
                     file->path, describe_frames(a), first->path, describe_frames(b));
}

static parhelion_status add_file(source *input, const array_spec *spec, array_role role,
                                 const char *path, const char *name, failure *why) {
    input->files = pool_grow(input->files, input->file_count, sizeof *input->files);
    source_file *file = &input->files[input->file_count++];
    *file = (source_file){.path = path, .first_frame = input->shape.length[AXIS_T]};
    TRY_IN(inspect(spec, role, name, file, why), why, "%s", path);
    TRY(check_alike(file, &input->files[0], role, why));

    const view *seen = &file->seen;
    for (int axis = 0; axis < IMAGE_AXES; axis++) {
        input->shape.has[axis] |= seen->shape.has[axis];
        input->shape.length[axis] = seen->shape.length[axis];
    }
    input->shape.length[AXIS_T] += file->first_frame;
    input->type = seen->type > input->type ? seen->type : input->type; /* wider types come later */
    input->has_alpha |= seen->stored.has_alpha;
    return PARHELION_OK;
}

static parhelion_status add_matches(source *input, const array_spec *spec, array_role role,
                                    const char *text, failure *why) {
    const file_matches matches = path_match(text);
    if (matches.paths.count == 0)
        return FAIL_DATA(why, "%s: no such file", text);
    const char *name = spec->name ? spec->name : matches.name;
    input->shape.has[AXIS_T] |= matches.is_glob;
    for (int64_t i = 0; i < matches.paths.count; i++)
        TRY(add_file(input, spec, role, matches.paths.items[i], name, why));
    return PARHELION_OK;
}

static bool reads_directly(const source *input, const view *seen) {
    return !input->has_alpha && view_is_direct(seen, input->type);
}

static int64_t slab_bytes(const view *seen, const slab *box) {
    const array_header *header = &seen->stored.header;
    return element_count(header->axes, box->count) * parhelion_type_size(header->type);
}

int64_t source_scratch_bytes(const source *input, int64_t rows) {
    int64_t most = 0;
    for (int64_t i = 0; rows > 0 && i < input->file_count; i++) {
        const view *seen = &input->files[i].seen;
        const slab box = view_slab(seen, &(frame_rows){.rows = rows});
        const int64_t bytes =
            seen->stored.reader_bytes + (reads_directly(input, seen) ? 0 : slab_bytes(seen, &box));
        most = bytes > most ? bytes : most;
    }
    return most;
}

parhelion_status source_open(const array_spec *spec, array_role role, source *input, failure *why) {
    *input = (source){.shape.has[AXIS_T] = spec->is_list};
    for (int64_t i = 0; i < spec->files.count; i++)
        TRY(add_matches(input, spec, role, spec->files.items[i], why));
    int64_t skipped = 0;
    TRY(apply_window(spec, AXIS_T, &skipped, &input->shape.length[AXIS_T], why));
    if (input->shape.length[AXIS_T] == 0)
        return FAIL_DATA(why, "%s has no frames", spec->files.items[0]);
    for (int64_t i = 0; i < input->file_count; i++)
        input->files[i].first_frame -= skipped;
    return PARHELION_OK;
}

source source_of_file(source_file file) {
    source input = {.shape = file.seen.shape, .type = PARHELION_FLOAT64, .file_count = 1};
    input.files = pool_allocate(sizeof file);
    input.files[0] = file;
    return input;
}

parhelion_status source_open_matrix(const array_spec *spec, const slab_reader *reader,
                                    const char *path, const char *name, source *input,
                                    failure *why) {
    source_file file = {.path = path, .reader = reader};
    TRY(inspect(spec, (array_role){.is_matrix = true}, name, &file, why));
    *input = source_of_file(file);
    return PARHELION_OK;
}

void source_transpose(source *input) {
    view_transpose(&input->files[0].seen);
    input->shape = input->files[0].seen.shape;
}

const source_file *source_file_of(const source *input, int64_t frame) {
    int64_t low = 0, high = input->file_count;
    while (high - low > 1) {
        const int64_t middle = (low + high) / 2;
        if (input->files[middle].first_frame <= frame)
            low = middle;
        else
            high = middle;
    }
    return &input->files[low];
}

static void close_file(source *input) {
    if (input->handle)
        input->open_file->reader->close(input->handle);
    input->handle = NULL;
    input->open_file = NULL;
    input->whole_array_staged = false;
}

static parhelion_status switch_to(source *input, const source_file *file, failure *why) {
    if (input->open_file == file)
        return PARHELION_OK;
    close_file(input);
    input->open_file = file;
    const array_header *before = &file->seen.stored.header;
    const array_choice choice = {file->path, before->name, before->axes, before->axes};
    stored_array now;
    TRY(file->reader->open(&choice, &now, &input->handle, why));
    if (now.header.type != before->type || now.header.axes != before->axes ||
        memcmp(now.header.shape, before->shape, sizeof before->shape) != 0)
        return FAIL_DATA(why, "the file changed while the job ran");
    return PARHELION_OK;
}

static parhelion_status stage(source *input, const slab *box, failure *why) {
    const source_file *file = input->open_file;
    const int64_t bytes = slab_bytes(&file->seen, box);
    if (bytes > input->staging_bytes) {
        free(input->staging);
        input->staging = malloc((size_t)bytes);
        input->staging_bytes = input->staging ? bytes : 0;
        if (!input->staging)
            return FAIL_MEMORY(why, "no memory for a slab of %" PRId64 " bytes", bytes);
    }
    TRY(file->reader->read(input->handle, box, input->staging, why));
    input->whole_array_staged = file->seen.spec->reshape.count > 0;
    return PARHELION_OK;
}

static parhelion_status read_rows(source *input, const source_file *file, const frame_rows *wanted,
                                  failure *why) {
    const slab box = view_slab(&file->seen, wanted);
    if (wanted->rows == 0 || slab_bytes(&file->seen, &box) == 0)
        return PARHELION_OK;
    TRY(switch_to(input, file, why));
    if (reads_directly(input, &file->seen))
        return file->reader->read(input->handle, &box, wanted->values, why);
    if (!input->whole_array_staged)
        TRY(stage(input, &box, why));
    view_convert(&file->seen, input->staging, wanted);
    return PARHELION_OK;
}

parhelion_status source_read(source *input, frame_rows wanted, failure *why) {
    const source_file *file = source_file_of(input, wanted.frame);
    wanted.frame -= file->first_frame;
    TRY_IN(read_rows(input, file, &wanted, why), why, "%s", file->path);
    return PARHELION_OK;
}

static bool same_place(const source_file *a, const source_file *b) {
    const char *name_a = a->seen.stored.header.name, *name_b = b->seen.stored.header.name;
    return strcmp(a->path, b->path) == 0 && (!name_a || strcmp(name_a, name_b) == 0) &&
           a->first_frame == b->first_frame &&
           memcmp(a->seen.start, b->seen.start, sizeof a->seen.start) == 0 &&
           memcmp(a->seen.position, b->seen.position, sizeof a->seen.position) == 0;
}

bool source_equals(const source *a, const source *b) {
    bool equal = a->file_count == b->file_count && a->shape.has[AXIS_T] == b->shape.has[AXIS_T] &&
                 memcmp(a->shape.length, b->shape.length, sizeof a->shape.length) == 0;
    for (int64_t i = 0; equal && i < a->file_count; i++)
        equal = reads_directly(a, &a->files[i].seen) && reads_directly(b, &b->files[i].seen) &&
                same_place(&a->files[i], &b->files[i]);
    return equal;
}

void source_rest(source *input) {
    close_file(input);
    free(input->staging);
    input->staging = NULL;
    input->staging_bytes = 0;
}
