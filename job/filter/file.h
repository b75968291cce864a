/* Saving a filter, and loading it onto every rank. Only rank 0 touches the file. */
#ifndef SF_FILTER_FILE_H
#define SF_FILTER_FILE_H

#include "job/filter/share.h"
#include "sketches/result/result.h"

/* Rank 0 also gets the rest of the file in `result`. The caller frees both, even after a failure. `spill` may be
 * NULL. A file that is too large for the memory is refused before it is read. */
sf_status sf_filter_load_all(sf_team *team, const char *path, const sf_spill *spill, sf_result *result,
                             sf_summary **summary, sf_job *job, sf_error *error);

/* On one rank: makes `summary` the entry of the result's one column, even on failure, and saves that. A filter that
 * has spilled is encoded in the spill too. */
sf_status sf_filter_save(sf_result *result, sf_summary *summary, const char *path, sf_error *error);

#endif
