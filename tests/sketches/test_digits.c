#include "sketches/base/random.h"
#include "sketches/base/value.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check_against_printf(double real) {
    char wanted[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(wanted, sizeof wanted, "%.*g", precision, real);
        if (strtod(wanted, NULL) == real)
            break;
    }
    sf_digits got = sf_number_format((sf_value){.type = SF_FLOAT64, .float64 = real});
    SF_CHECK_THAT(strcmp(got.text, wanted) == 0, "%a gives %s, not %s", real, got.text, wanted);
}

SF_TEST(doubles_get_the_digits_that_printf_gives) {
    sf_random random = {1};
    for (int i = 0; i < 30000; i++) {
        double real = ldexp(sf_random_unit(&random) - 0.5, (int)sf_random_below(&random, 80) - 20);
        check_against_printf(real);
        check_against_printf((float)real);
        check_against_printf(round(real * 1000) / 1000);
    }
    for (int power = -20; power <= 60; power++) {
        const double edges[] = {ldexp(1, power), pow(10, power)};
        for (size_t i = 0; i < SF_COUNT_OF(edges); i++) {
            check_against_printf(edges[i]);
            check_against_printf(nextafter(edges[i], 0));
            check_against_printf(nextafter(edges[i], INFINITY));
        }
    }
    check_against_printf(-0.0);
    check_against_printf(-INFINITY);
}

static size_t significant_digits(const char *text) {
    size_t count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        zeros = *text == '0' ? zeros + 1 : *text == '.' ? zeros : 0;
    }
    return count - zeros;
}

static void check_shortest(double real, bool is_float32) {
    sf_digits got;
    char shorter[400];
    *sf_write_number(got.text, sf_real(real), is_float32) = '\0';
    SF_CHECK_THAT((is_float32 ? strtof(got.text, NULL) : strtod(got.text, NULL)) == real, "%a gives %s", real,
                  got.text);
    const int digits = (int)significant_digits(got.text);
    snprintf(shorter, sizeof shorter, "%.*g", digits - 1, real);
    SF_CHECK_THAT(digits < 2 || real == floor(real) ||
                      (is_float32 ? strtof(shorter, NULL) : strtod(shorter, NULL)) != real,
                  "%a gives %s, though %s would do", real, got.text, shorter);
}

SF_TEST(floats_of_any_size_get_the_fewest_digits_that_read_back) {
    sf_random random = {2};
    for (int power = -1074; power <= 1023; power++) {
        const double reals[] = {ldexp(1, power), nextafter(ldexp(1, power), 0),
                                ldexp(1 + sf_random_unit(&random), power), -ldexp(1 + sf_random_unit(&random), power)};
        for (size_t i = 0; i < SF_COUNT_OF(reals); i++) {
            check_shortest(reals[i], false);
            check_shortest((float)reals[i], true);
        }
        if (power > -1022)
            check_against_printf(reals[2]);
    }
    for (int i = 0; i < 30000; i++)
        check_shortest((float)ldexp(sf_random_unit(&random), (int)sf_random_below(&random, 276) - 149), true);
}

SF_TEST(integers_print_whole) {
    SF_CHECK(strcmp(sf_number_format(sf_number(SF_INT64, SF_SIGN_BIT)).text, "-9223372036854775808") == 0);
    SF_CHECK(strcmp(sf_number_format(sf_number(SF_UINT64, UINT64_MAX)).text, "18446744073709551615") == 0);
    SF_CHECK(strcmp(sf_number_format(sf_number(SF_INT64, 0)).text, "0") == 0);
}
