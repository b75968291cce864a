/* Refusing, before the work, a filter that will not fit. */
#ifndef SF_FILTER_MEMORY_H
#define SF_FILTER_MEMORY_H

#include "job/parallel/team.h"

/* In bytes. */
typedef struct {
    uint64_t size; /* of the filter */
    uint64_t each; /* that every rank needs */
    uint64_t more; /* that rank 0 needs beyond that */
    const char *advice;
} sf_filter_needs;

sf_status sf_filter_check_memory_all(sf_team *team, sf_filter_needs needs, sf_error *error);

#endif
