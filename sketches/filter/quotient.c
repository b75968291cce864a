/* The quotient filter, and the cascade filter that is made of several (Bender and others, 2012).
 *
 * A quotient filter is an exact sorted set of fingerprints, each a hash scaled to the table's universe, so it gives no
 * false negative and its false-positive rate is the share of that universe which it holds. kernels/runs.h has the
 * table. A table that is 15/16 full doubles, with the same fingerprints. Two merge by one pass over both, in the
 * smaller universe. The map counts the repeats of a deletable filter, by fingerprint.
 *
 * A cascade is the same until its table outgrows the budget and goes to the spill. New keys then enter a small level
 * in memory. When that is full it is merged, with the levels below it, into the first that can hold them all; each is
 * four times the one above, and the table is the last. So the spill is only ever written in order. A probe looks in
 * every level, and encoding merges them into the table. */
#include "sketches/filter/union.h"

#include <stdlib.h>

enum { KEYS, DELETABLE, MEMORY };
enum { MOST_LEVELS = SF_UNION_MOST_TABLES - 1, FANOUT_BITS = 2, LEAST_CELLS = 2048, DEFAULT_BUDGET = 256 << 20 };
static const double design_load = 0.9;

typedef struct {
    sf_filter filter;
    sf_filter_table *levels; /* MOST_LEVELS of them, or NULL; the first is in memory, and any may be closed */
} cascade;

static const sf_runs_kernels *kernels(const sf_filter *filter) {
    return SF_KERNELS(sf_runs_kernels, filter->sketch.isa);
}

static size_t table_size(sf_filter_shape shape) {
    if (shape.width > SF_RUNS_MOST_WIDTH || shape.cells > UINT64_C(1) << (62 - shape.width))
        return 0;
    const uint64_t size = sf_runs_blocks(shape) * (SF_RUNS_HEAD_BYTES + 8 * shape.width) + sizeof(uint64_t);
    return size <= SF_FILTER_MOST_BYTES ? size : 0;
}

/* The open ones among the first `count` levels. */
static sf_tables levels_of(const sf_filter *filter, size_t count) {
    const sf_filter_table *levels = ((const cascade *)filter)->levels;
    sf_tables tables = {0};
    for (size_t i = 0; levels && i < count; i++)
        if (levels[i].bytes)
            tables.items[tables.count++] = &levels[i];
    return tables;
}

static sf_tables tables_of(const sf_filter *filter) {
    sf_tables tables = levels_of(filter, MOST_LEVELS);
    tables.items[tables.count++] = &filter->table;
    return tables;
}

static void close_levels(sf_filter *filter, size_t count) {
    sf_filter_table *levels = ((cascade *)filter)->levels;
    for (size_t i = 0; levels && i < count; i++)
        sf_filter_table_free(&levels[i]);
}

static void release(sf_sketch *sketch) {
    close_levels((sf_filter *)sketch, MOST_LEVELS);
    free(((cascade *)sketch)->levels);
    sf_filter_release(sketch);
}

static size_t memory(const sf_sketch *sketch) {
    const sf_filter_table *levels = ((const cascade *)sketch)->levels;
    return sf_filter_memory(sketch) + (levels ? MOST_LEVELS * sizeof *levels + levels[0].size : 0);
}

/* Replaces `table`, which may be one of `tables`, by their union. */
static sf_status rebuild(sf_filter *filter, const sf_tables *tables, sf_filter_shape shape, sf_filter_table *table,
                         sf_error *error) {
    sf_filter_table built;
    SF_TRY(sf_union_build(filter, tables, shape, &built, error));
    sf_filter_table_free(table);
    *table = built;
    return SF_OK;
}

static sf_status grow(sf_filter *filter, sf_error *error) {
    const sf_filter_shape shape = {2 * filter->table.shape.cells, filter->table.shape.width - 1};
    return rebuild(filter, &(sf_tables){{&filter->table}, 1}, shape, &filter->table, error);
}

static sf_status settle(sf_filter *filter, sf_error *error) {
    const sf_tables tables = tables_of(filter);
    if (tables.count > 1)
        SF_TRY(rebuild(filter, &tables, filter->table.shape, &filter->table, error));
    close_levels(filter, MOST_LEVELS);
    return SF_OK;
}

/* The largest shape of the same universe that keeps to the budget, as far as the slots can be halved. */
static sf_filter_shape top_shape(const sf_filter *filter) {
    sf_filter_shape shape = filter->table.shape;
    while (table_size(shape) > filter->budget && shape.cells % 2 == 0 && shape.cells > LEAST_CELLS &&
           shape.width < SF_RUNS_MOST_WIDTH)
        shape = (sf_filter_shape){shape.cells / 2, shape.width + 1};
    return shape;
}

/* Empties the level in memory into the first one below that can take all the levels down to it. */
static sf_status flush(sf_filter *filter, sf_error *error) {
    sf_filter_table *levels = ((cascade *)filter)->levels;
    sf_filter_shape shape = levels[0].shape;
    uint64_t count = levels[0].count;
    for (size_t level = 1; level < MOST_LEVELS && shape.cells << FANOUT_BITS < filter->table.shape.cells; level++) {
        shape = (sf_filter_shape){shape.cells << FANOUT_BITS, shape.width - FANOUT_BITS};
        count += levels[level].count;
        if (count <= sf_runs_capacity(shape)) {
            const sf_tables tables = levels_of(filter, level + 1);
            SF_TRY(rebuild(filter, &tables, shape, &levels[level], error));
            close_levels(filter, level);
            return SF_OK;
        }
    }
    return settle(filter, error);
}

/* Where new fingerprints go. */
static sf_status open_top(sf_filter *filter, sf_filter_table **top, sf_error *error) {
    cascade *self = (cascade *)filter;
    *top = &filter->table;
    if (!filter->table.home.map)
        return SF_OK;
    if (!self->levels && !(self->levels = calloc(MOST_LEVELS, sizeof *self->levels)))
        return sf_out_of_memory(error);
    *top = &self->levels[0];
    return self->levels[0].bytes ? SF_OK : sf_filter_table_create(filter, top_shape(filter), *top, error);
}

/* Fingerprints that come in order go `straight` to the table: in a smaller level they would pile up. */
static sf_status store(sf_filter *filter, const uint64_t *fingerprints, size_t count, bool straight, sf_error *error) {
    for (size_t done = 0; done < count;) {
        sf_filter_table *table = &filter->table;
        if (!straight)
            SF_TRY(open_top(filter, &table, error));
        const uint64_t capacity = sf_runs_capacity(table->shape);
        const size_t offered = sf_min(count - done, capacity - sf_min(capacity, table->count) + 1);
        const size_t taken = kernels(filter)->insert(table, fingerprints + done, offered);
        done += taken;
        if (taken < offered || table->count > capacity)
            SF_TRY(table == &filter->table ? grow(filter, error) : flush(filter, error));
    }
    return SF_OK;
}

static void find(const sf_filter *filter, const uint64_t *fingerprints, size_t count, uint8_t *passed) {
    const sf_tables tables = tables_of(filter);
    memset(passed, 0, count);
    for (size_t i = 0; i < tables.count; i++)
        if (tables.items[i]->count)
            kernels(filter)->find(tables.items[i], fingerprints, count, passed);
}

static bool holds(const sf_filter *filter, uint64_t fingerprint) {
    uint8_t found;
    find(filter, &fingerprint, 1, &found);
    return found;
}

static void take_fingerprints(const sf_filter *filter, const uint64_t *hashes, size_t count, uint64_t *fingerprints) {
    const uint64_t universe = sf_universe(filter->table.shape);
    for (size_t i = 0; i < count; i++)
        fingerprints[i] = sf_scale(hashes[i], universe);
}

static sf_status insert(sf_filter *filter, sf_filter_keys keys, sf_error *error) {
    uint64_t fingerprints[SF_BATCH_ROWS];
    take_fingerprints(filter, keys.hashes, keys.count, fingerprints);
    if (!filter->deletable)
        return store(filter, fingerprints, keys.count, false, error);
    for (size_t i = 0; i < keys.count; i++) {
        const bool is_new = !holds(filter, fingerprints[i]);
        SF_TRY(store(filter, &fingerprints[i], is_new, false, error));
        SF_TRY(sf_word_map_add(&filter->map, fingerprints[i], sf_filter_extra(keys, i) - is_new, error));
    }
    return SF_OK;
}

static void probe(const sf_filter *filter, sf_filter_keys keys, uint8_t *passed) {
    uint64_t fingerprints[SF_BATCH_ROWS];
    take_fingerprints(filter, keys.hashes, keys.count, fingerprints);
    find(filter, fingerprints, keys.count, passed);
}

static bool remove_key(sf_filter *filter, uint64_t hash, uint64_t copies) {
    uint64_t fingerprint;
    take_fingerprints(filter, &hash, 1, &fingerprint);
    if (!holds(filter, fingerprint) || copies - 1 > sf_word_map_get(&filter->map, fingerprint))
        return false;
    if (sf_word_map_take(&filter->map, fingerprint, copies) < copies) {
        const sf_tables tables = tables_of(filter);
        for (size_t i = 0; i < tables.count; i++)
            kernels(filter)->remove((sf_filter_table *)tables.items[i], fingerprint);
    }
    return true;
}

/* A fingerprint that both hold is one more repeat. */
static sf_status add_repeats(sf_filter *filter, const sf_filter *other, sf_error *error) {
    uint64_t fingerprints[SF_BATCH_ROWS];
    uint8_t shared[SF_BATCH_ROWS];
    sf_runs_cursor cursor = {0};
    for (size_t count; (count = kernels(filter)->read(&other->table, &cursor, fingerprints, SF_BATCH_ROWS));) {
        find(filter, fingerprints, count, shared);
        for (size_t i = 0; i < count; i++)
            SF_TRY(sf_word_map_add(&filter->map, fingerprints[i], shared[i], error));
    }
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(&other->map, pair));)
        SF_TRY(sf_word_map_add(&filter->map, pair->key, pair->value, error));
    return SF_OK;
}

static sf_status unite(sf_filter *filter, const sf_filter *other, sf_error *error) {
    const sf_filter_shape ours = filter->table.shape, theirs = other->table.shape;
    const bool alike = sf_universe(ours) == sf_universe(theirs);
    if (filter->deletable)
        SF_TRY(alike ? add_repeats(filter, other, error) : sf_filter_refuse_sizes(filter, error));
    const bool keeps_shape = alike ? ours.cells >= theirs.cells : sf_universe(ours) < sf_universe(theirs);
    const sf_tables tables = {{&filter->table, &other->table}, 2};
    SF_TRY(rebuild(filter, &tables, keeps_shape ? ours : theirs, &filter->table, error));
    return alike ? SF_OK : sf_filter_check_useful(filter, error);
}

/* A slice is the rising fingerprints from the quotient in which its share of the universe starts, as varint gaps. */
static void put_slice(const sf_filter *filter, sf_filter_slice slice, sf_buffer *out) {
    const sf_filter_table *table = &filter->table;
    const sf_cells share = sf_cells_of_slice(slice, sf_universe(table->shape));
    sf_runs_cursor cursor = kernels(filter)->seek(table, share.first >> table->shape.width);
    uint64_t fingerprints[SF_BATCH_ROWS], last = 0;
    for (size_t count;
         last < share.end && (count = kernels(filter)->read(table, &cursor, fingerprints, SF_BATCH_ROWS));)
        for (size_t i = 0; i < count && last < share.end; last = fingerprints[i++])
            sf_put_varint(out, fingerprints[i] - last);
}

static sf_status absorb_slice(sf_filter *filter, sf_filter_slice slice, sf_cursor *in, sf_error *error) {
    (void)slice;
    uint64_t fingerprints[SF_BATCH_ROWS], last = 0;
    while (sf_cursor_left(in)) {
        size_t count = 0;
        while (count < SF_BATCH_ROWS && sf_cursor_left(in))
            fingerprints[count++] = last += sf_get_varint(in);
        if (sf_cursor_require(in, last < sf_universe(filter->table.shape)))
            SF_TRY(store(filter, fingerprints, count, true, error));
    }
    return sf_cursor_status(in, error);
}

static sf_filter_rates rates(const sf_filter *filter) {
    const sf_tables tables = tables_of(filter);
    const uint64_t held = tables.count > 1 ? sf_union_count(filter, &tables, filter->table.shape) : filter->table.count;
    return (sf_filter_rates){.false_positives = (double)held / (double)sf_universe(filter->table.shape)};
}

static bool check(const sf_filter *filter) {
    if (!kernels(filter)->check(&filter->table))
        return false;
    for (const sf_pair *pair = NULL; (pair = sf_word_map_next(&filter->map, pair));)
        if (!filter->deletable || pair->key >= sf_universe(filter->table.shape) || !holds(filter, pair->key))
            return false;
    return true;
}

/* Keeps eight significant bits, so that a cascade can halve it for its levels. */
static uint64_t whole_cells(double least) {
    const uint64_t cells = sf_cells_at_least(fmax(least, LEAST_CELLS));
    const uint64_t unit = UINT64_C(1) << (56 - __builtin_clzll(cells));
    return sf_divide_up(cells, unit) * unit;
}

static sf_status design(sf_filter *filter, const sf_spec *spec, uint64_t keys, sf_error *error) {
    (void)error;
    filter->deletable = spec->options[DELETABLE] != 0;
    if (!keys)
        return SF_OK;
    const double universe = (double)keys / sf_rate_with_margin(spec), least = (double)keys / design_load;
    const unsigned width = (unsigned)fmax(1, ceil(log2(universe / fmax(least, LEAST_CELLS))));
    // A remainder bit less may be worth the emptier slots that it takes.
    const sf_filter_shape full = {whole_cells(least), width};
    const sf_filter_shape loose = {whole_cells(fmax(least, ldexp(universe, 1 - (int)width))), width - 1};
    filter->table.shape = table_size(loose) && table_size(loose) < table_size(full) ? loose : full;
    return SF_OK;
}

static sf_status design_cascade(sf_filter *filter, const sf_spec *spec, uint64_t keys, sf_error *error) {
    filter->budget = spec->options[MEMORY] ? (uint64_t)spec->options[MEMORY] : DEFAULT_BUDGET;
    return design(filter, spec, keys, error);
}

#define RUN_QUERIES                                                                                             \
    .table_size = table_size, .insert = insert, .probe = probe, .unite = unite, .rates = rates, .check = check, \
    .remove = remove_key, .put_slice = put_slice, .absorb_slice = absorb_slice
#define RUN_SETTINGS .min_error = 1e-9, .size = sizeof(cascade), .release = release, .memory = memory

static const struct sf_filter_queries single = {.design = design, RUN_QUERIES};
static const struct sf_filter_queries layered = {.design = design_cascade, .settle = settle, RUN_QUERIES};

const sf_algorithm sf_quotient = {
    .name = "quotient",
    .description = "sorted fingerprints; grows, merges at any size, and can delete",
    .id = 68,
    .order_free = true,
    .options = {SF_FILTER_KEYS_OPTION, SF_FILTER_DELETABLE_OPTION},
    .filter = &single,
    RUN_SETTINGS,
    SF_FILTER_FRAME,
};

const sf_algorithm sf_cascade = {
    .name = "cascade",
    .description = "quotient filters that spill to disk beyond a memory budget",
    .id = 69,
    .options = {SF_FILTER_KEYS_OPTION,
                SF_FILTER_DELETABLE_OPTION,
                {"memory", "bytes that it may keep in memory (256 MiB)", 16384, SF_FILTER_MOST_BYTES, true}},
    .filter = &layered,
    RUN_SETTINGS,
    SF_FILTER_FRAME,
};
