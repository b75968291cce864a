/* Sorts the rows of one column by group, so that sketches are fed batches rather than single values. Rows wait on
 * shelves, or, once numbers prove to come in few and large groups, in trays. */
#ifndef SF_GROUPS_BINS_H
#define SF_GROUPS_BINS_H

#include "job/groups/shelves.h"

typedef sf_status sf_group_visitor(void *context, size_t group, const sf_rows *rows, sf_error *error);

/* Set the visitor, which gets what full bins hold; the rest starts as zero. */
typedef struct {
    sf_group_visitor *visit;
    void *context;

    sf_shelves shelves;
    sf_trays trays;
    sf_buffer dropped; /* a uint64_t for each group, once a row has been dropped */
    size_t groups;
    uint64_t shelved; /* rows, since the trays were last given up */
    /* Of the rows within. */
    size_t column;
    sf_type type;
    uint64_t origin;
} sf_bins;

void sf_bins_free(sf_bins *bins);
size_t sf_bins_memory(const sf_bins *bins);

/* `groups` is above every group among the rows. */
sf_status sf_bins_add(sf_bins *bins, const sf_rows *rows, size_t groups, sf_error *error);

/* Shows a visitor the rows that wait in one group, if any, and leaves them there. */
sf_status sf_bins_show(sf_bins *bins, size_t group, sf_group_visitor *visit, void *context, sf_error *error);

/* Empties every bin into the bins' own visitor. */
sf_status sf_bins_flush(sf_bins *bins, sf_error *error);

#endif
