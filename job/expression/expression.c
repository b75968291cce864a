/* A recursive-descent parser that reads characters, as what a token is depends on where it stands: / divides after a
 * value and starts a path before one.
 *
 * What is compared with something may be bare text, as in `city = New York`, and only the column's type will tell. So
 * there the parser keeps both readings, the expression and the words, where both make sense. */
#include "job/expression/expression.h"

#include "job/expression/syntax.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

#include <math.h>
#include <stdio.h>

const sf_operator_facts sf_operators[SF_OP_COUNT] = {
    [SF_OP_LITERAL] = {"", SF_BINDS_WHOLE, 0},
    [SF_OP_TIME] = {"", SF_BINDS_WHOLE, 0},
    [SF_OP_WORDS] = {"", SF_BINDS_WHOLE, 0},
    [SF_OP_NAME] = {"", SF_BINDS_WHOLE, 0},
    [SF_OP_ALIAS] = {"", SF_BINDS_WHOLE, 0},
    [SF_OP_OR] = {"or", SF_BINDS_OR, 0},
    [SF_OP_AND] = {"and", SF_BINDS_AND, 0},
    [SF_OP_NOT] = {"not", SF_BINDS_NOT, 0},
    [SF_OP_EQUAL] = {"=", SF_BINDS_TEST, 0},
    [SF_OP_UNEQUAL] = {"!=", SF_BINDS_TEST, 0},
    [SF_OP_BELOW] = {"<", SF_BINDS_TEST, 0},
    [SF_OP_AT_MOST] = {"<=", SF_BINDS_TEST, 0},
    [SF_OP_ABOVE] = {">", SF_BINDS_TEST, 0},
    [SF_OP_AT_LEAST] = {">=", SF_BINDS_TEST, 0},
    [SF_OP_BETWEEN] = {"between", SF_BINDS_TEST, 0},
    [SF_OP_IN_LIST] = {"in", SF_BINDS_TEST, 0},
    [SF_OP_IN_SET] = {"in", SF_BINDS_TEST, 0},
    [SF_OP_LIKE] = {"like", SF_BINDS_TEST, 0},
    [SF_OP_IS_MISSING] = {"is missing", SF_BINDS_TEST, 0},
    [SF_OP_ADD] = {"+", SF_BINDS_SUM, 0},
    [SF_OP_SUBTRACT] = {"-", SF_BINDS_SUM, 0},
    [SF_OP_MULTIPLY] = {"*", SF_BINDS_PRODUCT, 0},
    [SF_OP_DIVIDE] = {"/", SF_BINDS_PRODUCT, 0},
    [SF_OP_MODULO] = {"%", SF_BINDS_PRODUCT, 0},
    [SF_OP_NEGATE] = {"-", SF_BINDS_SIGN, 0},
    [SF_OP_POWER] = {"^", SF_BINDS_POWER, 0},
    [SF_OP_QUOTIENT] = {"floor", SF_BINDS_WHOLE, 0},
    [SF_OP_ABS] = {"abs", SF_BINDS_WHOLE, 1},
    [SF_OP_SQRT] = {"sqrt", SF_BINDS_WHOLE, 1},
    [SF_OP_EXP] = {"exp", SF_BINDS_WHOLE, 1},
    [SF_OP_LOG] = {"log", SF_BINDS_WHOLE, 1},
    [SF_OP_LOG10] = {"log10", SF_BINDS_WHOLE, 1},
    [SF_OP_SIN] = {"sin", SF_BINDS_WHOLE, 1},
    [SF_OP_COS] = {"cos", SF_BINDS_WHOLE, 1},
    [SF_OP_TAN] = {"tan", SF_BINDS_WHOLE, 1},
    [SF_OP_RADIANS] = {"radians", SF_BINDS_WHOLE, 1},
    [SF_OP_FLOOR] = {"floor", SF_BINDS_WHOLE, 1},
    [SF_OP_HYPOT] = {"hypot", SF_BINDS_WHOLE, 2},
    [SF_OP_BIN] = {"bin", SF_BINDS_WHOLE, 2},
    [SF_OP_YEAR] = {"year", SF_BINDS_WHOLE, 1},
    [SF_OP_MONTH] = {"month", SF_BINDS_WHOLE, 1},
    [SF_OP_DAY] = {"day", SF_BINDS_WHOLE, 1},
    [SF_OP_HOUR] = {"hour", SF_BINDS_WHOLE, 1},
    [SF_OP_DAY_OF_YEAR] = {"dayofyear", SF_BINDS_WHOLE, 1},
    [SF_OP_SEASON] = {"season", SF_BINDS_WHOLE, 1},
    [SF_OP_DATE] = {"date", SF_BINDS_WHOLE, 1},
    [SF_OP_FILE] = {"file", SF_BINDS_WHOLE, 0},
};

static const char spaces[] = " \t\r\n", digits[] = "0123456789", quotes[] = "'\"`";
static const char *const keywords[] = {"and", "or", "not", "in", "is", "like", "between"};
static const char *const named_values[] = {"false", "true", "inf", "infinity"};

/* Unlike strchr, it finds no terminator. */
static bool is_one_of(char letter, const char *letters) {
    return letter && strchr(letters, letter);
}

/* Whatever the locale; all of UTF-8 beyond ASCII counts. */
static bool is_letter(char letter) {
    return ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') || letter == '_' || (uint8_t)letter >= 0x80;
}

static bool is_alphanumeric(char letter) {
    return is_letter(letter) || is_one_of(letter, digits);
}

/* Counts from 1, with 0 for none. */
static size_t place_among(const char *const *words, size_t count, const char *at, size_t length) {
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == length && strncasecmp(at, words[i], length) == 0)
            return i + 1;
    return 0;
}

static bool is_keyword(const char *at, size_t length) {
    return place_among(keywords, SF_COUNT_OF(keywords), at, length);
}

/* In a path, * is a pattern where it cannot multiply, or where more of the path follows. */
static bool is_wildcard(const char *star) {
    const char next = star[1 + strspn(star + 1, spaces)];
    return is_one_of(star[-1], "/:*") || is_one_of(star[1], "/:*") || !next || is_one_of(next, "=!<>),");
}

/* Of the selector that starts here. Only one that starts with a slash has more of them, so that a/b divides. */
static size_t name_length(const char *start) {
    const char *at = start;
    if (!is_letter(*at) && !is_one_of(*at, "/:[\\"))
        return 0;
    const bool is_path = is_one_of(*start, "/:");
    while (is_alphanumeric(*at) || is_one_of(*at, is_path ? "./:" : ".:") || (*at == '\\' && at[1]) ||
           (*at == '*' && is_path && is_wildcard(at)))
        at += *at == '\\' ? 2 : 1;
    const size_t index = *at == '[' ? strspn(at + 1, digits) : 0;
    return (size_t)(at - start) + (index && at[1 + index] == ']' ? index + 2 : 0);
}

/* Of a date such as 2001-01-31, with the time of day if that follows. */
static size_t time_length(const char *start) {
    const char *at = start + strspn(start, digits);
    if (at - start != 4)
        return 0;
    for (int field = 0; field < 2; field++) {
        const size_t length = *at == '-' ? strspn(at + 1, digits) : 0;
        if (length < 1 || length > 2)
            return 0;
        at += 1 + length;
    }
    if (is_one_of(*at, "T ") && is_one_of(at[1], digits))
        at += 1 + strspn(at + 1, "0123456789:.");
    return (size_t)(at - start) + (*at == 'Z');
}

bool sf_name_is_plain(const char *selector) {
    const size_t length = name_length(selector);
    return length && !selector[length] && !is_keyword(selector, length) &&
           !place_among(named_values, SF_COUNT_OF(named_values), selector, length);
}

bool sf_words_are_plain(sf_text text) {
    char copy[64];
    if (!text.length || *text.bytes == '\xe2' || text.length >= sizeof copy || text.bytes[text.length - 1] == ' ')
        return false;
    memcpy(copy, text.bytes, text.length);
    copy[text.length] = '\0';
    for (size_t i = 0; i < text.length; i++) {
        const bool starts_word = !i || copy[i - 1] == ' ';
        if (!is_alphanumeric(copy[i]) && (starts_word || !is_one_of(copy[i], " -.:")))
            return false;
        if (starts_word && is_keyword(copy + i, strcspn(copy + i, " -")))
            return false;
    }
    return !sf_number_or_truth_parse(copy, &(sf_value){0});
}

/* How many bytes of a text to show: no more than `most`, and whole characters. */
static int shown_length(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return (int)length;
}

void sf_error_show_place(sf_error *error, const sf_expression *expression, size_t place) {
    const char *text = expression->text, *rest = text + place;
    const int whole = shown_length(text, 200), part = shown_length(rest, 24);
    const char *cut = text[whole] ? "..." : "";
    size_t character = 1;
    for (size_t i = 0; i < place; i++)
        character += (text[i] & 0xc0) != 0x80;
    if (!place)
        sf_error_prefix(error, "%s \"%.*s%s\"", expression->option, whole, text, cut);
    else if (!*rest)
        sf_error_prefix(error, "%s \"%.*s%s\", at the end", expression->option, whole, text, cut);
    else
        sf_error_prefix(error, "%s \"%.*s%s\", at character %zu (%.*s%s)", expression->option, whole, text, cut,
                        character, part, rest, rest[part] ? "..." : "");
}

/* Each function that takes this returns NULL after a failure, and leaves `at` on the next token otherwise. */
typedef struct {
    sf_expression *expression;
    const char *text;
    size_t at, last_end; /* where the next token starts, and where the one before it ends */
    size_t nesting, operators;
    bool in_list; /* a comma ends bare words */
    sf_error *error;
} parser;

#define refuse(p, place, ...) ((void)sf_misuse_at((p)->error, (p)->expression, place, __VA_ARGS__), (sf_syntax *)NULL)

static sf_syntax *out_of_memory(parser *p) {
    (void)sf_out_of_memory(p->error);
    return NULL;
}

static void advance(parser *p, size_t length) {
    p->last_end = p->at + length;
    p->at = p->last_end + strspn(p->text + p->last_end, spaces);
}

/* A keyword must be a whole word, in any case. */
static bool sees(const parser *p, const char *token) {
    const char *at = p->text + p->at;
    return strncasecmp(at, token, strlen(token)) == 0 &&
           (*token < 'a' || *token > 'z' || name_length(at) == strlen(token));
}

static bool accept(parser *p, const char *token) {
    const bool seen = sees(p, token);
    if (seen)
        advance(p, strlen(token));
    return seen;
}

static sf_syntax *new_node(parser *p, sf_operator op, size_t start) {
    sf_syntax *node = calloc(1, sizeof *node);
    if (!node)
        return out_of_memory(p);
    *node = (sf_syntax){.op = op, .start = start, .end = p->last_end, .older = p->expression->newest};
    return p->expression->newest = node;
}

/* Takes the next `length` bytes as a node's text. */
static sf_syntax *new_leaf(parser *p, sf_operator op, size_t length) {
    const size_t start = p->at;
    advance(p, length);
    sf_syntax *node = new_node(p, op, start);
    return !node || (node->text = strndup(p->text + start, length)) ? node : out_of_memory(p);
}

static sf_syntax *add_operand(parser *p, sf_syntax *node, sf_syntax *operand) {
    if (!node || !operand)
        return NULL;
    sf_syntax **place = SF_APPEND(node->operands, node->operand_count);
    if (!place)
        return out_of_memory(p);
    *place = operand;
    node->end = p->last_end;
    node->depth = sf_max(node->depth, operand->depth + 1);
    if (node->depth > SF_EXPRESSION_DEPTH)
        return refuse(p, operand->start, "operators nest more than %d deep", SF_EXPRESSION_DEPTH);
    return node;
}

static sf_syntax *apply(parser *p, sf_operator op, size_t start, sf_syntax *first) {
    if (first && ++p->operators > SF_EXPRESSION_OPERATORS)
        return refuse(p, p->at, "it has more than %d operators; 'in (A, B, ...)' counts as one",
                      SF_EXPRESSION_OPERATORS);
    return first ? add_operand(p, new_node(p, op, start), first) : NULL;
}

/* Inside, the quote is doubled. A name in backquotes is a selector, in which only : * and a component are special. */
static sf_syntax *parse_quoted(parser *p) {
    const char *start = p->text + p->at, quote = *start, *end = start + 1;
    while (*end && (*end != quote || end[1] == quote))
        end += *end == quote ? 2 : 1;
    if (!*end)
        return refuse(p, p->at, "this quote is never closed");
    char *text = malloc(2 * (size_t)(end - start)), *to = text;
    if (!text)
        return out_of_memory(p);
    for (const char *at = start + 1; at < end; at += *at == quote ? 2 : 1) {
        const bool is_component = *at == '[' && at + name_length(at) == end;
        if (quote == '`' && sf_starts_escape(at))
            *to++ = *at++;
        else if (quote == '`' && is_one_of(*at, "=,[") && !is_component)
            *to++ = '\\';
        *to++ = *at;
    }
    *to = '\0';
    const size_t place = p->at;
    advance(p, (size_t)(end + 1 - start));
    sf_syntax *node = new_node(p, quote == '`' ? SF_OP_NAME : SF_OP_LITERAL, place);
    if (!node) {
        free(text);
        return NULL;
    }
    node->text = text;
    node->value = (sf_value){.type = SF_TEXT, .text = sf_text_of(text)};
    return node;
}

static sf_syntax *parse_number(parser *p) {
    const char *start = p->text + p->at, *at = start;
    while (is_alphanumeric(*at) || *at == '.' || (is_one_of(*at, "+-") && is_one_of(at[-1], "eE")))
        at++;
    sf_syntax *node = new_leaf(p, SF_OP_LITERAL, (size_t)(at - start));
    if (node && !sf_number_parse(node->text, &node->value))
        return refuse(p, node->start, "%s is not a number; text goes in quotes, and such a name in backquotes",
                      node->text);
    return node;
}

/* A backslash also keeps < and > in a name, and a selector has no use for that one. */
static sf_syntax *parse_name(parser *p, size_t length) {
    const size_t value = place_among(named_values, SF_COUNT_OF(named_values), p->text + p->at, length);
    sf_syntax *node = new_leaf(p, value ? SF_OP_LITERAL : SF_OP_NAME, length);
    if (!node)
        return NULL;
    if (value)
        node->value = value <= 2 ? sf_number(SF_INT64, value - 1) : sf_real(INFINITY);
    char *to = node->text;
    for (const char *at = to; *at; *to++ = *at++) {
        if (sf_starts_escape(at))
            *to++ = *at++;
        else if (*at == '\\' && is_one_of(at[1], "<>"))
            at++;
    }
    *to = '\0';
    return node;
}

static sf_syntax *parse_binding(parser *p, sf_precedence least);
static sf_syntax *parse_comparand(parser *p);

/* What follows an opening bracket. */
static sf_syntax *parse_list(parser *p, sf_syntax *node) {
    const bool was_in_list = p->in_list;
    p->in_list = true;
    if (node && !(node->op == SF_OP_FILE && sees(p, ")"))) {
        do
            node = add_operand(p, node, node->op == SF_OP_IN_LIST ? parse_comparand(p) : parse_binding(p, SF_BINDS_OR));
        while (node && accept(p, ","));
    }
    p->in_list = was_in_list;
    if (!node)
        return NULL;
    if (!accept(p, ")"))
        return refuse(p, p->at, "expected a comma or a closing bracket");
    node->end = p->last_end;
    return node;
}

static sf_syntax *parse_call(parser *p, size_t length) {
    sf_syntax *node = new_leaf(p, SF_OP_ABS, length);
    if (!node)
        return NULL;
    sf_nearest search = {.typed = node->text};
    for (; node->op < SF_OP_COUNT && strcasecmp(node->text, sf_operators[node->op].spelling) != 0; node->op++)
        sf_nearest_offer(&search, sf_operators[node->op].spelling);
    if (node->op == SF_OP_COUNT)
        return refuse(p, node->start, "there is no function %s; the nearest is %s", node->text, search.nearest);
    accept(p, "(");
    const size_t arguments = sf_operators[node->op].arguments;
    if (!parse_list(p, node))
        return NULL;
    if (node->operand_count != arguments)
        return refuse(p, node->start, "%s takes %zu argument%s", node->text, arguments, arguments == 1 ? "" : "s");
    return node;
}

static sf_syntax *parse_operand(parser *p) {
    const size_t start = p->at;
    const char *at = p->text + start;
    if (accept(p, "(")) {
        sf_syntax *inner = parse_binding(p, SF_BINDS_OR);
        if (!inner)
            return NULL;
        if (!accept(p, ")"))
            return refuse(p, p->at, "expected a closing bracket");
        inner->start = start;
        inner->end = p->last_end;
        return inner;
    }
    if (accept(p, "not"))
        return apply(p, SF_OP_NOT, start, parse_binding(p, SF_BINDS_NOT));
    if (accept(p, "-"))
        return apply(p, SF_OP_NEGATE, start, parse_binding(p, SF_BINDS_SIGN));
    if (accept(p, "+"))
        return parse_binding(p, SF_BINDS_SIGN);
    if (is_one_of(*at, quotes))
        return parse_quoted(p);
    if (time_length(at))
        return new_leaf(p, SF_OP_TIME, time_length(at));
    if (is_one_of(at[*at == '.'], digits))
        return parse_number(p);
    const size_t length = name_length(at);
    if (!length || is_keyword(at, length))
        return refuse(p, start, "expected a column or a value");
    return is_letter(*at) && at[length + strspn(at + length, spaces)] == '(' ? parse_call(p, length)
                                                                             : parse_name(p, length);
}

/* Of the bare words from here to the next keyword or bracket, or 0 if they look like a slip. A keyword alone is a
 * word, as in `state = OR`. */
static size_t words_length(const parser *p) {
    const char *start = p->text + p->at, *end = start, *stops = p->in_list ? " \t\r\n()," : " \t\r\n()";
    for (const char *at = start; *at && !strchr(stops, *at); at = end + strspn(end, spaces)) {
        const size_t length = strcspn(at, stops);
        if (at > start && is_keyword(at, sf_min(length, strcspn(at, quotes))))
            break;
        if (is_one_of(*at, "'\"`=<>") || (at > start && is_keyword(start, (size_t)(end - start))))
            return 0;
        if (at > start && (strcspn(at, "=<>") < length || is_one_of(*at, "&|")))
            return 0;
        end = at + length;
    }
    return (size_t)(end - start);
}

static bool at_end_of_test(const parser *p) {
    return !p->text[p->at] || sees(p, ")") || sees(p, "and") || sees(p, "or") || (p->in_list && sees(p, ","));
}

static sf_syntax *parse_comparand(parser *p) {
    const size_t start = p->at, length = words_length(p);
    if (sees(p, "\xe2\x80\x98") || sees(p, "\xe2\x80\x9c") || sees(p, "\xe2\x80\x9e"))
        return refuse(p, start, "this is a typographic quote; use ' or \"");
    sf_syntax *node = parse_binding(p, SF_BINDS_SUM);
    if (!length || (node && p->last_end > start + length) || (!node && p->error->kind != SF_BAD_INPUT))
        return node;
    if (!node || p->last_end < start + length) {
        const size_t stop = p->at;
        p->at = start;
        advance(p, length);
        if (node)
            (void)refuse(p, stop, "expected an operator; text goes in quotes");
        if (!at_end_of_test(p) && !is_keyword(p->text + p->at, name_length(p->text + p->at)))
            return NULL;
        if (!(node = new_node(p, SF_OP_WORDS, start)) || !(node->text = strdup(p->error->message)))
            return out_of_memory(p);
    }
    return (node->words = strndup(p->text + start, length)) ? node : out_of_memory(p);
}

static sf_syntax *parse_set(parser *p, sf_syntax *node) {
    const size_t length = words_length(p);
    if (!length && !is_one_of(p->text[p->at], "'\""))
        return refuse(p, p->at, "expected a list in brackets, or a file");
    const sf_syntax *path = length ? new_leaf(p, SF_OP_LITERAL, length) : parse_quoted(p);
    if (!path)
        return NULL;
    node->end = path->end;
    return (node->text = strdup(path->text)) ? node : out_of_memory(p);
}

/* `in`, `between`, `like` or `is`, with any `not`. Returns `subject` if none follows. */
static sf_syntax *parse_worded_test(parser *p, sf_syntax *subject) {
    const size_t start = subject->start;
    bool negated = accept(p, "not");
    sf_syntax *test = subject;
    if (accept(p, "between")) {
        test = apply(p, SF_OP_BETWEEN, start, subject);
        if (!test || !add_operand(p, test, parse_comparand(p)))
            return NULL;
        test = accept(p, "and") ? add_operand(p, test, parse_comparand(p)) : refuse(p, p->at, "expected 'and'");
    } else if (accept(p, "like")) {
        test = apply(p, SF_OP_LIKE, start, subject);
        test = test ? add_operand(p, test, parse_comparand(p)) : NULL;
    } else if (accept(p, "in")) {
        const bool listed = accept(p, "(");
        test = apply(p, listed ? SF_OP_IN_LIST : SF_OP_IN_SET, start, subject);
        test = !test ? NULL : listed ? parse_list(p, test) : parse_set(p, test);
    } else if (negated) {
        return refuse(p, p->at, "expected 'in', 'between' or 'like' after 'not'; text with a keyword goes in quotes");
    } else if (accept(p, "is")) {
        negated = accept(p, "not");
        if (!accept(p, "missing") && !accept(p, "null"))
            return refuse(p, p->at, "expected 'missing' or 'null' after 'is'");
        test = apply(p, SF_OP_IS_MISSING, start, subject);
    }
    return negated ? apply(p, SF_OP_NOT, start, test) : test;
}

/* The longest operator between two operands that stands here, or SF_OP_COUNT. */
static sf_operator peek_infix(const parser *p, size_t *length) {
    sf_operator found = SF_OP_COUNT;
    *length = 2;
    if (sees(p, "==") || sees(p, "<>"))
        return sees(p, "==") ? SF_OP_EQUAL : SF_OP_UNEQUAL;
    *length = 0;
    for (sf_operator op = SF_OP_OR; op <= SF_OP_POWER; op++) {
        const bool is_infix = op <= SF_OP_AND || sf_is_comparison(op) || (op >= SF_OP_ADD && op != SF_OP_NEGATE);
        if (is_infix && sees(p, sf_operators[op].spelling) && strlen(sf_operators[op].spelling) > *length) {
            found = op;
            *length = strlen(sf_operators[op].spelling);
        }
    }
    return found;
}

/* An expression whose operators, outside brackets, bind at least this tightly. */
static sf_syntax *parse_binding(parser *p, sf_precedence least) {
    if (p->nesting == SF_EXPRESSION_DEPTH)
        return refuse(p, p->at, "operators nest more than %d deep", SF_EXPRESSION_DEPTH);
    p->nesting++;
    sf_syntax *left = parse_operand(p), *test = NULL;
    while (left) {
        size_t length;
        const size_t place = p->at;
        const sf_operator op = peek_infix(p, &length);
        const sf_precedence precedence = op == SF_OP_COUNT ? SF_BINDS_TEST : sf_operators[op].precedence;
        if (precedence < least || (op == SF_OP_COUNT && !is_keyword(p->text + place, name_length(p->text + place))))
            break;
        if (left == test && precedence >= SF_BINDS_TEST) {
            left = refuse(p, place, "expected 'and' or 'or' between two tests; text with a keyword goes in quotes");
        } else if (op == SF_OP_COUNT) {
            left = test = parse_worded_test(p, left);
        } else {
            advance(p, length);
            sf_syntax *right = sf_is_comparison(op) ? parse_comparand(p)
                                                    : parse_binding(p, op == SF_OP_POWER ? precedence : precedence + 1);
            const bool extends = op == left->op && op <= SF_OP_AND;
            left = right ? add_operand(p, extends ? left : apply(p, op, left->start, left), right) : NULL;
            test = sf_is_comparison(op) ? left : NULL;
        }
    }
    p->nesting--;
    return left;
}

static sf_status parse_defined_name(parser *p, const sf_expressions *earlier) {
    size_t length = 0;
    while (is_alphanumeric(p->text[p->at + length]))
        length++;
    char *name = p->expression->name = strndup(p->text + p->at, length);
    if (!name)
        return sf_out_of_memory(p->error);
    advance(p, length);
    if (!sf_name_is_plain(name) || sees(p, "==") || !accept(p, "="))
        return sf_misuse_at(p->error, p->expression, 0,
                            "expected NAME = EXPRESSION, with a name of letters, digits and _ that is no keyword");
    if (sf_expressions_find(earlier, name) != p->expression)
        return sf_misuse_at(p->error, p->expression, 0, "%s is defined twice", name);
    return SF_OK;
}

sf_status sf_expressions_parse(sf_expressions *list, const char *option, const char *text, sf_expression_form form,
                               sf_error *error) {
    if (strlen(text) > SF_EXPRESSION_BYTES)
        return sf_misuse(error, "%s is longer than %d bytes; a long list can be a file, as in 'id in FILE'", option,
                         SF_EXPRESSION_BYTES);
    parser p = {.text = text, .in_list = form == SF_EXPRESSION_LIST, .error = error};
    advance(&p, 0);
    do {
        sf_expression *expression = p.expression = SF_APPEND(list->items, list->count);
        if (!expression || !(expression->option = strdup(option)) || !(expression->text = strdup(text)))
            return sf_out_of_memory(error);
        if (form == SF_DEFINITION)
            SF_TRY(parse_defined_name(&p, list));
        if (!(expression->root = parse_binding(&p, SF_BINDS_OR)))
            return error->kind == SF_BAD_INPUT ? SF_MISUSE : SF_FAILED;
        if (++p.operators > SF_EXPRESSION_OPERATORS + 1)
            return sf_misuse_at(error, expression, p.at, "the list is too long");
    } while (p.in_list && accept(&p, ","));
    if (!text[p.at])
        return SF_OK;
    return sf_misuse_at(error, p.expression, p.at, "%s",
                        is_one_of(text[p.at], "&|") ? "write 'and' or 'or'; text with & or | goes in quotes"
                        : text[p.at] == ')'         ? "this bracket was never opened"
                                                    : "expected an operator; text goes in quotes, and a name with "
                                                      "spaces or signs in backquotes");
}

void sf_expressions_free(sf_expressions *list) {
    for (size_t i = 0; i < list->count; i++) {
        for (sf_syntax *node = list->items[i].newest, *older; node; node = older) {
            older = node->older;
            free(node->text);
            free(node->words);
            free(node->operands);
            free(node);
        }
        free(list->items[i].option);
        free(list->items[i].text);
        free(list->items[i].name);
    }
    free(list->items);
    *list = (sf_expressions){0};
}

const sf_expression *sf_expressions_find(const sf_expressions *definitions, const char *name) {
    for (size_t i = 0; definitions && i < definitions->count; i++)
        if (definitions->items[i].name && strcmp(definitions->items[i].name, name) == 0)
            return &definitions->items[i];
    return NULL;
}

static sf_status list_sets(const sf_syntax *node, sf_strings *paths, sf_error *error) {
    if (node->op == SF_OP_IN_SET && !sf_strings_contain(paths, node->text))
        SF_TRY(sf_strings_add(paths, node->text, error));
    for (size_t i = 0; i < node->operand_count; i++)
        SF_TRY(list_sets(node->operands[i], paths, error));
    return SF_OK;
}

sf_status sf_expressions_list_sets(const sf_expressions *list, sf_strings *paths, sf_error *error) {
    for (size_t i = 0; i < list->count; i++)
        SF_TRY(list_sets(list->items[i].root, paths, error));
    return SF_OK;
}
