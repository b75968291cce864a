#include "sketches/kernels/range.h"

#include "sketches/base/numbers.h"
#include "sketches/kernels/lanes.h"

#include <math.h>

/* Independent vectors in flight, to hide the latency of a comparison. */
enum { WAYS = 4, STEP = WAYS * SF_LANES };

SF_INLINE void widen(sf_range *range, sf_type type, uint64_t low, uint64_t high) {
    range->min_key = sf_min(range->min_key, sf_key_of(type, low));
    range->max_key = sf_max(range->max_key, sf_key_of(type, high));
}

SF_INLINE sf_range measure_integers(sf_type type, const sf_bits *values, size_t count) {
    const uint64_t to_signed = type == SF_INT64 ? 0 : SF_SIGN_BIT;
    sf_u64x low[WAYS], high[WAYS];
    for (int way = 0; way < WAYS; way++)
        low[way] = high[way] = sf_lanes_all(values[0] ^ to_signed);
    size_t i = 0;
    // SSE2 cannot compare 64-bit integers, so two lanes are slower than the plain loop below.
    for (; SF_LANES > 2 && i + STEP <= count; i += STEP)
        for (size_t way = 0; way < WAYS; way++) {
            sf_u64x lanes = sf_lanes_load(values + i + way * SF_LANES) ^ to_signed;
            low[way] = sf_lanes_select((sf_i64x)lanes < (sf_i64x)low[way], lanes, low[way]);
            high[way] = sf_lanes_select((sf_i64x)lanes > (sf_i64x)high[way], lanes, high[way]);
        }
    sf_range range = {.min_key = UINT64_MAX};
    for (int way = 0; way < WAYS; way++)
        for (int lane = 0; lane < SF_LANES; lane++)
            widen(&range, type, low[way][lane] ^ to_signed, high[way][lane] ^ to_signed);
    for (; i < count; i++)
        widen(&range, type, values[i], values[i]);
    return range;
}

static sf_range measure_floats(const sf_bits *values, size_t count) {
    sf_f64x low[WAYS], high[WAYS];
    sf_i64x unordered = {0};
    for (int way = 0; way < WAYS; way++) {
        low[way] = (sf_f64x){0} + INFINITY;
        high[way] = -low[way];
    }
    size_t i = 0;
    for (; i + STEP <= count; i += STEP)
        for (size_t way = 0; way < WAYS; way++) {
            sf_f64x lanes = (sf_f64x)sf_lanes_load(values + i + way * SF_LANES);
            low[way] = sf_lanes_min_f64(lanes, low[way]);
            high[way] = sf_lanes_max_f64(lanes, high[way]);
            unordered |= (sf_i64x)(lanes != lanes);
        }
    sf_range range = {.min_key = UINT64_MAX, .has_nan = sf_lanes_mask(unordered) != 0};
    for (int way = 0; way < WAYS; way++)
        for (int lane = 0; lane < SF_LANES; lane++)
            widen(&range, SF_FLOAT64, ((sf_u64x)low[way])[lane], ((sf_u64x)high[way])[lane]);
    for (; i < count; i++) {
        if (isnan(sf_number(SF_FLOAT64, values[i]).float64))
            range.has_nan = true;
        else
            widen(&range, SF_FLOAT64, values[i], values[i]);
    }
    return range;
}

static sf_range measure(sf_type type, const void *values, size_t count) {
    if (type == SF_FLOAT64)
        return measure_floats(values, count);
    return type == SF_INT64 ? measure_integers(SF_INT64, values, count) : measure_integers(SF_UINT64, values, count);
}

static size_t drop_nan(const double *values, const void *from, size_t count, uint64_t *to) {
    const sf_bits *words = from;
    size_t i = 0, kept = 0;
    for (; i + SF_LANES <= count; i += SF_LANES) {
        sf_f64x lanes = (sf_f64x)sf_lanes_load(values + i);
        kept += sf_lanes_compress(to + kept, sf_lanes_load(words + i), sf_lanes_mask((sf_i64x)(lanes == lanes)));
    }
    for (; i < count; i++) {
        to[kept] = words[i];
        kept += !isnan(values[i]);
    }
    return kept;
}

SF_DEFINE_KERNELS(sf_range_kernels) = {.measure = measure, .drop_nan = drop_nan};
