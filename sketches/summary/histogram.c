/* A counter for each bin, and one for either side of them. A vector pass guesses each row's counter, and near an edge
 * the counter's range of keys confirms it, so rounding in the guess never misplaces a row.
 *
 * Merge: add the counters. A summary drops them if the other side has none, or other edges.
 *
 *   varint  bins
 *   u8      1 if logarithmic, + 2 x the precision of the edges, + 8 if a count has a fraction or passes 2^53
 *   ...     the lowest and the highest edge, each as a type and a value
 *   ...     the bins + 2 counts, as varints or else as f64 */
#include "sketches/summary/histogram.h"

#include "sketches/quantile/distribution.h"
#include "sketches/summary/kernels/sums.h"
#include "sketches/summary/summary.h"

#include <math.h>
#include <stdlib.h>

enum { LOGARITHMIC = 1, PRECISION = 2, REAL_COUNTS = 8 };

typedef struct {
    sf_sketch base;
    sf_edges edges;
    double *counts;
    /* Made at the first update: counter i takes the keys from starts[i] up to the next. The type has no values for
     * those past `reached`. */
    uint64_t *starts;
    size_t reached;
    double low, scale; /* the guess is (value - low) * scale + 1 */
    double margin;     /* the most by which it misses the start of a counter */
} counters;

static size_t counter_count(const sf_edges *edges) {
    return edges->bins + 2;
}

static sf_status init(sf_sketch *sketch, const sf_spec *spec, sf_error *error) {
    counters *self = (counters *)sketch;
    SF_TRY(sf_edges_check(&spec->edges, error));
    self->edges = spec->edges;
    self->counts = calloc(counter_count(&self->edges), sizeof *self->counts);
    return self->counts ? SF_OK : sf_out_of_memory(error);
}

static void release(sf_sketch *sketch) {
    free(((counters *)sketch)->counts);
    free(((counters *)sketch)->starts);
}

static size_t memory(const sf_sketch *sketch) {
    const counters *self = (const counters *)sketch;
    return counter_count(&self->edges) * (sizeof *self->counts + (self->starts ? sizeof *self->starts : 0));
}

static sf_status retype(sf_sketch *sketch, sf_type type, sf_error *error) {
    (void)type, (void)error;
    counters *self = (counters *)sketch;
    free(self->starts);
    self->starts = NULL;
    return SF_OK;
}

static sf_status find_starts(counters *self, sf_error *error) {
    const size_t bins = self->edges.bins;
    sf_value *list = reallocarray(NULL, bins + 1, sizeof *list);
    self->starts = list ? calloc(bins + 3, sizeof *self->starts) : NULL;
    if (!self->starts) {
        free(list);
        return sf_out_of_memory(error);
    }
    sf_edges_list(&self->edges, list);
    size_t i = 0;
    while (i <= bins && sf_first_key_from(self->base.type, list[i], i < bins, &self->starts[i + 1]))
        i++;
    self->reached = i;
    self->starts[i + 1] = 0; // One past the greatest key.
    free(list);

    const sf_type type = self->base.type;
    self->low = sf_value_to_double(self->edges.low);
    const double span = sf_value_to_double(self->edges.high) - self->low;
    self->scale = span > 0 ? (double)bins / span : 0;
    // The guess never falls as the value rises, except for a uint64, which it may take for signed.
    self->margin = type != SF_UINT64 && isnormal(self->scale) ? 0 : 1;
    for (i = 1; i <= self->reached; i++) {
        const double start = sf_value_to_double(sf_value_of_key(type, self->starts[i]));
        self->margin = fmax(self->margin, fabs((start - self->low) * self->scale + 1 - (double)i));
    }
    return SF_OK;
}

static size_t search(const counters *self, uint64_t key) {
    const uint64_t *start = self->starts;
    for (size_t left = self->reached + 1; left > 1; left -= left / 2)
        start += start[left / 2] <= key ? left / 2 : 0;
    return (size_t)(start - self->starts);
}

static inline void confirm(const counters *self, sf_type type, const sf_batch *batch, size_t first, int32_t *guesses) {
    const sf_bits *values = batch->values;
    const uint64_t *starts = self->starts;
    for (size_t i = first, count = batch->count; i < count; i++) {
        const uint64_t key = sf_key_of(type, values[i]);
        const size_t at = (size_t)guesses[i];
        if (__builtin_expect(key - starts[at] >= starts[at + 1] - starts[at], 0))
            guesses[i] = (int32_t)search(self, key);
    }
}

/* The next values and weights are fetched meanwhile. */
static inline void count_rows(double *counts, const sf_batch *batch, const double *weights, const int32_t *places) {
    enum { LINE = 8 };
    const size_t count = batch->count, ahead = sf_batch_ahead(batch);
    size_t i = 0;
    for (; i + LINE <= count; i += LINE) {
        __builtin_prefetch((const void *)((uintptr_t)batch->values + ahead + i * sizeof(sf_bits)), 0, 2);
        if (weights)
            __builtin_prefetch((const void *)((uintptr_t)(weights + i) + count * sizeof *weights), 0, 2);
#pragma GCC unroll 8
        for (size_t row = 0; row < LINE; row++)
            counts[places[i + row]] += weights ? weights[i + row] : 1;
    }
    for (; i < count; i++)
        counts[places[i]] += weights ? weights[i] : 1;
}

static sf_status update(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    counters *self = (counters *)sketch;
    if (!self->starts)
        SF_TRY(find_starts(self, error));
    double room[SF_BATCH_ROWS];
    int32_t places[SF_BATCH_ROWS];
    const double *weights = sf_batch_real_weights(batch, room);
    size_t sure = 0;
    if (self->edges.logarithmic) {
        for (; sure < batch->count; sure++)
            places[sure] = (int32_t)search(self, sf_key_of(batch->type, ((const sf_bits *)batch->values)[sure]));
    } else {
        sure = SF_KERNELS(sf_sum_kernels, batch->isa)
                   ->place(batch->type, batch->values, batch->count, self->low, self->scale, (int32_t)self->reached,
                           self->margin, places);
    }
    if (batch->type == SF_FLOAT64)
        confirm(self, SF_FLOAT64, batch, sure, places);
    else
        confirm(self, batch->type == SF_INT64 ? SF_INT64 : SF_UINT64, batch, sure, places);
    count_rows(self->counts, batch, weights, places);
    return SF_OK;
}

static sf_status merge(sf_sketch *sketch, sf_sketch *other, sf_error *error) {
    counters *self = (counters *)sketch;
    const counters *theirs = (const counters *)other;
    if (!sf_edges_equal(&self->edges, &theirs->edges))
        return sf_fail(error, "the histograms have different bins");
    for (size_t i = 0; i < counter_count(&self->edges); i++)
        self->counts[i] += theirs->counts[i];
    return SF_OK;
}

static sf_status encode(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    const counters *self = (const counters *)sketch;
    const sf_edges *edges = &self->edges;
    bool are_real = false;
    for (size_t i = 0; i < counter_count(edges); i++)
        are_real |= self->counts[i] > 0x1p53 || self->counts[i] != floor(self->counts[i]);
    sf_put_varint(out, edges->bins);
    sf_put_u8(out, (uint8_t)(edges->logarithmic * LOGARITHMIC + edges->precision * PRECISION + are_real * REAL_COUNTS));
    sf_put_u8(out, (uint8_t)edges->low.type);
    sf_put_value(out, edges->low);
    sf_put_u8(out, (uint8_t)edges->high.type);
    sf_put_value(out, edges->high);
    for (size_t i = 0; i < counter_count(edges); i++) {
        if (are_real)
            sf_put_f64(out, self->counts[i]);
        else
            sf_put_varint(out, (uint64_t)self->counts[i]);
    }
    return sf_buffer_status(out, error);
}

static sf_status decode(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    sf_spec spec = {.edges.bins = sf_get_count(in, 1)};
    const unsigned flags = sf_get_u8(in);
    spec.edges.logarithmic = flags & LOGARITHMIC;
    spec.edges.precision = flags % REAL_COUNTS / PRECISION;
    spec.edges.low = sf_get_value(in, sf_get_type(in));
    spec.edges.high = sf_get_value(in, sf_get_type(in));
    if (!sf_cursor_require(in, flags < 2 * REAL_COUNTS && spec.edges.precision <= SF_EDGES_TIMES &&
                                   sf_type_is_number(spec.edges.low.type) && sf_type_is_number(spec.edges.high.type) &&
                                   sf_edges_check(&spec.edges, error) == SF_OK))
        return SF_OK;
    SF_TRY(init(sketch, &spec, error));
    double *counts = ((counters *)sketch)->counts;
    for (size_t i = 0; i < counter_count(&spec.edges); i++) {
        counts[i] = flags & REAL_COUNTS ? sf_get_f64(in) : (double)sf_get_varint(in);
        sf_cursor_require(in, counts[i] >= 0);
    }
    return SF_OK;
}

const sf_algorithm sf_histogram = {
    .name = "histogram",
    .description = "exact counts in given bins",
    .id = 97,
    .version = 1,
    .family = SF_HISTOGRAM,
    .size = sizeof(counters),
    .init = init,
    .release = release,
    .update = update,
    .merge = merge,
    .encode = encode,
    .decode = decode,
    .retype = retype,
    .memory = memory,
};

const sf_edges *sf_summary_edges(const sf_summary *summary) {
    const counters *self = (const counters *)summary->sketches[SF_HISTOGRAM];
    return self ? &self->edges : NULL;
}

sf_status sf_summary_span_edges(sf_summary *summary, sf_edges *edges, sf_error *error) {
    sf_distribution of;
    SF_TRY(sf_distribution_open(summary, 0.5, &of, error));
    sf_value *values = reallocarray(NULL, of.stairs.count + 2, sizeof *values);
    if (values) {
        values[0] = of.min;
        for (size_t i = 0; i < of.stairs.count; i++)
            values[i + 1] = sf_step_value(&of, i);
        values[of.stairs.count + 1] = of.max;
        sf_edges_span(edges, values, of.stairs.count + 2);
    }
    free(of.stairs.steps);
    free(values);
    return values ? SF_OK : sf_out_of_memory(error);
}

/* A count is the difference of two ranks, so each may fail only half as often. */
static sf_status bin_by_ranks(sf_summary *summary, const sf_value *list, size_t bins, double confidence,
                              sf_estimate *counts, sf_error *error) {
    sf_distribution of;
    SF_TRY(sf_distribution_open(summary, confidence > 0 ? (1 + confidence) / 2 : confidence, &of, error));
    sf_rank below = sf_exact_rank(0);
    for (size_t i = 0; i <= bins + 1; i++) {
        const sf_rank next = i <= bins ? sf_weight_up_to(&of, list[i], i == bins) : sf_exact_rank(of.total);
        counts[i] = sf_weight_between(&of, below, next, 1 / sf_summary_weight_unit(summary));
        below = next;
    }
    free(of.stairs.steps);
    return SF_OK;
}

sf_status sf_summary_bin(sf_summary *summary, const sf_edges *edges, double confidence, sf_estimate *counts,
                         sf_error *error) {
    SF_TRY(sf_edges_check(edges, error));
    const counters *self = (const counters *)summary->sketches[SF_HISTOGRAM];
    if (self && sf_edges_equal(&self->edges, edges)) {
        for (size_t i = 0; i < counter_count(edges); i++)
            counts[i] = (sf_estimate){self->counts[i], self->counts[i], self->counts[i], true};
        return SF_OK;
    }
    sf_value *list = reallocarray(NULL, edges->bins + 1, sizeof *list);
    if (!list)
        return sf_out_of_memory(error);
    sf_edges_list(edges, list);
    const sf_status status = bin_by_ranks(summary, list, edges->bins, confidence, counts, error);
    free(list);
    return status;
}

sf_status sf_summary_histogram(sf_summary *summary, const sf_binning *binning, double confidence, sf_bin *answers,
                               sf_estimate outside[2], sf_error *error) {
    sf_edges edges = {binning->bins, binning->logarithmic, SF_EDGES_FLOAT64, sf_real(binning->low),
                      sf_real(binning->high)};
    if (!binning->has_range)
        SF_TRY(sf_summary_span_edges(summary, &edges, error));
    SF_TRY(sf_edges_check(&edges, error));
    sf_value *list = reallocarray(NULL, edges.bins + 1, sizeof *list);
    sf_estimate *counts = calloc(counter_count(&edges), sizeof *counts);
    const sf_status status =
        list && counts ? sf_summary_bin(summary, &edges, confidence, counts, error) : sf_out_of_memory(error);
    if (status == SF_OK) {
        sf_edges_list(&edges, list);
        for (size_t i = 0; i < edges.bins; i++)
            answers[i] = (sf_bin){sf_value_to_double(list[i]), sf_value_to_double(list[i + 1]), counts[i + 1]};
        outside[0] = counts[0];
        outside[1] = counts[edges.bins + 1];
    }
    free(list);
    free(counts);
    return status;
}
