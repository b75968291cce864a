/* A partition's records lie in chunks of one size, which come from a pool on huge pages; so a partition grows without
 * being moved, and costs few page faults. A record is the row's place as a u16 unless the partition is regular, then
 * its value, then its weight if there are weights. A text's value is its offset in the partition's texts, above its
 * length. */
#include "job/groups/partitions.h"

#include "job/groups/kernels/stored.h"
#include "sketches/base/array.h"
#include "sketches/base/pages.h"
#include "sketches/kernels/lanes.h"

#include <assert.h>

enum {
    CHUNK_BYTES = 8192,
    CACHE_LINE = 64,
    CHUNK_STRIDE = CHUNK_BYTES + CACHE_LINE, /* an odd number of lines spreads the chunks over the cache's sets */
    LEAST_SORTED_ROWS = SF_GATHERED_VALUES << SF_CELL_GROUPS,
    LEAST_SORTED_TEXT = 1 << 20,
    MOST_GROUPS = 1 << SF_MANY_GROUPS,
    /* Loops take so many rows at a time, and make their loads before the stores whose addresses depend on them: where
     * loads may not pass such stores, as on most virtual machines, the obvious loop runs at the latency of the cache.
     */
    WAYS = 8,
};

/* Where the next record goes in the last chunk, above the 16 bits that say how many bytes are left there. In one word,
 * a thousand cursors take a sixth of the nearest cache, and one addition moves one on. */
typedef uint64_t cursor;

static inline cursor cursor_at(const char *next, size_t left) {
    return (uint64_t)(uintptr_t)next << 16 | left;
}

static inline char *next_of(cursor at) {
    return (char *)(uintptr_t)(at >> 16);
}

static inline size_t left_of(cursor at) {
    return (uint16_t)at;
}

/* Takes some of the bytes that are left. */
static inline char *advance(cursor *at, size_t bytes) {
    char *taken = next_of(*at);
    *at += (bytes << 16) - bytes;
    return taken;
}

typedef struct {
    char **chunks;
    size_t chunk_count;
    size_t period; /* how many groups take turns; 0 unless it is regular */
    bool is_due;
    size_t sort_at, sort_text_at; /* rows, and bytes of text */
    sf_buffer texts;
    uint32_t *starts; /* of each group's records, if they are in order; and then their end */
} partition;

struct sf_partitions {
    sf_page_form form;
    unsigned shift;
    const sf_stored_kernels *kernels;
    sf_stored_sink sink;
    size_t gathered;   /* values that a group hands on at a time, about */
    size_t value_size; /* in a record */

    cursor *cursors; /* apart from the rest, since every row touches one */
    partition *items;
    size_t count;
    size_t *due, due_count; /* partitions to relieve once the rows at hand are in */

    void **slabs;
    size_t slab_count, slab_left; /* bytes of the last that have never been used */
    void *free_chunks;            /* each begins with the address of the next */
    size_t memory;

    /* The partition that was last sorted: its values and weights by group. */
    const partition *sorted;
    sf_buffer values, weights, texts;
    uint32_t starts[MOST_GROUPS + 1], counts[MOST_GROUPS];
};

static bool holds_text(const sf_partitions *self) {
    return !sf_type_is_number(self->form.type);
}

static size_t record_size(const sf_partitions *self, const partition *own) {
    return (own->period ? 0 : sizeof(uint16_t)) + self->value_size + self->form.is_weighted * sizeof(uint64_t);
}

/* A chunk of a regular partition holds whole rounds. */
static size_t chunk_rows(const sf_partitions *self, const partition *own) {
    const size_t rows = CHUNK_BYTES / record_size(self, own);
    return own->period ? rows / own->period * own->period : rows;
}

static size_t rows_in_chunk(const sf_partitions *self, const partition *own, size_t chunk) {
    if (chunk + 1 < own->chunk_count)
        return chunk_rows(self, own);
    return (size_t)(next_of(self->cursors[own - self->items]) - own->chunks[chunk]) / record_size(self, own);
}

static size_t rows_in(const sf_partitions *self, const partition *own) {
    if (!own->chunk_count)
        return 0;
    return (own->chunk_count - 1) * chunk_rows(self, own) + rows_in_chunk(self, own, own->chunk_count - 1);
}

/* Slabs start small, since most tables are. */
static size_t slab_size(size_t slab) {
    return (size_t)32 << 10 << sf_min(slab, 8);
}

static char *take_chunk(sf_partitions *self) {
    char *chunk = self->free_chunks;
    if (chunk) {
        memcpy((void *)&self->free_chunks, chunk, sizeof self->free_chunks);
        return chunk;
    }
    if (self->slab_left < CHUNK_STRIDE) {
        void **slab = SF_APPEND(self->slabs, self->slab_count);
        if (!slab || !(*slab = sf_pages_allocate(slab_size(self->slab_count - 1))))
            return NULL;
        self->slab_left = slab_size(self->slab_count - 1);
    }
    chunk = (char *)self->slabs[self->slab_count - 1] + slab_size(self->slab_count - 1) - self->slab_left;
    self->slab_left -= CHUNK_STRIDE;
    self->memory += CHUNK_STRIDE;
    return chunk;
}

/* Drops the first `count` chunks. */
static void drop_chunks(sf_partitions *self, partition *own, size_t count) {
    for (size_t i = count; i--;) {
        memcpy(own->chunks[i], (void *)&self->free_chunks, sizeof self->free_chunks);
        self->free_chunks = own->chunks[i];
    }
    own->chunk_count -= count;
    if (own->chunk_count)
        memmove((void *)own->chunks, (void *)(own->chunks + count), own->chunk_count * sizeof *own->chunks);
    else
        self->cursors[own - self->items] = 0;
}

static bool mark_due(sf_partitions *self, partition *own) {
    if (own->is_due)
        return true;
    size_t *due = SF_APPEND(self->due, self->due_count);
    if (due)
        *due = (size_t)(own - self->items);
    return own->is_due = due;
}

/* Gives a partition a new last chunk. */
__attribute__((noinline)) static bool extend(sf_partitions *self, partition *own) {
    char *chunk = take_chunk(self), **last = chunk ? SF_APPEND(own->chunks, own->chunk_count) : NULL;
    if (!last)
        return false;
    *last = chunk;
    self->cursors[own - self->items] = cursor_at(chunk, chunk_rows(self, own) * record_size(self, own));
    return true;
}

/* The same, for rows that are new. */
__attribute__((noinline)) static bool extend_and_check(sf_partitions *self, partition *own) {
    const size_t enough = self->shift == SF_ONE_GROUP ? self->gathered : own->sort_at;
    const bool is_full = own->chunk_count * CHUNK_BYTES >= enough * record_size(self, own);
    return extend(self, own) && (!is_full || mark_due(self, own));
}

sf_partitions *sf_partitions_create(sf_page_form form, unsigned shift, size_t gathered, sf_isa isa,
                                    sf_stored_sink sink) {
    assert(shift != SF_ONE_GROUP || sf_type_is_number(form.type));
    sf_partitions *self = calloc(1, sizeof *self);
    if (self) {
        self->form = form;
        self->shift = shift;
        self->gathered = gathered;
        self->kernels = SF_KERNELS(sf_stored_kernels, isa);
        self->sink = sink;
        self->value_size = form.is_float32 ? sizeof(float) : sizeof(uint64_t);
    }
    return self;
}

void sf_partitions_free(sf_partitions *self) {
    if (!self)
        return;
    for (partition *own = self->items; own < self->items + self->count; own++) {
        free((void *)own->chunks);
        free(own->starts);
        sf_buffer_free(&own->texts);
    }
    for (size_t i = 0; i < self->slab_count; i++)
        sf_pages_free(self->slabs[i], slab_size(i));
    free((void *)self->slabs);
    free(self->cursors);
    free(self->items);
    free(self->due);
    sf_buffer_free(&self->values);
    sf_buffer_free(&self->weights);
    sf_buffer_free(&self->texts);
    free(self);
}

size_t sf_partitions_memory(const sf_partitions *self) {
    return self->memory + self->count * (sizeof(cursor) + sizeof(partition));
}

sf_status sf_partitions_reserve(sf_partitions *self, size_t groups, sf_error *error) {
    while (self->count << self->shift < groups) {
        self->sorted = NULL;
        size_t cursor_count = self->count;
        partition *own = SF_APPEND(self->cursors, cursor_count) ? SF_APPEND(self->items, self->count) : NULL;
        if (!own)
            return sf_out_of_memory(error);
        *own = (partition){
            .period = self->shift == SF_ONE_GROUP, .sort_at = LEAST_SORTED_ROWS, .sort_text_at = LEAST_SORTED_TEXT};
    }
    return SF_OK;
}

size_t sf_partitions_waiting(const sf_partitions *self, size_t group) {
    return group >> self->shift < self->count ? rows_in(self, &self->items[group >> self->shift]) : 0;
}

/* Calls an inlined function with a record's layout as its first two arguments, so that each has its own code. */
#define WITH_LAYOUT(self, function, ...)                                                                            \
    ((self)->form.is_weighted ? ((self)->value_size == sizeof(float) ? function(sizeof(float), true, __VA_ARGS__)   \
                                                                     : function(sizeof(double), true, __VA_ARGS__)) \
                              : ((self)->value_size == sizeof(float) ? function(sizeof(float), false, __VA_ARGS__)  \
                                                                     : function(sizeof(double), false, __VA_ARGS__)))

static inline uint16_t place_at(const char *record) {
    uint16_t place;
    memcpy(&place, record, sizeof place);
    return place;
}

/* Moves `ways` records to their groups' next places. */
SF_INLINE void distribute_step(size_t size, bool weighted, const char *from, size_t ways, uint32_t *places,
                               char *values, uint64_t *weights) {
    const size_t step = sizeof(uint16_t) + size + weighted * sizeof(uint64_t);
    size_t at[WAYS];
    uint64_t words[WAYS];
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++)
        at[way] = place_at(from + way * step);
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++) {
        at[way] = places[at[way]]++;
        memcpy(&words[way], from + way * step + sizeof(uint16_t), size);
    }
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++)
        memcpy(values + at[way] * size, &words[way], size);
    for (size_t way = 0; weighted && way < ways; way++)
        weights[at[way]] = sf_word_at(from + way * step + sizeof(uint16_t) + size);
}

SF_INLINE void distribute(size_t size, bool weighted, const char *from, size_t count, uint32_t *places, char *values,
                          uint64_t *weights) {
    const size_t step = sizeof(uint16_t) + size + weighted * sizeof(uint64_t);
    size_t i = 0;
    for (; i + WAYS <= count; i += WAYS)
        distribute_step(size, weighted, from + i * step, WAYS, places, values, weights);
    for (; i < count; i++)
        distribute_step(size, weighted, from + i * step, 1, places, values, weights);
}

/* Fills `counts` and `starts`. The columns of a transposition start a line apart from whole pages, to spare the cache's
 * sets. */
static void count_groups(sf_partitions *self, const partition *own) {
    const size_t groups = (size_t)1 << self->shift, step = record_size(self, own), rows = rows_in(self, own);
    uint32_t *counts = memset(self->counts, 0, groups * sizeof *self->counts);
    for (size_t group = 0; group < own->period; group++)
        counts[group] = (uint32_t)(rows / own->period + (group < rows % own->period));
    for (size_t chunk = 0; !own->period && chunk < own->chunk_count; chunk++) {
        const char *from = own->chunks[chunk], *end = from + rows_in_chunk(self, own, chunk) * step;
        const char *next = own->chunks[sf_min(chunk + 1, own->chunk_count - 1)];
        for (; from + WAYS * step <= end; from += WAYS * step, next += WAYS * step) {
            size_t places[WAYS];
            __builtin_prefetch(next);
            __builtin_prefetch(next + CACHE_LINE);
#pragma GCC unroll 8
            for (size_t way = 0; way < WAYS; way++)
                places[way] = place_at(from + way * step);
#pragma GCC unroll 8
            for (size_t way = 0; way < WAYS; way++)
                counts[places[way]]++;
        }
        for (; from < end; from += step)
            counts[place_at(from)]++;
    }
    const uint32_t stride = (counts[0] + 15) / 16 * 16 | 16;
    self->starts[0] = 0;
    for (size_t group = 0; group < groups; group++)
        self->starts[group + 1] = self->starts[group] + (group < own->period ? stride : counts[group]);
    self->sorted = NULL;
}

static void transpose(sf_partitions *self, const partition *own) {
    const size_t size = self->value_size, step = record_size(self, own), period = own->period, stride = self->starts[1];
    char *values = (char *)self->values.bytes;
    for (size_t chunk = 0, round = 0; chunk < own->chunk_count; chunk++, round += chunk_rows(self, own) / period) {
        const char *from = own->chunks[chunk];
        const size_t rows = rows_in_chunk(self, own, chunk), rounds = rows / period;
        for (size_t at = 0; chunk + 1 < own->chunk_count && at < CHUNK_BYTES; at += CACHE_LINE)
            sf_prefetch_past(own->chunks[chunk + 1], at);
        self->kernels->transpose(from, size, rounds, period, values + round * size, stride);
        for (size_t row = rounds * period, group = 0, at = round + rounds; row < rows; row++) {
            if (size == sizeof(float))
                memcpy(values + (group * stride + at) * size, from + row * step, sizeof(float));
            else
                memcpy(values + (group * stride + at) * size, from + row * step, sizeof(double));
            at += ++group == period;
            group = group == period ? 0 : group;
        }
    }
}

static sf_status make_sorting_room(sf_partitions *self, size_t rows, sf_error *error) {
    const bool fits = sf_buffer_reserve(&self->values, rows * self->value_size + CACHE_LINE) &&
                      sf_buffer_reserve(&self->weights, self->form.is_weighted * rows * sizeof(uint64_t));
    return fits ? SF_OK : sf_out_of_memory(error);
}

/* Stable, and for a partition that has just been counted. */
static sf_status sort(sf_partitions *self, const partition *own, sf_error *error) {
    SF_TRY(make_sorting_room(self, self->starts[(size_t)1 << self->shift], error));
    self->sorted = own;
    if (own->period) {
        transpose(self, own);
        return SF_OK;
    }
    uint32_t places[MOST_GROUPS];
    memcpy(places, self->starts, sizeof *places << self->shift);
    for (size_t chunk = 0; chunk < own->chunk_count; chunk++)
        WITH_LAYOUT(self, distribute, own->chunks[chunk], rows_in_chunk(self, own, chunk), places,
                    (char *)self->values.bytes, (uint64_t *)(void *)self->weights.bytes);
    return SF_OK;
}

/* Some of the sorted values, with texts still as their words. */
static sf_stored sorted_words(const sf_partitions *self, size_t first, size_t count) {
    return (sf_stored){count, self->values.bytes + first * self->value_size,
                       self->form.is_weighted ? (const uint64_t *)(void *)self->weights.bytes + first : NULL};
}

static sf_text text_of(const sf_buffer *texts, uint64_t word) {
    return (sf_text){(const char *)texts->bytes + (word >> 32), (uint32_t)word};
}

static uint64_t put_text(sf_partitions *self, sf_buffer *texts, sf_text text) {
    self->memory -= texts->capacity;
    sf_put_bytes(texts, text.bytes, text.length);
    self->memory += texts->capacity;
    texts->failed |= texts->length > UINT32_MAX;
    return (texts->length - text.length) << 32 | text.length;
}

static sf_status resolve_texts(sf_partitions *self, const sf_buffer *texts, sf_stored *rows, sf_error *error) {
    if (!holds_text(self))
        return SF_OK;
    if (!sf_buffer_reserve(&self->texts, rows->count * sizeof(sf_text)))
        return sf_out_of_memory(error);
    sf_text *resolved = (void *)self->texts.bytes;
    for (size_t i = 0; i < rows->count; i++)
        resolved[i] = text_of(texts, ((const sf_bits *)rows->values)[i]);
    rows->values = resolved;
    return SF_OK;
}

/* Appends records for one group, or for groups that take turns, to a partition that is not regular. */
SF_INLINE bool append_records(size_t size, bool weighted, sf_partitions *self, partition *own, size_t place,
                              size_t period, sf_stored rows) {
    cursor *to = &self->cursors[own - self->items];
    for (size_t i = 0; i < rows.count; i++) {
        if (!left_of(*to) && !extend(self, own))
            return false;
        char *record = advance(to, sizeof(uint16_t) + size + weighted * sizeof(uint64_t));
        record = mempcpy(record, &(uint16_t){(uint16_t)place}, sizeof(uint16_t));
        record = mempcpy(record, (const char *)rows.values + i * size, size);
        if (weighted)
            memcpy(record, &rows.weights[i], sizeof(uint64_t));
        if (period)
            place = place + 1 < period ? place + 1 : 0;
    }
    return true;
}

static bool is_small(const sf_partitions *self, size_t place) {
    const sf_stored rows = sorted_words(self, self->starts[place], self->counts[place]);
    size_t bytes = 0;
    for (size_t i = 0; holds_text(self) && i < rows.count; i++)
        bytes += (uint32_t)((const sf_bits *)rows.values)[i];
    return rows.count <= SF_SMALL_VALUES && bytes <= SF_SMALL_BYTES;
}

/* Empties the sorted partition, and puts its groups back in order; with `hands_on`, only the small ones. */
static sf_status rewrite(sf_partitions *self, partition *own, bool hands_on, sf_error *error) {
    const size_t first_group = (size_t)(own - self->items) << self->shift;
    sf_buffer texts = own->texts;
    own->texts = (sf_buffer){0};
    drop_chunks(self, own, own->chunk_count);
    own->period = 0;
    self->sorted = NULL;
    sf_status status = SF_OK;
    for (size_t place = 0; place < (size_t)1 << self->shift && status == SF_OK; place++) {
        sf_stored rows = sorted_words(self, self->starts[place], self->counts[place]);
        if (hands_on && !is_small(self, place)) {
            status = resolve_texts(self, &texts, &rows, error);
            if (status == SF_OK)
                status = self->sink.take(self->sink.context, first_group + place, rows, error);
            continue;
        }
        for (sf_bits *word = (sf_bits *)rows.values; holds_text(self) && word < (sf_bits *)rows.values + rows.count;
             word++)
            *word = put_text(self, &own->texts, text_of(&texts, *word));
        if (own->texts.failed || !WITH_LAYOUT(self, append_records, self, own, place, 0, rows))
            status = sf_out_of_memory(error);
    }
    self->memory -= texts.capacity;
    sf_buffer_free(&texts);
    return status;
}

static sf_status make_irregular(sf_partitions *self, partition *own, sf_error *error) {
    count_groups(self, own);
    SF_TRY(sort(self, own, error));
    return rewrite(self, own, false, error);
}

/* Copies records apart into values and weights. */
SF_INLINE void unpack(size_t size, bool weighted, const char *records, size_t skipped, size_t count, char *values,
                      char *weights) {
    if (!skipped && !weighted) {
        memcpy(values, records, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        records += skipped;
        memcpy(values + i * size, records, size);
        if (weighted)
            memcpy(weights + i * sizeof(uint64_t), records + size, sizeof(uint64_t));
        records += size + weighted * sizeof(uint64_t);
    }
}

/* Some consecutive records of a partition, which lie in the sorting room unless they can be read where they are. */
static sf_status read_records(sf_partitions *self, const partition *own, size_t first, size_t count, sf_stored *rows,
                              sf_error *error) {
    const size_t per_chunk = chunk_rows(self, own), step = record_size(self, own);
    if (count && step == self->value_size && first % per_chunk + count <= per_chunk) {
        *rows = (sf_stored){count, own->chunks[first / per_chunk] + first % per_chunk * step, NULL};
        return SF_OK;
    }
    self->sorted = NULL;
    SF_TRY(make_sorting_room(self, count, error));
    for (size_t done = 0, some; done < count; done += some) {
        const size_t at = (first + done) % per_chunk;
        some = sf_min(count - done, per_chunk - at);
        WITH_LAYOUT(self, unpack, own->chunks[(first + done) / per_chunk] + at * step,
                    own->period ? 0 : sizeof(uint16_t), some, (char *)self->values.bytes + done * self->value_size,
                    (char *)self->weights.bytes + (self->form.is_weighted ? done * sizeof(uint64_t) : 0));
    }
    *rows = sorted_words(self, 0, count);
    return SF_OK;
}

/* Hands on what a full partition's large groups have. */
static sf_status relieve(sf_partitions *self, partition *own, sf_error *error) {
    if (self->shift == SF_ONE_GROUP) {
        const size_t full = own->chunk_count - 1, count = full * chunk_rows(self, own);
        sf_stored rows;
        SF_TRY(read_records(self, own, 0, count, &rows, error));
        SF_TRY(self->sink.take(self->sink.context, (size_t)(own - self->items), rows, error));
        drop_chunks(self, own, full);
        return SF_OK;
    }
    count_groups(self, own);
    size_t large = 0;
    for (size_t place = 0; place < (size_t)1 << self->shift; place++)
        large += self->counts[place] > SF_SMALL_VALUES ? self->counts[place] : 0;
    if (large >= rows_in(self, own) / 4 || own->texts.length >= own->sort_text_at) {
        SF_TRY(sort(self, own, error));
        SF_TRY(rewrite(self, own, true, error));
    }
    free(own->starts);
    own->starts = NULL;
    own->sort_at = sf_max(LEAST_SORTED_ROWS, rows_in(self, own) * 3 / 2);
    own->sort_text_at = sf_max(LEAST_SORTED_TEXT, 2 * own->texts.length);
    return SF_OK;
}

static sf_status relieve_due(sf_partitions *self, sf_error *error) {
    for (size_t i = 0; i < self->due_count; i++) {
        partition *own = &self->items[self->due[i]];
        own->is_due = false;
        SF_TRY(relieve(self, own, error));
    }
    self->due_count = 0;
    return SF_OK;
}

SF_INLINE bool scatter_step(size_t size, bool weighted, unsigned shift, sf_partitions *self, cursor *cursors,
                            const uint64_t *groups, const char *values, const uint64_t *weights, size_t ways) {
    const size_t place_size = shift == SF_ONE_GROUP ? 0 : sizeof(uint16_t);
    uint64_t group[WAYS];
    char *records[WAYS];
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++)
        group[way] = groups[way];
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++) {
        cursor *to = &cursors[group[way] >> shift];
        if (__builtin_expect(!left_of(*to), 0) && !extend_and_check(self, &self->items[group[way] >> shift]))
            return false;
        records[way] = advance(to, place_size + size + weighted * sizeof(uint64_t));
    }
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++) {
        memcpy(records[way], &(uint16_t){(uint16_t)(groups[way] & sf_low_mask(shift))}, place_size);
        memcpy(records[way] + place_size, values + way * size, size);
        if (weighted)
            memcpy(records[way] + place_size + size, &weights[way], sizeof(uint64_t));
        __builtin_prefetch(records[way] + CACHE_LINE, 1);
    }
    return true;
}

SF_INLINE bool scatter(size_t size, bool weighted, unsigned shift, sf_partitions *self, const uint64_t *groups,
                       sf_stored rows, const sf_upcoming upcoming[2]) {
    const sf_upcoming next_values = upcoming[0], next_keys = upcoming[1];
    const char *values = rows.values;
    cursor *cursors = self->cursors;
    for (size_t row = 0, ways; row < rows.count; row += ways) {
        const uint64_t *weights = weighted ? rows.weights + row : NULL;
        sf_prefetch_past(next_values.bytes, row * next_values.stride);
        sf_prefetch_past(next_keys.bytes, row * next_keys.stride);
        ways = row + WAYS <= rows.count ? WAYS : 1;
        if (!(ways == WAYS
                  ? scatter_step(size, weighted, shift, self, cursors, groups + row, values + row * size, weights, WAYS)
                  : scatter_step(size, weighted, shift, self, cursors, groups + row, values + row * size, weights, 1)))
            return false;
    }
    return true;
}

/* Copies texts into their partitions, and gives their words. */
static sf_status store_texts(sf_partitions *self, const uint64_t *groups, sf_stored rows, uint64_t *words,
                             sf_error *error) {
    for (size_t i = 0; i < rows.count; i++) {
        partition *own = &self->items[groups[i] >> self->shift];
        words[i] = put_text(self, &own->texts, ((const sf_text *)rows.values)[i]);
        if (own->texts.failed || (own->texts.length >= own->sort_text_at && !mark_due(self, own)))
            return sf_out_of_memory(error);
    }
    return SF_OK;
}

sf_status sf_partitions_add(sf_partitions *self, const uint64_t *groups, sf_stored rows, const sf_upcoming upcoming[2],
                            sf_error *error) {
    assert(rows.count <= SF_BATCH_ROWS && !rows.weights == !self->form.is_weighted);
    self->sorted = NULL;
    uint64_t words[SF_BATCH_ROWS];
    if (holds_text(self)) {
        SF_TRY(store_texts(self, groups, rows, words, error));
        rows.values = words;
    }
    for (size_t i = 0; self->shift == SF_CELL_GROUPS && i < rows.count; i++)
        if (self->items[groups[i] >> SF_CELL_GROUPS].period)
            SF_TRY(make_irregular(self, &self->items[groups[i] >> SF_CELL_GROUPS], error));
    const bool fits =
        self->shift == SF_ONE_GROUP     ? WITH_LAYOUT(self, scatter, SF_ONE_GROUP, self, groups, rows, upcoming)
        : self->shift == SF_MANY_GROUPS ? WITH_LAYOUT(self, scatter, SF_MANY_GROUPS, self, groups, rows, upcoming)
                                        : WITH_LAYOUT(self, scatter, SF_CELL_GROUPS, self, groups, rows, upcoming);
    return fits ? relieve_due(self, error) : sf_out_of_memory(error);
}

/* Whether the next row of a regular partition would be this group's. */
static bool has_turn(const sf_partitions *self, const partition *own, size_t place, size_t period) {
    if (!own->chunk_count)
        return !place;
    const size_t used = (size_t)(next_of(self->cursors[own - self->items]) - own->chunks[own->chunk_count - 1]);
    const size_t round = period * self->value_size;
    return own->period == period &&
           (sf_is_power_of_two(round) ? used & (round - 1) : used % round) == place * self->value_size;
}

sf_status sf_partitions_add_turns(sf_partitions *self, size_t group, size_t period, const void *values, size_t count,
                                  sf_error *error) {
    assert(self->shift == SF_CELL_GROUPS && !holds_text(self) && !self->form.is_weighted);
    partition *own = &self->items[group >> SF_CELL_GROUPS];
    cursor *to = &self->cursors[group >> SF_CELL_GROUPS];
    const size_t place = group & sf_low_mask(SF_CELL_GROUPS);
    self->sorted = NULL;
    if (!has_turn(self, own, place, period)) {
        if (own->period)
            SF_TRY(make_irregular(self, own, error));
        if (!WITH_LAYOUT(self, append_records, self, own, place, period, ((sf_stored){count, values, NULL})))
            return sf_out_of_memory(error);
        return rows_in(self, own) >= own->sort_at ? relieve(self, own, error) : SF_OK;
    }
    const char *from = values;
    for (size_t left = count * self->value_size, some; left; left -= some, from += some) {
        own->period = period;
        if (!left_of(*to) && !extend(self, own))
            return sf_out_of_memory(error);
        some = sf_min(left, left_of(*to));
        memcpy(advance(to, some), from, some);
        for (size_t at = 0; at < period * self->value_size; at += CACHE_LINE) // For the next round.
            sf_prefetch_past(next_of(*to), at);
        if (!left_of(*to) && rows_in(self, own) >= period * self->gathered)
            SF_TRY(relieve(self, own, error));
    }
    return SF_OK;
}

/* Puts a partition's records in order, once, so that its groups can be read from there in any order. */
static sf_status put_in_order(sf_partitions *self, partition *own, sf_error *error) {
    const size_t groups = (size_t)1 << self->shift, bytes = (groups + 1) * sizeof *own->starts;
    if (own->starts && own->starts[groups] == rows_in(self, own))
        return SF_OK;
    if (!own->starts && !(own->starts = malloc(bytes)))
        return sf_out_of_memory(error);
    count_groups(self, own);
    memcpy(own->starts, self->starts, bytes);
    SF_TRY(sort(self, own, error));
    return rewrite(self, own, false, error);
}

sf_status sf_partitions_show(sf_partitions *self, size_t group, bool in_order, sf_stored *rows, sf_error *error) {
    *rows = (sf_stored){0};
    partition *own = group >> self->shift < self->count ? &self->items[group >> self->shift] : NULL;
    if (!own || !own->chunk_count)
        return SF_OK;
    const size_t place = group & sf_low_mask(self->shift);
    if (self->shift == SF_ONE_GROUP)
        return read_records(self, own, 0, rows_in(self, own), rows, error);
    if (in_order || own->period) {
        if (self->sorted != own) {
            count_groups(self, own);
            SF_TRY(sort(self, own, error));
        }
        *rows = sorted_words(self, self->starts[place], self->counts[place]);
    } else {
        SF_TRY(put_in_order(self, own, error));
        SF_TRY(read_records(self, own, own->starts[place], own->starts[place + 1] - own->starts[place], rows, error));
    }
    return resolve_texts(self, &own->texts, rows, error);
}

/* The bytes are the period, the number of records, and the records. */
void sf_partitions_export(sf_partitions *self, size_t group, sf_buffer *out) {
    assert(self->shift == SF_CELL_GROUPS && !holds_text(self));
    partition *own = &self->items[group >> SF_CELL_GROUPS];
    const size_t rows = rows_in(self, own), left = own->period ? rows % own->period : 0, step = record_size(self, own);
    self->sorted = NULL;
    sf_put_varint(out, own->period);
    sf_put_varint(out, rows - left);
    for (size_t chunk = 0; chunk < own->chunk_count; chunk++)
        sf_put_bytes(out, own->chunks[chunk],
                     (rows_in_chunk(self, own, chunk) - (chunk + 1 == own->chunk_count ? left : 0)) * step);
    drop_chunks(self, own, own->chunk_count - (left != 0));
    if (left) {
        cursor *to = &self->cursors[group >> SF_CELL_GROUPS];
        const char *unfinished = next_of(*to) - left * step;
        *to = cursor_at(*own->chunks, chunk_rows(self, own) * step);
        memmove(advance(to, left * step), unfinished, left * step);
    }
}

sf_status sf_partitions_import(sf_partitions *self, size_t group, sf_page_form form, sf_cursor *in, sf_error *error) {
    enum { MOST_ROWS = SF_BATCH_ROWS / 2 };
    const partition *own = &self->items[group >> SF_CELL_GROUPS];
    const size_t period = sf_get_varint(in), count = sf_get_varint(in), size = sf_stored_size(form);
    const size_t place_size = period ? 0 : sizeof(uint16_t),
                 step = place_size + size + form.is_weighted * sizeof(uint64_t);
    const char *records = sf_get_bytes(in, count * step);
    SF_TRY(sf_cursor_status(in, error));
    // The order of whole rounds does not matter, so they are taken from where this partition's own round has come to.
    const size_t turn = period && own->period == period ? rows_in(self, own) % period : 0;
    for (size_t done = 0, some; done < count; done += some) {
        const size_t first = (turn + done) % count;
        some = sf_min(sf_min(count - done, count - first), MOST_ROWS);
        uint64_t groups[MOST_ROWS], values[MOST_ROWS], weights[MOST_ROWS];
        double widened[MOST_ROWS];
        sf_stored rows = {some, values, form.is_weighted ? weights : NULL};
        if (period)
            memcpy(values, records + first * step, some * step);
        for (size_t i = 0; !period && i < some; i++) {
            const char *record = records + (first + i) * step;
            groups[i] = group + place_at(record);
            unpack(size, form.is_weighted, record, place_size, 1, (char *)values + i * size, (char *)&weights[i]);
        }
        if (size != self->value_size) {
            self->kernels->widen((const void *)values, some, widened);
            rows.values = widened;
        }
        SF_TRY(period ? sf_partitions_add_turns(self, group + first % period, period, rows.values, some, error)
                      : sf_partitions_add(self, groups, rows, (sf_upcoming[2]){0}, error));
    }
    return SF_OK;
}
