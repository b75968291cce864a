#include "sketches/exact/kernels/cuts.h"

#include "sketches/kernels/lanes.h"

enum { WAYS = 4, STEP = 2 * WAYS * SF_LANES, LINE = 8 };

SF_INLINE size_t fence_of_type(sf_type type, const sf_batch *batch, size_t count, const sf_fences *fences,
                               uint32_t *below, uint64_t *keys) {
    const sf_bits *values = batch->values;
    const size_t ahead = sf_batch_ahead(batch), fence_count = fences->count;
    const uint64_t base = fences->base ^ SF_SIGN_BIT;
    const unsigned shift = fences->shift;
    sf_i32x counts[SF_MOST_FENCES];
    memset(counts, 0, fence_count * sizeof *counts);
    size_t found = 0;
    for (size_t i = 0; i < count; i += STEP) {
        // The second half of the next batch; the pass that measures a batch asks for the first.
        for (size_t line = 0; line < STEP / 2; line += LINE)
            sf_prefetch_past(values + i / 2 + line, ahead + count * sizeof *values / 2);
        sf_u64x lanes[WAYS][2];
        sf_i32x coarse[WAYS], is_outside[WAYS];
        for (size_t way = 0; way < WAYS; way++) {
            for (size_t half = 0; half < 2; half++)
                lanes[way][half] = sf_lanes_signed_keys(type, sf_lanes_load(values + i + (2 * way + half) * SF_LANES));
            coarse[way] = (sf_i32x)((lanes[way][0] - base) >> shift | (lanes[way][1] - base) >> shift << 32);
            is_outside[way] = (sf_i32x){0} - 1;
        }
        // The sign of a difference is quicker to have than a comparison.
        for (size_t f = 0; f < fence_count; f++) {
            sf_i32x sum = counts[f];
            for (size_t way = 0; way < WAYS; way++) {
                const sf_i32x is_below = (coarse[way] - fences->at[f]) >> 31;
                sum -= is_below;
                is_outside[way] ^= is_below;
            }
            counts[f] = sum;
        }
        for (size_t way = 0; way < WAYS; way++) {
            const sf_u64x flags = (sf_u64x)is_outside[way];
            found +=
                sf_lanes_compress(keys + found, lanes[way][0] ^ SF_SIGN_BIT, sf_lanes_mask((sf_i64x)(flags << 32)));
            found += sf_lanes_compress(keys + found, lanes[way][1] ^ SF_SIGN_BIT, sf_lanes_mask((sf_i64x)flags));
        }
    }
    for (size_t f = 0; f < fence_count; f++) {
        below[f] = 0;
        for (size_t lane = 0; lane < 2 * SF_LANES; lane++)
            below[f] += (uint32_t)counts[f][lane];
    }
    return found;
}

static size_t fence(const sf_batch *batch, size_t count, const sf_fences *fences, uint32_t *below,
                    uint64_t keys[SF_BATCH_ROOM]) {
    if (batch->type == SF_FLOAT64)
        return fence_of_type(SF_FLOAT64, batch, count, fences, below, keys);
    return fence_of_type(batch->type == SF_INT64 ? SF_INT64 : SF_UINT64, batch, count, fences, below, keys);
}

SF_DEFINE_KERNELS(sf_cut_kernels) = {.fence = fence};
