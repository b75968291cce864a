/* A search for a row that meets every condition, in the manner of a tableau.
 *
 * A goal says that a condition is true, or that it is false; where a value is missing it is neither. Goals about `and`,
 * `or`, `not` and lists break down into goals about single tests, and a branch closes as soon as two of those
 * contradict each other. If every branch closes, there is no such row. Tests that are not understood contradict only
 * their own negation, so a doubt always ends in "not proved". */
#include "job/expression/exclusion.h"

#include "job/expression/syntax.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_STEPS = 50000000, MOST_DEPTH = 2000 };

typedef struct goal {
    const char *source;
    const sf_syntax *node;
    bool holds;
    size_t first_operand; /* of those that are still to be met */
    const struct goal *next;
} goal;

/* What a branch has assumed of one subject: that it is missing, or that it has a value, perhaps in some order to
 * something. To be in a set, or like a pattern, counts as being the same as it. */
typedef struct fact {
    sf_text subject;
    enum { MISSING, PRESENT, NUMBER, TIME, TEXT, EXPRESSION, IN_SET, LIKE } kind;
    unsigned orders;
    sf_value constant;
    sf_text spelling;
    const struct fact *next;
} fact;

static sf_text text_of(const char *source, const sf_syntax *node) {
    return (sf_text){source + node->start, node->end - node->start};
}

/* The canonical form puts spaces around operators, and brackets around a column that would look like a word. */
static fact compared(const char *source, const sf_syntax *subject, unsigned orders, const sf_syntax *other) {
    fact made = {.subject = text_of(source, subject), .kind = TEXT, .orders = orders};
    made.spelling = text_of(source, other);
    if (other->op == SF_OP_LITERAL && other->value.type == SF_TEXT)
        made.spelling = other->value.text;
    else if (other->words && other->op == SF_OP_TIME)
        made.kind = TIME;
    else if (other->words && sf_number_parse(other->words, &made.constant))
        made.kind = strcmp(sf_number_format(made.constant).text, other->words) == 0 ? NUMBER : TEXT;
    else if (!other->words || (other->op != SF_OP_WORDS && !sf_words_are_plain(made.spelling)))
        made.kind = EXPRESSION;
    return made;
}

static bool contradict(const fact *a, const fact *b) {
    if (!sf_text_equal(a->subject, b->subject))
        return false;
    if (a->kind <= PRESENT || b->kind <= PRESENT)
        return (a->kind == MISSING) != (b->kind == MISSING);
    if (a->kind >= EXPRESSION || b->kind >= EXPRESSION)
        return a->kind == b->kind && sf_text_equal(a->spelling, b->spelling) && !(a->orders & b->orders);
    // Format 1 spelled a text that looks like a number as that number, and a time as its count of ticks.
    if (a->kind != b->kind && a->kind != TEXT && b->kind != TEXT)
        return false;
    const int order = a->kind == NUMBER && b->kind == NUMBER ? sf_value_compare(a->constant, b->constant)
                                                             : sf_text_compare(a->spelling, b->spelling);
    if (!order)
        return !(a->orders & b->orders);
    const unsigned low = order < 0 ? a->orders : b->orders, high = order < 0 ? b->orders : a->orders;
    // A value lies up to the lower constant, between the two, or from the higher one up.
    return !((low & (SF_LESS | SF_SAME)) && (high & SF_LESS)) && !(low & SF_GREATER);
}

typedef struct {
    size_t steps, depth;
} budget;

static bool may_be_met(budget *spent, const goal *goals, const fact *facts);

static bool may_be_met_with(budget *spent, const goal *goals, const fact *facts, fact added) {
    for (const fact *known = facts; known; known = known->next, spent->steps++)
        if (contradict(known, &added))
            return false;
    added.next = facts;
    return may_be_met(spent, goals, &added);
}

/* For a goal that one operand can meet, as in a true `or`, or that needs them all. */
static bool branch(budget *spent, const goal *first, const fact *facts) {
    const sf_syntax *node = first->node;
    const bool is_list = node->op == SF_OP_IN_LIST, needs_all = first->holds == (node->op == SF_OP_AND);
    for (size_t i = first->first_operand ? first->first_operand : is_list; i < node->operand_count; i++) {
        goal others = *first;
        others.first_operand = i + 1;
        const goal *rest = needs_all && i + 1 < node->operand_count ? &others : first->next;
        const unsigned orders = first->holds ? SF_SAME : SF_LESS | SF_GREATER;
        const bool met =
            is_list ? may_be_met_with(spent, rest, facts,
                                      compared(first->source, node->operands[0], orders, node->operands[i]))
                    : may_be_met(spent, &(goal){first->source, node->operands[i], first->holds, 0, rest}, facts);
        if (met || needs_all)
            return met;
    }
    return false;
}

static bool break_down(budget *spent, const goal *first, const fact *facts) {
    const sf_syntax *node = first->node;
    if (node->op == SF_OP_AND || node->op == SF_OP_OR || node->op == SF_OP_IN_LIST)
        return branch(spent, first, facts);
    if (node->op == SF_OP_NOT)
        return may_be_met(spent, &(goal){first->source, node->operands[0], !first->holds, 0, first->next}, facts);
    if (node->op < SF_OP_EQUAL || node->op > SF_OP_IS_MISSING || node->op == SF_OP_BETWEEN)
        return may_be_met(spent, first->next, facts);

    fact subject = {.subject = text_of(first->source, node->operands[0]), .kind = PRESENT};
    if (node->op == SF_OP_IS_MISSING) {
        subject.kind = first->holds ? MISSING : PRESENT;
        return may_be_met_with(spent, first->next, facts, subject);
    }
    fact test = {.subject = subject.subject, .kind = node->op == SF_OP_IN_SET ? IN_SET : LIKE, .orders = SF_SAME};
    if (sf_is_comparison(node->op))
        test = compared(first->source, node->operands[0], sf_orders_of(node->op), node->operands[1]);
    else
        test.spelling = node->op == SF_OP_IN_SET ? sf_text_of(node->text) : text_of(first->source, node->operands[1]);
    test.orders ^= first->holds ? 0 : SF_ANY_ORDER;
    return may_be_met_with(spent, first->next, facts, test);
}

static bool may_be_met(budget *spent, const goal *goals, const fact *facts) {
    if (!goals || ++spent->steps > MOST_STEPS || spent->depth == MOST_DEPTH)
        return true;
    spent->depth++;
    const bool met = break_down(spent, goals, facts);
    spent->depth--;
    return met;
}

/* Format 1 put no backquotes around a name. A condition that still cannot be parsed says nothing. */
static void parse_saved(sf_expressions *parsed, const char *text) {
    sf_error ignored;
    if (sf_expressions_parse(parsed, "", text, SF_ONE_EXPRESSION, &ignored) == SF_OK)
        return;
    sf_expressions_free(parsed);
    const int name = (int)strcspn(text, "=!<>`(") - 1;
    char *quoted = NULL;
    if (name < 1 || asprintf(&quoted, "`%.*s`%s", name, text, text + name) < 0)
        return;
    if (sf_expressions_parse(parsed, "", quoted, SF_ONE_EXPRESSION, &ignored) != SF_OK)
        sf_expressions_free(parsed);
    free(quoted);
}

bool sf_conditions_exclude(const sf_strings *a, const sf_strings *b) {
    const size_t count = a->count + b->count;
    sf_expressions *parsed = calloc(count + 1, sizeof *parsed);
    goal *goals = calloc(count + 1, sizeof *goals);
    const goal *first = NULL;
    for (size_t i = 0; parsed && goals && i < count; i++) {
        parse_saved(&parsed[i], i < a->count ? a->items[i] : b->items[i - a->count]);
        if (parsed[i].count) {
            goals[i] = (goal){parsed[i].items->text, parsed[i].items->root, true, 0, first};
            first = &goals[i];
        }
    }
    const bool excluded = !may_be_met(&(budget){0}, first, NULL);
    for (size_t i = 0; parsed && i < count; i++)
        sf_expressions_free(&parsed[i]);
    free(parsed);
    free(goals);
    return excluded;
}
