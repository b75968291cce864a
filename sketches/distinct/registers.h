/* The rows of HLL and LogLog: a power of two of registers, each one more than the last column that was hit in its
 * row, or 0. They merge by maximum. A byte each in memory; encoded, about 2.83 bits:
 *
 *   u8      the least register, and then the greatest
 *   varint  how many registers hold each value from the one to the other
 *   ...     the registers (rans.h), with those counts as weights
 */
#ifndef SF_DISTINCT_REGISTERS_H
#define SF_DISTINCT_REGISTERS_H

#include "sketches/distinct/grid.h"

enum { SF_REGISTER_VALUES = SF_GRID_COLUMNS + 1 };

extern const sf_grid_cells sf_register_cells;

/* How many registers hold each value. */
void sf_registers_count(const sf_grid *grid, uint32_t counts[SF_REGISTER_VALUES]);

#endif
