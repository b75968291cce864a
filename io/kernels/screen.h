/* Telling missing numbers from valid ones, and unpacking them. */
#ifndef SF_KERNELS_SCREEN_H
#define SF_KERNELS_SCREEN_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

/* A number is valid if it lies from `low` to `high` and is no sentinel. All are words of the numbers' own type. */
typedef struct {
    sf_type type;
    uint64_t low, high;
    uint64_t *sentinels;
    size_t sentinel_count;
} sf_screen;

/* Outputs need room for a vector beyond `count`, and may be the input. */
typedef struct {
    /* Sets a byte to 1 for each missing number and to 0 for the others, and says whether any is missing. */
    bool (*mark)(const sf_screen *screen, const sf_bits *words, size_t count, uint8_t *missing);
    /* Copies the valid numbers, and returns how many there are. */
    size_t (*keep)(const sf_screen *screen, const sf_bits *words, size_t count, sf_bits *kept);
    /* Gives number * scale + offset, as doubles. Integers that are `small` have at most 51 bits. */
    void (*unpack)(sf_type type, bool small, const sf_bits *words, size_t count, double scale, double offset,
                   sf_bits *numbers);
    /* The same in float32's arithmetic, for numbers that it holds. */
    void (*unpack_float32)(sf_type type, const sf_bits *words, size_t count, float scale, float offset,
                           sf_bits *numbers);
    /* Makes float32 of doubles that it holds, and NaN where `missing`, which may be NULL, is set. */
    void (*narrow)(const sf_bits *words, const uint8_t *missing, size_t count, float *singles);
    /* Gives float32 with NaN for the missing ones: `singles` themselves if none is, and else a copy in `room`. */
    const float *(*screen_singles)(const sf_screen *screen, const float *singles, size_t count, float *room);
} sf_screen_kernels;
SF_DECLARE_KERNELS(sf_screen_kernels);

#endif
