/* Arithmetic and comparisons, a batch at a time. Outputs need SF_BATCH_ROOM words. */
#ifndef SF_EXPRESSION_KERNELS_ARITHMETIC_H
#define SF_EXPRESSION_KERNELS_ARITHMETIC_H

#include "job/expression/syntax.h"
#include "sketches/vector.h"

/* Two columns of 8-byte numbers. Of a constant one, only the first vector is read, which stays in the nearest cache. */
typedef struct {
    const sf_bits *left, *right;
    bool left_is_constant, right_is_constant;
    size_t count;
    sf_upcoming upcoming; /* up to 8 bytes a row, to prefetch meanwhile */
} sf_operands;

/* The edges of bins are the multiples of numerator / denominator. Dividing last makes the third edge of 0.1 be 0.3. */
typedef struct {
    double numerator, denominator;
    bool as_float32; /* a value is in the bin whose edge it is the float32 of */
} sf_bin_width;

typedef struct {
    /* + - * /, and of the left alone: the sign, abs, sqrt and floor. Also hypot, as long as the squares fit. */
    void (*reals)(sf_operator op, const sf_operands *operands, sf_bits *out);
    /* Of int64: + - * %, the quotient and bin. Returns false, leaving rubbish, unless all operands are so small that
     * nothing can overflow, and divisors are positive. */
    bool (*small_integers)(sf_operator op, const sf_operands *operands, sf_bits *out);
    void (*bin)(const sf_bin_width *width, const sf_operands *operands, sf_bits *out);
    /* Rounds integers to doubles, and says whether all were sure to stay the same. */
    bool (*to_reals)(sf_type type, const sf_bits *integers, size_t count, sf_bits *out);
    /* Clears the rows whose two sides, both of this type, are in none of these orders. NaN is in none, and
     * its rows are also cleared from `known`. */
    void (*keep_in_order)(sf_type type, unsigned orders, const sf_operands *operands, sf_row_set *rows,
                          sf_row_set *known);
} sf_arithmetic_kernels;
SF_DECLARE_KERNELS(sf_arithmetic_kernels);

#endif
