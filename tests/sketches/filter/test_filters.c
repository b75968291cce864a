#include "tests/sketches/filter/keys.h"

#include <math.h>
#include <stdlib.h>

enum { OTHERS = 1 << 30, PROBES = 100000 };

static bool drops_keys(const sf_algorithm *algorithm) {
    return algorithm->filter->rounds;
}

/* Every key below `end` passes, and others do at the rate that the filter states, which this returns. */
static double check_filter(sf_summary *summary, uint64_t end) {
    const sf_algorithm *algorithm = summary->sketches[SF_FILTER]->algorithm;
    SF_CHECK_THAT(drops_keys(algorithm) || count_passing(summary, 0, end) == end, "%s lost keys", algorithm->name);
    const double rate = sf_summary_false_positive_rate(summary), expected = rate * PROBES;
    const double passed = (double)count_passing(summary, OTHERS, OTHERS + PROBES);
    SF_CHECK_THAT(fabs(passed - expected) <= 5 * sqrt(expected) + 1, "%s passed %g, and stated %g", algorithm->name,
                  passed, expected);
    return rate;
}

SF_TEST(the_rate_asked_for_holds_at_every_size) {
    const double rates[] = {0.5, 0.1, 0.01, 1e-4, 1e-6};
    const unsigned sizes[] = {257, 1500, 7700, 30000};
    FOR_EACH_FILTER(algorithm) {
        for (size_t i = 0; i < SF_COUNT_OF(rates) * SF_COUNT_OF(sizes); i++) {
            const double rate = fmax(algorithm->min_error, rates[i % SF_COUNT_OF(rates)]);
            const unsigned keys = sizes[i % SF_COUNT_OF(sizes)];
            char settings[64];
            snprintf(settings, sizeof settings, "keys=%u,error=%g", keys, rate);
            sf_summary *summary = with_keys(filter_named(algorithm, settings), 0, keys);
            SF_CHECK_THAT(check_filter(summary, keys) <= rate, "%s:%s", algorithm->name, settings);
            sf_summary_destroy(summary);
        }
    }
}

SF_TEST(an_overfull_filter_keeps_every_key_and_states_its_rate) {
    FOR_EACH_FILTER(algorithm) {
        sf_summary *summary = with_keys(filter_named(algorithm, "keys=2000"), 0, 6000);
        SF_CHECK(check_filter(summary, 6000) > 0.01);
        // This takes a quotient filter down to remainders of no bits.
        sf_summary *copy = sf_test_summary_copy(with_keys(summary, 0, 400000));
        check_filter(copy, 400000);
        sf_summary_destroy(copy);
        sf_summary_destroy(summary);
    }
}

SF_TEST(repeats_take_no_room) {
    FOR_EACH_FILTER(algorithm) {
        sf_summary *summary = with_keys(filter_named(algorithm, "keys=5000"), 0, 5000);
        const double rate = sf_summary_false_positive_rate(summary);
        for (int round = 0; round < 10; round++)
            with_keys(summary, 0, 5000);
        SF_CHECK(sf_summary_false_positive_rate(summary) == rate);
        sf_summary_destroy(summary);
    }
}

SF_TEST(small_and_unsized_filters_are_exact) {
    FOR_EACH_FILTER(algorithm) {
        sf_summary *small = with_keys(filter_named(algorithm, "keys=1e9"), 0, SF_FILTER_EXACT_KEYS);
        SF_CHECK(count_passing(small, 0, PROBES) == SF_FILTER_EXACT_KEYS && sf_summary_memory(small) < 20000);
        sf_summary *unsized = with_keys(filter_named(algorithm, ""), 0, 20000);
        SF_CHECK(count_passing(unsized, 0, PROBES) == 20000);
        sf_summary *sized = with_keys(filter_named(algorithm, "keys=21000"), 20000, 20010);
        SF_CHECK_OK(sf_summary_merge(unsized, sized, &error));
        SF_CHECK(check_filter(unsized, 20010) > 0.001);
        sf_summary_destroy(small);
        sf_summary_destroy(unsized);
        sf_summary_destroy(sized);
    }
}

static void check_merge(const sf_algorithm *algorithm, const char *ours, const char *theirs) {
    sf_summary *summary = with_keys(filter_named(algorithm, ours), 0, 8000);
    sf_summary *other = with_keys(filter_named(algorithm, theirs), 6000, 14000);
    sf_error refusal;
    if (sf_summary_merge(summary, other, &refusal) == SF_OK) {
        sf_summary *copy = sf_test_summary_copy(summary);
        check_filter(copy, 14000);
        sf_summary_destroy(copy);
    } else {
        SF_CHECK_THAT(!algorithm->filter->put_slice && strcmp(ours, theirs) != 0 && strstr(refusal.message, "keys=N"),
                      "%s", refusal.message);
    }
    sf_summary_destroy(summary);
    sf_summary_destroy(other);
}

SF_TEST(full_filters_merge_or_say_the_way_out) {
    FOR_EACH_FILTER(algorithm) {
        check_merge(algorithm, "keys=8000", "keys=8000");
        check_merge(algorithm, "keys=8000,error=0.001", "keys=19000");
        check_merge(algorithm, "keys=19000", "keys=8000,error=0.001");
    }
}

SF_TEST(a_merge_that_would_pass_most_keys_is_refused) {
    const sf_algorithm *algorithm = sf_algorithm_default(SF_FILTER);
    sf_summary *summary = with_keys(filter_named(algorithm, "keys=9000,error=0.3"), 0, 9000);
    sf_summary *other = with_keys(filter_named(algorithm, "keys=8000,error=0.3"), 9000, 17000);
    SF_CHECK_FAILS(sf_summary_merge(summary, other, &error), "would pass");
    sf_summary_destroy(summary);
    sf_summary_destroy(other);
}

SF_TEST(slices_add_up_to_a_merge) {
    FOR_EACH_FILTER(algorithm) {
        if (!algorithm->filter->put_slice)
            continue;
        // The second has grown, if it can.
        sf_summary *summary = with_keys(filter_named(algorithm, "keys=5000"), 0, 1000);
        sf_summary *other = with_keys(filter_named(algorithm, "keys=5000"), 500, 12000);
        for (sf_filter_slice slice = {0, 37}; slice.index < slice.count; slice.index++) {
            sf_buffer bytes = {0};
            algorithm->filter->put_slice(sf_summary_filter(other), slice, &bytes);
            sf_cursor in = sf_cursor_over(bytes.bytes, bytes.length);
            SF_CHECK_OK(algorithm->filter->absorb_slice(sf_summary_filter(summary), slice, &in, &error));
            sf_buffer_free(&bytes);
        }
        SF_CHECK(check_filter(summary, 12000) == sf_summary_false_positive_rate(with_keys(other, 0, 500)));
        sf_summary_destroy(summary);
        sf_summary_destroy(other);
    }
}

SF_TEST(the_size_is_known_without_encoding) {
    FOR_EACH_FILTER(algorithm) {
        for (uint64_t keys = 3; keys < 10000; keys *= 50) {
            sf_summary *summary = with_keys(filter_named(algorithm, "keys=2000"), 0, keys);
            size_t told, real;
            SF_CHECK_OK(sf_filter_encoded_size(sf_summary_filter(summary), &told, &error));
            sf_buffer bytes = {0};
            SF_CHECK_OK(sf_sketch_encode(summary->sketches[SF_FILTER], &bytes, &error));
            real = bytes.length;
            SF_CHECK_THAT(told == real, "%s: %zu, not %zu", algorithm->name, told, real);
            sf_buffer_free(&bytes);
            sf_summary_destroy(summary);
        }
    }
}

SF_TEST(a_key_is_its_meaning_under_either_hash) {
    for (sf_hash hash = SF_HASH_XXH3; hash <= SF_TEST_LAST_HASH; hash++) {
        sf_summary *summary = sf_summary_create(SF_INT64, &(sf_hashing){hash, 7});
        SF_CHECK_OK(sf_summary_add_sketch(summary, "blocked-bloom:keys=10", &error));
        SF_CHECK_OK(sf_summary_update(summary, &(sf_array){SF_INT64, 3, (int64_t[]){0, -1, 5}, NULL, 0}, &error));
        uint8_t passed[5];
        const sf_array reals = {.type = SF_FLOAT64, .count = 5, .values = (double[]){-0.0, -1, 5, 5.5, NAN}};
        SF_CHECK_OK(sf_summary_probe(summary, &reals, passed, &error));
        SF_CHECK(memcmp(passed, (uint8_t[]){1, 1, 1, 0, 0}, 5) == 0);
        SF_CHECK(count_passing(summary, UINT64_MAX - SF_BATCH_ROWS, UINT64_MAX) == 0);
        const sf_array text = {.type = SF_TEXT, .count = 1, .values = &(sf_text){"5", 1}};
        SF_CHECK_FAILS(sf_summary_probe(summary, &text, passed, &error), "holds numbers");
        sf_summary_destroy(summary);
    }
}

SF_TEST(chaotic_states_both_its_rates) {
    const char *const settings[] = {"bytes=200000,hash=64", "bytes=200000,hash=128"};
    FOR_EACH_FILTER(algorithm) {
        for (size_t i = 0; drops_keys(algorithm) && i < SF_COUNT_OF(settings); i++) {
            sf_summary *summary = with_keys(filter_named(algorithm, settings[i]), 0, 200000);
            const sf_filter_rates rates = sf_filter_rates_of(sf_summary_filter(summary));
            const double lost = 1 - (double)count_passing(summary, 0, 200000) / 200000;
            SF_CHECK_THAT(lost > 0.13 && lost < 0.145, "lost %g at 8 bits a key", lost);
            SF_CHECK(fabs(rates.false_negatives - lost) < 4 * rates.negatives_deviation);
            check_filter(summary, 0);
            sf_summary_destroy(summary);
        }
    }
}

typedef struct {
    size_t maps, held;
    bool full;
} disk;

static void *map(void *context, size_t size, sf_error *error) {
    disk *fake = context;
    if (fake->full) {
        sf_error_set(error, "the disk is full");
        return NULL;
    }
    fake->maps++;
    fake->held += size;
    return calloc(1, size);
}

static void unmap(void *context, void *bytes, size_t size) {
    ((disk *)context)->held -= size;
    free(bytes);
}

SF_TEST(a_cascade_keeps_to_its_budget_and_answers_as_one_table) {
    enum { KEYS = 300000, BUDGET = 16384 };
    disk fake = {0};
    sf_summary *cascade = sf_summary_create(SF_UINT64, NULL), *plain = sf_summary_create(SF_UINT64, NULL);
    SF_CHECK_OK(sf_summary_add_sketch(cascade, "cascade:keys=250000,memory=16384", &error));
    SF_CHECK_OK(sf_summary_add_sketch(plain, "quotient:keys=250000", &error));
    SF_CHECK_OK(sf_summary_set_spill(cascade, &(sf_spill){map, unmap, &fake}, &error));
    for (uint64_t end = KEYS / 4; end <= KEYS; end += KEYS / 4) {
        with_keys(with_keys(cascade, end - KEYS / 4, end), 0, 1000);
        with_keys(plain, end - KEYS / 4, end);
        SF_CHECK(sf_summary_memory(cascade) < BUDGET + 2048);
        SF_CHECK(check_filter(cascade, end) == sf_summary_false_positive_rate(plain));
    }
    sf_summary *copy = sf_test_summary_copy(cascade);
    SF_CHECK(fake.maps > 10 && count_passing(copy, 0, 2 * KEYS) == count_passing(plain, 0, 2 * KEYS));
    SF_CHECK_OK(sf_summary_set_spill(copy, &(sf_spill){map, unmap, &fake}, &error));
    SF_CHECK(sf_summary_memory(copy) < BUDGET);

    fake.full = true;
    sf_buffer bytes = {0};
    SF_CHECK_FAILS(sf_summary_encode(with_keys(copy, KEYS, KEYS + 10), &bytes, &error), "the disk is full");
    sf_buffer_free(&bytes);
    sf_summary_destroy(copy);
    sf_summary_destroy(cascade);
    sf_summary_destroy(plain);
    SF_CHECK(fake.held == 0);
}
