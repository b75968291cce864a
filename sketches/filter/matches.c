#include "sketches/filter/matches.h"

#include "sketches/base/bounds.h"

#include <math.h>

/* The multiplier makes the bucket depend on other bits than the filter's own choice of a cell. */
static size_t bucket_of(uint64_t hash) {
    return hash * 0xd6e8feb86659fd93 >> (64 - SF_MATCH_BUCKET_BITS);
}

static void count_missing(sf_matches *matches, const sf_array *batch, const uint64_t *hashes) {
    const double *numbers = batch->values;
    for (size_t i = 0; i < batch->count; i++) {
        if (isnan(numbers[i])) {
            uint64_t rows = batch->weights ? batch->weights[i] : 1;
            matches->rows[false][bucket_of(hashes[i])] -= rows;
            matches->missing += rows;
        }
    }
}

void sf_matches_probe(sf_matches *matches, const sf_filter *filter, const sf_array *batch, uint8_t *passed) {
    sf_filter_room room;
    const size_t count = batch->count;
    const uint64_t *weights = batch->weights;
    const bool has_nan = sf_filter_probe_batch(filter, batch, &room, passed);
    if (weights)
        for (size_t i = 0; i < count; i++)
            matches->rows[passed[i]][bucket_of(room.hashes[i])] += weights[i];
    else
        for (size_t i = 0; i < count; i++)
            matches->rows[passed[i]][bucket_of(room.hashes[i])]++;
    if (has_nan)
        count_missing(matches, batch, room.hashes);
}

uint64_t sf_matches_count(const sf_matches *matches, bool passed) {
    uint64_t rows = 0;
    for (size_t i = 0; i < SF_MATCH_BUCKETS; i++)
        rows += matches->rows[passed][i];
    return rows;
}

/* The sum over the keys of their row counts squared, two standard errors high. */
static double sum_of_squares(const sf_matches *matches, bool passed) {
    const double rows = (double)sf_matches_count(matches, passed), mean = rows / SF_MATCH_BUCKETS;
    double sum = 0;
    for (size_t i = 0; i < SF_MATCH_BUCKETS; i++)
        sum += ((double)matches->rows[passed][i] - mean) * ((double)matches->rows[passed][i] - mean);
    return fmax(rows, sum * (1 + 2 * sqrt(2.0 / SF_MATCH_BUCKETS)));
}

/* The most rows of a key that had this outcome by mistake. Among n rows at most n / w keys have w rows or more, so at
 * a low enough rate the chance that any of them was mistaken is negligible. */
static double most_mistaken(const sf_matches *matches, bool passed, double rate, double confidence) {
    const double negligible = (1 - confidence) / 100, share = rate / negligible;
    return share <= 0.1 ? share / (1 - share) * (double)sf_matches_count(matches, !passed) : INFINITY;
}

/* The rows of the heaviest keys that had this outcome, for as many keys as may have had it by mistake without the
 * normal law knowing: one at least, more at a high rate or confidence. */
static double heaviest(const sf_matches *matches, bool passed, double rate, double confidence) {
    if (rate == 0)
        return 0;
    const double deviations = sf_normal_deviations(confidence), most = most_mistaken(matches, passed, rate, confidence);
    double keys = fmax(fmax(1, (deviations * deviations + 2) / 6), log((1 - confidence) / 2) / log(rate)), rows = 0;
    uint64_t sorted[SF_MATCH_BUCKETS], scratch[SF_MATCH_BUCKETS];
    memcpy(sorted, matches->rows[passed], sizeof sorted);
    sf_sort_keys(sorted, SF_MATCH_BUCKETS, scratch);
    for (int i = 0; i < SF_MATCH_BUCKETS && i < keys; i++)
        rows += fmin(1, keys - i) * fmin(most, (double)(sorted[SF_MATCH_BUCKETS - 1 - i] - sorted[0]));
    return rows;
}

static double within(double value, double least, double most) {
    return fmax(least, fmin(most, value));
}

sf_estimate sf_matches_estimate(const sf_matches *matches, sf_filter_rates rates, double confidence) {
    const double passed = (double)sf_matches_count(matches, true), rejected = (double)sf_matches_count(matches, false);
    if (rates.exact || passed + rejected == 0)
        return (sf_estimate){passed, passed, passed, true};
    const double in = rates.false_positives, out = rates.false_negatives, contrast = 1 - in - out;
    const double most = out > 0 || rates.negatives_deviation > 0 ? passed + rejected : passed;
    if (contrast <= 0)
        return (sf_estimate){most / 2, 0, most, false};

    // Of T true rows among n, (1 - out) T + in (n - T) are expected to pass.
    const double estimate = (passed - in * (passed + rejected)) / contrast;
    const double members = within(estimate, 0, most), others = passed + rejected - members;
    const double variance = in * sum_of_squares(matches, false) + out * sum_of_squares(matches, true) +
                            pow(rates.positives_deviation * others, 2) + pow(rates.negatives_deviation * members, 2);
    const double spread = sf_normal_deviations(confidence) * sqrt(variance);
    const double lower = estimate - (spread + (1 - in) * heaviest(matches, true, in, confidence)) / contrast;
    const double upper = estimate + (spread + (1 - out) * heaviest(matches, false, out, confidence)) / contrast;
    return (sf_estimate){members, within(floor(lower), 0, members), within(ceil(upper), members, most), false};
}
