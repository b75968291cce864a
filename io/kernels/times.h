/* The arithmetic that turns stored counts into times. */
#ifndef SF_KERNELS_TIMES_H
#define SF_KERNELS_TIMES_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

/* count * factor + addend, modulo 2^64, for the counts from `low` to `high`. */
typedef struct {
    int64_t low, high;
    uint64_t factor, addend;
} sf_linear_map;

/* Each says whether all the counts were in its range. The output may be the input. */
typedef struct {
    bool (*integers)(sf_linear_map map, const sf_bits *counts, size_t count, sf_bits *times);
    /* Rounds doubles that count steps of `step` ticks to whole ticks, and maps those. One that is a whole `second`
     * but for its last bit, as 1/24 of a day is, becomes that second. */
    bool (*ticks)(sf_linear_map map, const sf_bits *counts, size_t count, int64_t step, int64_t second, sf_bits *times);
    /* The same in half the time, for steps of `step` seconds, if all come to whole seconds. The map's range must lie
     * within 2^42 of 0. */
    bool (*seconds)(sf_linear_map map, const sf_bits *counts, size_t count, double step, sf_bits *times);
} sf_time_kernels;
SF_DECLARE_KERNELS(sf_time_kernels);

#endif
