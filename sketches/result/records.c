#include "sketches/result/records.h"

#include "sketches/base/array.h"

#include <xxhash.h>

void sf_records_free(sf_records *records) {
    sf_buffer_free(&records->bytes);
    free(records->ends);
    free(records->slots);
    *records = (sf_records){0};
}

sf_text sf_records_at(const sf_records *records, size_t number) {
    size_t start = number ? records->ends[number - 1] : 0;
    return (sf_text){(const char *)records->bytes.bytes + start, records->ends[number] - start};
}

static size_t *slot_of(const sf_records *records, sf_text record) {
    for (size_t at = XXH3_64bits(record.bytes, record.length);; at++) {
        size_t *slot = &records->slots[at & (records->slot_count - 1)];
        if (!*slot || sf_text_equal(sf_records_at(records, *slot - 1), record))
            return slot;
    }
}

static bool grow(sf_records *records) {
    size_t slot_count = records->slot_count ? 2 * records->slot_count : 4;
    size_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(records->slots);
    records->slots = slots;
    records->slot_count = slot_count;
    for (size_t i = 0; i < records->count; i++)
        *slot_of(records, sf_records_at(records, i)) = i + 1;
    return true;
}

bool sf_records_intern(sf_records *records, sf_text record, size_t *number) {
    if (2 * records->count >= records->slot_count && !grow(records))
        return false;
    size_t *slot = slot_of(records, record);
    if (!*slot) {
        sf_put_bytes(&records->bytes, record.bytes, record.length);
        size_t *end = records->bytes.failed ? NULL : SF_APPEND(records->ends, records->count);
        if (!end)
            return false;
        *end = records->bytes.length;
        *slot = records->count;
    }
    *number = *slot - 1;
    return true;
}
