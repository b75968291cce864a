/* A cursor has the tray's next place in its low half. Its high half counts up so that the top bit says "full", and one
 * addition does all the bookkeeping of a row. */
#include "job/groups/trays.h"

#include "sketches/base/numbers.h"
#include "sketches/base/pages.h"
#include "sketches/kernels/lanes.h"

enum {
    WAYS = 8,
    SHARED_ROWS = 3 << 18, /* what a core can count on in the last cache */
    LEAST_DEPTH = 256,
};

#define ADVANCE (UINT64_C(1) << 32 | 1)

static uint64_t empty_cursor(const sf_trays *trays, size_t group) {
    // A tray is full one step before its depth, so that the step which fills it cannot run over.
    return (SF_SIGN_BIT - ((uint64_t)(trays->depth - WAYS) << 32)) | group * trays->depth;
}

sf_status sf_trays_open(sf_trays *trays, size_t count, bool weighted, sf_error *error) {
    // An odd number of cache lines spreads the trays over the cache's sets.
    const size_t depth = sf_min(sf_max(SHARED_ROWS / count, LEAST_DEPTH), SF_BATCH_ROWS - 16) / 16 * 16 + 8;
    const size_t memory = count * (1 + depth + depth * weighted) * sizeof(uint64_t);
    uint64_t *words = sf_pages_allocate(memory);
    if (!words)
        return sf_out_of_memory(error);
    *trays = (sf_trays){words, words + count, weighted ? words + count + count * depth : NULL, count, depth, memory};
    for (size_t group = 0; group < count; group++)
        trays->cursors[group] = empty_cursor(trays, group);
    return SF_OK;
}

void sf_trays_free(sf_trays *trays) {
    sf_pages_free(trays->cursors, trays->memory);
    *trays = (sf_trays){0};
}

sf_status sf_trays_show(const sf_trays *trays, size_t group, sf_outlet outlet, sf_error *error) {
    const size_t first = group * trays->depth;
    const size_t count = group < trays->count ? (uint32_t)trays->cursors[group] - first : 0;
    if (!count)
        return SF_OK;
    const sf_array held = {
        .count = count, .values = trays->numbers + first, .weights = trays->weights ? trays->weights + first : NULL};
    return outlet.take(outlet.context, group, held, error);
}

SF_INLINE void put_words(uint64_t *to, const uint64_t *places, const sf_bits *from, size_t ways) {
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++) {
        to[(uint32_t)places[way]] = from[way];
    }
}

/* Adds `ways` rows at a time from `row` on, and stops after a step that may have filled a tray. A step makes its loads
 * before the stores whose addresses depend on them: where loads may not pass such stores, as on most virtual machines,
 * the obvious loop runs at the latency of the cache. */
SF_INLINE size_t fill(sf_trays trays, sf_array from, const sf_rows *rows, size_t row, size_t ways) {
    const uint64_t *groups = rows->groups;
    const sf_upcoming keys = rows->upcoming_keys;
    for (uint64_t seen = 0; row + ways <= from.count && !(seen & SF_SIGN_BIT); row += ways) {
        uint64_t places[WAYS];
#pragma GCC unroll 8
        for (size_t way = 0; way < ways; way++)
            places[way] = groups[row + way];
#pragma GCC unroll 8
        for (size_t way = 0; way < ways; way++) {
            uint64_t *cursor = &trays.cursors[places[way]];
            places[way] = *cursor;
            *cursor = places[way] + ADVANCE;
            seen |= places[way];
        }
        sf_prefetch_past((const sf_bits *)from.values + row, SF_BATCH_ROWS * sizeof(sf_bits));
        sf_prefetch_past(keys.bytes, row * keys.stride);
        put_words(trays.numbers, places, (const sf_bits *)from.values + row, ways);
        if (from.weights)
            put_words(trays.weights, places, from.weights + row, ways);
    }
    return row;
}

__attribute__((noinline)) static size_t fill_some(const sf_trays *trays, const sf_rows *rows, size_t row) {
    const sf_array from = rows->values;
    if (row + WAYS > from.count)
        return fill(*trays, from, rows, row, 1);
    if (from.weights)
        return fill(*trays, from, rows, row, WAYS);
    return fill(*trays, (sf_array){.count = from.count, .values = from.values}, rows, row, WAYS);
}

sf_status sf_trays_add(sf_trays *trays, const sf_rows *rows, sf_outlet full, sf_error *error) {
    for (size_t row = 0; row < rows->values.count;) {
        row = fill_some(trays, rows, row);
        for (size_t i = row - sf_min(row, WAYS); i < row; i++) {
            const size_t group = rows->groups[i];
            if (trays->cursors[group] & SF_SIGN_BIT) {
                SF_TRY(sf_trays_show(trays, group, full, error));
                trays->cursors[group] = empty_cursor(trays, group);
            }
        }
    }
    return SF_OK;
}
