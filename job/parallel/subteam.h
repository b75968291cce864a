/* Work for only some of a job's ranks. */
#ifndef SF_PARALLEL_SUBTEAM_H
#define SF_PARALLEL_SUBTEAM_H

#include "job/parallel/team.h"

/* Runs `work`, which must be collective, on a team of the first `size` ranks, while the others wait. */
typedef sf_status sf_team_work(sf_team *team, void *context, sf_error *error);
sf_status sf_on_first_ranks_all(sf_team *team, int size, sf_team_work *work, void *context, sf_error *error);

/* Runs it on a team of the ranks of each host. */
sf_status sf_on_each_host_all(sf_team *team, sf_team_work *work, void *context, sf_error *error);

/* Runs it on a team of this rank alone, which hears of a stop but reports no progress. It is not collective. */
sf_status sf_on_own_rank(const sf_team *team, sf_team_work *work, void *context, sf_error *error);

#endif
