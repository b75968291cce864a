#include "io/decode/precounter.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>

/* Bytes are counted in several tables by turns, since raising one count twice in a row is slow. */
enum { BYTE_TABLES = 4, BYTE_KEYS = 1 << 8, WIDE_KEYS = 1 << 16, SPAN = 32 };

struct sf_precounter {
    sf_decoder *decoder;
    size_t size;     /* of an element; the key of a wider one than 2 bytes is its code plus 1 */
    size_t next_key; /* to be taken */
    uint64_t rows;
    uint64_t taken[SF_BATCH_ROWS];
    uint32_t counts[];
};

bool sf_precounter_pays(const sf_decoder *decoder, uint64_t rows) {
    const sf_layout *layout = &decoder->rules.layout;
    if (layout->size == 1)
        return rows >= UINT64_C(4) * BYTE_KEYS;
    if (decoder->labels)
        return rows >= WIDE_KEYS / 8 && rows >= 4 * decoder->labels->count;
    return layout->size == 2 && rows >= UINT64_C(2) * WIDE_KEYS;
}

sf_precounter *sf_precounter_create(sf_decoder *decoder) {
    size_t size = decoder->rules.layout.size, keys = size == 1 ? BYTE_TABLES * BYTE_KEYS : WIDE_KEYS;
    sf_precounter *counter = calloc(1, sizeof *counter + keys * sizeof *counter->counts);
    if (counter) {
        counter->decoder = decoder;
        counter->size = size;
    }
    return counter;
}

static inline void count_key(uint32_t *counts, size_t size, const uint8_t *bytes, size_t turn, uint32_t times) {
    if (size == 1)
        counts[turn % BYTE_TABLES * BYTE_KEYS + *bytes] += times;
    else
        counts[bytes[0] | bytes[1] << 8] += times;
}

static inline void count_narrow(uint32_t *counts, size_t size, sf_elements elements) {
    const size_t step = SPAN / size;
    size_t i = 0;
    for (; elements.stride == size && i + step < elements.count; i += step) {
        const uint8_t *span = elements.bytes + i * size;
        if (memcmp(span, span + size, SPAN) == 0) {
            count_key(counts, size, span, 0, (uint32_t)step);
            continue;
        }
#pragma GCC unroll 32
        for (size_t j = 0; j < step; j++)
            count_key(counts, size, span + j * size, j, 1);
    }
    for (; i < elements.count; i++)
        count_key(counts, size, elements.bytes + i * elements.stride, i, 1);
}

static uint64_t count_codes(uint32_t *counts, const sf_bits *codes, size_t count) {
    uint64_t seen = 0;
    for (size_t i = 0; i < count; i++)
        seen |= codes[i] + 1;
    if (seen >= WIDE_KEYS)
        return 0;
    for (size_t i = 0; i < count; i++)
        counts[codes[i] + 1]++;
    return count;
}

sf_status sf_precounter_add(sf_precounter *counter, sf_elements elements, uint64_t *counted, sf_error *error) {
    *counted = elements.count = sf_min(elements.count, UINT32_MAX - counter->rows);
    if (counter->size == 1) {
        count_narrow(counter->counts, 1, elements);
    } else if (counter->size == 2) {
        count_narrow(counter->counts, 2, elements);
    } else if (elements.count) {
        sf_stored_values codes;
        SF_TRY(sf_decoder_load(counter->decoder, elements, &codes, error));
        *counted = count_codes(counter->counts, codes.values, codes.count);
    }
    counter->rows += *counted;
    counter->next_key = 0;
    return SF_OK;
}

static void join_byte_tables(uint32_t *counts) {
    for (size_t i = BYTE_KEYS; i < (size_t)BYTE_TABLES * BYTE_KEYS; i++) {
        counts[i % BYTE_KEYS] += counts[i];
        counts[i] = 0;
    }
}

sf_status sf_precounter_take(sf_precounter *counter, uint64_t *repeats, sf_stored_values *stored, sf_error *error) {
    if (counter->size == 1)
        join_byte_tables(counter->counts);
    const size_t first = counter->next_key, bias = counter->size > 2;
    size_t count = 0, key = first;
    uint64_t left = counter->rows;
    for (; left && count < SF_BATCH_ROWS; key++) {
        const uint32_t times = counter->counts[key];
        counter->taken[count] = key - bias;
        repeats[count] = times;
        left -= times;
        count += times != 0;
    }
    memset(counter->counts + first, 0, (key - first) * sizeof *counter->counts);
    counter->rows = left;
    counter->next_key = key;
    *stored = (sf_stored_values){.values = counter->taken, .count = count};
    if (count && counter->size <= 2) { // A key's first bytes are the element.
        sf_elements keys = {(const uint8_t *)counter->taken, sizeof *counter->taken, count};
        SF_TRY(sf_decoder_load(counter->decoder, keys, stored, error));
    }
    stored->repeats = repeats;
    return SF_OK;
}

uint64_t sf_precounter_rows(const sf_precounter *counter) {
    return counter->rows;
}
