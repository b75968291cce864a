#include "sketches/quantile/kernels/locate.h"

#include "sketches/kernels/lanes.h"

/* So many rows go down the tree together, a level at a time, and hide each other's latency. */
enum { TOGETHER = 128 };

SF_INLINE size_t keys_above(const int64_t *node, int64_t key) {
#if SF_LANES == 8
    return (size_t)__builtin_popcount(
        _mm512_cmpgt_epi64_mask((__m512i)sf_lanes_load(node), (__m512i)sf_lanes_all((uint64_t)key)));
#elif SF_LANES == 4
    const __m256i low = (__m256i)((sf_i64x)sf_lanes_load(node) > key),
                  high = (__m256i)((sf_i64x)sf_lanes_load(node + 4) > key);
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
        size_t i = 0;
        for (; i + SF_LANES <= rows; i += SF_LANES) {
            // The second half of the next batch; the pass that measures a batch asks for the first.
            sf_prefetch_past((const sf_bits *)values + (done + i) / 2, ahead + count * sizeof *bits / 2);
            sf_lanes_store(keys + i, sf_lanes_signed_keys(type, sf_lanes_load(bits + i)));
        }
        for (; i < rows; i++)
            keys[i] = (int64_t)(sf_key_of(type, bits[i]) ^ SF_SIGN_BIT);
        uint32_t *at = memset(buckets + done, 0, rows * sizeof *at);
        for (size_t level = 0; level < tree->depth; level++) {
            const int64_t *nodes = tree->levels[level];
            for (i = 0; i < rows; i++) {
                const size_t node = (size_t)at[i] * SF_NODE_KEYS;
                at[i] = (uint32_t)(node + SF_NODE_KEYS - 1 - keys_above(nodes + node, keys[i]));
            }
        }
    }
}

SF_DEFINE_KERNELS(sf_locate_kernels) = {.locate = locate};
