#include "io/kernels/times.h"

#include "sketches/kernels/lanes.h"

#include <math.h>

SF_INLINE uint64_t is_outside(sf_linear_map map, uint64_t word) {
    return -(uint64_t)(word - (uint64_t)map.low > (uint64_t)map.high - (uint64_t)map.low);
}

static bool map_integers(sf_linear_map map, const sf_bits *counts, size_t count, sf_bits *times) {
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t word = counts[i];
        outside |= is_outside(map, word);
        times[i] = word * map.factor + map.addend;
    }
    return !outside;
}

/* Adding 1.5 * 2^52 rounds a double below 2^51 to an integer, and leaves that in the low bits. */
#define ROUNDER 0x1.8p52

SF_INLINE uint64_t bits_of(double number) {
    return sf_real(number).uint64;
}

SF_INLINE double double_at(const sf_bits *words, size_t index) {
    double number;
    memcpy(&number, words + index, sizeof number);
    return number;
}

static bool map_ticks(sf_linear_map map, const sf_bits *counts, size_t count, int64_t step, int64_t second,
                      sf_bits *times) {
    const double step_ticks = (double)step, second_ticks = (double)second, per_second = 1 / second_ticks;
    // The slack covers that of map_seconds and its product's rounding, so that the two agree.
    const double limit = fmin(0x1p51, 0x1p62 / step_ticks), slack = step_ticks * 0x1.ap-52;
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        const double number = double_at(counts, i), whole = number + ROUNDER;
        const double rest = (number - (whole - ROUNDER)) * step_ticks;
        const double seconds = (rest * per_second + ROUNDER - ROUNDER) * second_ticks;
        const uint64_t snaps = -(uint64_t)(fabs(rest - seconds) <= fabs(number) * slack);
        const uint64_t part =
            bits_of(sf_number(SF_FLOAT64, (bits_of(seconds) & snaps) | (bits_of(rest) & ~snaps)).float64 + ROUNDER);
        const uint64_t ticks = (bits_of(whole) - bits_of(ROUNDER)) * (uint64_t)step + part - bits_of(ROUNDER);
        outside |= ~-(uint64_t)(fabs(number) < limit) | is_outside(map, ticks);
        times[i] = ticks * map.factor + map.addend;
    }
    return !outside;
}

static bool map_seconds(sf_linear_map map, const sf_bits *counts, size_t count, double step, sf_bits *times) {
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        const double number = double_at(counts, i) * step, whole = number + ROUNDER;
        const uint64_t seconds = bits_of(whole) - bits_of(ROUNDER);
        outside |= ~-(uint64_t)(fabs(number - (whole - ROUNDER)) <= fabs(number) * 0x1p-52) | is_outside(map, seconds);
        times[i] = seconds * map.factor + map.addend;
    }
    return !outside;
}

SF_DEFINE_KERNELS(sf_time_kernels) = {.integers = map_integers, .ticks = map_ticks, .seconds = map_seconds};
