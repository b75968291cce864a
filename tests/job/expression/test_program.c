/* The vector evaluator, against one that takes a row at a time in long doubles, and the proof of exclusion against
 * both. */
#include "job/expression/exclusion.h"
#include "job/expression/syntax.h"
#include "tests/job/expression/table.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>

enum { ROWS = 203 };

static sf_slice_room cells[COLUMNS];
static uint8_t missing[COLUMNS][SF_BATCH_ROOM];
static sf_vector vectors[COLUMNS];
static uint64_t dice;

static size_t roll(size_t sides) {
    dice = dice * 6364136223846793005 + 1442695040888963407;
    return (size_t)(dice >> 33) % sides;
}
#define ONE_OF(array) ((array)[roll(SF_COUNT_OF(array))])

/* Small values alone take other loops than a batch with a large one. */
static void fill(bool extreme) {
    static const int64_t large[] = {INT64_MIN, INT64_MAX, (1LL << 53) + 1, 1LL << 53, -(1LL << 31), 3037000500, -1};
    static const double odd[] = {NAN, INFINITY, -INFINITY, -0.0, 0x1p53, 1e300, -1e-300, 0x1p63};
    static const char *const words[] = {"", "a", "ab", "b", "New York", "New Yorker", "\xc3\xa9"};
    for (size_t column = 0; column < COLUMNS; column++) {
        const sf_type type = columns[column].type;
        vectors[column] = (sf_vector){.type = type, .rows = ROWS, .count = ROWS, .values = &cells[column]};
        vectors[column].missing = roll(2) ? missing[column] : NULL;
        for (size_t row = 0; row < ROWS; row++) {
            const bool is_extreme = extreme && !roll(4);
            const int64_t small = (int64_t)roll(13) - (type == SF_UINT64 ? 0 : 6);
            missing[column][row] = !roll(8);
            if (type == SF_TEXT)
                cells[column].texts[row] = sf_text_of(ONE_OF(words));
            else if (type == SF_FLOAT64)
                cells[column].numbers[row] = sf_real(is_extreme ? ONE_OF(odd) : (double)small / 2).uint64;
            else
                cells[column].numbers[row] = (uint64_t)(is_extreme ? ONE_OF(large) : small);
        }
    }
}

/* A letter in a template stands for a random number, integer, text or condition. */
static void make_up(char kind, int depth, sf_buffer *out) {
    static const char *const leaves[] = {"i", "j", "u", "x", "y", "2", "3", "0", "0.5", "9007199254740993"};
    static const char *const numbers[] = {"(N+N)", "(N-N)",  "(N*N)",   "(N/N)",    "(N%N)",      "(-N)",      "(N^2)",
                                          "(N^3)", "abs(N)", "sqrt(N)", "floor(N)", "bin(N, 4)",  "exp(N)",    "(C)",
                                          "(N^y)", "N",      "N",       "N",        "floor(i/j)", "floor(u/3)"};
    static const char *const texts[] = {"'a'", "''", "'New York'", "'New Yorker'", "`r`"};
    static const char *const conditions[] = {"N = N",
                                             "N != N",
                                             "N < N",
                                             "N <= N",
                                             "N > N",
                                             "N >= N",
                                             "N is missing",
                                             "s = T",
                                             "s != T",
                                             "s < T",
                                             "s >= T",
                                             "i < N",
                                             "i >= N",
                                             "i in (1, 2.5, N)",
                                             "x not in (0, 1.5)",
                                             "i = N",
                                             "s in (a, T, b)",
                                             "N between N and N",
                                             "(C and C)",
                                             "(C or C)",
                                             "(C or C)",
                                             "not (C)"};
    const char *chosen = kind == 'T'   ? ONE_OF(texts)
                         : kind == 'C' ? ONE_OF(conditions)
                         : depth > 0   ? ONE_OF(numbers)
                                       : ONE_OF(leaves);
    for (const char *at = chosen; *at; at++) {
        if (kind != 'T' && strchr("NTC", *at))
            make_up(*at, depth - 1, out);
        else
            sf_put_u8(out, (uint8_t)*at);
    }
}

typedef struct {
    long double number;      /* NaN if it is missing */
    bool is_whole, is_large; /* is_large: this row may overflow, which another test sees to */
    sf_text text;
} plain;

static plain truth(int holds, bool is_known, bool is_large) {
    return (plain){is_known ? (long double)holds : NAN, true, is_large, {0}};
}

static plain plain_of(sf_value value, bool is_missing) {
    if (value.type == SF_TEXT)
        return (plain){is_missing ? NAN : 0, false, false, value.text};
    const long double whole = value.type == SF_INT64 ? (long double)value.int64 : (long double)value.uint64;
    return (plain){is_missing                 ? NAN
                   : value.type == SF_FLOAT64 ? value.float64
                                              : whole,
                   value.type != SF_FLOAT64,
                   0,
                   {0}};
}

static plain compare(sf_operator op, plain a, plain b) {
    const int order = a.text.bytes ? sf_text_compare(a.text, b.text) : (a.number > b.number) - (a.number < b.number);
    return truth(!!(sf_orders_of(op) & sf_order_bit(order)), !isnan(a.number) && !isnan(b.number),
                 a.is_large || b.is_large);
}

static plain logic(sf_operator op, plain a, plain b) {
    const int settles = op == SF_OP_OR;
    const bool is_settled = a.number == settles || b.number == settles;
    return truth(is_settled == settles, is_settled || !isnan(a.number + b.number), a.is_large || b.is_large);
}

static long double modulo(long double a, long double b, bool is_whole) {
    const long double rest = fmodl(a, b);
    return rest == 0 || (rest < 0) == (b < 0) ? rest : is_whole ? rest + b : (double)rest + (double)b;
}

/* Integers are exact in a long double; all else is rounded as a double is. */
static long double operate(sf_operator op, long double m, long double n, bool whole) {
    const double x = (double)m, y = (double)n;
    switch (op) {
    case SF_OP_ADD:
        return whole ? m + n : x + y;
    case SF_OP_SUBTRACT:
        return whole ? m - n : x - y;
    case SF_OP_MULTIPLY:
        return whole ? m * n : x * y;
    case SF_OP_DIVIDE:
        return x / y;
    case SF_OP_MODULO:
        return whole ? modulo(m, n, true) : modulo(x, y, false);
    case SF_OP_QUOTIENT:
        return (m - modulo(m, n, true)) / n;
    case SF_OP_POWER:
        return isnan(x) || isnan(y) ? NAN : whole ? powl(m, n) : pow(x, y);
    case SF_OP_NEGATE:
        return -m;
    case SF_OP_ABS:
        return fabsl(m);
    case SF_OP_SQRT:
        return sqrt(x);
    case SF_OP_EXP:
        return exp(x);
    default:
        return op == SF_OP_FLOOR ? floorl(m) : floorl(m / 4) * 4;
    }
}

static plain calculate(sf_operator op, plain a, plain b, bool by_literal) {
    const bool whole = a.is_whole && b.is_whole && op != SF_OP_DIVIDE && op != SF_OP_SQRT && op != SF_OP_EXP &&
                       (op != SF_OP_POWER || by_literal);
    plain result = {operate(op, a.number, b.number, whole), whole, a.is_large || b.is_large, {0}};
    result.is_large |=
        (whole && fabsl(result.number) >= 0x1p63L) || (op == SF_OP_BIN && !whole && fabsl(a.number) > 0x1p52);
    result.number = whole && result.number == 0 ? 0 : result.number;
    result.is_large |= op == SF_OP_BIN && a.number == 0 && !whole; // The sign of that zero is not promised.
    return result;
}

static plain evaluate(const sf_syntax *node, size_t row) {
    sf_input input;
    if (node->op == SF_OP_LITERAL)
        return plain_of(node->value, false);
    if (node->op == SF_OP_NAME && find_column(NULL, node->text, &input, &(sf_error){.kind = 0}) != SF_OK)
        return plain_of((sf_value){.type = SF_TEXT, .text = sf_text_of(node->text)}, false);
    if (node->op == SF_OP_NAME) {
        const sf_vector *column = &vectors[input.slot];
        return plain_of(sf_value_at(column->type, column->values, row), column->missing && column->missing[row]);
    }
    const sf_syntax *first = node->operands[0], *last = node->operands[node->operand_count - 1];
    const plain a = evaluate(first, row), b = last == first ? a : evaluate(last, row);
    plain result = node->op == SF_OP_IN_LIST ? truth(false, true, false) : a;
    if (node->op == SF_OP_FLOOR && first->op == SF_OP_DIVIDE) {
        const plain top = evaluate(first->operands[0], row), bottom = evaluate(first->operands[1], row);
        if (top.is_whole && bottom.is_whole)
            return calculate(SF_OP_QUOTIENT, top, bottom, false);
    }
    if (node->op >= SF_OP_ADD)
        return calculate(node->op, a, b, last->op == SF_OP_LITERAL);
    if (node->op == SF_OP_NOT || node->op == SF_OP_IS_MISSING)
        return truth(node->op == SF_OP_NOT ? a.number == 0 : !!isnan(a.number),
                     node->op != SF_OP_NOT || !isnan(a.number), a.is_large);
    if (node->op == SF_OP_BETWEEN)
        return logic(SF_OP_AND, compare(SF_OP_AT_LEAST, a, evaluate(node->operands[1], row)),
                     compare(SF_OP_AT_MOST, a, b));
    if (sf_is_comparison(node->op))
        return compare(node->op, a, b);
    for (size_t i = 1; i < node->operand_count; i++) {
        const plain next = evaluate(node->operands[i], row);
        result = node->op == SF_OP_IN_LIST ? logic(SF_OP_OR, result, compare(SF_OP_EQUAL, a, next))
                                           : logic(node->op, result, next);
    }
    return result;
}

static plain value_at(const sf_vector *vector, size_t row) {
    return plain_of(sf_value_at(vector->type, vector->values, row), vector->missing && vector->missing[row]);
}

/* NULL if its literals alone overflow. */
static sf_term *bind_made_up(sf_program *program, char kind, int depth, sf_expressions *parsed) {
    sf_buffer text = {0};
    make_up(kind, depth, &text);
    sf_put_u8(&text, 0);
    sf_term *term = NULL;
    SF_CHECK_OK(sf_expressions_parse(parsed, "", (char *)text.bytes, SF_ONE_EXPRESSION, &error));
    sf_error problem = {.message = "overflows"};
    if (bind_text(program, (char *)text.bytes, SF_AS_VALUE, NULL, NULL, &term, &problem) != SF_OK)
        SF_CHECK_THAT(strstr(problem.message, "overflows"), "%s", problem.message);
    sf_buffer_free(&text);
    return term;
}

SF_TEST(vectors_agree_with_single_rows) {
    for (int trial = 0; trial < 6000; trial++) {
        sf_program *program = sf_program_create((sf_isa)(trial % (int)(sf_isa_best() + 1)));
        sf_expressions parsed = {0};
        const sf_term *term = bind_made_up(program, roll(2) ? 'C' : 'N', 3, &parsed);
        for (int batch = 0; batch < 2 && term; batch++) {
            fill(roll(2));
            sf_row_set rows = {0};
            plain wanted[ROWS];
            for (size_t row = 0; row < ROWS; row++) {
                wanted[row] = evaluate(parsed.items->root, row);
                rows.words[row / 64] |= (uint64_t)!wanted[row].is_large << row % 64;
            }
            sf_vector got;
            sf_program_start(program, vectors, ROWS);
            SF_CHECK_OK(sf_program_evaluate(program, term, &rows, &got, &error));
            for (size_t row = 0; row < ROWS; row++) {
                const long double ours = value_at(&got, row).number, theirs = wanted[row].number;
                if (!wanted[row].is_large && ours != theirs && !(isnan(ours) && isnan(theirs)))
                    SF_CHECK_THAT(false, "%s is %Lg in row %zu, not %Lg", parsed.items->text, ours, row, theirs);
            }
        }
        sf_expressions_free(&parsed);
        sf_program_destroy(program);
    }
}

/* More steps than one pass takes, leaning to the left, to the right, and to both sides at once. */
SF_TEST(a_long_formula_is_worked_out_in_parts) {
    static const char *const shapes[][2] = {{"(", " * 0.5 + y)"}, {"(y - abs(", "))"}, {"((x * y) + (", " - x / 2))"}};
    for (size_t trial = 0; trial < 3 * (size_t)12; trial++) {
        const size_t depth = 1 + trial / 3;
        sf_buffer text = {0};
        for (size_t i = 0; i <= 2 * depth; i++) {
            const char *piece = i == depth ? "x" : shapes[trial % 3][i > depth];
            sf_put_bytes(&text, piece, strlen(piece) + (i == 2 * depth));
        }
        sf_program *program = sf_program_create(sf_isa_best());
        sf_expressions parsed = {0};
        sf_term *term = NULL;
        SF_CHECK_OK(sf_expressions_parse(&parsed, "", (char *)text.bytes, SF_ONE_EXPRESSION, &error));
        SF_CHECK_OK(bind_text(program, (char *)text.bytes, SF_AS_VALUE, NULL, NULL, &term, &error));
        fill(false);
        sf_vector got = {0};
        sf_program_start(program, vectors, ROWS);
        SF_CHECK_OK(sf_program_evaluate(program, term, NULL, &got, &error));
        for (size_t row = 0; row < ROWS; row++) {
            const long double ours = value_at(&got, row).number, theirs = evaluate(parsed.items->root, row).number;
            SF_CHECK_THAT(ours == theirs || (isnan(ours) && isnan(theirs)), "%s is %Lg, not %Lg", text.bytes, ours,
                          theirs);
        }
        sf_buffer_free(&text);
        sf_expressions_free(&parsed);
        sf_program_destroy(program);
    }
}

SF_TEST(no_row_meets_two_conditions_that_are_said_to_exclude_each_other) {
    int proofs = 0;
    for (int trial = 0; trial < 6000; trial++) {
        sf_program *program = sf_program_create(sf_isa_best());
        sf_expressions parsed = {0};
        sf_term *a = bind_made_up(program, 'C', 1, &parsed), *b = bind_made_up(program, 'C', 1, &parsed);
        const bool excluded = a && b && sf_conditions_exclude(&(sf_strings){&a->text, 1}, &(sf_strings){&b->text, 1});
        proofs += excluded;
        for (int batch = 0; batch < 8 && excluded; batch++) {
            fill(false);
            sf_row_set rows = sf_first_rows(ROWS);
            sf_program_start(program, vectors, ROWS);
            SF_CHECK_OK(sf_program_select(program, a, &rows, &error));
            SF_CHECK_OK(sf_program_select(program, b, &rows, &error));
            SF_CHECK_THAT(memcmp(&rows, &(sf_row_set){0}, sizeof rows) == 0, "%s meets %s", a->text, b->text);
        }
        sf_expressions_free(&parsed);
        sf_program_destroy(program);
    }
    SF_CHECK_THAT(proofs > 100, "only %d proofs", proofs);
}

SF_TEST(what_plainly_excludes_is_proved) {
    static const struct {
        char *a, *b;
        bool excluded;
    } cases[] = {
        {"/x < 3", "/x >= 3", true},
        {"/x <= 3", "/x >= 3", false},
        {"/x < 9", "/x >= 10", true},
        {"/s < '9'", "/s >= '10'", false},
        {"/s = US", "/s in (DE, 'a b')", true},
        {"/s = 10", "/s = '11'", true},
        {"/my x = 1", "`/my x` = 2", true},
        {"/x = /y", "/x = /z", false},
        {"/x < /y", "/x >= /y", true},
        {"/x > 0 or /i = 1", "not (/x > 0 or /i = 1)", true},
        {"/x > 0 or /i = 1", "/x <= 0", false},
        {"/x is missing", "/x != 1", true},
        {"year(/t) = 2001", "year(/t) = 2002", true},
        {"/t < 2001-01-01T00:00:00", "/t >= 2001-01-01T00:00:00.5", true},
        {"/t < 18262", "/t >= 2001-01-01T00:00:00", false},
        {"/i in set 01", "not (/i in set 01)", true},
        {"/i in set 01", "not (/i in set 02)", false},
    };
    for (size_t i = 0; i < SF_COUNT_OF(cases); i++) {
        char *a = cases[i].a, *b = cases[i].b;
        SF_CHECK_THAT(sf_conditions_exclude(&(sf_strings){&a, 1}, &(sf_strings){&b, 1}) == cases[i].excluded,
                      "%s and %s", a, b);
    }
}

/* Evaluates with one value in one column. */
static sf_status evaluate_at(const char *text, size_t column, sf_value value, char shown[64], sf_error *error) {
    sf_program *program = sf_program_create(sf_isa_best());
    sf_term *term = NULL;
    sf_vector got;
    vectors[column] = (sf_vector){.type = value.type, .rows = 1, .count = 1, .values = &value.uint64};
    sf_status status = bind_text(program, text, SF_AS_VALUE, NULL, NULL, &term, error);
    sf_program_start(program, vectors, 1);
    if (status == SF_OK && (status = sf_program_evaluate(program, term, NULL, &got, error)) == SF_OK) {
        const sf_value result = sf_value_at(got.type, got.values, 0);
        snprintf(shown, 64, "%s",
                 result.type == SF_TEXT ? result.text.bytes : sf_meaning_format(&term->meaning, result).text);
    }
    sf_program_destroy(program);
    return status;
}

SF_TEST(single_values_come_out_as_users_expect) {
    static const struct {
        const char *text;
        size_t column;
        const char *value, *wanted;
    } cases[] = {
        {"u + 1", U, "18446744073709551614", "18446744073709551615"},
        {"u % 10", U, "18446744073709551615", "5"},
        {"u - 18446744073709551615", U, "18446744073709551613", "-2"},
        {"i ^ 63", I, "-2", "-9223372036854775808"},
        {"i ^ 1000001", I, "-1", "-1"},
        {"i < 10 and i ^ 40 > 0", I, "10", "0"},
        {"bin(x, 0.1)", X, "0.3", "0.3"},
        {"bin(x, 0.1)", X, "-0.25", "-0.3"},
        {"bin(f, 0.1)", SINGLE, "0.7", "0.7"},
        {"abs(f) = 0.1 and f in (0.1, 2)", SINGLE, "0.1", "1"},
        {"hypot(x * 3, x * 4) / x", X, "0x1p600", "5"},
        {"cos(radians(x)) + log10(100) + log(1) + sin(0) + tan(0)", X, "180", "1"},
        {"year(t) * 10000 + month(t) * 100 + day(t)", WHEN, "1850-02-30T23:00", "18500230"},
        {"dayofyear(t) * 100 + hour(t)", WHEN, "0001-12-30T23:59", "36023"},
        {"season(t)", WHEN, "2000-12-01", "DJF"},
        {"date(t)", WHEN, "1969-12-30T12:00", "1969-12-30T00:00:00"},
        {"bin(t, 6 * 3600)", WHEN, "3000-01-01T11:59", "3000-01-01T06:00:00"},
        {"t - 1000-01-01", WHEN, "2000-01-01", "31104000000"},
        {"grade > low", GRADE, "high", "1"},
        {"s like '_t%\\%_'", WORD, "\xc3\xa9t%t%\xc3\xa9", "1"},
        {"s like '%ab'", WORD, "abaab_", "0"},
    };
    char shown[64];
    for (size_t i = 0; i < SF_COUNT_OF(cases); i++) {
        const size_t column = cases[i].column;
        sf_value value;
        SF_CHECK_OK(sf_meaning_parse(&columns[column].meaning, columns[column].type, cases[i].value, &value, &error));
        SF_CHECK(sf_value_convert(value, columns[column].type, &value));
        SF_CHECK_OK(evaluate_at(cases[i].text, column, value, shown, &error));
        SF_CHECK_THAT(strcmp(shown, cases[i].wanted) == 0, "%s is %s", cases[i].text, shown);
    }
    static const char *const overflows[] = {"i + i", "i * i", "-i", "abs(i)", "i - 1", "i ^ 3", "i + i is missing"};
    for (size_t i = 0; i < SF_COUNT_OF(overflows); i++)
        SF_CHECK_FAILS(evaluate_at(overflows[i], I, sf_number(SF_INT64, SF_SIGN_BIT), shown, &error), "overflows");
}

SF_TEST(a_term_that_is_given_is_not_computed) {
    sf_program *program = sf_program_create(sf_isa_best());
    sf_term *condition = NULL;
    SF_CHECK_OK(bind_text(program, "x > cos(y) and j = 1", SF_AS_CONDITION, NULL, NULL, &condition, &error));
    size_t count;
    sf_term *first = *sf_term_conjuncts(&condition, &count);
    SF_CHECK(count == 2 && first->axes == (1U << X | 1U << Y) && first->operands[1]->axes == 1U << Y);
    first->operands[1]->slot = SINGLE;
    bool read[COLUMNS] = {false};
    sf_term_mark_slots(first, read);
    SF_CHECK(read[X] && read[SINGLE] && !read[Y] && !read[J]);
    vectors[X] = (sf_vector){.type = SF_FLOAT64, .count = 2, .values = (double[]){5, 5}};
    vectors[SINGLE] = (sf_vector){.type = SF_FLOAT64, .count = 2, .values = (double[]){6, 4}};
    sf_row_set rows = sf_first_rows(2);
    sf_program_start(program, vectors, 2);
    SF_CHECK_OK(sf_program_select(program, first, &rows, &error));
    SF_CHECK(rows.words[0] == 2);
    sf_program_destroy(program);
}
