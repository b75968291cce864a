#include "sketches/kernels/range.h"

#include "sketches/base/numbers.h"
#include "sketches/kernels/lanes.h"

#include <math.h>

/* Independent vectors in flight, to hide the latency of a comparison. */
enum { WAYS = 4, STEP = WAYS * SF_LANES, LINE = 8 };

SF_INLINE void widen(sf_range *range, sf_type type, uint64_t low, uint64_t high) {
    range->min_key = sf_min(range->min_key, sf_key_of(type, low));
    range->max_key = sf_max(range->max_key, sf_key_of(type, high));
}

SF_INLINE void prefetch_next(const sf_bits *values, size_t done, size_t ahead) {
    for (size_t line = 0; line < STEP / 2; line += LINE)
        sf_prefetch_past(values + done / 2 + line, ahead);
}

SF_INLINE sf_u64x lesser(sf_u64x a, sf_u64x b) {
    return sf_lanes_select((sf_i64x)a < (sf_i64x)b, a, b);
}

SF_INLINE sf_u64x greater(sf_u64x a, sf_u64x b) {
    return sf_lanes_select((sf_i64x)a > (sf_i64x)b, a, b);
}

/* Here and below, `count` is a multiple of STEP. */
SF_INLINE void widen_by_integers(sf_range *range, sf_type type, const sf_bits *values, size_t count, size_t ahead) {
    const uint64_t to_signed = type == SF_INT64 ? 0 : SF_SIGN_BIT;
    sf_u64x low[WAYS], high[WAYS];
    for (int way = 0; way < WAYS; way++)
        low[way] = high[way] = sf_lanes_all(values[0] ^ to_signed);
    for (size_t i = 0; i < count; i += STEP) {
        prefetch_next(values, i, ahead);
        for (size_t way = 0; way < WAYS; way++) {
            sf_u64x lanes = sf_lanes_load(values + i + way * SF_LANES) ^ to_signed;
            low[way] = lesser(lanes, low[way]);
            high[way] = greater(lanes, high[way]);
        }
    }
    for (int way = 1; way < WAYS; way++) {
        low[0] = lesser(low[way], low[0]);
        high[0] = greater(high[way], high[0]);
    }
    for (int lane = 0; lane < SF_LANES; lane++)
        widen(range, type, low[0][lane] ^ to_signed, high[0][lane] ^ to_signed);
}

/* AVX2 has a minimum and a maximum of 32-bit lanes only. Fails unless all values fit those. */
SF_INLINE bool widen_by_narrow(sf_range *range, sf_type type, const sf_bits *values, size_t count, size_t ahead) {
#if SF_LANES == 4
    if ((values[0] | values[count / 2] | values[count - 1]) > UINT32_MAX)
        return false;
    __m256i low = _mm256_set1_epi32(-1), high = _mm256_setzero_si256();
    for (size_t i = 0; i < count; i += STEP) {
        prefetch_next(values, i, ahead);
        for (size_t way = 0; way < WAYS; way += 2) {
            const __m256i a = (__m256i)sf_lanes_load(values + i + way * SF_LANES);
            const __m256i b = (__m256i)sf_lanes_load(values + i + (way + 1) * SF_LANES);
            low = _mm256_min_epu32(low, _mm256_min_epu32(a, b));
            high = _mm256_max_epu32(high, _mm256_max_epu32(a, b));
        }
    }
    if (sf_lanes_mask((sf_i64x)((sf_u64x)high >> 32 != 0)))
        return false;
    for (int lane = 0; lane < SF_LANES; lane++)
        widen(range, type, ((sf_u64x)low)[lane], ((sf_u64x)high)[lane]);
    return true;
#else
    (void)range, (void)type, (void)values, (void)count, (void)ahead;
    return false;
#endif
}

SF_INLINE void widen_by_floats(sf_range *range, const sf_bits *values, size_t count, size_t ahead) {
    sf_f64x low[WAYS], high[WAYS];
    sf_i64x unordered = {0};
    for (int way = 0; way < WAYS; way++) {
        low[way] = (sf_f64x){0} + INFINITY;
        high[way] = -low[way];
    }
    for (size_t i = 0; i < count; i += STEP) {
        prefetch_next(values, i, ahead);
        for (size_t way = 0; way < WAYS; way++) {
            sf_f64x lanes = (sf_f64x)sf_lanes_load(values + i + way * SF_LANES);
            low[way] = sf_lanes_min_f64(lanes, low[way]);
            high[way] = sf_lanes_max_f64(lanes, high[way]);
            unordered |= (sf_i64x)(lanes != lanes);
        }
    }
    for (int way = 1; way < WAYS; way++) {
        low[0] = sf_lanes_min_f64(low[way], low[0]);
        high[0] = sf_lanes_max_f64(high[way], high[0]);
    }
    range->has_nan = sf_lanes_mask(unordered) != 0;
    for (int lane = 0; lane < SF_LANES; lane++)
        widen(range, SF_FLOAT64, ((sf_u64x)low[0])[lane], ((sf_u64x)high[0])[lane]);
}

SF_INLINE sf_range measure_as(sf_type type, const sf_bits *values, size_t count, size_t ahead) {
    // SSE2 cannot compare 64-bit integers, so two lanes are slower than the plain loop below.
    size_t i = SF_LANES > 2 || type == SF_FLOAT64 ? count - count % STEP : 0;
    sf_range range = {.min_key = UINT64_MAX};
    if (i && type == SF_FLOAT64)
        widen_by_floats(&range, values, i, ahead);
    else if (i && !widen_by_narrow(&range, type, values, i, ahead))
        widen_by_integers(&range, type, values, i, ahead);
    for (; i < count; i++) {
        if (type == SF_FLOAT64 && isnan(sf_number(type, values[i]).float64))
            range.has_nan = true;
        else
            widen(&range, type, values[i], values[i]);
    }
    return range;
}

static sf_range measure(sf_type type, const void *values, size_t count, size_t ahead) {
    if (type == SF_FLOAT64)
        return measure_as(SF_FLOAT64, values, count, ahead);
    return type == SF_INT64 ? measure_as(SF_INT64, values, count, ahead) : measure_as(SF_UINT64, values, count, ahead);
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

static uint64_t join_bits(const sf_bits *words, size_t count) {
    uint64_t joined = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        joined |= words[i];
    return joined;
}

SF_DEFINE_KERNELS(sf_range_kernels) = {.join_bits = join_bits, .measure = measure, .drop_nan = drop_nan};
