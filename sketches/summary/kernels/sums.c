#include "sketches/summary/kernels/sums.h"

#include "sketches/kernels/lanes.h"

#include <math.h>

/* Row i goes to running sum i % STEP, however wide a vector is. */
enum { STEP = 16, WAYS = STEP / SF_LANES };

typedef int32_t half_lanes __attribute__((vector_size(4 * SF_LANES)));

SF_INLINE double total_of(const sf_f64x ways[WAYS]) {
    double sums[STEP];
    memcpy(sums, ways, sizeof sums);
    for (size_t width = STEP / 2; width; width /= 2)
        for (size_t i = 0; i < width; i++)
            sums[i] += sums[i + width];
    return sums[0];
}

/* Only AVX-512 converts 64-bit integers. Elsewhere each half is laid into the digits of a double. */
SF_INLINE sf_f64x signed_to_doubles(sf_u64x integers) {
#ifdef __AVX512DQ__
    return __builtin_convertvector((sf_i64x)integers, sf_f64x);
#else
    const sf_f64x high = (sf_f64x)((integers >> 32) ^ 0x4530000080000000) - (0x1p84 + 0x1p63 + 0x1p52);
    return high + (sf_f64x)((integers & UINT32_MAX) | 0x4330000000000000);
#endif
}

SF_INLINE sf_power_sums powers_as(bool is_float, const sf_bits *values, const double *weights, size_t count,
                                  size_t ahead, uint64_t pivot) {
    const double real_pivot = sf_number(SF_FLOAT64, pivot).float64;
    sf_power_sums sums = {0};
    size_t i = 0;
    if (count >= STEP) {
        sf_f64x zeroth[WAYS] = {0}, first[WAYS] = {0}, second[WAYS] = {0};
        for (; i + STEP <= count; i += STEP) {
            // The second half of the next batch; the pass that measures a batch asks for the first.
            sf_prefetch_past(values + i / 2, ahead + count * sizeof *values / 2);
            for (size_t way = 0; way < WAYS; way++) {
                const sf_u64x bits = sf_lanes_load(values + i + way * SF_LANES);
                const sf_f64x d = is_float ? (sf_f64x)bits - real_pivot : signed_to_doubles(bits - pivot);
                const sf_f64x weight =
                    weights ? (sf_f64x)sf_lanes_load(weights + i + way * SF_LANES) : (sf_f64x){0} + 1;
                zeroth[way] += weight;
                first[way] += weight * d;
                second[way] += weight * d * d;
            }
        }
        sums = (sf_power_sums){weights ? total_of(zeroth) : (double)i, total_of(first), total_of(second)};
    }
    for (; i < count; i++) {
        const double weight = weights ? weights[i] : 1;
        const double d =
            is_float ? sf_number(SF_FLOAT64, values[i]).float64 - real_pivot : (double)(int64_t)(values[i] - pivot);
        sums = (sf_power_sums){sums.weight + weight, sums.first + weight * d, sums.second + weight * d * d};
    }
    return sums;
}

static sf_power_sums powers(sf_type type, const void *values, const double *weights, size_t count, size_t ahead,
                            uint64_t pivot) {
    if (type == SF_FLOAT64)
        return weights ? powers_as(true, values, weights, count, ahead, pivot)
                       : powers_as(true, values, NULL, count, ahead, pivot);
    return weights ? powers_as(false, values, weights, count, ahead, pivot)
                   : powers_as(false, values, NULL, count, ahead, pivot);
}

/* To the nearest whole number, from 0 up. From 2^52 on, every double is one. */
SF_INLINE sf_f64x rounded(sf_f64x numbers) {
    return (sf_f64x)sf_lanes_select((sf_i64x)(numbers < 0x1p52), (sf_u64x)(numbers + 0x1p52 - 0x1p52),
                                    (sf_u64x)numbers);
}

/* The next STEP weights; past the end, `filler`. */
SF_INLINE const double *step_of(const double *weights, size_t left, double filler, double room[STEP]) {
    if (left >= STEP)
        return weights;
    for (size_t i = 0; i < STEP; i++)
        room[i] = i < left ? weights[i] : filler;
    return room;
}

static sf_weight_survey survey(const double *weights, size_t count) {
    sf_f64x sums[WAYS] = {0}, least = (sf_f64x){0} + 1;
    sf_i64x fractions = {0};
    size_t i = 0;
    for (; i + STEP <= count; i += STEP)
        for (size_t way = 0; way < WAYS; way++) {
            const sf_f64x weight = (sf_f64x)sf_lanes_load(weights + i + way * SF_LANES);
            sums[way] += weight;
            least = sf_lanes_min_f64(weight, least);
            fractions |= (sf_i64x)(rounded(weight) != weight);
        }
    sf_weight_survey seen = {total_of(sums), sf_lanes_mask((sf_i64x)(least <= 0)), sf_lanes_mask(fractions),
                             sf_lanes_mask((sf_i64x)(least < 0))};
    for (; i < count; i++) {
        seen.sum += weights[i];
        seen.has_zero |= weights[i] <= 0;
        seen.has_fraction |= weights[i] != floor(weights[i]);
        seen.has_negative |= weights[i] < 0;
    }
    return seen;
}

/* `units` has room for a whole last step. */
static double to_units(const double *weights, size_t count, double scale, uint64_t *units) {
    sf_f64x moved[WAYS] = {0};
    for (size_t i = 0; i < count; i += STEP) {
        double room[STEP];
        const double *step = step_of(weights + i, count - i, 1 / scale, room);
        for (size_t way = 0; way < WAYS; way++) {
            const sf_f64x exact = (sf_f64x)sf_lanes_load(step + way * SF_LANES) * scale;
            const sf_f64x whole = sf_lanes_max_f64(rounded(exact), (sf_f64x){0} + 1);
            moved[way] += (sf_f64x)((sf_u64x)(whole - exact) & ~SF_SIGN_BIT);
            sf_lanes_store(units + i + way * SF_LANES, __builtin_convertvector(whole, sf_u64x));
        }
    }
    return total_of(moved);
}

static size_t place(sf_type type, const void *values, size_t count, double low, double scale, int32_t most,
                    double margin, int32_t *places) {
    const sf_bits *words = values;
    const uint64_t to_signed = type == SF_UINT64 && low >= 0x1p62 ? SF_SIGN_BIT : 0;
    low -= (double)to_signed;
    sf_f64x nearest = (sf_f64x){0} + 1;
    size_t i = 0;
    for (; i + SF_LANES <= count; i += SF_LANES) {
        const sf_u64x bits = sf_lanes_load(words + i);
        const sf_f64x at =
            ((type == SF_FLOAT64 ? (sf_f64x)bits : signed_to_doubles(bits ^ to_signed)) - low) * scale + 1;
        const sf_f64x inside = sf_lanes_min_f64(sf_lanes_max_f64(at, (sf_f64x){0} + 0.5), (sf_f64x){0} + (most + 0.5));
        const half_lanes whole = __builtin_convertvector(inside, half_lanes);
        memcpy(places + i, &whole, sizeof whole);
        nearest = sf_lanes_min_f64((sf_f64x)((sf_u64x)(inside + 0x1p52 - 0x1p52 - inside) & ~SF_SIGN_BIT), nearest);
    }
    const size_t sure = sf_lanes_mask((sf_i64x)(nearest <= margin)) ? 0 : i;
    for (; i < count; i++)
        places[i] = 0;
    return sure;
}

SF_DEFINE_KERNELS(sf_sum_kernels) = {.powers = powers, .survey = survey, .to_units = to_units, .place = place};
