/* Integers convert exactly. Floats are first made whole ticks: microseconds, as cftime does, or nanoseconds if the
 * step is finer than a millisecond. Within one stretch of the scale of times, the rest is a product and a sum. */
#include "io/decode/times.h"

#include "io/kernels/times.h"
#include "sketches/batch.h"

#include <math.h>
#include <stdlib.h>

sf_clock sf_clock_of_dtype(const char *dtype) {
    static const char stem[] = "datetime64[";
    static const struct {
        const char *code;
        int64_t step, months;
    } steps[] = {
        {"Y]", 0, 12},
        {"M]", 0, 1},
        {"W]", 7 * SF_DAY, 0},
        {"D]", SF_DAY, 0},
        {"h]", 3600 * SF_SECOND, 0},
        {"m]", 60 * SF_SECOND, 0},
        {"s]", SF_SECOND, 0},
        {"ms]", 1000000, 0},
        {"us]", 1000, 0},
        {"ns]", 1, 0},
    };
    if (strncmp(dtype, stem, strlen(stem)) != 0)
        return (sf_clock){0};
    char *code;
    int64_t multiple = strtoll(dtype + strlen(stem), &code, 10);
    multiple = code == dtype + strlen(stem) ? 1 : multiple;
    for (size_t i = 0; multiple > 0 && multiple <= INT32_MAX && i < SF_COUNT_OF(steps); i++)
        if (strcmp(code, steps[i].code) == 0)
            return (sf_clock){SF_PROLEPTIC, 0, (sf_nanos)multiple * steps[i].step, multiple * steps[i].months};
    return (sf_clock){0};
}

static sf_nanos divide_down(sf_nanos number, sf_nanos divisor) {
    return number / divisor - (number % divisor < 0);
}

bool sf_clock_count(const sf_clock *clock, int64_t time, sf_type type, sf_value *count) {
    sf_nanos since = sf_time_to_nanos(time) - clock->epoch, step = clock->step;
    if (clock->months) {
        const sf_date date = sf_time_to_date(clock->calendar, time);
        if (date.day > 1 || date.nanosecond)
            return false;
        since = 12 * (date.year - 1970) + date.month - 1;
        step = clock->months;
    }
    const sf_nanos whole = since / step;
    *count = type == SF_FLOAT64 ? sf_real((double)((long double)since / (long double)step))
                                : sf_number(SF_INT64, (uint64_t)whole);
    return type == SF_FLOAT64 || (whole * step == since && whole == (int64_t)whole);
}

/* The map for all the counts whose times lie in one stretch with that of `sample`, but for NaT. */
static bool map_around(sf_nanos epoch, sf_nanos step, int64_t sample, sf_linear_map *map) {
    sf_nanos instant;
    int64_t time;
    if (sample == INT64_MIN || __builtin_mul_overflow(step, sample, &instant) ||
        __builtin_add_overflow(instant, epoch, &instant) || !sf_time_from_nanos(instant, &time))
        return false;
    const sf_time_stretch stretch = sf_time_stretch_of(time);
    const sf_nanos low = -divide_down(epoch - stretch.first, step), high = divide_down(stretch.last - epoch, step);
    map->low = low <= INT64_MIN ? INT64_MIN + 1 : (int64_t)low;
    map->high = high > INT64_MAX ? INT64_MAX : (int64_t)high;
    map->factor = (uint64_t)(step / stretch.step);
    map->addend = (uint64_t)time - map->factor * (uint64_t)sample;
    return step % stretch.step == 0;
}

static int64_t tick_for_floats(const sf_clock *clock) {
    return clock->step < 1000000 ? 1 : 1000;
}

static bool map_floats(const sf_clock *clock, sf_isa isa, sf_linear_map map, const sf_bits *counts, size_t count,
                       sf_bits *times) {
    const int64_t tick = tick_for_floats(clock);
    return SF_KERNELS(sf_time_kernels, isa)
        ->ticks(map, counts, count, (int64_t)(clock->step / tick), SF_SECOND / tick, times);
}

static bool round_to_ticks(const sf_clock *clock, sf_isa isa, const sf_bits *count, sf_bits *ticks) {
    return map_floats(clock, isa, (sf_linear_map){INT64_MIN, INT64_MAX, 1, 0}, count, 1, ticks);
}

static bool read_floats(const sf_clock *clock, sf_isa isa, const sf_bits *counts, size_t count, sf_bits *times) {
    const int64_t tick = tick_for_floats(clock), second = SF_SECOND / tick, most_seconds = INT64_C(1) << 42;
    sf_linear_map map;
    sf_bits first;
    if (!round_to_ticks(clock, isa, counts, &first))
        return false;
    if (clock->step >= SF_SECOND && (int64_t)first % second == 0 &&
        map_around(clock->epoch, SF_SECOND, (int64_t)first / second, &map) && map.low > -most_seconds &&
        map.high < most_seconds &&
        SF_KERNELS(sf_time_kernels, isa)->seconds(map, counts, count, (double)clock->step / SF_SECOND, times))
        return true;
    return map_around(clock->epoch, tick, (int64_t)first, &map) && map_floats(clock, isa, map, counts, count, times);
}

bool sf_clock_read_fast(const sf_clock *clock, sf_isa isa, sf_type type, const sf_bits *counts, size_t count,
                        sf_bits *times) {
    if (!count || clock->months)
        return !count;
    if (type == SF_FLOAT64)
        return read_floats(clock, isa, counts, count, times);
    sf_linear_map map;
    if ((type == SF_UINT64 && *counts > INT64_MAX) || !map_around(clock->epoch, clock->step, (int64_t)*counts, &map))
        return false;
    map.low = type == SF_UINT64 && map.low < 0 ? 0 : map.low;
    return SF_KERNELS(sf_time_kernels, isa)->integers(map, counts, count, times);
}

static bool read_one(const sf_clock *clock, sf_isa isa, sf_value count, int64_t *time) {
    sf_nanos whole = count.type == SF_UINT64 ? (sf_nanos)count.uint64 : count.int64, step = clock->step, instant;
    if (count.type == SF_FLOAT64) {
        sf_bits ticks;
        if (!(fabs(count.float64) < 0x1p100))
            return false;
        const bool rounded = round_to_ticks(clock, isa, &count.uint64, &ticks);
        whole = rounded ? (int64_t)ticks : (sf_nanos)nearbyint(count.float64);
        step = rounded ? tick_for_floats(clock) : step;
    }
    if (clock->months) {
        const sf_nanos months = whole * clock->months, years = divide_down(months, 12);
        const sf_date date = {.year = 1970 + (int32_t)years, .month = 1 + (int)(months - 12 * years), .day = 1};
        return years == (int32_t)years && sf_date_to_nanos(clock->calendar, date, &instant) &&
               sf_time_from_nanos(instant, time);
    }
    if (__builtin_mul_overflow(whole, step, &instant) || __builtin_add_overflow(instant, clock->epoch, &instant))
        return false;
    // A float has no exact time to lose, so it need only be in range.
    return sf_time_from_nanos(instant, time) || (count.type == SF_FLOAT64 && llabs(*time) != INT64_MAX);
}

sf_status sf_clock_read(const sf_clock *clock, sf_isa isa, sf_type type, const sf_bits *counts, size_t count,
                        const uint8_t *missing, sf_bits *times, sf_error *error) {
    sf_bits present[SF_BATCH_ROOM];
    if (missing) { // Any value that is there may stand in for those that are not.
        const uint8_t *first = memchr(missing, 0, count);
        if (!first) {
            memset(times, 0, count * sizeof *times);
            return SF_OK;
        }
        const uint64_t stand_in = *present = counts[first - missing];
        for (size_t i = 0; i < count; i++)
            present[i] = counts[i] ^ ((counts[i] ^ stand_in) & -(uint64_t)missing[i]);
        counts = present;
    }
    if (sf_clock_read_fast(clock, isa, type, counts, count, times))
        return SF_OK;
    for (size_t i = 0; i < count; i++) {
        int64_t time;
        if (!read_one(clock, isa, sf_number(type, counts[i]), &time))
            return sf_fail(error,
                           "it holds %s, which as a time is too far off to be held exactly; --missing leaves that "
                           "number out, and --raw reads all as they are stored",
                           sf_number_format(sf_number(type, counts[i])).text);
        times[i] = (uint64_t)time;
    }
    return SF_OK;
}
