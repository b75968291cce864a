#include "sketches/distinct/distinct.h"
#include "job/experiment/experiments.h"
#include "job/experiment/trial.h"

#include <math.h>

enum { BYTES, RSE, THEORY_RSE, BIAS, COVERAGE, MVP };

static sf_status run(sf_trial *trial, double *measured, sf_error *error) {
    sf_data keys;
    sf_summary *summary;
    sf_estimate answer;
    SF_TRY(sf_trial_keys(trial, trial->point->rows, &keys, error));
    SF_TRY(sf_trial_sketch_keys(trial, keys, &summary, error));
    SF_TRY(sf_summary_distinct(summary, SF_TRIAL_CONFIDENCE, &answer, error));
    const double truth = (double)keys.rows;
    measured[BYTES] = sf_trial_bytes(trial, summary);
    measured[RSE] = measured[BIAS] = answer.estimate / truth - 1;
    measured[THEORY_RSE] = trial->point->spec.algorithm->distinct->standard_error(summary->sketches[SF_DISTINCT]);
    measured[COVERAGE] = answer.lower <= truth && truth <= answer.upper;
    measured[MVP] = sqrt(8 * measured[BYTES]) * measured[RSE];
    return SF_OK;
}

/* With n keys, the relative variance is about 1/n below its limit. These many make that 1% of it. */
static uint64_t rows_for(const sf_spec *spec) {
    return (uint64_t)round(100 / (spec->error * spec->error));
}

static sf_status plan(sf_lab *lab, sf_error *error) {
    const bool has_errors = lab->asked.errors.count, has_rows = lab->asked.rows.count;
    if (lab->own.data.values || (has_errors && has_rows))
        return sf_lab_add_grid(lab, &lab->grid, error);
    if (!has_rows)
        SF_TRY(sf_lab_add_grid(lab, &(sf_lab_grid){.errors = lab->grid.errors, .rows_for = rows_for}, error));
    return has_errors ? SF_OK
                      : sf_lab_add_grid(lab, &(sf_lab_grid){.errors = {{0.01}, 1}, .rows = lab->grid.rows}, error);
}

static const sf_study study = {
    .about = "The relative standard error (rse) of distinct counts, against encoded size and against cardinality.\v"
             "With --error alone, each size gets enough keys to reach its full error. With --rows alone, the error "
             "is 1%. Coverage is how often the 95% bounds held, and mvp is bits x rse^2.\n\n"
             "Examples:\n"
             "  sketchfold experiment distinct --sketch cpc --error 0.01 --trials 5000\n"
             "  sketchfold experiment distinct data.h5 -c /events:id",
    .families = 1 << SF_DISTINCT,
    .grid = {.errors = {{0.1, 0.05, 0.02, 0.01, 0.005, 0.002}, 6},
             .rows = {{1e2, 3e2, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 3e6, 1e7}, 10}},
    .parts = 4,
    .row_budget = 200000000,
    .least_trials = 8,
    .most_trials = 400,
    .measures = {[BYTES] = {"bytes", SF_MEAN, SF_CELL_BYTES, SF_TABLE_VALUE},
                 [RSE] = {"rse", SF_ROOT_MEAN_SQUARE, SF_CELL_SHARE, SF_TABLE_INTERVAL},
                 [THEORY_RSE] = {"theory_rse", SF_MEAN, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [BIAS] = {"bias", SF_SIGNED_MEAN, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [COVERAGE] = {"coverage", SF_SUCCESS_RATE, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [MVP] = {"mvp", SF_MEAN_SQUARE, SF_CELL_REAL, SF_TABLE_VALUE}},
    .plan = plan,
    .run = run,
};

sf_status sf_experiment_distinct(sf_call *call, sf_error *error) {
    return sf_lab_run_all(&study, call, error);
}
