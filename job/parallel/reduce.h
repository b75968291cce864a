/* The merge tree: within each host first, then across hosts, so that one state leaves a host. */
#ifndef SF_PARALLEL_REDUCE_H
#define SF_PARALLEL_REDUCE_H

#include "job/parallel/team.h"

/* Anything that merges by way of bytes. */
typedef struct {
    void *state;
    sf_status (*encode)(void *state, sf_buffer *out, sf_error *error);
    sf_status (*absorb)(void *state, sf_cursor *in, sf_error *error);
} sf_foldable;

typedef struct {
    uint64_t bytes_sent; /* by all ranks */
    int rounds;
} sf_traffic;

/* Folds every rank's state into rank 0's, in an order that depends only on the ranks and their hosts. A rank
 * encodes at most once, after its last `absorb`. `traffic` is filled on every rank, or is NULL on every rank. */
sf_status sf_reduce_all(sf_team *team, const sf_foldable *foldable, sf_traffic *traffic, sf_error *error);

/* The same for summaries. */
sf_status sf_reduce_summary_all(sf_team *team, sf_summary *summary, sf_traffic *traffic, sf_error *error);

#endif
