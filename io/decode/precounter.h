/* Counts the elements of a column that can hold few different ones, so that each is decoded and sketched once, with
 * a weight. That is any element of one or two bytes, and the small codes of enums and categoricals. */
#ifndef SF_DECODE_PRECOUNTER_H
#define SF_DECODE_PRECOUNTER_H

#include "io/decode/decoder.h"

typedef struct sf_precounter sf_precounter;

bool sf_precounter_pays(const sf_decoder *decoder, uint64_t rows);

/* Returns NULL when memory runs out; free() ends it. */
sf_precounter *sf_precounter_create(sf_decoder *decoder);

/* Counts the first of the elements, and says how many. That is 0 if they cannot be counted, or if it is full. */
sf_status sf_precounter_add(sf_precounter *counter, sf_elements elements, uint64_t *counted, sf_error *error);

/* Takes some of the counts out, with `repeats` (SF_BATCH_ROWS long) as their room; none once it is empty. */
sf_status sf_precounter_take(sf_precounter *counter, uint64_t *repeats, sf_stored_values *stored, sf_error *error);

/* The rows in it. */
uint64_t sf_precounter_rows(const sf_precounter *counter);

#endif
