#include "app/targets.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/paths.h"

#define FRAME_MARK "{frame}"
#define NAME_MARK "{name}"

enum { MAX_TARGETS = 1000000 };

/* ---- Names ---- */

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static parhelion_status check_marks(const char *pattern, failure *why) {
    for (const char *brace = path_file_name(pattern); (brace = strchr(brace, '{')); brace++)
        if (!starts_with(brace, FRAME_MARK) && !starts_with(brace, NAME_MARK))
            return FAIL_JOB(why, "only " FRAME_MARK " and " NAME_MARK " may stand in braces");
    return PARHELION_OK;
}

static const char *expand(const char *pattern, int64_t frame, const char *input) {
    const char *brace = strchr(pattern, '{');
    if (!brace)
        return pattern;
    const int before = (int)(brace - pattern);
    if (starts_with(brace, FRAME_MARK))
        return pool_format("%.*s%" PRId64 "%s", before, pattern, frame,
                           expand(brace + strlen(FRAME_MARK), frame, input));
    if (starts_with(brace, NAME_MARK))
        return pool_format("%.*s%s%s", before, pattern, path_stem(input),
                           expand(brace + strlen(NAME_MARK), frame, input));
    return pool_format("%.*s%s", before + 1, pattern, expand(brace + 1, frame, input));
}

static target target_at(const char *pattern, const source *leading, int64_t frame) {
    const source_file *input = source_file_of(leading, frame);
    target file = {.path = expand(pattern, frame, input->path),
                   .first_frame = frame,
                   .frames = leading->shape.length[AXIS_T] - frame,
                   .has_frame_axis = leading->shape.has[AXIS_T]};
    if (strstr(pattern, FRAME_MARK)) {
        file.frames = 1;
        file.has_frame_axis = false;
    } else if (strstr(pattern, NAME_MARK)) {
        const int64_t left = input->first_frame + input->seen.shape.length[AXIS_T] - frame;
        file.frames = left < file.frames ? left : file.frames;
        file.has_frame_axis = input->seen.shape.has[AXIS_T];
    }
    return file;
}

bool targets_are_several(const job *loaded, const source *leading) {
    return target_at(loaded->output, leading, 0).frames < leading->shape.length[AXIS_T];
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static parhelion_status list_targets(const char *pattern, const source *leading,
                                     target_list *targets, failure *why) {
    const int64_t frames = leading->shape.length[AXIS_T];
    if (frames > MAX_TARGETS && strstr(pattern, FRAME_MARK))
        return FAIL_JOB(why, "a job writes at most %d files, not %" PRId64, MAX_TARGETS, frames);
    text_list paths = {0};
    int64_t frame = 0;
    do {
        const target file = target_at(pattern, leading, frame);
        targets->items = pool_grow(targets->items, targets->count, sizeof file);
        targets->items[targets->count++] = file;
        text_list_add(&paths, file.path);
        frame += file.frames;
    } while (frame < frames);
    qsort((void *)paths.items, (size_t)paths.count, sizeof *paths.items, compare_paths);
    for (int64_t i = 1; i < paths.count; i++)
        if (strcmp(paths.items[i - 1], paths.items[i]) == 0)
            return FAIL_JOB(why, "two inputs would both give %s; add " FRAME_MARK, paths.items[i]);
    return PARHELION_OK;
}

/* ---- Contents ---- */

static void choose_samples(const job *loaded, const source *units, result_layout *layout) {
    const view *seen = units ? &units->files[0].seen : NULL;
    const parhelion_type stored = seen ? seen->stored.header.type : PARHELION_ABSENT;
    const bool deep = loaded->output_bits == BITS_16 ||
                      (loaded->output_bits == BITS_AUTO && stored == PARHELION_UINT16);
    layout->sample_type = deep ? PARHELION_UINT16 : PARHELION_UINT8;
    if (loaded->output_range.count) {
        layout->black = loaded->output_range.items[0];
        layout->white = loaded->output_range.items[1];
    } else if ((stored == PARHELION_UINT8 || stored == PARHELION_UINT16) && !view_is_scaled(seen)) {
        layout->white = seen->stored.integer_maximum;
    }
}

result_layout target_layout(const target_list *targets, const target *file) {
    result_layout layout = targets->frame;
    if (targets->describe) {
        targets->describe(targets->user, file, &layout);
        return layout;
    }
    for (int i = 0; file->has_frame_axis && i < layout.count; i++) {
        const array_header *frame = &targets->frame.arrays[i];
        array_header *stack = &layout.arrays[i];
        stack->axes++;
        stack->shape[0] = file->frames;
        stack->axis_names[0] = AXIS_LETTERS[AXIS_T];
        memcpy(stack->shape + 1, frame->shape, (size_t)frame->axes * sizeof *frame->shape);
        memcpy(stack->axis_names + 1, frame->axis_names, (size_t)frame->axes + 1);
    }
    return layout;
}

/* ---- Identity ---- */

/* FNV-1a. It guards against mistakes, not against forgery. */
#define EMPTY_HASH 0xcbf29ce484222325

static uint64_t hash_text(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* Like make and rsync, this goes by what the file system says, and reads nothing. */
static uint64_t hash_file(uint64_t hash, const char *path) {
    struct stat facts = {0};
    stat(path, &facts);
    const char *marks =
        pool_format(" %jd %ju %jd.%ld ", (intmax_t)facts.st_size, (uintmax_t)facts.st_ino,
                    (intmax_t)facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
    return hash_text(hash_text(hash, path), marks);
}

static uint64_t hash_input(uint64_t hash, const source *input, const target *file) {
    const source_file *first = source_file_of(input, file->first_frame);
    const source_file *last = source_file_of(input, file->first_frame + file->frames - 1);
    const int64_t skipped = input->shape.has[AXIS_T] ? file->first_frame - first->first_frame : 0;
    for (const source_file *part = first; part <= last; part++) {
        const text_list *others = &part->seen.stored.other_files;
        hash = hash_file(hash, part->path);
        for (int64_t i = 0; i < others->count; i++)
            hash = hash_file(hash, others->items[i]);
    }
    return hash_text(hash, pool_format("%" PRId64 " %" PRId64 " %d ", skipped, file->frames,
                                       file->has_frame_axis));
}

static uint64_t hash_inputs(uint64_t hash, const task_files *files, const target *file) {
    for (int i = 0; i < files->input_count; i++)
        if (files->inputs[i].file_count)
            hash = hash_input(hash, &files->inputs[i], file);
    return hash;
}

/* The part of the identity that all files share. */
static uint64_t hash_job(const job *loaded, const task_files *files) {
    const uint64_t hash = hash_text(EMPTY_HASH, loaded->essential);
    const target all = {.frames = files->leading->shape.length[AXIS_T]};
    return files->joins_frames ? hash_inputs(hash, files, &all) : hash;
}

/* Ranks that differ in any of this would divide the work differently, and wait for each other. */
static uint64_t hash_work(const job *loaded, const task_files *files, int64_t target_count) {
    uint64_t hash = hash_text(EMPTY_HASH, loaded->resolved);
    for (const source *input = files->inputs; input < files->inputs + files->input_count; input++) {
        hash = hash_text(hash, pool_format("%d %d ", input->type, input->has_alpha));
        for (int axis = 0; axis < IMAGE_AXES; axis++)
            hash = hash_text(hash, pool_format("%" PRId64 " ", input->shape.length[axis]));
        for (int64_t i = 0; i < input->file_count; i++)
            hash = hash_text(hash, input->files[i].path);
    }
    return hash + (uint64_t)target_count;
}

static parhelion_status check_same_work(team ranks, uint64_t own, failure *why) {
    uint64_t first = own;
    team_broadcast(ranks, 0, &first, sizeof first);
    return own == first ? PARHELION_OK
                        : FAIL_DATA(why, "its job or its input files are not those of rank 0");
}

/* ---- Files that exist ---- */

typedef struct file_id {
    uint64_t device, inode;
} file_id;

typedef struct id_list {
    int64_t count;
    file_id *items;
} id_list;

static int compare_ids(const void *a, const void *b) {
    return memcmp(a, b, sizeof(file_id));
}

static void add_id(id_list *ids, const char *path) {
    struct stat facts = {0};
    stat(path, &facts);
    ids->items = pool_grow(ids->items, ids->count, sizeof *ids->items);
    ids->items[ids->count++] = (file_id){facts.st_dev, facts.st_ino};
}

/* Sorted. Paths would not do, as a link gives a file another. */
static id_list input_ids(const job *loaded, const task_files *files) {
    id_list ids = {0};
    add_id(&ids, loaded->file ? loaded->file : "");
    for (const source *input = files->inputs; input < files->inputs + files->input_count; input++) {
        for (int64_t i = 0; i < input->file_count; i++) {
            const text_list *others = &input->files[i].seen.stored.other_files;
            add_id(&ids, input->files[i].path);
            for (int64_t j = 0; j < others->count; j++)
                add_id(&ids, others->items[j]);
        }
    }
    qsort(ids.items, (size_t)ids.count, sizeof *ids.items, compare_ids);
    return ids;
}

static parhelion_status check_replaceable(const char *path, id_list inputs, failure *why) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return errno == ENOENT ? PARHELION_OK : FAIL_DATA(why, "%s", strerror(errno));
    const file_id id = {facts.st_dev, facts.st_ino};
    if (bsearch(&id, inputs.items, (size_t)inputs.count, sizeof id, compare_ids))
        return FAIL_JOB(why, "it is an input of this job, and an input is never replaced");
    return S_ISREG(facts.st_mode) ? PARHELION_OK : FAIL_DATA(why, "it exists, and is not a file");
}

static const char *identity_text(uint64_t identity) {
    return pool_format("%016" PRIx64, identity);
}

static bool names_reason(const char *text, parhelion_stop_reason reason) {
    return text && strcmp(text, parhelion_stop_reason_name(reason)) == 0;
}

static parhelion_status check_finished(const task_files *files, const slab_writer *writer,
                                       const target *file, uint64_t identity, failure *why) {
    const char *stored = writer->recall(file->path, SUMMARY_IDENTITY);
    if (!stored || strcmp(stored, identity_text(identity)) != 0)
        return FAIL_DATA(why, "it exists, and is not the result of this job and these inputs; "
                              "overwrite=true replaces it");
    const char *reason = writer->recall(file->path, SUMMARY_STOP_REASON);
    if (!names_reason(reason, PARHELION_CONVERGED) &&
        !(files->may_use_all_steps && names_reason(reason, PARHELION_MAX_ITERATIONS)))
        return FAIL_DATA(why, "it exists, from a run of this job that fell short; overwrite=true "
                              "replaces it");
    return PARHELION_OK;
}

/* What the file system says about a target. */
typedef struct finding {
    uint64_t identity;
    bool finished;
} finding;

static parhelion_status check_target(const job *loaded, const task_files *files,
                                     target_list *targets, const target *file, id_list inputs,
                                     finding *found, failure *why) {
    const result_layout layout = target_layout(targets, file);
    int64_t row_bytes = 0;
    TRY(targets->writer->check(&layout, &row_bytes, why));
    if (row_bytes > targets->writer_row_bytes)
        targets->writer_row_bytes = row_bytes;
    TRY(check_replaceable(file->path, inputs, why));
    struct stat facts;
    found->finished = !loaded->overwrite && lstat(file->path, &facts) == 0;
    if (found->finished)
        return check_finished(files, targets->writer, file, found->identity, why);
    const char *folder = path_folder(file->path);
    if (access(folder, W_OK | X_OK) != 0)
        return FAIL_DATA(why, "cannot write in the folder %s: %s", folder, strerror(errno));
    return PARHELION_OK;
}

static parhelion_status name_targets(const char *pattern, const source *leading,
                                     target_list *targets, failure *why) {
    TRY(writer_for(pattern, &targets->writer, why));
    TRY(check_marks(pattern, why));
    return list_targets(pattern, leading, targets, why);
}

static parhelion_status check_targets(const job *loaded, const task_files *files,
                                      target_list *targets, finding *findings, failure *why) {
    const id_list inputs = input_ids(loaded, files);
    const uint64_t job_hash = hash_job(loaded, files);
    for (int64_t i = 0; i < targets->count; i++) {
        const target *file = &targets->items[i];
        findings[i].identity = hash_inputs(job_hash, files, file);
        TRY_IN(check_target(loaded, files, targets, file, inputs, &findings[i], why), why,
               "output %s", file->path);
    }
    return PARHELION_OK;
}

static void keep_unfinished(target_list *targets, const finding *findings) {
    const int64_t listed = targets->count;
    targets->count = 0;
    for (int64_t i = 0; i < listed; i++) {
        target file = targets->items[i];
        file.identity = identity_text(findings[i].identity);
        *(findings[i].finished ? &targets->finished_frames : &targets->frames) += file.frames;
        if (!findings[i].finished)
            targets->items[targets->count++] = file;
    }
}

parhelion_status targets_plan(const job *loaded, team ranks, const task_files *files,
                              target_list *targets, failure *why) {
    *targets =
        (target_list){.frame = files->frame, .describe = files->describe, .user = files->user};
    choose_samples(loaded, files->units, &targets->frame);
    TRY_IN(team_agree(ranks, name_targets(loaded->output, files->leading, targets, why), why), why,
           "output %s", loaded->output);
    TRY_ALL(ranks, check_same_work(ranks, hash_work(loaded, files, targets->count), why), why);
    const size_t bytes = (size_t)targets->count * sizeof(finding);
    finding *findings = pool_allocate(bytes);
    TRY_ALL(ranks,
            ranks.rank == 0 ? check_targets(loaded, files, targets, findings, why) : PARHELION_OK,
            why);
    team_broadcast(ranks, 0, findings, (int64_t)bytes);
    team_broadcast(ranks, 0, &targets->writer_row_bytes, sizeof targets->writer_row_bytes);
    keep_unfinished(targets, findings);
    return PARHELION_OK;
}
