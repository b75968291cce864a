/* Small integer helpers. */
#ifndef SF_BASE_NUMBERS_H
#define SF_BASE_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

__extension__ typedef unsigned __int128 sf_uint128;

static inline uint64_t sf_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t sf_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t sf_divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

static inline uint64_t sf_add_saturating(uint64_t a, uint64_t b) {
    return a + sf_min(b, UINT64_MAX - a);
}

static inline bool sf_is_power_of_two(uint64_t number) {
    return number && !(number & (number - 1));
}

/* The eight bytes there, at any alignment. */
static inline uint64_t sf_word_at(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* For fewer than 64 bits. */
static inline uint64_t sf_low_mask(unsigned bits) {
    return (UINT64_C(1) << bits) - 1;
}

/* A weight x 2^shift, rounded up, so that what was above 0 stays so. */
static inline uint64_t sf_shifted_up(uint64_t weight, int shift) {
    if (shift >= 0)
        return shift < 64 ? weight << shift : 0;
    return shift > -64 ? sf_divide_up(weight, UINT64_C(1) << -shift) : weight != 0;
}

/* Maps a uniform 64-bit word onto [0, range) by its high bits. */
static inline uint64_t sf_scale(uint64_t word, uint64_t range) {
    return (uint64_t)((sf_uint128)word * range >> 64);
}

/* -1, 0 or 1, for any two numbers of one type. */
#define SF_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
