/* The edges of a histogram's bins. A bin holds its lower edge and not its upper, but for the last, which holds both. */
#ifndef SF_SUMMARY_EDGES_H
#define SF_SUMMARY_EDGES_H

#include "sketches/base/value.h"

/* What the edges are rounded to, so that a value lies in the bin that its printed digits suggest. The numbers are
 * stored in files. */
typedef enum {
    SF_EDGES_FLOAT64 = 0,
    SF_EDGES_FLOAT32 = 1,
    SF_EDGES_TIMES = 2, /* equal durations, rounded up to a time (result/times.h) */
} sf_edge_precision;

typedef struct {
    size_t bins;
    bool logarithmic;
    sf_edge_precision precision;
    sf_value low, high; /* between two integers, the edges are worked out as integers */
} sf_edges;

sf_status sf_edges_check(const sf_edges *edges, sf_error *error);
bool sf_edges_equal(const sf_edges *a, const sf_edges *b);

/* Writes the bins + 1 edges, which never fall. */
void sf_edges_list(const sf_edges *edges, sf_value *list);

/* For bins without a given range: sets `low` and `high` to span those of the rising `values` that a bin can hold. */
void sf_edges_span(sf_edges *edges, const sf_value *values, size_t count);

/* The least key of a type whose value is above the number, or if `inclusive` at it. False if there is none. */
bool sf_first_key_from(sf_type type, sf_value number, bool inclusive, uint64_t *key);

#endif
