#include "sketches/filter/word_map.h"

#include "sketches/base/pages.h"
#include "sketches/base/random.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 8 };

void sf_word_map_free(sf_word_map *map) {
    sf_pages_free(map->slots, map->capacity * sizeof *map->slots);
    *map = (sf_word_map){0};
}

/* Each capacity has its own order, or else filling a small map by walking a large one would pile the keys up. */
static size_t home_of(const sf_word_map *map, uint64_t key) {
    return sf_mix(key + map->capacity) & (map->capacity - 1);
}

/* The key's slot, or the free one that it would take. */
static sf_pair *find(const sf_word_map *map, uint64_t key) {
    size_t at = home_of(map, key);
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

const sf_pair *sf_word_map_next(const sf_word_map *map, const sf_pair *pair) {
    for (size_t at = pair ? (size_t)(pair - map->slots) + 1 : 0; at < map->capacity; at++)
        if (map->slots[at].value)
            return &map->slots[at];
    return NULL;
}

static sf_status grow(sf_word_map *map, sf_error *error) {
    sf_word_map grown = {.count = map->count, .capacity = sf_max(FIRST_CAPACITY, 2 * map->capacity)};
    grown.slots = sf_pages_allocate(grown.capacity * sizeof *grown.slots);
    if (!grown.slots)
        return sf_out_of_memory(error);
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(map, pair));)
        *find(&grown, pair->key) = *pair;
    sf_word_map_free(map);
    *map = grown;
    return SF_OK;
}

uint64_t sf_word_map_get(const sf_word_map *map, uint64_t key) {
    return map->count ? find(map, key)->value : 0;
}

sf_status sf_word_map_set(sf_word_map *map, uint64_t key, uint64_t value, sf_error *error) {
    if (map->count >= map->capacity / 4 * 3)
        SF_TRY(grow(map, error));
    sf_pair *slot = find(map, key);
    map->count += !slot->value;
    *slot = (sf_pair){key, value};
    return SF_OK;
}

sf_status sf_word_map_add(sf_word_map *map, uint64_t key, uint64_t amount, sf_error *error) {
    if (!amount)
        return SF_OK;
    return sf_word_map_set(map, key, sf_add_saturating(sf_word_map_get(map, key), amount), error);
}

/* Moves up each later key that the hole would cut off from its home. */
static void close_hole(sf_word_map *map, size_t hole) {
    const size_t mask = map->capacity - 1;
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            map->slots[at].value = 0;
            hole = at;
        }
    }
    map->count--;
}

uint64_t sf_word_map_take(sf_word_map *map, uint64_t key, uint64_t amount) {
    if (!map->count)
        return 0;
    sf_pair *slot = find(map, key);
    uint64_t taken = sf_min(amount, slot->value);
    slot->value -= taken;
    if (taken && !slot->value)
        close_hole(map, (size_t)(slot - map->slots));
    return taken;
}

sf_pair *sf_word_map_sorted(const sf_word_map *map) {
    sf_pair *pairs = reallocarray(NULL, 2 * map->count + 1, sizeof *pairs);
    if (!pairs)
        return NULL;
    size_t count = 0;
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(map, pair));)
        pairs[count++] = *pair;
    sf_sort_pairs(pairs, count, pairs + count);
    return pairs;
}

void sf_put_word_map(sf_buffer *out, const sf_word_map *map, bool values) {
    sf_put_varint(out, map->count);
    if (!map->count)
        return;
    sf_pair *pairs = sf_word_map_sorted(map);
    out->failed |= !pairs;
    for (size_t i = 0; pairs && i < map->count; i++) {
        sf_put_u64(out, pairs[i].key);
        if (values)
            sf_put_varint(out, pairs[i].value);
    }
    free(pairs);
}

sf_status sf_get_word_map(sf_cursor *in, sf_word_map *map, bool values, sf_error *error) {
    size_t count = sf_get_count(in, sizeof(uint64_t));
    for (uint64_t i = 0, previous = 0; i < count; i++) {
        uint64_t key = sf_get_u64(in), value = values ? sf_get_varint(in) : 1;
        if (!sf_cursor_require(in, value && (i == 0 || key > previous)))
            break;
        SF_TRY(sf_word_map_set(map, key, value, error));
        previous = key;
    }
    return sf_cursor_status(in, error);
}
