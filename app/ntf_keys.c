#include "app/ntf.h"

#define FIELD(name) offsetof(ntf_settings, name)

const char *const ntf_methods[] = {[NTF_HALS] = "hals", [NTF_MU] = "mu", NULL};

static const key keys[] = {
    {"tensor", &array_value, FIELD(spectral.tensor), .required = true,
     .meaning = "It has 2 to 8 axes, of which the last holds the bands: pixels x bands, H x W x "
                "bands, or frames of those. NaN is missing, and negative values are fine."},
    {"mask", &array_value, FIELD(spectral.mask),
     .meaning = "H x W, for all frames or for each. Pixels where it is not zero are left out."},
    {"rank", &component_list_value, FIELD(ranks), .default_note = "the model's; else required",
     .meaning = "The number of components. A list gives each one's error, and writes the model of "
                "the largest."},
    {"method", &choice_value, FIELD(method), "hals", .choices = ntf_methods,
     .meaning = "`hals` is hierarchical alternating least squares, with extrapolation. `mu` is the "
                "classical multiplicative rule, which needs many more sweeps."},
    {"max_iterations", &count_value, FIELD(max_iterations), "500",
     .meaning = "The most sweeps of a fit. Reaching them is an ordinary end."},
    {"tolerance", &non_negative_value, FIELD(tolerance), "1e-6",
     .meaning = "Stop once the error's relative change is below this for five sweeps running."},
    {"target_error", &non_negative_value, FIELD(target_error), "0",
     .meaning = "Stop once the error is at most this."},
    {"seed", &count_value, FIELD(seed), "0",
     .meaning = "Chooses the random start, which is the same on any device and number of ranks."},
    {"restarts", &positive_count_value, FIELD(restarts), "1",
     .meaning = "Fit from so many starts, and keep the best."},
    {"model", &path_value, FIELD(model),
     .meaning = "An earlier `.h5` output to start from. Its axes are matched from the last one "
                "back, and a factor whose length differs starts afresh."},
    {"fixed", &axis_list_value, FIELD(fixed),
     .meaning = "The axes whose factors stay as `model` has them; -1 is the last. So `fixed: -1` "
                "applies the model's spectra to a new scene."},
    {"compress", &flag_value, FIELD(compress), "true",
     .meaning = "A large tensor may take most of its sweeps on its principal bands. The error is "
                "always that of the whole tensor."},
    TENSOR_MEMORY_KEY(FIELD(spectral.tensor_bytes)),
    {0},
};

const task ntf_task = {
    .name = "ntf",
    .purpose = "non-negative factorisation of a tensor",
    .details = "Fits a sum of `rank` components to the entries that are present, in least squares. "
               "Component r is `/weights[r]` times the outer product of column r of `/factor_0`, "
               "`/factor_1` and so on. The columns have unit length, and nothing is negative. "
               "`/features` holds each pixel's non-negative coordinates in the last factor, and "
               "`/history` the error after each sweep.",
    .example = "task: ntf\n"
               "tensor: scene.h5\n"
               "rank: 8\n"
               "output: model.h5\n",
    .keys = keys,
    .settings_bytes = sizeof(ntf_settings),
    .run = ntf_run,
};
