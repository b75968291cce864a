#include "sketches/distinct/expression.h"

#include "sketches/base/array.h"

enum { MOST_NESTED = 1000 };

typedef enum {
    NAME = SF_SET_OPERAND,
    UNION = SF_SET_UNION,
    INTERSECTION = SF_SET_INTERSECTION,
    DIFFERENCE = SF_SET_DIFFERENCE,
    OPEN,
    CLOSE,
    SPACE,
    END,
    STRAY,
} token_kind;

typedef struct {
    token_kind kind;
    const char *at;
    size_t length;
} token;

typedef struct {
    token next;
    int depth;
    sf_set_expression *expression;
    sf_error *error;
} parser;

/* A symbol, or one byte of anything else. Word processors make the en dash and the no-break space. */
static token piece_at(const char *at) {
    static const struct {
        const char *text;
        token_kind kind;
    } symbols[] = {
        {"|", UNION},      {"∪", UNION},      {"&", INTERSECTION}, {"∩", INTERSECTION},
        {"-", DIFFERENCE}, {"−", DIFFERENCE}, {"–", DIFFERENCE},   {"\\", DIFFERENCE},
        {"∖", DIFFERENCE}, {"(", OPEN},       {")", CLOSE},        {" ", SPACE},
        {"\t", SPACE},     {"\n", SPACE},     {"\r", SPACE},       {"\u00a0", SPACE},
    };
    for (size_t i = 0; i < SF_COUNT_OF(symbols); i++)
        if (strncmp(at, symbols[i].text, strlen(symbols[i].text)) == 0)
            return (token){symbols[i].kind, at, strlen(symbols[i].text)};
    unsigned char byte = (unsigned char)*at, lower = byte | 0x20;
    if (!byte)
        return (token){END, at, 0};
    bool in_name = byte >= 0x80 || (lower >= 'a' && lower <= 'z') || strchr("0123456789_.", byte);
    return (token){in_name ? NAME : STRAY, at, 1};
}

static void advance(parser *self) {
    do
        self->next = piece_at(self->next.at + self->next.length);
    while (self->next.kind == SPACE);
    while (self->next.kind == NAME && piece_at(self->next.at + self->next.length).kind == NAME)
        self->next.length++;
}

static sf_status expected(const parser *self, const char *what) {
    if (self->next.kind == END)
        return sf_misuse(self->error, "the expression ends where it needs %s", what);
    return sf_misuse(self->error, "the expression needs %s at '%.40s'", what, self->next.at);
}

static sf_status emit(parser *self, sf_set_operation operation, size_t operand) {
    sf_set_step *step = SF_APPEND(self->expression->steps, self->expression->step_count);
    if (!step)
        return sf_out_of_memory(self->error);
    *step = (sf_set_step){operation, operand};
    return SF_OK;
}

static sf_status emit_name(parser *self) {
    sf_strings *names = &self->expression->names;
    const token name = self->next;
    size_t place = 0;
    while (place < names->count &&
           (strncmp(names->items[place], name.at, name.length) != 0 || names->items[place][name.length]))
        place++;
    if (place == names->count)
        SF_TRY(sf_strings_addf(names, self->error, "%.*s", (int)name.length, name.at));
    return emit(self, SF_SET_OPERAND, place);
}

// NOLINTBEGIN(misc-no-recursion): MOST_NESTED limits the depth.
static sf_status parse_union(parser *self);

static sf_status parse_operand(parser *self) {
    if (self->next.kind == NAME) {
        SF_TRY(emit_name(self));
    } else if (self->next.kind != OPEN) {
        return expected(self, "a name or '('");
    } else if (++self->depth > MOST_NESTED) {
        return sf_misuse(self->error, "the expression nests more than %d parentheses", MOST_NESTED);
    } else {
        advance(self);
        SF_TRY(parse_union(self));
        if (self->next.kind != CLOSE)
            return expected(self, "|, &, - or ')'");
        self->depth--;
    }
    advance(self);
    return SF_OK;
}

static sf_status parse_term(parser *self) {
    SF_TRY(parse_operand(self));
    while (self->next.kind == INTERSECTION || self->next.kind == DIFFERENCE) {
        sf_set_operation operation = (sf_set_operation)self->next.kind;
        advance(self);
        SF_TRY(parse_operand(self));
        SF_TRY(emit(self, operation, 0));
    }
    return SF_OK;
}

/* A union only grows, so a long one is paired up as a balanced tree, like the carries of a binary counter. */
static sf_status parse_union(parser *self) {
    for (size_t terms = 1;; terms++) {
        SF_TRY(parse_term(self));
        bool last = self->next.kind != UNION;
        for (int pairs = __builtin_ctzll(terms) + (last ? __builtin_popcountll(terms) - 1 : 0); pairs; pairs--)
            SF_TRY(emit(self, SF_SET_UNION, 0));
        if (last)
            return SF_OK;
        advance(self);
    }
}
// NOLINTEND(misc-no-recursion)

sf_status sf_set_expression_parse(const char *text, sf_set_expression *expression, sf_error *error) {
    *expression = (sf_set_expression){0};
    parser self = {.next.at = text, .expression = expression, .error = error};
    advance(&self);
    SF_TRY(parse_union(&self));
    if (self.next.kind == CLOSE)
        return sf_misuse(error, "the expression closes a parenthesis that it never opened, at '%.40s'", self.next.at);
    return self.next.kind == END ? SF_OK : expected(&self, "|, & or -");
}

void sf_set_expression_free(sf_set_expression *expression) {
    sf_strings_free(&expression->names);
    free(expression->steps);
    *expression = (sf_set_expression){0};
}

bool sf_set_expression_is_union(const sf_set_expression *expression) {
    for (size_t i = 0; i < expression->step_count; i++)
        if (expression->steps[i].operation > SF_SET_UNION)
            return false;
    return true;
}
