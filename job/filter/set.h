/* Loading sets: saved filters, and the keys of data files.
 *
 * Keys take two passes. In the first, all ranks together find how much room they need. In the second, the ranks of each
 * host read them all into memory that they share, so no key crosses the network. */
#ifndef SF_FILTER_SET_H
#define SF_FILTER_SET_H

#include "io/write/job.h"
#include "job/expression/set.h"
#include "job/plan/plan.h"

/* Holds the first part of the keys of a plan's one column. `memory` is the most that a host may give them, or 0 for
 * half of what is free. The set starts with just its path, and must be freed, also after a failure. */
sf_status sf_set_read_all(sf_team *team, const sf_plan *plan, uint64_t memory, sf_set *set, sf_job *job,
                          sf_error *error);
/* Holds another part instead. `request` is that of the plan. */
sf_status sf_set_hold_part_all(sf_team *team, const sf_request *request, sf_set *set, uint64_t part, sf_job *job,
                               sf_error *error);
void sf_set_free(sf_set *set);

/* Refuses to make a set of rows that a filter has chosen, as nothing would bound its mistakes. */
sf_status sf_set_check_certain(const sf_plan *plan, sf_error *error);

/* The sets that a request's expressions name. Only rank 0 need see a saved filter. At most one set is in parts. They
 * must be freed, also after a failure. */
sf_status sf_sets_load_all(sf_team *team, const sf_strings *paths, const sf_request *request, sf_sets *sets,
                           sf_error *error);
void sf_sets_free(sf_sets *sets);

/* The set that is in parts, or NULL. */
sf_set *sf_sets_partial(const sf_sets *sets);
sf_status sf_sets_hold_part_all(sf_team *team, const sf_request *request, sf_sets *sets, uint64_t part, sf_job *job,
                                sf_error *error);

#endif
