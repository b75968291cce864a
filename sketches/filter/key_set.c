/* A block with a table is laid out as: a header, the Bloom filter's words, the slots, and the texts.
 *
 * An empty slot is 0. That of a number holds its key, and the header says whether the key 0 is in the set. That of a
 * text holds 16 bits of its hash above the offset of its length (u32) and bytes. A slot is claimed by one atomic
 * exchange; a text's offset is 0 until it has been copied. */
#include "sketches/filter/key_set.h"

#include "sketches/base/numbers.h"
#include "sketches/hash.h"

#include <assert.h>
#include <math.h>
#include <sched.h>

enum { HOLDS_ZERO, TEXT_BYTES_USED, EMPTY_TEXT, HEADER_WORDS = 8 };
enum { RESERVED_BYTES = 1 << 14 };
enum { SLOTS_PER_FILTER_WORD = 16, OFFSET_BITS = 48, MOST_PARTS = 1 << 16, PREFETCHED = 24 };

static uint64_t filter_words(const sf_key_set *set) {
    return set->slots / SLOTS_PER_FILTER_WORD;
}

static uint64_t *slots_of(const sf_key_set *set) {
    return set->block + HEADER_WORDS + filter_words(set);
}

static size_t texts_start(const sf_key_set *set) {
    return (HEADER_WORDS + filter_words(set) + set->slots) * sizeof *set->block;
}

sf_key_set sf_key_set_plan(sf_key_census census, uint64_t memory, int processes, sf_isa isa) {
    sf_key_set set = {.census = census, .isa = isa, .parts = 1};
    set.size = ((census.max_key - census.min_key) / 64 + 1) * sizeof *set.block;
    if (census.type <= SF_UINT64 && set.size <= sf_min(memory, sf_max(16 * census.count, 4096)))
        return set;
    const uint64_t text_bytes = sf_type_is_number(census.type) ? 0 : census.text_bytes + 4 * census.count;
    set.parts = sf_min(sf_divide_up(17 * census.count + text_bytes + 1, sf_max(memory, 1)), MOST_PARTS);
    const uint64_t share = sf_divide_up(census.count, set.parts);
    set.slots = (2 * share / SLOTS_PER_FILTER_WORD + 16) * SLOTS_PER_FILTER_WORD;
    // A part may get more than its share of the texts, and room for them costs nothing until it is used.
    const uint64_t room = sf_min(text_bytes, 2 * (text_bytes / set.parts) + 64 * (census.longest_text + 4));
    set.size = texts_start(&set) + (room ? room + room / 8 + (uint64_t)processes * RESERVED_BYTES : 0);
    return set;
}

static void hash_all(const sf_key_set *set, const sf_array *values, uint64_t hashes[SF_BATCH_ROOM]) {
    assert(values->count <= SF_BATCH_ROWS && sf_type_is_number(values->type) == sf_type_is_number(set->census.type));
    sf_hash_values((sf_hashing){SF_HASH_XXH3, SF_DEFAULT_SEED}, set->isa, values->type, values->values, values->count,
                   hashes);
}

/* The high bits of a hash choose the slot and the filter's word, and the low ones the bits in that word. */
static uint64_t filter_bits(uint64_t hash) {
    return UINT64_C(1) << (hash & 63) | UINT64_C(1) << (hash >> 6 & 63) | UINT64_C(1) << (hash >> 12 & 63) |
           UINT64_C(1) << (hash >> 18 & 63);
}

static uint64_t *filter_word(const sf_key_set *set, uint64_t hash) {
    return set->block + HEADER_WORDS + sf_scale(hash, filter_words(set));
}

static uint64_t part_of(const sf_key_set *set, uint64_t hash) {
    return sf_scale(hash * 0x9e3779b97f4a7c15, set->parts);
}

/* False if the set's type holds no such number. */
static inline bool key_of(const sf_key_set *set, const sf_array *values, size_t index, uint64_t *key) {
    sf_value number = sf_value_at(values->type, values->values, index);
    const sf_type type = set->census.type;
    bool held = number.type != SF_FLOAT64 || !isnan(number.float64);
    if (number.type != type && number.type != SF_FLOAT64 && type != SF_FLOAT64)
        held = number.int64 >= 0;
    else if (number.type != type)
        held = held && sf_value_convert(number, type, &number);
    *key = sf_key_of(type, number.uint64);
    return held;
}

/* Never 0, so that a slot that holds only this is not empty. */
static uint64_t tag_of(uint64_t hash) {
    return (hash >> 24 | 1) << OFFSET_BITS;
}

static bool holds_text(const sf_key_set *set, const uint64_t *slot, uint64_t hash, sf_text text) {
    uint64_t offset;
    while (!(offset = __atomic_load_n(slot, __ATOMIC_ACQUIRE) ^ tag_of(hash)))
        sched_yield();
    if (offset >> OFFSET_BITS)
        return false;
    const char *stored = (const char *)set->block + offset;
    uint32_t length;
    memcpy(&length, stored, sizeof length);
    return sf_text_equal((sf_text){stored + sizeof length, length}, text);
}

/* Copies a text into the block, and completes its slot even if there is no room, as others may be waiting for that.
 * Short texts share a reservation, or all processes would fight over one counter. */
static bool store_text(sf_key_set *set, uint64_t *slot, sf_text text) {
    const uint32_t length = (uint32_t)text.length;
    const uint64_t size = sizeof length + text.length;
    const bool is_long = size > RESERVED_BYTES / 16;
    uint64_t offset = set->next_text;
    if (is_long || offset + size > set->text_end) {
        const uint64_t taken = is_long ? size : RESERVED_BYTES;
        offset = texts_start(set) + __atomic_fetch_add(&set->block[TEXT_BYTES_USED], taken, __ATOMIC_RELAXED);
        set->text_end = is_long ? set->text_end : offset + taken;
    }
    set->next_text = is_long ? set->next_text : offset + size;
    const bool fits = length == text.length && offset + size <= set->size;
    if (fits)
        memcpy((char *)set->block + offset, &length, sizeof length);
    if (fits && length)
        memcpy((char *)set->block + offset + sizeof length, text.bytes, length);
    __atomic_store_n(slot, *slot | (fits ? offset : EMPTY_TEXT * sizeof *set->block), __ATOMIC_RELEASE);
    return fits;
}

static bool add_to_table(sf_key_set *set, const sf_array *keys, size_t index, uint64_t hash) {
    const bool is_text = !sf_type_is_number(keys->type);
    const sf_text text = is_text ? ((const sf_text *)keys->values)[index] : (sf_text){0};
    uint64_t word = tag_of(hash), *slots = slots_of(set), *filter = filter_word(set, hash);
    if (!is_text && !key_of(set, keys, index, &word))
        return keys->type == SF_FLOAT64 && isnan(((const double *)keys->values)[index]);
    __atomic_fetch_or(filter, filter_bits(hash), __ATOMIC_RELAXED);
    if (!is_text && !word) {
        __atomic_store_n(&set->block[HOLDS_ZERO], 1, __ATOMIC_RELAXED);
        return true;
    }
    for (uint64_t place = sf_scale(hash, set->slots), tried = 0; tried < set->slots; tried++) {
        uint64_t held = __atomic_load_n(&slots[place], __ATOMIC_ACQUIRE);
        if (!held && __atomic_compare_exchange_n(&slots[place], &held, word, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return !is_text || store_text(set, &slots[place], text);
        if (is_text ? holds_text(set, &slots[place], hash, text) : held == word)
            return true;
        place = place + 1 < set->slots ? place + 1 : 0;
    }
    return false;
}

static bool add_to_bitmap(const sf_key_set *set, const sf_array *keys) {
    uint64_t word = 0, bits = 0; // Sorted keys fill a word before they go on, and then it takes one atomic step.
    for (size_t i = 0; i < keys->count; i++) {
        uint64_t key;
        if (!key_of(set, keys, i, &key) || key < set->census.min_key || key > set->census.max_key)
            return false;
        key -= set->census.min_key;
        if (key / 64 != word) {
            __atomic_fetch_or(&set->block[word], bits, __ATOMIC_RELAXED);
            word = key / 64;
            bits = 0;
        }
        bits |= UINT64_C(1) << key % 64;
    }
    __atomic_fetch_or(&set->block[word], bits, __ATOMIC_RELAXED);
    return true;
}

sf_status sf_key_set_add(sf_key_set *set, const sf_array *keys, sf_error *error) {
    bool fits = set->slots || add_to_bitmap(set, keys);
    uint64_t hashes[SF_BATCH_ROOM];
    if (set->slots)
        hash_all(set, keys, hashes);
    for (size_t i = 0; set->slots && fits && i < keys->count; i++) {
        if (i + PREFETCHED < keys->count && part_of(set, hashes[i + PREFETCHED]) == set->part) {
            __builtin_prefetch(filter_word(set, hashes[i + PREFETCHED]), 1);
            __builtin_prefetch(slots_of(set) + sf_scale(hashes[i + PREFETCHED], set->slots), 1);
        }
        fits = part_of(set, hashes[i]) != set->part || add_to_table(set, keys, i, hashes[i]);
    }
    return fits ? SF_OK : sf_fail_as(SF_SYSTEM, error, "the set changed while it was read");
}

static void probe_bitmap(const sf_key_set *set, const sf_array *values, uint8_t *found) {
    const uint64_t *bitmap = set->block, least = set->census.min_key, span = set->census.max_key - least;
    const sf_type type = set->census.type;
    const size_t count = values->count;
    if (values->type == SF_FLOAT64) {
        for (size_t i = 0; i < count; i++) {
            uint64_t key;
            found[i] = key_of(set, values, i, &key) && (key -= least) <= span && bitmap[key / 64] >> key % 64 & 1;
        }
        return;
    }
    // A number with the top bit set is not the same number in the other integer type.
    const uint64_t first = sf_key_of(type, least), foreign = values->type == type ? 0 : SF_SIGN_BIT;
    const sf_bits *numbers = values->values;
    for (size_t i = 0; i < count; i++) {
        const uint64_t offset = numbers[i] - first, inside = (offset <= span) & !(numbers[i] & foreign);
        found[i] = (uint8_t)(bitmap[offset / 64 & -inside] >> offset % 64 & inside);
    }
}

static bool table_holds(const sf_key_set *set, const sf_array *values, size_t index, uint64_t hash) {
    const bool is_text = !sf_type_is_number(values->type);
    const uint64_t *slots = slots_of(set);
    uint64_t key = 0;
    if (!is_text && !key_of(set, values, index, &key))
        return false;
    if (!is_text && !key)
        return set->block[HOLDS_ZERO];
    uint64_t place = sf_scale(hash, set->slots);
    for (uint64_t tried = 0; slots[place] && tried < set->slots; tried++) {
        if (is_text ? holds_text(set, &slots[place], hash, ((const sf_text *)values->values)[index])
                    : slots[place] == key)
            return true;
        place = place + 1 < set->slots ? place + 1 : 0;
    }
    return false;
}

/* In stages, each of which asks for the memory of later values while it works on earlier ones. */
static void probe_table(const sf_key_set *set, const sf_array *values, uint8_t *found) {
    uint64_t hashes[SF_BATCH_ROOM];
    uint16_t candidates[SF_BATCH_ROWS] = {0};
    const size_t count = values->count;
    const uint64_t *slots = slots_of(set), *filter = set->block + HEADER_WORDS, words = filter_words(set);
    size_t passed = 0;
    hash_all(set, values, hashes);
    memset(hashes + count, 0, PREFETCHED * sizeof *hashes);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(filter + sf_scale(hashes[i + PREFETCHED], words));
        candidates[passed] = (uint16_t)i;
        passed += !(filter_bits(hashes[i]) & ~filter[sf_scale(hashes[i], words)]);
    }
    memset(found, 0, count);
    const size_t near = PREFETCHED, far = 2 * near;
    for (size_t i = 0; i < passed + far; i++) {
        if (i < passed)
            __builtin_prefetch(slots + sf_scale(hashes[candidates[i]], set->slots));
        if (i - near < passed && !sf_type_is_number(values->type)) {
            const uint64_t slot = slots[sf_scale(hashes[candidates[i - near]], set->slots)];
            __builtin_prefetch((const char *)set->block + (slot & sf_low_mask(OFFSET_BITS)));
        }
        if (i >= far)
            found[candidates[i - far]] = table_holds(set, values, candidates[i - far], hashes[candidates[i - far]]);
    }
}

void sf_key_set_probe(const sf_key_set *set, const sf_array *values, uint8_t *found) {
    (set->slots ? probe_table : probe_bitmap)(set, values, found);
}

void sf_key_set_mark_part(const sf_key_set *set, const sf_array *values, uint8_t *belongs) {
    uint64_t hashes[SF_BATCH_ROOM];
    hash_all(set, values, hashes);
    for (size_t i = 0; i < values->count; i++)
        belongs[i] = part_of(set, hashes[i]) == set->part;
}
