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
} sf_operands;

enum { SF_MOST_STEPS = 16 };

/* Numbers for a step to work on: a column, a constant, or, with no `values`, what an earlier step came to. */
typedef struct {
    const sf_bits *values;
    bool is_constant;
    size_t step;
} sf_step_input;

/* The operator is + - * /, or of the left alone: the sign, abs, sqrt or floor. Also hypot, while the squares fit. */
typedef struct {
    sf_operator op;
    sf_step_input left, right;
} sf_step;

typedef struct {
    sf_step steps[SF_MOST_STEPS];
    size_t count;
} sf_formula;

/* The edges of bins are the multiples of numerator / denominator. Dividing last makes the third edge of 0.1 be 0.3. */
typedef struct {
    double numerator, denominator;
    bool as_float32; /* a value is in the bin whose edge it is the float32 of */
} sf_bin_width;

typedef struct {
    /* Gives what the last step comes to. */
    void (*reals)(const sf_formula *formula, size_t count, sf_bits *out);
    /* Of int64: + - * %, the quotient and bin. Returns false, leaving rubbish, unless all operands are so small that
     * nothing can overflow, and divisors are positive. */
    bool (*small_integers)(sf_operator op, const sf_operands *operands, sf_bits *out);
    void (*bin)(const sf_bin_width *width, const sf_operands *operands, sf_bits *out);
    /* Rounds integers to doubles, and says whether all were sure to stay the same. */
    bool (*to_reals)(sf_type type, const sf_bits *integers, size_t count, sf_bits *out);
    /* Clears the rows where the last step's two inputs, both of this type, are in none of these orders. NaN is in none,
     * and its rows are also cleared from `known`. */
    void (*keep_in_order)(sf_type type, unsigned orders, const sf_formula *formula, size_t count, sf_row_set *rows,
                          sf_row_set *known);
} sf_arithmetic_kernels;
SF_DECLARE_KERNELS(sf_arithmetic_kernels);

#endif
