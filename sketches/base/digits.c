/* Numbers as text. A million groups print tens of millions of them, which printf and strtod would take most of a
 * minute over.
 *
 * A float gets the fewest digits that read back as it, by Giulietti's method ("The Schubfach way to render doubles",
 * 2020). The numbers that round to the float form an interval. Scaled by the right power of ten, it holds at least one
 * integer and at most one multiple of ten, so three multiplications find the shortest decimal in it. */
#include "sketches/base/numbers.h"
#include "sketches/base/value.h"

#include <math.h>
#include <threads.h>

enum { LEAST_POWER = -292, GREATEST_POWER = 324, BIG_WORDS = 20 };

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

/* The leading 128 bits of each power of ten, plus one. */
static sf_uint128 powers_of_ten[GREATEST_POWER - LEAST_POWER + 1];

/* `big` has its least word first, and at least three words in use. */
static sf_uint128 leading_bits(const uint64_t *big) {
    size_t top = BIG_WORDS - 1;
    while (!big[top])
        top--;
    const int zeros = __builtin_clzll(big[top]);
    return ((sf_uint128)big[top] << 64 | big[top - 1]) << zeros | (sf_uint128)big[top - 2] >> (64 - zeros);
}

static void find_powers_of_ten(void) {
    uint64_t rising[BIG_WORDS] = {[2] = 1}, falling[BIG_WORDS] = {[BIG_WORDS - 1] = SF_SIGN_BIT};
    for (int power = 0; power <= GREATEST_POWER; power++) {
        powers_of_ten[power - LEAST_POWER] = leading_bits(rising) + 1;
        if (-power >= LEAST_POWER)
            powers_of_ten[-power - LEAST_POWER] = leading_bits(falling) + 1;
        sf_uint128 carry = 0, rest = 0;
        for (size_t up = 0, down = BIG_WORDS - 1; up < BIG_WORDS; up++, down--) {
            carry = (sf_uint128)rising[up] * 10 + (carry >> 64);
            rising[up] = (uint64_t)carry;
            rest = rest % 10 << 64 | falling[down];
            falling[down] = (uint64_t)(rest / 10);
        }
    }
}

/* The product's top word, made odd if anything lies below it. */
static uint64_t scaled(sf_uint128 power, uint64_t factor) {
    const sf_uint128 product = (power >> 64) * factor + ((sf_uint128)(uint64_t)power * factor >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

typedef struct {
    uint64_t digits;
    int exponent; /* of ten */
} decimal;

/* For the bits of a positive finite float of either width. Positions are in quarters, to hold the interval's ends. */
static decimal shortest_decimal(uint64_t bits, unsigned fraction_bits, int bias) {
    static once_flag found = ONCE_FLAG_INIT;
    call_once(&found, find_powers_of_ten);
    const uint64_t fraction = bits & sf_low_mask(fraction_bits), biased = bits >> fraction_bits;
    const uint64_t whole = biased ? fraction | UINT64_C(1) << fraction_bits : fraction;
    const int binary = (int)sf_max(biased, 1) - bias - (int)fraction_bits;
    const bool is_lopsided = !fraction && biased > 1; // Below a power of two, floats lie twice as close.

    const int exponent = (binary * 1262611 - (is_lopsided ? 524031 : 0)) >> 22; // log10 of the interval's width
    const int shift = binary + (-exponent * 1741647 >> 19) + 1;
    const sf_uint128 power = powers_of_ten[-exponent - LEAST_POWER];
    const uint64_t value = scaled(power, 4 * whole << shift);
    const uint64_t low = scaled(power, (4 * whole - 2 + is_lopsided) << shift) + whole % 2;
    const uint64_t high = scaled(power, (4 * whole + 2) << shift) - whole % 2;

    const uint64_t ones = value / 4, tens = ones / 10;
    if (tens && (low <= 40 * tens) != (40 * tens + 40 <= high))
        return (decimal){tens + (40 * tens + 40 <= high), exponent + 1};
    if ((low <= 4 * ones) != (4 * ones + 4 <= high))
        return (decimal){ones + (4 * ones + 4 <= high), exponent};
    return (decimal){ones + (value % 4 > 2 || (value % 4 == 2 && ones % 2)), exponent};
}

/* Laid out as by printf's %g, with a precision of at least 15. */
static char *write_decimal(char *at, decimal number) {
    char digits[24];
    int count = (int)(sf_write_whole(digits, number.digits) - digits);
    const int point = count + number.exponent;
    while (digits[count - 1] == '0')
        count--;
    if (point < -3 || (point > 15 && point > count)) {
        *at++ = digits[0];
        *at = '.';
        at = count > 1 ? mempcpy(at + 1, digits + 1, (size_t)count - 1) : at;
        const int size = point > 0 ? point - 1 : 1 - point;
        at = mempcpy(at, point > 0 ? "e+0" : "e-0", size < 10 ? 3 : 2);
        return mempcpy(at, digits, (size_t)(sf_write_whole(digits, (uint64_t)size) - digits));
    }
    if (point <= 0)
        return mempcpy(mempcpy(at, "0.000", (size_t)(2 - point)), digits, (size_t)count);
    if (point >= count)
        return mempcpy(mempcpy(at, digits, (size_t)count), "000000000000000", (size_t)(point - count));
    at = mempcpy(at, digits, (size_t)point);
    *at = '.';
    return mempcpy(at + 1, digits + point, (size_t)(count - point));
}

char *sf_write_number(char *at, sf_value number, bool as_float32) {
    const bool is_negative = number.type != SF_UINT64 && number.uint64 & SF_SIGN_BIT;
    *at = '-';
    at += is_negative;
    if (number.type != SF_FLOAT64)
        return sf_write_whole(at, is_negative ? -number.uint64 : number.uint64);
    const double size = fabs(number.float64);
    if (!isfinite(size))
        return mempcpy(at, isinf(size) ? "inf" : "nan", 3);
    if (size < 1e15 && size == (double)(int64_t)size)
        return sf_write_whole(at, (uint64_t)size);
    const union {
        float real;
        uint32_t bits;
    } narrow = {as_float32 ? (float)size : 0};
    return write_decimal(at, narrow.real == size ? shortest_decimal(narrow.bits, 23, 127)
                                                 : shortest_decimal(number.uint64 & ~SF_SIGN_BIT, 52, 1023));
}

sf_digits sf_number_format(sf_value number) {
    sf_digits digits;
    *sf_write_number(digits.text, number, false) = '\0';
    return digits;
}
