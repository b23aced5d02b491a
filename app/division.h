/* How the ranks divide a job. They work in rounds, in which each has at most one frame. */
#ifndef PARHELION_APP_DIVISION_H
#define PARHELION_APP_DIVISION_H

#include "app/targets.h"

/* A rank takes every `step`th item, from `first` on. */
typedef struct dealing {
    int64_t first, step;
} dealing;

typedef struct division {
    const target_list *targets;
    dealing files, frames; /* the frames of each file */
    bool shares_frames;
    file_share share;
    int64_t rounds;     /* the same on every rank */
    int64_t own_frames; /* that this rank works on */
    int64_t next_file, frames_dealt;
} division;

/* What a rank does in one round. */
typedef struct turn {
    const target *file; /* NULL once the rank has done its last file */
    int64_t frame;
    bool has_frame; /* a rank without one still opens and closes the file */
    bool ends_file;
} turn;

/* Every rank has some rows of every frame. */
division divide_rows(const target_list *targets, team ranks, int64_t height);
/* Every rank has whole frames: of files of its own, unless sharing the files takes fewer rounds. */
division divide_frames(const target_list *targets, team ranks, int64_t height);
turn division_next(division *work);

#endif
