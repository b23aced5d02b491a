/* Progress on standard error: a bar on a terminal, or a line every few seconds in a log. It is
 * drawn by a thread of its own, so it goes on during a long factorisation. Short jobs show none. */
#ifndef PARHELION_APP_MONITOR_H
#define PARHELION_APP_MONITOR_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "parhelion.h"

/* Starts zeroed. Any thread may report to it, even before it is started. */
typedef struct monitor {
    const char *task;
    int64_t frames;
    /* If not 0, the work is so many fits, whose errors level off: only their steps tell how far it
     * has come. */
    int64_t fits, fits_begun;
    _Atomic int64_t frames_done, iteration;
    _Atomic double residual; /* 0 until there is one */
    _Atomic double solved;   /* how much of the present solve is done, from 0 to 1 */
    _Atomic double first_residual, solve_started;
    double started;
    bool running;
    pthread_t thread;
    sem_t stop;
} monitor;

/* Of a steady clock. */
double seconds_now(void);

void monitor_start(monitor *progress, const char *task, int64_t frames);
/* A parhelion_monitor, whose `user` is the monitor. */
bool monitor_step(void *user, const parhelion_progress *step);
void monitor_frames_done(monitor *progress, int64_t frames);
/* Wipes the bar. Does nothing to a monitor that was not started. */
void monitor_stop(monitor *progress);

#endif
