/* Some values of one column: what readers give, expressions compute, and groups and summaries take. It owns nothing. */
#ifndef SF_VECTOR_H
#define SF_VECTOR_H

#include "sketches/batch.h"
#include "sketches/kernels/padded.h"

typedef struct {
    sf_type type;
    uint64_t rows;           /* how many rows it stands for; 0 at the end of a reader's range */
    size_t count;            /* of values: the same as `rows`, except in a tally */
    const void *values;      /* as in an sf_array, and aligned. A missing float may be just NaN, unless repeated */
    const uint8_t *missing;  /* not in a tally: 1 where the value is missing and means nothing; NULL for none */
    const uint64_t *repeats; /* in a tally: how many rows hold each value; NULL for one */
    uint64_t dropped;        /* in a tally: the missing rows left out */
    sf_padded padded;        /* in a tally, only for who asks: texts as they are stored, in place of `values` */
    const float *singles;    /* only for who asks: float32 in place of `values`, with NaN for each missing one */
    sf_upcoming upcoming;
    bool constant; /* a hint: every value is the same as the first, or all are missing */
} sf_vector;

/* Some of the rows of a batch, a bit for each. Bits past the last row are clear. */
typedef struct {
    uint64_t words[SF_BATCH_ROWS / 64];
} sf_row_set;

#endif
