#include "sketches/frequency/sieve.h"

#include "sketches/base/random.h"

#include <stdlib.h>

/* The state is the allowance left, negative once spent. In a sieve that counts, that is its high half and the
 * resident's count is its low half, so that either changes by one addition. */
typedef struct sf_sieve_cell {
    uint64_t resident, state;
} cell;

enum { HALF = 32, FEWEST_BITS = 4 };

void sf_sieve_free(sf_sieve *sieve) {
    free(sieve->cells);
    *sieve = (sf_sieve){0};
}

size_t sf_sieve_memory(const sf_sieve *sieve) {
    return sieve->cells ? sizeof(cell) << sieve->bits : 0;
}

static inline cell *cell_of(const sf_sieve *sieve, uint64_t word) {
    return &sieve->cells[word * sieve->multiplier >> (64 - sieve->bits)];
}

static bool resize(sf_sieve *sieve, size_t cells) {
    uint8_t bits = FEWEST_BITS;
    while ((size_t)1 << bits < cells)
        bits++;
    if (sieve->cells && bits == sieve->bits)
        return true;
    sf_sieve_free(sieve);
    sieve->bits = bits;
    sieve->cells = malloc(sizeof(cell) << bits);
    return sieve->cells != NULL;
}

/* Of counters that share a cell, the largest becomes its resident. */
static void house(sf_sieve *sieve, const sf_tally *tally, const sf_counter *counter) {
    cell *home = cell_of(sieve, counter->word);
    if (cell_of(sieve, home->resident) == home) {
        home->state = 0;
        if (!sieve->counts || sf_tally_find(tally, home->resident, (sf_text){0})->count >= counter->count)
            return;
    }
    home->resident = counter->word;
}

bool sf_sieve_set(sf_sieve *sieve, const sf_tally *tally, size_t cells, uint64_t allowance, bool counts,
                  uint64_t salt) {
    if (!resize(sieve, cells))
        return false;
    sieve->multiplier = sf_mix(salt) | 1;
    sieve->budget = sf_sieve_limit(counts);
    sieve->counts = counts;
    // A vacant cell holds a word that falls elsewhere: 0 falls in the first cell, and 2^63 in the middle one.
    const cell vacant = {.state = counts ? allowance << HALF : allowance};
    for (cell *at = sieve->cells, *end = at + ((size_t)1 << sieve->bits); at < end; at++)
        *at = vacant;
    sieve->cells[0].resident = SF_SIGN_BIT;
    for (size_t i = 0; i < tally->length; i++)
        house(sieve, tally, &tally->counters[i]);
    return true;
}

static size_t sift_and_count(sf_sieve sieve, const sf_bits *words, size_t count, uint16_t *picks) {
    size_t passed = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        cell *home = cell_of(&sieve, words[i]);
        const uint64_t step = (-(uint64_t)(home->resident != words[i]) & ~(UINT64_C(1) << HALF)) + 1;
        home->state += step;
        picks[passed] = (uint16_t)i;
        passed += (home->state & step) >> 63;
    }
    return passed;
}

static size_t sift_only(sf_sieve sieve, const sf_bits *words, const uint64_t *weights, size_t count, uint16_t *picks) {
    size_t passed = 0;
    for (size_t i = 0; i < count; i++) {
        cell *home = cell_of(&sieve, words[i]);
        const uint64_t stranger = -(uint64_t)(home->resident != words[i]);
        home->state -= (weights ? weights[i] : 1) & stranger;
        picks[passed] = (uint16_t)i;
        passed += (home->state | ~stranger) >> 63;
    }
    return passed;
}

void sf_sieve_sift(sf_sieve *sieve, sf_tally_rows *rows, uint64_t weight, uint16_t *picks) {
    sieve->budget -= weight;
    rows->count = sieve->counts ? sift_and_count(*sieve, rows->words, rows->count, picks)
                                : sift_only(*sieve, rows->words, rows->weights, rows->count, picks);
    rows->picks = picks;
}

void sf_sieve_drain(sf_sieve *sieve, sf_tally *tally) {
    for (size_t i = 0; sieve->budget && sieve->counts && i < tally->length; i++) {
        sf_counter *counter = &tally->counters[i];
        cell *home = cell_of(sieve, counter->word);
        const uint64_t counted = home->resident == counter->word ? (uint32_t)home->state : 0;
        counter->count += counted;
        home->state -= counted;
    }
}

void sf_sieve_lift(sf_sieve *sieve, sf_tally *tally) {
    sf_sieve_drain(sieve, tally);
    sieve->budget = 0;
}
