/* Greenwald and Khanna, "Space-Efficient Online Computation of Quantile Summaries", 2001.
 *
 * A summary is a list of keys with certain bounds on their ranks. In the paper's terms, `least` is a tuple's r_min and
 * `most` is the next tuple's r_max - 1; kept so, the bounds serve weighted and repeated keys too. Compressing deletes
 * tuples, in the order of the paper's bands, while no pair of bounds grows wider than twice the error.
 *
 * Combining two summaries adds their bounds and their sizes. To have room to prune them again, a summary of one scan
 * spends only half of its error, and the share rises towards the whole, never reaching it, with the number of scans
 * merged. So the error holds through any merges, and the size pays for them.
 *
 *   varint  number of scans merged
 *   ...     the keys (see keys.h)
 *   varint  for each tuple, the rise in `least`, then `most` - `least` */
#ifndef SF_QUANTILE_GK_H
#define SF_QUANTILE_GK_H

#include "sketches/quantile/ranker.h"

/* As in sf_step. */
typedef struct {
    uint64_t key, least, most;
} sf_gk_tuple;

/* The least and greatest keys are never deleted. */
typedef struct {
    sf_gk_tuple *tuples;
    size_t count;
    uint64_t scans;
} sf_gk;

static inline uint64_t sf_gk_weight(const sf_gk *self) {
    return self->count ? self->tuples[self->count - 1].least : 0;
}

/* Adds rows of rising keys. */
sf_status sf_gk_insert(sf_gk *self, const sf_pair *rows, size_t count, sf_error *error);
sf_status sf_gk_combine(sf_gk *self, const sf_gk *other, sf_error *error);
void sf_gk_compress(sf_gk *self, double error, unsigned planned_rounds);

/* Each rank is the middle of its bounds. */
sf_status sf_gk_staircase(const sf_gk *self, sf_staircase *stairs, sf_error *error);

void sf_gk_encode(const sf_gk *self, sf_type type, sf_buffer *out);
void sf_gk_decode(sf_gk *self, sf_type type, uint64_t weight, sf_cursor *in);
void sf_gk_retype(sf_gk *self, sf_type from, sf_type to);
/* Returns the new weight. */
uint64_t sf_gk_rescale(sf_gk *self, int shift);
size_t sf_gk_memory(const void *gk);
void sf_gk_release(void *gk);

#endif
