#include "sketches/result/doubt.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

/* Keys outside the set, of which the k-th has 1 + heaviest / k rows, and as many members of one row each. */
static sf_doubt simulate(double heaviest, double rate, double *false_rows, unsigned short dice[3]) {
    static sf_doubt_tally tally;
    memset(&tally, 0, sizeof tally);
    *false_rows = 0;
    for (int key = 1; key <= 10000; key++) {
        const double rows = 1 + floor(heaviest / key);
        const bool passes = erand48(dice) < rate;
        *(passes ? &tally.rows.passed[nrand48(dice) % SF_DOUBT_BUCKETS] : &tally.rows.refused) += rows;
        *false_rows += passes * rows;
        tally.rows.passed[nrand48(dice) % SF_DOUBT_BUCKETS]++;
    }
    tally.rows.kept = 10000 + *false_rows;
    return sf_doubt_of(&tally, rate, 0.95);
}

SF_TEST(the_bound_holds_on_skewed_keys_and_is_close_on_even_ones) {
    unsigned short dice[3] = {1, 2, 3};
    static const double skews[] = {0, 100, 1e6}, rates[] = {0.3, 0.02, 0.0002};
    for (size_t i = 0; i < 9; i++) {
        int misses = 0;
        for (int trial = 0; trial < 100; trial++) {
            double false_rows;
            const sf_doubt doubt = simulate(skews[i / 3], rates[i % 3], &false_rows, dice);
            misses += false_rows > (double)doubt.extra_rows;
            SF_CHECK(!doubt.lost_rows && (i != 1 || doubt.extra_rows < 700));
        }
        SF_CHECK_THAT(misses <= 5, "%d misses at a skew of %g and a rate of %g", misses, skews[i / 3], rates[i % 3]);
    }
}

SF_TEST(an_unknown_tally_stays_unknown_through_bytes_and_sums) {
    sf_doubt_tally *unknown = NULL, *read = NULL;
    sf_buffer bytes = {0};
    SF_CHECK_OK(sf_doubt_tally_unknown(&unknown, &error));
    sf_put_doubt_tally(&bytes, unknown);
    sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
    SF_CHECK_OK(sf_get_doubt_tally(&in, &read, &error));
    SF_CHECK_OK(sf_doubt_tally_add(&read, &(sf_doubt_tally){.rows.dropped = 5}, &error));
    const sf_doubt doubt = sf_doubt_of(read, 1e-9, 0.95);
    SF_CHECK(doubt.extra_rows == UINT64_MAX && doubt.lost_rows == 5 && isinf(doubt.extra_weight));
    free(unknown);
    free(read);
    sf_buffer_free(&bytes);
}
