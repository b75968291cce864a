#include "sketches/summary/weights.h"

#include "sketches/base/numbers.h"

#include <math.h>

/* Exponents are multiples of the step, so that summaries of like size have one unit, and changes are rare. */
enum { TOTAL_BITS = 62, EXPONENT_STEP = 12 };

double sf_summary_weight_unit(const sf_summary *summary) {
    return ldexp(1, summary->unit_exponent);
}

uint64_t sf_summary_rounding(const sf_summary *summary) {
    return (uint64_t)fmin(ceil(summary->rounding), 0x1p62);
}

sf_status sf_weights_check(double sum, bool has_negative, sf_error *error) {
    if (has_negative || isnan(sum))
        return sf_fail(error, "a weight is negative or not a number");
    return isinf(sum) ? sf_fail(error, "the weights add up to more than a double holds") : SF_OK;
}

int sf_unit_exponent_for(const sf_summary *summary, double more, bool is_whole) {
    const double total = ldexp((double)summary->totals.weight, summary->unit_exponent) + more;
    if (is_whole && !summary->unit_exponent && total < 0x1p64 * (1 - 1e-9))
        return 0;
    int bits;
    frexp(total, &bits);
    const double exponent = ceil((double)(bits - TOTAL_BITS) / EXPONENT_STEP) * EXPONENT_STEP;
    return (int)fmax(exponent, -SF_MOST_UNIT_EXPONENT);
}

sf_status sf_summary_set_unit(sf_summary *summary, int exponent, sf_error *error) {
    const int shift = summary->unit_exponent - exponent;
    summary->unit_exponent = exponent;
    if (!shift || !summary->totals.weight)
        return SF_OK;
    summary->totals.weight = sf_shifted_up(summary->totals.weight, shift);
    summary->rounding = ldexp(summary->rounding, shift);
    sf_summary_forget_sizes(summary);
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++) {
        sf_sketch *sketch = summary->sketches[family];
        if (!sketch || !sketch->algorithm->rescale)
            continue;
        // Each count that it holds moves by less than a unit, and takes more than a byte.
        summary->rounding += shift < 0 ? (double)sf_sketch_memory(sketch) : 0;
        SF_TRY(sketch->algorithm->rescale(sketch, shift, error));
    }
    return SF_OK;
}
