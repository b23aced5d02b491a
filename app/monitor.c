#include "app/monitor.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { BAR_MILLISECONDS = 500, LOG_MILLISECONDS = 3000, BAR_WIDTH = 16, LINE_BYTES = 200 };

#define WIPE_LINE "\r\033[K"

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Negative until there is something to go by: whole frames, or else the first frame's steps. */
static double seconds_left(const monitor *progress, int64_t done, double solved, double now) {
    const double elapsed = now - progress->started, to_do = (double)(progress->frames - done);
    if (done > 0)
        return elapsed * to_do / (double)done;
    if (solved <= 0)
        return -1;
    const double of_frame = (now - progress->solve_started) * (1 - solved) / solved;
    return of_frame + (to_do - 1) * (elapsed + of_frame);
}

static void describe(const monitor *progress, bool with_bar, FILE *line) {
    const int64_t done = progress->frames_done, frames = progress->frames;
    const double now = seconds_now(), residual = progress->residual, solved = progress->solved;
    const double left = seconds_left(progress, done, solved, now);
    fprintf(line, "%s: ", progress->task);
    if (with_bar) {
        const int filled = (int)(BAR_WIDTH * fmax((double)done, solved) / (double)frames);
        fprintf(line, "[%-*.*s] ", BAR_WIDTH, filled, "################");
    }
    if (frames > 1)
        fprintf(line, "%" PRId64 "/%" PRId64 " frames, ", done, frames);
    fprintf(line, "%.0f s", now - progress->started);
    if (left >= 0)
        fprintf(line, ", %.0f s left", left);
    if (residual != 0)
        fprintf(line, progress->fits ? ", error %.5g" : ", residual %.1e", residual);
    if (progress->iteration > 0)
        fprintf(line, " at step %" PRId64, (int64_t)progress->iteration);
}

static void show(const monitor *progress, bool on_terminal) {
    char text[LINE_BYTES] = "";
    FILE *line = fmemopen(text, sizeof text - 1, "w");
    if (!line)
        return;
    describe(progress, on_terminal, line);
    fclose(line);
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    if (on_terminal) /* a line that wraps could not be wiped */
        fprintf(stderr, WIPE_LINE "%.*s", window.ws_col ? window.ws_col - 1 : LINE_BYTES, text);
    else
        fprintf(stderr, "%s\n", text);
}

/* False once the monitor is told to stop. */
static bool wait_for(monitor *progress, long milliseconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    const long nanoseconds = until.tv_nsec + milliseconds * 1000000;
    until.tv_sec += nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    return sem_timedwait(&progress->stop, &until) != 0 && (errno == ETIMEDOUT || errno == EINTR);
}

static void *tick(void *user) {
    monitor *progress = user;
    const bool on_terminal = isatty(STDERR_FILENO);
    bool shown = false;
    while (wait_for(progress, on_terminal ? BAR_MILLISECONDS : LOG_MILLISECONDS)) {
        show(progress, on_terminal);
        shown = true;
    }
    if (shown && on_terminal)
        fputs(WIPE_LINE, stderr);
    return NULL;
}

void monitor_start(monitor *progress, const char *task, int64_t frames) {
    progress->task = task;
    progress->frames = frames;
    progress->started = seconds_now();
    sem_init(&progress->stop, false, 0);
    progress->running = pthread_create(&progress->thread, NULL, tick, progress) == 0;
}

/* The residual falls by a steady factor, until it meets the tolerance or the steps run out. */
static double part_solved(const parhelion_progress *step, double first_residual) {
    const double of_digits =
        log(first_residual / step->residual) / log(first_residual / step->tolerance);
    return fmin(fmax(of_digits, (double)step->iteration / (double)step->max_iterations), 1);
}

static double part_fitted(const monitor *progress, const parhelion_progress *step) {
    const double of_fit = (double)step->iteration / (double)step->max_iterations;
    return fmin(((double)progress->fits_begun - 1 + of_fit) / (double)progress->fits, 1);
}

bool monitor_step(void *user, const parhelion_progress *step) {
    monitor *progress = user;
    const bool begins = step->iteration == 0;
    progress->fits_begun += begins && progress->fits;
    if (begins && progress->fits_begun <= 1) {
        progress->first_residual = step->residual;
        progress->solve_started = seconds_now();
    }
    if (progress->fits)
        progress->solved = part_fitted(progress, step);
    else
        progress->solved = begins ? 0 : part_solved(step, progress->first_residual);
    progress->iteration = step->iteration;
    progress->residual = step->residual;
    return true;
}

void monitor_frames_done(monitor *progress, int64_t frames) {
    progress->frames_done += frames;
}

void monitor_stop(monitor *progress) {
    if (!progress->running)
        return;
    sem_post(&progress->stop);
    pthread_join(progress->thread, NULL);
    sem_destroy(&progress->stop);
    progress->running = false;
}
