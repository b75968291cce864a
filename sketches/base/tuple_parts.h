/* How each kind of part is written, for tuple.c and for the kernel that packs many tuples. tuple.h has the layout. */
#ifndef SF_BASE_TUPLE_PARTS_H
#define SF_BASE_TUPLE_PARTS_H

#include "sketches/base/numbers.h"
#include "sketches/base/value.h"

enum { SF_TAG_NUMBER = 1, SF_TAG_TEXT = 2, SF_TAG_MISSING = 3, SF_TEXT_END = 1, SF_TEXT_ESCAPE = 2 };
enum { SF_NUMBER_PART_BYTES = 11 };

typedef union {
    uint64_t bits;
    double real;
} sf_double_bits;

/* There is no branch and no conversion in these, so that a loop of them becomes vector code. */

/* The low bits of an integer that a double has no room for. */
static inline uint64_t sf_part_rest(sf_type type, uint64_t bits) {
    uint64_t spare = (type == SF_INT64 ? bits ^ -(bits >> 63) : bits) >> 53;
    spare |= spare >> 1;
    spare |= spare >> 2;
    spare |= spare >> 4;
    spare |= spare >> 8;
    return type == SF_FLOAT64 ? 0 : bits & spare;
}

/* The key of the double that a number is without its rest. */
static inline uint64_t sf_part_key(sf_type type, uint64_t bits, uint64_t rest) {
    if (type == SF_FLOAT64)
        return sf_key_of(type, bits);
    // Each half becomes the fraction of a double whose leading one is then taken away.
    const uint64_t to_unsigned = type == SF_INT64 ? SF_SIGN_BIT : 0, kept = (bits - rest) ^ to_unsigned;
    const sf_double_bits high = {kept >> 32 | UINT64_C(0x453) << 52},
                         low = {(kept & UINT32_MAX) | UINT64_C(0x433) << 52};
    bits = (sf_double_bits){.real = high.real - (0x1p84 + 0x1p52 + (double)to_unsigned) + low.real}.bits;
    return type == SF_INT64 ? sf_key_of(SF_FLOAT64, bits) : bits | SF_SIGN_BIT;
}

/* The same for an integer from 0 to 2^52 - 1, which has no rest. */
static inline uint64_t sf_small_part_key(uint64_t bits) {
    return (sf_double_bits){.real = (sf_double_bits){bits | UINT64_C(0x433) << 52}.real - 0x1p52}.bits | SF_SIGN_BIT;
}

/* A number's part is written as its first eight bytes and its last four, which overlap. */
static inline uint64_t sf_part_front(uint64_t key) {
    return __builtin_bswap64(key >> 8 | (uint64_t)SF_TAG_NUMBER << 56);
}

static inline uint64_t sf_part_back(uint64_t key, uint64_t rest) {
    return __builtin_bswap64((key << 16 | (2 * rest + 1)) << 32);
}

static inline void sf_write_number_part(char *at, uint64_t front, uint64_t back) {
    memcpy(at, &front, sizeof front);
    memcpy(at + SF_NUMBER_PART_BYTES - sizeof(uint32_t), &back, sizeof(uint32_t));
}

/* Copies four bytes, and sets a top bit of some byte if one of them needs an escape. */
static inline uint32_t sf_copy_four(char *to, const char *from, size_t at) {
    uint32_t four;
    memcpy(&four, from + at, sizeof four);
    memcpy(to + at, &four, sizeof four);
    return (four - 0x01010101U * (SF_TEXT_ESCAPE + 1)) & ~four;
}

/* Writes the text's length + 2 bytes. Returns false if they are wrong, because it needs escapes. */
static inline bool sf_write_plain_text_part(char *at, sf_text text) {
    uint32_t escapes = 0;
    *at++ = SF_TAG_TEXT;
    at[text.length] = SF_TEXT_END;
    if (text.length < 4) {
        for (size_t i = 0; i < text.length; i++)
            escapes |= (uint8_t)(at[i] = text.bytes[i]) <= SF_TEXT_ESCAPE ? 0x80 : 0;
        return !escapes;
    }
    // Four overlapping copies take the last 4 to 16 bytes, with no branch on how many.
    size_t done = 0;
    for (; text.length - done > 16; done += 4)
        escapes |= sf_copy_four(at, text.bytes, done);
    const size_t step = (text.length - done) / 8 * 4, last = text.length - 4;
    escapes |= sf_copy_four(at, text.bytes, done) | sf_copy_four(at, text.bytes, done + step) |
               sf_copy_four(at, text.bytes, last - step) | sf_copy_four(at, text.bytes, last);
    return !(escapes & 0x80808080);
}

#endif
