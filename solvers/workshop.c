#include "solvers/workshop.h"

#include "core/move.h"

#include <inttypes.h>

enum { FIRST_DEVICE_BYTES = 1 << 20, FIRST_HOST_BYTES = 32 << 10 };

parhelion_status ph_workshop_open(ph_workshop *w, parhelion_context *context, bool shared) {
    *w = (ph_workshop){.context = context,
                       .backend = context->backend,
                       .queue = context->queue,
                       .pool = {.context = context, .own_memory = context->backend->own_memory}};
    w->kept = ph_arena_from(&w->pool, PARHELION_DEVICE, FIRST_DEVICE_BYTES);
    w->scratch = ph_arena_from(&w->pool, PARHELION_DEVICE, FIRST_DEVICE_BYTES);
    w->host = ph_arena_from(&w->pool, PARHELION_HOST, FIRST_HOST_BYTES);
    PH_TRY(ph_partition_create(context, shared, &w->ranks));
    return ph_ready(w);
}

void ph_workshop_tidy(ph_workshop *w) {
    ph_arena_release(&w->scratch);
}

void ph_workshop_close(ph_workshop *w) {
    ph_arena_release(&w->kept);
    ph_arena_release(&w->scratch);
    ph_arena_release(&w->host);
    ph_pool_release(&w->pool);
    ph_partition_destroy(&w->ranks);
}

static parhelion_status memory_status(const ph_workshop *w) {
    PH_TRY(w->pool.status);
    PH_TRY(w->kept.extra.status);
    PH_TRY(w->scratch.extra.status);
    return w->host.extra.status;
}

parhelion_status ph_ready(ph_workshop *w) {
    return ph_partition_agree(&w->ranks, memory_status(w));
}

parhelion_status ph_check_count(ph_workshop *w, int64_t count, const char *things) {
    return ph_partition_agree(&w->ranks, count <= PARHELION_LSQ_LIMIT
                                             ? PARHELION_OK
                                             : PH_FAIL(&w->context->error, PARHELION_ERROR_MEMORY,
                                                       "a rank would hold %" PRId64
                                                       " %s, and the limit is %d: use more ranks",
                                                       count, things, PARHELION_LSQ_LIMIT));
}

parhelion_status ph_fetch(ph_workshop *w, void *to, const void *from, int64_t bytes) {
    return ph_partition_agree(&w->ranks, ph_copy_now(w->context, to, from, bytes));
}

parhelion_status ph_fetch_totals(ph_workshop *w, double *totals, const double *from, int count,
                                 uint64_t largest) {
    const parhelion_status status =
        ph_copy_now(w->context, totals, from, count * (int64_t)sizeof *totals);
    return ph_partition_total_up(&w->ranks, status, totals, count, largest);
}

parhelion_status ph_scan_lengths(ph_workshop *w, int32_t *lengths, int32_t count, int32_t *total) {
    const ph_arena_mark mark = ph_arena_here(&w->scratch);
    void *work = ph_arena_take(&w->scratch, ph_scan_work_bytes(count), 1);
    PH_TRY(ph_ready(w));
    w->backend->move->scan(w->queue, lengths, count, work);
    ph_arena_rewind(&w->scratch, mark);
    return total ? ph_fetch(w, total, lengths + count, sizeof *total) : PARHELION_OK;
}

parhelion_status ph_sort_keys(ph_workshop *w, uint64_t *keys, int32_t *order, int32_t count,
                              uint64_t highest) {
    const ph_arena_mark mark = ph_arena_here(&w->scratch);
    void *work = ph_arena_take(&w->scratch, ph_sort_work_bytes(count), 1);
    PH_TRY(ph_ready(w));
    if (count > 1)
        w->backend->move->sort(w->queue, keys, order, count, 64 - __builtin_clzll(highest | 1),
                               work);
    ph_arena_rewind(&w->scratch, mark);
    return PARHELION_OK;
}

parhelion_status ph_find_starts(ph_workshop *w, ph_runs_args runs, int32_t run_count) {
    w->backend->fill(w->queue, runs.lengths, 0, (run_count + 1) * (int64_t)sizeof *runs.lengths);
    w->backend->keys->measure_runs(w->queue, &runs);
    return ph_scan_lengths(w, runs.lengths, run_count, NULL);
}
