#include "sketches/quantile/kernels/outside.h"

#include "sketches/batch.h"
#include "sketches/kernels/lanes.h"

enum { STEP = 16, WAYS = STEP / SF_LANES };

SF_INLINE size_t outside_of_type(sf_type type, const sf_bits *values, size_t count, size_t ahead, sf_zone zone,
                                 uint64_t *keys) {
    size_t i = 0, found = 0;
    // SSE2 cannot compare 64-bit integers, so two lanes are slower than the plain loop below.
    for (; SF_LANES > 2 && i + STEP <= count; i += STEP) {
        const sf_i64x span = (sf_i64x)sf_lanes_all((zone.high - zone.low) ^ SF_SIGN_BIT);
        sf_u64x lanes[WAYS];
        sf_i64x beyond[WAYS], any = {0};
        // The second half of the next batch; the pass that measures a batch asks for the first.
        sf_prefetch_past(values + i / 2, ahead + count * sizeof *values / 2);
        for (size_t way = 0; way < WAYS; way++) {
            lanes[way] = sf_lanes_signed_keys(type, sf_lanes_load(values + i + way * SF_LANES));
            beyond[way] = (sf_i64x)(lanes[way] - zone.low) > span;
            any |= beyond[way];
        }
        if (!sf_lanes_mask(any))
            continue;
        for (size_t way = 0; way < WAYS; way++)
            found += sf_lanes_compress(keys + found, lanes[way] ^ SF_SIGN_BIT, sf_lanes_mask(beyond[way]));
    }
    for (; i < count; i++) {
        const uint64_t key = sf_key_of(type, values[i]);
        if (__builtin_expect(!sf_zone_holds(zone, key), 0))
            keys[found++] = key;
    }
    return found;
}

static size_t outside(sf_type type, const void *values, size_t count, size_t ahead, sf_zone zone, uint64_t *keys) {
    if (type == SF_FLOAT64)
        return outside_of_type(SF_FLOAT64, values, count, ahead, zone, keys);
    return type == SF_INT64 ? outside_of_type(SF_INT64, values, count, ahead, zone, keys)
                            : outside_of_type(SF_UINT64, values, count, ahead, zone, keys);
}

SF_DEFINE_KERNELS(sf_zone_kernels) = {.outside = outside};
