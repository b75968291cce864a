#include "sketches/result/records.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

#include <xxhash.h>

/* A table that fits the cache is kept nearly empty, since each collision costs a wrong guess of a branch. */
enum { CACHED_RECORDS = 1 << 13 };

void sf_records_free(sf_records *records) {
    sf_buffer_free(&records->bytes);
    free(records->ends);
    free(records->slots);
    *records = (sf_records){0};
}

size_t sf_records_memory(const sf_records *records) {
    return records->bytes.length + records->count * sizeof *records->ends + records->slot_count * sizeof(uint64_t);
}

static inline uint64_t halves_at(const char *low, const char *high) {
    uint32_t halves[2];
    memcpy(&halves[0], low, sizeof *halves);
    memcpy(&halves[1], high, sizeof *halves);
    return (uint64_t)halves[1] << 32 | halves[0];
}

__attribute__((noinline)) static uint64_t hash_of_any(sf_text text) {
    return XXH3_64bits(text.bytes, text.length);
}

/* Only its top half is used. Most labels have 4 to 16 bytes, which four loads cover with no branch on the length. */
static inline __attribute__((always_inline)) uint64_t hash_of(sf_text text) {
    if (text.length < 4 || text.length > 16)
        return hash_of_any(text);
    const char *last = text.bytes + text.length - 4;
    const size_t step = text.length / 8 * 4;
    const sf_uint128 product = (sf_uint128)(halves_at(text.bytes, text.bytes + step) ^ 0x9e3779b97f4a7c15) *
                               (halves_at(last, last - step) ^ 0xbf58476d1ce4e5b9);
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x94d049bb133111eb;
}

static inline size_t home_of(const sf_records *records, uint64_t hash) {
    return (hash >> 32) * records->slot_count >> 32;
}

static bool make_room(sf_records *records, size_t more) {
    const size_t count = records->count + more, wanted = count * (count <= CACHED_RECORDS ? 8 : 2);
    if (wanted <= records->slot_count)
        return true;
    sf_records grown = {.slot_count = 8};
    while (grown.slot_count < wanted)
        grown.slot_count *= 2;
    if (grown.slot_count > UINT32_MAX || !(grown.slots = calloc(grown.slot_count, sizeof *grown.slots)))
        return false;
    for (size_t i = 0; i < records->slot_count; i++) {
        if (!records->slots[i])
            continue;
        size_t at = home_of(&grown, records->slots[i]);
        while (grown.slots[at])
            at = (at + 1) & (grown.slot_count - 1);
        grown.slots[at] = records->slots[i];
    }
    free(records->slots);
    records->slots = grown.slots;
    records->slot_count = grown.slot_count;
    return true;
}

static bool append(sf_records *records, sf_text record) {
    sf_put_bytes(&records->bytes, record.bytes, record.length);
    size_t *end = records->bytes.failed ? NULL : SF_APPEND(records->ends, records->count);
    if (end)
        *end = records->bytes.length;
    return end;
}

/* The record's slot, or the empty one that it would take. */
static inline __attribute__((always_inline)) size_t place_of(const sf_records *records, sf_text record, uint64_t hash) {
    size_t at = home_of(records, hash);
    for (uint64_t slot; (slot = records->slots[at]) &&
                        ((slot ^ hash) >> 32 || !sf_text_equal(sf_records_at(records, (uint32_t)slot - 1), record));)
        at = (at + 1) & (records->slot_count - 1);
    return at;
}

bool sf_records_find(const sf_records *records, sf_text record, size_t *number) {
    const uint64_t slot = records->count ? records->slots[place_of(records, record, hash_of(record))] : 0;
    *number = (uint32_t)slot - 1;
    return slot;
}

bool sf_records_intern_each(sf_records *records, const sf_text *texts, size_t count, uint64_t *numbers) {
    enum { AHEAD = 16 };
    if (!make_room(records, count))
        return false;
    const bool prefetches = records->count > CACHED_RECORDS;
    size_t known = 0;
    // Few labels have mostly all been seen. This loop changes nothing, so its copy of the table stays in registers.
    for (const sf_records same = *records; !prefetches && known < count; known++) {
        const uint64_t slot = same.slots[place_of(&same, texts[known], hash_of(texts[known]))];
        if (!slot)
            break;
        numbers[known] = (uint32_t)slot - 1;
    }
    for (size_t i = known; i < count; i++)
        numbers[i] = hash_of(texts[i]);
    for (size_t i = known; i < count; i++) {
        if (prefetches && i + AHEAD < count)
            __builtin_prefetch(&records->slots[home_of(records, numbers[i + AHEAD])]);
        const uint64_t hash = numbers[i];
        const size_t at = place_of(records, texts[i], hash);
        uint64_t slot = records->slots[at];
        if (!slot) {
            if (!append(records, texts[i]))
                return false;
            slot = records->slots[at] = hash >> 32 << 32 | records->count;
        }
        numbers[i] = (uint32_t)slot - 1;
    }
    return true;
}

bool sf_records_intern(sf_records *records, sf_text record, size_t *number) {
    uint64_t found = 0;
    const bool fits = sf_records_intern_each(records, &record, 1, &found);
    *number = found;
    return fits;
}
