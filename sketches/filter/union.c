#include "sketches/filter/union.h"

enum { CHUNK = 256, MOST_RETRIES = 4 };

/* One table's fingerprints, a chunk at a time. UINT64_MAX follows the last. */
typedef struct {
    const sf_filter_table *table;
    sf_runs_cursor cursor;
    uint64_t least; /* that has not been given yet */
    size_t at, count;
    uint64_t chunk[CHUNK];
} stream;

typedef struct {
    const sf_runs_kernels *kernels;
    uint64_t universe;
    size_t count;
    stream streams[SF_UNION_MOST_TABLES];
} merger;

static size_t read_coarser(const merger *all, stream *one) {
    uint64_t fine[CHUNK / 2];
    size_t count = 0, read;
    while (!count && (read = all->kernels->read(one->table, &one->cursor, fine, SF_COUNT_OF(fine)))) {
        for (size_t i = 0; i < read; i++) {
            sf_cells coarse = sf_cells_overlapping(fine[i], sf_universe(one->table->shape), all->universe);
            for (one->least = sf_max(one->least, coarse.first); one->least < coarse.end; one->least++)
                one->chunk[count++] = one->least;
        }
    }
    return count;
}

static void refill(const merger *all, stream *one) {
    one->at = 0;
    if (sf_universe(one->table->shape) == all->universe)
        one->count = all->kernels->read(one->table, &one->cursor, one->chunk, CHUNK);
    else
        one->count = read_coarser(all, one);
    if (!one->count)
        one->chunk[one->count++] = UINT64_MAX;
}

static void start(merger *all, const sf_filter *filter, const sf_tables *tables, sf_filter_shape shape) {
    all->kernels = SF_KERNELS(sf_runs_kernels, filter->sketch.isa);
    all->universe = sf_universe(shape);
    all->count = 0;
    for (size_t i = 0; i < tables->count; i++) {
        if (!tables->items[i]->count)
            continue;
        all->streams[all->count] = (stream){.table = tables->items[i]};
        refill(all, &all->streams[all->count++]);
    }
}

static size_t next_chunk(merger *all, uint64_t *chunk) {
    for (size_t count = 0; count < CHUNK; count++) {
        uint64_t least = UINT64_MAX;
        for (stream *one = all->streams; one < all->streams + all->count; one++)
            least = sf_min(least, one->chunk[one->at]);
        if (least == UINT64_MAX)
            return count;
        chunk[count] = least;
        for (stream *one = all->streams; one < all->streams + all->count; one++) {
            one->at += one->chunk[one->at] == least;
            if (one->at == one->count)
                refill(all, one);
        }
    }
    return CHUNK;
}

uint64_t sf_union_count(const sf_filter *filter, const sf_tables *tables, sf_filter_shape shape) {
    merger all;
    start(&all, filter, tables, shape);
    uint64_t chunk[CHUNK], total = 0;
    for (size_t count; (count = next_chunk(&all, chunk));)
        total += count;
    return total;
}

static bool fill(const sf_filter *filter, const sf_tables *tables, sf_filter_table *built) {
    merger all;
    start(&all, filter, tables, built->shape);
    sf_runs_cursor cursor = {0};
    uint64_t chunk[CHUNK];
    for (size_t count; (count = next_chunk(&all, chunk));)
        if (!all.kernels->append(built, &cursor, chunk, count))
            return false;
    return true;
}

static sf_filter_shape doubled(sf_filter_shape shape) {
    return (sf_filter_shape){2 * shape.cells, shape.width - 1};
}

/* No fewer than there are, and exact whenever that decides whether the table must grow. */
static uint64_t count_at_most(const sf_filter *filter, const sf_tables *tables, sf_filter_shape shape) {
    uint64_t most = 0;
    for (size_t i = 0; i < tables->count; i++)
        most += tables->items[i]->count * (sf_universe(tables->items[i]->shape) == sf_universe(shape) ? 1 : 2);
    return most <= sf_runs_capacity(shape) ? most : sf_union_count(filter, tables, shape);
}

sf_status sf_union_build(const sf_filter *filter, const sf_tables *tables, sf_filter_shape shape,
                         sf_filter_table *built, sf_error *error) {
    // At width 0 every fingerprint has a slot of its own, so both loops end there.
    for (uint64_t count = count_at_most(filter, tables, shape); count > sf_runs_capacity(shape);)
        shape = doubled(shape);
    for (int retry = 0; retry < MOST_RETRIES; retry++, shape = doubled(shape)) {
        SF_TRY(sf_filter_table_create(filter, shape, built, error));
        if (fill(filter, tables, built))
            return SF_OK;
        sf_filter_table_free(built);
    }
    return sf_fail(error, "the keys' hashes crowd into one part of the filter; build it with another seed");
}
