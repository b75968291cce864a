/* Counts of any value: Cormode and Muthukrishnan, "An improved data stream summary: the count-min sketch and its
 * applications" (2005).
 *
 * A value adds its weight to one cell in each of five rows, and its estimate is the least of them. Until there are more
 * than 256 different hashes they are simply listed, which is small and exact.
 *
 * Guarantee: it never undercounts. With e / E columns or more, it overcounts by more than a share E of the total with
 * probability below e^-5, which is 0.7%.
 *
 * Merge: add the cells. Widths differ by powers of two, so a wider sketch folds onto a narrower one.
 *
 *   u8      scale: a row has 17 x 2^scale columns
 *   u8      bytes in a cell, or 0 for a list
 *   list    varint length; then, by rising hash, each hash as a u64 and its count as a varint
 *   cells   row by row
 */
#include "sketches/base/numbers.h"
#include "sketches/frequency/kernels/count_min_rows.h"
#include "sketches/frequency/queries.h"
#include "sketches/frequency/tally.h"
#include "sketches/hash.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = SF_COUNT_MIN_ROWS, LONGEST_LIST = 256, LARGEST_SCALE = 18 };

typedef struct {
    sf_sketch base;
    unsigned scale;
    uint64_t total;
    uint64_t *cells; /* NULL while the list serves */
    sf_tally list;
} count_min;

static size_t cell_count(unsigned scale) {
    return ROWS * sf_count_min_width(scale);
}

static sf_status init(sf_sketch *base, const sf_spec *spec, sf_error *error) {
    (void)error;
    count_min *sketch = (count_min *)base;
    while ((double)sf_count_min_width(sketch->scale) * spec->error < M_E)
        sketch->scale++;
    return SF_OK;
}

static void release(sf_sketch *base) {
    count_min *sketch = (count_min *)base;
    free(sketch->cells);
    sf_tally_free(&sketch->list);
}

static size_t memory(const sf_sketch *base) {
    const count_min *sketch = (const count_min *)base;
    return sketch->cells ? cell_count(sketch->scale) * sizeof *sketch->cells : sf_tally_memory(&sketch->list);
}

static uint64_t *cell_of(const count_min *sketch, uint64_t hash, int row) {
    return &sketch->cells[row * sf_count_min_width(sketch->scale) + sf_count_min_column(hash, row, sketch->scale)];
}

static bool make_cells(count_min *sketch) {
    if (!sketch->cells)
        sketch->cells = calloc(cell_count(sketch->scale), sizeof *sketch->cells);
    if (!sketch->cells)
        return false;
    for (size_t i = 0; i < sketch->list.length; i++)
        for (int row = 0; row < ROWS; row++)
            *cell_of(sketch, sketch->list.counters[i].word, row) += sketch->list.counters[i].count;
    sf_tally_free(&sketch->list);
    return true;
}

static bool add(count_min *sketch, const uint64_t *hashes, const uint64_t *weights, size_t count) {
    size_t done = 0;
    if (!sketch->cells) {
        const sf_tally_rows rows = {.words = hashes, .weights = weights, .count = count};
        if (!sf_tally_add(&sketch->list, &rows, &done, LONGEST_LIST, 0) || (done < count && !make_cells(sketch)))
            return false;
    }
    if (done < count)
        SF_KERNELS(sf_count_min_kernels, sketch->base.isa)
            ->add(sketch->cells, sketch->scale, hashes + done, weights ? weights + done : NULL, count - done);
    return true;
}

static sf_status update(sf_sketch *base, sf_batch *batch, sf_error *error) {
    count_min *sketch = (count_min *)base;
    sketch->total += batch->weight;
    return add(sketch, sf_batch_hashes(batch), batch->weights, batch->count) ? SF_OK : sf_out_of_memory(error);
}

static void add_cells(uint64_t *cells, unsigned scale, const count_min *from) {
    for (size_t i = 0; i < cell_count(from->scale); i++)
        cells[i >> (from->scale - scale)] += from->cells[i];
}

static bool narrow(count_min *sketch, unsigned scale) {
    if (sketch->cells && scale < sketch->scale) {
        uint64_t *cells = calloc(cell_count(scale), sizeof *cells);
        if (!cells)
            return false;
        add_cells(cells, scale, sketch);
        free(sketch->cells);
        sketch->cells = cells;
    }
    sketch->scale = scale;
    return true;
}

static double error_of(const sf_sketch *base) {
    return M_E / (double)sf_count_min_width(((const count_min *)base)->scale);
}

static sf_status merge(sf_sketch *base, sf_sketch *other_base, sf_error *error) {
    count_min *sketch = (count_min *)base;
    const count_min *other = (const count_min *)other_base;
    if (!other->total)
        return SF_OK;
    if (!narrow(sketch, sketch->total ? (unsigned)sf_min(sketch->scale, other->scale) : other->scale) ||
        (other->cells && !make_cells(sketch)))
        return sf_out_of_memory(error);
    sketch->total += other->total;
    if (other->cells)
        add_cells(sketch->cells, sketch->scale, other);
    for (size_t i = 0; i < other->list.length; i++)
        if (!add(sketch, &other->list.counters[i].word, &other->list.counters[i].count, 1))
            return sf_out_of_memory(error);
    return SF_OK;
}

/* Rounding a row's running sum leaves every row with the same total. */
static sf_status rescale(sf_sketch *base, int shift, sf_error *error) {
    (void)error;
    count_min *sketch = (count_min *)base;
    sketch->total = sketch->cells ? sf_shifted_up(sketch->total, shift) : 0;
    for (sf_counter *at = sketch->list.counters; at < sketch->list.counters + sketch->list.length; at++)
        sketch->total += at->count = sf_shifted_up(at->count, shift);
    const size_t width = sf_count_min_width(sketch->scale);
    for (size_t row = 0; sketch->cells && row < ROWS; row++) {
        uint64_t sum = 0;
        for (uint64_t *cell = sketch->cells + row * width, left = width; left; left--, cell++) {
            const uint64_t before = sf_shifted_up(sum, shift);
            sum += *cell;
            *cell = sf_shifted_up(sum, shift) - before;
        }
    }
    return SF_OK;
}

static int by_word(const void *a, const void *b) {
    return SF_COMPARE(((const sf_counter *)a)->word, ((const sf_counter *)b)->word);
}

static void put_list(sf_tally *list, sf_buffer *out) {
    if (list->length > 1) {
        qsort(list->counters, list->length, sizeof *list->counters, by_word);
        sf_tally_reindex(list);
    }
    sf_put_u8(out, 0);
    sf_put_varint(out, list->length);
    for (size_t i = 0; i < list->length; i++) {
        sf_put_u64(out, list->counters[i].word);
        sf_put_varint(out, list->counters[i].count);
    }
}

static void put_cells(const count_min *sketch, sf_buffer *out) {
    uint64_t bits = 1;
    for (size_t i = 0; i < cell_count(sketch->scale); i++)
        bits |= sketch->cells[i];
    const size_t cell_bytes = 8 - (size_t)__builtin_clzll(bits) / 8;
    sf_put_u8(out, (uint8_t)cell_bytes);
    for (size_t i = 0; i < cell_count(sketch->scale); i++)
        sf_put_bytes(out, &sketch->cells[i], cell_bytes);
}

static sf_status encode(sf_sketch *base, sf_buffer *out, sf_error *error) {
    count_min *sketch = (count_min *)base;
    sf_put_u8(out, (uint8_t)sketch->scale);
    if (sketch->cells)
        put_cells(sketch, out);
    else
        put_list(&sketch->list, out);
    return sf_buffer_status(out, error);
}

static sf_status get_list(count_min *sketch, sf_cursor *in, sf_error *error) {
    const size_t length = sf_get_count(in, sizeof(uint64_t) + 1);
    sf_cursor_require(in, length <= LONGEST_LIST);
    for (size_t i = 0; i < length; i++) {
        const uint64_t hash = sf_get_u64(in), count = sf_get_varint(in);
        if (!sf_cursor_require(in, count && !__builtin_add_overflow(sketch->total, count, &sketch->total) &&
                                       (!i || hash > sketch->list.counters[i - 1].word)))
            break;
        if (!add(sketch, &hash, &count, 1))
            return sf_out_of_memory(error);
    }
    return SF_OK;
}

/* Every row sums to the total. */
static sf_status get_cells(count_min *sketch, size_t cell_bytes, sf_cursor *in, sf_error *error) {
    const uint8_t *bytes = sf_get_bytes(in, cell_count(sketch->scale) * cell_bytes);
    SF_TRY(sf_cursor_status(in, error));
    if (!make_cells(sketch))
        return sf_out_of_memory(error);
    uint64_t *cell = sketch->cells;
    for (int row = 0; row < ROWS; row++) {
        sf_uint128 sum = 0;
        for (size_t left = sf_count_min_width(sketch->scale); left; left--, bytes += cell_bytes, cell++) {
            memcpy(cell, bytes, cell_bytes);
            sum += *cell;
        }
        sketch->total = row ? sketch->total : (uint64_t)sum;
        sf_cursor_require(in, sum && sum == sketch->total);
    }
    return SF_OK;
}

static sf_status decode(sf_sketch *base, sf_cursor *in, sf_error *error) {
    count_min *sketch = (count_min *)base;
    const unsigned scale = sf_get_u8(in), cell_bytes = sf_get_u8(in);
    if (!sf_cursor_require(in, scale <= LARGEST_SCALE && cell_bytes <= sizeof(uint64_t)))
        return SF_OK;
    sketch->scale = scale;
    return cell_bytes ? get_cells(sketch, cell_bytes, in, error) : get_list(sketch, in, error);
}

static sf_count count(sf_sketch *base, sf_value value, double confidence) {
    const count_min *sketch = (const count_min *)base;
    const uint64_t hash = sf_hash_value(base->hashing, value);
    if (!sketch->cells) {
        const sf_counter *counter = sf_tally_find(&sketch->list, hash, (sf_text){0});
        const uint64_t listed = counter ? counter->count : 0;
        return (sf_count){value, listed, listed, listed};
    }
    uint64_t least = UINT64_MAX;
    for (int row = 0; row < ROWS; row++)
        least = sf_min(least, *cell_of(sketch, hash, row));
    // By Markov's inequality, some row holds at most this share of the other values' weight. That weight is what lies
    // outside the cell plus the overcount itself.
    const double share = pow(1 - confidence, -1.0 / ROWS) / (double)sf_count_min_width(sketch->scale);
    const double overcount = share < 1 ? share / (1 - share) * (double)(sketch->total - least) : INFINITY;
    return (sf_count){value, least, overcount < (double)least ? least - sf_min((uint64_t)overcount, least) : 0, least};
}

static const struct sf_frequency_queries queries = {.count = count};

const sf_algorithm sf_count_min_algorithm = {
    .name = "count-min",
    .description = "How often any value occurs; never undercounts",
    .id = 17,
    .version = 1,
    .family = SF_COUNTS,
    .order_free = true,
    .default_error = 0.01,
    .min_error = 1e-6,
    .max_error = 0.5,
    .size = sizeof(count_min),
    .init = init,
    .release = release,
    .update = update,
    .merge = merge,
    .error = error_of,
    .encode = encode,
    .decode = decode,
    .rescale = rescale,
    .memory = memory,
    .frequency = &queries,
};
