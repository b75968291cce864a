/* A frame is the same rows of several vectors: what a scan hands on, once its expressions have been worked out.
 *
 * Where the rows need not be told apart, because they are all of one group and nobody asks for their numbers, the frame
 * is a tally: one column, of any length and in any encoding, with only the rows that count. Any other frame has a value
 * for each of at most SF_BATCH_ROWS rows. Nothing in it has been moved: the rows that failed a condition are still
 * there, and `kept` tells them apart. A row stands for several if its columns have `repeats`. */
#ifndef SF_FRAME_H
#define SF_FRAME_H

#include "io/source.h"
#include "sketches/result/doubt.h"

/* `length` rows whose cells are `cell`, `cell + step` and so on; and all that `times` times over. So a piece of a map
 * is {cell, 1, n, 1}, a piece of one cell's series {cell, 0, n, 1}, and n rows of 64 channels {0, 1, 64, n}. */
typedef struct {
    uint64_t cell, step;
    uint32_t length, times;
} sf_cell_run;

/* A column that only rides along. One of N x K beside rows of N has a vector for each of its K components. */
typedef struct {
    const sf_meaning *meaning;
    size_t components; /* 0 for a plain column, which has one vector */
} sf_carried;

typedef struct {
    size_t file;     /* its place among the inputs */
    uint64_t origin; /* what sampling draws on: the same for the same stretch of the same inputs, wherever they lie */
    bool is_tally;
    size_t count;           /* of rows, unless it is a tally */
    const sf_row_set *kept; /* the rows that met the conditions, at least one; NULL for all */

    const sf_vector *columns;
    const size_t *column_numbers; /* in the schema */
    size_t column_count;
    const sf_vector *keys;        /* one for each of the schema's; a key that all the rows share has just one value */
    const sf_vector *weights;     /* NULL, or uint64 or float64 that are finite and at least 0 in every kept row */
    const sf_carried *carried_as; /* one for each that the request names */
    const sf_vector *carried;     /* of all those, end to end */

    const sf_cell_run *runs; /* with --over, they cover the rows in order */
    size_t run_count;
    const uint64_t *cells; /* or else each row's cell, where the rows are scattered */

    const sf_reader *reader; /* for sf_frame_row */
    size_t reader_offset;
} sf_frame;

/* The number, in its file and in C order, of a row of a frame that is no tally. */
static inline uint64_t sf_frame_row(const sf_frame *frame, size_t row) {
    return sf_reader_row(frame->reader, frame->reader_offset + row);
}

/* What a scan does with each frame. The frame lasts only for the call. */
typedef struct {
    sf_status (*take)(void *state, const sf_frame *frame, sf_error *error);
    void *state;
    bool takes_padded;       /* a tally's texts may come as `padded`, with no `values` */
    bool takes_singles;      /* a float32 column with cells may come as `singles` */
    sf_doubt_tally **doubts; /* one for each column, to which a filter's possible mistakes are added; or NULL */
} sf_sink;

#endif
