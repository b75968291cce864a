#include "sketches/exact/kernels/cuts.h"

#include "sketches/kernels/lanes.h"

enum { WAYS = 4, STEP = 2 * WAYS * SF_LANES, LINE = 8 };

SF_INLINE size_t fence_of_type(sf_type type, const sf_batch *batch, size_t count, const sf_fences *fences,
                               uint32_t *within, uint64_t *keys) {
    const sf_bits *values = batch->values;
    const size_t ahead = sf_batch_ahead(batch), fence_count = fences->count;
    const uint64_t base = fences->base ^ SF_SIGN_BIT;
    const unsigned shift = fences->shift;
    sf_i32x counts[SF_MOST_FENCES];
    memset(counts, 0, fence_count * sizeof *counts);
    size_t found = 0;
    for (size_t i = 0; i < count; i += STEP) {
        // There is time to ask for all of the next batch.
        for (size_t line = 0; line < STEP; line += LINE)
            sf_prefetch_past(values + i + line, ahead);
        sf_u64x lanes[WAYS][2];
        sf_u32x coarse[WAYS];
        sf_i32x is_outside[WAYS];
        for (size_t way = 0; way < WAYS; way++) {
            for (size_t half = 0; half < 2; half++)
                lanes[way][half] = sf_lanes_signed_keys(type, sf_lanes_load(values + i + (2 * way + half) * SF_LANES));
            coarse[way] = (sf_u32x)((lanes[way][0] - base) >> shift | (lanes[way][1] - base) >> shift << 32);
            is_outside[way] = (sf_i32x){0} - 1;
        }
        // Flipping the top bits makes this a comparison of signed numbers, which AVX2 has.
        for (size_t f = 0; f < fence_count; f++) {
            const uint32_t from = fences->from[f] ^ 1U << 31;
            const int32_t width = (int32_t)(fences->width[f] ^ 1U << 31);
            sf_i32x sum = counts[f];
            for (size_t way = 0; way < WAYS; way++) {
                const sf_i32x is_within = (sf_i32x)(coarse[way] - from) < width;
                sum -= is_within;
                is_outside[way] ^= is_within;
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
        within[f] = 0;
        for (size_t lane = 0; lane < 2 * SF_LANES; lane++)
            within[f] += (uint32_t)counts[f][lane];
    }
    return found;
}

static size_t fence(const sf_batch *batch, size_t count, const sf_fences *fences, uint32_t *within,
                    uint64_t keys[SF_BATCH_ROOM]) {
    if (batch->type == SF_FLOAT64)
        return fence_of_type(SF_FLOAT64, batch, count, fences, within, keys);
    return fence_of_type(batch->type == SF_INT64 ? SF_INT64 : SF_UINT64, batch, count, fences, within, keys);
}

static size_t place(const uint64_t *starts, size_t start_count, const uint64_t *keys, size_t count, uint64_t *places) {
    enum { MOST_STARTS = 12 * (SF_LANES - 2), ROWS = 2 * SF_LANES }; // SSE2 cannot compare 64-bit integers.
    size_t i = 0;
    for (; start_count <= MOST_STARTS && i + ROWS <= count; i += ROWS) {
        sf_i64x lanes[2], at[2];
        for (size_t way = 0; way < 2; way++) {
            lanes[way] = (sf_i64x)(sf_lanes_load(keys + i + way * SF_LANES) ^ SF_SIGN_BIT);
            at[way] = (sf_i64x)sf_lanes_all(start_count - 1);
        }
        for (size_t start = 1; start < start_count; start++)
            for (size_t way = 0; way < 2; way++)
                at[way] += lanes[way] < (sf_i64x)(sf_lanes_all(starts[start]) ^ SF_SIGN_BIT);
        memcpy(places + i, at, sizeof at);
    }
    return i;
}

SF_DEFINE_KERNELS(sf_cut_kernels) = {.fence = fence, .place = place};
