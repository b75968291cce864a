#include "job/engine/bins.h"

#include "job/engine/slice.h"
#include "sketches/base/numbers.h"
#include "sketches/kernels/lanes.h"

#include <stdlib.h>

enum {
    LEAST_BYTES = 24,
    /* Bins grow to share this much, which the cache holds, but stay within these bounds. */
    SHARED_BYTES = 8 << 20,
    FULL_LEAST_BYTES = 2048,
    FULL_MOST_BYTES = SF_BATCH_ROWS * 8,
    MALLOC_OVERHEAD = 16,
    LOOK_AHEAD = 12,
    WAYS = 4,
    CACHED_BINS = 4096,
};

/* Each row is its weight, if rows have one, and then 8 bytes: the number, or the length of the text that follows. */
typedef struct sf_bin_bytes {
    char *start;
    uint32_t used, capacity;
} bin;

void sf_bins_discard(sf_bins *bins, size_t group) {
    if (group >= bins->count)
        return;
    bins->memory -= bins->bins[group].start ? bins->bins[group].capacity + MALLOC_OVERHEAD : 0;
    free(bins->bins[group].start);
    bins->bins[group] = (bin){0};
    bins->dropped[group] = 0;
}

void sf_bins_free(sf_bins *bins) {
    for (size_t group = 0; group < bins->count; group++)
        free(bins->bins[group].start);
    free(bins->bins);
    free(bins->dropped);
    *bins = (sf_bins){.visit = bins->visit, .context = bins->context};
}

/* Reads up to a batch of rows back into arrays. */
static size_t unpack(const sf_bins *bins, sf_cursor *in, sf_slice_room *values, uint64_t *weights) {
    size_t count = 0;
    for (; count < SF_BATCH_ROWS && sf_cursor_left(in); count++) {
        if (bins->weighted)
            weights[count] = sf_get_u64(in);
        uint64_t word = sf_get_u64(in);
        if (sf_type_is_number(bins->type))
            values->numbers[count] = word;
        else
            values->texts[count] = (sf_text){sf_get_bytes(in, word), word};
    }
    return count;
}

sf_status sf_bins_show(const sf_bins *bins, size_t group, sf_group_visitor *visit, void *context, sf_error *error) {
    if (group >= bins->count)
        return SF_OK;
    const bin *held = &bins->bins[group];
    sf_slice_room values;
    uint64_t weights[SF_BATCH_ROWS];
    sf_rows rows = {
        .column = bins->column,
        .values = {bins->type, 0, &values, bins->weighted ? weights : NULL, bins->origin + group},
        .dropped = bins->dropped[group],
    };
    for (sf_cursor in = sf_cursor_over(held->start, held->used); sf_cursor_left(&in) || rows.dropped;
         rows.dropped = 0) {
        if (sf_type_is_number(bins->type) && !bins->weighted) {
            rows.values.count = held->used / sizeof(uint64_t);
            rows.values.values = sf_get_bytes(&in, held->used);
        } else {
            rows.values.count = unpack(bins, &in, &values, weights);
        }
        rows.rows = rows.values.count + rows.dropped;
        SF_TRY(visit(context, group, &rows, error));
    }
    return SF_OK;
}

static sf_status empty_bin(sf_bins *bins, size_t group, sf_error *error) {
    SF_TRY(sf_bins_show(bins, group, bins->visit, bins->context, error));
    bins->bins[group].used = 0;
    bins->dropped[group] = 0;
    return SF_OK;
}

sf_status sf_bins_flush(sf_bins *bins, sf_error *error) {
    for (size_t group = 0; group < bins->count; group++)
        SF_TRY(empty_bin(bins, group, error));
    return SF_OK;
}

/* Grows the bin while it is small, and empties it once it is not. */
static sf_status make_room(sf_bins *bins, size_t group, size_t groups, size_t bytes, sf_error *error) {
    bin *full = &bins->bins[group];
    size_t most = sf_min(sf_max(SHARED_BYTES / groups, FULL_LEAST_BYTES), FULL_MOST_BYTES);
    if (full->capacity >= most)
        SF_TRY(empty_bin(bins, group, error));
    if (full->used + bytes <= full->capacity)
        return SF_OK;
    size_t capacity = sf_max(full->used + bytes, sf_min(2 * (size_t)full->capacity + LEAST_BYTES, most / 64 * 64 + 64));
    char *start = capacity <= UINT32_MAX ? realloc(full->start, capacity) : NULL;
    if (!start)
        return sf_out_of_memory(error);
    bins->memory += capacity - full->capacity + (full->capacity ? 0 : MALLOC_OVERHEAD);
    full->start = start;
    full->capacity = (uint32_t)capacity;
    return SF_OK;
}

static sf_status add_groups(sf_bins *bins, size_t groups, sf_error *error) {
    if (groups <= bins->count)
        return SF_OK;
    const size_t count = groups + groups / 8, added = count - bins->count;
    bin *grown = reallocarray(bins->bins, count, sizeof *grown);
    bins->bins = grown ? grown : bins->bins;
    uint64_t *dropped = grown ? reallocarray(bins->dropped, count, sizeof *dropped) : NULL;
    if (!dropped)
        return sf_out_of_memory(error);
    bins->dropped = dropped;
    memset(grown + bins->count, 0, added * sizeof *grown);
    memset(dropped + bins->count, 0, added * sizeof *dropped);
    bins->memory += added * (sizeof *grown + sizeof *dropped);
    bins->count = count;
    return SF_OK;
}

static inline void look_ahead(const bin *bins, const uint64_t *group_of, size_t left) {
    if (left <= 2 * (size_t)LOOK_AHEAD)
        return;
    __builtin_prefetch(&bins[group_of[2 * (size_t)LOOK_AHEAD]]);
    const bin *soon = &bins[group_of[LOOK_AHEAD]];
    sf_prefetch_past(soon->start, soon->used);
}

static sf_status add_row(sf_bins *bins, const sf_rows *rows, size_t row, size_t groups, sf_error *error) {
    const sf_value value = sf_value_at(rows->values.type, rows->values.values, row);
    const size_t text_length = sf_type_is_number(value.type) ? 0 : value.text.length;
    const uint64_t word = sf_type_is_number(value.type) ? value.uint64 : text_length;
    const size_t head = rows->values.weights ? 2 * sizeof word : sizeof word;
    bin *into = &bins->bins[rows->groups[row]];
    if (into->used + head + text_length > into->capacity)
        SF_TRY(make_room(bins, rows->groups[row], groups, head + text_length, error));
    char *at = into->start + into->used;
    into->used += (uint32_t)(head + text_length);
    if (rows->values.weights)
        memcpy(at, &rows->values.weights[row], sizeof word);
    memcpy(at + head - sizeof word, &word, sizeof word);
    if (text_length)
        memcpy(at + head, value.text.bytes, text_length);
    return SF_OK;
}

/* Adds plain numbers, WAYS at a time, for as long as their bins have room, and returns how many. Each step makes all
 * its loads before the stores whose addresses depend on them: where loads may not pass such stores, as on most
 * virtual machines, the obvious loop runs at the latency of the cache. */
static size_t add_numbers(bin *bins, const uint64_t *group_of, const sf_bits *values, size_t count) {
    size_t done = 0;
    for (; done + WAYS <= count; done += WAYS) {
        bin *into[WAYS];
        char *at[WAYS];
        uint64_t words[WAYS];
        bool full = false;
        for (size_t way = 0; way < WAYS; way++)
            into[way] = &bins[group_of[done + way]];
        for (size_t way = 0; way < WAYS; way++) {
            at[way] = (char *)((uintptr_t)into[way]->start + into[way]->used);
            full |= (into[way]->used += sizeof *words) > into[way]->capacity;
        }
        if (full) {
            for (size_t way = 0; way < WAYS; way++)
                into[way]->used -= sizeof *words;
            break;
        }
        memcpy(words, values + done, sizeof words);
        sf_prefetch_past(values + done, SF_BATCH_ROWS * sizeof *values);
        for (size_t way = 0; way < WAYS; way++) {
            memcpy(at[way], &words[way], sizeof *words);
        }
    }
    return done;
}

static sf_status scatter(sf_bins *bins, const sf_rows *rows, size_t groups, sf_error *error) {
    const sf_array *array = &rows->values;
    const bool plain = sf_type_is_number(array->type) && !bins->weighted && groups <= CACHED_BINS;
    for (size_t row = 0; row < array->count;) {
        if (plain)
            row +=
                add_numbers(bins->bins, rows->groups + row, (const sf_bits *)array->values + row, array->count - row);
        for (size_t end = sf_min(row + WAYS, array->count); row < end; row++) {
            look_ahead(bins->bins, rows->groups + row, array->count - row);
            SF_TRY(add_row(bins, rows, row, groups, error));
        }
    }
    return SF_OK;
}

sf_status sf_bins_add(sf_bins *bins, const sf_rows *rows, size_t groups, sf_error *error) {
    if (rows->values.type != bins->type)
        SF_TRY(sf_bins_flush(bins, error));
    bins->column = rows->column;
    bins->type = rows->values.type;
    bins->weighted |= rows->values.weights != NULL;
    bins->origin = rows->values.origin;
    SF_TRY(add_groups(bins, groups, error));
    for (size_t i = 0; i < rows->dropped; i++)
        bins->dropped[rows->dropped_groups[i]]++;
    return scatter(bins, rows, groups, error);
}
