#include "sketches/distinct/kernels/cells.h"

#include "sketches/distinct/cpc.h"
#include "sketches/kernels/lanes.h"

static void raise_registers(uint8_t *registers, uint32_t rows, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint8_t *held = &registers[hashes[i] & (rows - 1)], value = (uint8_t)(sf_grid_column(hashes[i]) + 1);
        *held = value > *held ? value : *held;
    }
}

/* Vectors cannot count leading zeros everywhere, but a float's exponent does. It sees the first 31 columns, and gives a
 * greater number for the rest. */
static uint32_t early_column(uint64_t hash) {
    int32_t top = (int32_t)(hash >> 33);
    float rounded = (float)(top & ~(top >> 1)); // With a 0 after the first 1, it cannot round up to the next power.
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return 127 + 30 - (bits >> 23);
}

SF_INLINE uint32_t locate(bool early, uint32_t rows, const uint64_t *hashes, size_t count, uint32_t *places) {
    uint32_t last = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t column = early ? early_column(hashes[i]) : sf_grid_column(hashes[i]);
        places[i] = column * rows + sf_cpc_row((uint32_t)hashes[i], rows);
        last = column > last ? column : last;
    }
    return last + 1;
}

static uint32_t locate_bits(uint32_t rows, const uint64_t *hashes, size_t count, uint32_t *places) {
    uint32_t columns = locate(true, rows, hashes, count, places);
    return columns <= SF_GRID_COLUMNS ? columns : locate(false, rows, hashes, count, places);
}

static void set_bits(uint64_t *matrix, const uint32_t *places, size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        matrix[places[i] / 64] |= UINT64_C(1) << places[i] % 64;
}

/* One branch for all the near slots, which a column of a few repeated values always takes the same way. */
static size_t skip_members(const uint64_t *slots, size_t capacity, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t *near = slots + sf_home_slot(hashes[i], capacity);
#if SF_LANES > 2
        unsigned matches = sf_lanes_mask((sf_i64x)(sf_lanes_load(near) == hashes[i]));
#else
        unsigned matches = 0;
        for (int slot = 0; slot < 4; slot++)
            matches += near[slot] == hashes[i];
#endif
        if (!matches)
            return i;
    }
    return count;
}

static void rank(const uint64_t *hashes, size_t count, int32_t ranks[SF_MOST_RANKED]) {
    typedef int32_t halves __attribute__((vector_size(sizeof(sf_u64x))));
    enum { STEP = 4 * SF_LANES };
    _Static_assert(SF_MOST_RANKED % STEP == 0, "the last step fits");
    int32_t tops[SF_MOST_RANKED + STEP];
    for (size_t i = 0; i < count; i++)
        tops[i] = (int32_t)((uint32_t)(hashes[i] >> 32) ^ 1U << 31);
    memset(tops + count, 0, STEP * sizeof *tops);
    for (size_t first = 0; first < count; first += STEP) {
        const halves own[] = {(halves)sf_lanes_load(tops + first), (halves)sf_lanes_load(tops + first + STEP / 2)};
        halves lesser[] = {{0}, {0}};
#pragma GCC unroll 2
        for (size_t other = 0; other < count; other++) {
            lesser[0] -= own[0] > tops[other];
            lesser[1] -= own[1] > tops[other];
        }
        sf_lanes_store(ranks + first, (sf_u64x)lesser[0]);
        sf_lanes_store(ranks + first + STEP / 2, (sf_u64x)lesser[1]);
    }
}

SF_DEFINE_KERNELS(sf_cell_kernels) = {.raise_registers = raise_registers,
                                      .locate_bits = locate_bits,
                                      .set_bits = set_bits,
                                      .skip_members = skip_members,
                                      .rank = rank};
