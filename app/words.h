/* The command line's key=value words. */
#ifndef PARHELION_APP_WORDS_H
#define PARHELION_APP_WORDS_H

#include "app/tree.h"

/* Sets each word's key in the job. `data.window.y=[0,9]` sets a key within a key. */
parhelion_status words_apply(node *job, int count, char *const *words, origin from, failure *why);

#endif
