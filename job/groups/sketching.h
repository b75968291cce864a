/* What one rank has seen so far: a summary for each column and group. */
#ifndef SF_GROUPS_SKETCHING_H
#define SF_GROUPS_SKETCHING_H

#include "job/groups/grouper.h"
#include "job/scan/walker.h"

/* Set the first three; the rest starts as zero. */
typedef struct {
    const sf_plan *plan;
    const sf_recipe *recipe;
    uint64_t budget; /* bytes, for groups */

    sf_grouper grouper;
    sf_buffer *summaries; /* for each column, an array by group */
    size_t summary_memory;
} sf_sketching;

/* Forgets all rows, and can then start again. */
void sf_sketching_clear(sf_sketching *sketching);

sf_status sf_sketching_start(sf_sketching *sketching, sf_sink *sink, sf_error *error);

/* Makes sure of the summaries that a result has even without rows. */
sf_status sf_sketching_add_empties(sf_sketching *sketching, sf_error *error);

/* Gives the caller a group's whole summary, or NULL if it has no rows in this column. With `keep`, that is a copy and
 * the work can go on. */
sf_status sf_sketching_complete(sf_sketching *sketching, size_t column, size_t group, bool keep, sf_summary **summary,
                                sf_error *error);

/* Fails if the rank's groups take too much, with `more` bytes for the `merged` ones that a result has. */
sf_status sf_sketching_check_budget(const sf_sketching *sketching, size_t more, size_t merged, sf_error *error);

#endif
