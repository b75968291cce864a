#include "sketches/base/random.h"
#include "sketches/base/sort.h"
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
