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

/* Consecutive rows and their cells: row `first_row + i` is in cell `first_cell + i / repeat % width`. A time step of a
 * grid is one run with `count == width`, an N x 64 array has `width` 64, and a cell's own series has a long `repeat`.
 */
typedef struct {
    uint32_t first_row, count; /* `count` is a multiple of `width * repeat` */
    uint32_t width, repeat;
    uint64_t first_cell;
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
