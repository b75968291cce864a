#include "sketches/frequency/sieve.h"

#include "sketches/base/random.h"
#include "sketches/batch.h"

#include <stdlib.h>

enum { RESIDENT, OTHERS, WORDS_PER_CELL };
enum { FEWEST_BITS = 4, BYTES_PER_CELL = (1 + WORDS_PER_CELL) * sizeof(uint64_t) };

void sf_sieve_free(sf_sieve *sieve) {
    free(sieve->residents);
    *sieve = (sf_sieve){0};
}

size_t sf_sieve_memory(const sf_sieve *sieve) {
    return sieve->residents ? (size_t)BYTES_PER_CELL << sieve->bits : 0;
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
    sieve->residents = malloc((size_t)BYTES_PER_CELL << bits);
    if (!sieve->residents)
        return false;
    sieve->cells = sieve->residents + ((size_t)1 << bits);
    sieve->bits = bits;
    return true;
}

/* Of counters that share a cell, the largest becomes its resident. */
static void house(sf_sieve *sieve, const sf_tally *tally, const sf_counter *counter) {
    const size_t place = place_of(sieve, counter->word);
    const uint64_t rival = sieve->residents[place];
    if (place_of(sieve, rival) == place) {
        sieve->cells[WORDS_PER_CELL * place + OTHERS] = 0;
        if (tally->is_text || sf_tally_find(tally, rival, (sf_text){0})->count >= counter->count)
            return;
    }
    sieve->residents[place] = counter->word;
}

bool sf_sieve_set(sf_sieve *sieve, const sf_tally *tally, size_t cells, uint64_t allowance, uint64_t salt) {
    if (!resize(sieve, cells))
        return false;
    sieve->multiplier = sf_mix(salt) | 1;
    sieve->budget = SF_SIEVE_LIMIT;
    // A vacant cell holds a word that falls elsewhere: 0 falls in the first cell, and 2^63 in the middle one.
    memset(sieve->residents, 0, sizeof(uint64_t) << sieve->bits);
    sieve->residents[0] = SF_SIGN_BIT;
    for (uint64_t *cell = sieve->cells, *end = cell + ((size_t)WORDS_PER_CELL << sieve->bits); cell < end;
         cell += WORDS_PER_CELL) {
        cell[RESIDENT] = tally->is_text ? 0 : SF_SIEVE_LIMIT;
        cell[OTHERS] = allowance;
    }
    for (size_t i = 0; i < tally->length; i++)
        house(sieve, tally, &tally->counters[i]);
    return true;
}

/* A loop of its own, because a store whose address waits for a load holds up the loads behind it. */
static void aim(sf_sieve sieve, sf_tally_rows rows, uint32_t *targets) {
#pragma GCC unroll 8
    for (size_t i = 0; i < rows.count; i++) {
        const size_t place = place_of(&sieve, rows.words[i]);
        targets[i] = (uint32_t)(WORDS_PER_CELL * place + (sieve.residents[place] != rows.words[i]));
    }
}

/* Few numbers pass, so a branch is cheapest; whether a text passes cannot be foreseen. */
static size_t charge(uint64_t *cells, sf_tally_rows rows, const uint32_t *targets, uint16_t *picks) {
    size_t passed = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < rows.count; i++) {
        const bool is_spent = (cells[targets[i]] -= rows.weights ? rows.weights[i] : 1) > SF_SIEVE_LIMIT;
        if (rows.texts || __builtin_expect(is_spent, 0)) {
            picks[passed] = (uint16_t)i;
            passed += is_spent;
        }
    }
    return passed;
}

void sf_sieve_sift(sf_sieve *sieve, sf_tally_rows *rows, uint64_t weight, uint16_t *picks) {
    uint32_t targets[SF_BATCH_ROWS];
    aim(*sieve, *rows, targets);
    sieve->budget -= weight;
    rows->count = charge(sieve->cells, *rows, targets, picks);
    rows->picks = picks;
}

void sf_sieve_drain(sf_sieve *sieve, sf_tally *tally) {
    for (size_t i = 0; sieve->budget && !tally->is_text && i < tally->length; i++) {
        sf_counter *counter = &tally->counters[i];
        const size_t place = place_of(sieve, counter->word);
        if (sieve->residents[place] == counter->word) {
            uint64_t *left = &sieve->cells[WORDS_PER_CELL * place + RESIDENT];
            counter->count += SF_SIEVE_LIMIT - *left;
            *left = SF_SIEVE_LIMIT;
        }
    }
}

void sf_sieve_lift(sf_sieve *sieve, sf_tally *tally) {
    sf_sieve_drain(sieve, tally);
    sieve->budget = 0;
}
