/* The table of a quotient filter: a sorted set of fingerprints, in the rank-and-select form of Pandey, Bender, Johnson
 * and Patro (2017).
 *
 * The cells are slots and the width is a remainder's bits. A fingerprint is its quotient x 2^width + its remainder.
 * The remainders of one quotient form a sorted run, which starts at the quotient's own slot or right after the run
 * before it. For every 64 slots, and SF_RUNS_SPARE_BLOCKS more for runs to spill into, the table has:
 *
 *   u64  which quotients have a run
 *   u64  which slots end a run
 *   u8   how many slots from here on belong to runs of earlier blocks
 *
 * Then come the remainders, packed low bits first, and a spare word. */
#ifndef SF_FILTER_KERNELS_RUNS_H
#define SF_FILTER_KERNELS_RUNS_H

#include "sketches/filter/cells.h"

enum { SF_RUNS_HEAD_BYTES = 17, SF_RUNS_SPARE_BLOCKS = 6, SF_RUNS_MOST_WIDTH = 56 };

static inline uint64_t sf_runs_blocks(sf_filter_shape shape) {
    return sf_divide_up(shape.cells, 64) + SF_RUNS_SPARE_BLOCKS;
}

/* A place in the order of a table: the next slot, and the quotient that it belongs to or, between runs, the least
 * that it may belong to. All zero is the start. */
typedef struct {
    uint64_t quotient, slot;
} sf_runs_cursor;

typedef struct {
    /* Returns how many it dealt with, which is fewer than `count` if a run would be pushed too far. */
    size_t (*insert)(sf_filter_table *table, const uint64_t *fingerprints, size_t count);
    /* Sets `passed` for those that it holds, and leaves the rest alone. */
    void (*find)(const sf_filter_table *table, const uint64_t *fingerprints, size_t count, uint8_t *passed);
    bool (*remove)(sf_filter_table *table, uint64_t fingerprint);

    sf_runs_cursor (*seek)(const sf_filter_table *table, uint64_t quotient);
    /* The next fingerprints in order; fewer than `most` at the end. */
    size_t (*read)(const sf_filter_table *table, sf_runs_cursor *cursor, uint64_t *fingerprints, size_t most);
    /* Adds rising fingerprints to a table that has been filled only this way. Fails as `insert` does. */
    bool (*append)(sf_filter_table *table, sf_runs_cursor *cursor, const uint64_t *fingerprints, size_t count);

    bool (*check)(const sf_filter_table *table);
} sf_runs_kernels;
SF_DECLARE_KERNELS(sf_runs_kernels);

#endif
