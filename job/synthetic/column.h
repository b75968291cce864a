/* A column that `generate` writes: a distribution, moved to its first value and stored in some type. */
#ifndef SF_SYNTHETIC_COLUMN_H
#define SF_SYNTHETIC_COLUMN_H

#include "io/formats/binary/dtype.h"
#include "job/synthetic/distribution.h"
#include "sketches/base/value.h"

enum { SF_SYNTHETIC_BLOCK = 32768 };

typedef struct {
    /* Set by the caller. */
    sf_synthetic_distribution distribution; /* `keys` may be 0 for its default */
    sf_value first;                         /* an integer: the value of key 0 */
    const char *dtype;                      /* NULL for its default */
    uint64_t seed;

    sf_layout type;
    sf_generator *generator;
    uint64_t *words;
    void *block;
} sf_synthetic_column;

/* Fills in the defaults, and refuses values that the type cannot hold. Free the column whatever the outcome. */
sf_status sf_synthetic_column_prepare(sf_synthetic_column *column, sf_error *error);
void sf_synthetic_column_free(sf_synthetic_column *column);

/* Up to a block of rows as the type lays them out, valid until the next call. */
const void *sf_synthetic_column_make(sf_synthetic_column *column, uint64_t first_row, size_t count);

#endif
