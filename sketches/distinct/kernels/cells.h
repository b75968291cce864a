/* The loops that put hashes into grids, which need the processor's own bit counting. */
#ifndef SF_DISTINCT_KERNELS_CELLS_H
#define SF_DISTINCT_KERNELS_CELLS_H

#include "sketches/base/isa.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    void (*raise_registers)(uint8_t *registers, uint32_t rows, const uint64_t *hashes, size_t count);
    /* Stops at the first hash beyond the columns there are, and returns how many came before it. */
    size_t (*set_bits)(uint64_t *matrix, uint32_t rows, uint32_t columns, const uint64_t *hashes, size_t count);
    uint64_t (*count_bits)(const uint64_t *words, size_t count);
} sf_cell_kernels;
SF_DECLARE_KERNELS(sf_cell_kernels);

#endif
