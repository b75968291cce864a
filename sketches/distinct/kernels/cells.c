#include "sketches/distinct/kernels/cells.h"

#include "sketches/distinct/cpc.h"

static void raise_registers(uint8_t *registers, uint32_t rows, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint8_t *held = &registers[hashes[i] & (rows - 1)], value = (uint8_t)(sf_grid_column(hashes[i]) + 1);
        *held = value > *held ? value : *held;
    }
}

static size_t set_bits(uint64_t *matrix, uint32_t rows, uint32_t columns, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        unsigned column = sf_grid_column(hashes[i]);
        if (column >= columns)
            return i;
        uint32_t cell = column * rows + sf_cpc_row((uint32_t)hashes[i], rows);
        matrix[cell / 64] |= UINT64_C(1) << cell % 64;
    }
    return count;
}

static uint64_t count_bits(const uint64_t *words, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits += (uint64_t)__builtin_popcountll(words[i]);
    return bits;
}

SF_DEFINE_KERNELS(sf_cell_kernels) = {
    .raise_registers = raise_registers, .set_bits = set_bits, .count_bits = count_bits};
