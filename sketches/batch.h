/* What a sketch is fed: values that fit the cache, already checked and measured, and hashed at most once. */
#ifndef SF_BATCH_H
#define SF_BATCH_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

enum {
    SF_BATCH_ROWS = 2048,
    SF_BATCH_ROOM = SF_BATCH_ROWS + 32, /* for arrays that kernels fill a whole vector at a time */
};

/* A full batch is most likely part of a long array, and the next one this many bytes on; any other is on its own. */
static inline size_t sf_bytes_to_next_batch(size_t count) {
    return count == SF_BATCH_ROWS ? count * sizeof(uint64_t) : 0;
}

typedef struct {
    sf_type type;
    size_t count;              /* 1 to SF_BATCH_ROWS */
    const void *values;        /* never NaN, but perhaps -0.0 */
    const uint64_t *weights;   /* each above 0, or NULL for all 1 */
    uint64_t weight;           /* their sum; a sketch's total never overflows */
    uint64_t min_key, max_key; /* of numbers */
    uint64_t salt;             /* random, and different for every batch: what sampling draws on */
    sf_isa isa;
    sf_hashing hashing;
    bool hashed;      /* see sf_batch_hashes */
    uint64_t *hashes; /* SF_BATCH_ROOM words */
} sf_batch;

#endif
