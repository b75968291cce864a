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

SF_TEST(integers_print_whole) {
    SF_CHECK(strcmp(sf_number_format(sf_number(SF_INT64, SF_SIGN_BIT)).text, "-9223372036854775808") == 0);
    SF_CHECK(strcmp(sf_number_format(sf_number(SF_UINT64, UINT64_MAX)).text, "18446744073709551615") == 0);
    SF_CHECK(strcmp(sf_number_format(sf_number(SF_INT64, 0)).text, "0") == 0);
}
