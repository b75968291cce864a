/* A hierarchy of compactors (Karnin, Lang and Liberty, "Optimal Quantile Approximation in Streams", 2016).
 *
 * A key at level h weighs 2^h. Compacting a level promotes every second key and drops the rest, which moves any rank
 * by at most 2^h. The algorithms differ in a policy: how much each level holds, and how odd or even is chosen. Two
 * hierarchies merge by pooling each level and compacting.
 *
 *   f64     the spread of the random compactions (see sf_random_slack)
 *   varint  how far the others may have raised any rank, then how far lowered it
 *   u8      number of levels, then the keys of each (see keys.h), lightest first */
#ifndef SF_QUANTILE_COMPACTOR_H
#define SF_QUANTILE_COMPACTOR_H

#include "sketches/quantile/ranker.h"

enum { SF_MOST_LEVELS = 64 };

typedef struct {
    uint64_t *keys; /* in order */
    size_t count, room;
} sf_level;

typedef struct {
    sf_level levels[SF_MOST_LEVELS];
    unsigned height; /* levels from here up are empty */
    double spread;
    uint64_t raised, lowered;
} sf_compactor;

typedef struct {
    size_t k;             /* what each of the top levels holds */
    unsigned full_levels; /* how many those are */
    double decay;         /* each level below holds this share of the one above, and at least 2 */
    bool is_lazy;         /* a level may overflow while the whole has room */
    bool is_deterministic;
    bool is_centred; /* see compact_centred */
    /* If set, the top is the level below `outlet`. The levels above it are never compacted: the owner empties them. */
    bool has_outlet;
    unsigned outlet;
} sf_compaction;

/* Adds keys in order to one level. */
sf_status sf_compactor_add(sf_compactor *self, unsigned level, const uint64_t *keys, size_t count, sf_error *error);
sf_status sf_compactor_absorb(sf_compactor *self, const sf_compaction *policy, const sf_pair *rows, uint64_t weight,
                              sf_random *random, sf_error *error);
sf_status sf_compactor_combine(sf_compactor *self, const sf_compactor *other, sf_error *error);
sf_status sf_compactor_shrink(sf_compactor *self, const sf_compaction *policy, sf_random *random, sf_error *error);

/* The keys from level `lowest` up, in order, with their weights. The caller frees them, also after a failure. */
sf_status sf_compactor_rows(const sf_compactor *self, unsigned lowest, sf_pair **rows, size_t *count, sf_error *error);
/* How far a rank may be off, after sampling with this spread. */
double sf_compactor_slack(const sf_compactor *self, double sampled_spread, double confidence);

void sf_compactor_encode(const sf_compactor *self, sf_type type, sf_buffer *out);
/* Takes the keys' weight from what is `unclaimed`. */
void sf_compactor_decode(sf_compactor *self, sf_type type, sf_cursor *in, uint64_t *unclaimed);
void sf_compactor_retype(sf_compactor *self, sf_type from, sf_type to);
/* Moves the levels by `shift`; those that would fall below the first join it. Gives the new weight. */
sf_status sf_compactor_rescale(sf_compactor *self, int shift, uint64_t *weight, sf_error *error);
size_t sf_compactor_memory(const void *compactor);
void sf_compactor_release(void *compactor);

#endif
