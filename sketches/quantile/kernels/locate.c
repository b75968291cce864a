#include "sketches/quantile/kernels/locate.h"

#include "sketches/kernels/lanes.h"

/* So many rows go down the tree together, a level at a time, and hide each other's latency. */
enum { TOGETHER = 128 };

SF_INLINE size_t keys_above(const int64_t *node, int64_t key) {
#if SF_LANES >= 4
    // Also with AVX-512, whose masks are slower to count.
    const __m256i keys = _mm256_set1_epi64x(key);
    const __m256i low = _mm256_cmpgt_epi64(_mm256_loadu_si256((const __m256i *)node), keys);
    const __m256i high = _mm256_cmpgt_epi64(_mm256_loadu_si256((const __m256i *)node + 1), keys);
    return (size_t)__builtin_popcount((unsigned)_mm256_movemask_ps((__m256)_mm256_blend_epi32(low, high, 0xaa)));
#else
    size_t at = 0;
    for (size_t half = SF_NODE_KEYS / 2; half; half /= 2)
        at += node[at + half] <= key ? half : 0;
    return SF_NODE_KEYS - 1 - at;
#endif
}

static void locate(const sf_search_tree *tree, sf_type type, const void *values, size_t count, size_t ahead,
                   uint32_t *buckets) {
    for (size_t done = 0; done < count; done += TOGETHER) {
        const sf_bits *bits = (const sf_bits *)values + done;
        const size_t rows = count - done < TOGETHER ? count - done : TOGETHER;
        int64_t keys[TOGETHER];
        uint32_t *at = buckets + done;
        size_t i = 0;
        // All rows meet the root, so there a vector holds several rows and not several keys.
        for (; SF_LANES > 2 && i + SF_LANES <= rows; i += SF_LANES) {
            // The second half of the next batch; the pass that measures a batch asks for the first.
            sf_prefetch_past((const sf_bits *)values + (done + i) / 2, ahead + count * sizeof *bits / 2);
            const sf_i64x lanes = (sf_i64x)sf_lanes_signed_keys(type, sf_lanes_load(bits + i));
            sf_i64x child = (sf_i64x){0} + (SF_NODE_KEYS - 1);
            for (size_t key = 1; key < SF_NODE_KEYS; key++)
                child += lanes < tree->levels[0][key];
            sf_lanes_store(keys + i, (sf_u64x)lanes);
            for (size_t lane = 0; lane < SF_LANES; lane++)
                at[i + lane] = (uint32_t)child[lane];
        }
        for (; i < rows; i++) {
            keys[i] = (int64_t)(sf_key_of(type, bits[i]) ^ SF_SIGN_BIT);
            at[i] = (uint32_t)(SF_NODE_KEYS - 1 - keys_above(tree->levels[0], keys[i]));
        }
        for (size_t level = 1; level < tree->depth; level++) {
            const int64_t *nodes = tree->levels[level];
            for (i = 0; i < rows; i++) {
                const size_t node = (size_t)at[i] * SF_NODE_KEYS;
                at[i] = (uint32_t)(node + SF_NODE_KEYS - 1 - keys_above(nodes + node, keys[i]));
            }
        }
    }
}

SF_DEFINE_KERNELS(sf_locate_kernels) = {.locate = locate};
