/* The CPU back end: a launch runs at once, on OpenMP's threads. */
#include "kernels/tables.h"
#include "shapes.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

enum {
    SCRATCH = PRODUCT_SCRATCH(WIDE_TILE),
    RANGES = 256, /* whatever the number of threads, so that sums do not depend on it */
    NUMBERS_IN_RANGE = 32768,
    NUMBERS_IN_ITEM = 64,
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20
};

struct ph_queue {
    int threads, blas_threads;
    int64_t numbers_in_item;
    double *scratch;
    double partial[RANGES][PH_MOST_TOTALS];
};

/* Absent with another BLAS, which must then stay on one thread inside OpenMP by itself. */
extern int openblas_get_parallel(void) __attribute__((weak, visibility("default")));
extern int openblas_get_num_threads(void) __attribute__((weak, visibility("default")));
extern void openblas_set_num_threads(int) __attribute__((weak, visibility("default")));

static void enter(ph_queue *queue) {
    const bool has_own_threads = openblas_get_parallel && openblas_get_parallel() == 1;
    queue->blas_threads = has_own_threads ? openblas_get_num_threads() : 1;
    if (queue->blas_threads > 1)
        openblas_set_num_threads(1);
}

static void leave(ph_queue *queue) {
    if (queue->blas_threads > 1)
        openblas_set_num_threads(queue->blas_threads);
}

int ph_cpu_threads(const ph_queue *queue) {
    return queue->threads;
}

static void weigh_items(ph_queue *queue, int64_t numbers) {
    queue->numbers_in_item = numbers > 0 ? numbers : NUMBERS_IN_ITEM;
}

void ph_host_ranges(ph_queue *queue, ph_range_job job) {
    const int64_t items = (int64_t)job.height * job.width;
    const int ranges = (int)PH_MIN(
        PH_MIN(RANGES, items), PH_CEIL_DIVIDE(items * queue->numbers_in_item, NUMBERS_IN_RANGE));
#pragma omp parallel for num_threads(queue->threads) if (ranges > 1) schedule(dynamic)
    for (int range = 0; range < ranges; range++)
        job.work(job.args, job.width, items * range / ranges, items * (range + 1) / ranges,
                 queue->partial[range]);
    ph_start_totals(job.totals, job.sums, job.sums + job.maxes);
    for (int range = 0; range < ranges; range++)
        ph_combine_totals(&job, queue->partial[range]);
}

/* Weights between distant pixels decay into the subnormals, which x86 takes 100 cycles to handle.
 * Returns the earlier mode. */
static unsigned swap_subnormal_mode(bool flush, unsigned otherwise) {
#ifdef __x86_64__
    const unsigned earlier = _mm_getcsr();
    _mm_setcsr(flush ? earlier | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON : otherwise);
    return earlier;
#else
    return flush ? 0 : otherwise;
#endif
}

void ph_host_teams(ph_queue *queue, ph_team_work *work, const void *args, ph_teams teams) {
    const int64_t count = (int64_t)teams.items * teams.parts;
#pragma omp parallel num_threads(queue->threads) if (count > 1)
    {
        ph_team team = {.scratch = queue->scratch + (ptrdiff_t)SCRATCH * omp_get_thread_num()};
        const unsigned mode = swap_subnormal_mode(true, 0);
#pragma omp for schedule(dynamic, 1 + count / 16 / queue->threads) nowait
        for (int64_t i = 0; i < count; i++)
            work(&team, args, (int)(i / teams.parts), (int)(i % teams.parts));
        (void)swap_subnormal_mode(false, mode);
    }
}

static void *allocate(ph_queue *queue, parhelion_space space, int64_t bytes) {
    (void)queue, (void)space;
    void *memory = NULL;
    if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, (size_t)bytes) != 0)
        return NULL;
    if (bytes >= HUGE_PAGE)
        (void)madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
    return memory;
}

static void release(ph_queue *queue, parhelion_space space, void *memory) {
    (void)queue, (void)space;
    free(memory);
}

/* OpenMP's own default is the size of the affinity mask, as if no other rank ran there. */
static int default_threads(ph_seat seat) {
    const char *asked = getenv("OMP_NUM_THREADS");
    const int threads = omp_get_max_threads() / (asked && *asked ? 1 : seat.core_sharers);
    return PH_MAX(1, threads);
}

static parhelion_status open_queue(const parhelion_context_options *options, ph_seat seat,
                                   ph_error *error, char hardware[PH_HARDWARE_NAME_SIZE],
                                   ph_queue **result) {
    const int threads = options->threads > 0 ? options->threads : default_threads(seat);
    ph_queue *queue = malloc(sizeof *queue);
    double *scratch = aligned_alloc(CACHE_LINE, sizeof(double) * SCRATCH * (size_t)threads);
    if (!queue || !scratch) {
        free(queue);
        free(scratch);
        return PH_FAIL(error, PARHELION_ERROR_MEMORY, "not enough memory for %d threads", threads);
    }
    queue->threads = threads;
    queue->scratch = scratch;
    weigh_items(queue, 0);
    (void)snprintf(hardware, PH_HARDWARE_NAME_SIZE, "%d CPU thread%s", threads,
                   threads == 1 ? "" : "s");
    *result = queue;
    return PARHELION_OK;
}

static void close_queue(ph_queue *queue) {
    free(queue->scratch);
    free(queue);
}

static void copy(ph_queue *queue, void *to, const void *from, int64_t bytes) {
    (void)queue;
    if (bytes > 0)
        memmove(to, from, (size_t)bytes);
}

static void fill(ph_queue *queue, void *memory, int byte, int64_t bytes) {
    (void)queue;
    memset(memory, byte, (size_t)bytes);
}

static void order(ph_queue *earlier, ph_queue *later) {
    (void)earlier, (void)later;
}

static parhelion_status wait_for(ph_queue *queue) {
    (void)queue;
    return PARHELION_OK;
}

const ph_backend ph_cpu_backend = {.version = PH_VERSION,
                                   .own_memory = false,
                                   .open = open_queue,
                                   .close = close_queue,
                                   .enter = enter,
                                   .leave = leave,
                                   .allocate = allocate,
                                   .release = release,
                                   .copy = copy,
                                   .fill = fill,
                                   .weigh_items = weigh_items,
                                   .order = order,
                                   .wait = wait_for,
                                   PH_KERNEL_TABLES};
