/* A word that sorts as a text does, made with no branch on its length and no read past its end. */
#ifndef SF_BASE_TEXT_KEY_H
#define SF_BASE_TEXT_KEY_H

#include "sketches/base/numbers.h"
#include "sketches/base/value.h"

/* With the first byte highest, here and below. */
static inline uint64_t sf_four_bytes(const char *bytes) {
    uint32_t four;
    memcpy(&four, bytes, sizeof four);
    return __builtin_bswap32(four);
}

/* Of at least four bytes, up to seven, at the top of a word. */
static inline uint64_t sf_seven_bytes(const char *bytes, size_t length) {
    size_t second = sf_min(length, 7) - 4;
    return sf_four_bytes(bytes) << 32 | sf_four_bytes(bytes + second) << (32 - 8 * second);
}

/* Zeros stand in for a text that has too few bytes. A compiler would make a branch of the conditional operator. */
static inline const char *sf_text_or_zeros(sf_text text, size_t bytes) {
    static const char zeros[4];
    const char *choices[] = {zeros, text.bytes};
    return choices[text.length >= bytes];
}

/* Seven bytes, then the length up to 8: a shorter text never ties with another. */
static inline uint64_t sf_text_key(sf_text text) {
    const uint8_t *bytes = (const uint8_t *)sf_text_or_zeros(text, 1);
    size_t last = sf_min(text.length, 3) - (text.length > 0);
    uint64_t key = (uint64_t)bytes[0] << 56 | (uint64_t)bytes[last > 0] << (56 - 8 * (last > 0)) |
                   (uint64_t)bytes[last] << (56 - 8 * last);
    return key | sf_seven_bytes(sf_text_or_zeros(text, 4), sf_max(text.length, 4)) | sf_min(text.length, 8);
}

#endif
