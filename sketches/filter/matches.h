/* How many probed rows are truly in a filter's set, with bounds that hold when keys repeat.
 *
 * All rows of a key pass or fail together, so the false positives vary with the squares of the keys' row counts, and
 * one key can bring any number of them. The rows are therefore counted in buckets, by hash and by outcome. The spread
 * among the buckets of rejected rows gives that sum of squares (as in Alon, Matias and Szegedy, 1996), and the fullest
 * buckets of passed rows bound the heaviest keys, which the lower bound takes to be false positives.
 *
 * Tallies merge by adding their words. */
#ifndef SF_FILTER_MATCHES_H
#define SF_FILTER_MATCHES_H

#include "sketches/filter/filter.h"

enum { SF_MATCH_BUCKET_BITS = 10, SF_MATCH_BUCKETS = 1 << SF_MATCH_BUCKET_BITS };

/* All zero is empty. */
typedef struct {
    uint64_t rows[2][SF_MATCH_BUCKETS]; /* rejected, then passed */
    uint64_t missing;
} sf_matches;

/* Probes and counts one batch, which sf_filter_check_probe has seen. */
void sf_matches_probe(sf_matches *matches, const sf_filter *filter, const sf_array *batch, uint8_t *passed);

uint64_t sf_matches_count(const sf_matches *matches, bool passed);
sf_estimate sf_matches_estimate(const sf_matches *matches, sf_filter_rates rates, double confidence);

#endif
