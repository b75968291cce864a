#include "tests/support/test.h"

#include "sketches/base/random.h"
#include "sketches/kernels/range.h"

#include <math.h>

enum { COUNT = 77 };

static void check_range(sf_type type, const uint64_t *values) {
    sf_range wanted = {.min_key = UINT64_MAX};
    for (size_t i = 0; i < COUNT; i++) {
        const bool is_nan = type == SF_FLOAT64 && isnan(sf_number(type, values[i]).float64);
        wanted.has_nan |= is_nan;
        wanted.min_key = is_nan ? wanted.min_key : sf_min(wanted.min_key, sf_key_of(type, values[i]));
        wanted.max_key = is_nan ? wanted.max_key : sf_max(wanted.max_key, sf_key_of(type, values[i]));
    }
    for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
        const sf_range range = SF_KERNELS(sf_range_kernels, isa)->measure(type, values, COUNT, 0);
        SF_CHECK(range.min_key == wanted.min_key && range.max_key == wanted.max_key && range.has_nan == wanted.has_nan);
    }
}

SF_TEST(one_odd_value_is_found_in_any_place) {
    const uint64_t odd[] = {0, UINT32_MAX, UINT64_C(1) << 32, SF_SIGN_BIT, INT64_MAX, UINT64_MAX - 1};
    sf_random random = {1};
    for (sf_type type = SF_INT64; type <= SF_FLOAT64; type++)
        for (size_t place = 0; place < COUNT; place++)
            for (size_t which = 0; which < 2 * SF_COUNT_OF(odd); which++) {
                uint64_t values[COUNT];
                for (size_t i = 0; i < COUNT; i++)
                    values[i] = sf_random_next(&random) >> (which % 2 ? 32 : 2);
                values[place] = odd[which / 2];
                check_range(type, values);
            }
}
