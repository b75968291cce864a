/* Hands each group's rows to a visitor in batches, whether the groups are values of a column, files, or just one. */
#ifndef SF_GROUPS_GROUPER_H
#define SF_GROUPS_GROUPER_H

#include "job/groups/bins.h"
#include "job/groups/index.h"
#include "job/plan/tasks.h"

typedef struct {
    const sf_plan *plan;
    sf_index groups; /* the one group of an ungrouped plan has the missing key */
    sf_bins *bins;   /* for each column: the rows that have not been handed on yet */
} sf_grouper;

sf_status sf_grouper_start(sf_grouper *grouper, const sf_plan *plan, sf_group_visitor *visit, void *context,
                           sf_error *error);
void sf_grouper_free(sf_grouper *grouper);

/* An sf_rows_visitor whose state is a grouper, for a sink with that grouper's groups. */
sf_status sf_grouper_add(void *state, const sf_rows *rows, sf_error *error);
sf_status sf_grouper_flush(sf_grouper *grouper, sf_error *error);
size_t sf_grouper_memory(const sf_grouper *grouper);

#endif
