#include "job/groups/grouper.h"

#include <stdlib.h>

sf_status sf_grouper_start(sf_grouper *grouper, const sf_plan *plan, sf_group_visitor *visit, void *context,
                           sf_error *error) {
    *grouper = (sf_grouper){.plan = plan, .bins = calloc(plan->column_count, sizeof *grouper->bins)};
    if (!grouper->bins)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < plan->column_count; i++)
        grouper->bins[i] = (sf_bins){.visit = visit, .context = context};
    uint64_t only;
    return sf_request_has_groups(plan->request) ? SF_OK : sf_index_add(&grouper->groups, NULL, &only, error);
}

void sf_grouper_free(sf_grouper *grouper) {
    for (size_t i = 0; grouper->bins && i < grouper->plan->column_count; i++)
        sf_bins_free(&grouper->bins[i]);
    free(grouper->bins);
    sf_index_free(&grouper->groups);
    *grouper = (sf_grouper){0};
}

sf_status sf_grouper_add(void *state, const sf_rows *rows, sf_error *error) {
    sf_grouper *grouper = state;
    const sf_plan *plan = grouper->plan;
    sf_bins *bins = &grouper->bins[rows->column];
    if (plan->request->group_by)
        return sf_bins_add(bins, rows, grouper->groups.count, error);
    uint64_t group = 0;
    if (plan->request->per_file) {
        sf_value path = {.type = SF_TEXT, .text = sf_text_of(plan->paths.items[rows->file])};
        SF_TRY(sf_index_add(&grouper->groups, &path, &group, error));
    }
    return bins->visit(bins->context, group, rows, error);
}

sf_status sf_grouper_flush(sf_grouper *grouper, sf_error *error) {
    for (size_t i = 0; i < grouper->plan->column_count; i++)
        SF_TRY(sf_bins_flush(&grouper->bins[i], error));
    return SF_OK;
}

size_t sf_grouper_memory(const sf_grouper *grouper) {
    size_t memory = sf_index_memory(&grouper->groups);
    for (size_t i = 0; i < grouper->plan->column_count && grouper->plan->request->group_by; i++)
        memory += sf_bins_memory(&grouper->bins[i]);
    return memory;
}
