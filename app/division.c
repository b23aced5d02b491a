#include "app/division.h"

static const dealing everything = {0, 1};

static int64_t dealt_count(dealing hand, int64_t items) {
    return (items - hand.first + hand.step - 1) / hand.step;
}

static int64_t frames_of(const target_list *targets, dealing files, dealing frames) {
    int64_t count = 0;
    for (int64_t i = files.first; i < targets->count; i += files.step)
        count += dealt_count(frames, targets->items[i].frames);
    return count;
}

division divide_rows(const target_list *targets, team ranks, int64_t height) {
    return (division){.targets = targets,
                      .files = everything,
                      .frames = everything,
                      .shares_frames = true,
                      .share = {ranks, parhelion_share(height, ranks.rank, ranks.size)},
                      .rounds = targets->frames,
                      .own_frames = targets->frames};
}

static int64_t rounds_with_own_files(const target_list *targets, int ranks) {
    int64_t most = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const int64_t frames = frames_of(targets, (dealing){rank, ranks}, everything);
        most = frames > most ? frames : most;
    }
    return most;
}

division divide_frames(const target_list *targets, team ranks, int64_t height) {
    const dealing in_turn = {ranks.rank, ranks.size};
    const int64_t apart = rounds_with_own_files(targets, ranks.size);
    const int64_t together = frames_of(targets, everything, (dealing){0, ranks.size});
    const bool own_files = apart <= together;
    division work = {.targets = targets,
                     .files = own_files ? in_turn : everything,
                     .frames = own_files ? everything : in_turn,
                     .share = {own_files ? TEAM_OF_ONE : ranks, {0, height}},
                     .rounds = own_files ? apart : together};
    work.own_frames = frames_of(targets, work.files, work.frames);
    work.next_file = work.files.first;
    return work;
}

turn division_next(division *work) {
    if (work->next_file >= work->targets->count)
        return (turn){0};
    const target *file = &work->targets->items[work->next_file];
    const int64_t index = work->frames_dealt + work->frames.first;
    const turn next = {.file = file,
                       .frame = file->first_frame + index,
                       .has_frame = index < file->frames,
                       .ends_file = work->frames_dealt + work->frames.step >= file->frames};
    work->frames_dealt = next.ends_file ? 0 : work->frames_dealt + work->frames.step;
    work->next_file += next.ends_file ? work->files.step : 0;
    return next;
}
