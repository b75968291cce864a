/* What further passes have found out for certain about a summary's values. The queries look here before they estimate.
 * It is saved with the summary, and holds until the summary takes more values. */
#ifndef SF_EXACT_SETTLED_H
#define SF_EXACT_SETTLED_H

#include "sketches/base/sort.h"
#include "sketches/summary/summary.h"

typedef struct {
    sf_sketch base;
    uint64_t total; /* the weight that those passes met */
    sf_pair *cuts;  /* rising keys, each with the weight of the values below it */
    size_t cut_count;
    sf_pair *counts; /* the hashes of some values, each with its weight */
    size_t count_count;
    uint64_t distinct; /* 0 if it is not known */
} sf_settled;

extern const sf_algorithm sf_settled_algorithm;

/* Never NULL: a summary without one has settled nothing. */
const sf_settled *sf_summary_settled(const sf_summary *summary);

/* The keys from `low` up to `high`, both included, and the weight below them. */
typedef struct {
    uint64_t low, high, below;
} sf_gap;

/* The gap between two cuts in which the running weight reaches `weight`, which is from 1 up to the total. */
sf_gap sf_settled_gap(const sf_settled *settled, uint64_t weight);

/* Each is false if that is not known. */
bool sf_settled_below(const sf_settled *settled, uint64_t key, uint64_t *weight);
bool sf_settled_count(const sf_settled *settled, sf_value value, uint64_t *weight);

/* Adds cuts, in any order, and some of them perhaps known already. */
sf_status sf_settled_add_cuts(sf_settled *settled, const sf_pair *cuts, size_t count, sf_error *error);

#endif
