#include "sketches/exact/kernels/cuts.h"

#include "sketches/kernels/lanes.h"

enum { WAYS = 4, STEP = WAYS * SF_LANES, LINE = 8 };

SF_INLINE size_t fence_of_type(sf_type type, const sf_bits *values, size_t count, size_t ahead, const uint64_t *fences,
                               size_t fence_count, uint64_t *below, uint64_t *keys) {
    sf_i64x limits[SF_MOST_FENCES], counts[SF_MOST_FENCES];
    for (size_t f = 0; f < fence_count; f++) {
        limits[f] = (sf_i64x)sf_lanes_all(fences[f] ^ SF_SIGN_BIT);
        counts[f] = (sf_i64x){0};
    }
    size_t found = 0;
    for (size_t i = 0; i < count; i += STEP) {
        // The second half of the next batch; the pass that measures a batch asks for the first.
        for (size_t line = 0; line < STEP / 2; line += LINE)
            sf_prefetch_past(values + i / 2 + line, ahead + count * sizeof *values / 2);
        sf_i64x lanes[WAYS], is_odd[WAYS] = {0};
        for (size_t way = 0; way < WAYS; way++)
            lanes[way] = (sf_i64x)sf_lanes_signed_keys(type, sf_lanes_load(values + i + way * SF_LANES));
        for (size_t f = 0; f < fence_count; f++) {
            sf_i64x sum = counts[f];
            for (size_t way = 0; way < WAYS; way++) {
                const sf_i64x is_below = lanes[way] < limits[f];
                sum -= is_below;
                is_odd[way] ^= is_below;
            }
            counts[f] = sum;
        }
        for (size_t way = 0; way < WAYS; way++)
            found += sf_lanes_compress(keys + found, (sf_u64x)lanes[way] ^ SF_SIGN_BIT, sf_lanes_mask(is_odd[way]));
    }
    for (size_t f = 0; f < fence_count; f++) {
        below[f] = 0;
        for (size_t lane = 0; lane < SF_LANES; lane++)
            below[f] += (uint64_t)counts[f][lane];
    }
    return found;
}

static size_t fence(sf_type type, const void *values, size_t count, size_t ahead, const uint64_t *fences,
                    size_t fence_count, uint64_t *below, uint64_t *keys) {
    if (type == SF_FLOAT64)
        return fence_of_type(SF_FLOAT64, values, count, ahead, fences, fence_count, below, keys);
    return fence_of_type(type == SF_INT64 ? SF_INT64 : SF_UINT64, values, count, ahead, fences, fence_count, below,
                         keys);
}

SF_DEFINE_KERNELS(sf_cut_kernels) = {.fence = fence};
