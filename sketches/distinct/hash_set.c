/* Linear probing in a table that is at most half full. */
#include "sketches/distinct/hash_set.h"

#include "sketches/base/numbers.h"
#include "sketches/base/sort.h"
#include "sketches/distinct/bits.h"
#include "sketches/distinct/kernels/cells.h"

#include <stdlib.h>

#define VACANT UINT64_MAX

enum { FIRST_CAPACITY = 8, FIRST_MEMBERS = 64, QUICK_GROWTH_BELOW = 512, LEAST_WIDTH = 8 };

void sf_hash_set_free(sf_hash_set *set) {
    free(set->slots);
    *set = (sf_hash_set){0};
}

size_t sf_hash_set_memory(const sf_hash_set *set) {
    return set->capacity ? (set->capacity + SF_SPARE_SLOTS) * sizeof *set->slots : 0;
}

/* Returns whether the hash is new. */
static bool insert(sf_hash_set *set, uint64_t hash) {
    size_t at = sf_home_slot(hash, set->capacity);
    while (set->slots[at] != hash && set->slots[at] != VACANT)
        at = (at + 1) & (set->capacity - 1);
    bool is_new = set->slots[at] != hash;
    set->slots[at] = hash;
    set->count += is_new;
    return is_new;
}

static sf_status reserve(sf_hash_set *set, size_t count, sf_error *error) {
    sf_hash_set grown = {.capacity = FIRST_CAPACITY};
    while (grown.capacity < 2 * count)
        grown.capacity *= grown.capacity < QUICK_GROWTH_BELOW ? 4 : 2;
    grown.slots = malloc(sf_hash_set_memory(&grown));
    if (!grown.slots)
        return sf_out_of_memory(error);
    memset(grown.slots, 0xff, sf_hash_set_memory(&grown));
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i] != VACANT)
            insert(&grown, set->slots[i]);
    free(set->slots);
    *set = grown;
    return SF_OK;
}

sf_status sf_hash_set_add(sf_hash_set *set, const uint64_t *hashes, size_t count, size_t most, sf_isa isa,
                          sf_error *error) {
    if (count && !set->capacity)
        SF_TRY(reserve(set, sf_min(count, FIRST_MEMBERS), error));
    for (size_t i = 0; i < count && set->count <= most;) {
        // A value that was there already is likely followed by more such.
        if (!insert(set, hashes[i++]))
            i += SF_KERNELS(sf_cell_kernels, isa)->skip_members(set->slots, set->capacity, hashes + i, count - i);
        else if (2 * set->count > set->capacity && set->count <= most)
            SF_TRY(reserve(set, set->count, error));
    }
    return SF_OK;
}

/* `to` needs room for one more than the members. */
static size_t copy_below(const sf_hash_set *set, uint64_t ceiling, uint64_t *to) {
    size_t count = 0;
    for (size_t i = 0; i < set->capacity; i++) {
        to[count] = set->slots[i];
        count += set->slots[i] < ceiling;
    }
    return count;
}

sf_status sf_hash_set_list(const sf_hash_set *set, uint64_t ceiling, sf_hash_list *list, sf_error *error) {
    *list = (sf_hash_list){.hashes = malloc((2 * set->count + 1) * sizeof *list->hashes)};
    if (!list->hashes)
        return sf_out_of_memory(error);
    list->count = copy_below(set, ceiling, list->hashes);
    sf_sort_keys(list->hashes, list->count, list->hashes + list->count);
    return SF_OK;
}

/* Starting at a vacant slot, each member is met after every slot between its home and itself has been settled. */
void sf_hash_set_keep_below(sf_hash_set *set, uint64_t ceiling) {
    size_t start = 0;
    while (start < set->capacity && set->slots[start] != VACANT)
        start++;
    set->count = 0;
    for (size_t i = 0; i < set->capacity; i++) {
        uint64_t *slot = &set->slots[(start + i) & (set->capacity - 1)], hash = *slot;
        *slot = VACANT;
        if (hash < ceiling)
            insert(set, hash);
    }
}

/* The member with `rank` others below it, a digit at a time, so that it needs no memory and cannot fail. */
static uint64_t select_member(const sf_hash_set *set, size_t rank) {
    enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };
    uint64_t low = 0, span = 0;
    for (size_t i = 0; i < set->capacity; i++)
        span |= set->slots[i] == VACANT ? 0 : set->slots[i];
    for (size_t candidates = set->count; candidates > 1;) {
        unsigned shift = span < DIGITS ? 0 : 64 - DIGIT_BITS - (unsigned)__builtin_clzll(span), digit = 0;
        size_t counts[DIGITS] = {0};
        for (size_t i = 0; i < set->capacity; i++) {
            uint64_t offset = set->slots[i] - low;
            counts[((offset >> shift) + (offset > span ? i : 0)) % DIGITS] += offset <= span;
        }
        while (rank >= counts[digit])
            rank -= counts[digit++];
        low += (uint64_t)digit << shift;
        span = (UINT64_C(1) << shift) - 1;
        candidates = counts[digit];
    }
    size_t at = 0;
    while (set->slots[at] - low > span || set->slots[at] == VACANT)
        at++;
    return set->slots[at];
}

uint64_t sf_hash_set_keep_smallest(sf_hash_set *set, size_t most) {
    uint64_t ceiling = select_member(set, most);
    sf_hash_set_keep_below(set, ceiling);
    return ceiling;
}

sf_status sf_hash_set_encode(const sf_hash_set *set, sf_buffer *out, sf_error *error) {
    sf_put_varint(out, set->count);
    if (!set->count)
        return SF_OK;
    sf_hash_list list;
    SF_TRY(sf_hash_set_list(set, VACANT, &list, error));
    uint64_t *gaps = list.hashes, widest = gaps[0] | 1U << (LEAST_WIDTH - 1);
    for (size_t i = list.count - 1; i > 0; i--)
        widest |= gaps[i] -= gaps[i - 1];
    unsigned width = 64 - (unsigned)__builtin_clzll(widest), low = width / 2;
    sf_put_u8(out, (uint8_t)width);
    sf_bit_writer writer = {.out = out};
    for (size_t i = 0; i < list.count; i++) {
        sf_put_bits(&writer, gaps[i], low);
        sf_put_bits(&writer, gaps[i] >> low, width - low);
    }
    sf_flush_bits(&writer);
    free(gaps);
    return SF_OK;
}

sf_status sf_hash_set_decode(sf_hash_set *set, size_t most, uint64_t ceiling, sf_cursor *in, sf_error *error) {
    size_t count = sf_get_count(in, LEAST_WIDTH / 8);
    if (!count)
        return SF_OK;
    unsigned width = sf_get_u8(in), low = width / 2;
    if (!sf_cursor_require(in, count <= most && width >= LEAST_WIDTH && width <= 64))
        return SF_OK;
    SF_TRY(reserve(set, count, error));
    sf_bit_reader reader = {.in = in};
    for (uint64_t hash = 0; set->count < count;) {
        uint64_t gap = sf_get_bits(&reader, low);
        gap |= sf_get_bits(&reader, width - low) << low;
        if (!sf_cursor_require(in, (gap || !set->count) && gap < ceiling - hash))
            break;
        insert(set, hash += gap);
    }
    return SF_OK;
}
