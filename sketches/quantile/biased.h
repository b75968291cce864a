/* A summary of biased quantiles (Cormode, Korn, Muthukrishnan and Srivastava, "Effective Computation of Biased
 * Quantiles over Data Streams", 2005): Greenwald and Khanna's list of keys with certain bounds on their ranks (gk.h),
 * whose bounds must lie closer together towards both ends.
 *
 * Guarantee: every q is always within min(error, relative x min(q, 1 - q)). That allowance is concave in the rank and
 * grows in proportion to the total, so the allowances of parts add up to no more than that of their whole.
 *
 * Merge: as in gk.h, and as there a summary of one scan spends only part of its error, so that merges can prune.
 *
 * It is for groups and cells, which are many and seldom long. A few hundred keys suffice, and a batch is added by
 * sorting it and counting it into the gaps between them; only a gap that has grown too uncertain takes new keys. Keys
 * and ranks take four bytes each where they can. The bytes are the total weight as a varint and, unless it is 0, those
 * of gk.h. */
#ifndef SF_QUANTILE_BIASED_H
#define SF_QUANTILE_BIASED_H

#include "sketches/quantile/steps.h"
#include "sketches/sketch.h"

/* All zero is empty. */
typedef struct {
    void *columns; /* every key, then every least rank, then every most */
    uint32_t count, bytes;
    uint32_t pruned_count; /* what the last pruning left */
    bool has_float32_keys;
    bool is_inexact;
    uint64_t weight, scans;
} sf_biased;

typedef struct {
    sf_type type;
    sf_isa isa;
    double error, relative;
    unsigned planned_rounds; /* of merging */
    size_t exact_keys;       /* so many different ones are kept exactly */
} sf_biased_rule;

void sf_biased_free(sf_biased *self);

sf_status sf_biased_add(sf_biased *self, const sf_biased_rule *rule, const sf_batch *batch, sf_error *error);
sf_status sf_biased_merge(sf_biased *self, const sf_biased_rule *rule, const sf_biased *other, sf_error *error);

sf_status sf_biased_retype(sf_biased *self, const sf_biased_rule *rule, sf_type type, sf_error *error);
/* Multiplies the weights by 2^shift, rounding up. */
sf_status sf_biased_rescale(sf_biased *self, const sf_biased_rule *rule, int shift, sf_error *error);

/* Each rank is the middle of its bounds. */
sf_status sf_biased_staircase(const sf_biased *self, const sf_biased_rule *rule, sf_staircase *stairs, sf_error *error);

sf_status sf_biased_encode(const sf_biased *self, const sf_biased_rule *rule, sf_buffer *out, sf_error *error);
sf_status sf_biased_decode(sf_biased *self, const sf_biased_rule *rule, sf_cursor *in, sf_error *error);

#endif
