/* Scenes for the `unmix` task. Every rank makes the same whole scene. */
#ifndef TEST_UNMIX_SUPPORT_H
#define TEST_UNMIX_SUPPORT_H

#include "support.h"

typedef struct scene {
    int height, width, pixels, bands, materials;
    double *cube, *spectra;
    bool finds, sum_to_one;
} scene;

/* Random mixtures, with abundances that sum to one and are all positive. */
scene mixed_scene(int height, int width, int bands, int materials);
/* Makes one pixel of each material pure, and returns them in the materials' order, which rises. */
int64_t *plant_pure_pixels(scene *s);
/* This rank's rows of a random division, with host arrays of float64 in the layout. */
parhelion_unmix_options unmix_options_of(const scene *s);

typedef struct unmixed {
    parhelion_status status;
    parhelion_unmix_report report;
    double *spectra, *abundances, *residual; /* of all ranks' pixels */
} unmixed;

unmixed try_unmix(const scene *s, const parhelion_unmix_options *options);
unmixed unmix_scene(const scene *s);
/* Asserts the conditions for each pixel's minimum, with slopes within `tolerance` of the pixel's
 * scale, and recomputes the residuals and the report. */
void assert_optimal(const scene *s, unmixed result, double tolerance);

/* The tests that hold on any number of ranks. */
extern const struct CMUnitTest unmix_cases[];
extern const int unmix_case_count;

#endif
