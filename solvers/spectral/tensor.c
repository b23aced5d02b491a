/* Rows travel in chunks through two pinned buffers, so that one is read while the other is copied
 * and converted. */
#include "solvers/spectral/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Of a chunk as reals. Streaming sums a block's results into large arrays, so it wants long ones.
 */
enum { LOADED_BYTES = 32 << 20, STREAMED_BYTES = 256 << 20 };

static int64_t row_bytes(const ph_tensor *t) {
    return (int64_t)t->row_pixels * t->bands * ph_real_size(t->single);
}

static int64_t stored_row_bytes(const ph_tensor *t) {
    return (int64_t)t->row_pixels * t->bands * parhelion_type_size(t->layout.array.type);
}

static parhelion_status check_layout(ph_error *error, const char *name,
                                     const parhelion_tensor *layout, parhelion_type precision) {
    if (precision != PARHELION_FLOAT32 && precision != PARHELION_FLOAT64)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "precision must be float32 or float64");
    return ph_check_tensor(error, name, layout);
}

parhelion_status ph_tensor_create(ph_tensor *t, ph_workshop *w, const char *name,
                                  const parhelion_tensor *layout, parhelion_type precision) {
    const parhelion_array *array = &layout->array;
    *t = (ph_tensor){.w = w,
                     .name = name,
                     .single = precision == PARHELION_FLOAT32,
                     .axes = array->axes,
                     .row_pixels = 1,
                     .layout = *layout,
                     .pool = {.context = w->context, .own_memory = w->backend->own_memory}};
    PH_TRY(
        ph_partition_agree(&w->ranks, check_layout(&w->context->error, name, layout, precision)));
    double common[PARHELION_MAX_AXES] = {precision};
    for (int axis = 0; axis < t->axes; axis++) {
        t->bands = t->shape[axis] = (int32_t)array->shape[axis];
        t->row_pixels *= axis > 0 && axis + 1 < t->axes ? t->shape[axis] : 1;
        common[axis] = axis > 0 ? t->shape[axis] : common[0];
    }
    t->pixels = t->shape[0] * t->row_pixels;
    PH_TRY(ph_partition_same(
        &w->ranks, common, PARHELION_MAX_AXES,
        "ranks that share a tensor must agree on its precision, and on all but its first axis"));
    PH_TRY(ph_partition_create(w->context, w->ranks.ranks > 1, &t->rows));
    PH_TRY(ph_partition_deal(&t->rows, PARHELION_OK, t->shape[0]));
    if (ph_partition_total(&t->rows) == 0)
        return PH_FAIL(&w->context->error, PARHELION_ERROR_DATA, "%s is empty: it has no rows",
                       name);
    t->mask_stage = ph_stage_for(&w->pool, &layout->mask);
    t->news = ph_arena_take(&w->host, 1, sizeof *t->news);
    PH_KEEP(w, t->device_news, 1);
    return ph_ready(w);
}

void ph_tensor_destroy(ph_tensor *t) {
    ph_pool_release(&t->pool);
    ph_partition_destroy(&t->rows);
}

/* ---- Memory ---- */

static int32_t rows_in(const ph_tensor *t, int64_t bytes) {
    return (int32_t)PH_MIN(t->shape[0], PH_MAX(1, bytes / row_bytes(t)));
}

static void divide_rows(ph_tensor *t) {
    const int64_t free_bytes =
        ph_bytes_free(t->w->context, PARHELION_DEVICE) / 16 * 15 - t->spare_bytes;
    t->chunk_rows = rows_in(t, PH_MIN(LOADED_BYTES, free_bytes / 8));
    int64_t room = free_bytes - 3 * t->chunk_rows * stored_row_bytes(t);
    room = t->most_bytes > 0 ? PH_MIN(room, t->most_bytes) : room;
    t->resident_rows = t->shape[0];
    if (t->shape[0] * row_bytes(t) <= room)
        return;
    t->chunk_rows = rows_in(t, PH_MIN(STREAMED_BYTES, room / 8));
    room -= t->chunk_rows * (row_bytes(t) + 3 * stored_row_bytes(t));
    t->resident_rows = (int32_t)PH_MAX(0, room / row_bytes(t));
}

static parhelion_status make_room(ph_tensor *t) {
    if (t->has_room)
        return PARHELION_OK;
    ph_pool *pool = &t->pool;
    ph_pool_release(pool);
    pool->status = PARHELION_OK;
    divide_rows(t);
    const int64_t streamed_rows = t->shape[0] - t->resident_rows;
    t->resident = ph_pool_take(pool, PARHELION_DEVICE, t->resident_rows, row_bytes(t));
    t->stream =
        ph_pool_take(pool, PARHELION_DEVICE, streamed_rows ? t->chunk_rows : 0, row_bytes(t));
    t->cache = NULL;
    if (!ph_tensor_is_near(t)) {
        t->stored = ph_pool_take(pool, PARHELION_DEVICE, pool->own_memory ? t->chunk_rows : 0,
                                 stored_row_bytes(t));
        for (int slot = 0; slot < 2; slot++)
            t->pinned[slot] =
                ph_pool_take(pool, PARHELION_HOST, t->chunk_rows, stored_row_bytes(t));
        const int64_t cache_bytes = streamed_rows * stored_row_bytes(t);
        if (pool->own_memory && cache_bytes > 0 &&
            cache_bytes < ph_bytes_free(t->w->context, PARHELION_HOST) / 4 * 3)
            t->cache = ph_pool_take(pool, PARHELION_HOST, cache_bytes, 1);
    }
    t->has_room = pool->status == PARHELION_OK;
    return pool->status;
}

/* ---- Moving rows ---- */

static char *cached(const ph_tensor *t, int64_t row) {
    return t->cache && row >= t->resident_rows
               ? t->cache + (row - t->resident_rows) * stored_row_bytes(t)
               : NULL;
}

/* `*stored` gets where the rows are in host memory, or NULL if the device can read them in place.
 */
static parhelion_status read_rows(ph_tensor *t, parhelion_range rows, const char **stored) {
    *stored = NULL;
    if (ph_tensor_is_near(t))
        return PARHELION_OK;
    t->slot ^= 1;
    char *place = cached(t, rows.first) ? cached(t, rows.first) : t->pinned[t->slot];
    *stored = place;
    return ph_read_rows(t, rows, place);
}

static void send_rows(const ph_tensor *t, parhelion_range rows, const char *stored, void *out) {
    const ph_workshop *w = t->w;
    if (stored && w->backend->own_memory) {
        w->backend->copy(w->queue, t->stored, stored, rows.count * stored_row_bytes(t));
        stored = t->stored;
    }
    ph_convert_rows(t, rows, stored, out);
}

static parhelion_status explain_fault(const ph_tensor *t, int64_t first_row) {
    int64_t element = (int64_t)~t->news->fault, indices[PARHELION_MAX_AXES];
    for (int axis = t->axes - 1; axis > 0; element /= t->shape[axis--])
        indices[axis] = element % t->shape[axis];
    indices[0] = t->rows.firsts[t->rows.rank] + first_row + element;
    char position[24 * PARHELION_MAX_AXES];
    size_t length = 0;
    for (int axis = 0; axis < t->axes; axis++)
        length += (size_t)snprintf(position + length, sizeof position - length, "%s%" PRId64,
                                   axis ? ", " : "", indices[axis]);
    return PH_FAIL(&t->w->context->error, PARHELION_ERROR_DATA, "%s[%s] is %s", t->name, position,
                   isinf(t->news->totals.largest) ? "infinite"
                   : t->single                    ? "beyond 1e30: use precision float64"
                                                  : "beyond 1e150");
}

static parhelion_status count_rows(ph_tensor *t, int64_t first_row) {
    PH_TRY(ph_copy_now(t->w->context, t->news, t->device_news, sizeof *t->news));
    t->totals.squares += t->news->totals.squares;
    t->totals.missing += t->news->totals.missing;
    t->totals.largest = fmax(t->totals.largest, t->news->totals.largest);
    return t->news->fault ? explain_fault(t, first_row) : PARHELION_OK;
}

static parhelion_status take_rows(ph_tensor *t) {
    t->totals = (ph_tensor_totals){0};
    if (t->borrowed) {
        ph_convert_rows(t, (parhelion_range){0, t->shape[0]}, NULL, NULL);
        return count_rows(t, 0);
    }
    PH_TRY(make_room(t));
    parhelion_range last = {0, 0};
    for (int64_t first = 0; first < t->shape[0]; first += last.count) {
        const bool stays = first < t->resident_rows;
        const int64_t left = (stays ? t->resident_rows : t->shape[0]) - first;
        const parhelion_range rows = {first,
                                      ph_tensor_is_near(t) ? left : PH_MIN(t->chunk_rows, left)};
        const char *stored = NULL;
        PH_TRY(read_rows(t, rows, &stored));
        if (last.count > 0)
            PH_TRY(count_rows(t, last.first));
        send_rows(t, rows, stored, stays ? (char *)t->resident + first * row_bytes(t) : NULL);
        last = rows;
    }
    return last.count > 0 ? count_rows(t, last.first) : PARHELION_OK;
}

static parhelion_status total_up(ph_tensor *t, parhelion_status status) {
    const int64_t streamed_rows = t->borrowed ? 0 : t->shape[0] - t->resident_rows;
    double totals[] = {t->totals.squares, t->totals.missing,
                       (double)(streamed_rows * stored_row_bytes(t)), t->totals.largest};
    PH_TRY(ph_partition_total_up(&t->w->ranks, status, totals, 4, 1 << 3));
    t->totals = (ph_tensor_totals){totals[0], totals[1], totals[3]};
    t->streamed_bytes = (int64_t)totals[2];
    return PARHELION_OK;
}

static parhelion_status take_source(ph_tensor *t, const parhelion_tensor *source) {
    const ph_workshop *w = t->w;
    ph_error *error = &w->context->error;
    parhelion_array array = source->array;
    array.data = source->read ? t : array.data;
    PH_TRY(ph_check_against_layout(error, t->name, &array, &t->layout.array));
    PH_TRY(ph_check_against_layout(error, "mask", &source->mask, &t->layout.mask));
    if (!isfinite(source->scale) || !isfinite(source->offset))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "the scale and offset of %s must be finite",
                       t->name);
    t->has_room &= !source->read == !t->source.read;
    t->source = *source;
    t->status = PARHELION_OK;
    t->borrowed = t->shape[0] > 0 && ph_tensor_is_near(t) && ph_is_row_major(&array) &&
                  array.type == (t->single ? PARHELION_FLOAT32 : PARHELION_FLOAT64) &&
                  (source->scale == 0 || source->scale == 1) && source->offset == 0 &&
                  !source->has_nodata && !ph_given(&source->mask);
    ph_stage_in(w->context, &t->mask_stage, &source->mask);
    w->backend->fill(w->queue, t->device_news, 0, sizeof *t->device_news);
    return take_rows(t);
}

parhelion_status ph_tensor_load(ph_tensor *t, const parhelion_tensor *source) {
    ph_error *error = &t->w->context->error;
    PH_TRY(total_up(t, take_source(t, source)));
    if (t->totals.missing == ph_tensor_entries(t))
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "nothing is left of %s: every entry is NaN, no-data or masked", t->name);
    if (t->totals.largest > 0 && t->totals.largest < (t->single ? 1e-25 : 1e-140))
        return PH_FAIL(error, PARHELION_ERROR_DATA, "%s reaches only %g, which is too small for %s",
                       t->name, t->totals.largest,
                       t->single ? "float32: use precision float64" : "float64: scale it");
    return PARHELION_OK;
}

parhelion_status ph_tensor_own(ph_tensor *t) {
    const ph_tensor_totals totals = t->totals;
    const bool copies = t->borrowed;
    t->borrowed = false;
    PH_TRY(total_up(t, copies ? take_rows(t) : PARHELION_OK));
    t->totals = totals;
    return PARHELION_OK;
}

/* ---- Blocks ---- */

int ph_tensor_blocks(const ph_tensor *t) {
    if (t->borrowed || t->shape[0] == 0)
        return t->borrowed;
    return (t->resident_rows > 0) + PH_CEIL_DIVIDE(t->shape[0] - t->resident_rows, t->chunk_rows);
}

int ph_tensor_block_of(const ph_tensor *t, int32_t pixel) {
    const int32_t beyond = pixel / t->row_pixels - t->resident_rows;
    return t->borrowed || beyond < 0 ? 0 : (t->resident_rows > 0) + beyond / t->chunk_rows;
}

/* The wait frees the other pinned buffer. */
static parhelion_status stream_rows(ph_tensor *t, parhelion_range rows) {
    const char *stored = cached(t, rows.first);
    if (!stored && !ph_tensor_is_near(t)) {
        PH_TRY(read_rows(t, rows, &stored));
        PH_TRY(ph_wait(t->w->context));
    }
    send_rows(t, rows, stored, t->stream);
    return PARHELION_OK;
}

ph_tensor_block ph_tensor_fetch(ph_tensor *t, int index) {
    if (t->borrowed)
        return (ph_tensor_block){t->source.array.data, 0, t->shape[0], 0, t->pixels, false};
    if (index == 0 && t->resident_rows > 0)
        return (ph_tensor_block){
            t->resident, 0, t->resident_rows, 0, t->resident_rows * t->row_pixels, false};
    const int32_t first = t->resident_rows + (index - (t->resident_rows > 0)) * t->chunk_rows;
    const int32_t rows = PH_MIN(t->chunk_rows, t->shape[0] - first);
    if (t->status == PARHELION_OK)
        t->status = stream_rows(t, (parhelion_range){first, rows});
    return (ph_tensor_block){t->stream, first, rows, first * t->row_pixels, rows * t->row_pixels,
                             true};
}
