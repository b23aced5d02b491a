#include "app/signals.h"

#include <signal.h>
#include <stddef.h>

#include "io/temporary.h"

/* Ends the program at once, since a factorisation has no steps to stop between. Dying of the
 * signal, and not exiting, lets a shell's loop stop too. */
static void clean_up_and_die(int number) {
    temporary_discard();
    signal(number, SIG_DFL);
    raise(number);
}

void signals_install(void) {
    const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};
    const struct sigaction action = {.sa_handler = clean_up_and_die};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction before;
        sigaction(fatal[i], NULL, &before);
        const bool under_nohup = fatal[i] == SIGHUP && before.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(fatal[i], &action, NULL);
    }
    /* These become errors of the write that causes them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}
