#include "job/filter/build.h"

#include "job/filter/memory.h"
#include "job/filter/set.h"
#include "job/scan/summarize.h"
#include "sketches/base/numbers.h"
#include "sketches/registry.h"
#include "sketchfold/distinct.h"

#include <math.h>

/* Together these make a filter at most about 2% larger than its keys need. */
static const double sizing_error = 0.005, sizing_confidence = 0.9999;

static sf_filter_shape shape_for(sf_spec spec, uint64_t keys) {
    sf_sketch *sketch;
    sf_error ignored; // It comes up again when the filter is made.
    spec.items = keys;
    if (sf_sketch_create(&spec, SF_UINT64, (sf_hashing){0}, &sketch, &ignored) != SF_OK)
        return (sf_filter_shape){0};
    const sf_filter_shape shape = ((sf_filter *)sketch)->table.shape;
    sf_sketch_destroy(sketch);
    return shape;
}

/* The user's settings may leave nothing for the count to decide. */
static bool depends_on_keys(const sf_spec *spec) {
    const sf_filter_shape few = shape_for(*spec, 1), many = shape_for(*spec, UINT64_C(1) << 40);
    return few.cells != many.cells || few.width != many.width;
}

static sf_status raise_count(void *state, const sf_group *group, sf_summary *summary, sf_error *error) {
    (void)group;
    uint64_t *keys = state;
    sf_estimate count;
    SF_TRY(sf_summary_distinct(summary, sizing_confidence, &count, error));
    *keys = sf_max(*keys, (uint64_t)ceil(fmin(count.upper, 0x1p60)));
    return SF_OK;
}

/* Sets the filter's `items` to no less than the distinct keys of any column. */
static sf_status count_keys_all(sf_team *team, const sf_plan *plan, sf_recipe *recipe, sf_job *job, sf_error *error) {
    sf_spec *spec = &recipe->specs[SF_FILTER];
    if (!depends_on_keys(spec))
        return SF_OK;
    sf_recipe counting = {.hashing = {SF_HASH_XXH3, recipe->hashing.seed}, .isa = recipe->isa};
    counting.specs[SF_DISTINCT] = (sf_spec){.algorithm = sf_algorithm_default(SF_DISTINCT), .error = sizing_error};
    sf_result result = {0};
    sf_status status = sf_summarize_all(team, plan, &counting, &result, job, error);
    spec->items = 1;
    for (size_t i = 0; sf_team_rank(team) == 0 && status == SF_OK && i < result.column_count; i++)
        status = sf_page_list_visit(&result.columns[i].pages, raise_count, &spec->items, error);
    sf_result_free(&result);
    sf_max_all(team, &spec->items, 1);
    return sf_agree_all(team, status, error);
}

sf_status sf_filter_size_all(sf_team *team, const sf_plan *plan, sf_recipe *recipe, sf_job *job, sf_error *error) {
    if (!recipe->specs[SF_FILTER].algorithm)
        return SF_OK;
    if (sf_schema_is_grouped(&plan->schema))
        return sf_misuse(error, "a filter holds one set, not one a group; pick each with 'filter build --where'");
    SF_TRY(sf_set_check_certain(plan, error));
    SF_TRY(count_keys_all(team, plan, recipe, job, error));
    sf_sketch *trial;
    sf_status status = sf_sketch_create(&recipe->specs[SF_FILTER], SF_UINT64, recipe->hashing, &trial, error);
    const uint64_t size = trial ? sf_filter_table_size((sf_filter *)trial) : 0;
    sf_sketch_destroy(trial);
    SF_TRY(sf_agree_all(team, status, error));
    // A rank's own, its encoding, and in the tree another's decoded.
    const uint64_t copies = (sf_team_size(team) > 1 ? 3 : 2) * sf_plan_column_count(plan);
    return sf_filter_check_memory_all(team, (sf_filter_needs){size, copies * size, 0, "'filter build' needs less"},
                                      error);
}

static sf_status check_memory_all(sf_team *team, const sf_filter *filter, bool saved, sf_error *error) {
    const uint64_t size = sf_filter_table_size(filter), others = (sf_filter_reduce_copies(team, filter) - 1) * size;
    sf_filter_needs needs = {size, size + others, saved && !others ? size : 0,
                             "use fewer ranks on a host, a higher --fpr, or --sketch cascade, which spills to disk"};
    if (sf_filter_spills(filter, size))
        needs = (sf_filter_needs){size, filter->budget + others, 0, "give the cascade less memory="};
    return sf_filter_check_memory_all(team, needs, error);
}

static sf_status add_tally(void *summary, const sf_frame *frame, sf_error *error) {
    return sf_summary_add(summary, frame->columns, NULL, frame->origin, error);
}

static sf_status fill_all(sf_team *team, const sf_plan *plan, sf_summary *summary, sf_job *job, sf_error *error) {
    SF_TRY(sf_scan_all(team, plan, "building the filter", (sf_sink){add_tally, summary, .takes_padded = true}, job,
                       error));
    return sf_filter_reduce_all(team, summary, job, error);
}

/* The keys that a merge dropped get another turn, in the merged table. */
static sf_status refill_all(sf_team *team, const sf_plan *plan, sf_summary **summary, sf_job *job, sf_error *error) {
    SF_TRY(sf_filter_broadcast_all(team, summary, NULL, job, error));
    sf_totals *totals = &(*summary)->totals;
    totals->rows = totals->missing = totals->weight = 0;
    return fill_all(team, plan, *summary, job, error);
}

sf_status sf_filter_build_all(sf_team *team, const sf_plan *plan, const sf_filter_recipe *recipe, sf_summary **summary,
                              sf_job *job, sf_error *error) {
    sf_recipe made = {.specs[SF_FILTER] = recipe->spec, .hashing = recipe->hashing, .isa = recipe->isa};
    *summary = NULL;
    SF_TRY(sf_set_check_certain(plan, error));
    SF_TRY(count_keys_all(team, plan, &made, job, error));
    SF_TRY(sf_agree_all(team, sf_summary_from_recipe(&made, sf_plan_column_type(plan, 0), summary, error), error));
    SF_TRY(check_memory_all(team, sf_summary_filter(*summary), recipe->saved, error));
    SF_TRY(fill_all(team, plan, *summary, job, error));
    for (int round = 1; round < recipe->spec.algorithm->filter->rounds && sf_team_size(team) > 1; round++)
        SF_TRY(refill_all(team, plan, summary, job, error));
    return SF_OK;
}
