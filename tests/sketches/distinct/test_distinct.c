/* What the conformance suite cannot know about the distinct sketches. Every test walks the family's list. */
#include "sketches/distinct/contents.h"

#include "sketches/base/random.h"
#include "sketches/distinct/grid.h"
#include "sketches/registry.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

#define FOR_EACH(algorithm) \
    for (const sf_algorithm *const *row_ = sf_distinct_algorithms, *(algorithm); ((algorithm) = *row_); row_++)

static sf_sketch *create(const sf_algorithm *algorithm, double size_error) {
    sf_sketch *sketch;
    SF_CHECK_OK(sf_sketch_create(&(sf_spec){.algorithm = algorithm, .error = size_error}, SF_UINT64, (sf_hashing){0},
                                 &sketch, &error));
    return sketch;
}

static void feed_hashes(sf_sketch *sketch, uint64_t *hashes, size_t count) {
    sf_batch batch = {.type = SF_UINT64, .count = count, .isa = sketch->isa, .hashed = true};
    batch.hashes = hashes;
    SF_CHECK_OK(sketch->algorithm->update(sketch, &batch, &error));
}

/* `count` random hashes, or only those of one column. */
static void feed_random(sf_sketch *sketch, uint64_t seed, size_t count, int column) {
    sf_random random = {seed};
    uint64_t hashes[SF_BATCH_ROOM];
    for (size_t some; (some = sf_min(count, SF_BATCH_ROWS)); count -= some) {
        for (size_t i = 0; i < some; i++)
            hashes[i] = column < 0 ? sf_random_next(&random) : (sf_random_next(&random) | SF_SIGN_BIT) >> column;
        feed_hashes(sketch, hashes, some);
    }
}

/* The state after any number of values. The smallest hashes are drawn in order; once they reach every cell of their
 * column many times over, the remaining columns are simply filled. */
static void simulate(sf_sketch *sketch, uint64_t seed, double values) {
    const double standard_error = sketch->algorithm->distinct->standard_error(sketch);
    const size_t plenty = (size_t)(20 / (standard_error * standard_error));
    if (values < 4 * (double)plenty) {
        feed_random(sketch, seed, (size_t)values, -1);
        return;
    }
    sf_random random = {seed};
    uint64_t hashes[SF_BATCH_ROOM] = {0};
    double position = 0;
    for (size_t drawn = 0, count = 0; drawn < 2 * plenty; drawn++) {
        position -= log(sf_random_unit(&random)) / (values - (double)drawn);
        hashes[count++] = (uint64_t)(-expm1(-position) * 0x1p64) ^ sf_random_next(&random) >> 48;
        if (count == SF_BATCH_ROWS || drawn == 2 * plenty - 1) {
            feed_hashes(sketch, hashes, count);
            count = 0;
        }
    }
    const int reached = (int)(-log2(-expm1(-position)));
    for (int column = reached; column >= 0 && sketch->algorithm != &sf_theta; column--)
        feed_random(sketch, sf_random_next(&random), column == reached ? 2 * plenty : plenty, column);
}

static sf_buffer encoded(sf_sketch *sketch) {
    sf_buffer bytes = {0};
    SF_CHECK_OK(sf_sketch_encode(sketch, &bytes, &error));
    return bytes;
}

static void check_same(sf_sketch *a, sf_sketch *b) {
    sf_buffer ours = encoded(a), theirs = encoded(b);
    SF_CHECK_THAT(ours.length == theirs.length && memcmp(ours.bytes, theirs.bytes, ours.length) == 0, "%s",
                  a->algorithm->name);
    sf_buffer_free(&ours);
    sf_buffer_free(&theirs);
}

static sf_estimate estimate_of(sf_sketch *sketch) {
    return sketch->algorithm->distinct->estimate(sketch, 0.95);
}

/* Replaces the sketch by its decoded encoding, and returns the size of that. */
static size_t round_trip(sf_sketch **sketch) {
    sf_buffer bytes = encoded(*sketch);
    sf_sketch *copy;
    SF_CHECK_OK(sf_sketch_decode(bytes.bytes, bytes.length, &copy, &error));
    SF_CHECK(estimate_of(copy).estimate == estimate_of(*sketch).estimate);
    size_t length = bytes.length;
    sf_buffer_free(&bytes);
    sf_sketch_destroy(*sketch);
    *sketch = copy;
    return length;
}

SF_TEST(no_bias_and_true_bounds_up_to_a_trillion) {
    enum { TRIALS = 120 };
    static const double counts[] = {257, 300, 450, 700, 1100, 2000, 5000, 1e5, 1e7, 3e9, 1e12};
    FOR_EACH(algorithm) {
        size_t misses = 0;
        for (size_t at = 0; at < SF_COUNT_OF(counts); at++) {
            double sum = 0, squares = 0;
            for (uint64_t trial = 0; trial < TRIALS; trial++) {
                sf_sketch *sketch = create(algorithm, 0.07);
                simulate(sketch, sf_seed_for(at, trial), counts[at]);
                round_trip(&sketch);
                const sf_estimate found = estimate_of(sketch);
                double deviations = (found.estimate / counts[at] - 1) / algorithm->distinct->standard_error(sketch);
                sum += deviations;
                squares += deviations * deviations;
                misses += found.lower > counts[at] || found.upper < counts[at];
                sf_sketch_destroy(sketch);
            }
            SF_CHECK_THAT(fabs(sum) < 3.5 * sqrt(TRIALS) && squares < 1.5 * TRIALS, "%s at %g: bias %g, variance %g",
                          algorithm->name, counts[at], sum / TRIALS, squares / TRIALS);
        }
        const size_t claims = TRIALS * SF_COUNT_OF(counts);
        SF_CHECK_THAT((double)misses < 0.065 * (double)claims, "%s missed %zu times", algorithm->name, misses);
    }
}

SF_TEST(the_size_meets_every_error) {
    FOR_EACH(algorithm) {
        for (int step = 0; step <= 30; step++) {
            const double wanted = fmax(0.1 * pow(10, -step / 10.0), 1e-4);
            sf_sketch *sketch = create(algorithm, wanted);
            double error_share = algorithm->distinct->standard_error(sketch) / wanted;
            SF_CHECK_THAT(error_share < 1.0001 && error_share > 0.6, "%s at %g", algorithm->name, wanted);
            feed_random(sketch, 1, SF_DISTINCT_EXACT, -1);
            SF_CHECK(round_trip(&sketch) < 2100 && sf_sketch_memory(sketch) < 5000);
            SF_CHECK(estimate_of(sketch).exact && estimate_of(sketch).estimate == SF_DISTINCT_EXACT);
            sf_sketch_destroy(sketch);
        }
    }
}

SF_TEST(any_two_sizes_merge_to_one_pass_at_the_coarser) {
    sf_random random = {4};
    FOR_EACH(algorithm) {
        for (int round = 0; round < 200; round++) {
            double errors[2];
            sf_sketch *parts[2];
            size_t counts[2];
            for (int i = 0; i < 2; i++) {
                errors[i] = 0.1 * pow(20, -sf_random_unit(&random));
                counts[i] = (size_t)pow(30000, sf_random_unit(&random));
                parts[i] = create(algorithm, errors[i]);
                feed_random(parts[i], (uint64_t)(round % 2 ? i : 0), counts[i], -1);
                round_trip(&parts[i]);
            }
            sf_sketch *whole = create(algorithm, fmax(errors[0], errors[1])), *empty = create(algorithm, 0.1);
            for (int i = 0; i < 2; i++)
                feed_random(whole, (uint64_t)(round % 2 ? i : 0), counts[i], -1);
            SF_CHECK_OK(sf_sketch_merge(parts[0], parts[1], &error));
            check_same(parts[0], whole);
            SF_CHECK_OK(sf_sketch_merge(empty, whole, &error));
            check_same(empty, whole);
            sf_sketch_destroy(parts[0]);
            sf_sketch_destroy(parts[1]);
            sf_sketch_destroy(whole);
            sf_sketch_destroy(empty);
        }
    }
}

/* No data gives these, but the encoding's model must not matter for its truth. */
SF_TEST(unlikely_states_survive_encoding) {
    sf_random random = {5};
    FOR_EACH(algorithm) {
        for (int round = 0; round < 200; round++) {
            sf_sketch *sketch = create(algorithm, 0.1 * pow(10, -sf_random_unit(&random)));
            for (int columns = 1 + round % 5; columns; columns--)
                feed_random(sketch, sf_random_next(&random), sf_random_below(&random, 3000),
                            (int)sf_random_below(&random, 64));
            sf_sketch *copy = create(algorithm, 0);
            SF_CHECK_OK(sf_sketch_merge(copy, sketch, &error));
            round_trip(&sketch);
            check_same(sketch, copy);
            const sf_estimate found = estimate_of(sketch);
            SF_CHECK(0 <= found.lower && found.lower <= found.estimate && found.estimate <= found.upper &&
                     isfinite(found.upper));
            sf_sketch_destroy(sketch);
            sf_sketch_destroy(copy);
        }
    }
}

/* The error is the subject of an experiment; the size varies little, so a few trials hold it. */
SF_TEST(cpc_is_near_its_entropy) {
    enum { TRIALS = 40 };
    double product = 0;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        sf_sketch *sketch = create(&sf_cpc, 0.01);
        simulate(sketch, sf_mix(trial), 1e6 * pow(1.4, (double)trial));
        product += 8 * (double)round_trip(&sketch) * pow(sf_cpc.distinct->standard_error(sketch), 2) / TRIALS;
        sf_sketch_destroy(sketch);
    }
    SF_CHECK_THAT(product > 1.97 && product < 2.02, "bits x variance is %g", product);
}

SF_TEST(a_few_bytes_cannot_claim_a_large_grid) {
    for (const sf_algorithm *algorithm = &sf_cpc; algorithm; algorithm = algorithm == &sf_cpc ? &sf_hll : NULL) {
        sf_buffer bytes = {0};
        sf_put_bytes(&bytes, (uint8_t[]){algorithm->id, algorithm->version, SF_UINT64, 0}, 4);
        sf_put_varint(&bytes, (2 << 25) + 1);
        sf_put_bytes(&bytes, (uint8_t[]){7, 7}, 2);
        sf_put_varint(&bytes, 1 << 25);
        sf_put_u16(&bytes, 0);
        sf_put_u32(&bytes, sf_sketch_checksum(bytes.bytes, bytes.length));
        sf_sketch *sketch;
        SF_CHECK_FAILS(sf_sketch_decode(bytes.bytes, bytes.length, &sketch, &error), "damaged");
        sf_buffer_free(&bytes);
    }
}

#ifdef SF_WITH_MURMUR3
static sf_summary *with_murmur3(const sf_algorithm *algorithm, sf_type type, const void *values, size_t count) {
    return sf_test_summary(&(sf_spec){.algorithm = algorithm}, (sf_hashing){SF_HASH_MURMUR3, SF_DEFAULT_SEED},
                           (sf_array){.type = type, .values = values, .count = count});
}

SF_TEST(murmur3_follows_the_rules_of_datasketches) {
    FOR_EACH(algorithm) {
        sf_summary *texts = with_murmur3(algorithm, SF_TEXT, (sf_text[]){{"", 0}, {"a", 1}}, 2);
        sf_summary *floats = with_murmur3(algorithm, SF_FLOAT64, (double[]){0.0, -0.0, 1.0}, 3);
        sf_summary *integers = with_murmur3(algorithm, SF_INT64, (int64_t[]){1}, 1);
        SF_CHECK_FAILS(sf_summary_merge(floats, integers, &error), "1 and 1.0 apart");
        SF_CHECK_OK(algorithm->merge(floats->sketches[SF_DISTINCT], integers->sketches[SF_DISTINCT], &error));
        SF_CHECK(estimate_of(texts->sketches[SF_DISTINCT]).estimate == 1);
        SF_CHECK(estimate_of(floats->sketches[SF_DISTINCT]).estimate == 3);
        sf_summary_destroy(texts);
        sf_summary_destroy(floats);
        sf_summary_destroy(integers);
    }
}

SF_TEST(the_integer_one_has_the_coupon_and_entry_of_datasketches) {
    sf_summary *hll = with_murmur3(&sf_hll, SF_INT64, (int64_t[]){1}, 1);
    sf_summary *theta = with_murmur3(&sf_theta, SF_INT64, (int64_t[]){1}, 1);
    uint32_t *coupons;
    size_t count;
    sf_theta_sample sample;
    SF_CHECK_OK(sf_hll_get_coupons(hll->sketches[SF_DISTINCT], &coupons, &count, &error));
    SF_CHECK_OK(sf_theta_get_sample(theta->sketches[SF_DISTINCT], &sample, &error));
    SF_CHECK(count == 1 && coupons[0] == 0x06fbf22b);
    SF_CHECK(sample.entries.count == 1 && sample.entries.hashes[0] == 0x05a186bdcb7df915);
    free(coupons);
    free(sample.entries.hashes);
    sf_summary_destroy(hll);
    sf_summary_destroy(theta);
}
#endif
