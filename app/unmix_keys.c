#include "app/unmix.h"

#define FIELD(name) offsetof(unmix_settings, name)

static const key keys[] = {
    {"cube", &array_value, FIELD(spectral.tensor), .required = true,
     .meaning = "H x W x bands, or pixels x bands. Several scenes share one set of spectra; if "
                "their sizes differ, `output` needs `{name}`. NaN is missing."},
    {"mask", &array_value, FIELD(spectral.mask),
     .meaning = "H x W, for all scenes or for each. Pixels where it is not zero are left out."},
    {"materials", &components_value, FIELD(materials), .excludes = "spectra",
     .meaning = "How many materials to find among the pixels. Give this or `spectra`."},
    {"spectra", &array_value, FIELD(spectra),
     .meaning = "The materials, as bands x materials in the cube's units: in HDF5, MATLAB 7.3 or "
                "Matrix Market. A band with a NaN is left out."},
    {"sum_to_one", &flag_value, FIELD(sum_to_one), "false",
     .meaning = "Each pixel's abundances add up to 1."},
    TENSOR_MEMORY_KEY(FIELD(spectral.tensor_bytes)),
    {0},
};

const task unmix_task = {
    .name = "unmix",
    .purpose = "materials and their abundances in a spectral image",
    .details =
        "Finds the `/spectra` of the materials at the purest pixels, by N-FINDR, or takes given "
        "ones. `/abundances` holds each pixel's exact non-negative least squares fit by them, and "
        "`/residual` the RMS of what is left. `/pure_pixels` says where the materials were found.",
    .example = "task: unmix\n"
               "cube: scene.h5\n"
               "materials: 4\n"
               "output: materials.h5\n",
    .keys = keys,
    .settings_bytes = sizeof(unmix_settings),
    .run = unmix_run,
};
