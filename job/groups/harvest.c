#include "job/groups/harvest.h"

#include <stdlib.h>

enum { LOOK_AHEAD = 2 };

/* Groups leave in the order of their keys, which is no order in memory. */
static void expect(const sf_harvest *harvest, size_t column, size_t place) {
    const sf_grouper *grouper = &harvest->sketching->grouper;
    if (place + 2 * (size_t)LOOK_AHEAD >= grouper->groups.count)
        return;
    const uint32_t *order = harvest->order + place;
    sf_index_expect(&grouper->groups, order[2 * (size_t)LOOK_AHEAD]);
    sf_shelves_expect(&grouper->bins[column].shelves, order[LOOK_AHEAD], order[2 * (size_t)LOOK_AHEAD]);
}

sf_status sf_harvest_next(sf_harvest *harvest, size_t column, sf_text *key, sf_summary **summary, sf_error *error) {
    sf_sketching *sketching = harvest->sketching;
    const sf_index *groups = &sketching->grouper.groups;
    size_t *done = &harvest->done[column], group = 0;
    for (*summary = NULL; !*summary && *done < groups->count; ++*done) {
        expect(harvest, column, *done);
        group = harvest->order[*done];
        SF_TRY(sf_sketching_complete(sketching, column, group, harvest->keeps, summary, error));
    }
    harvest->key.length = 0;
    if (*summary && sf_request_has_groups(sketching->plan->request))
        sf_index_put_part(groups, group, &harvest->key);
    *key = sf_buffer_text(&harvest->key);
    if (harvest->key.failed)
        sf_summary_destroy(*summary);
    return sf_buffer_status(&harvest->key, error);
}

sf_status sf_harvest_start(sf_harvest *harvest, sf_error *error) {
    const size_t columns = harvest->sketching->plan->column_count;
    harvest->order = sf_index_sorted(&harvest->sketching->grouper.groups);
    harvest->done = calloc(columns, sizeof *harvest->done);
    if (!harvest->order || !harvest->done)
        return sf_out_of_memory(error);
    return SF_OK;
}

void sf_harvest_free(sf_harvest *harvest) {
    free(harvest->order);
    free(harvest->done);
    sf_buffer_free(&harvest->key);
}
