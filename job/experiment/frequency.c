#include "sketchfold/frequency.h"
#include "job/experiment/experiments.h"
#include "job/experiment/trial.h"
#include "sketches/base/random.h"

#include <stdlib.h>

enum { BYTES, WORST_ERROR, WITHIN, RECALL, HEAVY_FOUND, UPDATE_NS };
enum { TOP = 100, ZIPF_KEYS = 1000000 };

typedef struct {
    uint64_t score, truth;
} entrant;

/* The TOP highest scores, in order. A tie goes to the rarer value, so that no luck counts as recall. */
typedef struct {
    entrant places[TOP + 1];
    size_t count;
} ranking;

static bool beats(entrant a, entrant b) {
    return a.score > b.score || (a.score == b.score && a.truth < b.truth);
}

static void enter(ranking *list, entrant next) {
    size_t at = list->count;
    for (; at > 0 && beats(next, list->places[at - 1]); at--)
        list->places[at] = list->places[at - 1];
    list->places[at] = next;
    list->count += list->count < TOP;
}

static double recall(const ranking *estimated, const ranking *exact) {
    size_t hits = 0;
    for (size_t i = 0; i < estimated->count; i++)
        hits += estimated->places[i].truth >= exact->places[exact->count - 1].truth;
    return (double)hits / (double)exact->count;
}

/* Asks for the count of every value there is. */
static sf_status score_counts(sf_summary *summary, const sf_census *census, double allowed, double *measured,
                              sf_error *error) {
    const sf_data *values = &census->distinct;
    ranking estimated = {0}, exact = {0};
    uint64_t worst = 0, within = 0;
    for (size_t i = 0; i < values->rows; i++) {
        sf_count count;
        SF_TRY(sf_summary_count(summary, sf_value_at(values->type, values->values, i), SF_TRIAL_CONFIDENCE, &count,
                                error));
        uint64_t truth = sf_census_count(census, i);
        uint64_t miss = sf_max(count.estimate, truth) - sf_min(count.estimate, truth);
        worst = sf_max(worst, miss);
        within += (double)miss <= allowed;
        enter(&estimated, (entrant){count.estimate, truth});
        enter(&exact, (entrant){truth, truth});
    }
    measured[WORST_ERROR] = (double)worst / (double)census->below[values->rows];
    measured[WITHIN] = (double)within / (double)values->rows;
    measured[RECALL] = recall(&estimated, &exact);
    return SF_OK;
}

/* The share of the values that occur at least `least` times which the list of top values names. */
static sf_status score_list(sf_summary *summary, const sf_census *census, double least, double *found,
                            sf_error *error) {
    size_t heavy = 0, listed = 0;
    for (size_t i = 0; i < census->distinct.rows; i++)
        heavy += (double)sf_census_count(census, i) >= least;
    sf_top top;
    SF_TRY(sf_summary_top(summary, census->distinct.rows, &top, error));
    for (size_t i = 0; i < top.count; i++) {
        sf_value value = top.items[i].value;
        listed += (double)(sf_census_rank(census, value, true) - sf_census_rank(census, value, false)) >= least;
    }
    free(top.items);
    *found = heavy ? (double)listed / (double)heavy : 1;
    return SF_OK;
}

/* Small keys would encode in fewer bytes than real identifiers do. */
static void spread(uint64_t *keys, size_t count, uint64_t offset) {
    for (size_t i = 0; i < count; i++)
        keys[i] = sf_mix(keys[i] + offset);
}

static sf_status run(sf_trial *trial, double *measured, sf_error *error) {
    const sf_lab_point *point = trial->point;
    sf_data data;
    const sf_census *census;
    sf_summary *summary;
    sf_synthetic_distribution zipf = {.shape = SF_ZIPF, .rows = point->rows, .keys = ZIPF_KEYS, .skew = point->setting};
    SF_TRY(sf_trial_data(trial, zipf, &data, error));
    data.reshape = data.values ? NULL : spread;
    data.extent = data.seed;
    SF_TRY(sf_trial_census(trial, data, &census, error));
    SF_TRY(sf_trial_sketch(trial, &point->spec, data, &summary, error));
    measured[BYTES] = sf_trial_bytes(trial, summary);
    measured[UPDATE_NS] = 1e9 * trial->update_seconds / (double)data.rows;
    const double allowed = point->spec.error * (double)data.rows;
    if (point->spec.algorithm->family == SF_TOP)
        SF_TRY(score_list(summary, census, allowed, &measured[HEAVY_FOUND], error));
    return score_counts(summary, census, allowed, measured, error);
}

static sf_status plan(sf_lab *lab, sf_error *error) {
    if (lab->own.data.values && lab->asked.settings.count)
        return sf_misuse(error, "--skew shapes the generated data, so it does not go with an input");
    if (lab->own.data.values)
        lab->grid.settings.count = 0;
    return sf_lab_add_grid(lab, &lab->grid, error);
}

static const struct argp_option skew[] = {{"skew", SF_LONG_OPTION, "S,...", 0, "Of the Zipf data", 0}, {0}};

static const sf_study study = {
    .about = "Error, recall and speed of counts against encoded size, on Zipf data or on a column.\v"
             "The worst error is the largest over all values, as a share of the rows. Recall is the share of the "
             "true top 100 among the 100 highest estimates.\n\n"
             "Examples:\n"
             "  sketchfold experiment frequency --error 0.01 --skew 0.5,1,2\n"
             "  sketchfold experiment frequency data.h5 -c /events:id",
    .families = 1 << SF_TOP | 1 << SF_COUNTS,
    .grid = {.errors = {{0.03, 0.01, 0.003, 0.001, 0.0003}, 5}, .rows = {{1e6}, 1}, .settings = {{0.7, 1, 1.5}, 3}},
    .setting = skew,
    .most_setting = 10,
    .parts = 4,
    .row_budget = 8000000,
    .least_trials = 4,
    .most_trials = 50,
    .measures = {[BYTES] = {"bytes", SF_MEAN, SF_CELL_BYTES, SF_TABLE_VALUE},
                 [WORST_ERROR] = {"worst_error", SF_MEAN, SF_CELL_SHARE, SF_TABLE_INTERVAL},
                 [WITHIN] = {"within", SF_MEAN, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [RECALL] = {"recall", SF_MEAN, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [HEAVY_FOUND] = {"heavy_found", SF_MEAN, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [UPDATE_NS] = {"update_ns", SF_MEAN, SF_CELL_REAL, SF_TABLE_VALUE}},
    .plan = plan,
    .run = run,
};

sf_status sf_experiment_frequency(sf_call *call, sf_error *error) {
    return sf_lab_run_all(&study, call, error);
}
