#include "sketches/base/random.h"
#include "sketches/base/sort.h"
#include "sketches/quantile/kernels/blocks.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { SHAPES = 6, MOST = 6000 };

static uint64_t key_of_shape(int shape, size_t index, sf_random *random) {
    const uint64_t word = sf_random_next(random);
    const uint64_t keys[SHAPES] = {word, word >> word % 64, word % 3 - 1, index, -index, word & 0x8000010000100001};
    return keys[shape];
}

static int by_key_then_value(const void *left, const void *right) {
    const sf_pair *a = left, *b = right;
    return a->key != b->key ? SF_COMPARE(a->key, b->key) : SF_COMPARE(a->value, b->value);
}

SF_TEST(sorting_is_stable_and_agrees_with_qsort) {
    static sf_pair pairs[MOST], expected[MOST], scratch[MOST];
    static uint64_t keys[MOST];
    sf_random random = {1};
    for (int shape = 0; shape < SHAPES; shape++)
        for (size_t count = 0; count <= MOST; count += 1 + count / 3) {
            for (size_t i = 0; i < count; i++) {
                keys[i] = key_of_shape(shape, i, &random);
                expected[i] = pairs[i] = (sf_pair){keys[i], i};
            }
            qsort(expected, count, sizeof *expected, by_key_then_value);
            sf_sort_pairs(pairs, count, scratch);
            sf_sort_keys(keys, count, (uint64_t *)scratch);
            size_t right = 0;
            while (right < count && keys[right] == expected[right].key &&
                   by_key_then_value(&pairs[right], &expected[right]) == 0)
                right++;
            SF_CHECK_THAT(right == count, "shape %d, %zu items: wrong at %zu", shape, count, right);
        }
}

/* A network that sorts every pattern of two keys sorts anything. These two differ in their top bit. */
SF_TEST(blocks_are_sorted_whatever_they_hold) {
    for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
        size_t wrong = 0;
        for (unsigned first = 0; first < 1U << SF_BLOCK_KEYS; first += SF_BUNDLE_BLOCKS) {
            uint64_t keys[SF_BUNDLE_KEYS];
            for (unsigned i = 0; i < SF_BUNDLE_KEYS; i++)
                keys[i] = (first + i % SF_BUNDLE_BLOCKS) >> i / SF_BUNDLE_BLOCKS & 1 ? UINT64_C(1) << 63 : 5;
            SF_KERNELS(sf_block_kernels, isa)->sort(keys, 1);
            for (unsigned i = 0; i < SF_BUNDLE_KEYS; i++) {
                const unsigned low_keys = SF_BLOCK_KEYS - (unsigned)__builtin_popcount(first + i % SF_BUNDLE_BLOCKS);
                wrong += (keys[i] == 5) != (i / SF_BUNDLE_BLOCKS < low_keys);
            }
        }
        SF_CHECK(wrong == 0);
    }
}
