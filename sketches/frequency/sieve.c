#include "sketches/frequency/sieve.h"

#include "sketches/base/pages.h"
#include "sketches/base/random.h"
#include "sketches/batch.h"

/* A cell's words: its resident, and what it can still take of that and of others, which is negative once spent. */
enum { RESIDENT, RESIDENT_LEFT, OTHERS_LEFT, WORDS_PER_CELL };
enum { FEWEST_BITS = 4, MASK_ROWS = 64 };

static size_t words_in(const sf_sieve *sieve) {
    return (size_t)WORDS_PER_CELL << sieve->bits;
}

size_t sf_sieve_memory(const sf_sieve *sieve) {
    return sieve->cells ? words_in(sieve) * sizeof *sieve->cells : 0;
}

void sf_sieve_free(sf_sieve *sieve) {
    sf_pages_free(sieve->cells, sf_sieve_memory(sieve));
    *sieve = (sf_sieve){0};
}

/* Where the word's cell starts. */
static inline size_t place_of(const sf_sieve *sieve, uint64_t word) {
    return WORDS_PER_CELL * (word * sieve->multiplier >> (64 - sieve->bits));
}

static bool resize(sf_sieve *sieve, size_t cells) {
    uint8_t bits = FEWEST_BITS;
    while ((size_t)1 << bits < cells)
        bits++;
    if (sieve->cells && bits == sieve->bits)
        return true;
    sf_sieve_free(sieve);
    sieve->bits = bits;
    sieve->cells = sf_pages_allocate(words_in(sieve) * sizeof *sieve->cells);
    return sieve->cells != NULL;
}

/* Of counters that share a cell, the largest becomes its resident. */
static void house(sf_sieve *sieve, const sf_tally *tally, const sf_counter *counter) {
    const size_t place = place_of(sieve, counter->word);
    uint64_t *cell = sieve->cells + place;
    if (place_of(sieve, cell[RESIDENT]) == place) {
        cell[OTHERS_LEFT] = 0;
        if (tally->is_text || sf_tally_find(tally, cell[RESIDENT], (sf_text){0})->count >= counter->count)
            return;
    }
    cell[RESIDENT] = counter->word;
}

bool sf_sieve_set(sf_sieve *sieve, const sf_tally *tally, size_t cells, uint64_t allowance, uint64_t salt) {
    if (!resize(sieve, cells))
        return false;
    sieve->multiplier = sf_mix(salt) | 1;
    sieve->budget = SF_SIEVE_LIMIT;
    for (uint64_t *cell = sieve->cells, *end = cell + words_in(sieve); cell < end; cell += WORDS_PER_CELL) {
        // A vacant cell holds a word that falls elsewhere: 0 falls in the first cell, and 2^63 in the middle one.
        cell[RESIDENT] = cell == sieve->cells ? SF_SIGN_BIT : 0;
        cell[RESIDENT_LEFT] = tally->is_text ? 0 : SF_SIEVE_LIMIT;
        cell[OTHERS_LEFT] = allowance;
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
        targets[i] = (uint32_t)place + (sieve.cells[place + RESIDENT] != rows.words[i]);
    }
}

/* Takes a row's weight from its target, and says whether that is spent. */
static inline bool charge(uint64_t *cells, const sf_tally_rows *rows, const uint32_t *targets, size_t i) {
    return ((cells + RESIDENT_LEFT)[targets[i]] -= rows->weights ? rows->weights[i] : 1) > SF_SIEVE_LIMIT;
}

/* Few numbers pass, so a branch is cheapest. */
static size_t pick_numbers(uint64_t *cells, sf_tally_rows rows, const uint32_t *targets, uint16_t *picks) {
    size_t passed = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < rows.count; i++)
        if (__builtin_expect(charge(cells, &rows, targets, i), 0))
            picks[passed++] = (uint16_t)i;
    return passed;
}

/* Whether a text passes cannot be foreseen. */
static size_t pick_texts(uint64_t *cells, sf_tally_rows rows, const uint32_t *targets, uint16_t *picks) {
    size_t passed = 0;
    for (size_t first = 0; first < rows.count; first += MASK_ROWS) {
        uint64_t spent = 0;
        for (size_t i = sf_min(first + MASK_ROWS, rows.count); i-- > first;)
            spent = 2 * spent + charge(cells, &rows, targets, i);
        for (; spent; spent &= spent - 1)
            picks[passed++] = (uint16_t)(first + (size_t)__builtin_ctzll(spent));
    }
    return passed;
}

void sf_sieve_sift(sf_sieve *sieve, sf_tally_rows *rows, uint64_t weight, uint16_t *picks) {
    uint32_t targets[SF_BATCH_ROWS];
    aim(*sieve, *rows, targets);
    sieve->budget -= weight;
    rows->count = (rows->texts ? pick_texts : pick_numbers)(sieve->cells, *rows, targets, picks);
    rows->picks = picks;
}

void sf_sieve_drain(sf_sieve *sieve, sf_tally *tally) {
    for (size_t i = 0; sieve->budget && !tally->is_text && i < tally->length; i++) {
        sf_counter *counter = &tally->counters[i];
        uint64_t *cell = sieve->cells + place_of(sieve, counter->word);
        if (cell[RESIDENT] == counter->word) {
            counter->count += SF_SIEVE_LIMIT - cell[RESIDENT_LEFT];
            cell[RESIDENT_LEFT] = SF_SIEVE_LIMIT;
        }
    }
}

void sf_sieve_lift(sf_sieve *sieve, sf_tally *tally) {
    sf_sieve_drain(sieve, tally);
    sieve->budget = 0;
}
