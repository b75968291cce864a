/* A filter between the ranks: up the tree, and back to all of them. A table may be most of a rank's memory, so it is
 * not copied whole where that can be helped. */
#ifndef SF_FILTER_SHARE_H
#define SF_FILTER_SHARE_H

#include "io/write/job.h"
#include "job/parallel/team.h"
#include "sketches/filter/filter.h"

/* Merges summaries that hold one filter each, all made from the same spec, into rank 0's. */
sf_status sf_filter_reduce_all(sf_team *team, sf_summary *summary, sf_job *job, sf_error *error);
/* How many tables a rank may hold at once in that. */
unsigned sf_filter_reduce_copies(const sf_team *team, const sf_filter *filter);

/* Gives every rank the totals and the filter of rank 0's summary. Elsewhere `*summary` may be NULL, or one of the
 * same algorithm, which is replaced. `spill` may be NULL. */
sf_status sf_filter_broadcast_all(sf_team *team, sf_summary **summary, const sf_spill *spill, sf_job *job,
                                  sf_error *error);

#endif
