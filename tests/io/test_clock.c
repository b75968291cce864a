#include "io/decode/times.h"
#include "sketches/base/random.h"
#include "sketches/batch.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <math.h>

enum { COUNT = 101 };

/* Blocks that lie close together take the vector code, and those that span the ages do not. */
SF_TEST(counts_give_their_instants_in_every_instruction_set) {
    static const int64_t steps[] = {SF_DAY, 3600 * SF_SECOND, SF_SECOND};
    sf_random random = {7};
    for (int trial = 0; trial < 3000; trial++) {
        const int64_t step = steps[trial % 3], grain = trial % 5 ? SF_SECOND : SF_SECOND / 8;
        const sf_type type = trial % 2 ? SF_FLOAT64 : SF_INT64;
        const sf_clock clock = {SF_NOLEAP, ((sf_nanos)sf_random_below(&random, 4000) - 2000) * 365 * SF_DAY, step, 0};
        const uint64_t span = UINT64_C(1) << sf_random_below(&random, grain == SF_SECOND ? 38 : 30);
        sf_bits counts[SF_BATCH_ROOM], times[SF_BATCH_ROOM];
        int64_t wanted[COUNT];
        uint8_t missing[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            sf_nanos since = ((sf_nanos)sf_random_below(&random, span) - (sf_nanos)(span / 4)) * grain;
            since -= type == SF_INT64 ? since % step : 0;
            const int64_t grains = (int64_t)(since / grain), step_grains = step / grain;
            counts[i] =
                type == SF_INT64 ? (uint64_t)(since / step) : sf_real((double)grains / (double)step_grains).uint64;
            SF_CHECK(sf_time_from_nanos(clock.epoch + since, &wanted[i]));
            missing[i] = trial % 7 == 0 && i % 3 == 0;
            counts[i] = missing[i] ? sf_real(NAN).uint64 : counts[i];
        }
        for (sf_isa isa = SF_ISA_BASELINE; isa <= sf_isa_best(); isa++) {
            SF_CHECK_OK(sf_clock_read(&clock, isa, type, counts, COUNT, missing, times, &error));
            for (size_t i = 0; i < COUNT; i++)
                SF_CHECK_THAT(missing[i] || (int64_t)times[i] == wanted[i], "trial %d: %" PRId64 ", not %" PRId64,
                              trial, (int64_t)times[i], wanted[i]);
        }
    }
}

SF_TEST(a_count_that_no_time_holds_is_refused) {
    const sf_clock clock = sf_clock_of_dtype("datetime64[D]");
    sf_bits times[SF_BATCH_ROOM];
    const sf_value far[] = {sf_real(INFINITY), sf_real(1e30), sf_real(0x1p51), sf_number(SF_UINT64, UINT64_MAX),
                            sf_number(SF_INT64, INT64_MAX)};
    for (size_t i = 0; i < SF_COUNT_OF(far); i++)
        SF_CHECK_FAILS(
            sf_clock_read(&clock, sf_isa_best(), far[i].type, (sf_bits[]){0, far[i].uint64}, 2, NULL, times, &error),
            "--raw");
}
