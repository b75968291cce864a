/* Composite keys: the same rows of several vectors, packed into tuples. */
#ifndef SF_SCAN_TUPLES_H
#define SF_SCAN_TUPLES_H

#include "job/expression/slice.h"

/* All zero is empty. */
typedef struct {
    sf_buffer bytes;
    sf_text texts[SF_BATCH_ROWS];
    uint8_t missing[SF_BATCH_ROOM];
} sf_tuple_room;

/* Packs the `count` rows of the set, in which no part is missing. With `padded`, they come only so if they can. */
sf_status sf_pack_tuples(const sf_vector *parts, size_t part_count, const sf_row_set *rows, size_t count, bool padded,
                         sf_isa isa, sf_tuple_room *room, sf_vector *tuples, sf_error *error);

/* Moves such tuples back to their places among `count` rows, and flags the others as missing. */
void sf_spread_tuples(const sf_row_set *rows, size_t count, sf_tuple_room *room, sf_vector *tuples);

#endif
