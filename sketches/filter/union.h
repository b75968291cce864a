/* The union of quotient tables, by one pass over each in the order of their fingerprints. */
#ifndef SF_FILTER_UNION_H
#define SF_FILTER_UNION_H

#include "sketches/filter/kernels/runs.h"

enum { SF_UNION_MOST_TABLES = 16 };

typedef struct {
    const sf_filter_table *items[SF_UNION_MOST_TABLES];
    size_t count;
} sf_tables;

/* How many fingerprints there can be. Growing a table keeps it: twice the slots, and a remainder bit less. */
static inline uint64_t sf_universe(sf_filter_shape shape) {
    return shape.cells << shape.width;
}

static inline uint64_t sf_runs_capacity(sf_filter_shape shape) {
    return shape.width ? shape.cells - shape.cells / 16 : shape.cells;
}

/* The distinct fingerprints of the tables, in the universe of `shape`, which is no larger than any of theirs. One
 * from a larger universe becomes the one or two that its keys could have here. */
uint64_t sf_union_count(const sf_filter *filter, const sf_tables *tables, sf_filter_shape shape);

/* A new table of those fingerprints, of that shape or grown from it until they fit. */
sf_status sf_union_build(const sf_filter *filter, const sf_tables *tables, sf_filter_shape shape,
                         sf_filter_table *built, sf_error *error);

#endif
