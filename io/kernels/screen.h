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
} sf_screen_kernels;
SF_DECLARE_KERNELS(sf_screen_kernels);

#endif
