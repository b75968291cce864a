#include "tests/support/test.h"

#include "sketches/base/bounds.h"
#include "sketches/base/random.h"
#include "sketches/base/tuple.h"

#include <math.h>

static sf_value parsed(const char *text) {
    sf_value number;
    SF_CHECK_THAT(sf_number_parse(text, &number), "cannot parse %s", text);
    return number;
}

static const char *const ascending[] = {"-inf",
                                        "-1e300",
                                        "-9223372036854775808",
                                        "-9223372036854775807",
                                        "-9007199254740993",
                                        "-1.5",
                                        "-1",
                                        "0",
                                        "1e-300",
                                        "1",
                                        "9007199254740992.0",
                                        "9007199254740993",
                                        "9223372036854775807",
                                        "9223372036854775808",
                                        "18446744073709551615",
                                        "1.8446744073709552e19",
                                        "inf"};

SF_TEST(numbers_compare_exactly_across_types) {
    for (size_t i = 0; i < SF_COUNT_OF(ascending); i++)
        for (size_t j = 0; j < SF_COUNT_OF(ascending); j++)
            SF_CHECK(sf_value_compare(parsed(ascending[i]), parsed(ascending[j])) == SF_COMPARE(i, j));
    SF_CHECK(sf_value_compare(parsed("-0.0"), parsed("0.0")) == 0);
}

SF_TEST(conversion_never_changes_a_value) {
    sf_value to;
    SF_CHECK(sf_value_convert(parsed("3.0"), SF_UINT64, &to) && to.uint64 == 3);
    SF_CHECK(!sf_value_convert(parsed("-1"), SF_UINT64, &to));
    SF_CHECK(!sf_value_convert(parsed("0.5"), SF_INT64, &to));
    SF_CHECK(!sf_value_convert(parsed("9007199254740993"), SF_FLOAT64, &to));
    SF_CHECK(!sf_value_convert(parsed("9223372036854775808"), SF_INT64, &to));
}

SF_TEST(only_whole_strings_are_numbers) {
    sf_value number;
    const char *const others[] = {"", " ", "1x", "nan", "1,5", "--1"};
    for (size_t i = 0; i < SF_COUNT_OF(others); i++)
        SF_CHECK_THAT(!sf_number_parse(others[i], &number), "parsed '%s'", others[i]);
    SF_CHECK(strcmp(sf_number_format(parsed(" 0.1 ")).text, "0.1") == 0);
}

SF_TEST(tuples_keep_the_order_and_meaning_of_numbers) {
    sf_buffer previous = {0}, scratch = {0};
    for (size_t i = 0; i < SF_COUNT_OF(ascending); i++) {
        sf_buffer tuple = {0};
        sf_value number = parsed(ascending[i]), back;
        sf_tuple_put(&tuple, &number);
        sf_cursor in = sf_cursor_over(tuple.bytes, tuple.length);
        SF_CHECK(sf_tuple_get(&in, &scratch, &back) && sf_value_compare(number, back) == 0);
        SF_CHECK(!previous.bytes || memcmp(previous.bytes, tuple.bytes, tuple.length) < 0);
        sf_buffer_free(&previous);
        previous = tuple;
    }
    sf_buffer_free(&previous);
}

SF_TEST(tuples_keep_their_parts_apart) {
    const sf_text parts[] = {{"a\0\1b", 4}, {"", 0}, {"c", 1}};
    sf_buffer tuple = {0}, scratch = {0};
    for (size_t i = 0; i < SF_COUNT_OF(parts); i++)
        sf_tuple_put(&tuple, &(sf_value){.type = SF_TEXT, .text = parts[i]});
    sf_tuple_put(&tuple, NULL);
    sf_cursor in = sf_cursor_over(tuple.bytes, tuple.length);
    sf_value part;
    for (size_t i = 0; i < SF_COUNT_OF(parts); i++)
        SF_CHECK(sf_tuple_get(&in, &scratch, &part) && sf_text_equal(part.text, parts[i]));
    SF_CHECK(!sf_tuple_get(&in, &scratch, &part) && !in.failed && !sf_cursor_left(&in));
    sf_buffer_free(&tuple);
    sf_buffer_free(&scratch);
}

SF_TEST(varints_round_trip_and_refuse_truncation) {
    sf_random random = {1};
    for (int bits = 0; bits < 64; bits++) {
        uint64_t word = sf_random_next(&random) >> bits;
        sf_buffer out = {0};
        sf_put_varint(&out, word);
        sf_cursor whole = sf_cursor_over(out.bytes, out.length), cut = sf_cursor_over(out.bytes, out.length - 1);
        SF_CHECK(sf_get_varint(&whole) == word && !whole.failed);
        SF_CHECK(sf_get_varint(&cut) == 0 && cut.failed);
        sf_buffer_free(&out);
    }
}

SF_TEST(normal_deviations_match_the_tables) {
    SF_CHECK(fabs(sf_normal_deviations(0.5) - 0.6744897502) < 1e-8);
    SF_CHECK(fabs(sf_normal_deviations(0.95) - 1.9599639845) < 1e-8);
    SF_CHECK(fabs(sf_normal_deviations(0.999999) - 4.8916384757) < 1e-6);
}
