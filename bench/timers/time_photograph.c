/* Times Parhelion smoothing a photograph that is its own guide, which leaves nearly all memory to
 * the plan. The problem is the shape, then the pixels as uint8. Only some bands of rows of the
 * solution are written, with holes between them. */
#include "files.h"
#include "image_solver.h"

#include <stdlib.h>

/* multigrid_cases.py reads the same bands. */
enum { BANDS = 8, BAND_ROWS = 32 };

static void upload_frames(image_solver *solver, const char *path, image_shape shape) {
    parhelion_range rows = {0, shape.height};
    void *pixels = file_read(path, 0, shape.height * shape.width * shape.channels);
    parhelion_array photo =
        image_solver_array(solver, PARHELION_UINT8, rows, shape.width, shape.channels, pixels);
    free(pixels);
    parhelion_array x =
        image_solver_array(solver, PARHELION_FLOAT64, rows, shape.width, shape.channels, NULL);
    for (int frame = 0; frame < TIMER_FRAMES; frame++)
        solver->frames[frame] = (parhelion_image_arrays){.data = photo, .guide = photo, .x = x};
}

static void write_bands(const image_solver *solver, const timer_options *options, int64_t height) {
    int64_t rows = height < BAND_ROWS ? height : BAND_ROWS;
    for (int band = 0; band < BANDS; band++)
        image_solver_write_rows(solver, options,
                                (parhelion_range){band * (height - rows) / (BANDS - 1), rows});
}

int main(int argc, char **argv) {
    timer_options options = timer_start(argc, argv);
    image_shape shape = file_read_shape(options.problem);
    image_solver solver = image_solver_create(&options);
    upload_frames(&solver, options.problem, shape);
    image_solver_time(&solver, &options, shape.height);
    write_bands(&solver, &options, shape.height);
    image_solver_destroy(&solver);
    timer_stop(&options);
    return EXIT_SUCCESS;
}
