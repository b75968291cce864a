/* What a sketch is fed: values that fit the cache, already checked and measured, and hashed at most once. */
#ifndef SF_BATCH_H
#define SF_BATCH_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

enum {
    SF_BATCH_ROWS = 2048,
    SF_BATCH_ROOM = SF_BATCH_ROWS + 32, /* for arrays that kernels fill a whole vector at a time */
};

/* Where the next rows are stored. Loading them takes too little time for memory to keep up, so passes that compute for
 * longer have them fetched meanwhile. It is only ever prefetched, never read. */
typedef struct {
    const void *bytes; /* NULL if that is not known */
    size_t stride;
} sf_upcoming;

typedef struct {
    sf_type type;
    size_t count;               /* 1 to SF_BATCH_ROWS */
    const void *values;         /* never NaN, but perhaps -0.0 */
    const uint64_t *weights;    /* each above 0, or NULL for all 1 */
    uint64_t weight;            /* their sum; a sketch's total never overflows */
    const double *real_weights; /* what `weights` stand for, if those are not in units of 1; they may then be NULL
                                   unless some sketch can `rescale` */
    uint64_t min_key, max_key;  /* of numbers */
    uint64_t salt;              /* random, and different for every batch: what sampling draws on */
    const void *upcoming;       /* what to prefetch, as far as the values take up; or NULL */
    sf_isa isa;
    sf_hashing hashing;
    bool hashed;      /* see sf_batch_hashes */
    uint64_t *hashes; /* SF_BATCH_ROOM words */
} sf_batch;

/* How many bytes past each value a kernel prefetches. */
static inline size_t sf_batch_ahead(const sf_batch *batch) {
    return batch->upcoming ? (uintptr_t)batch->upcoming - (uintptr_t)batch->values : 0;
}

/* The weights as doubles, or NULL for all 1. */
static inline const double *sf_batch_real_weights(const sf_batch *batch, double room[SF_BATCH_ROWS]) {
    if (batch->real_weights || !batch->weights)
        return batch->real_weights;
    for (size_t i = 0; i < batch->count; i++)
        room[i] = (double)batch->weights[i];
    return room;
}

#endif
