/* Running the trials, and what every trial does: get its data, and sketch it as the ranks of a job would. */
#ifndef SF_EXPERIMENT_TRIAL_H
#define SF_EXPERIMENT_TRIAL_H

#include "job/experiment/lab.h"
#include "job/parallel/progress.h"
#include "sketches/summary/summary.h"

/* Of the bounds whose coverage is measured. */
#define SF_TRIAL_CONFIDENCE 0.95

/* The frame frees the generators and summaries when the trial ends. */
struct sf_trial {
    sf_lab *lab;
    const sf_lab_point *point;
    uint64_t number;
    sf_progress *progress;
    uint64_t rows_unreported;
    double update_seconds, merge_seconds, probe_seconds; /* of processor time, without the making of the data */
    sf_generator *generators[2];
    sf_summary *summaries[5];
    size_t generator_count, summary_count;
};

/* Runs this rank's trials, and gives every rank the samples of all. */
sf_status sf_trials_run_all(sf_lab *lab, sf_error *error);

/* This thread's processor time, which other work on the machine disturbs less than it does the clock. */
double sf_trial_seconds(void);

/* The point's rows of the user's column if there is one, and else fresh data from `distribution`. */
sf_status sf_trial_data(sf_trial *trial, sf_synthetic_distribution distribution, sf_data *data, sf_error *error);
/* Keys, no two alike: the distinct values among the point's rows of the user's column, or else `count` fresh ones. */
sf_status sf_trial_keys(sf_trial *trial, uint64_t count, sf_data *keys, sf_error *error);
/* Of what sf_trial_data gave. It is valid until the next call. */
sf_status sf_trial_census(sf_trial *trial, sf_data data, const sf_census **census, sf_error *error);

/* Sketches consecutive parts of the data, and merges them in a binary tree by way of their encodings. The result has
 * been encoded and decoded too. */
sf_status sf_trial_sketch(sf_trial *trial, const sf_spec *spec, sf_data data, sf_summary **summary, sf_error *error);

/* The same for keys that stand for data in which they repeat. An estimate is never above the number of rows, so
 * without repeats every overestimate would be hidden. */
sf_status sf_trial_sketch_keys(sf_trial *trial, sf_data keys, sf_summary **summary, sf_error *error);

/* Adds to `passed` how many of the values a filter lets through. */
sf_status sf_trial_probe(sf_trial *trial, sf_summary *filter, sf_data data, uint64_t *passed, sf_error *error);

/* The encoded size of a decoded summary's sketch, header included. */
static inline double sf_trial_bytes(const sf_trial *trial, const sf_summary *summary) {
    return (double)summary->sizes[trial->point->spec.algorithm->family];
}

#endif
