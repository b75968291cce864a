#include "job/parallel/tree.h"

int sf_team_rank(const sf_team *team) {
    return team->rank;
}

int sf_team_size(const sf_team *team) {
    return team->size;
}

int sf_team_hosts(const sf_team *team) {
    return team->hosts;
}

int sf_team_neighbours(const sf_team *team) {
    return team->neighbours;
}

sf_status sf_agree_all(sf_team *team, sf_status status, sf_error *error) {
    if (team->size == 1)
        return status;
    int failed = status == SF_OK ? team->size : team->rank;
    sf_meet_all(team);
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, team->ranks);
    if (failed == team->size)
        return SF_OK;
    int code = (int)status;
    MPI_Bcast(&code, 1, MPI_INT, failed, team->ranks);
    MPI_Bcast(error->message, sizeof error->message, MPI_CHAR, failed, team->ranks);
    return (sf_status)code;
}

static void combine_all(sf_team *team, uint64_t *numbers, size_t count, MPI_Op operation) {
    if (team->size == 1)
        return;
    sf_meet_all(team);
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = (size_t)sf_team_piece(team, (count - done) * sizeof *numbers) / sizeof *numbers;
        MPI_Allreduce(MPI_IN_PLACE, numbers + done, (int)piece, MPI_UINT64_T, operation, team->ranks);
    }
}

void sf_sum_all(sf_team *team, uint64_t *numbers, size_t count) {
    combine_all(team, numbers, count, MPI_SUM);
}

void sf_max_all(sf_team *team, uint64_t *numbers, size_t count) {
    combine_all(team, numbers, count, MPI_MAX);
}

sf_status sf_broadcast_all(sf_team *team, sf_buffer *bytes, sf_error *error) {
    if (team->size == 1)
        return sf_buffer_status(bytes, error);
    uint64_t length = team->rank == 0 ? bytes->length : 0;
    sf_max_all(team, &length, 1);
    if (team->rank != 0) {
        bytes->length = 0;
        sf_put_space(bytes, length);
    }
    SF_TRY(sf_agree_all(team, sf_buffer_status(bytes, error), error));
    for (size_t done = 0; done < length; done += team->piece)
        MPI_Bcast(bytes->bytes + done, sf_team_piece(team, length - done), MPI_BYTE, 0, team->ranks);
    return SF_OK;
}
