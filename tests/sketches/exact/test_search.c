/* Further passes on three make-believe processes, each with a third of the rows. */
#include "sketches/base/numbers.h"
#include "sketches/exact/search.h"
#include "sketches/registry.h"
#include "sketches/summary/histogram.h"
#include "sketchfold/distinct.h"
#include "sketchfold/quantile.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

enum { PROCESSES = 3, ROWS = 90000, LONG_ROWS = 6000000 };
static const double SHARES[] = {0, 0x1p-12, 0.25, 0.5, 0.5 + 0x1p-12, 0.9375, 1};

typedef struct {
    sf_array rows;
    const double *real_weights;
    uint64_t budget;
    int passes, rounds;
    size_t bytes_sent;
} job;

static sf_status run_round(job *work, sf_search **searches, uint64_t **bitmaps, sf_summary *summary, sf_error *error) {
    const bool reads = sf_search_round(searches[0]) == SF_ROUND_READS;
    work->passes += reads;
    work->rounds++;
    for (size_t p = 0; p < PROCESSES; p++) {
        const size_t first = work->rows.count * p / PROCESSES, count = work->rows.count * (p + 1) / PROCESSES - first;
        const sf_vector values = {work->rows.type, count, count,
                                  (const char *)work->rows.values + first * sf_type_size(work->rows.type),
                                  .repeats = work->rows.weights ? work->rows.weights + first : NULL};
        const sf_vector weights = {SF_FLOAT64, count, count,
                                   .values = work->real_weights ? work->real_weights + first : NULL};
        if (reads)
            SF_TRY(sf_search_add(searches[p], &values, work->real_weights ? &weights : NULL, error));
        if (!p)
            continue;
        sf_buffer counts = {0};
        SF_TRY(sf_search_put_counts(searches[p], &counts, error));
        sf_cursor in = sf_cursor_over(counts.bytes, counts.length);
        SF_TRY(sf_search_add_counts(searches[0], &in, error));
        work->bytes_sent += counts.length;
        sf_buffer_free(&counts);
        for (size_t i = 0; i < sf_search_bitmap_words(searches[p]); i++)
            bitmaps[0][i] |= bitmaps[p][i];
    }
    sf_buffer news = {0};
    sf_status status = sf_search_advance(searches[0], &news, error);
    for (size_t p = 0; p < PROCESSES && status == SF_OK; p++) {
        sf_cursor in = sf_cursor_over(news.bytes, news.length);
        status = sf_search_get_news(searches[p], &in, p == 1 ? summary : NULL, error);
    }
    sf_buffer_free(&news);
    return status;
}

static sf_status settle(job *work, sf_summary *summary, const sf_wanted *wanted, sf_error *failure) {
    sf_buffer start = {0};
    uint64_t memory, *bitmaps[PROCESSES] = {0};
    SF_CHECK_OK(sf_search_put_start(summary, wanted, &start, &memory, &error));
    sf_search *searches[PROCESSES] = {0};
    sf_keep_budget budgets[PROCESSES];
    for (size_t p = 0; p < PROCESSES && memory; p++) {
        sf_cursor in = sf_cursor_over(start.bytes, start.length);
        budgets[p] = (sf_keep_budget){.most = work->budget};
        SF_CHECK_OK(sf_search_create(&in, p % (sf_isa_best() + 1), &budgets[p], &searches[p], &error));
        sf_search_lend_bitmap(searches[p], bitmaps[p] = calloc(sf_search_bitmap_words(searches[p]) + 1, 8));
    }
    sf_status status = SF_OK;
    while (memory && status == SF_OK && sf_search_round(searches[0]) != SF_ROUND_NONE)
        status = run_round(work, searches, bitmaps, summary, failure);
    for (size_t p = 0; p < PROCESSES && memory; p++) {
        sf_search_free(searches[p]);
        free(bitmaps[p]);
        SF_CHECK(budgets[p].used == 0);
    }
    sf_buffer_free(&start);
    return status;
}

static const sf_wanted QUANTILES = {.shares = SHARES, .share_count = SF_COUNT_OF(SHARES)};

static void check_quantiles(sf_summary *summary, const sf_test_data *data) {
    sf_summary *saved = sf_test_summary_copy(summary);
    sf_quantile got[SF_COUNT_OF(SHARES)];
    SF_CHECK_OK(sf_summary_quantiles(saved, SHARES, SF_COUNT_OF(SHARES), 0.95, got, &error));
    for (uint64_t i = 0, id = 0, below = data->counts[0]; i < SF_COUNT_OF(SHARES); i++) {
        while (!below || (long double)below < (long double)SHARES[i] * data->weight)
            below += data->counts[++id];
        SF_CHECK_THAT(got[i].exact && !sf_value_compare(got[i].value, sf_test_value(data, id)) &&
                          !sf_value_compare(got[i].lower, got[i].upper),
                      "%s, share %g", sf_test_shape_name(data->plan.shape), SHARES[i]);
    }
    sf_summary_destroy(saved);
}

SF_TEST(quantiles_of_any_shape_take_one_more_pass) {
    static const char *const names[] = {"tails", "kll", "t-digest", "gk:error=0.2"};
    for (unsigned trial = 0; trial < 2 * SF_SHAPE_COUNT; trial++) {
        sf_test_data data = sf_test_data_make((sf_test_plan){trial % 3, trial / 2, ROWS, trial % 2, .seed = trial});
        sf_summary *summary = sf_test_summary_named(names[trial % SF_COUNT_OF(names)], data.array);
        job work = {data.array, .budget = UINT64_MAX};
        SF_CHECK_OK(settle(&work, summary, &QUANTILES, &error));
        check_quantiles(summary, &data);
        SF_CHECK_THAT(work.passes <= 1 + (sf_summary_certainty(summary) == SF_UNBOUNDED), "trial %u: %d passes", trial,
                      work.passes);
        sf_summary_destroy(summary);
        sf_test_data_free(&data);
    }
}

SF_TEST(a_bracket_that_missed_costs_a_pass) {
    sf_test_data data = sf_test_data_make((sf_test_plan){SF_FLOAT64, SF_SORTED, ROWS, .seed = 1});
    double *misleading = malloc(ROWS * sizeof *misleading);
    SF_CHECK(misleading);
    for (size_t i = 0; i < ROWS; i++)
        misleading[i] = ((const double *)data.array.values)[i == ROWS - 1 ? i : i / 5];
    sf_summary *summary = sf_test_summary_named("tails", (sf_array){SF_FLOAT64, ROWS, misleading, NULL, 0});
    job work = {data.array, .budget = UINT64_MAX};
    SF_CHECK_OK(settle(&work, summary, &QUANTILES, &error));
    check_quantiles(summary, &data);
    SF_CHECK(work.passes == 2);
    sf_summary_destroy(summary);
    sf_test_data_free(&data);
    free(misleading);
}

/* Half of the rows are one value, and the median is the next. */
SF_TEST(ties_and_a_small_budget_keep_the_bytes_bounded) {
    int64_t *values = malloc(LONG_ROWS * sizeof *values);
    SF_CHECK(values);
    for (int64_t i = 0; i < LONG_ROWS; i++)
        values[i] = i % 2 ? 0 : 1 + i / 2 * 7 % (LONG_ROWS / 2);
    const double shares[] = {0.25, 0.5 + 1.0 / LONG_ROWS, 0.75};
    for (int keeps = 0; keeps < 2; keeps++) {
        job work = {{SF_INT64, LONG_ROWS, values, NULL, 0}, .budget = keeps ? UINT64_MAX : 0};
        sf_summary *summary = sf_test_summary_named("kll:error=0.03", work.rows);
        SF_CHECK_OK(settle(&work, summary, &(sf_wanted){.shares = shares, .share_count = 3}, &error));
        sf_quantile got[3];
        SF_CHECK_OK(sf_summary_quantiles(summary, shares, 3, 0.95, got, &error));
        SF_CHECK(got[0].value.int64 == 0 && got[1].value.int64 == 1 && got[2].value.int64 == LONG_ROWS / 4);
        SF_CHECK_THAT(work.rounds >= 2 && work.passes == (keeps ? 1 : 2) && work.bytes_sent < 150000,
                      "%d passes, %d rounds, %zu bytes", work.passes, work.rounds, work.bytes_sent);
        sf_summary_destroy(summary);
    }
    free(values);
}

SF_TEST(real_weights_give_the_weighted_quantile) {
    static double weights[ROWS];
    sf_test_data data = sf_test_data_make((sf_test_plan){SF_INT64, SF_SORTED, ROWS, .plain = true});
    long double total = 0, below = 0;
    for (size_t i = 0; i < ROWS; i++)
        total += weights[i] = 1e-25 * (1.5 + sin((double)i));
    sf_summary *summary = sf_test_summary_named("tails", sf_test_rows(&data, 0, 0));
    SF_CHECK_OK(sf_summary_update_weighted(summary, &data.array, weights, &error));
    job work = {data.array, weights, .budget = UINT64_MAX};
    SF_CHECK_OK(settle(&work, summary, &QUANTILES, &error));
    sf_quantile got;
    SF_CHECK_OK(sf_summary_quantiles(summary, &SHARES[2], 1, 0.95, &got, &error));
    size_t row = 0;
    while ((below += weights[row]) < SHARES[2] * total)
        row++;
    SF_CHECK(got.exact && got.value.int64 == ((const int64_t *)data.array.values)[row]);
    sf_summary_destroy(summary);
    sf_test_data_free(&data);
}

static sf_summary *summary_of_everything(const sf_test_data *data) {
    sf_summary *summary = sf_test_summary_named("misra-gries:error=0.01", sf_test_rows(data, 0, 0));
    SF_CHECK_OK(sf_summary_add_sketch(summary, "cpc", &error));
    if (sf_type_is_number(data->plan.type))
        SF_CHECK_OK(sf_summary_add_sketch(summary, "tails", &error));
    SF_CHECK_OK(sf_summary_update(summary, &data->array, &error));
    return summary;
}

static void check_ranks_and_bins(sf_summary *summary, const sf_test_data *data, const sf_wanted *wanted) {
    sf_estimate share, counts[5];
    SF_CHECK_OK(sf_summary_ranks(summary, wanted->ranked, 1, 0.95, &share, &error));
    SF_CHECK_OK(sf_summary_bin(summary, wanted->edges, 0.95, counts, &error));
    uint64_t up_to = 0, truth[5] = {0};
    for (size_t id = 0; id < data->ids; id++) {
        up_to += id <= 700 ? data->counts[id] : 0;
        truth[id == 4000 ? 3 : sf_min(id / 1000, 4)] += data->counts[id];
    }
    SF_CHECK(share.exact && share.lower == (double)up_to / (double)data->weight && share.upper == share.lower);
    for (size_t i = 0; i < SF_COUNT_OF(truth); i++)
        SF_CHECK(counts[i].exact && counts[i].estimate == (double)truth[i]);
}

SF_TEST(counts_ranks_bins_and_distinct_integers_become_exact) {
    for (sf_type type = 0; type <= SF_TUPLE; type++) {
        sf_test_data data = sf_test_data_make((sf_test_plan){type, SF_SKEWED, ROWS, type % 2, true, .seed = type});
        const sf_value asked[] = {sf_test_value(&data, 700), sf_test_value(&data, 1)};
        const sf_edges edges = {3, .low = sf_real(1000), .high = sf_real(4000)};
        const sf_wanted wanted = {.ranked = asked,
                                  .ranked_count = 1,
                                  .counted = asked,
                                  .counted_count = 2,
                                  .edges = &edges,
                                  .top = true,
                                  .bitmap_bytes = 1 << 20};
        sf_summary *first = summary_of_everything(&data);
        job work = {data.array, .budget = UINT64_MAX};
        SF_CHECK_OK(settle(&work, first, &wanted, &error));
        sf_summary *summary = sf_test_summary_copy(first);
        sf_top top;
        SF_CHECK_OK(sf_summary_top(summary, 5, &top, &error));
        SF_CHECK(work.passes == 1 && top.exact && top.proven && top.count == 5);
        for (size_t i = 0; i < top.count; i++)
            SF_CHECK(top.items[i].lower == data.counts[sf_test_ids_below(&data, top.items[i].value)]);
        const sf_count count = sf_test_count(summary, asked[0]);
        SF_CHECK(count.lower == data.counts[700] && count.upper == count.lower);
        const sf_estimate distinct = sf_test_distinct(summary);
        SF_CHECK(distinct.exact == (type < SF_FLOAT64) &&
                 (!distinct.exact || distinct.estimate == (double)data.distinct));
        if (sf_type_is_number(type))
            check_ranks_and_bins(summary, &data, &wanted);

        SF_CHECK_OK(sf_summary_merge(first, summary, &error));
        SF_CHECK_OK(sf_summary_update(summary, &data.array, &error));
        SF_CHECK(!sf_test_distinct(first).exact && !sf_test_distinct(summary).exact);
        free(top.items);
        sf_summary_destroy(first);
        sf_summary_destroy(summary);
        sf_test_data_free(&data);
    }
}

SF_TEST(rows_that_changed_are_noticed) {
    sf_test_data data = sf_test_data_make((sf_test_plan){SF_INT64, SF_SKEWED, ROWS, .seed = 1});
    sf_test_data other = sf_test_data_make((sf_test_plan){SF_INT64, SF_SHUFFLED, ROWS, .seed = 2});
    const sf_array changes[] = {sf_test_rows(&data, 1, ROWS), other.array};
    for (size_t i = 0; i < SF_COUNT_OF(changes); i++) {
        sf_summary *summary = summary_of_everything(&data);
        SF_CHECK_FAILS(settle(&(job){changes[i], .budget = 0}, summary, &(sf_wanted){.top = true}, &error),
                       "the data changed");
        sf_summary_destroy(summary);
    }
    sf_test_data_free(&data);
    sf_test_data_free(&other);
}
