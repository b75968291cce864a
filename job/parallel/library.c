/* Summaries in the tree, and the library's collective call. */
#include "sketchfold/mpi.h"

#include "job/parallel/reduce.h"
#include "job/parallel/tree.h"
#include "sketchfold/bytes.h"

#include <stdlib.h>

/* This file also goes into libsketchfold-mpi, which reaches summaries only through the public calls. */
static sf_status encode_summary(void *summary, sf_buffer *out, sf_error *error) {
    void *bytes;
    size_t length;
    SF_TRY(sf_summary_to_bytes(summary, &bytes, &length, error));
    sf_put_bytes(out, bytes, length);
    free(bytes);
    return SF_OK;
}

static sf_status absorb_summary(void *summary, sf_cursor *in, sf_error *error) {
    sf_summary *other;
    SF_TRY(sf_summary_from_bytes(in->at, sf_cursor_left(in), &other, error));
    sf_status status = sf_summary_merge(summary, other, error);
    sf_summary_destroy(other);
    return status;
}

sf_status sf_reduce_summary_all(sf_team *team, sf_summary *summary, sf_traffic *traffic, sf_error *error) {
    return sf_reduce_all(team, &(sf_foldable){.state = summary, .encode = encode_summary, .absorb = absorb_summary},
                         traffic, error);
}

sf_status sf_summary_reduce(sf_summary *summary, MPI_Comm ranks, sf_error *error) {
    int joins_two_groups = 0;
    if (ranks == MPI_COMM_NULL || (MPI_Comm_test_inter(ranks, &joins_two_groups), joins_two_groups))
        return sf_misuse(error, "summaries are reduced over an intracommunicator that this rank belongs to");
    sf_team team;
    sf_team_join_all(&team, ranks);
    sf_status status =
        sf_agree_all(&team, summary ? SF_OK : sf_fail(error, "rank %d has no summary", team.rank), error);
    if (status == SF_OK)
        status = sf_reduce_summary_all(&team, summary, NULL, error);
    sf_team_leave_all(&team);
    return status;
}
