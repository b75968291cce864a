#include "job/experiment/trial.h"

#include "sketches/base/random.h"
#include "sketchfold/filter.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

double sf_trial_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* SF_STOPPED says that another rank has failed. */
static sf_status report_rows(sf_trial *trial, uint64_t rows, sf_error *error) {
    rows = sf_min(rows, trial->rows_unreported);
    trial->rows_unreported -= rows;
    return sf_progress_advance(trial->progress, rows, SF_HALT_NONE) ? (sf_error_set(error, "stopped"), SF_STOPPED)
                                                                    : SF_OK;
}

sf_status sf_trial_data(sf_trial *trial, sf_synthetic_distribution distribution, sf_data *data, sf_error *error) {
    const sf_lab *lab = trial->lab;
    if (lab->own.data.values) {
        *data = sf_data_part(lab->own.data, 0, trial->point->rows);
        return SF_OK;
    }
    sf_generator **generator = &trial->generators[trial->generator_count++];
    SF_TRY(sf_generator_create(&distribution, generator, error));
    // Points of different lengths get different data, or the errors along a curve would rise and fall together.
    uint64_t seed = sf_seed_for(sf_seed_for(lab->seed, trial->number), distribution.rows);
    *data = (sf_data){.type = SF_UINT64, .rows = distribution.rows, .generator = *generator, .seed = seed};
    return SF_OK;
}

sf_status sf_trial_census(sf_trial *trial, sf_data data, const sf_census **census, sf_error *error) {
    sf_census *kept = &trial->lab->census;
    *census = kept;
    if (data.values && kept->below && kept->below[kept->distinct.rows] == data.rows)
        return SF_OK;
    sf_census_free(kept);
    return sf_census_take(data, kept, error);
}

sf_status sf_trial_keys(sf_trial *trial, uint64_t count, sf_data *keys, sf_error *error) {
    SF_TRY(sf_trial_data(trial, (sf_synthetic_distribution){.shape = SF_UNIFORM, .rows = count}, keys, error));
    if (!keys->values)
        return SF_OK;
    const sf_census *census;
    SF_TRY(sf_trial_census(trial, *keys, &census, error));
    *keys = census->distinct;
    return SF_OK;
}

static sf_status sketch_part(sf_trial *trial, const sf_spec *spec, sf_data data, sf_summary **summary,
                             sf_error *error) {
    // The seed is part of the encoding, so it is kept about as short as the default one.
    sf_recipe recipe = {.hashing = {SF_HASH_XXH3, trial->lab->seed + trial->number}, .isa = trial->lab->call->isa};
    SF_TRY(sf_summary_from_recipe(&recipe, data.type, summary, error));
    SF_TRY(sf_summary_add_spec(*summary, spec, error));
    uint64_t room[SF_DATA_BLOCK];
    while (data.rows) {
        sf_array block = sf_data_take(&data, room);
        double start = sf_trial_seconds();
        SF_TRY(sf_summary_update(*summary, &block, error));
        trial->update_seconds += sf_trial_seconds() - start;
        SF_TRY(report_rows(trial, block.count, error));
    }
    return SF_OK;
}

/* Sends `other` as a rank would. */
static sf_status absorb(sf_trial *trial, sf_summary *summary, sf_summary *other, sf_error *error) {
    double start = sf_trial_seconds();
    sf_summary *received = NULL;
    sf_status status = sf_summary_copy(other, &received, error);
    if (status == SF_OK)
        status = sf_summary_merge(summary, received, error);
    sf_summary_destroy(received);
    trial->merge_seconds += sf_trial_seconds() - start;
    return status;
}

/* The caller destroys the summary, even after a failure. */
static sf_status sketch_tree(sf_trial *trial, const sf_spec *spec, sf_data data, uint64_t parts, sf_summary **summary,
                             sf_error *error) {
    if (parts == 1)
        return sketch_part(trial, spec, data, summary, error);
    const uint64_t left_parts = sf_divide_up(parts, 2), cut = (uint64_t)((sf_uint128)data.rows * left_parts / parts);
    SF_TRY(sketch_tree(trial, spec, sf_data_part(data, 0, cut), left_parts, summary, error));
    sf_summary *right = NULL;
    sf_status status = sketch_tree(trial, spec, sf_data_part(data, cut, data.rows), parts - left_parts, &right, error);
    if (status == SF_OK)
        status = absorb(trial, *summary, right, error);
    sf_summary_destroy(right);
    return status;
}

sf_status sf_trial_sketch(sf_trial *trial, const sf_spec *spec, sf_data data, sf_summary **summary, sf_error *error) {
    sf_summary *root = NULL;
    sf_status status = sketch_tree(trial, spec, data, trial->lab->parts, &root, error);
    if (status == SF_OK)
        status = sf_summary_copy(root, summary, error);
    sf_summary_destroy(root);
    if (status == SF_OK)
        trial->summaries[trial->summary_count++] = *summary;
    return status;
}

sf_status sf_trial_sketch_keys(sf_trial *trial, sf_data keys, sf_summary **summary, sf_error *error) {
    SF_TRY(sf_trial_sketch(trial, &trial->point->spec, keys, summary, error));
    // A repeat changes nothing in a distinct sketch, so counting it is the same as feeding it.
    (*summary)->totals.rows *= 10;
    (*summary)->totals.weight *= 10;
    return SF_OK;
}

sf_status sf_trial_probe(sf_trial *trial, sf_summary *filter, sf_data data, uint64_t *passed, sf_error *error) {
    uint64_t room[SF_DATA_BLOCK];
    uint8_t verdicts[SF_DATA_BLOCK];
    while (data.rows) {
        sf_array block = sf_data_take(&data, room);
        double start = sf_trial_seconds();
        SF_TRY(sf_summary_probe(filter, &block, verdicts, error));
        trial->probe_seconds += sf_trial_seconds() - start;
        for (size_t i = 0; i < block.count; i++)
            *passed += verdicts[i];
    }
    return SF_OK;
}

static sf_status run_trial(sf_trial trial, sf_error *error) {
    const sf_study *study = trial.lab->study;
    const sf_lab_point *point = trial.point;
    double measured[SF_MOST_MEASURES];
    for (size_t i = 0; i < SF_MOST_MEASURES; i++)
        measured[i] = NAN;
    sf_status status = sf_within(study->run(&trial, measured, error), error, "%s", point->label);
    for (size_t i = 0; i < sf_measure_count(study); i++)
        point->samples[i * point->trials + trial.number] = measured[i];
    for (size_t i = 0; i < trial.generator_count; i++)
        free(trial.generators[i]);
    for (size_t i = 0; i < trial.summary_count; i++)
        sf_summary_destroy(trial.summaries[i]);
    return status == SF_OK ? report_rows(&trial, point->rows, error) : status;
}

/* The trials of all points are dealt out like cards. */
static sf_status run_share(sf_lab *lab, sf_progress *progress, sf_error *error) {
    uint64_t next = (uint64_t)sf_team_rank(lab->call->team);
    for (const sf_lab_point *point = lab->points; point < lab->points + lab->point_count; point++) {
        for (; next < point->trials; next += (uint64_t)sf_team_size(lab->call->team))
            SF_TRY(run_trial((sf_trial){lab, point, next, progress, .rows_unreported = point->rows}, error));
        next -= point->trials;
    }
    return SF_OK;
}

sf_status sf_trials_run_all(sf_lab *lab, sf_error *error) {
    sf_team *team = lab->call->team;
    uint64_t rows = 0;
    for (size_t i = 0; i < lab->point_count; i++)
        rows += lab->points[i].rows * lab->points[i].trials;
    sf_progress *progress;
    SF_TRY(sf_progress_start_all(team, strrchr(lab->call->argv[0], ' ') + 1, "rows", 0, rows, &progress, error));
    sf_status status = run_share(lab, progress, error);
    sf_progress_finish_all(progress, status == SF_OK ? SF_HALT_NONE : SF_HALT_FAILED);
    SF_TRY(sf_agree_all(team, status == SF_STOPPED ? SF_OK : status, error));
    // Each sample is all zero bits on every rank but one, so a sum of words gathers them unchanged.
    for (size_t i = 0; i < lab->point_count; i++)
        sf_sum_all(team, (uint64_t *)lab->points[i].samples, lab->points[i].trials * sf_measure_count(lab->study));
    return SF_OK;
}
