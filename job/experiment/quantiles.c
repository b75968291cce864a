#include "job/experiment/quantiles.h"

#include "job/experiment/experiments.h"
#include "sketchfold/quantile.h"

#include <math.h>

enum { BYTES, WORST_ERROR, HELD, MEDIAN_ERROR, P999_ERROR, TAIL_ERROR, UPDATE_NS };

/* Every thousandth, and then ranks that reach further into both tails. */
static const double far_ranks[] = {1e-5, 2e-5, 5e-5, 1e-4, 2e-4, 5e-4};
enum { STEPS = 1000, MEDIAN = STEPS / 2 - 1, P999 = STEPS - 2, RANKS = STEPS - 1 + 2 * SF_COUNT_OF(far_ranks) };
enum { LARGEST_SAMPLE = 20000000 };
#define TAIL 0.0101

static void list_ranks(double *ranks) {
    for (int step = 1; step < STEPS; step++)
        *ranks++ = (double)step / STEPS;
    for (size_t i = 0; i < SF_COUNT_OF(far_ranks); i++) {
        *ranks++ = far_ranks[i];
        *ranks++ = 1 - far_ranks[i];
    }
}

/* Turns keys into the quantiles of a Pareto distribution, which have a long tail and use every bit of a double. */
static void make_pareto(uint64_t *keys, size_t count, uint64_t rows) {
    for (size_t i = 0; i < count; i++)
        keys[i] = (sf_value){.float64 = (double)rows / ((double)(int64_t)(rows - keys[i]) - 0.5)}.uint64;
}

/* How far `rank` lies from the ranks that `value` occupies. Without a census the values are evenly spaced
 * quantiles. */
static double rank_error(const sf_census *census, double rows, double rank, sf_value value) {
    const double key = rows - 0.5 - rows / sf_value_to_double(value), rounding = 1e-3;
    double below = census ? (double)sf_census_rank(census, value, false) : ceil(key - rounding);
    double up_to = census ? (double)sf_census_rank(census, value, true) : floor(key + rounding) + 1;
    return fmax(0, fmax(below / rows - rank, rank - up_to / rows));
}

sf_status sf_rank_errors_of(sf_summary *summary, const sf_census *census, double rows, sf_rank_errors *errors,
                            sf_error *error) {
    double ranks[RANKS], misses[RANKS];
    sf_quantile answers[RANKS];
    list_ranks(ranks);
    SF_TRY(sf_summary_quantiles(summary, ranks, RANKS, SF_TRIAL_CONFIDENCE, answers, error));
    double worst = 0, in_tails = 0;
    for (size_t i = 0; i < RANKS; i++) {
        const double tail = fmin(ranks[i], 1 - ranks[i]);
        misses[i] = rank_error(census, rows, ranks[i], answers[i].value);
        worst = fmax(worst, misses[i]);
        in_tails = tail < TAIL ? fmax(in_tails, misses[i] / tail) : in_tails;
    }
    *errors = (sf_rank_errors){worst, misses[MEDIAN], misses[0], misses[P999], in_tails};
    return SF_OK;
}

static sf_status run(sf_trial *trial, double *measured, sf_error *error) {
    const sf_lab_point *point = trial->point;
    sf_data data;
    const sf_census *census = NULL;
    sf_summary *summary;
    // Evenly spaced quantiles would flatter a sketch that interpolates. They serve where a sample is too large to hold.
    const bool is_sample = point->rows <= LARGEST_SAMPLE;
    const sf_synthetic_distribution keys = {.shape = is_sample ? SF_UNIFORM : SF_PERMUTATION,
                                            .rows = point->rows,
                                            .keys = is_sample ? UINT64_C(1) << 52 : point->rows};
    SF_TRY(sf_trial_data(trial, keys, &data, error));
    if (!data.values) {
        data.type = SF_FLOAT64;
        data.reshape = make_pareto;
        data.extent = keys.keys;
    }
    if (data.values || is_sample)
        SF_TRY(sf_trial_census(trial, data, &census, error));
    SF_TRY(sf_trial_sketch(trial, &point->spec, data, &summary, error));
    sf_rank_errors errors;
    SF_TRY(sf_rank_errors_of(summary, census, (double)data.rows, &errors, error));
    measured[WORST_ERROR] = errors.worst;
    measured[MEDIAN_ERROR] = errors.median;
    measured[P999_ERROR] = errors.p999;
    measured[TAIL_ERROR] = errors.in_tails;
    measured[BYTES] = sf_trial_bytes(trial, summary);
    measured[HELD] = measured[WORST_ERROR] <= point->spec.error;
    measured[UPDATE_NS] = 1e9 * trial->update_seconds / (double)data.rows;
    return SF_OK;
}

static const sf_study study = {
    .about = "Rank error against encoded size, on Pareto values or on a column.\v"
             "The worst error is the largest at 1,011 ranks, averaged over the trials, and held is how often it was "
             "within the error asked for. The tail error is the largest in the outer 1% of both tails, as a "
             "multiple of the distance to the end.\n\n"
             "Examples:\n"
             "  sketchfold experiment quantiles --sketch kll --error 0.01 --parts 64\n"
             "  sketchfold experiment quantiles data.h5 -c /energy",
    .families = 1 << SF_QUANTILES,
    .grid = {.errors = {{0.05, 0.02, 0.01, 0.005, 0.002}, 5}, .rows = {{1e6}, 1}},
    .parts = 4,
    .row_budget = 20000000,
    .least_trials = 4,
    .most_trials = 100,
    .measures = {[BYTES] = {"bytes", SF_MEAN, SF_CELL_BYTES, SF_TABLE_VALUE},
                 [WORST_ERROR] = {"worst_error", SF_MEAN, SF_CELL_SHARE, SF_TABLE_INTERVAL},
                 [HELD] = {"held", SF_SUCCESS_RATE, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [MEDIAN_ERROR] = {"median_error", SF_ROOT_MEAN_SQUARE, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [P999_ERROR] = {"p999_error", SF_ROOT_MEAN_SQUARE, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [TAIL_ERROR] = {"tail_error", SF_MEAN, SF_CELL_REAL, SF_TABLE_NEVER},
                 [UPDATE_NS] = {"update_ns", SF_MEAN, SF_CELL_REAL, SF_TABLE_NEVER}},
    .run = run,
};

sf_status sf_experiment_quantiles(sf_call *call, sf_error *error) {
    return sf_lab_run_all(&study, call, error);
}
