#include "sketches/filter/matches.h"
#include "tests/sketches/filter/keys.h"

#include <math.h>

enum { MEMBERS = 2000, KEYS = 2 * SF_BATCH_ROWS, TRIALS = 120 };

typedef uint64_t rows_of_key(uint64_t key);

static uint64_t once(uint64_t key) {
    (void)key;
    return 1;
}

static uint64_t a_thousand_times(uint64_t key) {
    (void)key;
    return 1000;
}

static uint64_t skewed_towards_others(uint64_t key) {
    return 1 + 100000 / (KEYS - key);
}

static uint64_t skewed_towards_members(uint64_t key) {
    return 1 + 100000 / (1 + key);
}

static uint64_t a_few_heavy_others(uint64_t key) {
    return key >= KEYS - 60 ? 5000 : 1;
}

static sf_estimate estimate_of(sf_summary *summary, const uint64_t *rows) {
    sf_matches matches = {0};
    for (uint64_t first = 0, keys[SF_BATCH_ROWS]; first < KEYS; first += SF_BATCH_ROWS) {
        sf_array batch = next_keys(keys, first, KEYS);
        batch.weights = rows + first;
        uint8_t passed[SF_BATCH_ROWS];
        sf_matches_probe(&matches, sf_summary_filter(summary), &batch, passed);
    }
    return sf_matches_estimate(&matches, sf_filter_rates_of(sf_summary_filter(summary)), 0.95);
}

static sf_summary *members(const char *name, uint64_t seed) {
    sf_summary *summary = sf_summary_create(SF_UINT64, &(sf_hashing){SF_HASH_XXH3, seed});
    SF_CHECK_OK(sf_summary_add_sketch(summary, name, &error));
    return with_keys(summary, 0, MEMBERS);
}

SF_TEST(the_bounds_hold_however_keys_repeat) {
    rows_of_key *const shapes[] = {once, a_thousand_times, skewed_towards_others, skewed_towards_members,
                                   a_few_heavy_others};
    const char *const names[] = {"blocked-bloom:keys=2000", "bloom:bytes=400,hashes=1", "chaotic:bytes=2500"};
    for (size_t i = 0; i < SF_COUNT_OF(shapes) * SF_COUNT_OF(names); i++) {
        uint64_t rows[KEYS], truth = 0, missed = 0;
        for (uint64_t key = 0; key < KEYS; key++) {
            rows[key] = shapes[i % SF_COUNT_OF(shapes)](key);
            truth += key < MEMBERS ? rows[key] : 0;
        }
        for (uint64_t seed = 0; seed < TRIALS; seed++) {
            sf_summary *summary = members(names[i % SF_COUNT_OF(names)], seed);
            const sf_estimate found = estimate_of(summary, rows);
            missed += (double)truth < found.lower || (double)truth > found.upper;
            sf_summary_destroy(summary);
        }
        SF_CHECK_THAT(missed <= TRIALS / 20, "case %zu missed %d times", i, (int)missed);
    }
}

SF_TEST(the_bounds_are_close_without_repeats_and_allow_for_one_heavy_false_positive) {
    sf_summary *summary = members("blocked-bloom:keys=2000", 1);
    uint64_t rows[KEYS], impostor = MEMBERS;
    for (uint64_t key = 0; key < KEYS; key++)
        rows[key] = 1;
    sf_estimate found = estimate_of(summary, rows);
    SF_CHECK(fabs(found.estimate - MEMBERS) < 15 && found.upper - found.lower < 35 && !found.exact);

    while (!count_passing(summary, impostor, impostor + 1))
        impostor++;
    rows[impostor] = KEYS;
    found = estimate_of(summary, rows);
    SF_CHECK(found.lower <= MEMBERS && found.lower > MEMBERS - 35 && found.upper >= MEMBERS);
    sf_summary_destroy(summary);
}

SF_TEST(at_a_negligible_rate_a_heavy_member_is_trusted) {
    uint64_t rows[KEYS];
    for (uint64_t key = 0; key < KEYS; key++)
        rows[key] = key ? 1 : 1000001;
    sf_summary *usual = members("blocked-bloom:keys=2000", 1), *fine = members("blocked-bloom:keys=2000,error=1e-5", 1);
    SF_CHECK(estimate_of(usual, rows).lower < MEMBERS && estimate_of(fine, rows).lower > 1000000);
    sf_summary_destroy(usual);
    sf_summary_destroy(fine);
}
