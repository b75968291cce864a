/* The odd-even merge network (Batcher, 1968), with a block in each lane. */
#include "sketches/quantile/kernels/blocks.h"

#include "sketches/base/value.h"
#include "sketches/kernels/lanes.h"

/* SSE2 cannot compare lanes of 64 bits, and goes one by one. */
#if SF_LANES > 2 || !defined(__x86_64__)
enum { ABREAST = SF_BUNDLE_BLOCKS };
typedef int64_t abreast __attribute__((vector_size(8 * ABREAST)));
#define ALL_BITS_IF(holds) (holds)
#else
enum { ABREAST = 1 };
typedef int64_t abreast;
#define ALL_BITS_IF(holds) (-(abreast)(holds))
#endif

SF_INLINE void put_in_order(abreast *low, abreast *high) {
    const abreast change = (*low ^ *high) & ALL_BITS_IF(*low > *high);
    *low ^= change;
    *high ^= change;
}

/* Unrolled whole, it is 63 comparisons at fixed places. */
SF_INLINE void sort_abreast(abreast keys[SF_BLOCK_KEYS]) {
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++)
#pragma GCC unroll 4
        for (int step = round; step >= 0; step--)
#pragma GCC unroll 16
            for (int low = 0; low < SF_BLOCK_KEYS; low++) {
                const int high = low + (1 << step);
                if (low >> (round + 1) == high >> (round + 1) && (low >> step & 1) == (step < round))
                    put_in_order(&keys[low], &keys[high]);
            }
}

static void sort(uint64_t *keys, size_t bundles) {
    for (; bundles--; keys += SF_BUNDLE_KEYS)
        for (size_t block = 0; block < SF_BUNDLE_BLOCKS; block += ABREAST) {
            abreast held[SF_BLOCK_KEYS];
#pragma GCC unroll 16
            for (size_t i = 0; i < SF_BLOCK_KEYS; i++) {
                abreast some;
                memcpy(&some, keys + i * SF_BUNDLE_BLOCKS + block, sizeof some);
                held[i] = some ^ INT64_MIN;
            }
            sort_abreast(held);
#pragma GCC unroll 16
            for (size_t i = 0; i < SF_BLOCK_KEYS; i++) {
                const abreast some = held[i] ^ INT64_MIN;
                memcpy(keys + i * SF_BUNDLE_BLOCKS + block, &some, sizeof some);
            }
        }
}

SF_DEFINE_KERNELS(sf_block_kernels) = {.sort = sort};
