/* Files that earlier releases wrote must still give their answers. scripts/make-guards made them from 40,000 rows:
 * each of 0 to 1,999 ten times, and 7 another 20,000 times, beside the text "odd" or "even". */
#include "io/saved/result_file.h"
#include "sketches/base/tuple.h"
#include "sketches/registry.h"
#include "sketchfold.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = 40000, VALUES = 2000, SEVENS = 20010 };

static sf_result load(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/guards/%s.sk", SF_TESTS_DIR, name);
    sf_result result;
    SF_CHECK_OK(sf_result_load(path, &result, &error));
    SF_CHECK(result.column_count == 1 && result.catalog.files.count == 1);
    return result;
}

static void check_distinct(sf_summary *summary, double truth) {
    sf_estimate count;
    SF_CHECK_OK(sf_summary_distinct(summary, 0.9999, &count, &error));
    SF_CHECK(count.lower <= truth && truth <= count.upper && fabs(count.estimate - truth) < 0.2 * truth);
}

static void check_seven(sf_count count) {
    SF_CHECK(count.lower <= SEVENS && SEVENS <= count.upper && count.upper - count.lower <= ROWS / 20);
}

static void check_top(sf_summary *summary, sf_value seven) {
    sf_top top;
    SF_CHECK_OK(sf_summary_top(summary, 1, &top, &error));
    SF_CHECK(top.count == 1 && sf_value_compare(top.items->value, seven) == 0);
    check_seven(*top.items);
    free(top.items);
}

/* A rank of 0.05 is 200 values wide here. */
static void check_quantiles(sf_summary *summary) {
    sf_quantile found[2];
    SF_CHECK_OK(sf_summary_quantiles(summary, (double[]){0.7, 0.9}, 2, 0.95, found, &error));
    SF_CHECK(labs(found[0].value.int64 - 800) <= 200 && labs(found[1].value.int64 - 1600) <= 200);
}

static void check_filter(sf_summary *summary) {
    int64_t values[2 * VALUES];
    uint8_t passed[2 * VALUES];
    for (int i = 0; i < 2 * VALUES; i++)
        values[i] = i;
    SF_CHECK_OK(sf_summary_probe(summary, &(sf_array){.type = SF_INT64, .count = 2 * VALUES, .values = values}, passed,
                                 &error));
    int counts[2] = {0};
    for (int i = 0; i < 2 * VALUES; i++)
        counts[i / VALUES] += passed[i];
    SF_CHECK(counts[0] >= VALUES * (1 - 2 * sf_summary_false_negative_rate(summary)) && counts[0] > VALUES / 2);
    SF_CHECK(counts[1] < VALUES / 10);
}

SF_TEST(every_algorithm_has_a_guard_that_still_answers) {
    const sf_algorithm *algorithm;
    for (size_t i = 0; (algorithm = sf_algorithm_at(i)); i++) {
        sf_result result = load(algorithm->name);
        sf_summary *summary = sf_result_model(&result, 0);
        SF_CHECK(summary->sketches[algorithm->family] && summary->sketches[algorithm->family]->algorithm == algorithm);
        SF_CHECK(summary->totals.rows == ROWS && summary->totals.max.int64 == VALUES - 1);
        if (algorithm->family == SF_DISTINCT)
            check_distinct(summary, VALUES);
        else if (algorithm->family == SF_TOP)
            check_top(summary, sf_number(SF_INT64, 7));
        else if (algorithm->family == SF_COUNTS)
            check_seven(sf_test_count(summary, sf_number(SF_INT64, 7)));
        else if (algorithm->family == SF_QUANTILES)
            check_quantiles(summary);
        else
            check_filter(summary);
        sf_result_free(&result);
    }
}

static sf_status check_group(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    (void)context;
    (void)error;
    bool odd = memmem(group->key.bytes, group->key.length, "odd", 3);
    SF_CHECK(summary->totals.rows == (odd ? 20500 : 500) && summary->totals.max.int64 == 98 + odd);
    check_distinct(summary, 50);
    return SF_OK;
}

SF_TEST(groups_and_conditions_still_open) {
    sf_result result = load("grouped");
    SF_CHECK(strcmp(result.schema.keys->name, ":kind") == 0 && result.schema.where.count == 1 &&
             result.columns->pages.groups == 2);
    SF_CHECK_OK(sf_page_list_visit(&result.columns->pages, check_group, NULL, &error));
    sf_result_free(&result);
}

SF_TEST(tuples_still_open) {
    sf_result result = load("tuple");
    sf_buffer tuple = {0};
    sf_tuple_put(&tuple, &(sf_value){.type = SF_TEXT, .text = sf_text_of("odd")});
    sf_tuple_put(&tuple, &(sf_value){.type = SF_INT64, .int64 = 7});
    check_distinct(sf_result_model(&result, 0), VALUES);
    check_top(sf_result_model(&result, 0), (sf_value){.type = SF_TUPLE, .text = {(char *)tuple.bytes, tuple.length}});
    sf_buffer_free(&tuple);
    sf_result_free(&result);
}

/* A saved sketch merges with a later scan only for as long as every value hashes as it did. */
static void check_known(const char *name, sf_array values) {
    sf_result result = load(name);
    sf_summary *summary = sf_result_model(&result, 0);
    const double before = sf_test_distinct(summary).estimate;
    SF_CHECK_OK(sf_summary_update(summary, &values, &error));
    SF_CHECK_THAT(sf_test_distinct(summary).estimate == before, "%s no longer knows its own values", name);
    sf_result_free(&result);
}

SF_TEST(numbers_text_and_tuples_hash_as_they_did) {
    const sf_text kinds[] = {sf_text_of("even"), sf_text_of("odd")};
    int64_t numbers[VALUES];
    sf_buffer packed[VALUES] = {{0}};
    sf_text tuples[VALUES];
    for (int i = 0; i < VALUES; i++) {
        numbers[i] = i;
        sf_tuple_put(&packed[i], &(sf_value){.type = SF_TEXT, .text = kinds[i % 2]});
        sf_tuple_put(&packed[i], &(sf_value){.type = SF_INT64, .int64 = i});
        tuples[i] = sf_buffer_text(&packed[i]);
    }
    for (const sf_algorithm *const *row = sf_distinct_algorithms; *row; row++)
        check_known((*row)->name, (sf_array){.type = SF_INT64, .count = VALUES, .values = numbers});
    check_known("text", (sf_array){.type = SF_TEXT, .count = SF_COUNT_OF(kinds), .values = kinds});
    check_known("tuple", (sf_array){.type = SF_TUPLE, .count = VALUES, .values = tuples});
    for (int i = 0; i < VALUES; i++)
        sf_buffer_free(&packed[i]);
}
