/* Keeps most rows away from a tally, at a few instructions each.
 *
 * Each word falls in one cell. A cell counts the rows of one value that has a counter, its resident, and swallows a set
 * allowance of other rows; the rest pass on to the tally. A cell that two counters share has no allowance. So while the
 * sieve is set, a value with a counter loses no row, and any other value loses at most the allowance. A value that gets
 * its counter from a passed row loses no more, since its cell is spent.
 *
 * Texts must be compared, so a text resident's rows pass on too. */
#ifndef SF_FREQUENCY_SIEVE_H
#define SF_FREQUENCY_SIEVE_H

#include "sketches/frequency/tally.h"

/* The largest allowance, and the most weight that one setting takes. */
#define SF_SIEVE_LIMIT (UINT64_MAX >> 1)

/* All zero is not set. */
typedef struct {
    uint64_t *cells;
    uint64_t multiplier;
    uint64_t budget; /* the weight that the cells can still take; 0 when not set */
    uint8_t bits;    /* there are 2^bits cells */
} sf_sieve;

void sf_sieve_free(sf_sieve *sieve);
size_t sf_sieve_memory(const sf_sieve *sieve);

/* Sets a drained sieve, of at least `cells` cells, for the tally's present counters. Each `salt` deals the words out
 * anew. Returns false when memory runs out. */
bool sf_sieve_set(sf_sieve *sieve, const sf_tally *tally, size_t cells, uint64_t allowance, uint64_t salt);

/* Narrows a whole batch, whose `weight` is below the budget, to those that pass; `picks` has room for all of them. */
void sf_sieve_sift(sf_sieve *sieve, sf_tally_rows *rows, uint64_t weight, uint16_t *picks);

/* Moves what the cells have counted to the tally. */
void sf_sieve_drain(sf_sieve *sieve, sf_tally *tally);

/* Drains and unsets it, as must be done before counters come or go in any other way. */
void sf_sieve_lift(sf_sieve *sieve, sf_tally *tally);

#endif
