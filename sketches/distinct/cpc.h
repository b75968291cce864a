/* CPC's bit matrix, as cpc.c and cpc_codec.c share it.
 *
 * It lies column after column, 64 rows to a word, and ends with the last column that was hit.
 *
 * The rows need not be a power of two. As in linear hashing (Litwin, 1980), with B the greatest power of two not
 * above their number, row r + B takes half of the hashes of row r. Those two are narrow, and the others wide. Any
 * number of rows thus folds into any smaller one, and a narrow row says as much as a wide one, one column sooner.
 *
 * A plane is all the cells that are equally likely to be hit: plane p is column p of the wide rows and column p - 1 of
 * the narrow ones, and a hash hits a given cell of it with probability 2^-(p+1) / B. */
#ifndef SF_DISTINCT_CPC_H
#define SF_DISTINCT_CPC_H

#include "sketches/distinct/grid.h"

enum { SF_CPC_PLANES = SF_GRID_COLUMNS + 1 };

static inline uint32_t sf_cpc_base(uint32_t rows) {
    return 1U << (31 - __builtin_clz(rows));
}

static inline uint32_t sf_cpc_row(uint32_t hash, uint32_t rows) {
    uint32_t base = sf_cpc_base(rows), row = hash & (2 * base - 1);
    return row < rows ? row : row - base;
}

static inline uint32_t sf_cpc_columns(const sf_grid *grid) {
    return (uint32_t)(grid->bytes / (grid->rows / 8));
}

static inline uint64_t *sf_cpc_column(const sf_grid *grid, size_t column) {
    return (uint64_t *)grid->cells + column * (grid->rows / 64);
}

/* The wide rows lie together; these count in words. */
typedef struct {
    size_t first, count;
} sf_cpc_wide;

static inline sf_cpc_wide sf_cpc_wide_words(const sf_grid *grid) {
    uint32_t base = sf_cpc_base(grid->rows);
    return (sf_cpc_wide){.first = (grid->rows - base) / 64, .count = (2 * base - grid->rows) / 64};
}

/* How many cells each plane has, and how many of them are set. */
typedef struct {
    uint64_t cells[SF_CPC_PLANES], set[SF_CPC_PLANES], all_set;
} sf_cpc_census;
void sf_cpc_take_census(const sf_grid *grid, sf_isa isa, sf_cpc_census *census);

/* Makes sure that there are so many columns. Returns false when memory runs out. */
bool sf_cpc_widen(sf_grid *grid, uint32_t columns);

sf_status sf_cpc_encode(const sf_grid *grid, sf_isa isa, sf_buffer *out, sf_error *error);
sf_status sf_cpc_decode(sf_grid *grid, sf_cursor *in, sf_error *error);

#endif
