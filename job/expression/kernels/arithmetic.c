#include "job/expression/kernels/arithmetic.h"

#include "job/expression/kernels/slice.h"
#include "sketches/kernels/lanes.h"

#include <assert.h>

/* Added to this, a double of less than 2^51 is rounded to a whole number, which then lies in its low bits. */
#define ROUNDER 0x1.8p52
#define ROUNDER_BITS UINT64_C(0x4338000000000000)

enum { STRIP = 64 }; /* rows, as many as a word of a row set has */

/* A column may end where its file does, so nothing past it is read. */
SF_INLINE sf_u64x load(const sf_bits *words, bool is_constant, size_t first, size_t count) {
    if (count - first >= SF_LANES)
        return sf_lanes_load(words + (first & ((size_t)is_constant - 1)));
    sf_u64x lanes = sf_lanes_all(words[0]);
    memcpy(&lanes, words + first, (count - first) * sizeof *words);
    return lanes;
}

SF_INLINE void prefetch(sf_operands in, size_t row) {
    if (row % 8 == 0)
        sf_prefetch_soon((in.left_is_constant ? in.right : in.left) + row);
}

SF_INLINE bool any_bit(sf_u64x lanes) {
    return sf_lanes_mask((sf_i64x)(lanes != 0));
}

SF_INLINE sf_f64x choose(sf_i64x holds, sf_f64x yes, sf_f64x no) {
    return (sf_f64x)sf_lanes_select(holds, (sf_u64x)yes, (sf_u64x)no);
}

SF_INLINE sf_f64x magnitude(sf_f64x x) {
    return (sf_f64x)((sf_u64x)x & ~SF_SIGN_BIT);
}

SF_INLINE sf_f64x root(sf_f64x x) {
    for (int i = 0; i < SF_LANES; i++)
        x[i] = __builtin_sqrt(x[i]);
    return x;
}

SF_INLINE sf_f64x floor_of(sf_f64x x) {
    const sf_f64x nearest = (sf_f64x)((sf_u64x)(magnitude(x) + 0x1p52 - 0x1p52) | ((sf_u64x)x & SF_SIGN_BIT));
    return choose((sf_i64x)(magnitude(x) < 0x1p52), choose((sf_i64x)(nearest > x), nearest - 1, nearest), x);
}

SF_INLINE sf_f64x real_result(sf_operator op, sf_f64x a, sf_f64x b) {
    switch (op) {
    case SF_OP_ADD:
        return a + b;
    case SF_OP_SUBTRACT:
        return a - b;
    case SF_OP_MULTIPLY:
        return a * b;
    case SF_OP_DIVIDE:
        return a / b;
    case SF_OP_NEGATE:
        return -a;
    case SF_OP_ABS:
        return magnitude(a);
    case SF_OP_SQRT:
        return root(a);
    case SF_OP_FLOOR:
        return floor_of(a);
    default:
        return root(a * a + b * b);
    }
}

SF_INLINE void step_over_strip(sf_operator op, const sf_bits *left, const sf_bits *right, sf_bits *out) {
#pragma GCC unroll 8
    for (size_t i = 0; i < STRIP; i += SF_LANES)
        sf_lanes_store(out + i,
                       (sf_u64x)real_result(op, (sf_f64x)sf_lanes_load(left + i), (sf_f64x)sf_lanes_load(right + i)));
}

/* Each case is a loop of its own, with its operator compiled in. */
SF_INLINE void take_step(sf_operator op, const sf_bits *left, const sf_bits *right, sf_bits *out) {
#define FOR_OPERATOR(op)                       \
    case op:                                   \
        step_over_strip(op, left, right, out); \
        break
    switch (op) {
        FOR_OPERATOR(SF_OP_ADD);
        FOR_OPERATOR(SF_OP_SUBTRACT);
        FOR_OPERATOR(SF_OP_MULTIPLY);
        FOR_OPERATOR(SF_OP_DIVIDE);
        FOR_OPERATOR(SF_OP_NEGATE);
        FOR_OPERATOR(SF_OP_ABS);
        FOR_OPERATOR(SF_OP_SQRT);
        FOR_OPERATOR(SF_OP_FLOOR);
        FOR_OPERATOR(SF_OP_HYPOT);
    default:
        assert(false);
    }
#undef FOR_OPERATOR
}

typedef struct {
    _Alignas(64) sf_bits results[SF_MOST_STEPS][STRIP];
    uint64_t padded[2][STRIP];
} strip_room;

typedef struct {
    const sf_bits *left, *right;
} sides;

SF_INLINE const sf_bits *strip_of(const sf_step_input *input, size_t first, size_t count, strip_room *room, int side) {
    if (!input->values || input->is_constant)
        return input->values ? input->values : room->results[input->step];
    for (size_t i = 0; i < STRIP; i += 8)
        sf_prefetch_soon(input->values + first + i);
    return sf_whole_word(input->values + first, 8, count - first, room->padded[side]);
}

/* Takes all steps but the last for a short strip of rows, and gives the inputs of that one. So the columns stream in
 * side by side while the processor computes, and what lies between the steps never leaves the nearest cache. */
static sides reach_last_step(const sf_formula *formula, size_t first, size_t count, strip_room *room) {
    for (size_t i = 0;; i++) {
        const sf_step *step = &formula->steps[i];
        const sf_bits *left = strip_of(&step->left, first, count, room, 0);
        const bool are_same = step->left.values && step->left.values == step->right.values;
        const sf_bits *right = are_same ? left : strip_of(&step->right, first, count, room, 1);
        if (i + 1 == formula->count)
            return (sides){left, right};
        take_step(step->op, left, right, room->results[i]);
    }
}

static void reals(const sf_formula *formula, size_t count, sf_bits *out) {
    strip_room room;
    for (size_t first = 0; first < count; first += STRIP) {
        const sides in = reach_last_step(formula, first, count, &room);
        take_step(formula->steps[formula->count - 1].op, in.left, in.right, out + first);
    }
}

SF_INLINE sf_f64x small_to_real(sf_u64x integers) {
    return (sf_f64x)(integers + ROUNDER_BITS) - ROUNDER;
}

/* Doubles divide whole numbers of this size exactly enough for the floor to be right, and a vector at a time. */
SF_INLINE sf_u64x small_result(sf_operator op, sf_u64x a, sf_u64x b) {
    if (op <= SF_OP_MULTIPLY)
        return op == SF_OP_ADD ? a + b : op == SF_OP_SUBTRACT ? a - b : a * b;
    const sf_f64x divisor = small_to_real(b), quotient = floor_of(small_to_real(a) / divisor);
    const sf_u64x whole = (sf_u64x)((op == SF_OP_QUOTIENT ? quotient : quotient * divisor) + ROUNDER) - ROUNDER_BITS;
    return op == SF_OP_MODULO ? a - whole : whole;
}

SF_INLINE bool small_integers_of(sf_operator op, sf_operands in, sf_bits *out) {
    const int bits = op <= SF_OP_SUBTRACT ? 62 : op == SF_OP_MULTIPLY ? 31 : 49;
    const uint64_t limit = UINT64_C(1) << bits;
    sf_u64x spread = {0};
    for (size_t i = 0; i < in.count; i += SF_LANES) {
        const sf_u64x a = load(in.left, in.left_is_constant, i, in.count);
        const sf_u64x b = load(in.right, in.right_is_constant, i, in.count);
        prefetch(in, i);
        spread |= (a + limit) | (op <= SF_OP_MULTIPLY ? b + limit : b - 1);
        sf_lanes_store(out + i, small_result(op, a, b));
    }
    return !any_bit(spread >> (bits + 1));
}

static bool small_integers(sf_operator op, const sf_operands *in, sf_bits *out) {
    switch (op) {
    case SF_OP_ADD:
        return small_integers_of(SF_OP_ADD, *in, out);
    case SF_OP_SUBTRACT:
        return small_integers_of(SF_OP_SUBTRACT, *in, out);
    case SF_OP_MULTIPLY:
        return small_integers_of(SF_OP_MULTIPLY, *in, out);
    case SF_OP_MODULO:
        return small_integers_of(SF_OP_MODULO, *in, out);
    case SF_OP_QUOTIENT:
        return small_integers_of(SF_OP_QUOTIENT, *in, out);
    case SF_OP_BIN:
        return small_integers_of(SF_OP_BIN, *in, out);
    default:
        return false;
    }
}

/* The nearest edge is that of the value's bin, or of the next. */
static void bin(const sf_bin_width *width, const sf_operands *operands, sf_bits *out) {
    typedef float singles __attribute__((vector_size(4 * SF_LANES)));
    const sf_operands in = *operands;
    const double numerator = width->numerator, denominator = width->denominator, inverse = denominator / numerator;
    const bool as_float32 = width->as_float32;
    for (size_t i = 0; i < in.count; i += SF_LANES) {
        const sf_f64x x = (sf_f64x)load(in.left, in.left_is_constant, i, in.count), scaled = x * inverse;
        prefetch(in, i);
        const sf_f64x nearest = scaled + ROUNDER - ROUNDER, edge = nearest * numerator / denominator;
        const sf_f64x seen =
            as_float32 ? __builtin_convertvector(__builtin_convertvector(edge, singles), sf_f64x) : edge;
        const sf_f64x lower = choose((sf_i64x)(seen <= x), edge, (nearest - 1) * numerator / denominator);
        sf_lanes_store(out + i, (sf_u64x)choose((sf_i64x)(magnitude(scaled) < 0x1p51), lower, x));
    }
}

static bool to_reals(sf_type type, const sf_bits *integers, size_t count, sf_bits *out) {
    const uint64_t below = type == SF_INT64 ? UINT64_C(1) << 50 : 0;
    sf_u64x spread = {0};
    for (size_t i = 0; i < count; i += SF_LANES) {
        const sf_u64x lanes = load(integers, false, i, count);
        spread |= lanes + below;
        sf_lanes_store(out + i, (sf_u64x)small_to_real(lanes));
    }
    if (!any_bit(spread >> 51))
        return true;
    for (size_t i = 0; i < count; i++)
        out[i] = sf_real(type == SF_INT64 ? (double)(int64_t)integers[i] : (double)integers[i]).uint64;
    return false;
}

/* Of the six comparisons, the other two are these with their sides exchanged. */
SF_INLINE sf_i64x in_order(sf_type type, unsigned orders, sf_u64x a, sf_u64x b) {
#define IN_ORDER(a, b)                            \
    (orders == SF_LESS               ? (a) < (b)  \
     : orders == SF_SAME             ? (a) == (b) \
     : orders == (SF_LESS | SF_SAME) ? (a) <= (b) \
                                     : ((a) < (b)) | ((a) > (b)))
    if (type == SF_FLOAT64)
        return (sf_i64x)IN_ORDER((sf_f64x)a, (sf_f64x)b);
    return type == SF_INT64 ? (sf_i64x)IN_ORDER((sf_i64x)a, (sf_i64x)b) : (sf_i64x)IN_ORDER(a, b);
#undef IN_ORDER
}

SF_INLINE sf_i64x are_numbers(sf_u64x a, sf_u64x b) {
    return (sf_i64x)((sf_f64x)a == (sf_f64x)a) & (sf_i64x)((sf_f64x)b == (sf_f64x)b);
}

SF_INLINE void keep_strip_in_order(sf_type type, unsigned orders, sides in, uint64_t *rows, uint64_t *known) {
    uint64_t holds = 0;
    // NaN is rare, so at first only a sum is looked at. Infinities of both signs make that NaN too.
    sf_f64x sum = {0};
#pragma GCC unroll 8
    for (int i = 0; i < STRIP; i += SF_LANES) {
        const sf_u64x a = sf_lanes_load(in.left + i), b = sf_lanes_load(in.right + i);
        holds |= (uint64_t)sf_lanes_mask(in_order(type, orders, a, b)) << i;
        sum += type == SF_FLOAT64 ? (sf_f64x)a + (sf_f64x)b : (sf_f64x){0};
    }
    *rows &= holds;
    for (int i = 0; sf_lanes_mask((sf_i64x)(sum != sum)) && i < STRIP; i += SF_LANES)
        *known &=
            ~((uint64_t)sf_lanes_mask(~are_numbers(sf_lanes_load(in.left + i), sf_lanes_load(in.right + i))) << i);
}

SF_INLINE void keep_strip_as(sf_type type, unsigned orders, sides in, uint64_t *rows, uint64_t *known) {
    if ((orders & (SF_LESS | SF_GREATER)) == SF_GREATER) {
        in = (sides){in.right, in.left};
        orders ^= SF_LESS | SF_GREATER;
    }
    if (orders == SF_LESS)
        keep_strip_in_order(type, SF_LESS, in, rows, known);
    else if (orders == SF_SAME)
        keep_strip_in_order(type, SF_SAME, in, rows, known);
    else if (orders == (SF_LESS | SF_SAME))
        keep_strip_in_order(type, SF_LESS | SF_SAME, in, rows, known);
    else
        keep_strip_in_order(type, SF_LESS | SF_GREATER, in, rows, known);
}

static void keep_in_order(sf_type type, unsigned orders, const sf_formula *formula, size_t count, sf_row_set *rows,
                          sf_row_set *known) {
    strip_room room;
    for (size_t word = 0; word * STRIP < count; word++) {
        const sides in = reach_last_step(formula, word * STRIP, count, &room);
        if (type == SF_FLOAT64)
            keep_strip_as(SF_FLOAT64, orders, in, &rows->words[word], &known->words[word]);
        else if (type == SF_INT64)
            keep_strip_as(SF_INT64, orders, in, &rows->words[word], &known->words[word]);
        else
            keep_strip_as(SF_UINT64, orders, in, &rows->words[word], &known->words[word]);
    }
}

SF_DEFINE_KERNELS(sf_arithmetic_kernels) = {reals, small_integers, bin, to_reals, keep_in_order};
