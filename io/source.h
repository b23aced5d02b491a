/* An input of a job: the frames of one or more files, in any format. */
#ifndef PARHELION_IO_SOURCE_H
#define PARHELION_IO_SOURCE_H

#include "io/view.h"

typedef struct source_file {
    const char *path;
    const slab_reader *reader;
    view seen;
    int64_t first_frame; /* among the source's frames; negative if the window starts later */
} source_file;

typedef struct source {
    image_shape shape;
    parhelion_type type;
    bool has_alpha;
    int64_t file_count;
    source_file *files;

    const source_file *open_file;
    void *handle;
    void *staging; /* for a slab that needs converting */
    int64_t staging_bytes;
    bool whole_array_staged;
} source;

/* Reads and checks the header of every file, and no values. `spec` is borrowed. */
parhelion_status source_open(const array_spec *spec, array_role role, source *input, failure *why);
/* The same for one vector or matrix, which is a frame of float64. Messages leave out the path. */
parhelion_status source_open_matrix(const array_spec *spec, const slab_reader *reader,
                                    const char *path, const char *name, source *input,
                                    failure *why);
/* One frame of float64. If the file has no reader, it only says where an input comes from. */
source source_of_file(source_file file);
/* Exchanges the rows and columns of a source of one file. */
void source_transpose(source *input);
/* The file of a frame. A source without a frame axis gives the same for every frame. */
const source_file *source_file_of(const source *input, int64_t frame);
/* The memory that reading this many rows of a frame takes, besides the rows. */
int64_t source_scratch_bytes(const source *input, int64_t rows);
/* `wanted.type` is the source's. Frames count from the start of the source. */
parhelion_status source_read(source *input, frame_rows wanted, failure *why);
/* Whether the two are sure to give the same bytes, so that one need not be read. */
bool source_equals(const source *a, const source *b);
/* Gives back the open file and the scratch memory. The source can still be read afterwards. */
void source_rest(source *input);

#endif
