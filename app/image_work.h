/* What the parts of a running `image` task share. */
#ifndef PARHELION_APP_IMAGE_WORK_H
#define PARHELION_APP_IMAGE_WORK_H

#include "app/image.h"
#include "app/output.h"
#include "app/session.h"

/* The buffers of a frame: those of its inputs come first. */
enum { BUFFER_X = IMAGE_INPUTS, BUFFER_ALPHA, BUFFERS };

typedef struct outcome {
    tally counted;
    parhelion_image_report report;
} outcome;

typedef struct frame_slot {
    turn now;
    void *buffers[BUFFERS]; /* NULL for an input that is in another's buffer */
    parhelion_image_arrays arrays;
    outcome result;
    parhelion_status solved;
    failure why_unsolved;
} frame_slot;

typedef struct image_work {
    session *run;
    image_problem problem;
    bool guide_is_data;
    target_list targets;
    division divided;
    parhelion_image_options options; /* for this rank's rows */
    parhelion_image_plan *plan;
    frame_slot slots[PARHELION_PIPELINE_SLOTS];
    output out;
    outcome of_file, of_job; /* this rank's part */
} image_work;

static inline bool image_reads(const image_work *work, int input) {
    return work->problem.inputs[input].file_count && !(input == INPUT_GUIDE && work->guide_is_data);
}

/* ---- image_memory.c ---- */

/* Collective, with one status. Chooses the method and the division, and checks that they fit. */
parhelion_status image_divide(image_work *work, failure *why);
parhelion_status image_allocate(image_work *work, failure *why);
void image_free(image_work *work);

/* ---- image_frames.c ---- */

/* Collective, with one status. Reads, solves and writes every frame. */
parhelion_status image_solve_frames(image_work *work, failure *why);

/* ---- image_outcome.c ---- */

/* Explains a failed solve, notes a shortfall, and compares if the job asks for that. Collective if
 * the frame is shared. */
parhelion_status image_judge(image_work *work, frame_slot *slot, failure *why);
void outcome_add(outcome *total, const outcome *part);
/* Collective. The first rank gets the summary of all their parts. */
summary image_summarise(const image_work *work, team ranks, outcome part, const char *path);

#endif
