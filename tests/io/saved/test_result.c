#include "io/saved/files.h"
#include "sketches/base/tuple.h"
#include "sketches/result/result.h"
#include "sketchfold.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <unistd.h>

static sf_summary *summary_of(sf_value value, const char *sketch) {
    return sf_test_summary_named(sketch, (sf_array){.type = value.type, .count = 1, .values = &value.uint64});
}

/* Groups `first`, `first + step`, ... each of which holds `value`. */
static sf_result grouped(uint64_t first, uint64_t step, uint64_t count, sf_value value, const char *sketch) {
    sf_result result = {0};
    sf_buffer key = {0};
    SF_CHECK_OK(sf_schema_add_key(&result.schema, &(sf_schema_field){.name = "/g"}, &error));
    SF_CHECK_OK(sf_schema_add_column(&result.schema, &(sf_schema_field){.name = "/x", .type = value.type}, &error));
    SF_CHECK_OK(sf_result_follow_schema(&result, &error));
    for (uint64_t i = 0; i < count; i++) {
        key.length = 0;
        sf_tuple_put(&key, &(sf_value){.type = SF_UINT64, .uint64 = first + i * step});
        SF_CHECK_OK(sf_page_list_add_summary(&result.columns->pages, sf_buffer_text(&key), 0, summary_of(value, sketch),
                                             &error));
    }
    sf_buffer_free(&key);
    return result;
}

/* By way of bytes, as in the tree. Frees `other`. */
static sf_status absorb(sf_result *result, sf_result other, sf_error *outcome) {
    sf_buffer bytes = {0};
    SF_CHECK_OK(sf_result_encode(&other, &bytes, &error));
    sf_result_free(&other);
    sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
    SF_CHECK_OK(sf_result_decode(&in, &other, &error));
    const sf_status status = sf_result_merge(result, &other, outcome);
    sf_result_free(&other);
    sf_buffer_free(&bytes);
    return status;
}

static sf_status check_multiples(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    sf_cursor parts = sf_cursor_over(group->key.bytes, group->key.length);
    sf_value key;
    sf_estimate distinct;
    SF_CHECK(sf_tuple_get(&parts, NULL, &key));
    SF_TRY(sf_summary_distinct(summary, 0.95, &distinct, error));
    unsigned wanted = (key.uint64 % 2 == 0) + (key.uint64 % 3 == 0);
    SF_CHECK(summary->totals.rows == wanted && distinct.estimate == wanted && summary->type == SF_FLOAT64);
    ++*(size_t *)context;
    return SF_OK;
}

SF_TEST(groups_merge_and_take_one_type) {
    sf_result result = grouped(0, 2, 9000, sf_number(SF_INT64, 1), "cpc");
    SF_CHECK_OK(absorb(&result, grouped(0, 3, 6000, (sf_value){.type = SF_FLOAT64, .float64 = 0.5}, "cpc"), &error));
    size_t seen = 0;
    SF_CHECK_OK(sf_page_list_visit(&result.columns->pages, check_multiples, &seen, &error));
    SF_CHECK(seen == 12000 && result.columns->pages.groups == seen);
    sf_result_free(&result);
}

SF_TEST(results_without_a_shared_group_must_still_agree) {
    sf_result result = grouped(0, 1, 2, sf_number(SF_INT64, UINT64_MAX), "cpc");
    SF_CHECK_FAILS(absorb(&result, grouped(5, 1, 2, sf_number(SF_INT64, 1), "hll"), &error), "hll");
    SF_CHECK_FAILS(absorb(&result, grouped(5, 1, 2, sf_number(SF_UINT64, UINT64_MAX), "cpc"), &error),
                   "18446744073709551615");
    sf_result_free(&result);
}

SF_TEST(a_nameless_column_takes_the_others_name) {
    sf_result result = grouped(0, 1, 1, sf_number(SF_INT64, 1), "hll");
    result.schema.columns->field.name[1] = 'y';
    result.schema.columns->nameless = true;
    SF_CHECK_OK(absorb(&result, grouped(0, 1, 1, sf_number(SF_INT64, 1), "hll"), &error));
    SF_CHECK(strcmp(result.columns->name, "/x") == 0 && !result.schema.columns->nameless);
    sf_result_free(&result);
}

static void check_unreadable(const char *path, const sf_buffer *bytes, size_t length) {
    FILE *file = fopen(path, "wb");
    SF_CHECK(file && fwrite(bytes->bytes, 1, length, file) == length && fclose(file) == 0);
    sf_summary *summary;
    SF_CHECK_FAILS(sf_summary_load(path, NULL, &summary, &error), path);
}

SF_TEST(a_saved_summary_loads_and_any_damage_is_refused) {
    char path[] = "/tmp/sketchfold-test-XXXXXX";
    close(mkstemp(path));
    sf_summary *summary = summary_of(sf_number(SF_INT64, 42), "misra-gries");
    SF_CHECK_OK(sf_summary_save(summary, "answer", path, &error));
    sf_summary_destroy(summary);
    SF_CHECK_FAILS(sf_summary_load(path, "anser", &summary, &error), "nearest is 'answer'");
    SF_CHECK_OK(sf_summary_load(path, "answer", &summary, &error));
    SF_CHECK(sf_summary_totals(summary)->max.int64 == 42);
    sf_summary_destroy(summary);

    sf_buffer bytes = {0};
    SF_CHECK_OK(sf_file_read(path, &bytes, &error));
    for (size_t at = 0; at < bytes.length; at++) {
        check_unreadable(path, &bytes, at);
        bytes.bytes[at] ^= 1 << at % 8;
        check_unreadable(path, &bytes, bytes.length);
        bytes.bytes[at] ^= 1 << at % 8;
    }
    sf_put_u8(&bytes, 0);
    check_unreadable(path, &bytes, bytes.length);
    sf_buffer_free(&bytes);
    unlink(path);
}
