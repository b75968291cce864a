/* A saved filter on every rank. Only rank 0 reads the file. */
#ifndef SF_ENGINE_FILTER_LOAD_H
#define SF_ENGINE_FILTER_LOAD_H

#include "io/saved/result.h"
#include "job/engine/filter_share.h"

/* Rank 0 also gets the rest of the file in `result`. The caller frees both, even after a failure. `spill` may be
 * NULL. A file that is too large for the memory is refused before it is read. */
sf_status sf_filter_load_all(sf_team *team, const char *path, const sf_spill *spill, sf_result *result,
                             sf_summary **summary, sf_job *job, sf_error *error);

#endif
