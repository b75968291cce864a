/* Saves a result whose cells do not fit in memory.
 *
 * Each block's pages go to a scratch file of rank 0, encoded, and cut so that a page has one key. The blocks and the
 * ranks have no cell in common, so sorting those pages by their first groups puts all groups in order, and the saved
 * file is copied together from them. */
#ifndef SF_SCAN_SPILLED_H
#define SF_SCAN_SPILLED_H

#include "io/write/job.h"
#include "job/parallel/team.h"
#include "sketches/result/result.h"

#include <stdio.h>

/* Set the first; the rest starts as zero. */
typedef struct {
    const char *path; /* of the saved file, beside which the scratch file lies */
    bool is_used;
    FILE *scratch;
    uint64_t length;
    struct sf_spilled_page *pages;
    size_t count;
} sf_spilled;

void sf_spilled_free(sf_spilled *spilled);

/* Takes all ranks' pages out of their results. */
sf_status sf_spill_pages_all(sf_team *team, sf_spilled *spilled, sf_result *result, sf_job *job, sf_error *error);

/* On rank 0: saves the result, with those pages. */
sf_status sf_spilled_save(sf_spilled *spilled, sf_result *result, sf_error *error);

#endif
