/* Moments: Chan, Golub and LeVeque, "Algorithms for Computing the Sample Variance", 1983.
 *
 * A batch is summed as its differences from one of its own values, so that 1e9 plus noise keeps its noise and whole
 * numbers sum exactly. The running totals have twice a double's digits, so their rounding does not grow with the rows.
 *
 * Merge: add the weights, the sums and the squared deviations, and to those what the distance between the means adds.
 *
 *   f64  the total weight and the weighted sum, each as its high and its low part
 *   f64  the weighted sum of squared deviations from the mean */
#include "sketches/summary/moments.h"

#include "sketches/base/numbers.h"
#include "sketches/summary/kernels/sums.h"
#include "sketches/summary/summary.h"

#include <math.h>

/* The number high + low, where `low` is what rounding took from `high`. */
typedef struct {
    double high, low;
} wide;

typedef struct {
    wide weight, sum;
    double squares;
} moments;

typedef struct {
    sf_sketch base;
    moments of;
} moments_sketch;

static wide exact_sum(double a, double b) {
    const double high = a + b, from_b = high - a;
    return (wide){high, isfinite(high) ? (a - (high - from_b)) + (b - from_b) : 0};
}

static wide add(wide a, wide b) {
    const wide sum = exact_sum(a.high, b.high);
    return exact_sum(sum.high, sum.low + (a.low + b.low));
}

static wide multiply(wide a, double b) {
    const double high = a.high * b;
    return (wide){high, isfinite(high) ? fma(a.high, b, -high) + a.low * b : 0};
}

static wide mean_of(const moments *of) {
    const double high = of->sum.high / of->weight.high;
    return exact_sum(high, isfinite(high) ? add(of->sum, multiply(of->weight, -high)).high / of->weight.high : 0);
}

static void pool(moments *into, const moments *more) {
    if (into->weight.high == 0 || more->weight.high == 0) {
        *into = into->weight.high == 0 ? *more : *into;
        return;
    }
    const double apart = add(mean_of(into), multiply(mean_of(more), -1)).high;
    const wide weight = add(into->weight, more->weight);
    const double lighter = fmin(into->weight.high, more->weight.high);
    const double heavier_share = fmax(into->weight.high, more->weight.high) / weight.high;
    *into = (moments){weight, add(into->sum, more->sum),
                      into->squares + more->squares + apart * apart * lighter * heavier_share};
}

static wide widened(sf_value number) {
    if (number.type == SF_FLOAT64)
        return (wide){number.float64, 0};
    const uint64_t low = number.uint64 & UINT32_MAX;
    return exact_sum(sf_value_to_double(sf_number(number.type, number.uint64 - low)), (double)low);
}

/* A value that carries much of the weight lies within a few deviations of the mean, so little cancels. */
static uint64_t typical_key(sf_type type, const sf_bits *values, const double *weights, size_t count) {
    if (weights) {
        size_t heaviest = 0;
        for (size_t i = 1; i < count; i++)
            if (__builtin_expect(weights[i] > weights[heaviest], 0))
                heaviest = i;
        return sf_key_of(type, values[heaviest]);
    }
    const uint64_t a = sf_key_of(type, values[0]), b = sf_key_of(type, values[count / 2]);
    return sf_max(sf_min(a, b), sf_min(sf_max(a, b), sf_key_of(type, values[count - 1])));
}

static moments moments_of(const sf_batch *batch, const double *weights) {
    const bool spans_all_integers = batch->type != SF_FLOAT64 && batch->max_key - batch->min_key >= SF_SIGN_BIT;
    sf_value pivot = sf_value_of_key(
        batch->type, spans_all_integers ? SF_SIGN_BIT : typical_key(batch->type, batch->values, weights, batch->count));
    if (pivot.type == SF_FLOAT64 && isinf(pivot.float64))
        pivot.float64 = 0;
    const sf_power_sums sums =
        SF_KERNELS(sf_sum_kernels, batch->isa)
            ->powers(batch->type, batch->values, weights, batch->count, sf_batch_ahead(batch), pivot.uint64);
    const double squares =
        isinf(sums.second) && isfinite(sums.first) ? INFINITY : sums.second - sums.first / sums.weight * sums.first;
    return (moments){
        {sums.weight, 0}, add(multiply(widened(pivot), sums.weight), (wide){sums.first, 0}), squares < 0 ? 0 : squares};
}

static sf_stats stats_of(const moments *of) {
    if (of->weight.high == 0)
        return (sf_stats){0, NAN, NAN};
    return (sf_stats){of->sum.high, mean_of(of).high, sqrt(of->squares / of->weight.high)};
}

sf_stats sf_stats_of(sf_isa isa, sf_type type, const void *values, const double *weights, size_t count) {
    moments all = {0};
    for (size_t done = 0; done < count; done += SF_BATCH_ROWS) {
        const sf_bits *some = (const sf_bits *)values + done;
        sf_batch batch = {type, sf_min(count - done, SF_BATCH_ROWS), some, .min_key = UINT64_MAX, .isa = isa};
        for (size_t i = 0; type != SF_FLOAT64 && i < batch.count; i++) {
            batch.min_key = sf_min(batch.min_key, sf_key_of(type, some[i]));
            batch.max_key = sf_max(batch.max_key, sf_key_of(type, some[i]));
        }
        const moments more = moments_of(&batch, weights ? weights + done : NULL);
        pool(&all, &more);
    }
    return stats_of(&all);
}

sf_status sf_summary_add_moments(sf_summary *summary, sf_error *error) {
    return sf_summary_add_spec(summary, &(sf_spec){.algorithm = &sf_moments}, error);
}

sf_status sf_summary_stats(sf_summary *summary, sf_stats *answer, sf_error *error) {
    sf_sketch *sketch;
    SF_TRY(sf_summary_sketch(summary, SF_MOMENTS, &sketch, error));
    *answer = stats_of(&((const moments_sketch *)sketch)->of);
    return SF_OK;
}

static sf_status update(sf_sketch *sketch, sf_batch *batch, sf_error *error) {
    (void)error;
    double room[SF_BATCH_ROWS];
    const moments more = moments_of(batch, sf_batch_real_weights(batch, room));
    pool(&((moments_sketch *)sketch)->of, &more);
    return SF_OK;
}

static sf_status merge(sf_sketch *sketch, sf_sketch *other, sf_error *error) {
    (void)error;
    pool(&((moments_sketch *)sketch)->of, &((const moments_sketch *)other)->of);
    return SF_OK;
}

static sf_status encode(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    const moments *of = &((const moments_sketch *)sketch)->of;
    const double parts[] = {of->weight.high, of->weight.low, of->sum.high, of->sum.low, of->squares};
    for (size_t i = 0; i < SF_COUNT_OF(parts); i++)
        sf_put_f64(out, isnan(parts[i]) ? NAN : parts[i]); // Processors differ in the sign that they give a NaN.
    return sf_buffer_status(out, error);
}

static sf_status decode(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    (void)error;
    moments *of = &((moments_sketch *)sketch)->of;
    double *const parts[] = {&of->weight.high, &of->weight.low, &of->sum.high, &of->sum.low, &of->squares};
    for (size_t i = 0; i < SF_COUNT_OF(parts); i++)
        *parts[i] = sf_get_f64(in);
    sf_cursor_require(in, isfinite(of->weight.high) && fabs(of->weight.low) <= of->weight.high && !(of->squares < 0));
    return SF_OK;
}

const sf_algorithm sf_moments = {
    .name = "moments",
    .description = "sum, mean and standard deviation",
    .id = 96,
    .version = 1,
    .family = SF_MOMENTS,
    .size = sizeof(moments_sketch),
    .update = update,
    .merge = merge,
    .encode = encode,
    .decode = decode,
};
