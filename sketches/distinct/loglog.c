/* LogLog (Durand and Flajolet, 2003): HyperLogLog's registers, read by their plain mean. It is here for comparison.
 *
 * The relative standard error of m registers is 1.30 / sqrt(m). The paper's formula holds only far above m values,
 * so this solves for the count that gives the mean seen, which is the same there; and while many registers are
 * still 0, it leans on their number (Whang, Vander-Zanden and Taylor, 1990). grid.h and registers.h have the merge
 * rule and the layout. */
#include "sketches/distinct/registers.h"

#include <math.h>

#define VARIANCE (M_PI * M_PI / 6 + M_LN2 * M_LN2 / 12)

/* The number of zeros decides alone while they are at least one register in this many, and fades out with them. */
enum { ZEROS_DECIDE = 8 };

/* The load, in values a row, whose expected register is `mean`, by Newton's method on its logarithm. */
static double load_for_mean(double mean) {
    double load = exp2(mean) - 1;
    for (int step = 0; step < 20; step++) {
        double expected = 0, slope = 0, hits = load;
        for (int column = 0; column < SF_GRID_COLUMNS && hits > load * 0x1p-24 / (1 + load); column++) {
            double reached = -expm1(-hits);
            expected += reached;
            slope += hits * (1 - reached);
            hits /= 2;
        }
        double move = fmin((mean - expected) / slope, 1);
        load *= exp(move);
        if (fabs(move) < 1e-7)
            break;
    }
    return load;
}

static sf_grid_reading read_registers(const sf_grid *grid, sf_isa isa) {
    (void)isa;
    uint32_t counts[SF_REGISTER_VALUES];
    sf_registers_count(grid, counts);
    double rows = grid->rows, sum = 0, zeros = counts[0] / rows, lean = fmin(ZEROS_DECIDE * zeros, 1), load = 0;
    for (int value = 1; value < SF_REGISTER_VALUES; value++)
        sum += (double)value * counts[value];
    if (lean > 0)
        load -= lean * log(zeros);
    if (lean < 1)
        load += (1 - lean) * load_for_mean(sum / rows);
    return (sf_grid_reading){
        .count = load * rows / (1 + VARIANCE / (2 * rows)), .variance = VARIANCE / rows, .least = rows - counts[0]};
}

static const sf_grid_kind kind = {SF_GRID_QUERIES, .cells = &sf_register_cells, .variance = VARIANCE,
                                  .read = read_registers};

const sf_algorithm sf_loglog = {
    .name = "loglog",
    .description = "HyperLogLog's forerunner, for comparison",
    .id = 3,
    .version = 1,
    SF_GRID_ALGORITHM(kind),
};
