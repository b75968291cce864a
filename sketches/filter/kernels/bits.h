/* The loops over tables of bits. */
#ifndef SF_FILTER_KERNELS_BITS_H
#define SF_FILTER_KERNELS_BITS_H

#include "sketches/filter/cells.h"

enum { SF_BLOCK_WORDS = 8, SF_BLOCK_BYTES = SF_BLOCK_WORDS * sizeof(uint32_t) };

typedef struct {
    void (*insert_blocks)(sf_filter_table *table, const uint64_t *hashes, size_t count);
    void (*probe_blocks)(const sf_filter_table *table, const uint64_t *hashes, size_t count, uint8_t *passed);
    /* The share of all hashes that pass. */
    double (*rate_of_blocks)(const sf_filter_table *table);

    void (*insert_bits)(sf_filter_table *table, const uint64_t *hashes, size_t count);
    void (*probe_bits)(const sf_filter_table *table, const uint64_t *hashes, size_t count, uint8_t *passed);

    void (*unite)(uint8_t *bytes, const uint8_t *other, size_t size);
} sf_bits_kernels;
SF_DECLARE_KERNELS(sf_bits_kernels);

#endif
