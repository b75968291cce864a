#include "job/parallel/subteam.h"

#include "job/parallel/tree.h"

sf_status sf_on_first_ranks_all(sf_team *team, int size, sf_team_work *work, void *context, sf_error *error) {
    if (size >= team->size)
        return work(team, context, error);
    MPI_Comm first;
    sf_status status = SF_OK;
    MPI_Comm_split(team->ranks, team->rank < size ? 0 : MPI_UNDEFINED, team->rank, &first);
    if (first != MPI_COMM_NULL) {
        sf_team smaller;
        sf_team_join_all(&smaller, first);
        smaller.waits_in_mpi = team->waits_in_mpi;
        MPI_Comm_free(&first);
        status = work(&smaller, context, error);
        sf_team_leave_all(&smaller);
    }
    return sf_agree_all(team, status, error);
}
