#include "kernels/keys.h"

#include "kernels/exact_sum.h"

/* ---- Lists ---- */

typedef struct lists {
    uint64_t *keys, *limits;
    int32_t *indices;
    uint64_t number;
    int period;
} lists;

BODY void enumerate_item(const lists *args, int i) {
    args->indices[i] = (int32_t)args->number + (i < args->period ? i : i % args->period);
}

BODY void widen_item(const lists *args, int i) {
    args->keys[i] = (uint64_t)args->indices[i];
}

BODY void narrow_item(const lists *args, int i) {
    args->indices[i] = (int32_t)(args->keys[i] - args->number);
}

BODY void search_item(const lists *args, int i) {
    uint64_t low = 0;
    for (uint64_t high = args->number; low < high;) {
        const uint64_t middle = (low + high) / 2;
        if (args->keys[middle] < args->limits[i])
            low = middle + 1;
        else
            high = middle;
    }
    args->limits[i] = low;
}

LINE_KERNEL(enumerate_item, lists)
LINE_KERNEL(widen_item, lists)
LINE_KERNEL(narrow_item, lists)
LINE_KERNEL(search_item, lists)

// NOLINTBEGIN(readability-non-const-parameter): the kernels write
static void enumerate(ph_queue *queue, int32_t *numbers, int first, int period, int count) {
    const lists args = {NULL, NULL, numbers, (uint64_t)first, period};
    launch_enumerate_item(queue, &args, count);
}

static void widen(ph_queue *queue, uint64_t *keys, const int32_t *indices, int count) {
    const lists args = {keys, NULL, (int32_t *)indices, 0, 0};
    launch_widen_item(queue, &args, count);
}

static void narrow(ph_queue *queue, int32_t *indices, const uint64_t *keys, uint64_t first,
                   int count) {
    const lists args = {(uint64_t *)keys, NULL, indices, first, 0};
    launch_narrow_item(queue, &args, count);
}

static void search(ph_queue *queue, const uint64_t *keys, int count, uint64_t *limits,
                   int limit_count) {
    const lists args = {(uint64_t *)keys, limits, NULL, (uint64_t)count, 0};
    launch_search_item(queue, &args, limit_count);
}
// NOLINTEND(readability-non-const-parameter)

/* ---- Runs ---- */

BODY uint64_t run_of(const ph_runs_args *args, int i) {
    return args->unit == 1 ? args->keys[i] : args->keys[i] / args->unit;
}

BODY bool starts_run(const ph_runs_args *args, int i) {
    return i == 0 || args->keys[i - 1] < run_of(args, i) * args->unit;
}

BODY void mark_run(const ph_runs_args *args, int i) {
    args->lengths[i] = starts_run(args, i);
}

BODY void note_run_end(const ph_runs_args *args, int i) {
    const uint64_t run = run_of(args, i);
    if (i + 1 == args->count || args->keys[i + 1] >= (run + 1) * args->unit)
        args->lengths[run - args->first] = args->ranks ? args->ranks[i + 1] : i + 1;
}

BODY void note_run_start(const ph_runs_args *args, int i) {
    if (starts_run(args, i))
        args->lengths[run_of(args, i) - args->first] -= args->ranks ? args->ranks[i] : i;
}

LINE_KERNEL(mark_run, ph_runs_args)
LINE_KERNEL(note_run_end, ph_runs_args)
LINE_KERNEL(note_run_start, ph_runs_args)

static void mark_runs(ph_queue *queue, const ph_runs_args *args) {
    launch_mark_run(queue, args, args->count);
}

static void measure_runs(ph_queue *queue, const ph_runs_args *args) {
    launch_note_run_end(queue, args, args->count);
    launch_note_run_start(queue, args, args->count);
}

/* ---- Folding ---- */

BODY void count_groups(const ph_fold_args *args, int line) {
    args->starts[line] =
        PH_CEIL_DIVIDE(args->slot_starts[line + 1] - args->slot_starts[line], args->pad);
}

BODY void pad_line(const ph_fold_args *args, int line) {
    const int used = args->slot_starts[line + 1] - args->slot_starts[line];
    for (int slot = args->starts[line] * args->pad + used;
         slot < args->starts[line + 1] * args->pad; slot++)
        args->indices[slot] = (int32_t)args->first_line + line;
}

BODY void place_key(const ph_fold_args *args, int i) {
    const uint64_t key = args->keys[i], place = key / args->parts;
    const uint64_t line = place / args->span - args->first_line;
    const int slot =
        args->starts[line] * args->pad + args->ranks[i + 1] - 1 - args->slot_starts[line];
    if (args->ranks[i + 1] > args->ranks[i])
        args->indices[slot] = (int32_t)(place % args->span);
    args->keys[i] = (uint64_t)slot * args->parts + key % args->parts;
}

LINE_KERNEL(count_groups, ph_fold_args)
LINE_KERNEL(pad_line, ph_fold_args)
LINE_KERNEL(place_key, ph_fold_args)

static void fold(ph_queue *queue, const ph_fold_args *args, int lines, int keys) {
    launch_pad_line(queue, args, lines);
    launch_place_key(queue, args, keys);
}

/* ---- Ghosts ---- */

BODY bool is_ghost(const ph_numbering *numbering, int32_t index) {
    return index < numbering->first || index - numbering->first >= numbering->own;
}

BODY void mark_ghost(const ph_localise_args *args, int i) {
    args->ranks[i] = is_ghost(&args->numbering, args->indices[i]);
}

BODY void list_ghost(const ph_localise_args *args, int i) {
    if (args->ranks[i + 1] > args->ranks[i])
        args->keys[args->ranks[i]] = (uint64_t)args->indices[i];
}

BODY void list_run(const ph_localise_args *args, int i) {
    if (args->ranks[i + 1] > args->ranks[i])
        args->indices[args->ranks[i]] = (int32_t)args->keys[i];
}

BODY void localise(const ph_localise_args *args, int i) {
    const ph_numbering *numbering = &args->numbering;
    const int32_t index = args->indices[i];
    if (!is_ghost(numbering, index)) {
        args->indices[i] = index - numbering->first;
        return;
    }
    int low = 0;
    for (int high = numbering->ghosts - 1; low < high;) {
        const int middle = low + (high - low) / 2;
        if (numbering->ghost_indices[middle] < index)
            low = middle + 1;
        else
            high = middle;
    }
    args->indices[i] = numbering->own + low;
}

LINE_KERNEL(mark_ghost, ph_localise_args)
LINE_KERNEL(list_ghost, ph_localise_args)
LINE_KERNEL(list_run, ph_localise_args)
LINE_KERNEL(localise, ph_localise_args)

/* ---- Sums ---- */

typedef struct summing {
    ph_keyed_sum terms;
    double *out;
} summing;

BODY void sum_slot(const summing *args, int slot) {
    args->out[slot] = ph_slot_sum(&args->terms, slot);
}

/* The first arrival for a target takes all the others too. */
BODY void take_arrivals(const ph_return_args *args, int first, int part) {
    const int32_t target = args->targets[args->order[first]];
    if (first > 0 && args->targets[args->order[first - 1]] == target)
        return;
    double *item = &args->items[(int64_t)target * args->width + part];
    double sum = args->adds ? *item : 0, lost = 0;
    for (int k = first; k < args->count && args->targets[args->order[k]] == target; k++)
        add_exactly(&sum, &lost, args->arrived[(int64_t)args->order[k] * args->width + part]);
    *item = sum;
    if (args->lost)
        args->lost[item - args->items] += lost;
}

typedef struct addition {
    double *to;
    const double *from;
    int64_t width;
} addition;

BODY void add_item(const addition *args, int item, int part) {
    args->to[item * args->width + part] += args->from[item * args->width + part];
}

LINE_KERNEL(sum_slot, summing)
MAP_KERNEL(add_item, addition)
MAP_KERNEL(take_arrivals, ph_return_args)

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes
static void sum(ph_queue *queue, const ph_keyed_sum *terms, double *out, int slots) {
    const summing args = {*terms, out};
    launch_sum_slot(queue, &args, slots);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes
static void add(ph_queue *queue, double *to, const double *from, int count, int width) {
    const addition args = {to, from, width};
    launch_add_item(queue, &args, count, width);
}

static void take_back(ph_queue *queue, const ph_return_args *args) {
    launch_take_arrivals(queue, args, args->count, args->width);
}

PH_TABLE ph_keys_kernels ph_keys_table = {.enumerate = enumerate,
                                          .widen = widen,
                                          .narrow = narrow,
                                          .search = search,
                                          .mark_runs = mark_runs,
                                          .measure_runs = measure_runs,
                                          .count_groups = launch_count_groups,
                                          .fold = fold,
                                          .mark_ghosts = launch_mark_ghost,
                                          .list_ghosts = launch_list_ghost,
                                          .list_runs = launch_list_run,
                                          .localise = launch_localise,
                                          .sum = sum,
                                          .add = add,
                                          .take_back = take_back};
