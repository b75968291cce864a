/* Numbers compare exactly, whatever their types. Against a literal that takes no conversion at all: the literal is
 * turned once into the range of the column's own keys that pass. */
#include "job/expression/compare.h"

#include "sketches/base/text_key.h"
#include "sketchfold/filter.h"

#include <math.h>

/* The first key from `low` to `high` whose value compares with `number` as at least `order`; past `high` if none. */
static sf_uint128 first_key(sf_type type, sf_uint128 low, uint64_t high, sf_value number, int order) {
    for (sf_uint128 end = (sf_uint128)high + 1; low < end;) {
        sf_uint128 middle = (low + end) / 2;
        if (sf_value_compare(sf_value_of_key(type, (uint64_t)middle), number) >= order)
            end = middle;
        else
            low = middle + 1;
    }
    return low;
}

sf_key_range sf_keys_in_order(sf_type type, unsigned orders, sf_value number) {
    const uint64_t least = type == SF_FLOAT64 ? sf_key_of(type, sf_real(-INFINITY).uint64) : 0;
    const uint64_t greatest = type == SF_FLOAT64 ? sf_key_of(type, sf_real(INFINITY).uint64) : UINT64_MAX;
    const sf_uint128 equal = first_key(type, least, greatest, number, 0);
    const sf_uint128 above = first_key(type, least, greatest, number, 1);
    const bool outside = orders == (SF_LESS | SF_GREATER);
    orders = outside ? SF_SAME : orders;
    const sf_uint128 start = orders & SF_LESS ? least : orders & SF_SAME ? equal : above;
    const sf_uint128 end = orders & SF_GREATER ? (sf_uint128)greatest + 1 : orders & SF_SAME ? above : equal;
    return start < end ? (sf_key_range){(uint64_t)start, (uint64_t)(end - 1), outside}
                       : (sf_key_range){0, UINT64_MAX, !outside};
}

/* Keys decide for all texts but those that begin as a long literal does. */
static void compare_with_text(const sf_program *program, const sf_text *texts, unsigned orders, sf_text literal,
                              sf_row_set *holds) {
    const sf_slice_kernels *kernels = SF_KERNELS(sf_slice_kernels, program->isa);
    const uint64_t key = sf_text_key(literal);
    const bool outside = !(orders & SF_SAME), only_equality = !(orders & SF_LESS) == !(orders & SF_GREATER);
    const unsigned inside = outside ? ~orders : orders;
    const sf_key_range range = {inside & SF_LESS ? 0 : key, inside & SF_GREATER ? UINT64_MAX : key, outside};
    uint64_t keys[SF_BATCH_ROWS];
    kernels->text_keys(texts, program->count, keys);
    sf_row_set ties = {0};
    if (literal.length >= sizeof key) {
        ties = *holds;
        kernels->keep_in_range(SF_UINT64, keys, program->count, keys, (sf_key_range){key, key, false}, &ties);
    }
    kernels->keep_in_range(SF_UINT64, keys, program->count, keys, range, holds);
    uint16_t list[SF_BATCH_ROWS];
    for (size_t i = 0, tied = sf_row_set_list(&ties, list); i < tied; i++) {
        const sf_text text = texts[list[i]];
        const int order = only_equality ? !sf_text_equal(text, literal) : sf_text_compare(text, literal);
        holds->words[list[i] / 64] ^= (uint64_t)(!!(orders & sf_order_bit(order)) == outside) << list[i] % 64;
    }
}

static void compare_row_by_row(const sf_program *program, sf_node *test) {
    const sf_node *left = sf_operand(test, 0), *right = sf_operand(test, 1);
    const bool by_label = left->term.meaning.order.count && test->op >= SF_OP_BELOW;
    uint8_t passed[SF_BATCH_ROWS];
    for (size_t i = 0; i < program->count; i++) {
        sf_value a = sf_value_at(left->term.type, left->values, i), b = sf_value_at(right->term.type, right->values, i);
        if (by_label) {
            a = sf_number(SF_INT64, (uint64_t)sf_meaning_place(&left->term.meaning, a.text));
            b = sf_number(SF_INT64, (uint64_t)sf_meaning_place(&left->term.meaning, b.text));
        }
        passed[i] = !!(sf_orders_of(test->op) & sf_order_bit(sf_value_compare(a, b)));
    }
    SF_KERNELS(sf_slice_kernels, program->isa)->keep_flagged(passed, program->count, true, &test->holds);
}

static void drop_nans(const sf_program *program, sf_node *test) {
    for (size_t i = 0; i < test->term.operand_count; i++) {
        const sf_node *operand = sf_operand(test, i);
        if (operand->term.type == SF_FLOAT64 && !sf_node_is_constant(operand))
            SF_KERNELS(sf_slice_kernels, program->isa)->keep_ordered(operand->values, program->count, &test->known);
    }
    test->holds = test->known;
}

static sf_status compare(sf_program *program, sf_node *test, sf_error *error) {
    const sf_node *left = sf_operand(test, 0), *right = sf_operand(test, 1);
    const sf_type type = left->term.type, other = right->term.type;
    const unsigned orders = sf_orders_of(test->op);
    sf_operands operands;
    if (sf_type_is_number(type) && (type == other || right->op != SF_OP_LITERAL)) {
        SF_TRY(sf_node_operands(program, test, type != other, &operands, error));
        test->holds = test->known;
        if (type == other || (left->reals_are_exact && right->reals_are_exact)) {
            const sf_step sides = {test->op,
                                   {operands.left, operands.left_is_constant, 0},
                                   {operands.right, operands.right_is_constant, 0}};
            SF_KERNELS(sf_arithmetic_kernels, program->isa)
                ->keep_in_order(type == other ? type : SF_FLOAT64, orders, &(sf_formula){{sides}, 1}, program->count,
                                &test->holds, &test->known);
            return SF_OK;
        }
    }
    drop_nans(program, test);
    if (right->op != SF_OP_LITERAL)
        compare_row_by_row(program, test);
    else if (sf_type_is_number(type))
        SF_KERNELS(sf_slice_kernels, program->isa)
            ->keep_in_range(type, left->values, program->count, left->values, test->range, &test->holds);
    else
        compare_with_text(program, left->values, orders, right->constant.text, &test->holds);
    return SF_OK;
}

/* % stands for any text, _ for one character, and a backslash takes the meaning from what follows it. On a mismatch it
 * is enough to let the last % take more, so the time is at most the product of the two lengths. */
static bool is_like(sf_text text, const char *pattern) {
    const char *after_percent = NULL;
    size_t at = 0, resumed = 0;
    while (at < text.length) {
        const bool escapes = *pattern == '\\' && pattern[1];
        if (*pattern == '%') {
            after_percent = ++pattern;
            resumed = at;
            if (!*pattern)
                return true;
        } else if (*pattern == '_') {
            pattern++;
            do
                at++;
            while (at < text.length && (text.bytes[at] & 0xc0) == 0x80);
        } else if (*pattern && pattern[escapes] == text.bytes[at]) {
            pattern += 1 + escapes;
            at++;
        } else if (after_percent) {
            pattern = after_percent;
            const bool is_plain = *pattern != '_' && *pattern != '\\' && *pattern != '%';
            do
                resumed++;
            while (resumed < text.length &&
                   (is_plain ? text.bytes[resumed] != *pattern : (text.bytes[resumed] & 0xc0) == 0x80));
            at = resumed;
        } else {
            return false;
        }
    }
    while (*pattern == '%')
        pattern++;
    return !*pattern;
}

sf_status sf_test_run(sf_program *program, sf_node *test, sf_error *error) {
    const sf_slice_kernels *kernels = SF_KERNELS(sf_slice_kernels, program->isa);
    if (sf_is_comparison(test->op))
        return compare(program, test, error);
    drop_nans(program, test);
    if (test->op == SF_OP_IS_MISSING) {
        test->known = sf_row_set_without(&program->all, &test->overflowed);
        test->holds = sf_row_set_without(&test->known, &test->holds);
        return SF_OK;
    }
    const sf_node *subject = sf_operand(test, 0);
    const sf_array values = {.type = subject->term.type, .count = program->count, .values = subject->values};
    uint8_t passed[SF_BATCH_ROWS];
    if (test->op == SF_OP_LIKE) {
        for (size_t i = 0; i < values.count; i++)
            passed[i] = is_like(((const sf_text *)values.values)[i], sf_operand(test, 1)->constant.text.bytes);
    } else if (test->set && test->set->filter) {
        SF_TRY(sf_summary_probe(test->set->filter, &values, passed, error));
    } else {
        sf_key_set_probe(test->set ? &test->set->keys : &test->list, &values, passed);
    }
    kernels->keep_flagged(passed, program->count, true, &test->holds);
    return SF_OK;
}
