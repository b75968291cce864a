#include "sketches/distinct/grid.h"

#include "sketches/base/bounds.h"
#include "sketches/base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS_PER_EXACT_HASH = 32, ROWS_PER_BYTE = 64 };

static const sf_grid_kind *kind_of(const sf_grid_sketch *self) {
    return (const sf_grid_kind *)self->base.algorithm->distinct;
}

static size_t exact_limit(const sf_grid_sketch *self) {
    return sf_max(SF_DISTINCT_EXACT, self->grid.rows / ROWS_PER_EXACT_HASH);
}

static bool is_empty(const sf_grid_sketch *self) {
    return !self->grid.cells && !self->exact.count;
}

static uint32_t rows_for(const sf_grid_kind *kind, double error) {
    return kind->cells->round_rows((uint32_t)ceil(kind->variance / (error * error)));
}

sf_status sf_grid_init(sf_sketch *sketch, const sf_spec *spec, sf_error *error) {
    (void)error;
    sf_grid_sketch *self = (sf_grid_sketch *)sketch;
    self->grid.rows = rows_for(kind_of(self), spec->error);
    return SF_OK;
}

void sf_grid_release(sf_sketch *sketch) {
    sf_grid_sketch *self = (sf_grid_sketch *)sketch;
    sf_hash_set_free(&self->exact);
    free(self->grid.cells);
}

size_t sf_grid_memory(const sf_sketch *sketch) {
    const sf_grid_sketch *self = (const sf_grid_sketch *)sketch;
    return sf_hash_set_memory(&self->exact) + self->grid.bytes;
}

sf_status sf_grid_pour(const sf_grid_sketch *from, sf_grid *grid, sf_error *error) {
    const sf_grid_cells *cells = kind_of(from)->cells;
    if (from->grid.cells)
        return cells->fold(grid, &from->grid) ? SF_OK : sf_out_of_memory(error);
    sf_hash_list list;
    SF_TRY(sf_hash_set_view(&from->exact, false, &list, error));
    bool added = cells->add(grid, list.hashes, list.count, from->base.isa);
    sf_hash_set_end_view(&from->exact, list);
    return added ? SF_OK : sf_out_of_memory(error);
}

/* Moves what the sketch holds into a new grid of at most its rows. */
static sf_status regrid(sf_grid_sketch *self, uint32_t rows, sf_error *error) {
    sf_grid grid = {.rows = rows};
    sf_status status = sf_grid_pour(self, &grid, error);
    sf_grid_release(&self->base);
    self->grid = grid;
    return status;
}

static sf_status add(sf_grid_sketch *self, const uint64_t *hashes, size_t count, sf_isa isa, sf_error *error) {
    if (!self->grid.cells) {
        SF_TRY(sf_hash_set_add(&self->exact, hashes, count, exact_limit(self), isa, error));
        if (self->exact.count <= exact_limit(self))
            return SF_OK;
        SF_TRY(regrid(self, self->grid.rows, error));
    }
    return kind_of(self)->cells->add(&self->grid, hashes, count, isa) ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_grid_update(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    sf_grid_sketch *self = (sf_grid_sketch *)sketch;
    uint64_t ceiling = self->grid.full ? (UINT64_MAX >> self->grid.full) + 1 : UINT64_MAX, kept[SF_BATCH_ROOM];
    // Among many groups, the cells have left the cache since the last batch. They can return while this one is hashed.
    for (size_t at = 0; at < sf_min(self->grid.bytes, 4 * batch->count); at += 64)
        __builtin_prefetch((char *)self->grid.cells + at, 1);
    size_t count = sf_distinct_hashes(batch, SF_BOTH_HALVES, ceiling, kept);
    return count ? add(self, kept, count, batch->isa, error) : SF_OK;
}

sf_status sf_grid_merge(sf_sketch *sketch, sf_sketch *other, sf_error *error) {
    sf_grid_sketch *self = (sf_grid_sketch *)sketch;
    const sf_grid_sketch *theirs = (const sf_grid_sketch *)other;
    if (is_empty(theirs))
        return SF_OK;
    uint32_t rows = is_empty(self) ? theirs->grid.rows : (uint32_t)sf_min(self->grid.rows, theirs->grid.rows);
    if (self->grid.cells ? rows < self->grid.rows : theirs->grid.cells != NULL)
        SF_TRY(regrid(self, rows, error));
    self->grid.rows = rows;
    if (self->grid.cells || theirs->grid.cells)
        return sf_grid_pour(theirs, &self->grid, error);
    sf_hash_list list;
    SF_TRY(sf_hash_set_view(&theirs->exact, true, &list, error));
    sf_status status = add(self, list.hashes, list.count, sketch->isa, error);
    sf_hash_set_end_view(&theirs->exact, list);
    return status;
}

static size_t padding_after(size_t length, uint32_t rows) {
    return rows / ROWS_PER_BYTE - sf_min(length, rows / ROWS_PER_BYTE);
}

sf_status sf_grid_encode(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    const sf_grid_sketch *self = (const sf_grid_sketch *)sketch;
    sf_put_varint(out, 2 * (uint64_t)self->grid.rows + (self->grid.cells != NULL));
    if (!self->grid.cells)
        return sf_hash_set_encode(&self->exact, out, error);
    size_t start = out->length;
    SF_TRY(kind_of(self)->cells->encode(&self->grid, sketch->isa, out, error));
    for (size_t padding = padding_after(out->length - start, self->grid.rows); padding; padding--)
        sf_put_u8(out, 0);
    return SF_OK;
}

sf_status sf_grid_decode(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    sf_grid_sketch *self = (sf_grid_sketch *)sketch;
    const sf_grid_kind *kind = kind_of(self);
    uint64_t header = sf_get_varint(in), rows = header / 2;
    if (!sf_cursor_require(in, rows <= rows_for(kind, sketch->algorithm->min_error) &&
                                   rows == kind->cells->round_rows((uint32_t)rows)))
        return SF_OK;
    self->grid.rows = (uint32_t)rows;
    if (header % 2 == 0)
        return sf_hash_set_decode(&self->exact, exact_limit(self), UINT64_MAX, in, error);
    size_t length = sf_cursor_left(in);
    if (!sf_cursor_require(in, padding_after(length, self->grid.rows) == 0))
        return SF_OK;
    SF_TRY(kind->cells->decode(&self->grid, in, error));
    for (size_t padding = padding_after(length - sf_cursor_left(in), self->grid.rows); padding; padding--)
        sf_cursor_require(in, sf_get_u8(in) == 0);
    return SF_OK;
}

sf_estimate sf_grid_estimate(sf_sketch *sketch, double confidence) {
    const sf_grid_sketch *self = (const sf_grid_sketch *)sketch;
    if (!self->grid.cells)
        return sf_estimate_exactly((double)self->exact.count);
    sf_grid_reading reading = kind_of(self)->read(&self->grid, sketch->isa);
    double count = fmax(fmin(reading.count, 0x1p64), reading.least), z = sf_normal_deviations(confidence);
    // The estimate's logarithm is nearly normal. But while few hashes have collided, the error is a small whole
    // number with a long tail, which the slack covers.
    double factor = exp(z * sqrt(fmax(reading.variance, 0))), slack = (z * z + 2) / 6;
    return (sf_estimate){
        .estimate = count, .lower = fmax(count / factor - slack, reading.least), .upper = count * factor + slack};
}

double sf_grid_standard_error(const sf_sketch *sketch) {
    const sf_grid_sketch *self = (const sf_grid_sketch *)sketch;
    return sqrt(kind_of(self)->variance / self->grid.rows);
}
