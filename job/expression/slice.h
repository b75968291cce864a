/* The same run of rows from each of several columns, and sets of those rows. */
#ifndef SF_EXPRESSION_SLICE_H
#define SF_EXPRESSION_SLICE_H

#include "job/expression/kernels/slice.h"
#include "sketches/vector.h"

typedef union {
    uint64_t numbers[SF_BATCH_ROOM];
    sf_text texts[SF_BATCH_ROWS];
} sf_slice_room;

sf_row_set sf_first_rows(size_t count);

static inline bool sf_row_set_has(const sf_row_set *rows, size_t row) {
    return rows->words[row / 64] >> row % 64 & 1;
}

sf_row_set sf_row_set_without(const sf_row_set *rows, const sf_row_set *others);

/* Lists the rows in order, and returns their number. */
size_t sf_row_set_list(const sf_row_set *rows, uint16_t list[SF_BATCH_ROWS]);

/* Clears the rows that are flagged as missing or hold NaN. */
void sf_slice_drop_missing(const sf_vector *slice, sf_isa isa, sf_row_set *rows);

/* The values of the `count` rows in the set, side by side. */
const void *sf_slice_gather(const sf_vector *slice, sf_isa isa, const sf_row_set *rows, size_t count,
                            sf_slice_room *room);

/* The values, with every missing text made safe to look at. */
const void *sf_slice_readable(const sf_vector *slice, sf_slice_room *room);

#endif
