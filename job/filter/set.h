/* Loading the sets that `in FILE` names. */
#ifndef SF_FILTER_SET_H
#define SF_FILTER_SET_H

#include "io/source.h"
#include "job/expression/set.h"
#include "job/parallel/team.h"

/* Only the first process need see a saved filter. `memory` is what --memory says, or 0. The sets must be freed, also
 * after a failure. */
sf_status sf_sets_load_all(sf_team *team, const sf_strings *paths, const sf_source_options *options, uint64_t memory,
                           sf_sets *sets, sf_error *error);
void sf_sets_free_all(sf_sets *sets);

#endif
