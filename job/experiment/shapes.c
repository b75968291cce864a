/* A quantile sketch against t-digest, at no more bytes, on inputs of many shapes. */
#include "job/experiment/experiments.h"
#include "job/experiment/quantiles.h"
#include "sketches/base/random.h"
#include "sketches/base/sort.h"
#include "sketches/quantile/contents.h"
#include "sketches/registry.h"

#include <math.h>
#include <stdlib.h>

enum { BYTES, DIGEST_BYTES, WORST_ERROR, DIGEST_ERROR, RATIO, TAIL_ERROR, DIGEST_TAIL_ERROR, UPDATE_NS };
enum { MOST_FITS = 12 };

typedef enum {
    UNIFORM,
    NORMAL,
    LOGNORMAL,
    PARETO,
    CAUCHY,
    TWO_SCALES,
    SPIKE,
    COUNTS,
    WHOLE,
    PACKED,
    SEASONS,
    DRIFT,
    SORTED,
    SHAPE_COUNT
} shape;

static const char *const names[SHAPE_COUNT] = {
    "uniform",      "normal",        "lognormal",  "Pareto",  "Cauchy", "two scales", "spike at zero",
    "small counts", "whole numbers", "hundredths", "seasons", "drift",  "sorted"};

/* `along` is how far through the rows this one is. */
static double draw(shape kind, sf_random *random, double along) {
    const double u = sf_random_unit(random), v = sf_random_unit(random), w = sf_random_unit(random);
    const double normal = sqrt(-2 * log(v)) * cos(2 * M_PI * w);
    switch (kind) {
    case UNIFORM:
        return u;
    case NORMAL:
        return normal;
    case PARETO:
        return pow(u, -1.5);
    case CAUCHY:
        return tan(M_PI * (u - 0.5));
    case TWO_SCALES:
        return u < 0.5 ? 1e-6 * exp(normal) : 1e6 + normal;
    case SPIKE:
        return u < 0.6 ? 0 : -log(v);
    case COUNTS:
        return floor(exp(3 + 1.2 * normal));
    case WHOLE:
        return floor(-1e4 * log(u));
    case PACKED:
        return 0.01F * (float)round(1000 + 300 * normal) + 273.15F;
    case SEASONS:
        return (float)(280 + 15 * sin(20 * M_PI * along) + 4 * normal);
    case DRIFT:
        return normal + 30 * along;
    default:
        return exp(2 * normal);
    }
}

/* The caller frees the values. */
static sf_status generate(const sf_trial *trial, shape kind, sf_data *data, sf_error *error) {
    const uint64_t rows = trial->point->rows;
    uint64_t *values = reallocarray(NULL, rows, 2 * sizeof *values);
    *data = (sf_data){.type = SF_FLOAT64, .rows = rows, .values = values};
    if (!values)
        return sf_out_of_memory(error);
    sf_random random = {sf_seed_for(sf_seed_for(trial->lab->seed, trial->number), kind)};
    for (uint64_t i = 0; i < rows; i++)
        values[i] = sf_real(draw(kind, &random, (double)i / (double)rows)).uint64;
    if (kind == SORTED)
        sf_sort_keys(values, rows, values + rows); // Positive doubles sort as their bits do.
    return SF_OK;
}

static sf_status measure(sf_trial *trial, const sf_spec *spec, sf_data data, const sf_census *census, double *bytes,
                         sf_rank_errors *errors, sf_error *error) {
    sf_summary *summary;
    trial->update_seconds = 0;
    SF_TRY(sf_trial_sketch(trial, spec, data, &summary, error));
    *bytes = sf_trial_bytes(trial, summary);
    const sf_status status = sf_rank_errors_of(summary, census, (double)data.rows, errors, error);
    sf_summary_destroy(trial->summaries[--trial->summary_count]);
    return status;
}

/* The sketch starts at half the error of t-digest, and is coarsened for as long as it is the larger. */
static sf_status compare(sf_trial *trial, sf_data data, const sf_census *census, double *measured, sf_error *error) {
    sf_spec spec = trial->point->spec;
    sf_rank_errors theirs, ours;
    SF_TRY(measure(trial, &(sf_spec){.algorithm = &sf_t_digest, .error = spec.error}, data, census,
                   &measured[DIGEST_BYTES], &theirs, error));
    spec.error = fmax(spec.error / 2, spec.algorithm->min_error);
    for (int fit = 0; fit < MOST_FITS; fit++) {
        SF_TRY(measure(trial, &spec, data, census, &measured[BYTES], &ours, error));
        if (measured[BYTES] <= measured[DIGEST_BYTES])
            break;
        spec.error = fmin(spec.algorithm->max_error, spec.error * 1.02 * measured[BYTES] / measured[DIGEST_BYTES]);
    }
    measured[WORST_ERROR] = ours.worst;
    measured[DIGEST_ERROR] = theirs.worst;
    // Less than a row is no error.
    measured[RATIO] = fmax(ours.worst, 1 / (double)data.rows) / fmax(theirs.worst, 1 / (double)data.rows);
    measured[TAIL_ERROR] = hypot(ours.p001, ours.p999) / M_SQRT2;
    measured[DIGEST_TAIL_ERROR] = hypot(theirs.p001, theirs.p999) / M_SQRT2;
    measured[UPDATE_NS] = 1e9 * trial->update_seconds / (double)data.rows;
    return SF_OK;
}

static sf_status run(sf_trial *trial, double *measured, sf_error *error) {
    sf_data data = sf_data_part(trial->lab->own.data, 0, trial->point->rows);
    const bool generates = !data.values;
    sf_census census = {0};
    sf_status status = generates ? generate(trial, (shape)trial->point->setting, &data, error) : SF_OK;
    if (status == SF_OK)
        status = sf_census_take(data, &census, error);
    if (status == SF_OK)
        status = compare(trial, data, &census, measured, error);
    sf_census_free(&census);
    if (generates)
        free((void *)data.values);
    return status;
}

static sf_status plan(sf_lab *lab, sf_error *error) {
    sf_lab_grid grid = lab->grid;
    for (shape kind = 0; kind < SHAPE_COUNT && !lab->own.data.values; kind++)
        grid.settings.items[grid.settings.count++] = kind;
    SF_TRY(sf_lab_add_grid(lab, &grid, error));
    for (sf_lab_point *point = lab->points; point < lab->points + lab->point_count; point++)
        point->input = lab->own.data.values ? NULL : names[(shape)point->setting];
    return SF_OK;
}

static const sf_study study = {
    .about = "A quantile sketch, spline unless you name another, against t-digest at no more bytes, on inputs of many "
             "shapes or on a column.\v"
             "--error sizes t-digest. The errors are the worst at 1,011 ranks, and the tail errors are at p0.1 and "
             "p99.9.\n\n"
             "Examples:\n"
             "  sketchfold experiment shapes --parts 64\n"
             "  sketchfold experiment shapes data.h5 -c /energy",
    .families = 1 << SF_QUANTILES,
    .usual_sketch = "spline",
    .grid = {.errors = {{0.01}, 1}, .rows = {{1e6}, 1}},
    .parts = 4,
    .row_budget = 12000000,
    .least_trials = 4,
    .most_trials = 12,
    .measures = {[BYTES] = {"bytes", SF_MEAN, SF_CELL_BYTES, SF_TABLE_VALUE},
                 [DIGEST_BYTES] = {"t_digest_bytes", SF_MEAN, SF_CELL_BYTES, SF_TABLE_VALUE},
                 [WORST_ERROR] = {"worst_error", SF_MEAN, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [DIGEST_ERROR] = {"t_digest_error", SF_MEAN, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [RATIO] = {"ratio", SF_MEAN, SF_CELL_REAL, SF_TABLE_VALUE},
                 [TAIL_ERROR] = {"tail_error", SF_ROOT_MEAN_SQUARE, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [DIGEST_TAIL_ERROR] = {"t_digest_tail_error", SF_ROOT_MEAN_SQUARE, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [UPDATE_NS] = {"update_ns", SF_MEAN, SF_CELL_REAL, SF_TABLE_NEVER}},
    .plan = plan,
    .run = run,
};

sf_status sf_experiment_shapes(sf_call *call, sf_error *error) {
    return sf_lab_run_all(&study, call, error);
}
