#include "app/job.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "app/words.h"
#include "io/paths.h"

#define FIELD(name) offsetof(job, name)

const task *const tasks[] = {&image_task, &lsq_task, &ntf_task, &unmix_task, NULL};

const key job_keys[] = {
    {"task", &text_value, FIELD(task_name), .required = true, .meaning = "The task to run."},
    {"output", &path_value, FIELD(output), .required = true, .incidental = true,
     .meaning = "An `.h5` or `.png` file in a folder that exists. `{frame}` in the name writes a "
                "file for each frame, and `{name}` one for each input file."},
    {"overwrite", &flag_value, FIELD(overwrite), "false", .incidental = true,
     .meaning = "Solve again and replace an output that exists. Otherwise a finished output of the "
                "same job ends the run at once, and any other is refused. An input is never "
                "replaced."},
    {"output_range", &range_value, FIELD(output_range),
     .default_note = "the range of 8- or 16-bit data in image; [0, 1] in unmix",
     .meaning = "The values that a PNG output shows as black and white."},
    {"output_bits", &choice_value, FIELD(output_bits), "auto",
     .choices = (const char *const[]){"auto", "8", "16", NULL},
     .meaning = "The depth of a PNG output. `auto` is 16 for unsigned 16-bit data, and else 8."},
    {"device", &choice_value, FIELD(device), "auto",
     .choices = (const char *const[]){"auto", "cpu", "cuda", NULL},
     .meaning = "`auto` takes the GPU if there is one. A GPU that is present but unusable is an "
                "error."},
    {"communicator", &choice_value, FIELD(communicator), "auto", .incidental = true,
     .choices = (const char *const[]){"auto", "nccl", "mpi", NULL},
     .meaning = "What carries halos and sums between ranks. `auto` takes NCCL if each of several "
                "ranks has a GPU of its own."},
    {"precision", &choice_value, FIELD(precision), "auto",
     .choices = (const char *const[]){"auto", "float32", "float64", NULL},
     .meaning =
         "The type of the stored result. `image` and `lsq` always compute in float64, and "
         "store that by default. `ntf` and `unmix` also compute in it, and default to float32."},
    {"compare", &choice_value, FIELD(compare), "none",
     .choices = (const char *const[]){"none", "petsc", NULL},
     .meaning = "Also solve the problem with PETSc, or have it recompute the error of `ntf` or "
                "`unmix`, and report the difference."},
    {"compare_tolerance", &optional_limit_value, FIELD(compare_tolerance),
     .default_note = "1e-5; 1e-3 for float32",
     .meaning = "The relative difference, in the 2-norm, above which the comparison fails."},
    {"petsc_options", &text_value, FIELD(petsc_options),
     .default_note = "CG with hypre; for lsq, that or LSQR",
     .meaning = "PETSc's own options, such as `-pc_type gamg -ksp_rtol 1e-12`."},
    {0},
};

parhelion_status task_find(const char *name, const task **found, failure *why) {
    const char *names = "";
    for (int i = 0; tasks[i]; i++) {
        *found = tasks[i];
        if (strcasecmp(name, tasks[i]->name) == 0)
            return PARHELION_OK;
        names = text_join(names, ", ", tasks[i]->name);
    }
    return FAIL_JOB(why, "unknown task '%.100s'; the tasks are: %s", name, names);
}

static parhelion_status choose_task(const node *root, job *loaded, failure *why) {
    node *named = node_find(root, "task");
    if (named) {
        TRY_IN(task_find(named->text, &loaded->task, why), why, "%s", origin_text(named->from));
        named->text = loaded->task->name;
        return PARHELION_OK;
    }
    for (const node *value = root->first; value; value = value->next)
        if (name_distance(value->key, "task") <= 2)
            return FAIL_JOB(why, "%s: unknown key '%s'; the nearest valid key is 'task'",
                            origin_text(value->from), value->key);
    return FAIL_JOB(why, "%s: the key 'task' is required, as in `task: %s`",
                    origin_text(root->from), tasks[0]->name);
}

static node *without_incidental_keys(const key_set *sets, const node *root) {
    node *essential = node_new(NODE_MAP, root->from);
    for (const key_set *set = sets; set->keys; set++) {
        for (const key *entry = set->keys; entry->name; entry++) {
            const node *value = node_find(root, entry->name);
            if (!value || entry->incidental)
                continue;
            node_append(essential, entry->name, node_new(NODE_SCALAR, root->from));
            node_assign(essential->last, value);
        }
    }
    return essential;
}

static parhelion_status complete(node *root, int count, char *const *words, job *loaded,
                                 failure *why) {
    const origin command_line = {.folder = path_resolve(".")};
    if (!command_line.folder)
        return FAIL_DATA(why, "the working directory: %s", strerror(errno));
    TRY(words_apply(root, count, words, command_line, why));
    TRY(choose_task(root, loaded, why));
    loaded->settings = pool_allocate(loaded->task->settings_bytes);
    const key_set sets[] = {{job_keys, loaded}, {loaded->task->keys, loaded->settings}, {0}};
    TRY(keys_bind(sets, root, why));
    TRY(tree_write(root, &loaded->resolved, why));
    return tree_write(without_incidental_keys(sets, root), &loaded->essential, why);
}

static parhelion_status read_job_file(const char *path, node **root, failure *why) {
    const origin from = {.file = path, .folder = path_resolve(path_folder(path))};
    FILE *stream = from.folder ? fopen(path, "rb") : NULL;
    if (!stream)
        return FAIL_JOB(why, "cannot read the job file %s: %s", path, strerror(errno));
    char *text = pool_allocate(TREE_MAX_BYTES + 1);
    const int64_t bytes = (int64_t)fread(text, 1, TREE_MAX_BYTES + 1, stream);
    const int error = ferror(stream) ? errno : 0;
    fclose(stream);
    if (error)
        return FAIL_JOB(why, "cannot read the job file %s: %s", path, strerror(error));
    if (bytes > TREE_MAX_BYTES)
        return FAIL_JOB(why, "%s: a job file has at most %d bytes", path, TREE_MAX_BYTES);
    TRY(tree_read(text, bytes, from, root, why));
    if ((*root)->kind != NODE_MAP)
        return FAIL_JOB(why, "%s: a job is lines of `key: value`", origin_text((*root)->from));
    return PARHELION_OK;
}

parhelion_status job_from_file(const char *path, int count, char *const *words, job *loaded,
                               failure *why) {
    *loaded = (job){.file = path};
    node *root = NULL;
    TRY(read_job_file(path, &root, why));
    return complete(root, count, words, loaded, why);
}

parhelion_status job_from_task(const task *named, int count, char *const *words, job *loaded,
                               failure *why) {
    *loaded = (job){0};
    node *root = node_new(NODE_MAP, (origin){0});
    node_append(root, "task", node_scalar(named->name, root->from));
    return complete(root, count, words, loaded, why);
}
