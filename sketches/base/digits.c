/* Numbers as text. A million groups print tens of millions of them, which printf and strtod would take most of a
 * minute over; so everyday sizes get their digits from exact integer arithmetic (Steele and White, 1990). */
#include "sketches/base/numbers.h"
#include "sketches/base/value.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };

/* The eight digits of a number below 10^8, the first in the low byte: halved three times, all parts at once. */
static uint64_t eight_digits(uint64_t whole) {
    const uint64_t fours = whole / 10000 | whole % 10000 << 32, hundreds = fours * 10486 >> 20 & 0x7f0000007f;
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16, tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

char *sf_write_whole(char *at, uint64_t whole) {
    enum { EIGHT = 100000000 };
    const uint64_t digits = eight_digits(whole % EIGHT);
    unsigned zeros = 0;
    if (whole >= EIGHT)
        at = sf_write_whole(at, whole / EIGHT);
    else
        zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    const uint64_t letters = (digits | 0x3030303030303030) >> 8 * zeros;
    memcpy(at, &letters, sizeof letters);
    return at + sizeof letters - zeros;
}

/* Stops at the first decimal that lies nearer to this double than to its neighbours. */
static void put_decimals(char *at, uint64_t bits) {
    int point = EXPONENT_BIAS + FRACTION_BITS + 1 - (int)(bits >> FRACTION_BITS);
    uint64_t leading_bit = UINT64_C(1) << FRACTION_BITS;
    sf_uint128 one = (sf_uint128)1 << point, half_gap = 1;
    sf_uint128 rest = ((sf_uint128)((bits & (leading_bit - 1)) | leading_bit) << 1) & (one - 1);
    *at++ = '.';
    for (;;) {
        rest *= 10;
        half_gap *= 10;
        int digit = (int)(rest >> point);
        rest &= one - 1;
        bool may_end_below = rest < half_gap, may_end_above = one - rest < half_gap;
        bool nearer_above = 2 * rest > one || (2 * rest == one && digit % 2);
        *at++ = (char)('0' + digit + (may_end_above && (!may_end_below || nearer_above)));
        if (may_end_below || may_end_above)
            return;
    }
}

static sf_digits format_extreme(double real) {
    sf_digits digits;
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits.text, sizeof digits.text, "%.*g", precision, real);
        if (strtod(digits.text, NULL) == real)
            break;
    }
    return digits;
}

sf_digits sf_number_format(sf_value number) {
    double size = fabs(number.float64);
    if (number.type == SF_FLOAT64 && size != 0 && !(size >= 1e-4 && size < 1e15))
        return format_extreme(number.float64);
    sf_digits digits = {"-"};
    bool negative = number.type != SF_UINT64 && number.uint64 & SF_SIGN_BIT;
    uint64_t whole = number.type == SF_FLOAT64 ? (uint64_t)size : negative ? -number.uint64 : number.uint64;
    char *end = sf_write_whole(digits.text + negative, whole);
    if (number.type == SF_FLOAT64 && (double)whole != size)
        put_decimals(end, number.uint64 & ~SF_SIGN_BIT);
    return digits;
}
