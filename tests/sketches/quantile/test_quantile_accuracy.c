/* Every quantile sketch against the true ranks, on hard orders of input and through hard patterns of merging. */
#include "sketches/quantile/contents.h"
#include "sketches/quantile/ranker.h"
#include "sketches/registry.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

typedef enum {
    SHUFFLED,
    SORTED, /* its parts cover separate ranges, as do those of the next five */
    REVERSED,
    CLOSING_IN,    /* from both ends towards the median */
    SPREADING_OUT, /* the opposite */
    ONTO_THE_TAIL, /* falling towards rank 0.001, below which a few values rise */
    ABOVE_2_53,    /* neighbouring integers that doubles cannot tell apart */
    CONSTANT,
    REPEATED,
    INFINITIES,
    ORDER_COUNT
} order;

enum { MOST_TAILS_BYTES = 32000, MIDDLE_RANKS = 2000, TAIL_RANKS = 500, RANKS = MIDDLE_RANKS + 2 * TAIL_RANKS };

typedef struct {
    order order;
    sf_array rows;
    sf_pair *truth; /* each key, with the weight at or below it */
    size_t keys;
} column;

static uint64_t value_in(order kind, uint64_t row, uint64_t rows) {
    const uint64_t noise = sf_mix(row + 1), back = rows - 1 - row, step = UINT64_MAX / rows;
    const uint64_t jitter = sf_scale(noise, step); // Keys as long as they can be, for the test of size.
    const sf_value real = {.float64 = noise % 8 ? (double)(int64_t)noise : noise & 8 ? INFINITY : -INFINITY};
    const uint64_t values[ORDER_COUNT] = {
        [SHUFFLED] = noise,
        [SORTED] = row * step + jitter,
        [REVERSED] = back * step + jitter,
        [CLOSING_IN] = (row % 2 ? rows - 1 - row / 2 : row / 2) * step + jitter,
        [SPREADING_OUT] = (back % 2 ? rows - 1 - back / 2 : back / 2) * step + jitter,
        [ONTO_THE_TAIL] = (row / 1000 + (row % 1000 ? back : 0)) * step + jitter,
        [ABOVE_2_53] = UINT64_MAX - back,
        [CONSTANT] = 7,
        [REPEATED] = noise % 2 ? 1000 : UINT64_C(100000000) / (1 + noise % 100000) * 3,
        [INFINITIES] = real.uint64,
    };
    return values[kind];
}

/* A `total` of 0 leaves the rows unweighted. */
static column column_of(order kind, size_t rows, uint64_t total) {
    uint64_t *values = calloc(rows, sizeof *values), *weights = total ? calloc(rows, sizeof *weights) : NULL;
    column made = {kind, {kind == INFINITIES ? SF_FLOAT64 : SF_UINT64, rows, values, weights, 0}, NULL, rows};
    made.truth = calloc(rows, sizeof *made.truth);
    SF_CHECK(values && made.truth && (weights || !total));
    for (size_t i = 0; i < rows; i++) {
        values[i] = value_in(kind, i, rows);
        if (weights)
            weights[i] = 1 + sf_scale(sf_mix(~i), total / rows * 2);
        made.truth[i] = (sf_pair){sf_key_of(made.rows.type, values[i]), weights ? weights[i] : 1};
    }
    SF_CHECK_OK(sf_rows_tidy(made.truth, &made.keys, &error));
    for (size_t i = 1; i < made.keys; i++)
        made.truth[i].value += made.truth[i - 1].value;
    return made;
}

static void column_free(column *data) {
    free((void *)data->rows.values);
    free((void *)data->rows.weights);
    free(data->truth);
}

static double weight_below(const column *data, uint64_t key, bool inclusive) {
    size_t low = 0, high = data->keys;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (data->truth[middle].key < key || (inclusive && data->truth[middle].key == key))
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (double)data->truth[low - 1].value : 0;
}

static size_t size_of(sf_summary *summary) {
    size_t bytes = 0;
    SF_CHECK_OK(sf_summary_sketch_size(summary, SF_QUANTILES, &bytes, &error));
    return bytes;
}

static void fill_ranks(double *ranks) {
    for (size_t i = 0; i < TAIL_RANKS; i++) {
        ranks[i] = 1e-5 * pow(1e3, (double)i / TAIL_RANKS);
        ranks[RANKS - 1 - i] = 1 - ranks[i];
    }
    for (size_t i = 0; i < MIDDLE_RANKS; i++)
        ranks[TAIL_RANKS + i] = 0.01 + 0.98 * (double)i / MIDDLE_RANKS;
}

static bool is_spline(const sf_spec *spec) {
    return strcmp(spec->algorithm->name, "spline") == 0;
}

/* Destroys the summary, and returns its worst error as a share of what is allowed. */
static double check(const sf_spec *spec, const column *data, sf_summary *summary) {
    static double ranks[RANKS];
    static sf_quantile answers[RANKS];
    fill_ranks(ranks);
    SF_CHECK_OK(sf_summary_quantiles(summary, ranks, RANKS, 0.95, answers, &error));
    const bool is_tails = spec->algorithm == sf_quantile_algorithms[0];
    const double total = weight_below(data, UINT64_MAX, true);
    const double asked = spec->error != 0 ? spec->error : spec->algorithm->default_error;
    double worst = 0, misses = 0;
    bool rises = true, is_real = true;
    for (size_t i = 0; i < RANKS; i++) {
        const sf_type type = data->rows.type;
        const double q = ranks[i], allowed = is_tails ? fmin(asked, fmin(0.2, 40 * asked) * fmin(q, 1 - q)) : asked;
        const uint64_t key = sf_key_of(type, answers[i].value.uint64);
        const double below = weight_below(data, key, false), through = weight_below(data, key, true);
        worst = fmax(worst, fmax(below - q * total, q * total - through) / (allowed * total + 1));
        rises &= !i || sf_value_compare(answers[i - 1].value, answers[i].value) <= 0;
        is_real &= below < through;
        misses += weight_below(data, sf_key_of(type, answers[i].lower.uint64), false) > q * total + 0.5 ||
                  weight_below(data, sf_key_of(type, answers[i].upper.uint64), true) < q * total - 0.5;
    }
    const bool interpolates = spec->algorithm == &sf_t_digest;
    SF_CHECK_THAT(rises && (interpolates || (is_spline(spec) ? !misses : is_real && misses < 0.2 * RANKS)) &&
                      (worst <= 1 || (interpolates && data->order == ABOVE_2_53)),
                  "%s, order %d: %.2f of the error, and %g misses", spec->algorithm->name, data->order, worst, misses);
    sf_summary_destroy(summary);
    return worst;
}

static sf_summary *sent(const sf_spec *spec, sf_summary *summary) {
    sf_summary *copy = sf_test_summary_copy(summary);
    if (spec->algorithm == sf_quantile_algorithms[0] && spec->error == 0)
        SF_CHECK_THAT(size_of(summary) <= MOST_TAILS_BYTES, "%zu bytes", size_of(summary));
    sf_summary_destroy(summary);
    return copy;
}

static sf_summary *part_of(const sf_spec *spec, const column *data, size_t part, size_t parts) {
    const size_t first = data->rows.count * part / parts, end = data->rows.count * (part + 1) / parts;
    const sf_array rows = {data->rows.type, end - first, (const uint64_t *)data->rows.values + first,
                           data->rows.weights ? data->rows.weights + first : NULL, part};
    return sent(spec, sf_test_summary(spec, (sf_hashing){.seed = 1}, rows));
}

static sf_summary *merged(const sf_spec *spec, sf_summary *left, sf_summary *right) {
    SF_CHECK_OK(sf_summary_merge(left, right, &error));
    sf_summary_destroy(right);
    return sent(spec, left);
}

static sf_summary *tree(const sf_spec *spec, const column *data, size_t first, size_t count, size_t parts) {
    if (count == 1)
        return part_of(spec, data, first, parts);
    sf_summary *left = tree(spec, data, first, count / 2, parts);
    return merged(spec, left, tree(spec, data, first + count / 2, count - count / 2, parts));
}

static sf_summary *chain(const sf_spec *spec, const column *data, size_t parts) {
    sf_summary *whole = part_of(spec, data, 0, parts);
    for (size_t part = 1; part < parts; part++)
        whole = merged(spec, whole, part_of(spec, data, part, parts));
    return whole;
}

/* The error is coarse, so that even these few rows are sampled and compacted many times over. */
static void check_every_sketch(uint64_t total) {
    for (order kind = 0; kind < ORDER_COUNT; kind++) {
        column data = column_of(kind, 100000, total);
        for (const sf_algorithm *const *algorithm = sf_quantile_algorithms; *algorithm; algorithm++) {
            const sf_spec alone = {.algorithm = *algorithm, .error = 0.04};
            const sf_spec planned = {.algorithm = *algorithm, .error = 0.04, .parts = 13};
            check(&alone, &data, part_of(&alone, &data, 0, 1));
            check(&planned, &data, tree(&planned, &data, 0, 13, 13));
            check(&alone, &data, chain(&alone, &data, 40));
        }
        column_free(&data);
    }
}

SF_TEST(every_sketch_meets_its_error_on_every_order) {
    check_every_sketch(0);
}

SF_TEST(every_sketch_meets_its_error_with_a_total_weight_near_2_to_the_64) {
    check_every_sketch(UINT64_MAX / 100 * 98);
}

SF_TEST(merges_that_were_not_planned_keep_the_error) {
    column data = column_of(SHUFFLED, 300000, 0);
    for (const sf_algorithm *const *algorithm = sf_quantile_algorithms; *algorithm; algorithm++) {
        const sf_spec spec = {.algorithm = *algorithm, .error = 0.05, .parts = 2};
        check(&spec, &data, tree(&spec, &data, 0, 1024, 1024));
    }
    column_free(&data);
}

SF_TEST(tails_are_right_in_one_long_scan) {
    const sf_spec spec = {.algorithm = sf_quantile_algorithms[0]};
    for (order kind = 0; kind < ORDER_COUNT; kind++) {
        column data = column_of(kind, kind <= SORTED ? 2000000 : 800000, 0);
        check(&spec, &data, part_of(&spec, &data, 0, 1));
        column_free(&data);
    }
}

SF_TEST(tails_are_right_while_they_sample_in_blocks) {
    const sf_spec spec = {.algorithm = sf_quantile_algorithms[0]};
    for (size_t rows = 70000; rows <= 210000; rows *= 3)
        for (order kind = 0; kind < ORDER_COUNT; kind++) {
            column data = column_of(kind, rows, 0);
            check(&spec, &data, part_of(&spec, &data, 0, 1));
            column_free(&data);
        }
}

SF_TEST(tails_are_right_and_small_after_a_year_of_scans_or_4096_ranks) {
    const sf_spec spec = {.algorithm = sf_quantile_algorithms[0]};
    for (order kind = 0; kind <= ONTO_THE_TAIL; kind++) {
        column data = column_of(kind, 500000, kind % 2 ? 0 : UINT64_C(1000000000000000));
        check(&spec, &data, chain(&spec, &data, 365));
        if (kind == SHUFFLED)
            check(&spec, &data, tree(&spec, &data, 0, 4096, 4096));
        column_free(&data);
    }
}

SF_TEST(tails_stay_small_when_thousands_of_merges_aim_at_one_rank) {
    const sf_spec spec = {.algorithm = sf_quantile_algorithms[0]};
    column data = column_of(ONTO_THE_TAIL, 3000000, UINT64_C(1000000000000000));
    check(&spec, &data, chain(&spec, &data, 9000));
    column_free(&data);
}

SF_TEST(short_batches_are_sampled_fairly_and_encoding_disturbs_nothing) {
    column data = column_of(SPREADING_OUT, 150000, 0);
    for (const sf_algorithm *const *algorithm = sf_quantile_algorithms; *algorithm; algorithm++) {
        const sf_spec spec = {.algorithm = *algorithm, .error = 0.04};
        sf_array rows = {.type = SF_UINT64, .values = data.rows.values};
        sf_summary *left = sf_test_summary(&spec, (sf_hashing){0}, rows), *asked = sf_test_summary_copy(left);
        for (size_t done = 0, batch = 0; done < data.rows.count; done += rows.count, batch++) {
            rows.values = (const uint64_t *)data.rows.values + done;
            rows.count = sf_min(1 + batch % 37, data.rows.count - done);
            SF_CHECK_OK(sf_summary_update(left, &rows, &error));
            SF_CHECK_OK(sf_summary_update(asked, &rows, &error));
            if (batch % 500 == 0)
                size_of(asked);
        }
        SF_CHECK_THAT(sf_test_summaries_equal(left, asked), "%s", (*algorithm)->name);
        sf_summary_destroy(asked);
        check(&spec, &data, left);
    }
    column_free(&data);
}

SF_TEST(spline_is_twice_as_close_as_a_larger_t_digest) {
    const sf_spec digest = {.algorithm = &sf_t_digest, .error = 0.007};
    sf_spec spline;
    SF_CHECK_OK(sf_spec_parse("spline", &spline, &error));
    column data = column_of(SHUFFLED, 1000000, 0);
    sf_summary *theirs = tree(&digest, &data, 0, 4, 4), *ours = tree(&spline, &data, 0, 4, 4);
    SF_CHECK(size_of(ours) <= size_of(theirs));
    SF_CHECK(2 * check(&spline, &data, ours) * 0.01 < check(&digest, &data, theirs) * 0.007);
    column_free(&data);
}

SF_TEST(spline_stays_small_through_a_year_of_merges) {
    sf_spec spec;
    SF_CHECK_OK(sf_spec_parse("spline", &spec, &error));
    for (order kind = 0; kind <= SORTED; kind++) {
        column data = column_of(kind, 365000, 0);
        sf_summary *summary = chain(&spec, &data, 365);
        SF_CHECK_THAT(size_of(summary) < 6000, "%zu bytes", size_of(summary));
        check(&spec, &data, summary);
        column_free(&data);
    }
}
