#include "tests/sketches/filter/keys.h"

enum { KEYS = 6000 };

static sf_array one_key(const uint64_t *key, const uint64_t *copies) {
    return (sf_array){.type = SF_UINT64, .count = 1, .values = key, .weights = copies};
}

static void check_members(sf_summary *summary, const uint64_t *copies) {
    sf_summary *copy = sf_test_summary_copy(summary);
    for (uint64_t key = 0; key < KEYS; key++)
        SF_CHECK(!copies[key] || count_passing(copy, key, key + 1));
    sf_summary_destroy(copy);
}

/* A high rate makes many keys share a fingerprint, and too few `keys` make the table overflow. */
static void add_and_remove(const sf_algorithm *algorithm, const char *settings, sf_isa isa) {
    uint64_t copies[KEYS] = {0};
    sf_summary *summary = filter_named(algorithm, settings), *other = filter_named(algorithm, settings);
    summary->isa = isa;
    sf_random random = {algorithm->id};
    for (int step = 1; step <= 4 * KEYS; step++) {
        const uint64_t key = sf_random_below(&random, KEYS), some = 1 + sf_random_below(&random, 3);
        const sf_array array = one_key(&key, &some);
        const bool leaves = copies[key] >= some && step % 3;
        SF_CHECK_OK((leaves ? sf_summary_remove : sf_summary_update)(summary, &array, &error));
        copies[key] += leaves ? -some : some;
        if (step % KEYS == 0)
            check_members(summary, copies);
    }
    SF_CHECK_OK(sf_summary_merge(summary, with_keys(other, 0, KEYS), &error));
    for (uint64_t key = 0; key < KEYS; key++) {
        const sf_array array = one_key(&key, &copies[key]);
        copies[key]++;
        SF_CHECK_OK(sf_summary_remove(summary, &array, &error));
        copies[key] = 0;
    }
    check_members(summary, copies);
    SF_CHECK(count_passing(summary, 0, KEYS) == 0 && sf_summary_false_positive_rate(summary) == 0);
    SF_CHECK_FAILS(sf_summary_remove(summary, &(sf_array){SF_UINT64, 1, copies, NULL, 0}, &error), "more often");
    sf_summary_destroy(summary);
    sf_summary_destroy(other);
}

SF_TEST(removing_keys_never_takes_others_along) {
    FOR_EACH_FILTER(algorithm) {
        if (!algorithm->filter->remove)
            continue;
        add_and_remove(algorithm, "deletable=1,keys=5000,error=0.2", sf_isa_best());
        add_and_remove(algorithm, "deletable=1,keys=1000,error=1e-6", SF_ISA_BASELINE);
        add_and_remove(algorithm, "deletable=1", sf_isa_best());
    }
}

SF_TEST(only_a_deletable_filter_removes) {
    FOR_EACH_FILTER(algorithm) {
        sf_summary *summary = with_keys(filter_named(algorithm, "keys=1000"), 0, 1000);
        const sf_array array = one_key(&(uint64_t){5}, NULL);
        SF_CHECK_FAILS(sf_summary_remove(summary, &array, &error), "deletable=1");
        if (algorithm->filter->remove) {
            sf_summary *other = with_keys(filter_named(algorithm, "keys=1000,deletable=1"), 0, 10);
            SF_CHECK_FAILS(sf_summary_merge(other, summary, &error), "deletable");
            sf_summary_destroy(other);
        }
        sf_summary_destroy(summary);
    }
}
