/* Sorts the rows of one column by group, so that sketches are fed batches rather than single values. A group's bin
 * starts tiny and is emptied when it is full, so a group of a few rows costs little more than its values. */
#ifndef SF_ENGINE_BINS_H
#define SF_ENGINE_BINS_H

#include "job/engine/scan.h"

typedef sf_status sf_group_visitor(void *context, size_t group, const sf_rows *rows, sf_error *error);

/* Set the visitor, which gets what full bins hold; the rest starts as zero. */
typedef struct {
    sf_group_visitor *visit;
    void *context;

    struct sf_bin_bytes *bins;
    uint64_t *dropped;
    size_t count;
    size_t memory;
    /* Of the rows within. */
    size_t column;
    sf_type type;
    bool weighted;
    uint64_t origin;
} sf_bins;

void sf_bins_free(sf_bins *bins);

/* `groups` is above every group among the rows. */
sf_status sf_bins_add(sf_bins *bins, const sf_rows *rows, size_t groups, sf_error *error);

/* Shows a visitor what one bin holds, if anything, and leaves it there. */
sf_status sf_bins_show(const sf_bins *bins, size_t group, sf_group_visitor *visit, void *context, sf_error *error);

/* Gives one bin's memory back. */
void sf_bins_discard(sf_bins *bins, size_t group);

/* Empties every bin into the bins' own visitor. */
sf_status sf_bins_flush(sf_bins *bins, sf_error *error);

#endif
