/* CPC, HLL and LogLog all throw hashes at a grid: the low bits pick a row, and the leading zeros a column. They differ
 * in what a row remembers and in how that is read.
 *
 * Each keeps the hashes themselves, and so is exact, while they number at most 256, or one for every 32 rows.
 * Sizes merge at the coarser one, to the very state that one pass at that size gives.
 *
 *   varint  2 x rows, plus 1 once the grid is in use
 *   ...     the hashes (hash_set.h); or the grid's own bytes, then zeros up to one byte for every 64 rows, so that a
 *           few damaged bytes cannot claim a large grid
 */
#ifndef SF_DISTINCT_GRID_H
#define SF_DISTINCT_GRID_H

#include "sketches/distinct/distinct.h"
#include "sketches/distinct/hash_set.h"

enum { SF_GRID_COLUMNS = 63 };

/* Without cells, it is not in use. */
typedef struct {
    void *cells;
    size_t bytes;
    uint32_t rows;
    uint32_t full;   /* no hash in a column before this one can change anything */
    uint32_t cursor; /* how far the next column is known to be full too */
} sf_grid;

typedef struct {
    double count;
    double variance; /* relative */
    double least;    /* so many values are certain */
} sf_grid_reading;

/* What a row remembers. `add`, `fold` and `decode` also start a grid that has only its rows set. */
typedef struct {
    /* The fewest rows that it can have and that are at least `wanted`. */
    uint32_t (*round_rows)(uint32_t wanted);
    /* Both return false when memory runs out. `finer` has at least the grid's rows. */
    bool (*add)(sf_grid *grid, const uint64_t *hashes, size_t count, sf_isa isa);
    bool (*fold)(sf_grid *grid, const sf_grid *finer);
    sf_status (*encode)(const sf_grid *grid, sf_isa isa, sf_buffer *out, sf_error *error);
    sf_status (*decode)(sf_grid *grid, sf_cursor *in, sf_error *error);
} sf_grid_cells;

typedef struct {
    struct sf_distinct_queries queries; /* first: the algorithm's row points here */
    const sf_grid_cells *cells;
    double variance; /* relative, times the rows, far beyond the exact stage */
    sf_grid_reading (*read)(const sf_grid *grid, sf_isa isa);
} sf_grid_kind;

typedef struct {
    sf_sketch base;
    sf_hash_set exact;
    sf_grid grid;
} sf_grid_sketch;

static inline unsigned sf_grid_column(uint64_t hash) {
    return (unsigned)__builtin_clzll(hash | 2);
}

sf_status sf_grid_init(sf_sketch *sketch, const sf_spec *spec, sf_error *error);
void sf_grid_release(sf_sketch *sketch);
sf_status sf_grid_update(sf_sketch *sketch, sf_batch *batch, sf_error *error);
sf_status sf_grid_merge(sf_sketch *sketch, sf_sketch *other, sf_error *error);
sf_status sf_grid_encode(sf_sketch *sketch, sf_buffer *out, sf_error *error);
sf_status sf_grid_decode(sf_sketch *sketch, sf_cursor *in, sf_error *error);
size_t sf_grid_memory(const sf_sketch *sketch);
sf_estimate sf_grid_estimate(sf_sketch *sketch, double confidence);
double sf_grid_standard_error(const sf_sketch *sketch);

/* Adds all that `from` holds to a grid of its kind and of at most its rows. */
sf_status sf_grid_pour(const sf_grid_sketch *from, sf_grid *grid, sf_error *error);

#define SF_GRID_QUERIES .queries = {.estimate = sf_grid_estimate, .standard_error = sf_grid_standard_error}

#define SF_GRID_ALGORITHM(kind)                                                                                 \
    SF_DISTINCT_ALGORITHM, .size = sizeof(sf_grid_sketch), .init = sf_grid_init, .release = sf_grid_release,    \
                           .update = sf_grid_update, .merge = sf_grid_merge, .encode = sf_grid_encode,          \
                           .decode = sf_grid_decode, .memory = sf_grid_memory, .error = sf_grid_standard_error, \
                           .distinct = &(kind).queries

#endif
