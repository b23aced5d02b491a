/* The `unmix` task: materials and their abundances. */
#ifndef PARHELION_APP_UNMIX_H
#define PARHELION_APP_UNMIX_H

#include "app/spectral.h"

typedef struct unmix_settings {
    spectral_settings spectral;
    int64_t materials; /* 0 if the spectra are given */
    array_spec spectra;
    bool sum_to_one;
} unmix_settings;

parhelion_status unmix_run(session *run, summary *facts, failure *why);

#endif
