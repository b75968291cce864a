/* Parsing and binding, seen through the canonical form and the errors. */
#include "tests/job/expression/table.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>

static void check_spelling(const char *typed, const char *canonical, const sf_expressions *definitions) {
    sf_program *program = sf_program_create(sf_isa_best());
    sf_term *term = NULL, *again = NULL;
    SF_CHECK_OK(bind_text(program, typed, SF_AS_VALUE, definitions, NULL, &term, &error));
    SF_CHECK_THAT(strcmp(term->text, canonical) == 0, "%s is spelled %s", typed, term->text);
    SF_CHECK_OK(bind_text(program, canonical, SF_AS_VALUE, NULL, NULL, &again, &error));
    SF_CHECK_THAT(strcmp(again->text, canonical) == 0, "%s reads back as %s", canonical, again->text);
    sf_program_destroy(program);
}

static void check_refusal(const char *typed, const char *words, const sf_expressions *definitions) {
    sf_program *program = sf_program_create(sf_isa_best());
    sf_term *term;
    SF_CHECK_FAILS(bind_text(program, typed, SF_AS_CONDITION, definitions, NULL, &term, &error), words);
    sf_program_destroy(program);
}

SF_TEST(what_means_the_same_is_spelled_the_same) {
    static const char *const cases[][2] = {
        {"i==1.0", "/i = 1"},
        {"3 < x", "/x > 3"},
        {"i<>true", "/i != 1"},
        {"f <= 0.10000000001", "/f <= 0.1"},
        {"x > 1/4 + 2^3", "/x > 8.25"},
        {"i BETWEEN 1 AND 2 and (j = 0 and x < 1e3)", "/i >= 1 and /i <= 2 and /j = 0 and /x < 1000"},
        {"not i = 1 or j = 2 and x is not null", "not (/i = 1) or /j = 2 and not (/x is missing)"},
        {"(i = 1 or j = 2) and flag", "(/i = 1 or /j = 2) and /flag = 1"},
        {"i not in (3, -1, 3.0, j)", "not (/i = /j or /i in (-1, 3))"},
        {"-x^2", "-/x ^ 2"},
        {"(-x)^-2", "(-/x) ^ (-2)"},
        {"x^y^2", "/x ^ (/y ^ 2)"},
        {"i-(j-1)-2*(i%3)/4.", "/i - (/j - 1) - 2 * (/i % 3) / 4.0"},
        {"i/j", "/i / /j"},
        {"FLOOR(i/(j*2))", "floor(/i / (/j * 2))"},
        {"/x*2", "/x * 2"},
        {"i > -9223372036854775808", "/i > -9223372036854775808"},
        {"`a=b c` > 1", "`/a\\=b c` > 1"},
        {"t >= 2050-2-30", "/t >= 2050-02-30T00:00:00"},
        {"'2050-02-30 12:00' > t", "/t < 2050-02-30T12:00:00"},
        {"t < 2050-01-01T06:00+02:00", "/t < 2050-01-01T04:00:00"},
        {"grade >= mid", "/grade in (high, mid)"},
        {"season(t) = DJF and file() like '%.h5'", "season(/t) = DJF and file() like '%.h5'"},
    };
    for (size_t i = 0; i < SF_COUNT_OF(cases); i++)
        check_spelling(cases[i][0], cases[i][1], NULL);
}

SF_TEST(bare_words_beside_text_are_text) {
    static const char *const cases[][2] = {
        {"s = New York", "/s = New York"},
        {"s = /blog/a?b=1", "/s = '/blog/a?b=1'"},
        {"s = r", "/s = r"},
        {"s = `r`", "/s = (/r)"},
        {"s = 007", "/s = '007'"},
        {"s = O'Brien", "/s = 'O''Brien'"},
        {"s = Washington, DC", "/s = 'Washington, DC'"},
        {"s = OR or s = IN", "/s = 'OR' or /s = 'IN'"},
        {"(s != US) and i = 0", "/s != US and /i = 0"},
        {"s in (New York, 'a,b', 1)", "/s in ('1', New York, 'a,b')"},
        {"s = \"say \"\"hi\"\"\"", "/s = 'say \"hi\"'"},
        {"s >= 2020-01-01", "/s >= 2020-01-01"},
        {"s like a%", "/s like 'a%'"},
    };
    for (size_t i = 0; i < SF_COUNT_OF(cases); i++)
        check_spelling(cases[i][0], cases[i][1], NULL);
}

SF_TEST(a_slip_is_an_error_that_shows_its_place) {
    static const char *const cases[][2] = {
        {"s = Trinidad and Tobago", "at character 18 (Tobago): no column Tobago; text with 'and'"},
        {"s = US && i = 0", "write 'and' or 'or'"},
        {"s = US i=0", "at character 8"},
        {"s => US", "expected a column or a value"},
        {"s != \xe2\x80\x98US\xe2\x80\x99", "typographic"},
        {"t >= 2050-06", "no time"},
        {"s = 'US", "never closed"},
        {"s = 'US' x", "expected an operator"},
        {"s = Made in Italy", "between two tests"},
        {"s =", "at the end"},
        {"x > 1 2", "at character 7"},
        {"x > 1 +", "at the end"},
        {"1 < x < 2", "between two tests"},
        {"(x > 1", "closing bracket"},
        {"x > 1)", "never opened"},
        {"sqr(x) > 1", "the nearest is sqrt"},
        {"hypot(x) > 1", "takes 2 arguments"},
        {"x", "no condition"},
        {"x = null", "is missing"},
        {"x = 'a'", "holds numbers"},
        {"x > 2020-01-01", "holds times"},
        {"s + 1 > 2", "holds text"},
        {"x like 'a'", "for text"},
        {"t > 2050-01-31", "360_day"},
        {"t > 5", "no time"},
        {"month(x) = 1", "takes times"},
        {"grade < top", "'low' to 'high'"},
        {"bin(x, 0) = 1", "above 0"},
        {"i < 2^64", "overflows"},
    };
    for (size_t i = 0; i < SF_COUNT_OF(cases); i++)
        check_refusal(cases[i][0], cases[i][1], NULL);
}

SF_TEST(definitions_see_those_before_them_and_hide_columns) {
    sf_expressions lets = {0};
    SF_CHECK_OK(sf_expressions_parse(&lets, "--let", "x = x - 273.15", SF_DEFINITION, &error));
    SF_CHECK_OK(sf_expressions_parse(&lets, "--let", "warm = x > limit", SF_DEFINITION, &error));
    SF_CHECK_OK(sf_expressions_parse(&lets, "--let", "limit = 20", SF_DEFINITION, &error));
    check_spelling("x * limit", "(/x - 273.15) * 20", &lets);
    check_refusal("warm", "limit is defined by a later --let", &lets);
    SF_CHECK_FAILS(sf_expressions_parse(&lets, "--let", "x = 1", SF_DEFINITION, &error), "defined twice");
    SF_CHECK_FAILS(sf_expressions_parse(&lets, "--let", "y == 1", SF_DEFINITION, &error), "NAME = EXPRESSION");
    sf_expressions_free(&lets);
}

SF_TEST(units_last_only_where_they_are_still_true) {
    static const char *const cases[][2] = {{"x - y", "K"}, {"bin(abs(x), 2)", "K"}, {"x - 273.15", ""},
                                           {"x * y", ""},  {"x * 1000", ""},        {"t - 2000-01-01", "seconds"}};
    sf_program *program = sf_program_create(sf_isa_best());
    for (size_t i = 0; i < SF_COUNT_OF(cases); i++) {
        sf_term *term = NULL;
        SF_CHECK_OK(bind_text(program, cases[i][0], SF_AS_NUMBER, NULL, NULL, &term, &error));
        SF_CHECK_THAT(strcmp(term->meaning.unit, cases[i][1]) == 0, "%s is in %s", cases[i][0], term->meaning.unit);
    }
    sf_program_destroy(program);
}

SF_TEST(a_list_of_keys_splits_at_its_own_commas) {
    sf_expressions keys = {0};
    sf_strings sets = {0};
    SF_CHECK_OK(sf_expressions_parse(&keys, "--group-by", "s = a b, bin(x, 2), i in run=1/my ids.npy, `a,b`",
                                     SF_EXPRESSION_LIST, &error));
    SF_CHECK_OK(sf_expressions_list_sets(&keys, &sets, &error));
    SF_CHECK(keys.count == 4 && sets.count == 1 && strcmp(sets.items[0], "run=1/my ids.npy") == 0);
    sf_expressions_free(&keys);
    sf_strings_free(&sets);
}

SF_TEST(what_is_too_large_is_refused_at_once) {
    static char text[2 * SF_EXPRESSION_BYTES];
    static const char *const cases[][2] = {{"(", "nest"}, {"i+", "nest"}, {"not ", "nest"}, {"i=1 or ", "operators"}};
    for (size_t i = 0; i < SF_COUNT_OF(cases); i++) {
        for (size_t n = 0; n < 10000; n++)
            sprintf(text + n * strlen(cases[i][0]), "%s", cases[i][0]);
        check_refusal(text, cases[i][1], NULL);
    }
    memset(text, ' ', sizeof text - 1);
    check_refusal(text, "longer than", NULL);

    sf_expressions lets = {0};
    SF_CHECK_OK(sf_expressions_parse(&lets, "--let", "a0 = x", SF_DEFINITION, &error));
    for (int i = 1; i <= 60; i++) {
        sprintf(text, "a%d = a%d + a%d", i, i - 1, i - 1);
        SF_CHECK_OK(sf_expressions_parse(&lets, "--let", text, SF_DEFINITION, &error));
    }
    check_refusal("a60 > 0", "written out", &lets);
    sf_expressions_free(&lets);
}
