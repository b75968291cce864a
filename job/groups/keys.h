/* Numbers the different tuples of keys that it is shown 0, 1, 2 and so on, by meaning: 1 and 1.0 are one key.
 *
 * Each part of the tuple has a dictionary of its own values. A further part pairs the number so far with its own, and
 * the pair is looked up in one more dictionary, so no tuple is ever packed for a row. Dense integers from 0 up, which
 * most keys are, stand for themselves and need no memory; so some numbers may belong to no row. */
#ifndef SF_GROUPS_KEYS_H
#define SF_GROUPS_KEYS_H

#include "sketches/vector.h"

typedef struct sf_keys sf_keys;

/* `most_unused` bounds the numbers that are given out on a guess that the keys are dense. NULL when memory runs out. */
sf_keys *sf_keys_create(size_t parts, size_t most_unused, sf_isa isa);
void sf_keys_free(sf_keys *keys);
size_t sf_keys_memory(const sf_keys *keys);

/* Every number so far is below this. */
size_t sf_keys_count(const sf_keys *keys);

/* Numbers the `kept` rows of `count`, side by side. There is a vector for each part, with a value for each row or one
 * for all. The numbers lie in `room` or in a vector. NULL when memory runs out. */
const uint64_t *sf_keys_number(sf_keys *keys, const sf_vector *parts, size_t count, const sf_row_set *kept,
                               uint64_t room[SF_BATCH_ROOM]);

/* One part of the tuple with this number, or false if that part is missing. */
bool sf_keys_part(const sf_keys *keys, size_t number, size_t part, sf_value *value);

/* Sets `order` to all the numbers, in the order of their tuples, for the caller to free; or to NULL if that is their
 * own order. Returns false when memory runs out. */
bool sf_keys_sort(const sf_keys *keys, uint32_t **order);

#endif
