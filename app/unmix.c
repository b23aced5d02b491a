/* Runs the `unmix` task. The ranks agree after each phase, so none waits for one that failed. */
#include "app/unmix.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const input_names[SPECTRAL_INPUTS] = {"cube", "mask", "spectra"};

typedef struct unmix_work {
    spectral_work spectral;
    const unmix_settings *settings;
    matrix_input spectra;            /* has no path if they are to be found */
    parhelion_unmix_options options; /* whose layout has the arrays themselves */
    parhelion_unmix_plan *plan;
    parhelion_unmix_report report;
} unmix_work;

/* ---- The problem ---- */

static parhelion_status open_spectra(unmix_work *work, failure *why) {
    matrix_input *input = &work->spectra;
    const stored_matrix *stored = &input->stored;
    const int64_t bands = work->spectral.tensor.bands;
    TRY(matrix_open(&work->settings->spectra, true, input, why));
    if (stored->rows != bands)
        return FAIL_DATA(why,
                         "%s is %" PRId64 " x %" PRId64
                         ", but needs a row for each of the cube's %" PRId64 " bands%s",
                         input->path, stored->rows, stored->columns, bands,
                         stored->columns == bands ? "; spectra.axes=xy transposes it" : "");
    if (stored->columns < 1 || stored->columns > PARHELION_MAX_COMPONENTS)
        return FAIL_DATA(why, "%s has %" PRId64 " materials, and there may be 1 to %d", input->path,
                         stored->columns, PARHELION_MAX_COMPONENTS);
    work->spectral.inputs[SPECTRAL_GIVEN] = input->origin;
    return PARHELION_OK;
}

static parhelion_status check_scenes(const job *loaded, const tensor_input *cube, failure *why) {
    if (!cube->frames.shape.has[AXIS_C])
        return FAIL_DATA(why, "cube: %s has no axis c of bands", cube->frames.files[0].path);
    if (!cube->has_one_size && !targets_are_several(loaded, &cube->frames))
        return FAIL_JOB(why,
                        "output %s: the scenes differ in size, so each needs a file of its own; "
                        "put {name} in the name",
                        loaded->output);
    return PARHELION_OK;
}

static void add_fit_results(unmix_work *work) {
    spectral_work *spectral = &work->spectral;
    parhelion_unmix_arrays *arrays = &work->options.layout;
    const parhelion_type type = spectral->precision;
    const int64_t materials = work->options.materials;
    spectral_add_result(spectral, (spectral_result){{"abundances", type, 1, {materials}, ""},
                                                    SPREAD_PIXELS,
                                                    .array = &arrays->abundances});
    spectral_add_result(
        spectral, (spectral_result){{"spectra", type, 2, {spectral->tensor.bands, materials}, ""},
                                    .array = &arrays->spectra});
    spectral_add_result(spectral, (spectral_result){{.name = "residual", .type = type},
                                                    SPREAD_PIXELS,
                                                    .array = &arrays->residual});
}

static parhelion_status open_problem(unmix_work *work, failure *why) {
    const unmix_settings *settings = work->settings;
    spectral_work *spectral = &work->spectral;
    if (!settings->materials && !settings->spectra.files.count)
        return FAIL_JOB(why, "give materials, the number to find, or else their spectra");
    TRY(spectral_open(spectral, why));
    TRY(check_scenes(spectral->run->job, &spectral->tensor, why));
    if (!settings->materials)
        TRY_IN(open_spectra(work, why), why, "spectra");
    parhelion_unmix_options *options = &work->options;
    options->shared = true;
    options->precision = spectral->precision;
    options->materials =
        (int)(settings->materials ? settings->materials : work->spectra.stored.columns);
    options->sum_to_one = settings->sum_to_one;
    options->tensor_bytes = settings->spectral.tensor_bytes;
    add_fit_results(work);
    return PARHELION_OK;
}

/* ---- Solving ---- */

static parhelion_status solve(unmix_work *work, failure *why) {
    spectral_work *spectral = &work->spectral;
    session *run = spectral->run;
    parhelion_unmix_arrays *arrays = &work->options.layout;
    const parhelion_range bands = {0, work->spectra.stored.rows};
    TRY(spectral_prepare(spectral, (double)bands.count * work->options.materials * sizeof(double),
                         why));
    if (work->spectra.path)
        TRY_ALL(run->ranks->all,
                spectral_read_matrix(spectral, &work->spectra, bands, &arrays->given_spectra, why),
                why);
    TRY(spectral_planned(spectral,
                         parhelion_unmix_create(run->context, &work->options, &work->plan), why));
    const parhelion_status solved = parhelion_unmix_execute(work->plan, arrays, &work->report);
    TRY(spectral_solved(spectral, solved, work->report.seconds_load, why));
    if (!run->reference)
        return PARHELION_OK;
    reference_outcome outcome;
    return spectral_compared(
        spectral,
        run->reference->compare_unmix(&work->options, arrays, work->report.error, &outcome),
        &outcome, why);
}

/* ---- Writing ---- */

/* Each has an index for each of the axes t, y and x that the cube has. */
static void add_pure_pixels(unmix_work *work) {
    const tensor_input *cube = &work->spectral.tensor;
    const int materials = work->options.materials;
    int64_t *indices = pool_allocate((size_t)materials * AXIS_C * sizeof *indices), count = 0;
    for (int material = 0; material < materials; material++) {
        const pixel_place at = tensor_locate(cube, work->report.pure_pixels[material]);
        const int64_t along[AXIS_C] = {at.frame, at.y, at.x};
        for (int axis = 0; axis < AXIS_C; axis++)
            if (cube->frames.shape.has[axis])
                indices[count++] = along[axis];
    }
    const array_header header = {
        "pure_pixels", PARHELION_INT64, 2, {materials, count / materials}, ""};
    spectral_add_result(&work->spectral, (spectral_result){header, .values = indices});
}

static void summarise(const void *user, summary *facts) {
    const unmix_work *work = user;
    summary_word(facts, "method", work->spectra.path ? "nnls" : "nfindr");
    summary_integer(facts, "materials", work->options.materials);
    summary_real(facts, "error", work->report.error);
    summary_integer(facts, "missing_pixels", work->report.missing_pixels);
    summary_integer(facts, "streamed_bytes", work->report.streamed_bytes);
}

static parhelion_status run_phases(unmix_work *work, summary *facts, failure *why) {
    spectral_work *spectral = &work->spectral;
    TRY_ALL(spectral->run->ranks->all, open_problem(work, why), why);
    /* A picture shows abundances from 0 to 1, unless the job gives a range. */
    TRY(spectral_plan_targets(spectral, (task_files){.frame.white = 1}, why));
    if (spectral->targets.count) {
        TRY(solve(work, why));
        if (work->report.pure_pixels)
            add_pure_pixels(work);
        TRY(spectral_write(spectral, summarise, work, facts, why));
    } else {
        session_summarise_already_done(spectral->run, facts);
    }
    if (spectral->targets.finished_frames)
        summary_integer(facts, "frames_already_done", spectral->targets.finished_frames);
    return PARHELION_OK;
}

parhelion_status unmix_run(session *run, summary *facts, failure *why) {
    const unmix_settings *settings = run->job->settings;
    unmix_work work = {.spectral = {.run = run,
                                    .settings = &settings->spectral,
                                    .input_names = input_names,
                                    .takes_scenes = true,
                                    .given = &work.options.layout.cube},
                       .settings = settings,
                       .options = parhelion_unmix_defaults()};
    const parhelion_status status = run_phases(&work, facts, why);
    if (work.plan)
        parhelion_unmix_destroy(work.plan);
    matrix_close(&work.spectra);
    free(work.options.layout.given_spectra.data);
    spectral_close(&work.spectral);
    return status;
}
