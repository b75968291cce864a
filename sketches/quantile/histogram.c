/* Histograms, as the differences between the ranks of their edges. */
#include "sketches/quantile/distribution.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Widens the bins' range to hold a value, if a bin can. An integer may lie between two doubles. */
static void span_value(sf_binning *binning, sf_value value) {
    const double number = sf_value_to_double(value);
    if (isinf(number) || (binning->logarithmic && number <= 0))
        return;
    const int order = sf_value_compare(sf_real(number), value);
    binning->low = fmin(binning->low, order > 0 ? nextafter(number, -INFINITY) : number);
    binning->high = fmax(binning->high, order < 0 ? nextafter(number, INFINITY) : number);
}

static void span_values(const sf_distribution *of, sf_binning *binning) {
    binning->low = INFINITY;
    binning->high = -INFINITY;
    span_value(binning, of->min);
    span_value(binning, of->max);
    for (size_t i = 0; i < of->stairs.count; i++)
        span_value(binning, sf_step_value(of, i));
    if (binning->low > binning->high) // Every value lies outside any bins.
        binning->low = binning->high = 1;
    if (binning->low < binning->high)
        return;
    const double only = binning->low;
    binning->low = binning->logarithmic ? fmax(only / 2, DBL_TRUE_MIN) : only - 0.5;
    binning->high = binning->logarithmic ? fmin(only * 2, DBL_MAX) : only + 0.5;
}

/* An edge that is within rounding of a short decimal is that decimal, so that 0.7 falls in the bin that ends at 0.7. */
static double edge(const sf_binning *binning, size_t index) {
    if (index == binning->bins)
        return binning->high;
    const long double low = binning->low, high = binning->high, share = (long double)index / binning->bins;
    const long double exact = binning->logarithmic ? low * powl(high / low, share) : low + (high - low) * share;
    const long double scale = binning->logarithmic ? exact : fmaxl(fabsl(low), fabsl(high));
    const long double unit = powl(10, floorl(log10l(scale)) - 11), decimal = roundl(exact / unit) * unit;
    const bool is_decimal = fabsl(decimal - exact) <= fminl(DBL_EPSILON * scale, (high - low) / binning->bins / 1000);
    return fmin(binning->high, (double)(is_decimal ? decimal : exact) + 0.0);
}

static sf_status check_binning(const sf_binning *binning, sf_error *error) {
    if (!binning->bins)
        return sf_misuse(error, "a histogram needs at least one bin");
    if (binning->has_range && !(binning->low < binning->high && isfinite(binning->low) && isfinite(binning->high)))
        return sf_misuse(error, "a histogram's range must rise from one finite number to another, not from %g to %g",
                         binning->low, binning->high);
    if (binning->has_range && binning->logarithmic && binning->low <= 0)
        return sf_misuse(error, "logarithmic bins must start above 0, not at %g", binning->low);
    return SF_OK;
}

static void fill_bins(const sf_distribution *of, const sf_binning *binning, sf_bin *bins, sf_estimate outside[2]) {
    double low = binning->low;
    sf_step below = sf_weight_up_to(of, sf_real(low), false);
    outside[0] = sf_weight_between(of, (sf_step){0}, below, 1);
    for (size_t i = 0; i < binning->bins; i++) {
        const double high = fmax(low, edge(binning, i + 1));
        const sf_step through = sf_weight_up_to(of, sf_real(high), true);
        bins[i] = (sf_bin){low, high, sf_weight_between(of, below, through, 1)};
        low = high;
        below = through;
    }
    outside[1] = sf_weight_between(of, below, (sf_step){.rank = of->total, .least = of->total, .most = of->total}, 1);
}

sf_status sf_summary_histogram(sf_summary *summary, const sf_binning *binning, double confidence, sf_bin *answers,
                               sf_estimate outside[2], sf_error *error) {
    SF_TRY(check_binning(binning, error));
    sf_distribution of;
    // A count rests on the ranks of both edges, so each may fail only half as often.
    SF_TRY(sf_distribution_open(summary, confidence > 0 ? (1 + confidence) / 2 : confidence, &of, error));
    sf_binning ranged = *binning;
    if (!binning->has_range)
        span_values(&of, &ranged);
    fill_bins(&of, &ranged, answers, outside);
    free(of.stairs.steps);
    return SF_OK;
}
