/* Opens a matrix, and divides it among the ranks. */
#include "io/matrix.h"

#include "io/paths.h"

static parhelion_status find_file(const array_spec *spec, matrix_choice *choice, failure *why) {
    const char *text = spec->files.items[0];
    const file_matches matches = path_match(text);
    if (matches.paths.count == 0)
        return FAIL_DATA(why, "%s: no such file", text);
    if (spec->files.count > 1 || matches.paths.count > 1)
        return FAIL_JOB(why, "it takes one file, not a list or a glob that gives several");
    choice->path = matches.paths.items[0];
    choice->name = spec->name ? spec->name : matches.name;
    return PARHELION_OK;
}

static parhelion_status open_dense(const array_spec *spec, matrix_input *input, failure *why) {
    stored_matrix *stored = &input->stored;
    matrix_close(input);
    TRY(source_open_matrix(spec, stored->dense, input->path, stored->name, &input->origin, why));
    if (spec->bands.count || spec->window[AXIS_T].count)
        return FAIL_JOB(why, "a matrix has no bands or frames");
    input->has_one_axis = !input->origin.shape.has[AXIS_X];
    if (stored->by_columns && !input->has_one_axis)
        source_transpose(&input->origin);
    stored->by_columns = false;
    stored->rows = input->origin.shape.length[AXIS_Y];
    stored->columns = input->origin.shape.length[AXIS_X];
    TRY_IN(check_matrix_size((double)stored->rows, (double)stored->columns, why), why, "%s",
           stored->name);
    stored->entries = stored->rows * stored->columns;
    stored->entry_bytes = sizeof(loose_entry);
    return PARHELION_OK;
}

static parhelion_status open_file(const array_spec *spec, const matrix_choice *choice,
                                  matrix_input *input, failure *why) {
    const stored_matrix *stored = &input->stored;
    TRY(sparse_reader_for(choice->path, &input->reader, why));
    TRY(input->reader->open(choice, &input->stored, &input->handle, why));
    if (!array_spec_is_plain(spec) && (!stored->dense || stored->by_columns))
        return FAIL_JOB(why,
                        "only a dense array in plain HDF5 takes keys besides `file` and `name`");
    if (stored->dense)
        return open_dense(spec, input, why);
    input->origin = source_of_file(
        (source_file){.path = choice->path,
                      .seen = {.stored.other_files = stored->other_files,
                               .shape.length = {1, stored->rows, stored->columns, 1}}});
    return PARHELION_OK;
}

parhelion_status matrix_open(const array_spec *spec, bool wants_vectors, matrix_input *input,
                             failure *why) {
    matrix_choice choice = {.wants_vectors = wants_vectors};
    TRY(find_file(spec, &choice, why));
    input->path = choice.path;
    TRY_IN(open_file(spec, &choice, input, why), why, "%s", choice.path);
    return PARHELION_OK;
}

void matrix_transpose(matrix_input *input) {
    stored_matrix *stored = &input->stored;
    const int64_t rows = stored->rows;
    stored->rows = stored->columns;
    stored->columns = rows;
    if (stored->dense)
        source_transpose(&input->origin);
    else
        stored->by_columns = !stored->by_columns;
}

void matrix_close(matrix_input *input) {
    if (input->handle)
        input->reader->close(input->handle);
    input->handle = NULL;
    source_rest(&input->origin);
}

/* A line costs as much as an entry, so that empty ones are spread too. Bisection keeps the ranks
 * in order even if the file's counts go backwards, which reading then finds. */
static parhelion_status first_line_of(matrix_input *input, int rank, int ranks, int64_t *first,
                                      failure *why) {
    const int64_t lines = line_count(&input->stored);
    const int64_t cost_before = parhelion_share(input->stored.entries + lines, rank, ranks).first;
    int64_t low = 0, high = rank == 0 ? 0 : lines;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        int64_t entries = 0;
        TRY_IN(input->reader->entries_before(input->handle, middle, &entries, why), why, "%s",
               input->path);
        if (entries < cost_before - middle)
            low = middle + 1;
        else
            high = middle;
    }
    *first = low;
    return PARHELION_OK;
}

parhelion_status matrix_share_lines(matrix_input *input, team ranks, parhelion_range *lines,
                                    failure *why) {
    int64_t end = line_count(&input->stored);
    *lines = parhelion_share(end, ranks.rank, ranks.size);
    if (!matrix_counts_entries(input))
        return PARHELION_OK;
    TRY(first_line_of(input, ranks.rank, ranks.size, &lines->first, why));
    if (ranks.rank + 1 < ranks.size)
        TRY(first_line_of(input, ranks.rank + 1, ranks.size, &end, why));
    lines->count = end - lines->first;
    return PARHELION_OK;
}
