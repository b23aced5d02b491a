/* The words KEY=VALUE that end the command line of a spectral timer. A value is a number, or a list
 * of them with commas between. */
#ifndef PARHELION_BENCH_SETTINGS_H
#define PARHELION_BENCH_SETTINGS_H

#include "timer.h"

enum { SETTINGS_MAX_WORDS = 32, SETTINGS_MAX_VALUES = 16 };

typedef struct timer_settings {
    const char *unread[SETTINGS_MAX_WORDS];
    int count;
} timer_settings;

typedef struct setting_list {
    double values[SETTINGS_MAX_VALUES];
    int count;
} setting_list;

/* Takes the words off the command line, and starts the timer with the rest. Fits are long, so by
 * default each is timed once after its warm-up. */
timer_settings settings_start(int argc, char **argv, timer_options *options);
setting_list settings_list(timer_settings *settings, const char *key, double fallback);
double settings_number(timer_settings *settings, const char *key, double fallback);
/* Ends the program if a word was never asked for. */
void settings_refuse_unread(const timer_settings *settings);

#endif
