/* A user's own column, held whole by every rank, so that any rank can run any trial and know the exact answers. */
#ifndef SF_EXPERIMENT_COLUMN_H
#define SF_EXPERIMENT_COLUMN_H

#include "job/experiment/data.h"
#include "job/plan/plan.h"

typedef struct {
    sf_data data; /* the values that are not missing, in the order of a scan on one rank */
    sf_buffer bytes;
    sf_text *texts;
} sf_own_column;

/* Rank 0 reads the first `most` values, and sends them to the others. With `most` 0 it reads all, but refuses a
 * column that is too long for that. It also refuses to go on if `output`, which may be NULL, is one of the files. */
sf_status sf_own_column_load_all(sf_team *team, const sf_request *request, uint64_t most, const char *output,
                                 sf_own_column *column, sf_error *error);
void sf_own_column_free(sf_own_column *column);

#endif
