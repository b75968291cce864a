#include "job/parallel/subteam.h"

#include "job/parallel/tree.h"

/* Frees `ranks`. */
static sf_status work_on(const sf_team *team, MPI_Comm ranks, sf_team_work *work, void *context, sf_error *error) {
    if (ranks == MPI_COMM_NULL)
        return SF_OK;
    sf_team smaller;
    sf_team_join_all(&smaller, ranks);
    smaller.waits_in_mpi = team->waits_in_mpi;
    MPI_Comm_free(&ranks);
    const sf_status status = work(&smaller, context, error);
    sf_team_leave_all(&smaller);
    return status;
}

sf_status sf_on_first_ranks_all(sf_team *team, int size, sf_team_work *work, void *context, sf_error *error) {
    if (size >= team->size)
        return work(team, context, error);
    MPI_Comm first;
    MPI_Comm_split(team->ranks, team->rank < size ? 0 : MPI_UNDEFINED, team->rank, &first);
    return sf_agree_all(team, work_on(team, first, work, context, error), error);
}

sf_status sf_on_each_host_all(sf_team *team, sf_team_work *work, void *context, sf_error *error) {
    if (team->hosts == 1)
        return work(team, context, error);
    MPI_Comm host;
    MPI_Comm_split_type(team->ranks, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL, &host);
    return sf_agree_all(team, work_on(team, host, work, context, error), error);
}

sf_status sf_on_own_rank(const sf_team *team, sf_team_work *work, void *context, sf_error *error) {
    sf_team alone;
    sf_team_alone(&alone);
    alone.caller.stop = team->caller.stop;
    return work(&alone, context, error);
}
