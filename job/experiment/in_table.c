/* The reference IN query: a permutation of 0 to 25M, probed in a permutation of -5M to 10M. */
#include "job/experiment/experiments.h"
#include "job/experiment/trial.h"
#include "sketches/base/pages.h"
#include "sketches/base/random.h"
#include "sketches/registry.h"

enum { BYTES, PASSED, FALSE_POSITIVES, TOTAL_NS, TIME_SAVED };
enum { SET_ROWS = 15000000, PREFETCH_DISTANCE = 16 };

static const struct {
    double bytes;
    int hashes;
} reference_filters[] = {{3e6, 1}, {5e6, 2}, {10e6, 3}, {13e6, 3}, {15e6, 3}, {15e6, 4}};

/* The baseline is given every advantage: it knows its size, lies on huge pages, prefetches, and is never merged. Slots
 * hold mixed keys, and 0 when empty; no key here mixes to 0. */
typedef struct {
    uint64_t *slots, size;
} exact_set;

static uint64_t *find_slot(exact_set set, uint64_t word) {
    uint64_t at = sf_scale(word, set.size);
    while (set.slots[at] && set.slots[at] != word)
        at = at + 1 < set.size ? at + 1 : 0;
    return &set.slots[at];
}

/* Returns how many of the keys were in the set already. */
static uint64_t look_up(exact_set set, sf_data data, bool insert, double *seconds) {
    uint64_t words[SF_DATA_BLOCK + PREFETCH_DISTANCE] = {0}, found = 0;
    while (data.rows) {
        size_t count = sf_data_take(&data, words).count;
        double start = sf_trial_seconds();
        for (size_t i = 0; i < count; i++)
            words[i] = sf_mix(words[i] ^ SF_SIGN_BIT);
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(&set.slots[sf_scale(words[i + PREFETCH_DISTANCE], set.size)]);
            uint64_t *slot = find_slot(set, words[i]);
            found += *slot != 0;
            if (insert)
                *slot = words[i];
        }
        *seconds += sf_trial_seconds() - start;
    }
    return found;
}

static sf_status join_exactly(sf_trial *trial, sf_data keys, sf_data probes, uint64_t *passed, double *bytes,
                              sf_error *error) {
    exact_set set = {sf_pages_allocate(2 * keys.rows * sizeof *set.slots), 2 * keys.rows};
    if (!set.slots)
        return sf_out_of_memory(error);
    look_up(set, keys, true, &trial->update_seconds);
    *passed = look_up(set, probes, false, &trial->probe_seconds);
    *bytes = (double)(set.size * sizeof *set.slots);
    sf_pages_free(set.slots, set.size * sizeof *set.slots);
    return SF_OK;
}

static sf_status join_by_filter(sf_trial *trial, sf_data keys, sf_data probes, uint64_t *passed, double *bytes,
                                sf_error *error) {
    sf_summary *filter;
    SF_TRY(sf_trial_sketch(trial, &trial->point->spec, keys, &filter, error));
    *bytes = sf_trial_bytes(trial, filter);
    return sf_trial_probe(trial, filter, probes, passed, error);
}

static void lower_by(uint64_t *keys, size_t count, uint64_t amount) {
    for (size_t i = 0; i < count; i++)
        keys[i] -= amount;
}

/* Of `rows` consecutive integers, the first `negative` of them below 0. */
static sf_status permutation(sf_trial *trial, uint64_t negative, uint64_t rows, sf_data *data, sf_error *error) {
    SF_TRY(sf_trial_data(trial, (sf_synthetic_distribution){.shape = SF_PERMUTATION, .rows = rows, .keys = rows}, data,
                         error));
    data->type = SF_INT64;
    data->reshape = lower_by;
    data->extent = negative;
    return SF_OK;
}

static sf_status run(sf_trial *trial, double *measured, sf_error *error) {
    const uint64_t rows = trial->point->rows, negative = rows / 3, common = rows - negative;
    sf_data keys, probes;
    uint64_t passed = 0;
    SF_TRY(permutation(trial, negative, rows, &keys, error));
    SF_TRY(permutation(trial, 0, common + rows, &probes, error));
    SF_TRY((trial->point->spec.algorithm ? join_by_filter : join_exactly)(trial, keys, probes, &passed,
                                                                          &measured[BYTES], error));
    measured[PASSED] = (double)passed / (double)probes.rows;
    measured[FALSE_POSITIVES] = ((double)passed - (double)common) / (double)rows;
    measured[TOTAL_NS] =
        1e9 * (trial->update_seconds + trial->merge_seconds + trial->probe_seconds) / (double)(rows + probes.rows);
    return SF_OK;
}

/* Each size starts with its exact point. */
static void compare(sf_lab *lab) {
    const sf_lab_point *exact = lab->points;
    for (const sf_lab_point *point = lab->points; point < lab->points + lab->point_count; point++) {
        exact = point->spec.algorithm ? exact : point;
        for (uint64_t trial = 0, count = point->trials; trial < count; trial++)
            point->samples[TIME_SAVED * count + trial] =
                1 - point->samples[TOTAL_NS * count + trial] / exact->samples[TOTAL_NS * count + trial];
    }
}

static sf_status add_last_named(sf_lab *lab, uint64_t rows, sf_error *error) {
    sf_lab_point point = {.label = lab->sketches.items[lab->sketches.count - 1], .rows = rows};
    SF_TRY(sf_spec_parse(point.label, &point.spec, error));
    point.spec.items = rows;
    return sf_lab_add_point(lab, point, error);
}

static sf_status plan_size(sf_lab *lab, uint64_t rows, sf_error *error) {
    SF_TRY(sf_lab_add_point(lab, (sf_lab_point){.label = "exact hash set", .rows = rows}, error));
    for (size_t i = 0; i < SF_COUNT_OF(reference_filters); i++) {
        SF_TRY(sf_strings_addf(&lab->sketches, error, "bloom:bytes=%.0f,hashes=%d",
                               reference_filters[i].bytes * (double)rows / SET_ROWS, reference_filters[i].hashes));
        SF_TRY(add_last_named(lab, rows, error));
    }
    SF_TRY(sf_strings_add(&lab->sketches, sf_algorithm_default(SF_FILTER)->name, error));
    return add_last_named(lab, rows, error);
}

static sf_status plan(sf_lab *lab, sf_error *error) {
    for (size_t i = 0; i < lab->grid.rows.count; i++)
        SF_TRY(plan_size(lab, (uint64_t)lab->grid.rows.items[i], error));
    return SF_OK;
}

static const sf_study study = {
    .about = "False positives (fp) and time of six Bloom filters, and of the default, against an exact hash set.\v"
             "A permutation of 0 to 25M is probed in a permutation of -5M to 10M. --rows is the size of that set, and "
             "scales the rest. The time is that to build, merge and probe on one core, for each row of both.\n\n"
             "Example:\n"
             "  sketchfold experiment in-table --trials 5",
    .grid = {.rows = {{SET_ROWS}, 1}},
    .least_rows = 1000,
    .parts = 2,
    .least_trials = 4,
    .measures = {[BYTES] = {"bytes", SF_MEAN, SF_CELL_BYTES, SF_TABLE_VALUE},
                 [PASSED] = {"passed", SF_MEAN, SF_CELL_SHARE, SF_TABLE_NEVER},
                 [FALSE_POSITIVES] = {"fp", SF_MEAN, SF_CELL_SHARE, SF_TABLE_VALUE},
                 [TOTAL_NS] = {"total_ns", SF_MEAN, SF_CELL_REAL, SF_TABLE_VALUE},
                 [TIME_SAVED] = {"time_saved", SF_SIGNED_MEAN, SF_CELL_SHARE, SF_TABLE_INTERVAL}},
    .plan = plan,
    .run = run,
    .compare = compare,
};

sf_status sf_experiment_in_table(sf_call *call, sf_error *error) {
    return sf_lab_run_all(&study, call, error);
}
