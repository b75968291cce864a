/* A block with a table is laid out as: a header, the Bloom filter's words, the slots, and the texts.
 *
 * An empty slot is 0. That of a number holds its key, and the header says whether the key 0 is in the set. That of a
 * text holds 16 bits of its hash above the offset of its length (u32) and bytes. A slot is claimed by one atomic
 * exchange; a text's offset is 0 until it has been copied. */
#include "sketches/filter/key_set.h"

#include "sketches/base/numbers.h"
#include "sketches/filter/kernels/key_set.h"
#include "sketches/hash.h"

#include <assert.h>
#include <math.h>
#include <sched.h>

enum { HOLDS_ZERO, TEXT_BYTES_USED, EMPTY_TEXT, HEADER_WORDS = 8 };
enum { RESERVED_BYTES = 1 << 14 };
enum {
    BUCKET_SLOTS = 8,
    SLOTS_PER_FILTER_WORD = 8,
    OFFSET_BITS = 48,
    MOST_PARTS = 1 << 16,
    PREFETCHED = 24,
    BURST = 128
};

static uint64_t filter_words(const sf_key_set *set) {
    return set->slots / SLOTS_PER_FILTER_WORD;
}

static uint64_t *slots_of(const sf_key_set *set) {
    return set->block + HEADER_WORDS + filter_words(set);
}

static uint64_t *bucket_of(const sf_key_set *set, uint64_t hash) {
    return slots_of(set) + sf_scale(hash, set->slots / BUCKET_SLOTS) * BUCKET_SLOTS;
}

static uint64_t *next_bucket(const sf_key_set *set, uint64_t *bucket) {
    return bucket + BUCKET_SLOTS < slots_of(set) + set->slots ? bucket + BUCKET_SLOTS : slots_of(set);
}

static size_t texts_start(const sf_key_set *set) {
    return (HEADER_WORDS + filter_words(set) + set->slots) * sizeof *set->block;
}

sf_key_set sf_key_set_plan(sf_key_census census, uint64_t memory, int processes, sf_isa isa) {
    sf_key_set set = {.census = census, .isa = isa, .parts = 1, .is_shared = processes > 1};
    set.size = ((census.max_key - census.min_key) / 64 + 2) * sizeof *set.block;
    set.dense_size = set.size;
    if (census.type <= SF_UINT64 && set.size <= sf_min(memory, sf_max(14 * census.count, 4096)))
        return set;
    const uint64_t text_bytes = sf_type_is_number(census.type) ? 0 : census.text_bytes + 4 * census.count;
    set.parts = sf_min(sf_divide_up(14 * census.count + text_bytes + 1, sf_max(memory, 1)), MOST_PARTS);
    const uint64_t share = sf_divide_up(census.count, set.parts);
    set.slots = (3 * share / 2 / 64 + 4) * 64; // The filter then ends at a line of the cache, too.
    // A part may get more than its share of the texts, and room for them costs nothing until it is used.
    const uint64_t room = sf_min(text_bytes, 2 * (text_bytes / set.parts) + 64 * (census.longest_text + 4));
    set.size = texts_start(&set) + (room ? room + room / 8 + (uint64_t)processes * RESERVED_BYTES : 0);
    set.dense_size = texts_start(&set) + (set.parts > 1 ? 0 : text_bytes / 2);
    return set;
}

static void hash_all(const sf_key_set *set, const sf_array *values, uint64_t hashes[SF_BATCH_ROOM]) {
    assert(values->count <= SF_BATCH_ROWS && sf_type_is_number(values->type) == sf_type_is_number(set->census.type));
    sf_hash_values((sf_hashing){SF_HASH_XXH3, SF_DEFAULT_SEED}, set->isa, values->type, values->values, values->count,
                   hashes);
}

/* The high bits of a hash choose the bucket and the filter's word, and the low ones the bits in that word. */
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
    sf_value number = sf_number(values->type, ((const sf_bits *)values->values)[index]);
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

static bool holds_text(const sf_key_set *set, const uint64_t *slot, sf_text text) {
    uint64_t offset;
    while (!(offset = __atomic_load_n(slot, __ATOMIC_ACQUIRE) & sf_low_mask(OFFSET_BITS)))
        sched_yield();
    const char *stored = (const char *)set->block + offset;
    uint32_t length;
    memcpy(&length, stored, sizeof length);
    return sf_text_equal((sf_text){stored + sizeof length, length}, text);
}

/* A bit for each slot that equals `word`, leaving out some low bits. No branch depends on where a key lies. */
static inline unsigned find_slots(const uint64_t *bucket, uint64_t word, int ignored_bits) {
    unsigned found = 0;
#pragma GCC unroll 8
    for (int i = 0; i < BUCKET_SLOTS; i++)
        found |= (unsigned)!((__atomic_load_n(&bucket[i], __ATOMIC_RELAXED) ^ word) >> ignored_bits) << i;
    return found;
}

/* `word` is a number's key, or the tag of `text`. */
static inline bool bucket_holds(const sf_key_set *set, const uint64_t *bucket, uint64_t word, const sf_text *text) {
    if (!text)
        return find_slots(bucket, word, 0);
    for (unsigned found = find_slots(bucket, word, OFFSET_BITS); found; found &= found - 1)
        if (holds_text(set, bucket + __builtin_ctz(found), *text))
            return true;
    return false;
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
    uint64_t word = tag_of(hash), *filter = filter_word(set, hash);
    if (!is_text && !key_of(set, keys, index, &word))
        return keys->type == SF_FLOAT64 && isnan(((const double *)keys->values)[index]);
    __atomic_fetch_or(filter, filter_bits(hash), __ATOMIC_RELAXED);
    if (!is_text && !word) {
        __atomic_store_n(&set->block[HOLDS_ZERO], 1, __ATOMIC_RELAXED);
        return true;
    }
    uint64_t *bucket = bucket_of(set, hash);
    for (uint64_t tried = 0; tried < set->slots;) {
        // Slots fill in order, so if the first one that was empty still is, the bucket is as it was searched.
        const unsigned empty = find_slots(bucket, 0, 0);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (bucket_holds(set, bucket, word, is_text ? &text : NULL))
            return true;
        uint64_t *slot = bucket + __builtin_ctz(empty | 1 << BUCKET_SLOTS);
        if (empty && __atomic_compare_exchange_n(slot, &(uint64_t){0}, word, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return !is_text || store_text(set, slot, text);
        tried += empty ? 0 : BUCKET_SLOTS;
        bucket = empty ? bucket : next_bucket(set, bucket);
    }
    return false;
}

/* Each value's bit, or the spare one past the range, which is never set. Returns whether all were in the range. Finding
 * these first leaves loops that do nothing but wait for memory, and so have many loads under way. */
static bool locate_bits(const sf_key_set *set, const sf_array *values, uint64_t bits[SF_BATCH_ROOM]) {
    const uint64_t least = set->census.min_key, spare = set->census.max_key - least + 1;
    const size_t count = values->count;
    // A number with the top bit set is not the same number in the other integer type.
    const uint64_t first = sf_key_of(set->census.type, least),
                   foreign = values->type == set->census.type ? 0 : SF_SIGN_BIT;
    const sf_bits *numbers = values->values;
    uint64_t key, furthest = 0;
    for (size_t i = 0; values->type == SF_FLOAT64 && i < count; i++)
        furthest = sf_max(furthest, bits[i] = key_of(set, values, i, &key) ? sf_min(key - least, spare) : spare);
    if (values->type != SF_FLOAT64)
        furthest = SF_KERNELS(sf_key_set_kernels, set->isa)->locate(numbers, count, first, foreign, spare, bits);
    return furthest < spare;
}

static bool add_to_bitmap(const sf_key_set *set, const sf_array *keys) {
    uint64_t bits[SF_BATCH_ROOM], *bitmap = set->block;
    const size_t count = keys->count;
    if (!locate_bits(set, keys, bits))
        return false;
    for (size_t i = 0; !set->is_shared && i < count; i++)
        bitmap[bits[i] / 64] |= UINT64_C(1) << bits[i] % 64;
    // Sorted keys fill a word before they go on, and then it takes one atomic step.
    for (size_t i = 0, word = 0; set->is_shared && i < count; i++) {
        __builtin_prefetch(&bitmap[bits[sf_min(i + PREFETCHED, count - 1)] / 64], 1);
        word |= UINT64_C(1) << bits[i] % 64;
        if (i + 1 == count || bits[i + 1] / 64 != bits[i] / 64) {
            __atomic_fetch_or(&bitmap[bits[i] / 64], word, __ATOMIC_RELAXED);
            word = 0;
        }
    }
    return true;
}

void sf_key_set_add_bitmap(sf_key_set *set, const sf_key_set *other) {
    assert(!set->slots && !other->slots && set->size == other->size);
    for (size_t i = 0; i < set->size / sizeof *set->block; i++)
        if (other->block[i])
            __atomic_fetch_or(&set->block[i], other->block[i], __ATOMIC_RELAXED);
}

sf_status sf_key_set_add(sf_key_set *set, const sf_array *keys, sf_error *error) {
    bool fits = set->slots || add_to_bitmap(set, keys);
    uint64_t hashes[SF_BATCH_ROOM];
    if (set->slots)
        hash_all(set, keys, hashes);
    uint16_t own[SF_BATCH_ROWS] = {0};
    size_t count = 0;
    for (size_t i = 0; set->slots && i < keys->count; i++) {
        own[count] = (uint16_t)i;
        count += part_of(set, hashes[i]) == set->part;
    }
    // An atomic step waits for every load under way, so memory is asked for in bursts between them.
    for (size_t first = 0; fits && first < count; first += BURST) {
        const size_t end = sf_min(first + BURST, count);
        for (size_t i = first; i < end; i++) {
            __builtin_prefetch(filter_word(set, hashes[own[i]]), 1);
            __builtin_prefetch(bucket_of(set, hashes[own[i]]), 1);
        }
        for (size_t i = first; fits && i < end; i++)
            fits = add_to_table(set, keys, own[i], hashes[own[i]]);
    }
    return fits ? SF_OK : sf_fail_as(SF_SYSTEM, error, "the set changed while it was read");
}

static void probe_bitmap(const sf_key_set *set, const sf_array *values, uint8_t *found) {
    uint64_t bits[SF_BATCH_ROOM];
    locate_bits(set, values, bits);
    SF_KERNELS(sf_key_set_kernels, set->isa)->test(set->block, bits, values->count, found);
}

static bool table_holds(const sf_key_set *set, const sf_array *values, size_t index, uint64_t hash) {
    const bool is_text = !sf_type_is_number(values->type);
    const sf_text *text = is_text ? (const sf_text *)values->values + index : NULL;
    uint64_t word = tag_of(hash), *bucket = bucket_of(set, hash);
    if (!is_text && !key_of(set, values, index, &word))
        return false;
    if (!word)
        return set->block[HOLDS_ZERO];
    for (uint64_t tried = 0; tried < set->slots; tried += BUCKET_SLOTS, bucket = next_bucket(set, bucket)) {
        if (bucket_holds(set, bucket, word, text))
            return true;
        if (!bucket[BUCKET_SLOTS - 1])
            break;
    }
    return false;
}

/* In stages, each of which asks for the memory of later values while it works on earlier ones. */
static void probe_table(const sf_key_set *set, const sf_array *values, uint8_t *found) {
    uint64_t hashes[SF_BATCH_ROOM];
    uint16_t candidates[SF_BATCH_ROWS] = {0};
    const size_t count = values->count;
    const uint64_t *filter = set->block + HEADER_WORDS, words = filter_words(set);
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
            __builtin_prefetch(bucket_of(set, hashes[candidates[i]]));
        if (i - near < passed && !sf_type_is_number(values->type)) {
            const uint64_t hash = hashes[candidates[i - near]], *bucket = bucket_of(set, hash);
            const unsigned likely = find_slots(bucket, tag_of(hash), OFFSET_BITS) | 1 << (BUCKET_SLOTS - 1);
            __builtin_prefetch((const char *)set->block + (bucket[__builtin_ctz(likely)] & sf_low_mask(OFFSET_BITS)));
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
