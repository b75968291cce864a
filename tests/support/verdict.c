#include "tests/support/verdict.h"

#include "sketches/base/random.h"
#include "sketches/filter/filter.h"
#include "sketchfold/distinct.h"
#include "sketchfold/frequency.h"
#include "sketchfold/quantile.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    sf_summary *summary;
    const sf_test_data *data;
    double error, confidence;
    sf_test_verdict verdict;
} trial;

static void promise(trial *at, bool kept, const char *complaint) {
    if (!kept && !at->verdict.broken++)
        at->verdict.complaint = complaint;
}

static void claim(trial *at, bool holds) {
    at->verdict.claims++;
    at->verdict.misses += !holds;
}

static void note(trial *at, double answer) {
    at->verdict.digest = sf_mix(at->verdict.digest + (sf_value){.float64 = answer + 0.0}.uint64);
}

static void note_error(trial *at, double multiple) {
    at->verdict.error = fmax(at->verdict.error, multiple);
}

static void judge_estimate(trial *at, sf_estimate answer, double truth) {
    const double rounding = 1e-12 * truth;
    promise(at, answer.lower <= answer.estimate && answer.estimate <= answer.upper, "estimate within its bounds");
    promise(at, !answer.exact || fabs(answer.estimate - truth) <= rounding, "what is called exact is so");
    claim(at, answer.lower - rounding <= truth && truth <= answer.upper + rounding);
    note(at, answer.lower + answer.estimate + answer.upper);
}

static void judge_distinct(trial *at) {
    sf_estimate answer;
    SF_CHECK_OK(sf_summary_distinct(at->summary, at->confidence, &answer, &error));
    const double truth = (double)at->data->distinct;
    judge_estimate(at, answer, truth);
    promise(at, answer.upper <= (double)at->data->plan.rows, "no more distinct values than rows");
    note_error(at, fabs(answer.estimate / truth - 1) / (2.6 * at->error));
    at->verdict.exact = answer.exact;
}

static void judge_count(trial *at, sf_count answer, uint64_t truth) {
    promise(at, truth <= answer.upper, "no count above its upper bound");
    judge_estimate(at, (sf_estimate){(double)answer.estimate, (double)answer.lower, (double)answer.upper, false},
                   (double)truth);
    at->verdict.exact &= answer.lower == answer.upper;
}

static void judge_counts(trial *at) {
    at->verdict.exact = true;
    for (size_t id = 0; id < at->data->ids; id += 1 + id / 2) {
        sf_count answer;
        SF_CHECK_OK(sf_summary_count(at->summary, sf_test_value(at->data, id), at->confidence, &answer, &error));
        judge_count(at, answer, at->data->counts[id]);
        note_error(at, (double)(answer.upper - at->data->counts[id]) / (at->error * (double)at->data->weight));
    }
}

static void judge_top(trial *at) {
    const sf_test_data *data = at->data;
    sf_top top;
    judge_counts(at);
    SF_CHECK_OK(sf_summary_top(at->summary, data->ids, &top, &error));
    bool *listed = calloc(data->ids + 1, sizeof *listed);
    SF_CHECK(listed);
    for (size_t i = 0; i < top.count; i++) {
        const size_t id = sf_test_ids_below(data, top.items[i].value);
        promise(at, !listed[id] && !sf_value_compare(sf_test_value(data, id), top.items[i].value), "real values, once");
        promise(at, !i || top.items[i].estimate <= top.items[i - 1].estimate, "most frequent first");
        judge_count(at, top.items[i], data->counts[id]);
        listed[id] = true;
    }
    for (size_t id = 0; id < data->ids; id++) {
        promise(at, listed[id] || data->counts[id] <= top.cutoff, "nothing left out is above the cutoff");
        promise(at, listed[id] || (double)data->counts[id] <= at->error * (double)data->weight, "none missed");
    }
    promise(at, !at->verdict.misses, "bounds that always hold");
    at->verdict.exact &= top.exact && top.proven;
    free(listed);
    free(top.items);
}

/* By id, the weight of the values below. */
static uint64_t *running_weights(const sf_test_data *data) {
    uint64_t *below = calloc(data->ids + 2, sizeof *below);
    SF_CHECK(below);
    for (size_t id = 0; id <= data->ids; id++)
        below[id + 1] = below[id] + data->counts[id];
    return below;
}

static void judge_quantile(trial *at, const uint64_t *below, double rank, sf_certainty certainty) {
    const sf_test_data *data = at->data;
    const double total = (double)data->weight;
    size_t id = 0;
    while (!below[id + 1] || (double)below[id + 1] < rank * total)
        id++;
    const sf_value truth = sf_test_value(data, id);
    sf_quantile answer;
    sf_estimate share;
    SF_CHECK_OK(sf_summary_quantiles(at->summary, &rank, 1, at->confidence, &answer, &error));
    SF_CHECK_OK(sf_summary_ranks(at->summary, &truth, 1, at->confidence, &share, &error));
    const sf_totals *totals = sf_summary_totals(at->summary);
    promise(at, sf_value_compare(totals->min, answer.value) <= 0 && sf_value_compare(answer.value, totals->max) <= 0,
            "quantiles within the range");
    note(at, sf_value_to_double(answer.value));
    if (certainty == SF_UNBOUNDED)
        return;
    const size_t found = sf_test_ids_below(data, answer.value);
    const bool is_real = data->counts[found] && !sf_value_compare(sf_test_value(data, found), answer.value);
    promise(at, is_real || strcmp(at->summary->sketches[SF_QUANTILES]->algorithm->name, "spline") == 0, "real values");
    promise(at, certainty != SF_EXACT || found == id, "what is called exact is so");
    claim(at, sf_value_compare(answer.lower, truth) <= 0 && sf_value_compare(truth, answer.upper) <= 0);
    judge_estimate(at, share, (double)below[id + 1] / total);
    note_error(at,
               fmax((double)below[found] / total - rank, rank - (double)below[found + is_real] / total) / at->error);
}

static void judge_quantiles(trial *at) {
    // These are exact in binary, so the true quantile does not hang on a rounding.
    static const double ranks[] = {0, 0x1p-8, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1 - 0x1p-8, 1};
    const sf_certainty certainty = sf_summary_certainty(at->summary);
    uint64_t *below = running_weights(at->data);
    for (size_t i = 0; i < SF_COUNT_OF(ranks); i++)
        judge_quantile(at, below, ranks[i], certainty);
    at->verdict.exact = certainty == SF_EXACT;
    free(below);
}

/* The most events that are believable among `tries`, at this rate. */
static double most_events(double rate, double tries) {
    return 1.1 * rate * tries + 3 * sqrt(rate * tries) + 1;
}

static void judge_filter(trial *at) {
    const sf_test_data *data = at->data;
    const sf_array all = {.type = data->plan.type, .count = data->ids, .values = data->by_id};
    uint8_t *passed = malloc(data->ids);
    SF_CHECK(passed);
    SF_CHECK_OK(sf_summary_probe(at->summary, &all, passed, &error));
    double let_in = 0, dropped = 0;
    for (size_t id = 0; id < data->ids; id++) {
        let_in += passed[id] && !data->counts[id];
        dropped += !passed[id] && data->counts[id];
    }
    const sf_filter_rates rates = sf_filter_rates_of(sf_summary_filter(at->summary));
    const double strangers = (double)(data->ids - data->distinct);
    const bool drops_by_design = sf_filter_kind(sf_summary_filter(at->summary))->rounds > 0;
    promise(at, !dropped || drops_by_design, "no false negative");
    claim(at, let_in <= most_events(sf_summary_false_positive_rate(at->summary), strangers) + 2);
    note_error(at, let_in / most_events(at->error, strangers));
    note(at, let_in + dropped);
    at->verdict.exact = rates.exact && !let_in && !dropped;
    free(passed);
}

sf_test_verdict sf_test_judge(sf_summary *summary, const sf_spec *spec, const sf_test_data *data, double confidence) {
    static void (*const judges[SF_FAMILY_COUNT])(trial *) = {[SF_DISTINCT] = judge_distinct,
                                                             [SF_TOP] = judge_top,
                                                             [SF_COUNTS] = judge_counts,
                                                             [SF_QUANTILES] = judge_quantiles,
                                                             [SF_FILTER] = judge_filter};
    trial at = {.summary = summary, .data = data, .error = spec->error, .confidence = confidence};
    const sf_totals *totals = sf_summary_totals(summary);
    promise(&at, totals->rows == data->plan.rows && totals->weight == data->weight, "exact totals");
    judges[spec->algorithm->family](&at);
    return at.verdict;
}
