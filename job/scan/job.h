/* Merging across the ranks, and the account of what a run cost. */
#ifndef SF_SCAN_JOB_H
#define SF_SCAN_JOB_H

#include "io/write/job.h"
#include "job/parallel/reduce.h"
#include "sketches/result/doubt.h"

/* sf_reduce_all, adding its bytes, rounds and time to `job`. */
sf_status sf_job_reduce_all(sf_team *team, const sf_foldable *foldable, sf_job *job, sf_error *error);

/* Adds the tallies of all ranks, any of which may be NULL, to rank 0's `sum`. */
sf_status sf_doubt_sum_all(sf_team *team, const sf_doubt_tally *own, sf_doubt_tally **sum, sf_error *error);

/* Fills in the ranks, the hosts, the memory and the total time. */
void sf_job_finish_all(sf_team *team, sf_job *job);

#endif
