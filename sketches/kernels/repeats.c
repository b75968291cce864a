#include "sketches/kernels/repeats.h"

#include "sketches/kernels/lanes.h"

enum { STEP = 8, WAYS = STEP / SF_LANES };

static size_t find_ends(const sf_bits *values, size_t count, size_t ahead, uint64_t *ends) {
    sf_u64x lane_numbers;
    for (int lane = 0; lane < SF_LANES; lane++)
        lane_numbers[lane] = (uint64_t)lane;
    size_t found = 0, i = 1;
    for (; i + STEP <= count; i += STEP) {
        sf_i64x changes[WAYS], any = {0};
        sf_prefetch_past(values + i, ahead);
        for (size_t way = 0, at = i; way < WAYS; way++, at += SF_LANES)
            any |= changes[way] = (sf_i64x)(sf_lanes_load(values + at) != sf_lanes_load(values + at - 1));
        if (!sf_lanes_mask(any))
            continue;
        for (size_t way = 0; way < WAYS; way++)
            found += sf_lanes_compress(ends + found, lane_numbers + (i + way * SF_LANES), sf_lanes_mask(changes[way]));
    }
    for (; i < count; i++)
        if (values[i] != values[i - 1])
            ends[found++] = i;
    ends[found] = count;
    return found + 1;
}

SF_DEFINE_KERNELS(sf_repeat_kernels) = {.find_ends = find_ends};
