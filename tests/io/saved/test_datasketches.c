/* The images written out in hex were made by the DataSketches C++ library, unless a test says otherwise. */
#include "io/saved/datasketches/image.h"
#include "sketches/registry.h"
#include "tests/support/data.h"
#include "tests/support/exercise.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#ifdef SF_WITH_MURMUR3
static const sf_hashing MURMUR3 = {SF_HASH_MURMUR3, SF_DEFAULT_SEED};

static const char THETA_3[] = "02030300001acc93030000000000000015f97dcbbd86a105c397fc1281709d1eba40b3c1da06695d";
static const char THETA_3_PACKED[] = "0104033e011acc930316861af72df7e4558fbe9c3477e9eaefb2e5966badaa3dc0";
static const char HLL_3[] = "0201070c030803082bf2fb06862ff90d75816607";
static const char KLL_3[] = "05010f00c80008000300000000000000c8000100c5000000000000000000f03f0000000000000840"
                            "00000000000008400000000000000040000000000000f03f";
static const char FREQUENT_AB[] = "04010a0a030000000100000000000000050000000000000000000000000000000500000000000000"
                                  "020000006162";
static const char T_DIGEST_2[] = "02011464000400000200000000000000000000000000f03f0000000000000040000000000000f03f"
                                 "010000000000000000000000000000400100000000000000";

static sf_buffer from_hex(const char *hex) {
    sf_buffer bytes = {0};
    for (; *hex; hex += 2)
        sf_put_u8(&bytes, (uint8_t)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16));
    return bytes;
}

static sf_status read_bytes(const void *bytes, size_t length, sf_items items, sf_summary **summary, sf_error *error) {
    return sf_image_read(bytes, length, &(sf_image_terms){.items = items, .hashing = MURMUR3}, summary, error);
}

static sf_summary *imported(const char *hex, sf_items items) {
    sf_buffer bytes = from_hex(hex);
    sf_summary *summary;
    SF_CHECK_OK(read_bytes(bytes.bytes, bytes.length, items, &summary, &error));
    sf_buffer_free(&bytes);
    return summary;
}

/* Destroys the summary. */
static void check_image(sf_summary *summary, sf_family family, const char *hex) {
    sf_buffer expected = from_hex(hex), image = {0};
    SF_CHECK_OK(sf_image_write(summary, family, &(sf_image_terms){0}, &image, &error));
    SF_CHECK_THAT(image.length == expected.length && !memcmp(image.bytes, expected.bytes, image.length), "not %s", hex);
    sf_buffer_free(&expected);
    sf_buffer_free(&image);
    sf_summary_destroy(summary);
}

static sf_summary *sketched(const char *name, const int64_t *values, size_t count) {
    sf_spec spec;
    SF_CHECK_OK(sf_spec_parse(name, &spec, &error));
    return sf_test_summary(&spec, MURMUR3, (sf_array){.type = SF_INT64, .count = count, .values = values});
}

static double distinct_in(sf_summary *summary) {
    const double estimate = sf_test_distinct(summary).estimate;
    sf_summary_destroy(summary);
    return estimate;
}

static double quantile_of(sf_summary *summary, double rank) {
    sf_quantile answer;
    SF_CHECK_OK(sf_summary_quantiles(summary, &rank, 1, 0.95, &answer, &error));
    sf_summary_destroy(summary);
    return answer.value.float64;
}

SF_TEST(our_theta_is_theirs_byte_for_byte) {
    const int64_t values[] = {1, 2, 3};
    check_image(sketched("theta", values, 0), SF_DISTINCT, "01030300001ecc93");
    check_image(sketched("theta", values, 1), SF_DISTINCT, "01030300001acc9315f97dcbbd86a105");
    check_image(sketched("theta", values, 3), SF_DISTINCT, THETA_3);
    check_image(imported(THETA_3_PACKED, 0), SF_DISTINCT, THETA_3);
}

SF_TEST(our_hll_has_their_coupons) {
    const int64_t values[] = {1, 2, 3};
    check_image(sketched("hll:error=0.017", values, 0), SF_DISTINCT, "0201070c030c0008");
    // Their order is that of arrival, and ours is ascending.
    check_image(sketched("hll:error=0.017", values, 3), SF_DISTINCT, "0201070c030803082bf2fb0675816607862ff90d");
    SF_CHECK(distinct_in(imported("0201070c030c0008", 0)) == 0);
    sf_summary *theirs = imported(HLL_3, 0), *ours = sketched("hll", (int64_t[]){3, 4}, 2);
    SF_CHECK_OK(sf_summary_merge(ours, theirs, &error));
    SF_CHECK(distinct_in(theirs) == 3 && distinct_in(ours) == 4);
}

SF_TEST(small_images_go_back_as_they_came) {
    static const char *const klls[] = {"02010f01c8000800", "02020f04c8000800000000000000f03f"};
    for (size_t i = 0; i < SF_COUNT_OF(klls); i++)
        check_image(imported(klls[i], SF_ITEMS_FLOAT64), SF_QUANTILES, klls[i]);
    check_image(imported(FREQUENT_AB, SF_ITEMS_STRING), SF_TOP, FREQUENT_AB);
    SF_CHECK(quantile_of(imported(KLL_3, SF_ITEMS_FLOAT64), 0.5) == 2);
    SF_CHECK(quantile_of(imported(T_DIGEST_2, SF_ITEMS_FLOAT64), 1) == 2);
}

/* These two are written out from the layout: the values 1 and 2, once each. */
SF_TEST(both_big_endian_t_digests_are_read) {
    static const char *const images[] = {
        "000000013ff00000000000004000000000000000405900000000000000000002"
        "3ff00000000000003ff00000000000003ff00000000000004000000000000000",
        "000000023ff0000000000000400000000000000042c8000000d2041a00023f8000003f8000003f80000040000000"};
    for (size_t i = 0; i < SF_COUNT_OF(images); i++) {
        sf_summary *summary = imported(images[i], SF_ITEMS_FLOAT64);
        SF_CHECK(summary->totals.weight == 2 && quantile_of(summary, 0.25) == 1);
    }
}

static void check_round_trip(const sf_algorithm *algorithm, sf_test_plan plan) {
    sf_test_data data = sf_test_data_make(plan);
    const sf_spec spec = {.algorithm = algorithm, .error = 0.02, .parts = 3};
    sf_summary *summary = sf_test_summary_merged(&spec, MURMUR3, &data), *back;
    sf_image_terms terms = {.hashing = MURMUR3};
    sf_buffer image = {0};
    SF_CHECK_OK(sf_image_write(summary, algorithm->family, &terms, &image, &error));
    SF_CHECK_OK(sf_image_read(image.bytes, image.length, &terms, &back, &error));
    SF_CHECK(!back->totals.knows_rows && terms.algorithm == algorithm);
    if (algorithm->family == SF_DISTINCT) // Those images do not tell the weight.
        back->totals.weight = data.weight;
    back->totals.knows_rows = true;
    back->totals.rows = plan.rows;
    const sf_test_verdict verdict = sf_test_judge(back, &spec, &data, 0.9999);
    SF_CHECK_THAT(!verdict.broken && !verdict.misses && verdict.error <= 1.5, "%s on %zu rows: %s, error %g",
                  algorithm->name, plan.rows, verdict.complaint, verdict.error);
    sf_buffer_free(&image);
    sf_summary_destroy(summary);
    sf_summary_destroy(back);
    sf_test_data_free(&data);
}

SF_TEST(every_sketch_keeps_its_promises_on_the_way_there_and_back) {
    static const size_t sizes[] = {1, 5, 100, 700, 20000};
    for (size_t i = 0; sf_image_algorithm_at(i); i++)
        for (size_t j = 0; j < 2 * SF_COUNT_OF(sizes); j++)
            check_round_trip(sf_image_algorithm_at(i),
                             (sf_test_plan){j % 3, SF_SKEWED, sizes[j / 2], j % 2, .plain = true, .seed = j});
}

SF_TEST(an_image_of_another_length_is_refused_and_no_flipped_bit_does_harm) {
    static const struct {
        const char *hex;
        sf_items items;
    } images[] = {{THETA_3, 0},
                  {THETA_3_PACKED, 0},
                  {HLL_3, 0},
                  {KLL_3, SF_ITEMS_FLOAT64},
                  {FREQUENT_AB, SF_ITEMS_STRING},
                  {T_DIGEST_2, SF_ITEMS_FLOAT64}};
    for (size_t i = 0; i < SF_COUNT_OF(images); i++) {
        sf_buffer bytes = from_hex(images[i].hex);
        const size_t whole = bytes.length;
        sf_summary *summary;
        sf_put_u8(&bytes, 0);
        for (size_t length = 0; length <= whole + 1; length += 1 + (length + 1 == whole))
            SF_CHECK_FAILS(read_bytes(bytes.bytes, length, images[i].items, &summary, &error), "short");
        for (size_t bit = 0; bit < 8 * whole; bit++) {
            sf_error error;
            bytes.bytes[bit / 8] ^= 1 << bit % 8;
            if (read_bytes(bytes.bytes, whole, images[i].items, &summary, &error) == SF_OK)
                sf_test_exercise(summary);
            bytes.bytes[bit / 8] ^= 1 << bit % 8;
        }
        sf_buffer_free(&bytes);
    }
}
#else
SF_TEST(an_image_of_hashes_is_refused_without_murmur3) {
    sf_summary *summary;
    sf_image_terms terms = {.hashing.seed = SF_DEFAULT_SEED};
    static const uint8_t one_value[] = {1, 3, 3, 0, 0, 0x1a, 0xcc, 0x93, 0x15, 0xf9, 0x7d, 0xcb, 0xbd, 0x86, 0xa1, 5};
    SF_CHECK_FAILS(sf_image_read(one_value, sizeof one_value, &terms, &summary, &error), "no libmurmurhash");
}
#endif
