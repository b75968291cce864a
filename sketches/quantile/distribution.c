/* Quantiles and ranks of any quantile sketch. */
#include "sketches/quantile/distribution.h"

#include "sketches/base/bounds.h"
#include "sketches/quantile/curve.h"
#include "sketches/summary/weights.h"

#include <math.h>
#include <stdlib.h>

/* A bound that holds at one step holds on the far side of it too. */
static void tighten(sf_staircase *stairs) {
    sf_step *steps = stairs->steps;
    for (size_t i = 1, j = stairs->count - 1; i < stairs->count; i++, j--) {
        steps[i].least = sf_max(steps[i].least, steps[i - 1].least);
        steps[j - 1].most = sf_min(steps[j - 1].most, steps[j].most);
    }
    stairs->most_before = sf_min(stairs->most_before, steps[0].most);
}

/* The value of the column's type that is nearest to a double. */
static sf_value nearest(const sf_distribution *of, double number) {
    sf_value value = {.type = SF_FLOAT64, .float64 = of->type == SF_FLOAT64 ? number : round(number)};
    if (of->knows_range && sf_value_compare(value, of->min) <= 0)
        return of->min;
    if (of->knows_range && sf_value_compare(value, of->max) >= 0)
        return of->max;
    return sf_value_convert(value, of->type, &value) ? value : sf_value_of_key(of->type, number < 0 ? 0 : UINT64_MAX);
}

sf_status sf_distribution_open(sf_summary *summary, double confidence, sf_distribution *of, sf_error *error) {
    sf_sketch *sketch;
    SF_TRY(sf_summary_sketch(summary, SF_QUANTILES, &sketch, error));
    SF_TRY(sf_confidence_check(confidence, error));
    *of = (sf_distribution){.type = sketch->type, .certainty = sf_summary_certainty(summary)};
    SF_TRY(sf_ranker_staircase(sketch, confidence, &of->stairs, error));
    if (!of->stairs.count || !summary->totals.weight) {
        free(of->stairs.steps);
        return sf_fail(error, "there are no values to rank");
    }
    // Rounded weights move a rank, and also the total that it is a share of.
    sf_staircase_widen(&of->stairs, 2 * (double)sf_summary_rounding(summary));
    tighten(&of->stairs);
    of->key_type = of->stairs.sloped ? SF_FLOAT64 : sketch->type;
    of->settled = sf_summary_settled(summary);
    // With rounded weights the two differ a little, and the bounds allow for that.
    of->total =
        of->settled->cut_count && of->settled->total ? of->settled->total : of->stairs.steps[of->stairs.count - 1].rank;
    of->knows_range = summary->totals.knows_range;
    of->min = of->knows_range ? summary->totals.min : sf_step_value(of, 0);
    of->max = of->knows_range ? summary->totals.max : sf_step_value(of, of->stairs.count - 1);
    if (!of->knows_range && of->stairs.sloped) {
        of->min = nearest(of, of->min.float64);
        of->max = nearest(of, of->max.float64);
    }
    return SF_OK;
}

sf_certainty sf_summary_certainty(sf_summary *summary) {
    const sf_sketch *sketch = summary->sketches[SF_QUANTILES];
    const sf_certainty certainty = sketch ? sf_ranker_certainty(sketch) : SF_UNBOUNDED;
    return certainty == SF_EXACT && summary->rounding > 0 ? SF_BOUNDED : certainty;
}

/* The double 0.8 is a little above 4/5, so q stands for the fraction
 * of a modest total that rounds to it, or else for the shortest decimal that does, which is what its user typed. */
uint64_t sf_weight_of_share(double q, uint64_t total) {
    const double nearest_weight = round(q * (double)total);
    if (total <= UINT32_MAX && nearest_weight / (double)total == q)
        return (uint64_t)nearest_weight;
    double scale = 1;
    for (int places = 0; places <= 19; places++) {
        const double digits = round(q * scale);
        if (digits / scale == q)
            return (uint64_t)(((sf_uint128)(uint64_t)digits * total + (uint64_t)scale - 1) / (uint64_t)scale);
        scale *= 10;
    }
    return (uint64_t)ceill((long double)q * (long double)total);
}

/* The first step whose field at `offset` reaches `weight`, or the count of steps. */
static size_t first_reaching(const sf_staircase *stairs, size_t offset, uint64_t weight) {
    size_t low = 0, high = stairs->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)&stairs->steps[middle] + offset) < weight)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The point a share of the way from `low` to `high`, which may be too far apart to subtract. */
static double between(double low, double high, double share) {
    const double span = high - low;
    return fmin(high, isfinite(span) ? low + span * share : low * (1 - share) + high * share);
}

static sf_value on_slope(const sf_distribution *of, size_t step, uint64_t weight) {
    const double high = sf_step_value(of, step).float64, low = step ? sf_step_value(of, step - 1).float64 : high;
    if (low == high || isinf(low) || isinf(high))
        return nearest(of, high);
    const sf_step *to = &of->stairs.steps[step], *from = to - 1;
    return nearest(of, between(low, high, (double)(weight - from->rank) / (double)(to->rank - from->rank)));
}

sf_quantile sf_quantile_at_weight(const sf_distribution *of, uint64_t weight) {
    const sf_staircase *stairs = &of->stairs;
    if (weight <= 1 || weight == of->total) {
        const sf_value end = weight <= 1 ? of->min : of->max;
        return (sf_quantile){end, end, end, of->knows_range || of->certainty == SF_EXACT};
    }
    const sf_gap gap = sf_settled_gap(of->settled, weight);
    if (gap.low == gap.high) {
        const sf_value value = sf_value_of_key(of->type, gap.low);
        return (sf_quantile){value, value, value, true};
    }
    weight = sf_min(weight, stairs->steps[stairs->count - 1].rank);
    const size_t step = first_reaching(stairs, offsetof(sf_step, rank), weight);
    if (stairs->sloped) {
        const sf_value value = on_slope(of, step, weight);
        return (sf_quantile){value, value, value, false};
    }
    const size_t lower = first_reaching(stairs, offsetof(sf_step, most), weight);
    const size_t upper = first_reaching(stairs, offsetof(sf_step, least), weight);
    const uint64_t key = stairs->curved ? sf_curve_key(stairs, of->type, step, weight) : stairs->steps[step].key;
    return (sf_quantile){.value = sf_value_of_key(of->type, key),
                         .lower = stairs->most_before >= weight ? of->min : sf_step_value(of, lower),
                         .upper = upper == stairs->count ? of->max : sf_step_value(of, upper),
                         .exact = of->certainty == SF_EXACT};
}

sf_status sf_summary_quantiles(sf_summary *summary, const double *ranks, size_t count, double confidence,
                               sf_quantile *answers, sf_error *error) {
    for (size_t i = 0; i < count; i++)
        if (!(ranks[i] >= 0 && ranks[i] <= 1))
            return sf_misuse(error, "a quantile's rank must be from 0 to 1, not %g", ranks[i]);
    sf_distribution of;
    SF_TRY(sf_distribution_open(summary, confidence, &of, error));
    for (size_t i = 0; i < count; i++)
        answers[i] = sf_quantile_at_weight(&of, sf_weight_of_share(ranks[i], of.total));
    free(of.stairs.steps);
    return SF_OK;
}

static bool is_counted(sf_value value, sf_value limit, bool inclusive) {
    return sf_value_compare(value, limit) < (inclusive ? 1 : 0);
}

static size_t steps_counted(const sf_distribution *of, sf_value limit, bool inclusive) {
    size_t low = 0, high = of->stairs.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (is_counted(sf_step_value(of, middle), limit, inclusive))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The weight that a slope gains from the step before `next` up to `limit`. */
static uint64_t gain_on_slope(const sf_distribution *of, size_t next, sf_value limit) {
    const double low = sf_step_value(of, next - 1).float64 / 2, high = sf_step_value(of, next).float64 / 2;
    const uint64_t rise = of->stairs.steps[next].rank - of->stairs.steps[next - 1].rank;
    if (isinf(low) || isinf(high))
        return 0;
    return sf_whole_weight((sf_value_to_double(limit) / 2 - low) / (high - low) * (double)rise, rise);
}

sf_rank sf_weight_up_to(const sf_distribution *of, sf_value limit, bool inclusive) {
    if (of->knows_range && !is_counted(of->min, limit, inclusive))
        return sf_exact_rank(0);
    if (of->knows_range && is_counted(of->max, limit, inclusive))
        return sf_exact_rank(of->total);
    uint64_t key = 0, weight; // The first that is not counted.
    const bool has_key = sf_first_key_from(of->type, limit, !inclusive, &key);
    if (has_key && sf_settled_below(of->settled, key, &weight))
        return sf_exact_rank(weight);
    const size_t counted = steps_counted(of, limit, inclusive);
    sf_step step = counted ? of->stairs.steps[counted - 1] : (sf_step){.most = of->stairs.most_before};
    if (of->stairs.sloped && counted && counted < of->stairs.count)
        step.rank += gain_on_slope(of, counted, limit);
    if (of->stairs.curved && counted && counted < of->stairs.count && key < of->stairs.steps[counted].key)
        step.rank = sf_curve_rank(&of->stairs, of->type, counted - 1, key);
    return (sf_rank){sf_min(step.rank, of->total), sf_min(step.least, of->total), sf_min(step.most, of->total),
                     of->certainty == SF_EXACT};
}

sf_estimate sf_weight_between(const sf_distribution *of, sf_rank low, sf_rank high, double unit) {
    sf_estimate weight = {.estimate = (double)(high.rank - sf_min(high.rank, low.rank)) / unit,
                          .lower = (double)(high.least - sf_min(high.least, low.most)) / unit,
                          .upper = (double)(high.most - sf_min(high.most, low.least)) / unit,
                          .exact = low.exact && high.exact};
    if (of->certainty == SF_UNBOUNDED)
        weight.lower = weight.upper = weight.estimate;
    return weight;
}

sf_status sf_summary_ranks(sf_summary *summary, const sf_value *values, size_t count, double confidence,
                           sf_estimate *answers, sf_error *error) {
    for (size_t i = 0; i < count; i++)
        if (!sf_type_is_number(values[i].type) || isnan(sf_value_to_double(values[i])))
            return sf_misuse(error, "only a number has a rank");
    sf_distribution of;
    SF_TRY(sf_distribution_open(summary, confidence, &of, error));
    for (size_t i = 0; i < count; i++)
        answers[i] = sf_weight_between(&of, sf_exact_rank(0), sf_weight_up_to(&of, values[i], true), (double)of.total);
    free(of.stairs.steps);
    return SF_OK;
}
