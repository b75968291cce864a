/* Sorting by unsigned 64-bit keys. sf_key_of gives such a key to any number. */
#ifndef SF_BASE_SORT_H
#define SF_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key, value;
} sf_pair;

/* Ascending and stable, in time linear in `count`. `scratch` has room for `count` items. */
void sf_sort_keys(uint64_t *keys, size_t count, uint64_t *scratch);
void sf_sort_pairs(sf_pair *pairs, size_t count, sf_pair *scratch);

#endif
