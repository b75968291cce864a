#include "sketches/distinct/kernels/cells.h"

#include "sketches/distinct/cpc.h"
#include "sketches/kernels/lanes.h"

static void raise_registers(uint8_t *registers, uint32_t rows, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint8_t *held = &registers[hashes[i] & (rows - 1)], value = (uint8_t)(sf_grid_column(hashes[i]) + 1);
        *held = value > *held ? value : *held;
    }
}

/* Two vectors of hashes as 32-bit lanes, in an order of their own. Vectors cannot count leading zeros everywhere, but a
 * float's exponent does. It sees the first 31 columns, and gives a greater number for the rest. */
SF_INLINE sf_i32x columns_of(sf_u64x a, sf_u64x b) {
    typedef float singles __attribute__((vector_size(sizeof(sf_u64x))));
    const sf_u32x top = (sf_u32x)(a >> 32 | (b & ~(uint64_t)UINT32_MAX)) >> 1;
    // With a 0 after the first 1, it cannot round up to the next power.
    return 127 + 30 - ((sf_i32x) __builtin_convertvector((sf_i32x)(top & ~(top >> 1)), singles) >> 23);
}

/* sf_cpc_row, in the same order. */
SF_INLINE sf_u32x rows_of(sf_u64x a, sf_u64x b, uint32_t rows) {
    const uint32_t base = sf_cpc_base(rows);
    const sf_u32x row = (sf_u32x)((a & UINT32_MAX) | b << 32) & (2 * base - 1);
    return row - ((sf_u32x)((sf_i32x)row > (int32_t)rows - 1) & base);
}

SF_INLINE uint32_t locate_singly(uint32_t rows, const uint64_t *hashes, size_t count, uint32_t *places) {
    uint32_t columns = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t column = sf_grid_column(hashes[i]);
        places[i] = column * rows + sf_cpc_row((uint32_t)hashes[i], rows);
        columns = column >= columns ? column + 1 : columns;
    }
    return columns;
}

static uint32_t locate_bits(uint32_t rows, const uint64_t *hashes, size_t count, uint32_t *places) {
    enum { STEP = 2 * SF_LANES };
    const size_t paired = count / STEP * STEP;
    sf_i32x last = {0};
    for (size_t i = 0; i < paired; i += STEP) {
        const sf_u64x a = sf_lanes_load(hashes + i), b = sf_lanes_load(hashes + i + SF_LANES);
        const sf_i32x columns = columns_of(a, b);
        sf_lanes_store(places + i, (sf_u64x)((sf_u32x)columns * rows + rows_of(a, b, rows)));
        for (int lane = 0; lane < STEP; lane++)
            last[lane] = columns[lane] > last[lane] ? columns[lane] : last[lane];
    }
    uint32_t columns = locate_singly(rows, hashes + paired, count - paired, places + paired);
    for (int lane = 0; lane < STEP; lane++)
        columns = (uint32_t)last[lane] >= columns ? (uint32_t)last[lane] + 1 : columns;
    return columns <= SF_GRID_COLUMNS ? columns : locate_singly(rows, hashes, count, places);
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
    enum { STEP = 4 * SF_LANES };
    _Static_assert(SF_MOST_RANKED % STEP == 0, "the last step fits");
    int32_t tops[SF_MOST_RANKED + STEP];
    for (size_t i = 0; i < count; i++)
        tops[i] = (int32_t)((uint32_t)(hashes[i] >> 32) ^ 1U << 31);
    memset(tops + count, 0, STEP * sizeof *tops);
    for (size_t first = 0; first < count; first += STEP) {
        const sf_i32x own[] = {(sf_i32x)sf_lanes_load(tops + first), (sf_i32x)sf_lanes_load(tops + first + STEP / 2)};
        sf_i32x lesser[] = {{0}, {0}};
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
