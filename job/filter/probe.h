/* Probing a plan's one column in a filter that every rank holds. */
#ifndef SF_FILTER_PROBE_H
#define SF_FILTER_PROBE_H

#include "job/filter/emit.h"
#include "sketches/filter/matches.h"

/* Every rank gets the tally of all. `emitter` may be NULL. */
sf_status sf_filter_probe_all(sf_team *team, const sf_plan *plan, sf_summary *filter, sf_emitter *emitter,
                              sf_matches *matches, sf_job *job, sf_error *error);

#endif
