/* The loops that put hashes into grids and sets. */
#ifndef SF_DISTINCT_KERNELS_CELLS_H
#define SF_DISTINCT_KERNELS_CELLS_H

#include "sketches/base/isa.h"

#include <stddef.h>
#include <stdint.h>

/* A hash set has this many vacant slots past its end, so that a vector can be read at any home. */
enum { SF_SPARE_SLOTS = 8 };

enum { SF_MOST_RANKED = 160 };

/* The capacity is a power of two. Members under a ceiling share their high bits, so the low ones are mixed upwards. */
static inline size_t sf_home_slot(uint64_t hash, size_t capacity) {
    return hash * 0x9e3779b97f4a7c15 >> (64 - __builtin_ctzll(capacity));
}

typedef struct {
    void (*raise_registers)(uint8_t *registers, uint32_t rows, const uint64_t *hashes, size_t count);
    /* Finds the bit of CPC's matrix for each hash, in any order, and returns how many columns that takes. */
    uint32_t (*locate_bits)(uint32_t rows, const uint64_t *hashes, size_t count, uint32_t *places);
    void (*set_bits)(uint64_t *matrix, const uint32_t *places, size_t count);
    /* How many hashes come before the first that is not near its home in a hash set. */
    size_t (*skip_members)(const uint64_t *slots, size_t capacity, const uint64_t *hashes, size_t count);
    /* For each of up to SF_MOST_RANKED hashes, how many have a lesser top half. */
    void (*rank)(const uint64_t *hashes, size_t count, int32_t ranks[SF_MOST_RANKED]);
} sf_cell_kernels;
SF_DECLARE_KERNELS(sf_cell_kernels);

#endif
