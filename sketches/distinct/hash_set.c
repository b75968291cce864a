/* Linear probing in a table that is at most half full. A set that is only filled once, decoded, merged and encoded, as
 * each of a million small groups is, stays an ascending list and is never hashed. */
#include "sketches/distinct/hash_set.h"

#include "sketches/base/numbers.h"
#include "sketches/base/sort.h"
#include "sketches/distinct/kernels/cells.h"

#include <stdlib.h>

#define VACANT UINT64_MAX

enum {
    FIRST_CAPACITY = 8,
    MOST_SORTED = 512,
    LIST_RATIO = 8,
    QUICK_GROWTH_BELOW = 512,
    LEAST_WIDTH = 8,
    SPARE_BYTES = 8
};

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

static bool ascends(const uint64_t *hashes, size_t count) {
    size_t i = 1;
    while (i < count && hashes[i - 1] < hashes[i])
        i++;
    return i >= count;
}

/* For an empty set or a list, and hashes that ascend. */
static sf_status merge_lists(sf_hash_set *set, const uint64_t *hashes, size_t count, sf_error *error) {
    uint64_t *merged = malloc((set->count + count) * sizeof *merged), *to = merged;
    if (!merged)
        return sf_out_of_memory(error);
    size_t a = 0, b = 0;
    while (a < set->count && b < count) {
        const uint64_t ours = set->slots[a], theirs = hashes[b];
        *to++ = sf_min(ours, theirs);
        a += ours <= theirs;
        b += theirs <= ours;
    }
    to = a < set->count ? mempcpy(to, set->slots + a, (set->count - a) * sizeof *to)
                        : mempcpy(to, hashes + b, (count - b) * sizeof *to);
    free(set->slots);
    *set = (sf_hash_set){merged, (size_t)(to - merged), (size_t)(to - merged), true};
    return SF_OK;
}

/* Leaves VACANT for each repeat. Fails in the rare case that two hashes share a top half. */
static bool sort_by_rank(const uint64_t *hashes, size_t count, sf_isa isa, uint64_t *sorted) {
    int32_t ranks[SF_MOST_RANKED];
    SF_KERNELS(sf_cell_kernels, isa)->rank(hashes, count, ranks);
    memset(sorted, 0xff, count * sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[ranks[i]] = hashes[i];
    uint64_t lost = 0;
    for (size_t i = 0; i < count; i++)
        lost |= sorted[ranks[i]] ^ hashes[i];
    return !lost;
}

static sf_status start_list(sf_hash_set *set, const uint64_t *hashes, size_t count, sf_isa isa, sf_error *error) {
    uint64_t sorted[MOST_SORTED], scratch[MOST_SORTED];
    if (count > SF_MOST_RANKED || !sort_by_rank(hashes, count, isa, sorted))
        sf_sort_keys(memcpy(sorted, hashes, count * sizeof *hashes), count, scratch);
    size_t different = 0;
    for (uint64_t i = 0, last = VACANT; i < count; i++) {
        const uint64_t hash = sorted[different] = sorted[i];
        different += (hash != last) & (hash != VACANT);
        last = hash;
    }
    return merge_lists(set, sorted, different, error);
}

sf_status sf_hash_set_add(sf_hash_set *set, const uint64_t *hashes, size_t count, size_t most, sf_isa isa,
                          sf_error *error) {
    if (!count)
        return SF_OK;
    if (set->is_list && count >= set->count / LIST_RATIO && ascends(hashes, count))
        return merge_lists(set, hashes, count, error);
    if (!set->capacity && count <= MOST_SORTED)
        return start_list(set, hashes, count, isa, error);
    if (set->is_list || !set->capacity)
        SF_TRY(reserve(set, set->count + sf_min(sf_min(count, most), MOST_SORTED / 2), error));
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

/* With as much room again after them. */
static sf_status copy_members(const sf_hash_set *set, uint64_t ceiling, sf_hash_list *list, sf_error *error) {
    *list = (sf_hash_list){.hashes = malloc((2 * set->count + 1) * sizeof *list->hashes)};
    if (!list->hashes)
        return sf_out_of_memory(error);
    list->count = copy_below(set, ceiling, list->hashes);
    return SF_OK;
}

sf_status sf_hash_set_list(const sf_hash_set *set, uint64_t ceiling, sf_hash_list *list, sf_error *error) {
    SF_TRY(copy_members(set, ceiling, list, error));
    if (!set->is_list)
        sf_sort_keys(list->hashes, list->count, list->hashes + list->count);
    return SF_OK;
}

sf_status sf_hash_set_view(const sf_hash_set *set, bool ascending, sf_hash_list *list, sf_error *error) {
    *list = (sf_hash_list){set->slots, set->count};
    return set->is_list ? SF_OK : (ascending ? sf_hash_set_list : copy_members)(set, VACANT, list, error);
}

void sf_hash_set_end_view(const sf_hash_set *set, sf_hash_list list) {
    if (!set->is_list)
        free(list.hashes);
}

/* Starting at a vacant slot, each member is met after every slot between its home and itself has been settled. */
void sf_hash_set_keep_below(sf_hash_set *set, uint64_t ceiling) {
    if (set->is_list) {
        set->count = set->capacity = copy_below(set, ceiling, set->slots);
        return;
    }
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

/* With spare bytes after them, the gaps can be written a word at a time. */
static void put_gaps(sf_hash_list list, unsigned width, sf_buffer *out) {
    uint8_t *at = sf_put_space(out, sf_divide_up(list.count * width, 8) + SPARE_BYTES);
    if (!at)
        return;
    uint64_t pending = 0;
    for (uint64_t i = 0, filled = 0, before = 0; i < list.count; before = list.hashes[i++]) {
        const uint64_t gap = list.hashes[i] - before, is_full = -((filled + width) / 64);
        pending |= gap << filled;
        memcpy(at, &pending, sizeof pending);
        at += sizeof pending & is_full;
        pending = (pending & ~is_full) | gap >> 1 >> (63 - filled);
        filled = (filled + width) % 64;
    }
    memcpy(at, &pending, sizeof pending);
    out->length -= SPARE_BYTES;
}

/* A field lies within nine bytes. The last few are read from the end of all, so that nothing past it is. */
static inline uint64_t field_at(const uint8_t *bytes, size_t length, size_t bit, unsigned width) {
    const size_t byte = sf_min(bit / 8, length - sizeof(uint64_t)), shift = bit - 8 * byte;
    const uint64_t word = sf_word_at(bytes + byte), ninth = bytes[sf_min(byte + sizeof word, length - 1)];
    return (word >> shift | ninth << 1 << (63 - shift)) & UINT64_MAX >> (64 - width);
}

sf_status sf_hash_set_encode(const sf_hash_set *set, sf_buffer *out, sf_error *error) {
    sf_put_varint(out, set->count);
    if (!set->count)
        return SF_OK;
    sf_hash_list list;
    SF_TRY(sf_hash_set_view(set, true, &list, error));
    uint64_t widest = 1U << (LEAST_WIDTH - 1) | *list.hashes;
    for (size_t i = 1; i < list.count; i++)
        widest |= list.hashes[i] - list.hashes[i - 1];
    const unsigned width = 64 - (unsigned)__builtin_clzll(widest);
    sf_put_u8(out, (uint8_t)width);
    put_gaps(list, width, out);
    sf_hash_set_end_view(set, list);
    return SF_OK;
}

sf_status sf_hash_set_decode(sf_hash_set *set, size_t most, uint64_t ceiling, sf_cursor *in, sf_error *error) {
    const size_t count = sf_get_count(in, LEAST_WIDTH / 8);
    if (!count)
        return SF_OK;
    const unsigned width = sf_get_u8(in);
    const size_t length = sf_divide_up(count * width, 8);
    const uint8_t *bytes = sf_get_bytes(in, length);
    if (!sf_cursor_require(in, count <= most && width >= LEAST_WIDTH && width <= 64))
        return SF_OK;
    uint64_t *members = malloc(count * sizeof *members);
    if (!members)
        return sf_out_of_memory(error);
    uint8_t padded[sizeof(uint64_t)] = {0};
    if (length < sizeof padded)
        bytes = memcpy(padded, bytes, length);
    bool ascend = true;
    for (uint64_t i = 0, hash = 0; i < count; i++) {
        const uint64_t gap = field_at(bytes, sf_max(length, sizeof padded), i * width, width);
        ascend &= (gap || !i) & (gap < ceiling - hash);
        members[i] = hash += gap;
    }
    *set = (sf_hash_set){members, count, count, true};
    sf_cursor_require(in, ascend);
    return SF_OK;
}
