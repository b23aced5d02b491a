/* Runs items, teams and members forwards or backwards by a seeded coin, so that code which relies
 * on their order gives wrong answers here as it would on a GPU. */
#include "kernels/checking/checking.h"

#include <stdlib.h>
#include <string.h>

/* The scratch memory that every supported GPU gives a team, in doubles. */
enum { MOST_SCRATCH = 64 * 1024 / 8 };

static bool toss(ph_queue *queue) {
    queue->random = queue->random * 6364136223846793005U + 1442695040888963407U;
    return queue->random >> 63;
}

static void complain(ph_queue *queue, const char *mistake) {
    queue->status = PH_FAIL(queue->error, PARHELION_ERROR_INTERNAL, "%s", mistake);
}

void ph_host_ranges(ph_queue *queue, ph_range_job job) {
    const int64_t items = (int64_t)job.height * job.width;
    const bool backwards = job.sums == 0 && toss(queue);
    ph_expose_memory(queue, true);
    ph_start_totals(job.totals, job.sums, job.sums + job.maxes);
    for (int64_t i = 0; i < items; i++) {
        const int64_t item = backwards ? items - 1 - i : i;
        double partial[PH_MOST_TOTALS];
        job.work(job.args, job.width, item, item + 1, partial);
        ph_combine_totals(&job, partial);
    }
    ph_expose_memory(queue, false);
}

void team_barrier(ph_team *team) {
    (void)swapcontext(&team->queue->fibres[team->member].context, &team->queue->scheduler);
}

double team_sum(ph_team *team, double value) {
    fibre *fibres = team->queue->fibres;
    fibres[team->member].term = value;
    team_barrier(team);
    double sum = 0;
    for (int member = 0; member < MEMBERS; member++)
        sum += fibres[member].term;
    team_barrier(team);
    return sum;
}

uint64_t team_largest(ph_team *team, uint64_t key) {
    fibre *fibres = team->queue->fibres;
    fibres[team->member].key = key;
    team_barrier(team);
    for (int member = 0; member < MEMBERS; member++)
        key = PH_MAX(key, fibres[member].key);
    team_barrier(team);
    return key;
}

/* The copy is as late as the contract allows. */
// NOLINTNEXTLINE(readability-non-const-parameter): team_staged() writes there
const double *team_stage(ph_team *team, double *room, const double *from, int count) {
    fibre *self = &team->queue->fibres[team->member];
    if (((uintptr_t)room | (uintptr_t)from) % 16 != 0 || count % 2 != 0 ||
        self->staged_count == MOST_STAGED) {
        complain(team->queue, "a team staged odd addresses or counts, or too many");
        return from;
    }
    self->staged[self->staged_count].room = room;
    self->staged[self->staged_count].from = from;
    self->staged[self->staged_count++].count = count;
    return room;
}

void team_staged(ph_team *team) {
    fibre *self = &team->queue->fibres[team->member];
    for (int copy = 0; copy < self->staged_count; copy++)
        TEAM_FOR (team, i, self->staged[copy].count)
            self->staged[copy].room[i] = self->staged[copy].from[i];
    self->staged_count = 0;
    team_barrier(team);
}

/* makecontext() passes only ints. */
static void run_member(unsigned high, unsigned low) {
    fibre *self = (fibre *)((uintptr_t)high << 32 | low); // NOLINT(performance-no-int-to-ptr)
    const ph_queue *queue = self->team.queue;
    queue->work(&self->team, queue->args, queue->item, queue->part);
    self->finished = true;
}

static void start_member(ph_queue *queue, int member, double *scratch) {
    fibre *self = &queue->fibres[member];
    self->team.scratch = scratch;
    self->team.member = member;
    self->team.queue = queue;
    self->finished = false;
    self->staged_count = 0;
    (void)getcontext(&self->context);
    self->context.uc_stack = (stack_t){.ss_sp = self->stack, .ss_size = sizeof self->stack};
    self->context.uc_link = &queue->scheduler;
    makecontext(&self->context, (void (*)(void))run_member, 2, (unsigned)((uintptr_t)self >> 32),
                (unsigned)(uintptr_t)self);
}

/* Runs each member to its next barrier or its end. Returns how many ended. */
static int run_to_barrier(ph_queue *queue) {
    const bool backwards = toss(queue);
    int finished = 0;
    for (int i = 0; i < MEMBERS; i++) {
        fibre *next = &queue->fibres[backwards ? MEMBERS - 1 - i : i];
        (void)swapcontext(&queue->scheduler, &next->context);
        finished += next->finished;
    }
    return finished;
}

static void run_team(ph_queue *queue, double *scratch, int size) {
    for (int i = 0; i < size; i++)
        scratch[i] = NAN;
    for (int member = 0; member < MEMBERS; member++)
        start_member(queue, member, scratch);
    int finished = 0;
    while (finished == 0)
        finished = run_to_barrier(queue);
    if (finished < MEMBERS)
        complain(queue, "some members of a team returned while others waited at a barrier");
}

void ph_host_teams(ph_queue *queue, ph_team_work *work, const void *args, ph_teams teams) {
    const int count = teams.items * teams.parts;
    double *scratch = malloc(sizeof(double) * (size_t)teams.scratch);
    if (!scratch || count <= 0 || teams.scratch > MOST_SCRATCH) {
        complain(queue, "a launch has no teams, or needs too much scratch memory");
        free(scratch);
        return;
    }
    const bool backwards = toss(queue);
    queue->work = work;
    queue->args = args;
    ph_expose_memory(queue, true);
    for (int i = 0; i < count; i++) {
        const int index = backwards ? count - 1 - i : i;
        queue->item = index / teams.parts;
        queue->part = index % teams.parts;
        run_team(queue, scratch, teams.scratch);
    }
    ph_expose_memory(queue, false);
    free(scratch);
}
