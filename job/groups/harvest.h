/* Makes a rank's summaries, in the order of their groups, as the merge calls for them. So a small one is never stored
 * between being made and being merged or sent. */
#ifndef SF_GROUPS_HARVEST_H
#define SF_GROUPS_HARVEST_H

#include "job/groups/sketching.h"

/* Set the first two; the rest starts as zero. */
typedef struct {
    sf_sketching *sketching;
    bool keeps; /* the summaries are copies, and the sketching can go on */

    uint32_t *order;
    size_t *done; /* for each column, how far in that order it has come */
    sf_buffer key;
} sf_harvest;

/* It must stay where it is, and be freed also after a failure. */
sf_status sf_harvest_start(sf_harvest *harvest, sf_error *error);
/* The caller takes the summary over; after the last, it is NULL. The key lasts until the next call. */
sf_status sf_harvest_next(sf_harvest *harvest, size_t column, sf_text *key, sf_summary **summary, sf_error *error);
void sf_harvest_free(sf_harvest *harvest);

#endif
