/* Arithmetic on the cells of a table, which hashes reach through sf_scale. */
#ifndef SF_FILTER_CELLS_H
#define SF_FILTER_CELLS_H

#include "sketches/base/numbers.h"
#include "sketches/filter/filter.h"

#include <math.h>

/* How many keys ahead a loop asks for memory. */
enum { SF_FILTER_AHEAD = 32 };

/* From `first` up to `end`. */
typedef struct {
    uint64_t first, end;
} sf_cells;

/* Where the hashes of one cell among `from` fall among `to`. */
static inline sf_cells sf_cells_overlapping(uint64_t cell, uint64_t from, uint64_t to) {
    sf_uint128 start = (sf_uint128)cell * to;
    return (sf_cells){(uint64_t)(start / from), (uint64_t)((start + to - 1) / from) + 1};
}

static inline sf_cells sf_cells_of_slice(sf_filter_slice slice, uint64_t cells) {
    sf_uint128 start = (sf_uint128)slice.index * cells;
    return (sf_cells){(uint64_t)(start / slice.count), (uint64_t)((start + cells) / slice.count)};
}

/* A table is sized for four standard deviations more than the keys expected, as small ones fill unevenly. */
static inline double sf_keys_with_margin(uint64_t keys) {
    return (double)keys + 4 * sqrt((double)keys);
}

/* And for a little under the rate, so that a measured rate is under it too. */
static inline double sf_rate_with_margin(const sf_spec *spec) {
    return 0.98 * spec->error;
}

/* Rounds up, and stops at a number that no table has. */
static inline uint64_t sf_cells_at_least(double cells) {
    return (uint64_t)ceil(fmin(cells, 0x1p60));
}

static inline uint64_t sf_load_word(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline void sf_store_word(uint8_t *at, uint64_t word) {
    memcpy(at, &word, sizeof word);
}

/* At least 57 bits from any bit on. Packed fields are followed by a spare word for this. */
static inline uint64_t sf_load_bits(const uint8_t *bytes, uint64_t bit) {
    return sf_load_word(bytes + bit / 8) >> bit % 8;
}

static inline uint64_t sf_packed_get(const uint8_t *bytes, unsigned width, uint64_t index) {
    return sf_load_bits(bytes, index * width) & sf_low_mask(width);
}

static inline void sf_packed_set(uint8_t *bytes, unsigned width, uint64_t index, uint64_t value) {
    uint64_t bit = index * width, word = sf_load_word(bytes + bit / 8);
    sf_store_word(bytes + bit / 8, (word & ~(sf_low_mask(width) << bit % 8)) | value << bit % 8);
}

#endif
