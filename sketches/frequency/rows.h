/* Turns a batch into the rows that a tally of its values counts. */
#ifndef SF_FREQUENCY_ROWS_H
#define SF_FREQUENCY_ROWS_H

#include "sketches/batch.h"
#include "sketches/frequency/tally.h"

typedef struct {
    uint64_t words[SF_BATCH_ROWS], weights[SF_BATCH_ROWS];
} sf_rows_room;

/* Runs of one number may become one weighted row. The rows may point into `room`. */
sf_tally_rows sf_rows_of(sf_batch *batch, sf_rows_room *room);

#endif
