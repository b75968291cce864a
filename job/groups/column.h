/* What a group table is made of, for this folder alone; and what one of its columns does with the values that it gets.
 *
 * A group's number is its key's number without cells, and its cell's place in the block without keys. With both, the
 * cells are taken in spans of up to 64, and a span's number is one more part of the key; so a key takes memory only for
 * the spans in which it occurs. */
#ifndef SF_GROUPS_COLUMN_H
#define SF_GROUPS_COLUMN_H

#include "job/expression/slice.h"
#include "job/groups/keys.h"
#include "job/groups/partitions.h"
#include "job/groups/table.h"

enum { SF_SPAN_CELLS = 1 << SF_CELL_GROUPS };

typedef struct {
    sf_summary *summary; /* NULL while the group is small */
    size_t memory;
} sf_large_group;

typedef struct {
    sf_group_table *table;
    sf_page_form form;
    sf_summary *blank;
    sf_partitions *partitions; /* NULL until a row waits */
    unsigned shift;
    uint64_t rows; /* that have come to these partitions */
    uint64_t origin;
    sf_buffer large, missing; /* by group, up to the last that has any: a sf_large_group, and a count of rows */
    size_t summary_memory;
    sf_page_list pages;
    size_t page_memory;
} sf_group_column;

struct sf_group_table {
    sf_grouping grouping;
    sf_isa isa;
    sf_keys *keys;      /* NULL without any */
    unsigned span_bits; /* the low bits of a group's number that tell its cell within a span */
    sf_vector *parts;   /* room for a vector for each part of the keys */
    sf_buffer *texts;   /* and for a text */
    uint32_t *order;    /* of the keys' numbers, once sorted; NULL if that is their own */
    size_t unshared_bytes;

    sf_group_rows rows; /* last located */
    sf_row_set kept;
    bool has_one_key;
    const uint64_t *groups; /* of the kept rows; NULL until they are needed */
    uint64_t group_room[SF_BATCH_ROOM];

    sf_group_column columns[];
};

typedef union {
    sf_slice_room wide;
    float narrow[SF_BATCH_ROOM];
} sf_value_room;

static inline bool has_cells(const sf_group_table *table) {
    return table->grouping.cell_count;
}

static inline size_t group_limit(const sf_group_table *table) {
    return table->keys ? sf_keys_count(table->keys) << table->span_bits : sf_max(table->grouping.cell_count, 1);
}

static inline size_t number_of(const sf_group_column *column) {
    return (size_t)(column - column->table->columns);
}

/* How many of the block's cells a column has. */
static inline uint64_t cells_in(const sf_group_column *column) {
    const sf_grouping *grouping = &column->table->grouping;
    const uint64_t all = grouping->cell_counts ? grouping->cell_counts[number_of(column)] : UINT64_MAX;
    return sf_min(grouping->cell_count, all - sf_min(all, grouping->first_cell));
}

/* The item of an array by group, or NULL past its end. */
static inline void *item_at(const sf_buffer *array, size_t size, size_t group) {
    return group < array->length / size ? array->bytes + group * size : NULL;
}

sf_status sf_group_column_make_summary(const sf_group_column *column, sf_summary **summary, sf_error *error);

void sf_group_column_clear(sf_group_column *column);

/* Gives values to the consumer, or else to their group's summary. */
sf_status sf_group_column_hand_on(sf_group_column *column, size_t group, const sf_vector *values,
                                  const sf_vector *weights, sf_error *error);

/* The same for stored values; or, if it is not NULL, to this summary. */
sf_status sf_group_column_hand_on_stored(sf_group_column *column, size_t group, sf_stored rows, sf_summary *summary,
                                         sf_error *error);

sf_status sf_group_column_flush(sf_group_column *column, sf_error *error);

/* A column's rows wait in one form. When values come that do not fit it, the groups so far are set aside as pages. */
sf_status sf_group_column_change_form(sf_group_column *column, sf_page_form form, sf_error *error);

unsigned sf_group_column_best_shift(const sf_group_column *column);

/* Sees that the column has partitions for all groups, of the size that suits them. */
sf_status sf_group_column_prepare(sf_group_column *column, sf_error *error);

/* Brings values to the column's form, or that form to them, and sees that there are partitions for them. */
sf_status sf_group_column_store(sf_group_column *column, sf_type type, const sf_vector *weights, sf_stored *rows,
                                sf_value_room rooms[2], sf_error *error);

sf_status sf_group_column_count_missing(sf_group_column *column, size_t group, uint64_t rows, sf_error *error);

#endif
