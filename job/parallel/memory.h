/* How much memory the ranks may still take. */
#ifndef SF_PARALLEL_MEMORY_H
#define SF_PARALLEL_MEMORY_H

#include "job/parallel/team.h"

/* The bytes that every rank can allocate at once: the least of any rank's share of its host and of its control groups
 * (where Slurm and containers set their limits), and of its own resource limits. */
uint64_t sf_memory_per_rank_all(sf_team *team);

/* What the host and the control groups leave to all ranks here together, with /proc and /sys read under `root`. */
uint64_t sf_memory_on_host(const char *root);

#endif
