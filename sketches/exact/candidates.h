/* Counts some given values exactly, and passes over all others at the speed of a sieve. */
#ifndef SF_EXACT_CANDIDATES_H
#define SF_EXACT_CANDIDATES_H

#include "sketches/frequency/misra_gries.h"

/* All zero has none, of numbers. Their counters are appended to the tally before the first row. */
typedef struct {
    sf_tally tally;
    sf_sieve sieve;
    uint64_t rows;
} sf_candidates;

void sf_candidates_free(sf_candidates *self);
sf_status sf_candidates_add(sf_candidates *self, sf_batch *batch, sf_error *error);
/* With every row so far in them. */
sf_counter *sf_candidates_counters(sf_candidates *self);

#endif
