#include "io/kernels/times.h"

#include "sketches/kernels/lanes.h"

#include <math.h>

static bool map(const sf_linear_map *map, const sf_bits *counts, size_t count, sf_bits *times) {
    const sf_linear_map own = *map;
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t word = counts[i];
        outside |= -(uint64_t)((int64_t)word < own.low) | -(uint64_t)((int64_t)word > own.high);
        times[i] = word * own.factor + own.addend;
    }
    return !outside;
}

/* Adding 1.5 * 2^52 rounds a double below 2^51 to an integer, and leaves that in the low bits. */
#define ROUNDER 0x1.8p52

SF_INLINE uint64_t bits_of(double number) {
    return sf_real(number).uint64;
}

static bool round_to_ticks(const sf_bits *counts, size_t count, int64_t step, int64_t second, sf_bits *ticks) {
    const double step_ticks = (double)step, second_ticks = (double)second, per_second = 1 / second_ticks;
    const double limit = fmin(0x1p51, 0x1p62 / step_ticks), last_bit = step_ticks * 0x1p-52;
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        double number;
        memcpy(&number, counts + i, sizeof number);
        const double whole = number + ROUNDER, rest = (number - (whole - ROUNDER)) * step_ticks;
        const double seconds = (rest * per_second + ROUNDER - ROUNDER) * second_ticks;
        const uint64_t snaps = -(uint64_t)(fabs(rest - seconds) <= fabs(number) * last_bit);
        const uint64_t part = (bits_of(seconds + ROUNDER) & snaps) | (bits_of(rest + ROUNDER) & ~snaps);
        outside |= ~-(uint64_t)(fabs(number) < limit);
        ticks[i] = (bits_of(whole) - bits_of(ROUNDER)) * (uint64_t)step + part - bits_of(ROUNDER);
    }
    return !outside;
}

SF_DEFINE_KERNELS(sf_time_kernels) = {.map = map, .round = round_to_ticks};
