#include "sketches/hash.h"

#include "sketches/base/random.h"
#include "sketches/base/sort.h"
#include "sketches/kernels/range.h"
#include "sketches/kernels/xxh3.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <math.h>
#include <xxhash.h>

static uint64_t bits_of(double number) {
    return (sf_value){.type = SF_FLOAT64, .float64 = number}.uint64;
}

/* The rule of hash.h, by the library and by exact conversions. */
static uint64_t expected_hash(uint64_t seed, sf_value number) {
    sf_value same;
    if (sf_value_convert(number, SF_UINT64, &same))
        return XXH3_64bits_withSeed(&same.uint64, 8, seed);
    if (sf_value_convert(number, SF_INT64, &same))
        return XXH3_64bits_withSeed(&same.uint64, 8, seed ^ SF_SEED_OF_NEGATIVES);
    return XXH3_64bits_withSeed(&number.uint64, 8, seed ^ SF_SEED_OF_FRACTIONS);
}

static uint64_t awkward_float(sf_random *random, bool small) {
    static const double edges[] = {0,       0x1p-1074,    0.5,     1,      0x1p51 - 0.25, 0x1p51 - 1,    0x1p51,
                                   0x1p52,  0x1p52 - 0.5, 0x1p53,  0x1p63, 0x1p63 + 2048, 0x1p64 - 2048, 0x1p64,
                                   0x1p115, 1e300,        INFINITY};
    double number = ldexp(sf_random_unit(random), (int)sf_random_below(random, small ? 55 : 75) - 4);
    uint64_t choice = sf_random_next(random);
    if (choice % 8 == 0)
        number = edges[sf_random_below(random, small ? 6 : SF_COUNT_OF(edges))];
    else if (choice % 8 < 4)
        number = floor(number);
    return bits_of(choice >> 63 ? -number : number);
}

static void check_batch(sf_batch batch, const uint64_t *expected, uint64_t ceiling) {
    uint64_t hashes[SF_BATCH_ROOM], kept[SF_BATCH_ROOM], wanted[SF_BATCH_ROWS], scratch[SF_BATCH_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < batch.count; i++)
        if (expected[i] < ceiling)
            wanted[count++] = expected[i];
    sf_sort_keys(wanted, count, scratch);
    batch.hashes = hashes;
    for (int hashed = 0; hashed < 2; hashed++) {
        SF_CHECK(sf_batch_hashes_below(&batch, ceiling, kept) == count);
        sf_sort_keys(kept, count, scratch);
        SF_CHECK_THAT(memcmp(kept, wanted, 8 * count) == 0, "%s kept other hashes", sf_isa_name(batch.isa));
        SF_CHECK(memcmp(sf_batch_hashes(&batch), expected, 8 * batch.count) == 0);
    }
    sf_hash_values(batch.hashing, batch.isa, batch.type, batch.values, batch.count, kept);
    SF_CHECK(memcmp(kept, expected, 8 * batch.count) == 0);
}

SF_TEST(every_path_for_numbers_equals_the_library) {
    static const int shifts[] = {0, 1, 31, 32};
    sf_random random = {1};
    uint64_t values[SF_BATCH_ROWS], expected[SF_BATCH_ROWS];
    for (int round = 0; round < 600; round++) {
        sf_batch batch = {.type = (sf_type)(round % 3),
                          .count = 1 + sf_random_below(&random, round % 5 ? SF_BATCH_ROWS : 20),
                          .values = values,
                          .hashing.seed = sf_random_next(&random) >> sf_random_below(&random, 64)};
        uint64_t least = UINT64_MAX;
        for (size_t i = 0; i < batch.count; i++) {
            values[i] = batch.type == SF_FLOAT64 ? awkward_float(&random, round % 2)
                                                 : sf_random_next(&random) >> shifts[round % 4];
            expected[i] = expected_hash(batch.hashing.seed, sf_number(batch.type, values[i]));
            least = sf_min(least, expected[i]);
            if (sf_hash_value(batch.hashing, sf_number(batch.type, values[i])) != expected[i])
                SF_CHECK_THAT(false, "%s", sf_number_format(sf_number(batch.type, values[i])).text);
        }
        sf_range range = sf_range_kernels_baseline.measure(batch.type, values, batch.count, 0);
        batch.min_key = range.min_key;
        batch.max_key = range.max_key;
        for (batch.isa = 0; batch.isa <= sf_isa_best(); batch.isa++) {
            check_batch(batch, expected, UINT64_MAX >> sf_random_below(&random, 10));
            check_batch(batch, expected, least + round / 6 % 2); // Just too low for any, or just high enough for one.
        }
    }
}

SF_TEST(one_whole_float_among_fractions_hashes_as_its_integer) {
    enum { COUNT = 150 };
    uint64_t values[COUNT], expected[COUNT];
    for (size_t place = 0; place <= COUNT; place++) { // The last round has none.
        for (size_t i = 0; i < COUNT; i++) {
            values[i] = bits_of((double)i - 70 + (i == place ? 0 : 0.25));
            expected[i] = expected_hash(7, sf_number(SF_FLOAT64, values[i]));
        }
        sf_batch batch = {.type = SF_FLOAT64, .count = COUNT, .values = values, .hashing.seed = 7};
        batch.min_key = sf_key_of(SF_FLOAT64, values[0]);
        batch.max_key = sf_key_of(SF_FLOAT64, values[COUNT - 1]);
        for (batch.isa = 0; batch.isa <= sf_isa_best(); batch.isa++) {
            check_batch(batch, expected, UINT64_MAX);
            check_batch(batch, expected, UINT64_MAX / 25);
        }
    }
}

/* Screening knows the top of a hash only roughly, and must not take a tiny one for a huge one. */
SF_TEST(the_tiniest_hashes_are_kept) {
    enum { COUNT = 64 };
    uint64_t values[COUNT], expected[COUNT];
    for (uint64_t value = 0, found = 0; found < COUNT; value++) {
        values[found] = value;
        expected[found] = XXH3_64bits_withSeed(&value, 8, 0);
        found += expected[found] >> 47 == 0;
    }
    for (sf_isa isa = 0; isa <= sf_isa_best(); isa++)
        for (size_t i = 0; i < COUNT; i++)
            check_batch((sf_batch){.type = SF_UINT64,
                                   .count = COUNT,
                                   .values = values,
                                   .max_key = i % 2 ? UINT32_MAX : UINT64_MAX,
                                   .isa = isa},
                        expected, expected[i] + 1);
}

static uint64_t library_hash(sf_text text, uint64_t seed) {
    char padded[SF_MOST_PADDED] = {0};
    if (text.length > sizeof padded || (text.length && !text.bytes[text.length - 1]))
        return XXH3_64bits_withSeed(text.bytes, text.length, seed ^ SF_SEED_OF_UNPADDED);
    return XXH3_64bits_withSeed(memcpy(padded, text.bytes, text.length), sizeof padded, seed);
}

SF_TEST(padded_texts_have_the_hashes_and_the_range_of_the_texts_within) {
    enum { ROWS = 150, GAP = 3 };
    sf_random random = {3};
    for (size_t width = SF_LEAST_PADDED; width <= SF_MOST_PADDED; width++) {
        char rows[ROWS * (SF_MOST_PADDED + GAP)];
        const sf_padded padded = {rows, width, width + GAP};
        memset(rows, 'x', sizeof rows);
        uint64_t expected[ROWS], hashes[ROWS];
        sf_text least = {0}, greatest = {0};
        for (size_t i = 0; i < ROWS; i++) {
            char *row = memset(rows + i * padded.stride, 0, width);
            sf_text text = {row,
                            width / 2 * (width % 2) + sf_random_below(&random, width - width / 2 * (width % 2) + 1)};
            for (size_t at = 0; at < text.length; at++) // Mostly one letter, for long ties; zeros only inside.
                row[at] = "a\xff\0"[sf_random_below(&random, 16) ? 0 : 1 + (at + 1 < text.length && i % 2)];
            expected[i] = library_hash(text, 7);
            least = !i || sf_text_compare(text, least) < 0 ? text : least;
            greatest = !i || sf_text_compare(text, greatest) > 0 ? text : greatest;
        }
        for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
            const char *min = rows, *max = rows;
            SF_KERNELS(sf_padded_kernels, isa)->widen(padded, ROWS, &min, &max);
            SF_CHECK(sf_text_equal(sf_padded_text(min, width), least));
            SF_CHECK(sf_text_equal(sf_padded_text(max, width), greatest));
            sf_hash_padded(7, isa, padded, ROWS, hashes);
            SF_CHECK(memcmp(hashes, expected, sizeof hashes) == 0);
        }
    }
}

SF_TEST(trailing_zeros_make_another_text) {
    const char zeros[SF_MOST_PADDED + 2] = "a";
    const sf_hashing hashing = {SF_HASH_XXH3, 7};
    for (size_t a = 0; a < sizeof zeros; a++)
        for (size_t b = 0; b < a; b++)
            SF_CHECK(sf_hash_value(hashing, (sf_value){.type = SF_TEXT, .text = {zeros, a}}) !=
                     sf_hash_value(hashing, (sf_value){.type = SF_TEXT, .text = {zeros, b}}));
}

SF_TEST(texts_of_every_length_equal_the_library) {
    sf_random random = {2};
    sf_text texts[SF_BATCH_ROWS];
    uint64_t expected[SF_BATCH_ROWS], words[200];
    for (size_t i = 0; i < SF_COUNT_OF(words); i++)
        words[i] = sf_random_next(&random);
    for (size_t longest = 1; longest < sizeof words; longest += longest < 80 ? 1 : longest) {
        for (size_t i = 0; i < SF_BATCH_ROWS; i++) {
            size_t shortest = sf_min(longest % 3 * 4, longest),
                   length = shortest + sf_random_below(&random, longest - shortest + 1);
            size_t start = i % 2 ? sizeof words - length : sf_random_below(&random, sizeof words - length);
            texts[i] = (sf_text){(const char *)words + start, length};
            expected[i] = library_hash(texts[i], 7);
        }
        for (sf_isa isa = 0; isa <= sf_isa_best(); isa++)
            check_batch(
                (sf_batch){.type = SF_TEXT, .count = SF_BATCH_ROWS - 3, .values = texts, .isa = isa, .hashing.seed = 7},
                expected, UINT64_MAX / 3);
    }
}

SF_TEST(both_hashes_go_by_meaning) {
    for (sf_hash hash = SF_HASH_XXH3; hash <= SF_TEST_LAST_HASH; hash++) {
        const sf_hashing hashing = {hash, SF_DEFAULT_SEED};
        const uint64_t minus_one = sf_hash_value(hashing, sf_number(SF_INT64, UINT64_MAX));
        SF_CHECK(minus_one == sf_hash_value(hashing, sf_number(SF_FLOAT64, bits_of(-1))));
        SF_CHECK(minus_one != sf_hash_value(hashing, sf_number(SF_UINT64, UINT64_MAX)));
        SF_CHECK(sf_hash_value(hashing, sf_number(SF_INT64, 0)) ==
                 sf_hash_value(hashing, sf_number(SF_FLOAT64, bits_of(-0.0))));
        SF_CHECK(sf_hash_value(hashing, sf_number(SF_UINT64, bits_of(0.5))) !=
                 sf_hash_value(hashing, sf_number(SF_FLOAT64, bits_of(0.5))));
    }
}

#ifdef SF_WITH_MURMUR3
SF_TEST(murmur3_equals_datasketches) {
    sf_hash_pair hash = sf_murmur3(9001, sf_text_of("abcdefghijklmnopqrstuvwxyz0"));
    SF_CHECK(hash.first == 0xa13f7cde98db3a6f && hash.second == 0x3d15f51dd112e346);
    SF_CHECK(sf_hash_value((sf_hashing){SF_HASH_MURMUR3, 9001}, sf_number(SF_INT64, 1)) == 0x0b430d7b96fbf22b);
}
#endif
