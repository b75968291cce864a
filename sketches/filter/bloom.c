/* Two Bloom filters, in which a key sets some bits and a probe tests them.
 *
 * bloom (Bloom, 1970): the cells are bits and the width is the number of hashes, k. With a share s of the bits set,
 * the false-positive rate is s^k.
 *
 * blocked-bloom (Putze, Sanders and Singler, 2007, in the split form that Parquet uses): the cells are blocks of eight
 * 32-bit words and the width is 0. A key sets one bit in each word of one block, which takes one memory access and a
 * few vector instructions. The rate is the mean, over the blocks, of the product of their words' shares of set bits.
 *
 * Neither gives a false negative. Equal sizes merge by OR. Otherwise each cell of the smaller table is ORed into
 * every cell of the larger one that its keys could have reached, which gives a lower rate than the other way round.
 * Of two numbers of hashes the smaller stays. The table is the cells in order, low bits first. */
#include "sketches/filter/kernels/bits.h"
#include "sketches/kernels/ones.h"

enum { KEYS, BYTES, HASHES };
enum { MOST_HASHES = 64 };

static const sf_bits_kernels *kernels(const sf_filter *filter) {
    return SF_KERNELS(sf_bits_kernels, filter->sketch.isa);
}

static bool has_blocks(const sf_filter_table *table) {
    return table->shape.width == 0;
}

static bool holds_only_bits(const sf_filter *filter) {
    return !filter->map.count && !filter->table.count;
}

static void spread(const sf_filter *filter, const sf_filter_table *small, sf_filter_table *large) {
    for (uint64_t cell = 0; cell < small->shape.cells; cell++) {
        if (!has_blocks(small) && !(small->bytes[cell / 8] >> cell % 8 & 1))
            continue;
        sf_cells reached = sf_cells_overlapping(cell, small->shape.cells, large->shape.cells);
        for (uint64_t to = reached.first; to < reached.end; to++) {
            if (has_blocks(small))
                kernels(filter)->unite(large->bytes + to * SF_BLOCK_BYTES, small->bytes + cell * SF_BLOCK_BYTES,
                                       SF_BLOCK_BYTES);
            else
                large->bytes[to / 8] |= (uint8_t)(1 << to % 8);
        }
    }
}

static sf_status unite(sf_filter *filter, const sf_filter *other, sf_error *error) {
    sf_filter_table *table = &filter->table;
    const unsigned width = (unsigned)sf_min(table->shape.width, other->table.shape.width);
    const bool alike = table->size == other->table.size;
    if (alike) {
        kernels(filter)->unite(table->bytes, other->table.bytes, table->size);
    } else if (table->size > other->table.size) {
        spread(filter, &other->table, table);
    } else {
        sf_filter_table large;
        SF_TRY(sf_filter_table_copy(filter, &other->table, &large, error));
        spread(filter, table, &large);
        sf_filter_table_free(table);
        *table = large;
    }
    table->shape.width = width;
    return alike ? SF_OK : sf_filter_check_useful(filter, error);
}

static void put_slice(const sf_filter *filter, sf_filter_slice slice, sf_buffer *out) {
    sf_cells bytes = sf_cells_of_slice(slice, filter->table.size);
    sf_put_bytes(out, filter->table.bytes + bytes.first, bytes.end - bytes.first);
}

static sf_status absorb_slice(sf_filter *filter, sf_filter_slice slice, sf_cursor *in, sf_error *error) {
    sf_cells bytes = sf_cells_of_slice(slice, filter->table.size);
    const uint8_t *theirs = sf_get_bytes(in, bytes.end - bytes.first);
    if (theirs)
        kernels(filter)->unite(filter->table.bytes + bytes.first, theirs, bytes.end - bytes.first);
    return sf_cursor_status(in, error);
}

/* The plain filter. */

static unsigned whole_hashes(double hashes) {
    return (unsigned)fmax(1, fmin(MOST_HASHES, round(hashes)));
}

static sf_status design_bits(sf_filter *filter, const sf_spec *spec, uint64_t keys, sf_error *error) {
    (void)error;
    const double rate = sf_rate_with_margin(spec);
    double bits = 8 * spec->options[BYTES], hashes = spec->options[HASHES];
    if (!hashes)
        hashes = whole_hashes(bits && keys ? bits / (double)keys * M_LN2 : floor(-log2(rate)));
    if (!bits && keys)
        bits = fmax(8 * SF_FILTER_LEAST_BYTES, -hashes * sf_keys_with_margin(keys) / log1p(-pow(rate, 1 / hashes)));
    if (bits)
        filter->table.shape = (sf_filter_shape){8 * sf_cells_at_least(bits / 8), (unsigned)hashes};
    return SF_OK;
}

static size_t size_of_bits(sf_filter_shape shape) {
    bool possible = shape.cells % 8 == 0 && shape.cells / 8 <= SF_FILTER_MOST_BYTES && shape.width;
    return possible ? shape.cells / 8 : 0;
}

static sf_status insert_bits(sf_filter *filter, sf_filter_keys keys, sf_error *error) {
    (void)error;
    kernels(filter)->insert_bits(&filter->table, keys.hashes, keys.count);
    return SF_OK;
}

static void probe_bits(const sf_filter *filter, sf_filter_keys keys, uint8_t *passed) {
    kernels(filter)->probe_bits(&filter->table, keys.hashes, keys.count, passed);
}

static sf_filter_rates rates_of_bits(const sf_filter *filter) {
    const sf_filter_table *table = &filter->table;
    const uint64_t ones = SF_KERNELS(sf_ones_kernels, filter->sketch.isa)->count(table->bytes, table->size);
    return (sf_filter_rates){.false_positives = pow((double)ones / (double)table->shape.cells, table->shape.width)};
}

static const struct sf_filter_queries bits = {
    .design = design_bits,
    .table_size = size_of_bits,
    .insert = insert_bits,
    .probe = probe_bits,
    .unite = unite,
    .rates = rates_of_bits,
    .check = holds_only_bits,
    .put_slice = put_slice,
    .absorb_slice = absorb_slice,
};

const sf_algorithm sf_bloom = {
    .name = "bloom",
    .description = "the classic filter, with any size and number of hashes",
    .id = 65,
    .order_free = true,
    .min_error = 1e-9,
    .options = {SF_FILTER_KEYS_OPTION, SF_FILTER_BYTES_OPTION, {"hashes", "bits set by a key", 1, MOST_HASHES, true}},
    .filter = &bits,
    SF_FILTER_STATE,
    SF_FILTER_FRAME,
};

/* The blocked filter. */

/* The mean rate plus four standard deviations of it. The keys in a block follow Poisson's law. */
static double likely_worst_rate(double keys, double blocks) {
    const double load = keys / blocks;
    double chance = exp(-load), clear = 1, mean = 0, square = 0;
    for (int held = 1; held < 3 * load + 40; held++) {
        chance *= load / held;
        clear *= 31.0 / 32;
        double two = (1 - clear) * (1 - clear), rate = two * two * two * two;
        mean += chance * rate;
        square += chance * rate * rate;
    }
    return mean + 4 * sqrt(square / blocks);
}

static double blocks_for(double keys, double rate) {
    enum { MOST_LOAD = 128, STEPS = 16 };
    double few = keys / MOST_LOAD, enough = keys;
    for (int step = 0; step < STEPS; step++) {
        double middle = sqrt(few * enough);
        *(likely_worst_rate(keys, middle) > rate ? &few : &enough) = middle;
    }
    return enough;
}

static sf_status design_blocks(sf_filter *filter, const sf_spec *spec, uint64_t keys, sf_error *error) {
    (void)error;
    double bytes = spec->options[BYTES];
    if (!bytes && keys)
        bytes = fmax(SF_FILTER_LEAST_BYTES, SF_BLOCK_BYTES * blocks_for((double)keys, sf_rate_with_margin(spec)));
    filter->table.shape.cells = sf_cells_at_least(bytes / SF_BLOCK_BYTES);
    return SF_OK;
}

static size_t size_of_blocks(sf_filter_shape shape) {
    return shape.cells <= SF_FILTER_MOST_BYTES / SF_BLOCK_BYTES && !shape.width ? shape.cells * SF_BLOCK_BYTES : 0;
}

static sf_status insert_blocks(sf_filter *filter, sf_filter_keys keys, sf_error *error) {
    (void)error;
    kernels(filter)->insert_blocks(&filter->table, keys.hashes, keys.count);
    return SF_OK;
}

static void probe_blocks(const sf_filter *filter, sf_filter_keys keys, uint8_t *passed) {
    kernels(filter)->probe_blocks(&filter->table, keys.hashes, keys.count, passed);
}

static sf_filter_rates rates_of_blocks(const sf_filter *filter) {
    return (sf_filter_rates){.false_positives = kernels(filter)->rate_of_blocks(&filter->table)};
}

static const struct sf_filter_queries blocks = {
    .design = design_blocks,
    .table_size = size_of_blocks,
    .insert = insert_blocks,
    .probe = probe_blocks,
    .unite = unite,
    .rates = rates_of_blocks,
    .check = holds_only_bits,
    .put_slice = put_slice,
    .absorb_slice = absorb_slice,
};

const sf_algorithm sf_blocked_bloom = {
    .name = "blocked-bloom",
    .description = "the fastest filter: one memory access a key",
    .id = 64,
    .order_free = true,
    .min_error = 1e-6,
    .options = {SF_FILTER_KEYS_OPTION, SF_FILTER_BYTES_OPTION},
    .filter = &blocks,
    SF_FILTER_STATE,
    SF_FILTER_FRAME,
};
