/* A frame is the same rows of several vectors: what a scan hands on, once its expressions have been worked out.
 *
 * Nothing in it has been moved: the rows that failed a condition are still there, and `kept` tells them apart. Its
 * vectors hold at most SF_BATCH_ROWS values, one for each row.
 *
 * The exception is a tally. Where the rows need not be told apart, because all are kept, there are no weights or cells,
 * and every key is constant, a frame has one column, which may be of any length and in any encoding. Only the first
 * value of each key is then there. */
#ifndef SF_FRAME_H
#define SF_FRAME_H

#include "io/source.h"

/* `length` rows whose cells are `cell`, `cell + step` and so on; and all that `times` times over. So a piece of a map
 * is {cell, 1, n, 1}, a piece of one cell's series {cell, 0, n, 1}, and n rows of 64 channels {0, 1, 64, n}. */
typedef struct {
    uint64_t cell, step;
    uint32_t length, times;
} sf_cell_run;

typedef struct {
    size_t file;     /* its place among the inputs */
    uint64_t origin; /* what sampling draws on: the same for the same stretch of the same inputs, wherever they lie */
    bool is_tally;
    size_t count;           /* of rows, unless it is a tally */
    const sf_row_set *kept; /* the rows that met the conditions, at least one; NULL for all */

    const sf_vector *columns;
    const size_t *column_numbers; /* in the schema */
    size_t column_count;
    const sf_vector *keys;    /* one for each of the schema's */
    const sf_vector *weights; /* NULL, or numbers that are finite and at least 0 in every kept row */
    const sf_vector *carried; /* one for each that the request names */

    /* With kept axes, in the order of the rows. A row in none of the runs is left out, whatever `kept` says. */
    const sf_cell_run *runs;
    size_t run_count;

    const sf_reader *reader; /* of the first column, if the request needs row numbers */
    size_t reader_offset;    /* where the frame starts in that reader's last vector */
} sf_frame;

/* What a scan does with each frame. The frame lasts only for the call. */
typedef struct {
    sf_status (*take)(void *state, const sf_frame *frame, sf_error *error);
    void *state;
} sf_sink;

#endif
