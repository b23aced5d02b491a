/* Which files a job has to write. All that can be wrong with them is found here, before any work.
 */
#ifndef PARHELION_APP_TARGETS_H
#define PARHELION_APP_TARGETS_H

#include "app/job.h"
#include "io/source.h"

/* One output file, which holds a run of frames. */
typedef struct target {
    const char *path;
    int64_t first_frame, frames;
    bool has_frame_axis;
    const char *identity; /* a hash of the job, and of the input files of these frames */
} target;

/* Fills in the arrays of a file. */
typedef void file_describer(const void *user, const target *file, result_layout *layout);

/* What a task reads and makes. */
typedef struct task_files {
    const source *inputs; /* one without files is not given */
    int input_count;
    const source *leading;    /* the input that has the frames, and lends its names to {name} */
    const source *units;      /* the input that the result is like, or NULL */
    result_layout frame;      /* the arrays of one frame; the fields for pictures are not needed */
    file_describer *describe; /* if not NULL, a file is not just a stack of `frame` */
    const void *user;
    bool joins_frames;      /* the result for each frame depends on all of them */
    bool may_use_all_steps; /* a result that stopped at max_iterations is finished too */
} task_files;

typedef struct target_list {
    const slab_writer *writer;
    int64_t writer_row_bytes;
    result_layout frame;
    file_describer *describe;
    const void *user;
    int64_t count, frames; /* of those that are not finished already */
    target *items;
    int64_t finished_frames;
} target_list;

/* Whether the job's `output` names several files for the frames of this input. */
bool targets_are_several(const job *loaded, const source *leading);
/* Collective, with one status. What rank 0 sees of the file system holds for all. */
parhelion_status targets_plan(const job *loaded, team ranks, const task_files *files,
                              target_list *targets, failure *why);
result_layout target_layout(const target_list *targets, const target *file);

#endif
