/* With X = A | B and Y = C | D, the keys fall into five runs, of which all but the result are equally long:
 *
 *   X only,  X and E,  X, Y and E,  X and Y (the result),  Y only
 *
 * A and B are the first and the last two thirds of X, and C and D those of Y. */
#include "sketches/distinct/sets.h"
#include "job/experiment/experiments.h"
#include "job/experiment/trial.h"

#include <math.h>

enum { BYTES, RELATIVE_ERROR, BIAS, COVERAGE };
enum { OPERANDS = 5 };

static sf_status evaluate(const char *text, sf_summary *const *sets, sf_estimate *size, sf_error *error) {
    sf_set_expression expression;
    sf_summary *operands[OPERANDS];
    sf_set_answer answer = {0};
    sf_status status = sf_set_expression_parse(text, &expression, error);
    for (size_t i = 0; status == SF_OK && i < expression.names.count; i++)
        operands[i] = sets[expression.names.items[i][0] - 'a'];
    if (status == SF_OK)
        status = sf_set_evaluate(&expression, operands, SF_TRIAL_CONFIDENCE, &answer, error);
    *size = answer.size;
    sf_set_expression_free(&expression);
    return status;
}

static sf_status sketch_operands(sf_trial *trial, sf_data keys, uint64_t result, sf_summary **sets, sf_error *error) {
    const uint64_t run = (keys.rows - result) / 4, x_end = 3 * run + result, y_start = 2 * run;
    const uint64_t x_third = x_end / 3, y_third = (keys.rows - y_start) / 3;
    const uint64_t ranges[OPERANDS][2] = {{0, x_end - x_third},
                                          {x_third, x_end},
                                          {y_start, keys.rows - y_third},
                                          {y_start + y_third, keys.rows},
                                          {run, 3 * run}};
    for (size_t i = 0; i < OPERANDS; i++)
        SF_TRY(sf_trial_sketch_keys(trial, sf_data_part(keys, ranges[i][0], ranges[i][1]), &sets[i], error));
    return SF_OK;
}

static sf_status run(sf_trial *trial, double *measured, sf_error *error) {
    sf_data keys;
    sf_summary *sets[OPERANDS];
    sf_estimate size;
    SF_TRY(sf_trial_keys(trial, trial->point->rows, &keys, error));
    const double truth = ceil(trial->point->setting * (double)keys.rows);
    SF_TRY(sketch_operands(trial, keys, (uint64_t)truth, sets, error));
    SF_TRY(evaluate("(a | b) & (c | d) - e", sets, &size, error));
    measured[COVERAGE] = size.lower <= truth && truth <= size.upper;
    measured[RELATIVE_ERROR] = measured[BIAS] = size.estimate / truth - 1;
    measured[BYTES] = sf_trial_bytes(trial, sets[0]);
    return SF_OK;
}

static const struct argp_option share[] = {
    {"share", SF_LONG_OPTION, "S,...", 0, "The size of the result, as a share of all the keys", 0}, {0}};

static const sf_study study = {
    .about = "The relative error of (A or B) and (C or D) without E, as the result shrinks.\v"
             "Theta evaluates the expression on its sample, and the other sketches by inclusion and exclusion. --rows "
             "counts the keys of all five sets, and the size is that of A's sketch.\n\n"
             "Examples:\n"
             "  sketchfold experiment sets --sketch theta --error 0.01,0.002 --share 0.001\n"
             "  sketchfold experiment sets data.h5 -c /events:id",
    .families = 1 << SF_DISTINCT,
    .grid = {.errors = {{0.01}, 1}, .rows = {{5e5}, 1}, .settings = {{0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003}, 7}},
    .setting = share,
    .least_setting = 1e-12,
    .most_setting = 1,
    .parts = 2,
    .row_budget = 25000000,
    .least_trials = 8,
    .most_trials = 200,
    .measures = {[BYTES] = {"bytes", SF_MEAN, SF_CELL_BYTES, SF_TABLE_VALUE},
                 [RELATIVE_ERROR] = {"rse", SF_ROOT_MEAN_SQUARE, SF_CELL_SHARE, SF_TABLE_INTERVAL},
                 [BIAS] = {"bias", SF_SIGNED_MEAN, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [COVERAGE] = {"coverage", SF_SUCCESS_RATE, SF_CELL_SHARE, SF_TABLE_VALUE}},
    .run = run,
};

sf_status sf_experiment_sets(sf_call *call, sf_error *error) {
    return sf_lab_run_all(&study, call, error);
}
