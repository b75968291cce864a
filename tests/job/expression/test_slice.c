#include "tests/support/test.h"

#include "job/expression/condition.h"
#include "job/groups/index.h"
#include "job/parallel/tree.h"
#include "sketches/base/random.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    uint64_t words[SF_BATCH_ROWS];
    uint8_t missing[SF_BATCH_ROWS];
    sf_vector slice;
} column;

static const char *const landmarks[] = {"-inf",
                                        "-9223372036854775808",
                                        "-9007199254740993",
                                        "-1",
                                        "-0.0",
                                        "0",
                                        "0.5",
                                        "1",
                                        "3000000",
                                        "9007199254740992",
                                        "9007199254740993",
                                        "9223372036854775807",
                                        "9223372036854775808",
                                        "18446744073709551615",
                                        "1e30",
                                        "inf"};

/* Landmarks that the type holds, with NaN and flagged rows between them. */
static void fill(column *made, sf_type type, sf_random *random) {
    made->slice = (sf_vector){.type = type,
                              .count = 1 + sf_random_below(random, SF_BATCH_ROWS),
                              .values = made->words,
                              .missing = made->missing};
    for (size_t i = 0; i < made->slice.count; i++) {
        sf_value value;
        sf_number_parse(landmarks[sf_random_below(random, SF_COUNT_OF(landmarks))], &value);
        if (!sf_value_convert(value, type, &value))
            value = type == SF_FLOAT64 ? (sf_value){.float64 = NAN} : sf_number(type, sf_random_below(random, 3));
        made->words[i] = value.uint64;
        made->missing[i] = sf_random_below(random, 9) == 0;
    }
}

static bool is_missing(const column *made, size_t row) {
    return made->missing[row] ||
           (made->slice.type == SF_FLOAT64 && isnan(sf_number(SF_FLOAT64, made->words[row]).float64));
}

static void check_condition(const column *made, sf_relation relation, const char *operand, sf_isa isa) {
    sf_condition condition = {.column = "x", .relation = relation, .operand = (char *)operand};
    sf_test test;
    sf_row_set kept = sf_first_rows(made->slice.count);
    SF_CHECK_OK(sf_test_prepare(&condition, made->slice.type, false, isa, &test, &error));
    SF_CHECK_OK(sf_test_apply(&test, &made->slice, &kept, &error));

    sf_value number;
    sf_number_parse(operand, &number);
    uint64_t wanted[SF_BATCH_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < made->slice.count; i++) {
        int order = sf_value_compare(sf_number(made->slice.type, made->words[i]), number);
        const bool passes[] = {order == 0, order != 0, order<0, order <= 0, order> 0, order >= 0};
        if (!is_missing(made, i) && passes[relation])
            wanted[count++] = made->words[i];
    }
    sf_slice_room room;
    SF_CHECK_THAT(SF_KERNELS(sf_slice_kernels, isa)->count(&kept) == count &&
                      memcmp(sf_slice_gather(&made->slice, isa, &kept, count, &room), wanted, count * 8) == 0,
                  "%s, relation %d to %s, %s", sf_type_name(made->slice.type), relation, operand, sf_isa_name(isa));
}

SF_TEST(conditions_keep_the_rows_that_exact_comparison_keeps) {
    sf_random random = {1};
    column made;
    for (sf_isa isa = 0; isa <= sf_isa_best(); isa++)
        for (sf_type type = SF_INT64; type <= SF_FLOAT64; type++)
            for (size_t i = 0; i < SF_COUNT_OF(landmarks); i++) {
                fill(&made, type, &random);
                for (sf_relation relation = SF_EQUAL; relation < SF_IN_FILTER; relation++)
                    check_condition(&made, relation, landmarks[i], isa);
            }
}

static void check_parse(const char *text, const char *name, sf_relation relation, const char *operand) {
    sf_condition condition;
    sf_team alone;
    sf_team_alone(&alone);
    SF_CHECK_OK(sf_condition_parse_all(&alone, text, &condition, &error));
    SF_CHECK_THAT(strcmp(condition.column, name) == 0 && condition.relation == relation &&
                      strcmp(condition.operand, operand) == 0,
                  "'%s' gave '%s', %d, '%s'", text, condition.column, condition.relation, condition.operand);
    sf_condition_free(&condition);
}

SF_TEST(conditions_are_read_as_people_type_them) {
    check_parse("/q=0", "/q", SF_EQUAL, "0");
    check_parse("  /q  ==  -1 ", "/q", SF_EQUAL, "-1");
    check_parse("/q<=-1", "/q", SF_AT_MOST, "-1");
    check_parse("/time in s > 3", "/time in s", SF_ABOVE, "3");
    check_parse("/a\\=b != x=y in z", "/a\\=b", SF_UNEQUAL, "x=y in z");
    check_parse("/wow! >= ", "/wow!", SF_AT_LEAST, "");
}

SF_TEST(the_index_numbers_values_by_meaning_and_sorts_them_as_tuples) {
    sf_random random = {2};
    sf_index index = {0};
    column made;
    for (int round = 0; round < 30; round++) {
        fill(&made, (sf_type)(round % 3), &random);
        sf_row_set rows = sf_first_rows(made.slice.count);
        uint64_t room[SF_BATCH_ROWS], alone;
        const uint64_t *numbers;
        SF_CHECK_OK(sf_index_add_rows(&index, &made.slice, &rows, sf_isa_best(), room, &numbers, &error));
        for (size_t i = 0; i < made.slice.count; i++) {
            sf_value value = sf_number(made.slice.type, made.words[i]);
            SF_CHECK_OK(sf_index_add(&index, is_missing(&made, i) ? NULL : &value, &alone, &error));
            SF_CHECK(alone == numbers[i]);
        }
    }
    SF_CHECK(index.count == SF_COUNT_OF(landmarks) + 1); // -0.0 is 0; 2 and the missing value come in.
    uint32_t *order = sf_index_sorted(&index);
    sf_buffer previous = {0};
    for (size_t i = 0; i < index.count; i++) {
        sf_buffer tuple = {0};
        sf_index_put_part(&index, order[i], &tuple);
        SF_CHECK(sf_text_compare((sf_text){(char *)previous.bytes, previous.length},
                                 (sf_text){(char *)tuple.bytes, tuple.length}) < 0);
        sf_buffer_free(&previous);
        previous = tuple;
    }
    sf_buffer_free(&previous);
    free(order);
    sf_index_free(&index);
}
