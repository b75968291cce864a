/* The exact way to count distinct values on many ranks: the baseline that `experiment shuffle` measures. */
#ifndef SF_EXPERIMENT_EXACT_COUNT_H
#define SF_EXPERIMENT_EXACT_COUNT_H

#include "job/parallel/team.h"

typedef struct {
    uint64_t distinct;   /* over all ranks */
    uint64_t bytes_sent; /* by all ranks, as keys that went to another rank */
    uint64_t memory;     /* the most that any rank wrote to, the values aside */
} sf_exact_count;

sf_status sf_count_exactly_all(sf_team *team, const uint64_t *values, size_t count, sf_exact_count *answer,
                               sf_error *error);

#endif
