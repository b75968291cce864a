#include "job/parallel/alltoall.h"

#include "job/parallel/tree.h"

#include <limits.h>
#include <stdlib.h>

/* One side of MPI_Alltoallv. */
typedef struct {
    int *counts, *starts;
    size_t total;
} layout;

static sf_status lay_out(layout *side, const uint64_t *counts, size_t ranks, sf_error *error) {
    for (size_t rank = 0; rank < ranks; rank++) {
        if (counts[rank] > INT_MAX - side->total)
            return sf_fail(error, "one exchange carries at most %d words a rank: use more ranks", INT_MAX);
        side->starts[rank] = (int)side->total;
        side->counts[rank] = (int)counts[rank];
        side->total += counts[rank];
    }
    return SF_OK;
}

static sf_status prepare(layout *out, layout *in, const uint64_t *counts, const uint64_t *expected, size_t ranks,
                         sf_buffer *incoming, sf_error *error) {
    SF_TRY(lay_out(out, counts, ranks, error));
    SF_TRY(lay_out(in, expected, ranks, error));
    sf_put_space(incoming, in->total * sizeof(uint64_t));
    return sf_buffer_status(incoming, error);
}

sf_status sf_exchange_all(sf_team *team, sf_status status, const uint64_t *outgoing, const uint64_t *counts,
                          sf_buffer *incoming, sf_error *error) {
    size_t ranks = (size_t)team->size;
    incoming->length = 0;
    if (ranks == 1) {
        SF_TRY(status);
        sf_put_bytes(incoming, outgoing, counts[0] * sizeof *outgoing);
        return sf_buffer_status(incoming, error);
    }
    uint64_t *expected = calloc(ranks, sizeof *expected);
    int *numbers = calloc(4 * ranks, sizeof *numbers);
    if (status == SF_OK && !(expected && numbers))
        status = sf_out_of_memory(error);
    status = sf_agree_all(team, status, error);
    if (status == SF_OK && expected && numbers) {
        layout out = {numbers, numbers + ranks, 0}, in = {numbers + 2 * ranks, numbers + 3 * ranks, 0};
        MPI_Alltoall(counts, 1, MPI_UINT64_T, expected, 1, MPI_UINT64_T, team->ranks);
        status = sf_agree_all(team, prepare(&out, &in, counts, expected, ranks, incoming, error), error);
        if (status == SF_OK)
            MPI_Alltoallv(outgoing, out.counts, out.starts, MPI_UINT64_T, incoming->bytes, in.counts, in.starts,
                          MPI_UINT64_T, team->ranks);
    }
    free(numbers);
    free(expected);
    return status;
}
