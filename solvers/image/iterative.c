/* The method `multigrid`. */
#include "solvers/image/frame.h"

typedef struct iterating {
    const ph_frame *frame;
    ph_outcome *outcome;
} iterating;

static void measure(const void *user, ph_measures *measures) {
    const ph_frame *f = ((const iterating *)user)->frame;
    f->backend->image->measure(f->queue, &f->args, f->args.own_rows, f->width, (double *)measures);
}

/* Without a gradient, floating regions become NaN. */
static parhelion_status settle(const void *user, const ph_measures *measures, bool *moved) {
    const ph_frame *f = ((const iterating *)user)->frame;
    ph_outcome *outcome = ((const iterating *)user)->outcome;
    (void)measures; /* they are the outcome's */
    PH_TRY(ph_settle_frame(f, ph_multigrid_work_space(&f->plan->multigrid), outcome));
    *moved = outcome->floating_regions > 0 && ph_image_has_gradient(&f->plan->options) &&
             isfinite(outcome->iteration.progress.residual);
    return PARHELION_OK;
}

parhelion_status ph_solve_iteratively(const ph_frame *f, bool new_matrix, ph_outcome *outcome) {
    parhelion_image_plan *plan = f->plan;
    ph_multigrid_problem problem = {.new_matrix = new_matrix,
                                    .measure = measure,
                                    .settle = settle,
                                    .user = &(iterating){f, outcome},
                                    .unit = 1 / PH_BOOST};
    const ph_assembly *sums = &plan->findings->assembly;
    PH_TRY(ph_partition_total_up(&plan->rows, ph_fetch_findings(f),
                                 (double *)&plan->findings->assembly, sizeof *sums / sizeof(double),
                                 0));
    ph_image_args args = f->args;
    for (int l = 0; l < PH_LANES; l++) {
        problem.rhs_squared[l] = sums->rhs_squared[l];
        /* From a guess, no relative tolerance would ever reach an answer of zero. */
        args.guessed[l] = sums->rhs_squared[l] > 0;
        /* From the data's mean, an offset costs no iterations. */
        if (args.guessed[l] && sums->mass > 0)
            args.unguessed.lane[l] = sums->mass_times_data[l] / sums->mass;
    }
    f->backend->image->start(f->queue, &args, f->height, f->width);
    return ph_multigrid_solve(&plan->multigrid, &problem, &outcome->iteration, &outcome->measures);
}
