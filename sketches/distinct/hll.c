/* HyperLogLog (Flajolet, Fusy, Gandouet and Meunier, 2007), read with the improved estimator of Ertl (2017), which
 * needs neither a table of biases nor a switch between ranges.
 *
 * The relative standard error of m registers is at most 1.04 / sqrt(m). grid.h and registers.h have the merge rule
 * and the layout. */
#include "sketches/distinct/contents.h"
#include "sketches/distinct/registers.h"

#include <math.h>
#include <stdlib.h>

/* Both the relative variance and the relative bias are this over the number of registers. */
#define VARIANCE (3 * M_LN2 - 1)

/* Stands in for the registers that are still 0, which are this share of all. */
static double sigma(double share) {
    double sum = share, before = -1, weight = 1;
    while (sum != before) {
        share *= share;
        before = sum;
        sum += share * weight;
        weight *= 2;
    }
    return sum;
}

/* Ertl's matching term for registers at their limit is left out: 64-bit hashes run out first. */
static sf_grid_reading read_registers(const sf_grid *grid, sf_isa isa) {
    (void)isa;
    uint32_t counts[SF_REGISTER_VALUES];
    sf_registers_count(grid, counts);
    double rows = grid->rows, sum = 0;
    for (int value = SF_REGISTER_VALUES - 1; value > 0; value--)
        sum = (sum + counts[value]) / 2;
    sum += rows * sigma(counts[0] / rows);
    return (sf_grid_reading){.count = rows * rows / (2 * M_LN2 * sum) / (1 + VARIANCE / rows),
                             .variance = VARIANCE / rows,
                             .least = rows - counts[0]};
}

static const sf_grid_kind kind = {SF_GRID_QUERIES, .cells = &sf_register_cells, .variance = VARIANCE,
                                  .read = read_registers};

const sf_algorithm sf_hll = {
    .name = "hll",
    .description = "HyperLogLog with Ertl's estimator; Apache DataSketches can read it",
    .id = 2,
    .version = 1,
    SF_GRID_ALGORITHM(kind),
};

unsigned sf_hll_log_rows(const sf_sketch *hll) {
    return (unsigned)__builtin_ctz(((const sf_grid_sketch *)hll)->grid.rows);
}

sf_status sf_hll_get_registers(const sf_sketch *hll, unsigned log_rows, uint8_t *registers, sf_error *error) {
    sf_grid grid = {.cells = registers, .rows = 1U << log_rows};
    memset(registers, 0, grid.rows);
    return sf_grid_pour((const sf_grid_sketch *)hll, &grid, error);
}

sf_status sf_hll_get_coupons(const sf_sketch *hll, uint32_t **coupons, size_t *count, sf_error *error) {
    const sf_grid_sketch *self = (const sf_grid_sketch *)hll;
    *coupons = NULL;
    *count = 0;
    if (self->grid.cells)
        return SF_OK;
    sf_hash_list list;
    SF_TRY(sf_hash_set_list(&self->exact, UINT64_MAX, &list, error));
    *coupons = malloc((list.count + 1) * sizeof **coupons);
    for (; *coupons && *count < list.count; ++*count) {
        uint64_t hash = list.hashes[*count];
        (*coupons)[*count] = (sf_grid_column(hash) + 1) << SF_COUPON_SLOT_BITS | hash % (1U << SF_COUPON_SLOT_BITS);
    }
    free(list.hashes);
    return *coupons ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_hll_set_registers(sf_sketch *hll, unsigned log_rows, const uint8_t *registers, sf_error *error) {
    sf_grid *grid = &((sf_grid_sketch *)hll)->grid;
    grid->rows = 1U << log_rows;
    unsigned bits = 0;
    for (size_t row = 0; row < grid->rows; row++)
        bits |= registers[row];
    if (bits >= SF_REGISTER_VALUES)
        return sf_fail(error, "an HLL register is above %d", SF_REGISTER_VALUES - 1);
    const sf_grid given = {.cells = (void *)registers, .rows = grid->rows};
    return !bits || sf_register_cells.fold(grid, &given) ? SF_OK : sf_out_of_memory(error);
}
