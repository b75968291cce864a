#include "job/groups/shelves.h"

#include "job/expression/slice.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"
#include "sketches/kernels/lanes.h"

enum {
    GROUPS = 1024, /* on a shelf */
    WAYS = 4,
    /* A group hands its rows on once they take this much, which is about what its sketches will. */
    RIPE_BYTES = 3072,
    LEAST_FULL_BYTES = 1 << 18,
};

typedef struct __attribute__((packed, may_alias)) {
    uint16_t group; /* within the shelf */
    uint64_t word;  /* a number; or a text's place in `texts`, and below that its length */
    uint64_t weight[];
} record;

typedef struct sf_shelf {
    char *next, *end; /* past `end`, there is room for WAYS more records */
    char *records;
    sf_buffer texts;
    size_t full_at;   /* bytes of records and texts */
    uint32_t *starts; /* where each group's records began when they were last sorted, and then their end */
    size_t discarded; /* bytes of records */
} shelf;

static size_t record_size(bool weighted) {
    return sizeof(record) + weighted * sizeof(uint64_t);
}

static size_t used_by(const shelf *own) {
    return (size_t)(own->next - own->records);
}

static size_t memory_of(const shelf *own) {
    return (size_t)(own->end - own->records) + own->texts.capacity + (own->starts ? GROUPS * sizeof *own->starts : 0);
}

static void free_shelf(sf_shelves *shelves, shelf *own) {
    shelves->memory -= memory_of(own);
    free(own->records);
    free(own->starts);
    sf_buffer_free(&own->texts);
    *own = (shelf){0};
}

void sf_shelves_free(sf_shelves *shelves) {
    for (size_t i = 0; i < shelves->count; i++)
        free_shelf(shelves, &shelves->items[i]);
    free(shelves->items);
    sf_buffer_free(&shelves->sorted);
    *shelves = (sf_shelves){0};
}

static sf_text text_of(const sf_buffer *texts, const record *row) {
    return (sf_text){(const char *)texts->bytes + (row->word >> 32), (uint32_t)row->word};
}

static uint64_t put_text(sf_buffer *texts, sf_text text) {
    sf_put_bytes(texts, text.bytes, text.length);
    texts->failed |= texts->length > UINT32_MAX;
    return (texts->length - text.length) << 32 | text.length;
}

static sf_status hand_on(const sf_shelves *shelves, size_t group, const char *at, const char *end, sf_outlet outlet,
                         sf_error *error) {
    const sf_buffer *texts = shelves->is_text ? &shelves->items[group / GROUPS].texts : NULL;
    const bool weighted = shelves->weighted;
    sf_slice_room values;
    uint64_t weights[SF_BATCH_ROWS];
    while (at < end) {
        sf_array some = {.values = &values, .weights = weighted ? weights : NULL};
        for (; at < end && some.count < SF_BATCH_ROWS; at += record_size(weighted), some.count++) {
            const record *row = (const record *)at;
            if (texts)
                values.texts[some.count] = text_of(texts, row);
            else
                values.numbers[some.count] = row->word;
            if (weighted)
                weights[some.count] = row->weight[0];
        }
        SF_TRY(outlet.take(outlet.context, group, some, error));
    }
    return SF_OK;
}

/* Counts the records in `places`, or, given where to, moves them there. Its loads come first, as in trays.c. */
SF_INLINE void sort_step(const char *from, size_t ways, size_t size, uint32_t *places, char *to) {
    size_t at[WAYS];
    char copies[WAYS][sizeof(record) + sizeof(uint64_t)];
#pragma GCC unroll 4
    for (size_t way = 0; way < ways; way++)
        at[way] = ((const record *)(from + way * size))->group;
#pragma GCC unroll 4
    for (size_t way = 0; way < ways; way++) {
        at[way] = (places[at[way]] += (uint32_t)size) - size;
        memcpy(copies[way], from + way * size, size);
    }
#pragma GCC unroll 4
    for (size_t way = 0; to && way < ways; way++)
        memcpy(to + at[way], copies[way], size);
}

SF_INLINE void sort_pass(const char *from, const char *end, size_t size, uint32_t *places, char *to) {
    for (; (size_t)(end - from) >= WAYS * size; from += WAYS * size)
        sort_step(from, WAYS, size, places, to);
    for (; from < end; from += size)
        sort_step(from, 1, size, places, to);
}

/* Stable. Afterwards each group's records end at its place. */
SF_INLINE void sort_records(const shelf *own, size_t size, uint32_t places[GROUPS + 1], char *to) {
    sort_pass(own->records, own->next, size, places + 1, NULL);
    for (size_t group = 1; group < GROUPS; group++)
        places[group] += places[group - 1];
    sort_pass(own->records, own->next, size, places, to);
}

static size_t bytes_of(const sf_shelves *shelves, const char *at, const char *end) {
    size_t bytes = (size_t)(end - at);
    for (; shelves->is_text && at < end; at += record_size(shelves->weighted))
        bytes += (uint32_t)((const record *)at)->word;
    return bytes;
}

/* Sorts a shelf, and hands the rows of its ripe groups to an outlet, if there is one. */
static sf_status sort_shelf(sf_shelves *shelves, shelf *own, const sf_outlet *outlet, sf_error *error) {
    shelves->memory -= memory_of(own);
    own->starts = own->starts ? own->starts : calloc(GROUPS + 1, sizeof *own->starts);
    shelves->memory += memory_of(own);
    if (!own->starts || !sf_buffer_reserve(&shelves->sorted, used_by(own)))
        return sf_out_of_memory(error);
    char *const sorted = (char *)shelves->sorted.bytes;
    uint32_t ends[GROUPS + 1] = {0};
    if (shelves->weighted)
        sort_records(own, record_size(true), ends, sorted);
    else
        sort_records(own, record_size(false), ends, sorted);
    own->next = own->records;
    for (size_t group = 0, start = 0; group < GROUPS; start = ends[group++]) {
        if (outlet && bytes_of(shelves, sorted + start, sorted + ends[group]) >= RIPE_BYTES)
            SF_TRY(hand_on(shelves, (size_t)(own - shelves->items) * GROUPS + group, sorted + start,
                           sorted + ends[group], *outlet, error));
        else
            own->next = mempcpy(own->next, sorted + start, ends[group] - start);
        own->starts[group + 1] = (uint32_t)used_by(own);
    }
    return SF_OK;
}

static sf_status drop_unused_texts(sf_shelves *shelves, shelf *own, sf_error *error) {
    sf_buffer kept = {0};
    for (char *at = own->records; at < own->next; at += record_size(shelves->weighted))
        ((record *)at)->word = put_text(&kept, text_of(&own->texts, (record *)at));
    shelves->memory += kept.capacity - own->texts.capacity;
    sf_buffer_free(&own->texts);
    own->texts = kept;
    return sf_buffer_status(&kept, error);
}

/* Relieves a shelf that is full, and then sees that it has room. */
static sf_status make_room(sf_shelves *shelves, shelf *own, sf_outlet full, sf_error *error) {
    const size_t groups = sf_min(shelves->groups - (size_t)(own - shelves->items) * GROUPS, GROUPS);
    own->full_at = sf_max(LEAST_FULL_BYTES, groups * (RIPE_BYTES + RIPE_BYTES / 4));
    if (used_by(own) + own->texts.length >= own->full_at) {
        SF_TRY(sort_shelf(shelves, own, &full, error));
        if (shelves->is_text)
            SF_TRY(drop_unused_texts(shelves, own, error));
    }
    if (own->next < own->end)
        return SF_OK;
    const size_t used = used_by(own), room = sf_min(used + used / 2 + 1024, own->full_at);
    shelves->memory -= memory_of(own);
    char *records = realloc(own->records, room + WAYS * record_size(true));
    if (records) {
        own->records = records;
        own->next = records + used;
        own->end = records + room;
    }
    shelves->memory += memory_of(own);
    return records ? SF_OK : sf_out_of_memory(error);
}

/* Returns whether one of their shelves now needs room. */
SF_INLINE bool put_records(shelf *items, const uint64_t *groups, const sf_bits *words, const uint64_t *weights,
                           size_t ways) {
    uint64_t group[WAYS], word[WAYS];
    record *into[WAYS];
    bool crowded = false;
#pragma GCC unroll 4
    for (size_t way = 0; way < ways; way++) {
        group[way] = groups[way];
        word[way] = words[way];
    }
#pragma GCC unroll 4
    for (size_t way = 0; way < ways; way++) {
        shelf *own = &items[group[way] / GROUPS];
        into[way] = (record *)own->next;
        crowded |= (own->next += record_size(weights)) >= own->end;
    }
#pragma GCC unroll 4
    for (size_t way = 0; way < ways; way++) {
        into[way]->group = group[way] % GROUPS;
        into[way]->word = word[way];
        sf_prefetch_past(into[way], 64);
    }
    for (size_t way = 0; weights && way < ways; way++)
        into[way]->weight[0] = weights[way];
    return crowded;
}

SF_INLINE sf_status add_numbers(sf_shelves *shelves, sf_array from, const uint64_t *groups, sf_outlet full,
                                sf_error *error) {
    shelf *const items = shelves->items;
    for (size_t row = 0, ways; row < from.count; row += ways) {
        const sf_bits *words = (const sf_bits *)from.values + row;
        const uint64_t *weights = from.weights ? from.weights + row : NULL;
        ways = row + WAYS <= from.count ? WAYS : 1;
        sf_prefetch_past(words, SF_BATCH_ROWS * sizeof *words);
        const bool crowded = ways == WAYS ? put_records(items, groups + row, words, weights, WAYS)
                                          : put_records(items, groups + row, words, weights, 1);
        for (size_t i = row; crowded && i < row + ways; i++)
            if (items[groups[i] / GROUPS].next >= items[groups[i] / GROUPS].end)
                SF_TRY(make_room(shelves, &items[groups[i] / GROUPS], full, error));
    }
    return SF_OK;
}

static sf_status add_texts(sf_shelves *shelves, sf_array from, const uint64_t *groups, sf_outlet full,
                           sf_error *error) {
    for (size_t row = 0; row < from.count; row++) {
        shelf *own = &shelves->items[groups[row] / GROUPS];
        const size_t capacity = own->texts.capacity;
        const uint64_t word = put_text(&own->texts, ((const sf_text *)from.values)[row]);
        shelves->memory += own->texts.capacity - capacity;
        SF_TRY(sf_buffer_status(&own->texts, error));
        if (put_records(shelves->items, groups + row, &word, from.weights ? from.weights + row : NULL, 1) ||
            used_by(own) + own->texts.length >= own->full_at)
            SF_TRY(make_room(shelves, own, full, error));
    }
    return SF_OK;
}

sf_status sf_shelves_add(sf_shelves *shelves, const sf_rows *rows, size_t groups, sf_outlet full, sf_error *error) {
    shelves->groups = groups;
    while (shelves->count * GROUPS < groups) {
        shelf *own = SF_APPEND(shelves->items, shelves->count);
        SF_TRY(own ? make_room(shelves, own, full, error) : sf_out_of_memory(error));
    }
    const sf_array from = rows->values;
    if (shelves->is_text)
        return add_texts(shelves, from, rows->groups, full, error);
    if (from.weights)
        return add_numbers(shelves, from, rows->groups, full, error);
    return add_numbers(shelves, (sf_array){.count = from.count, .values = from.values}, rows->groups, full, error);
}

/* NULL if it holds nothing. */
static shelf *shelf_of(const sf_shelves *shelves, size_t group) {
    return group / GROUPS < shelves->count && used_by(&shelves->items[group / GROUPS]) ? &shelves->items[group / GROUPS]
                                                                                       : NULL;
}

sf_status sf_shelves_show(sf_shelves *shelves, size_t group, sf_outlet outlet, sf_error *error) {
    shelf *own = shelf_of(shelves, group);
    if (!own)
        return SF_OK;
    if (!own->starts || own->starts[GROUPS] != used_by(own))
        SF_TRY(sort_shelf(shelves, own, NULL, error));
    const uint32_t *start = &own->starts[group % GROUPS];
    return hand_on(shelves, group, own->records + start[0], own->records + start[1], outlet, error);
}

void sf_shelves_discard(sf_shelves *shelves, size_t group) {
    shelf *own = shelf_of(shelves, group);
    if (own && (own->discarded += own->starts[group % GROUPS + 1] - own->starts[group % GROUPS]) == used_by(own))
        free_shelf(shelves, own);
}

void sf_shelves_expect(const sf_shelves *shelves, size_t group, size_t later) {
    const shelf *own = shelf_of(shelves, later);
    if (own && own->starts)
        __builtin_prefetch(&own->starts[later % GROUPS]);
    own = shelf_of(shelves, group);
    for (size_t line = 0; own && own->starts && line < 4; line++)
        sf_prefetch_past(own->records + own->starts[group % GROUPS], 64 * line);
}
