#include "job/experiment/experiments.h"
#include "job/experiment/trial.h"
#include "sketchfold/filter.h"

enum { BITS_PER_KEY, FALSE_POSITIVES, STATED_FALSE_POSITIVES, FALSE_NEGATIVES, BUILD_NS, MERGE_NS, PROBE_NS };

static sf_status run(sf_trial *trial, double *measured, sf_error *error) {
    sf_data keys;
    SF_TRY(sf_trial_keys(trial, 2 * trial->point->rows, &keys, error));
    if (keys.rows < 2)
        return sf_fail(error, "the column has only one distinct value, so none is left to probe with");
    const sf_data members = sf_data_part(keys, 0, keys.rows / 2), others = sf_data_part(keys, members.rows, keys.rows);
    sf_spec spec = trial->point->spec;
    spec.items = members.rows;
    sf_summary *filter;
    uint64_t members_passed = 0, others_passed = 0;
    SF_TRY(sf_trial_sketch(trial, &spec, members, &filter, error));
    SF_TRY(sf_trial_probe(trial, filter, members, &members_passed, error));
    SF_TRY(sf_trial_probe(trial, filter, others, &others_passed, error));

    const double count = (double)members.rows;
    measured[BITS_PER_KEY] = 8 * sf_trial_bytes(trial, filter) / count;
    measured[FALSE_POSITIVES] = (double)others_passed / (double)others.rows;
    measured[STATED_FALSE_POSITIVES] = sf_summary_false_positive_rate(filter);
    measured[FALSE_NEGATIVES] = (double)(members.rows - members_passed) / count;
    measured[BUILD_NS] = 1e9 * trial->update_seconds / count;
    measured[MERGE_NS] = 1e9 * trial->merge_seconds / count;
    measured[PROBE_NS] = 1e9 * trial->probe_seconds / (double)keys.rows;
    return SF_OK;
}

static const sf_study study = {
    .about = "False positives (fp), false negatives (fn) and speed against bits per key.\v"
             "A filter is built on --rows random keys, and probed with them and with as many others. Of a column, "
             "half the distinct values are the keys. --error is the false-positive rate asked for, and times are "
             "for each key.\n\n"
             "Examples:\n"
             "  sketchfold experiment filters --error 0.01 --rows 15M --parts 1\n"
             "  sketchfold experiment filters data.h5 -c /events:id --sketch cuckoo",
    .families = 1 << SF_FILTER,
    .grid = {.errors = {{0.1, 0.03, 0.01, 0.003, 0.001}, 5}, .rows = {{1e6}, 1}},
    .parts = 2,
    .row_budget = 4000000,
    .least_trials = 4,
    .most_trials = 50,
    .measures = {[BITS_PER_KEY] = {"bits_per_key", SF_MEAN, SF_CELL_REAL, SF_TABLE_VALUE},
                 [FALSE_POSITIVES] = {"fp", SF_MEAN, SF_CELL_SHARE, SF_TABLE_INTERVAL},
                 [STATED_FALSE_POSITIVES] = {"stated_fp", SF_MEAN, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [FALSE_NEGATIVES] = {"fn", SF_MEAN, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [BUILD_NS] = {"build_ns", SF_MEAN, SF_CELL_REAL, SF_TABLE_VALUE},
                 [MERGE_NS] = {"merge_ns", SF_MEAN, SF_CELL_REAL, SF_TABLE_NEVER},
                 [PROBE_NS] = {"probe_ns", SF_MEAN, SF_CELL_REAL, SF_TABLE_VALUE}},
    .run = run,
};

sf_status sf_experiment_filters(sf_call *call, sf_error *error) {
    return sf_lab_run_all(&study, call, error);
}
