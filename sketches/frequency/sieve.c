#include "sketches/frequency/sieve.h"

#include "sketches/base/random.h"
#include "sketches/batch.h"

#include <stdlib.h>

/* Each number is what the cell can still take, and is negative once it is spent. */
typedef union sf_sieve_cell {
    struct {
        int32_t resident, others; /* in a sieve that counts */
    };
    int64_t allowance; /* in one that does not */
} cell;

enum { FEWEST_BITS = 4 };

void sf_sieve_free(sf_sieve *sieve) {
    free(sieve->residents);
    *sieve = (sf_sieve){0};
}

size_t sf_sieve_memory(const sf_sieve *sieve) {
    return sieve->residents ? (sizeof(uint64_t) + sizeof(cell)) << sieve->bits : 0;
}

static inline size_t place_of(const sf_sieve *sieve, uint64_t word) {
    return word * sieve->multiplier >> (64 - sieve->bits);
}

static bool resize(sf_sieve *sieve, size_t cells) {
    uint8_t bits = FEWEST_BITS;
    while ((size_t)1 << bits < cells)
        bits++;
    if (sieve->residents && bits == sieve->bits)
        return true;
    sf_sieve_free(sieve);
    sieve->residents = malloc((sizeof(uint64_t) + sizeof(cell)) << bits);
    if (!sieve->residents)
        return false;
    sieve->cells = (cell *)(sieve->residents + ((size_t)1 << bits));
    sieve->bits = bits;
    return true;
}

static cell cell_with(uint64_t allowance, bool counts) {
    return counts ? (cell){.resident = INT32_MAX, .others = (int32_t)allowance} : (cell){.allowance = (int64_t)allowance};
}

/* Of counters that share a cell, the largest becomes its resident. */
static void house(sf_sieve *sieve, const sf_tally *tally, const sf_counter *counter) {
    const size_t place = place_of(sieve, counter->word);
    const uint64_t rival = sieve->residents[place];
    if (place_of(sieve, rival) == place) {
        sieve->cells[place] = cell_with(0, sieve->counts);
        if (!sieve->counts || sf_tally_find(tally, rival, (sf_text){0})->count >= counter->count)
            return;
    }
    sieve->residents[place] = counter->word;
}

bool sf_sieve_set(sf_sieve *sieve, const sf_tally *tally, size_t cells, uint64_t allowance, bool counts,
                  uint64_t salt) {
    if (!resize(sieve, cells))
        return false;
    sieve->multiplier = sf_mix(salt) | 1;
    sieve->budget = sf_sieve_limit(counts);
    sieve->counts = counts;
    // A vacant cell holds a word that falls elsewhere: 0 falls in the first cell, and 2^63 in the middle one.
    memset(sieve->residents, 0, sizeof(uint64_t) << sieve->bits);
    sieve->residents[0] = SF_SIGN_BIT;
    const cell fresh = cell_with(allowance, counts);
    for (cell *at = sieve->cells, *end = at + ((size_t)1 << sieve->bits); at < end; at++)
        *at = fresh;
    for (size_t i = 0; i < tally->length; i++)
        house(sieve, tally, &tally->counters[i]);
    return true;
}

/* In two loops, because a store whose address waits for a load holds up the loads behind it. */
static size_t sift_and_count(sf_sieve sieve, sf_tally_rows rows, uint16_t *picks) {
    uint32_t targets[SF_BATCH_ROWS];
#pragma GCC unroll 8
    for (size_t i = 0; i < rows.count; i++) {
        const size_t place = place_of(&sieve, rows.words[i]);
        targets[i] = (uint32_t)(2 * place + (sieve.residents[place] != rows.words[i]));
    }
    int32_t *halves = (int32_t *)sieve.cells;
    size_t passed = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < rows.count; i++)
        if (__builtin_expect((halves[targets[i]] -= rows.weights ? (int32_t)rows.weights[i] : 1) < 0, 0))
            picks[passed++] = (uint16_t)i;
    return passed;
}

static size_t sift_only(sf_sieve sieve, sf_tally_rows rows, uint16_t *picks) {
    size_t passed = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const size_t place = place_of(&sieve, rows.words[i]);
        const int64_t stranger = -(int64_t)(sieve.residents[place] != rows.words[i]);
        const int64_t left = sieve.cells[place].allowance -= (rows.weights ? (int64_t)rows.weights[i] : 1) & stranger;
        picks[passed] = (uint16_t)i;
        passed += (left | ~stranger) < 0;
    }
    return passed;
}

void sf_sieve_sift(sf_sieve *sieve, sf_tally_rows *rows, uint64_t weight, uint16_t *picks) {
    sieve->budget -= weight;
    rows->count = sieve->counts ? sift_and_count(*sieve, *rows, picks) : sift_only(*sieve, *rows, picks);
    rows->picks = picks;
}

void sf_sieve_drain(sf_sieve *sieve, sf_tally *tally) {
    for (size_t i = 0; sieve->budget && sieve->counts && i < tally->length; i++) {
        sf_counter *counter = &tally->counters[i];
        const size_t place = place_of(sieve, counter->word);
        if (sieve->residents[place] == counter->word) {
            counter->count += (uint64_t)(INT32_MAX - sieve->cells[place].resident);
            sieve->cells[place].resident = INT32_MAX;
        }
    }
}

void sf_sieve_lift(sf_sieve *sieve, sf_tally *tally) {
    sf_sieve_drain(sieve, tally);
    sieve->budget = 0;
}
