#include "sketches/frequency/tally.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))

enum {
    FIRST_ROOM = 4,
    CACHED_ROOM = 8192, /* beyond it, a table outgrows the L2 cache */
    LOOK_AHEAD = 8,
};

/* Few collisions spare mispredicted branches, which matter less than memory once the table leaves the cache. */
static size_t slots_for(size_t room) {
    return room * (room <= CACHED_ROOM ? 4 : 2);
}

static size_t bytes_for(const sf_tally *tally, size_t room) {
    return room * (sizeof(sf_counter) + (tally->is_text ? sizeof(size_t) : 0)) + slots_for(room) * sizeof(uint32_t);
}

void sf_tally_free(sf_tally *tally) {
    free(tally->counters);
    sf_buffer_free(&tally->text);
    *tally = (sf_tally){.is_text = tally->is_text};
}

size_t sf_tally_memory(const sf_tally *tally) {
    return bytes_for(tally, tally->room) + tally->text.capacity;
}

INLINE uint32_t home_of(const sf_tally *tally, uint64_t word) {
    sf_uint128 product = (sf_uint128)word * 0x9fb21c651e98df25;
    uint64_t folded = (uint64_t)(product >> 64) ^ (uint64_t)product;
    return (uint32_t)(folded ^ folded >> 32) & tally->slot_mask;
}

INLINE void index_counter(sf_tally *tally, uint32_t position) {
    uint32_t slot = home_of(tally, tally->counters[position].word);
    while (tally->slots[slot])
        slot = (slot + 1) & tally->slot_mask;
    tally->slots[slot] = position + 1;
}

void sf_tally_reindex(sf_tally *tally) {
    if (tally->room)
        memset(tally->slots, 0, slots_for(tally->room) * sizeof *tally->slots);
    for (uint32_t position = 0; position < tally->length; position++)
        index_counter(tally, position);
}

static bool grow(sf_tally *tally) {
    const size_t room = tally->room ? 2 * (size_t)tally->room : FIRST_ROOM;
    sf_counter *counters = slots_for(room) <= UINT32_MAX ? realloc(tally->counters, bytes_for(tally, room)) : NULL;
    if (!counters)
        return false;
    tally->counters = counters;
    tally->ends = (size_t *)(counters + room);
    if (tally->is_text)
        memmove(tally->ends, counters + tally->room, tally->length * sizeof *tally->ends);
    tally->slots = (uint32_t *)(tally->ends + (tally->is_text ? room : 0));
    tally->room = (uint32_t)room;
    tally->slot_mask = (uint32_t)(slots_for(room) - 1);
    sf_tally_reindex(tally);
    return true;
}

INLINE bool append(sf_tally *tally, sf_counter counter, const sf_text *text) {
    if (tally->length == tally->room && !grow(tally))
        return false;
    if (text) {
        sf_put_bytes(&tally->text, text->bytes, text->length);
        if (tally->text.failed)
            return false;
        tally->ends[tally->length] = tally->text.length;
    }
    tally->counters[tally->length] = counter;
    index_counter(tally, tally->length++);
    return true;
}

bool sf_tally_append(sf_tally *tally, sf_counter counter, sf_text text) {
    return append(tally, counter, tally->is_text ? &text : NULL);
}

INLINE sf_counter *find(const sf_tally *tally, uint64_t word, const sf_text *text) {
    for (uint32_t slot = home_of(tally, word); tally->slots[slot]; slot = (slot + 1) & tally->slot_mask) {
        uint32_t position = tally->slots[slot] - 1;
        if (tally->counters[position].word == word && (!text || sf_text_equal(*text, sf_tally_text(tally, position))))
            return &tally->counters[position];
    }
    return NULL;
}

sf_counter *sf_tally_find(const sf_tally *tally, uint64_t word, sf_text text) {
    return tally->room ? find(tally, word, tally->is_text ? &text : NULL) : NULL;
}

INLINE size_t row_at(const sf_tally_rows *rows, size_t i) {
    return rows->picks ? rows->picks[i] : i;
}

/* Fetches a slot well ahead, and the counter that it names half as far ahead. */
INLINE void prefetch(const sf_tally *tally, const sf_tally_rows *rows, size_t i) {
    if (i + 2 * (size_t)LOOK_AHEAD >= rows->count)
        return;
    __builtin_prefetch(&tally->slots[home_of(tally, rows->words[row_at(rows, i + 2 * (size_t)LOOK_AHEAD)])]);
    uint32_t named = tally->slots[home_of(tally, rows->words[row_at(rows, i + LOOK_AHEAD)])];
    __builtin_prefetch(&tally->counters[named - (named != 0)]);
}

/* Returns the first row from `i` on that has no counter, or their number. */
INLINE size_t add_until_new(sf_tally tally, sf_tally_rows rows, size_t i, bool is_large) {
    for (; i < rows.count; i++) {
        if (is_large)
            prefetch(&tally, &rows, i);
        const size_t row = row_at(&rows, i);
        sf_counter *counter = find(&tally, rows.words[row], rows.texts ? &rows.texts[row] : NULL);
        if (!counter)
            break;
        counter->count += rows.weights ? rows.weights[row] : 1;
    }
    return i;
}

/* The plainest cases get loops of their own. */
INLINE size_t next_new(const sf_tally *tally, const sf_tally_rows *rows, size_t i) {
    const bool is_large = tally->room > CACHED_ROOM;
    if (!is_large && rows->texts && rows->picks && !rows->weights)
        return add_until_new(*tally, (sf_tally_rows){rows->words, rows->texts, NULL, rows->picks, rows->count}, i,
                             false);
    if (is_large || rows->texts || rows->weights || rows->picks)
        return add_until_new(*tally, *rows, i, is_large);
    return add_until_new(*tally, (sf_tally_rows){.words = rows->words, .count = rows->count}, i, false);
}

bool sf_tally_add(sf_tally *tally, const sf_tally_rows *rows, size_t *done, size_t limit, uint64_t doubt) {
    if (!tally->room && !grow(tally))
        return false;
    size_t i = *done;
    for (; (i = next_new(tally, rows, i)) < rows->count && tally->length < limit; i++) {
        const size_t row = row_at(rows, i);
        const sf_counter born = {rows->words[row], rows->weights ? rows->weights[row] : 1, doubt};
        if (!append(tally, born, rows->texts ? &rows->texts[row] : NULL))
            return false;
    }
    *done = i;
    return true;
}

void sf_tally_add_known(sf_tally *tally, const sf_tally_rows *rows) {
    for (size_t i = 0; tally->room && i < rows->count; i++)
        i = next_new(tally, rows, i);
}

static void keep_texts_above(sf_tally *tally, uint64_t floor) {
    size_t kept = 0, start = 0;
    tally->text.length = 0;
    for (size_t i = 0; i < tally->length; i++) {
        const size_t end = tally->ends[i];
        if (sf_counter_upper(&tally->counters[i]) > floor) {
            memmove(tally->text.bytes + tally->text.length, tally->text.bytes + start, end - start);
            tally->ends[kept++] = tally->text.length += end - start;
        }
        start = end;
    }
}

void sf_tally_keep_above(sf_tally *tally, uint64_t floor) {
    if (tally->is_text)
        keep_texts_above(tally, floor);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < tally->length; i++) {
        const sf_counter counter = tally->counters[i];
        tally->counters[kept] = counter;
        kept += sf_counter_upper(&counter) > floor;
    }
    if (kept == tally->length)
        return;
    tally->length = kept;
    sf_tally_reindex(tally);
}
