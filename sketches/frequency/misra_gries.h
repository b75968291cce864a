/* The state of misra-gries, for its queries, its second pass and foreign formats. misra_gries.c explains it. */
#ifndef SF_FREQUENCY_MISRA_GRIES_H
#define SF_FREQUENCY_MISRA_GRIES_H

#include "sketches/frequency/queries.h"
#include "sketches/frequency/sieve.h"

typedef struct {
    sf_sketch base;
    uint64_t total;    /* the weight seen */
    uint64_t floor;    /* no value without a counter occurred more often */
    uint32_t shares;   /* the floor is at most total / shares */
    uint32_t capacity; /* the most counters */
    uint32_t passed;   /* rows that reached the tally since the sieve was set */
    bool recounted;    /* a second pass made the counts exact, and nothing has come since */
    sf_tally tally;
    sf_sieve sieve;
} sf_misra_gries;

/* The sketch, with every row that it has seen in its tally. */
sf_misra_gries *sf_misra_gries_settled(sf_sketch *sketch);

/* For a sketch being filled from outside: adds a value's counter. Fails the cursor if the value has one already. */
sf_status sf_misra_gries_restore(sf_misra_gries *sketch, sf_value value, uint64_t count, uint64_t doubt, sf_cursor *in,
                                 sf_error *error);

/* Ends such a filling, once the total and the floor are set too: sizes the sketch to hold `capacity` counters and to
 * promise what its floor allows. Returns false if the counts contradict each other. */
bool sf_misra_gries_adopt(sf_misra_gries *sketch, uint64_t capacity);

/* The word by which the tally knows a value of the sketch's type. */
uint64_t sf_misra_gries_word(const sf_misra_gries *sketch, sf_value value);

/* A batch as a tally takes it. Its words may lie in `room`. */
sf_tally_rows sf_tally_rows_of(sf_batch *batch, uint64_t room[SF_BATCH_ROWS]);

extern const struct sf_frequency_queries sf_misra_gries_queries;

#endif
