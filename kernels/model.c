#include "kernels/model.h"

#include "shapes.h"

BODY int bands_of(const ph_model_args *args) {
    return args->model.lengths[args->model.axes - 1];
}

/* ---- The difference from the model ---- */

BODY void weigh_spectrum(const ph_model_args *args, int r, int band) {
    const ph_model *model = &args->model;
    const int64_t place = (int64_t)PH_MIN(band, bands_of(args) - 1) * model->columns + r;
    args->spectra[(int64_t)r * args->band_stride + band] =
        ph_real_at(model->factors[model->axes - 1], model->single, place) * args->unit *
        (args->weights ? args->weights[r] : 1);
}

BODY double pixel_weight(const ph_model *model, bool single, int pixel, int r) {
    double product = 1;
    for (int axis = model->axes - 2; axis > 0; axis--) {
        product *= ph_real_at(model->factors[axis], single,
                              (int64_t)(pixel % model->lengths[axis]) * model->columns + r);
        pixel /= model->lengths[axis];
    }
    return product * ph_real_at(model->factors[0], single, (int64_t)pixel * model->columns + r);
}

/* A hole keeps the model's value, marked by a minus sign. */
BODY double square_at(const ph_model_args *args, bool single, bool has_holes, int64_t element,
                      double model) {
    const double difference = ph_real_at(args->values, single, element) - model;
    const bool is_hole =
        has_holes && args->holes[element / PH_HOLES_IN_WORD] >> element % PH_HOLES_IN_WORD & 1;
    return is_hole ? -fabs(model) : difference * difference;
}

BODY void deviate_tile(ph_team *team, const ph_model_args *args, bool single, bool has_holes,
                       int64_t first, int bands, int pixels) {
    const int stride = PRODUCT_STRIDE(TILE);
    const int64_t all_bands = bands_of(args);
    double *tile = team->scratch;
    TEAM_SET(team, i, bands, j, pixels, tile[i + j * stride],
             square_at(args, single, has_holes, first + j * all_bands + i, tile[i + j * stride]));
    team_barrier(team);
    if (!has_holes)
        return;
    TEAM_FOR_2D (team, i, bands, j, pixels)
        if (signbit(tile[i + j * stride])) {
            if (args->imputes)
                ph_set_real(args->values, single, first + j * all_bands + i, -tile[i + j * stride]);
            tile[i + j * stride] = 0;
        }
    team_barrier(team);
}

BODY void deviate_pixels(ph_team *team, const ph_model_args *args, int item, bool single,
                         bool has_holes) {
    const int rank = args->model.rank;
    double *weights = args->work + (int64_t)item * PH_MODEL_TILE * rank;
    double *squares = args->squares + (int64_t)item * PH_MODEL_TILE;
    for (int64_t first = (int64_t)item * TILE; first < args->pixels;
         first += (int64_t)args->teams * TILE) {
        const int pixels = (int)PH_MIN(TILE, args->pixels - first);
        TEAM_SET(team, j, TILE, r, rank, weights[j + r * TILE],
                 pixel_weight(&args->model, single,
                              args->first_pixel + (int)first + PH_MIN(j, pixels - 1), r));
        for (int band = 0; band < bands_of(args); band += TILE) {
            const int bands = PH_MIN(TILE, bands_of(args) - band);
            team_product(team, TILE, bands, pixels, rank, args->spectra + band, args->band_stride,
                         weights, TILE);
            deviate_tile(team, args, single, has_holes, first * bands_of(args) + band, bands,
                         pixels);
            TEAM_FOR (team, j, pixels)
                squares[j] += serial_sum(team->scratch + j * PRODUCT_STRIDE(TILE), bands);
        }
    }
}

BODY void deviate_team(ph_team *team, const ph_model_args *args, int item, int part) {
    (void)part;
    if (args->holes)
        deviate_pixels(team, args, item, args->model.single, true);
    else if (args->model.single)
        deviate_pixels(team, args, item, true, false);
    else
        deviate_pixels(team, args, item, false, false);
}

BODY void add_square(const ph_model_args *args, int i, double *totals) {
    totals[0] += args->squares[i];
}

MAP_KERNEL(weigh_spectrum, ph_model_args)
TEAM_KERNEL(deviate_team, ph_model_args, PRODUCT_MEMBERS(TILE))
LINE_REDUCE_KERNEL(add_square, ph_model_args, 1, 0)

static void deviate(ph_queue *queue, const ph_model_args *args) {
    launch_deviate_team(queue, args, ph_teams_of(args->teams, 1, PRODUCT_SCRATCH(TILE), 0));
}

/* ---- Holes ---- */

/* The values of a word, in runs that lie within one pixel. */
#define EACH_RUN(args, word, element, end, pixel, band)                                            \
    for (int64_t                                                                                   \
             element = (int64_t)(word) * PH_HOLES_IN_WORD,                                         \
             stop = PH_MIN(element + PH_HOLES_IN_WORD, (int64_t)(args)->pixels * bands_of(args)),  \
             pixel = element / bands_of(args), band = element % bands_of(args),                    \
             end = PH_MIN(stop, element + bands_of(args) - band);                                  \
         element < stop;                                                                           \
         element = end, pixel++, band = 0, end = PH_MIN(stop, end + bands_of(args)))

BODY void set_live(double *live) {
    if (*live == 0)
        atomic_max_u64((uint64_t *)live, UINT64_C(0x3FF0000000000000)); /* 1.0 */
}

BODY void find_live(const ph_model_args *args, int word) {
    const ph_model *model = &args->model;
    EACH_RUN (args, word, element, end, pixel, band) {
        bool has_values = false;
        for (int64_t i = element; i < end; i++)
            if (!isnan(ph_real_at(args->values, model->single, i))) {
                has_values = true;
                set_live(&args->live[model->axes - 1][band + i - element]);
            }
        int rest = args->first_pixel + (int)pixel;
        for (int axis = model->axes - 2; has_values && axis >= 0; rest /= model->lengths[axis--])
            set_live(&args->live[axis][rest % model->lengths[axis]]);
    }
}

BODY void hide(const ph_model_args *args, int word, double *totals) {
    const ph_model *model = &args->model;
    uint32_t holes = 0;
    EACH_RUN (args, word, element, end, pixel, band) {
        bool is_live = true;
        int rest = args->first_pixel + (int)pixel;
        for (int axis = model->axes - 2; axis >= 0; rest /= model->lengths[axis--])
            is_live &= args->live[axis][rest % model->lengths[axis]] > 0;
        for (int64_t i = element; i < end; i++) {
            const double value = ph_real_at(args->values, model->single, i);
            if (is_live && !isnan(value) && args->live[model->axes - 1][band + i - element] > 0) {
                totals[0] += value * value;
                totals[1] += 1;
            } else {
                holes |= 1U << i % PH_HOLES_IN_WORD;
                ph_set_real(args->values, model->single, i, 0);
            }
        }
    }
    args->holes[word] = holes;
}

BODY void reveal(const ph_model_args *args, int word) {
    const uint32_t holes = args->holes[word];
    for (int bit = 0; holes != 0 && bit < PH_HOLES_IN_WORD; bit++)
        if (holes >> bit & 1)
            ph_set_real(args->values, args->model.single, (int64_t)word * PH_HOLES_IN_WORD + bit,
                        NAN);
}

LINE_KERNEL(find_live, ph_model_args)
LINE_REDUCE_KERNEL(hide, ph_model_args, 2, 0)
LINE_KERNEL(reveal, ph_model_args)

PH_TABLE ph_model_kernels ph_model_table = {.weigh_spectra = launch_weigh_spectrum,
                                            .deviate = deviate,
                                            .total_squares = launch_add_square,
                                            .find_live = launch_find_live,
                                            .hide = launch_hide,
                                            .reveal = launch_reveal};
