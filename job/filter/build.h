/* Building a filter over a plan's one column: a distinct count sizes it, each rank fills one from its share, and the
 * tree merges them. */
#ifndef SF_FILTER_BUILD_H
#define SF_FILTER_BUILD_H

#include "job/filter/share.h"
#include "job/plan/plan.h"

typedef struct {
    sf_spec spec;
    sf_hashing hashing;
    sf_isa isa;
    bool saved; /* rank 0 will need memory to save it */
} sf_filter_recipe;

/* Rank 0's summary holds the whole filter. Every rank destroys its own, even after a failure. */
sf_status sf_filter_build_all(sf_team *team, const sf_plan *plan, const sf_filter_recipe *recipe, sf_summary **summary,
                              sf_job *job, sf_error *error);

/* For a scan, whose filters go through the tree like any other sketch: sizes the recipe's filter, if it has one, for
 * the column with the most keys, and refuses what will not fit. */
sf_status sf_filter_size_all(sf_team *team, const sf_plan *plan, sf_recipe *recipe, sf_job *job, sf_error *error);

#endif
