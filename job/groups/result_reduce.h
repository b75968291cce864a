/* Merges the ranks' summaries up the tree. Groups go in pieces, so that no rank holds them twice, and so that a child
 * makes its next piece while its parent merges the last. */
#ifndef SF_GROUPS_RESULT_REDUCE_H
#define SF_GROUPS_RESULT_REDUCE_H

#include "io/write/job.h"
#include "job/groups/harvest.h"

/* Moves all that is left of the harvest into a result that has the plan's columns. */
sf_status sf_result_gather_in(sf_result *result, sf_harvest *harvest, sf_error *error);

/* Merges every rank's result and harvest into rank 0's result, within the sketching's budget. */
sf_status sf_result_reduce_all(sf_team *team, sf_result *result, sf_job *job, sf_error *error);

#endif
