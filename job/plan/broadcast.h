/* A table with a value for each place on some of a task's axes, which is repeated along the others.
 *
 * It holds a stored column, or a term that is worked out from other tables. A large one holds only a window of the
 * first axis at a time, so that N beside N x 3 takes no more memory as N grows. */
#ifndef SF_PLAN_BROADCAST_H
#define SF_PLAN_BROADCAST_H

#include "job/plan/binding.h"

/* Consecutive rows of a box, as the few boxes that they fill. */
typedef struct {
    int rank, count;
    size_t rows;
    sf_box boxes[2 * SF_MOST_AXES];
} sf_stretch;

/* The largest box that starts at row `offset` of `whole` and has at most `most` rows, which is at least 1. */
void sf_box_at(int rank, const sf_box *whole, uint64_t offset, uint64_t most, sf_box *box);
void sf_stretch_of(int rank, const sf_box *whole, uint64_t offset, size_t rows, sf_stretch *stretch);

typedef struct sf_broadcast {
    const sf_slot *stored; /* or else */
    sf_term *term;
    ptrdiff_t slot; /* SF_NO_SLOT for a condition, which is held as a byte for each place */
    uint64_t axes;
    bool is_read; /* frames need its vector */

    uint64_t strides[SF_MOST_AXES]; /* in places; 0 along the axes that it lacks */
    uint64_t places;
    bool has_window, is_filled;
    uint64_t first, end; /* the window */
    sf_type type;
    sf_buffer values, missing, letters; /* `missing` is empty if none is */
    sf_reader *reader;

    struct sf_broadcast_room *room;
    uint64_t repeated; /* the place whose value fills the room, plus 1; or 0 */
} sf_broadcast;

/* The tables of one task. Set the first two; the rest starts as zero. */
typedef struct {
    sf_binding *binding;
    const sf_tiling *tiling;
    sf_broadcast *items;
    size_t count;
    sf_vector *vectors; /* one for each slot */
} sf_broadcasts;

/* Makes tables of the binding's broadcast columns, and of the largest terms that depend on nothing else. Conditions
 * that become tables leave the binding. Nothing is read yet. */
sf_status sf_broadcasts_start(sf_broadcasts *tables, sf_error *error);
void sf_broadcasts_free(sf_broadcasts *tables);

/* Makes a table hold at least these places of the first axis. */
sf_status sf_broadcast_cover(sf_broadcasts *tables, sf_broadcast *table, uint64_t first, uint64_t end, sf_error *error);

/* Sets the vectors that frames need for these rows, and clears the rows that fail a condition. */
sf_status sf_broadcasts_spread(sf_broadcasts *tables, const sf_stretch *stretch, sf_row_set *kept, sf_error *error);

/* The same vectors for scattered rows of a matrix, from tables that are whole. */
void sf_broadcasts_gather(sf_broadcasts *tables, const uint64_t *rows, const uint64_t *columns, size_t count);

/* Reads all of a small column into a table that has only `type`, `values` and `places`. */
sf_status sf_broadcast_read(sf_lookup *file, const sf_column *column, sf_broadcast *table, sf_error *error);
void sf_broadcast_free(sf_broadcast *table);

#endif
