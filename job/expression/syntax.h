/* The operators of the language, and the tree that parsing makes of them. */
#ifndef SF_EXPRESSION_SYNTAX_H
#define SF_EXPRESSION_SYNTAX_H

#include "job/expression/expression.h"
#include "sketches/base/value.h"

typedef enum {
    SF_OP_LITERAL,
    SF_OP_TIME,  /* a bare date */
    SF_OP_WORDS, /* bare words that are no expression, so that they can only be text */
    SF_OP_NAME,
    SF_OP_ALIAS, /* a definition under its own name, which only binding makes */

    SF_OP_OR, /* these two have any number of operands */
    SF_OP_AND,
    SF_OP_NOT,
    SF_OP_EQUAL,
    SF_OP_UNEQUAL,
    SF_OP_BELOW,
    SF_OP_AT_MOST,
    SF_OP_ABOVE,
    SF_OP_AT_LEAST,
    SF_OP_BETWEEN,
    SF_OP_IN_LIST, /* what is sought, then the items */
    SF_OP_IN_SET,
    SF_OP_LIKE,
    SF_OP_IS_MISSING,

    SF_OP_ADD,
    SF_OP_SUBTRACT,
    SF_OP_MULTIPLY,
    SF_OP_DIVIDE,
    SF_OP_MODULO,
    SF_OP_NEGATE,
    SF_OP_POWER,
    SF_OP_QUOTIENT, /* floor(a / b) of integers, which only binding makes */

    SF_OP_ABS, /* the first function */
    SF_OP_SQRT,
    SF_OP_EXP,
    SF_OP_LOG,
    SF_OP_LOG10,
    SF_OP_SIN,
    SF_OP_COS,
    SF_OP_TAN,
    SF_OP_RADIANS,
    SF_OP_FLOOR,
    SF_OP_HYPOT,
    SF_OP_BIN,
    SF_OP_YEAR,
    SF_OP_MONTH,
    SF_OP_DAY,
    SF_OP_HOUR,
    SF_OP_DAY_OF_YEAR,
    SF_OP_SEASON,
    SF_OP_DATE,
    SF_OP_FILE,
    SF_OP_COUNT,
} sf_operator;

/* How tightly an operator binds, loosest first. */
typedef enum {
    SF_BINDS_OR = 1,
    SF_BINDS_AND,
    SF_BINDS_NOT,
    SF_BINDS_TEST,
    SF_BINDS_SUM,
    SF_BINDS_PRODUCT,
    SF_BINDS_SIGN,
    SF_BINDS_POWER,
    SF_BINDS_WHOLE,
} sf_precedence;

typedef struct {
    const char *spelling;
    sf_precedence precedence;
    size_t arguments; /* of a function */
} sf_operator_facts;
extern const sf_operator_facts sf_operators[SF_OP_COUNT];

static inline bool sf_is_comparison(sf_operator op) {
    return op >= SF_OP_EQUAL && op <= SF_OP_AT_LEAST;
}

/* The orders of its two sides for which a comparison holds. */
enum { SF_LESS = 1, SF_SAME = 2, SF_GREATER = 4, SF_ANY_ORDER = 7 };
static inline unsigned sf_orders_of(sf_operator comparison) {
    static const unsigned orders[] = {SF_SAME,           SF_LESS | SF_GREATER, SF_LESS,
                                      SF_LESS | SF_SAME, SF_GREATER,           SF_GREATER | SF_SAME};
    return orders[comparison - SF_OP_EQUAL];
}

/* Of a result such as strcmp's. */
static inline unsigned sf_order_bit(int order) {
    return order < 0 ? SF_LESS : order > 0 ? SF_GREATER : SF_SAME;
}

typedef struct sf_syntax {
    sf_operator op;
    size_t start, end; /* in the expression's text, with any brackets around it */
    sf_value value;    /* of a literal */
    char *text;        /* a name's selector, a text, a time, a set's path, or why words are no expression */
    char *words;       /* as typed, if it is compared with something and may be bare text; else NULL */
    struct sf_syntax **operands;
    size_t operand_count, depth;
    struct sf_syntax *older; /* chains all that an expression owns */
} sf_syntax;

/* Sets an error that shows a place in the expression, and returns SF_MISUSE. */
#define sf_misuse_at(error, expression, place, ...) \
    (sf_error_set(error, __VA_ARGS__), sf_error_show_place(error, expression, place), SF_MISUSE)
void sf_error_show_place(sf_error *error, const sf_expression *expression, size_t place);

/* Whether a selector reads back as itself without backquotes. */
bool sf_name_is_plain(const char *selector);
/* Whether a text can only be read as itself without quotes. */
bool sf_words_are_plain(sf_text text);

#endif
