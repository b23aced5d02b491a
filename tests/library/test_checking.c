/* The checking back end must catch the mistakes that it exists for. */
#include "core/context.h"
#include "shapes.h"
#include "support.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TEAMS = 8, LENGTH = 10 };

typedef struct reversal {
    bool waits, one_returns;
    double *result;
} reversal;

BODY void reverse(ph_team *team, const reversal *args, int item, int part) {
    (void)part;
    TEAM_FOR (team, i, LENGTH)
        team->scratch[i] = i;
    if (args->one_returns && team->member == 0)
        return;
    if (args->waits)
        team_barrier(team);
    TEAM_FOR (team, i, LENGTH)
        args->result[item * LENGTH + i] = team->scratch[LENGTH - 1 - i];
}

TEAM_KERNEL(reverse, reversal, 32)

static int wrong_values(reversal args) {
    args.result = doubles((int64_t)TEAMS * LENGTH);
    launch_reverse(context->queue, &args, ph_teams_of(TEAMS, 1, LENGTH, 0));
    int wrong = 0;
    for (int i = 0; i < TEAMS * LENGTH; i++)
        wrong += args.result[i] != LENGTH - 1 - i % LENGTH;
    return wrong;
}

static void a_missing_barrier_shows(void **state) {
    (void)state;
    assert_int_equal(wrong_values((reversal){.waits = true}), 0);
    assert_true(wrong_values((reversal){.waits = false}) > 0);
}

static void a_barrier_that_some_skip_is_an_error(void **state) {
    (void)state;
    (void)wrong_values((reversal){.waits = true, .one_returns = true});
    assert_refused(context->backend->wait(context->queue), PARHELION_ERROR_INTERNAL, "barrier");
}

static void the_host_cannot_read_device_memory(void **state) {
    (void)state;
    void *memory = NULL;
    assert_ok(parhelion_allocate(context, PARHELION_DEVICE, 8, &memory));
    const pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGSEGV, SIG_DFL);
        _exit(*(volatile char *)memory);
    }
    int ending = 0;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGSEGV);
    parhelion_free(context, PARHELION_DEVICE, memory);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_missing_barrier_shows),
                                       cmocka_unit_test(a_barrier_that_some_skip_is_an_error),
                                       cmocka_unit_test(the_host_cannot_read_device_memory)};
    return run_on_device(argc, argv, tests, COUNT(tests));
}
