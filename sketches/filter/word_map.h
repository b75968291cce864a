/* A growing map from 64-bit words to words above 0, with linear probing.
 *
 * Encoded: a varint count, then in ascending order each key as a u64, followed by its value as a varint if the values
 * matter. */
#ifndef SF_FILTER_WORD_MAP_H
#define SF_FILTER_WORD_MAP_H

#include "sketches/base/bytes.h"
#include "sketches/base/sort.h"

/* All zero is empty. A slot whose value is 0 is free. */
typedef struct {
    sf_pair *slots;
    size_t count, capacity;
} sf_word_map;

void sf_word_map_free(sf_word_map *map);

/* 0 for a key that is absent. */
uint64_t sf_word_map_get(const sf_word_map *map, uint64_t key);
sf_status sf_word_map_set(sf_word_map *map, uint64_t key, uint64_t value, sf_error *error);
/* The sum stops at the largest word. */
sf_status sf_word_map_add(sf_word_map *map, uint64_t key, uint64_t amount, sf_error *error);
/* Subtracts up to `amount`, drops the key at 0, and returns how much it took. */
uint64_t sf_word_map_take(sf_word_map *map, uint64_t key, uint64_t amount);

/* The pair after `pair` in no useful order: the first for NULL, and NULL after the last. */
const sf_pair *sf_word_map_next(const sf_word_map *map, const sf_pair *pair);
/* All `count` pairs by rising key, for the caller to free; NULL when memory runs out. */
sf_pair *sf_word_map_sorted(const sf_word_map *map);

void sf_put_word_map(sf_buffer *out, const sf_word_map *map, bool values);
sf_status sf_get_word_map(sf_cursor *in, sf_word_map *map, bool values, sf_error *error);

#endif
