/* Arrays of items that each begin with a key, in order of key. Their keys are encoded as:
 *
 *   varint  count; if it is not 0:
 *   value   the first
 *   u8      if there are more: how many low bits are 0 in every difference, as in doubles that were floats
 *   varint  each difference from the key before, without those bits */
#ifndef SF_QUANTILE_KEYS_H
#define SF_QUANTILE_KEYS_H

#include "sketches/base/sort.h"
#include "sketches/base/value.h"

void sf_put_keys(sf_buffer *out, sf_type type, const void *items, size_t item_size, size_t count);

/* Allocates the items, zeroed but for their keys, and with room for one more. NULL fails the cursor. */
void *sf_get_keys(sf_cursor *in, sf_type type, size_t item_size, size_t *count);

void sf_retype_keys(void *items, size_t item_size, size_t count, sf_type from, sf_type to);

/* Sorts rows, which are keys with their weights, and makes one row of those that share a key. */
sf_status sf_rows_tidy(sf_pair *rows, size_t *count, sf_error *error);

/* Passes on a weight that was just read. It must be above 0, and is taken from what is still `unclaimed`. */
uint64_t sf_claim_weight(sf_cursor *in, uint64_t weight, uint64_t *unclaimed);

#endif
