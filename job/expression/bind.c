/* Binding walks the syntax from the leaves up. It settles each term's type and meaning, refuses what does not fit them,
 * works out at once what depends on no column, and spells the term in the canonical form. */
#include "io/write/text.h"
#include "job/expression/canonical.h"
#include "job/expression/compare.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MOST_TERMS = 4 * SF_EXPRESSION_OPERATORS, MOST_TEXT = 10 * SF_EXPRESSION_BYTES };

/* Each function that takes this returns NULL after a failure, and passes on a NULL that it is given. */
typedef struct {
    sf_program *program;
    const sf_scope *scope;
    const sf_expression *expression; /* a definition, while that is being written out */
    size_t definition_count;         /* how many of them it can see */
    size_t terms, depth;
    sf_status status;
    sf_error *error;
} binder;

#define refuse(b, syntax, ...) \
    ((b)->status = sf_misuse_at((b)->error, (b)->expression, (syntax)->start, __VA_ARGS__), (sf_node *)NULL)

static sf_node *out_of_memory(binder *b) {
    b->status = sf_out_of_memory(b->error);
    return NULL;
}

static bool is_time(const sf_node *node) {
    return sf_meaning_is_time(&node->term.meaning);
}

static bool is_text(const sf_node *node) {
    return !sf_type_is_number(node->term.type);
}

static const char *kind_of(const sf_node *node) {
    return is_time(node) ? "times" : is_text(node) ? "text" : "numbers";
}

/* Making terms. */

static sf_node *new_node(binder *b, sf_operator op, sf_type type, sf_node *const *operands, size_t count) {
    sf_node *node = calloc(1, sizeof *node);
    if (!node || !(node->term.operands = calloc(count + 1, sizeof(sf_term *)))) {
        free(node);
        return out_of_memory(b);
    }
    node->op = op;
    node->precedence = sf_operators[op].precedence;
    node->term.type = type;
    node->term.slot = SF_NO_SLOT;
    node->term.is_condition = op >= SF_OP_OR && op <= SF_OP_IS_MISSING;
    node->term.function = op >= SF_OP_QUOTIENT ? sf_operators[op].spelling : NULL;
    node->term.operand_count = count;
    for (size_t i = 0; i < count; i++) {
        node->term.operands[i] = &operands[i]->term;
        node->term.axes |= operands[i]->term.axes;
        node->term.is_uncertain |= operands[i]->term.is_uncertain;
        node->term.is_partial |= operands[i]->term.is_partial;
    }
    return node;
}

static bool is_same(const sf_node *a, const sf_node *b) {
    const size_t count = a->term.operand_count;
    return a->op == b->op && a->term.type == b->term.type && count == b->term.operand_count &&
           memcmp(a->term.operands, b->term.operands, count * sizeof(sf_term *)) == 0 &&
           (a->op != SF_OP_NAME || a->term.slot == b->term.slot) && strcmp(a->term.text, b->term.text) == 0 &&
           strcmp(a->term.name, b->term.name) == 0 && a->term.meaning.calendar == b->term.meaning.calendar &&
           (a->op != SF_OP_FILE || sf_text_equal(a->constant.text, b->constant.text));
}

/* Takes a node and its text, and returns it or the program's own that is the same. Both are gone after a failure. */
static sf_node *finish(binder *b, sf_node *node, const sf_meaning *meaning, sf_buffer *text) {
    char *type_name = (char *)(node->term.is_condition ? "bool" : sf_type_name(node->term.type));
    sf_meaning given = meaning ? *meaning : (sf_meaning){0};
    given.type_name = given.type_name ? given.type_name : type_name;
    sf_put_u8(text, 0);
    node->term.text = (char *)text->bytes;
    b->status = text->failed ? sf_out_of_memory(b->error) : sf_meaning_join(&node->term.meaning, &given, b->error);
    if (b->status == SF_OK && text->length > MOST_TEXT)
        b->status = sf_misuse_at(b->error, b->expression, 0, "it is too long with its definitions written out");
    if (b->status == SF_OK && !node->term.name && !(node->term.name = strdup(node->term.text)))
        out_of_memory(b);
    sf_node *same = b->status == SF_OK ? b->program->newest : NULL;
    while (same && !is_same(same, node))
        same = same->older;
    if (same || b->status != SF_OK) {
        sf_node_destroy(node);
        return same;
    }
    node->older = b->program->newest;
    return b->program->newest = node;
}

static sf_node *constant(binder *b, sf_operator op, sf_value value, sf_calendar calendar) {
    sf_node *node = new_node(b, op, value.type, NULL, 0);
    if (!node)
        return NULL;
    const sf_meaning meaning = {.calendar = calendar, .type_name = calendar ? "time" : NULL};
    sf_buffer text = {0};
    node->constant = value;
    node->term.is_file = op == SF_OP_FILE;
    if (value.type == SF_TEXT)
        text.failed = !(node->constant.text.bytes = strndup(value.text.bytes, value.text.length));
    if (op == SF_OP_FILE) {
        sf_put_words(&text, "file()");
    } else if (value.type == SF_TEXT) {
        sf_put_quoted(&text, value.text, '\'');
    } else {
        const sf_time_text digits = sf_meaning_format(&meaning, value);
        sf_put_words(&text, digits.text);
        sf_put_words(&text, value.type == SF_FLOAT64 && !strpbrk(digits.text, ".en") ? ".0" : "");
        node->precedence = *digits.text == '-' ? SF_BINDS_SIGN : SF_BINDS_WHOLE;
    }
    return finish(b, node, &meaning, &text);
}

static sf_node *literal(binder *b, sf_value value) {
    return constant(b, SF_OP_LITERAL, value, SF_NO_CALENDAR);
}

/* What depends on literals alone becomes one, unless it is missing. */
static sf_node *fold(binder *b, const sf_syntax *syntax, sf_node *node) {
    bool foldable = node && node->term.operand_count && !node->term.is_condition;
    for (size_t i = 0; foldable && i < node->term.operand_count; i++)
        foldable = sf_operand(node, i)->op == SF_OP_LITERAL;
    if (!foldable)
        return node;
    sf_vector result;
    sf_program_start(b->program, NULL, 1);
    if (sf_program_evaluate(b->program, &node->term, NULL, &result, b->error) != SF_OK)
        return b->error->kind == SF_BAD_INPUT ? refuse(b, syntax, "%s", b->error->message) : out_of_memory(b);
    const sf_value value = sf_value_at(result.type, result.values, 0);
    if (result.missing || (value.type == SF_FLOAT64 && isnan(value.float64)))
        return node;
    return constant(b, SF_OP_LITERAL, value, node->term.meaning.calendar);
}

static sf_node *operation(binder *b, sf_node *node, const sf_meaning *meaning) {
    sf_buffer text = {0};
    if (node)
        sf_put_operation(&text, node);
    return node ? finish(b, node, meaning, &text) : NULL;
}

static sf_node *bind_syntax(binder *b, const sf_syntax *syntax);

/* A filter's mistakes can be allowed for where it chooses rows, and not in a value. */
static sf_node *check_certain(binder *b, const sf_syntax *syntax, sf_node *node) {
    if (node && node->term.is_uncertain)
        return refuse(b, syntax, "a filter has false positives, so it can only choose rows; 'in DATA_FILE' is exact");
    return node;
}

static sf_node *bind_value(binder *b, const sf_syntax *syntax) {
    return check_certain(b, syntax, bind_syntax(b, syntax));
}

static sf_node *check_number(binder *b, const sf_syntax *syntax, sf_node *node) {
    if (node && (is_text(node) || is_time(node)))
        return refuse(b, syntax, "%s holds %s, and a number is needed", node->term.name, kind_of(node));
    return node;
}

static sf_node *bind_name(binder *b, const sf_syntax *syntax) {
    const sf_expressions *definitions = b->scope->definitions;
    const sf_expression *definition = sf_expressions_find(definitions, syntax->text), *user = b->expression;
    if (definitions && definition && (size_t)(definition - definitions->items) < b->definition_count) {
        const size_t visible = b->definition_count;
        b->expression = definition;
        b->definition_count = (size_t)(definition - definitions->items);
        sf_node *node = bind_syntax(b, definition->root);
        b->expression = user;
        b->definition_count = visible;
        return node;
    }
    sf_input input;
    if ((b->status = b->scope->find(b->scope->context, syntax->text, &input, b->error)) != SF_OK) {
        sf_nearest search = {.typed = syntax->text};
        for (size_t i = 0; definitions && i < b->definition_count; i++)
            sf_nearest_offer(&search, definitions->items[i].name);
        const sf_error_kind kind = b->error->kind;
        if (definition && definition != user)
            sf_error_set(b->error, "%s is defined by a later --let", syntax->text);
        else if (!strcasecmp(syntax->text, "null") || !strcasecmp(syntax->text, "nan"))
            sf_error_set(b->error, "nothing equals a missing value; write 'is missing'");
        else if (search.nearest && search.distance <= 2)
            sf_error_set(b->error, "%s; --let defines %s", b->error->message, search.nearest);
        b->error->kind = kind;
        sf_error_show_place(b->error, user, syntax->start);
        return NULL;
    }
    sf_node *node = new_node(b, SF_OP_NAME, input.type, NULL, 0);
    if (!node)
        return NULL;
    node->term.slot = (ptrdiff_t)input.slot;
    node->term.axes = input.axes;
    sf_buffer text = {.failed = !(node->term.name = strdup(input.selector))};
    if (sf_name_is_plain(input.selector))
        sf_put_words(&text, input.selector);
    else
        sf_put_quoted(&text, sf_text_of(input.selector), '`');
    return finish(b, node, input.meaning, &text);
}

/* Tests. */

/* Whether this is something typed that stands for a value of the subject's kind. If so, it is parsed as that, or else
 * `b->status` tells why not. Beside times, only what starts as a number does is one. */
static bool read_typed(binder *b, const sf_node *subject, const sf_syntax *syntax, sf_value *value) {
    const bool is_quoted = syntax->op == SF_OP_LITERAL && syntax->value.type == SF_TEXT;
    const char *typed = is_quoted || syntax->op == SF_OP_TIME ? syntax->text : syntax->words;
    const bool is_bare_time = is_time(subject) && typed && (syntax->op == SF_OP_WORDS || strchr("-0123456789", *typed));
    if (!typed || !(is_quoted || is_text(subject) || is_bare_time))
        return false;
    if (!is_text(subject) && !is_time(subject))
        (void)refuse(b, syntax, "%s holds numbers, and '%s' is text", subject->term.name, typed);
    else if (sf_meaning_parse(&subject->term.meaning, subject->term.type, typed, value, b->error) != SF_OK)
        (void)refuse(b, syntax, "%s", b->error->message);
    return true;
}

static sf_node *bind_beside(binder *b, const sf_node *subject, const sf_syntax *syntax) {
    sf_value value;
    if (!read_typed(b, subject, syntax, &value))
        return bind_value(b, syntax);
    return b->status == SF_OK ? constant(b, SF_OP_LITERAL, value, subject->term.meaning.calendar) : NULL;
}

/* Binds both sides of an operator, so that a typed time or text takes its kind from the other side. */
static bool bind_sides(binder *b, const sf_syntax *syntax, sf_node *sides[2]) {
    const sf_syntax *left = syntax->operands[0];
    const bool left_is_typed = left->op == SF_OP_TIME || (left->op == SF_OP_LITERAL && left->value.type == SF_TEXT);
    const size_t first = left_is_typed && syntax->operands[1]->op > SF_OP_WORDS;
    sides[first] = bind_value(b, syntax->operands[first]);
    sides[!first] = sides[first] ? bind_beside(b, sides[first], syntax->operands[!first]) : NULL;
    return sides[0] && sides[1];
}

static bool check_comparable(binder *b, const sf_syntax *syntax, const sf_node *left, const sf_node *right) {
    const sf_calendar ours = left->term.meaning.calendar, theirs = right->term.meaning.calendar;
    if (kind_of(left) != kind_of(right))
        return refuse(b, syntax, "%s holds %s, and %s holds %s", left->term.name, kind_of(left), right->term.name,
                      kind_of(right));
    if (ours != theirs && !(sf_calendar_is_gregorian(ours) && sf_calendar_is_gregorian(theirs)))
        return refuse(b, syntax, "%s and %s have different calendars", left->term.name, right->term.name);
    return true;
}

/* A number beside a float32 column is the float32 that prints so, as in NumPy. */
static sf_value as_seen_by(const sf_node *subject, sf_value value) {
    return sf_meaning_is_float32(&subject->term.meaning) ? sf_typed_as_float32(value) : value;
}

static int compare_values(const void *a, const void *b) {
    return sf_value_compare(*(const sf_value *)a, *(const sf_value *)b);
}

static sf_status fill_list(sf_node *test, sf_isa isa, const sf_value *items, size_t count, sf_error *error) {
    sf_key_census census = {.type = sf_operand(test, 0)->term.type, .count = count, .min_key = UINT64_MAX};
    for (int filling = 0; filling < 2; filling++) {
        for (size_t i = 0; i < count; i++) {
            sf_value item;
            if (!sf_value_convert(items[i], census.type, &item))
                continue;
            census.text_bytes += item.type == SF_TEXT ? item.text.length : 0;
            census.min_key = sf_min(census.min_key, sf_key_of(item.type, item.uint64));
            census.max_key = sf_max(census.max_key, sf_key_of(item.type, item.uint64));
            if (filling)
                SF_TRY(sf_key_set_add(&test->list, &(sf_array){item.type, 1, &item.uint64, NULL, 0}, error));
        }
        if (!filling) {
            test->list = sf_key_set_plan(census, UINT64_MAX, 1, isa);
            if (!(test->list.block = calloc(1, test->list.size)))
                return sf_out_of_memory(error);
        }
    }
    return SF_OK;
}

static sf_node *in_list(binder *b, sf_node *subject, sf_value *items, size_t count) {
    sf_node *test = new_node(b, SF_OP_IN_LIST, SF_INT64, &subject, 1);
    if (!test)
        return NULL;
    qsort(items, count, sizeof *items, compare_values);
    sf_buffer text = {.failed = fill_list(test, b->program->isa, items, count, b->error) != SF_OK};
    sf_put_operation(&text, test);
    sf_put_words(&text, "(");
    for (size_t i = 0; i < count; i++) {
        if (i && !compare_values(&items[i - 1], &items[i]))
            continue;
        sf_put_words(&text, i ? ", " : "");
        sf_put_compared(&text, &subject->term.meaning, items[i]);
    }
    sf_put_words(&text, ")");
    return finish(b, test, NULL, &text);
}

static sf_node *compare_label(binder *b, const sf_syntax *syntax, sf_operator op, sf_node *subject, sf_text label) {
    const sf_strings *order = &subject->term.meaning.order;
    const int64_t place = sf_meaning_place(&subject->term.meaning, label);
    if (place < 0)
        return refuse(b, syntax, "'%.*s' is none of the ordered labels of %s, which run from '%s' to '%s'",
                      (int)label.length, label.bytes, subject->term.name, order->items[0],
                      order->items[order->count - 1]);
    sf_value *items = calloc(order->count, sizeof *items);
    if (!items)
        return out_of_memory(b);
    size_t count = 0;
    for (size_t i = 0; i < order->count; i++)
        if (sf_orders_of(op) & sf_order_bit(SF_COMPARE((int64_t)i, place)))
            items[count++] = (sf_value){.type = SF_TEXT, .text = sf_text_of(order->items[i])};
    sf_node *test = in_list(b, subject, items, count);
    free(items);
    return test;
}

static bool same_strings(const sf_strings *a, const sf_strings *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->items[i], b->items[i]) == 0;
    return same;
}

static sf_node *comparison(binder *b, const sf_syntax *syntax, sf_operator op, sf_node *left, sf_node *right) {
    static const sf_operator mirrored[] = {SF_OP_EQUAL,    SF_OP_UNEQUAL, SF_OP_ABOVE,
                                           SF_OP_AT_LEAST, SF_OP_BELOW,   SF_OP_AT_MOST};
    if (!left || !right || !check_comparable(b, syntax, left, right))
        return NULL;
    if (left->op == SF_OP_LITERAL && right->op != SF_OP_LITERAL)
        return comparison(b, syntax, mirrored[op - SF_OP_EQUAL], right, left);
    const sf_strings *order = &left->term.meaning.order;
    if (op >= SF_OP_BELOW && order->count && right->op == SF_OP_LITERAL)
        return compare_label(b, syntax, op, left, right->constant.text);
    if (op >= SF_OP_BELOW && !same_strings(order, &right->term.meaning.order))
        return refuse(b, syntax, "%s and %s have different orders of labels", left->term.name, right->term.name);
    if (right->op == SF_OP_LITERAL && !is_text(right)) {
        sf_value seen = as_seen_by(left, right->constant), converted;
        seen = sf_value_convert(seen, left->term.type, &converted) ? converted : seen;
        if (!(right = constant(b, SF_OP_LITERAL, seen, right->term.meaning.calendar)))
            return NULL;
    }
    sf_node *test = new_node(b, op, SF_INT64, (sf_node *[]){left, right}, 2);
    if (test && right->op == SF_OP_LITERAL && right->term.type != left->term.type)
        test->range = sf_keys_in_order(left->term.type, sf_orders_of(op), right->constant);
    return operation(b, test, NULL);
}

static sf_node *check_condition(binder *b, const sf_syntax *syntax, sf_node *node) {
    if (!node || node->term.is_condition)
        return node;
    const bool is_truth = node->op == SF_OP_LITERAL && node->term.type == SF_INT64 && node->constant.uint64 <= 1;
    if (is_truth || strncmp(node->term.meaning.type_name, "bool", 4) == 0)
        return comparison(b, syntax, SF_OP_EQUAL, node, literal(b, sf_number(SF_INT64, 1)));
    return refuse(b, syntax,
                  "%s holds %s, and is no condition; compare it with a value, and quote < and > for the shell",
                  node->term.name, kind_of(node));
}

/* `and` or `or` of two conditions, either of which may be one of the same kind. `left` may be NULL for none yet. */
typedef struct {
    sf_operator op;
    sf_node **operands;
    size_t count;
} junction;

static bool add_to_junction(binder *b, junction *joined, sf_node *node) {
    const bool is_nested = node && node->op == joined->op;
    for (size_t i = 0; node && i < (is_nested ? node->term.operand_count : 1); i++) {
        sf_node **place = SF_APPEND(joined->operands, joined->count);
        if (!place)
            return out_of_memory(b);
        *place = is_nested ? sf_operand(node, i) : node;
    }
    return node;
}

static sf_node *close_junction(binder *b, junction *joined) {
    sf_node *node = b->status != SF_OK || !joined->count ? NULL
                    : joined->count == 1
                        ? joined->operands[0]
                        : operation(b, new_node(b, joined->op, SF_INT64, joined->operands, joined->count), NULL);
    free(joined->operands);
    return node;
}

static sf_node *bind_junction(binder *b, const sf_syntax *syntax) {
    junction joined = {.op = syntax->op};
    for (size_t i = 0; i < syntax->operand_count && b->status == SF_OK; i++) {
        const sf_syntax *operand = syntax->operands[i], *before = syntax->operands[i ? i - 1 : 0];
        if (!add_to_junction(b, &joined, check_condition(b, operand, bind_syntax(b, operand))) && i &&
            operand->op == SF_OP_NAME && sf_is_comparison(before->op) && b->error->kind == SF_BAD_INPUT)
            sf_error_set(b->error, "%s; text with '%s' in it goes in quotes", b->error->message,
                         sf_operators[syntax->op].spelling);
    }
    return close_junction(b, &joined);
}

static sf_node *bind_between(binder *b, const sf_syntax *syntax, sf_node *subject) {
    junction joined = {.op = SF_OP_AND};
    for (size_t i = 1; i <= 2 && b->status == SF_OK; i++)
        add_to_junction(b, &joined,
                        comparison(b, syntax->operands[i], i == 1 ? SF_OP_AT_LEAST : SF_OP_AT_MOST, subject,
                                   bind_beside(b, subject, syntax->operands[i])));
    return close_junction(b, &joined);
}

/* Literals make one list, and no terms of their own. Any other item is a comparison. */
static sf_node *bind_list(binder *b, const sf_syntax *syntax, sf_node *subject) {
    sf_value *items = calloc(syntax->operand_count, sizeof *items);
    if (!items)
        return out_of_memory(b);
    junction joined = {.op = SF_OP_OR};
    size_t count = 0;
    for (size_t i = 1; i < syntax->operand_count && b->status == SF_OK; i++) {
        const sf_syntax *item = syntax->operands[i];
        sf_value value;
        if (read_typed(b, subject, item, &value) ||
            (!is_time(subject) && item->words && sf_number_parse(item->words, &value))) {
            items[count++] = b->status == SF_OK ? as_seen_by(subject, value) : (sf_value){0};
            continue;
        }
        add_to_junction(b, &joined, comparison(b, item, SF_OP_EQUAL, subject, bind_value(b, item)));
    }
    if (count == 1 && b->status == SF_OK)
        add_to_junction(b, &joined,
                        comparison(b, syntax, SF_OP_EQUAL, subject,
                                   constant(b, SF_OP_LITERAL, *items, subject->term.meaning.calendar)));
    else if (count && b->status == SF_OK)
        add_to_junction(b, &joined, in_list(b, subject, items, count));
    free(items);
    return close_junction(b, &joined);
}

static sf_node *bind_set(binder *b, const sf_syntax *syntax, sf_node *subject) {
    const sf_sets *sets = b->scope->sets;
    const sf_set *set = NULL;
    for (size_t i = 0; sets && i < sets->count; i++)
        set = strcmp(sets->items[i].path, syntax->text) == 0 ? &sets->items[i] : set;
    if (!set)
        return refuse(b, syntax, "'in FILE' cannot be used here");
    if (sf_set_check(set, subject->term.name, subject->term.type, &subject->term.meaning, b->error) != SF_OK) {
        b->status = SF_FAILED;
        return NULL;
    }
    const sf_node *partial = b->program->partial;
    if (set->keys.parts > 1 && (!subject->term.axes || (partial && sf_operand(partial, 0) != subject)))
        return refuse(b, syntax,
                      "%s is taken in parts, as it exceeds --memory, so only one column can be looked up in it",
                      set->path);
    sf_node *test = new_node(b, SF_OP_IN_SET, SF_INT64, &subject, 1);
    if (!test)
        return NULL;
    test->set = set;
    test->term.is_uncertain = set->false_positive_rate > 0;
    test->term.is_partial |= set->keys.parts > 1;
    char name[32];
    snprintf(name, sizeof name, "%s %016" PRIx64, set->filter ? "filter" : "set", set->hash);
    sf_buffer text = {0};
    sf_put_operation(&text, test);
    sf_put_words(&text, name);
    if ((test = finish(b, test, NULL, &text)) && set->keys.parts > 1)
        b->program->partial = test;
    return test;
}

static sf_node *bind_test(binder *b, const sf_syntax *syntax) {
    sf_node *sides[2] = {bind_value(b, syntax->operands[0])};
    if (!sides[0])
        return NULL;
    if (syntax->op != SF_OP_LIKE && syntax->op != SF_OP_IS_MISSING)
        return (syntax->op == SF_OP_BETWEEN   ? bind_between
                : syntax->op == SF_OP_IN_LIST ? bind_list
                                              : bind_set)(b, syntax, sides[0]);
    if (syntax->op == SF_OP_LIKE && !is_text(sides[0]))
        return refuse(b, syntax, "%s holds %s, and 'like' is for text", sides[0]->term.name, kind_of(sides[0]));
    if (syntax->op == SF_OP_LIKE && !(sides[1] = bind_beside(b, sides[0], syntax->operands[1])))
        return NULL;
    if (sides[1] && (sides[1]->op != SF_OP_LITERAL || !is_text(sides[1])))
        return refuse(b, syntax->operands[1], "'like' takes a pattern in quotes, such as 'a%%'");
    return operation(b, new_node(b, syntax->op, SF_INT64, sides, sides[1] ? 2 : 1), NULL);
}

/* Arithmetic. */

static bool is_integer(const sf_node *node) {
    return node->term.type != SF_FLOAT64;
}

static bool is_never_negative(const sf_node *node) {
    return node->term.type == SF_UINT64 || (node->op == SF_OP_LITERAL && sf_value_to_double(node->constant) >= 0);
}

/* Integers give an int64, or a uint64 where one goes in and nothing negative can come out. */
static sf_type result_type(sf_operator op, const sf_node *left, const sf_node *right) {
    const bool is_unsigned = left->term.type == SF_UINT64 || right->term.type == SF_UINT64;
    if (!is_integer(left) || !is_integer(right))
        return SF_FLOAT64;
    switch (op) {
    case SF_OP_POWER:
        return right->op == SF_OP_LITERAL && is_never_negative(right) ? left->term.type : SF_FLOAT64;
    case SF_OP_ADD:
    case SF_OP_MULTIPLY:
    case SF_OP_QUOTIENT:
    case SF_OP_BIN:
    case SF_OP_ABS:
        return is_unsigned && is_never_negative(left) && is_never_negative(right) ? SF_UINT64 : SF_INT64;
    case SF_OP_MODULO:
        return right->term.type;
    case SF_OP_SUBTRACT:
    case SF_OP_NEGATE:
        return SF_INT64;
    default:
        return SF_FLOAT64;
    }
}

/* Units last only through what cannot convert them: tas - 273.15 is no longer in kelvin. */
static sf_meaning result_meaning(sf_operator op, const sf_node *left, const sf_node *right) {
    const sf_meaning *ours = &left->term.meaning, *theirs = &right->term.meaning;
    const bool agree = sf_meaning_units(ours) && sf_meaning_units(theirs) &&
                       sf_meaning_check(ours, theirs, &(sf_error){.kind = SF_BAD_INPUT}) == SF_OK;
    if (op == SF_OP_NEGATE || op == SF_OP_ABS)
        return (sf_meaning){.unit = ours->unit, .type_name = sf_meaning_is_float32(ours) ? "float32" : NULL};
    const bool lasts = op == SF_OP_FLOOR || op == SF_OP_BIN ||
                       (agree && (op == SF_OP_ADD || op == SF_OP_SUBTRACT || op == SF_OP_HYPOT));
    return (sf_meaning){.unit = lasts ? ours->unit : NULL};
}

static sf_bin_width decimal_width(double width) {
    double denominator = 1;
    for (int digits = 0; digits <= 22; digits++) {
        const double numerator = round(width * denominator);
        if (numerator < 1e9 && numerator / denominator == width)
            return (sf_bin_width){numerator, denominator, false};
        denominator *= 10;
    }
    return (sf_bin_width){width, 1, false};
}

static sf_node *bind_time_function(binder *b, const sf_syntax *syntax, sf_node *const *operands) {
    static char *seasons[] = {"DJF", "MAM", "JJA", "SON"};
    const sf_operator op = syntax->op;
    const sf_meaning *times = &operands[0]->term.meaning;
    if (!is_time(operands[0]))
        return refuse(b, syntax->operands[0], "%s holds %s, and %s() takes times", operands[0]->term.name,
                      kind_of(operands[0]), sf_operators[op].spelling);
    if (op == SF_OP_SUBTRACT && !is_time(operands[1]))
        return refuse(b, syntax->operands[1], "only a time can be taken from a time, which gives seconds");
    if (op == SF_OP_SUBTRACT && !check_comparable(b, syntax, operands[0], operands[1]))
        return NULL;
    const double step = op == SF_OP_BIN ? round(sf_value_to_double(operands[1]->constant) * SF_SECOND) : 1;
    if (step < 1 || step > 4e18)
        return refuse(b, syntax->operands[1], "a bin of times is from 1e-9 to 4e9 seconds wide");
    sf_meaning meaning = {.unit = op == SF_OP_SUBTRACT ? "seconds" : NULL};
    if (op == SF_OP_BIN || op == SF_OP_DATE)
        meaning = (sf_meaning){.type_name = times->type_name, .calendar = times->calendar};
    if (op == SF_OP_SEASON)
        meaning.order = (sf_strings){seasons, SF_COUNT_OF(seasons)};
    const sf_type type = op == SF_OP_SUBTRACT ? SF_FLOAT64 : op == SF_OP_SEASON ? SF_TEXT : SF_INT64;
    sf_node *node = new_node(b, op, type, operands, syntax->operand_count);
    if (node)
        node->step = (int64_t)step;
    return operation(b, node, &meaning);
}

static sf_node *bind_arithmetic(binder *b, const sf_syntax *syntax) {
    sf_operator op = syntax->op;
    size_t count = syntax->operand_count;
    sf_node *operands[2];
    if (op == SF_OP_SUBTRACT ? !bind_sides(b, syntax, operands)
                             : !(operands[0] = operands[1] = bind_value(b, syntax->operands[0])) ||
                                   (count > 1 && !(operands[1] = bind_value(b, syntax->operands[1]))))
        return NULL;
    const bool is_width = operands[1]->op == SF_OP_LITERAL && !is_text(operands[1]) && !is_time(operands[1]);
    const double width = is_width ? sf_value_to_double(operands[1]->constant) : 0;
    if (op == SF_OP_BIN && !(width >= 1e-300 && width <= 1e300))
        return refuse(b, syntax->operands[1], "the width of a bin is a number above 0");
    if (op >= SF_OP_YEAR || (is_time(operands[0]) && (op == SF_OP_SUBTRACT || op == SF_OP_BIN)))
        return bind_time_function(b, syntax, operands);
    if (!check_number(b, syntax->operands[0], operands[0]) ||
        !check_number(b, syntax->operands[count - 1], operands[1]))
        return NULL;

    sf_value whole;
    sf_node *first = operands[0];
    if (op == SF_OP_NEGATE && is_width && first->term.type == SF_UINT64 && first->constant.uint64 > SF_SIGN_BIT)
        return literal(b, sf_real(-width));
    if (op == SF_OP_BIN && sf_value_convert(operands[1]->constant, SF_INT64, &whole) &&
        !(operands[1] = literal(b, whole)))
        return NULL;
    if (op == SF_OP_FLOOR && is_integer(first))
        return first;
    if (op == SF_OP_FLOOR && first->op == SF_OP_DIVIDE && is_integer(sf_operand(first, 0)) &&
        is_integer(sf_operand(first, 1))) {
        op = SF_OP_QUOTIENT;
        count = 2;
        operands[0] = sf_operand(first, 0);
        operands[1] = sf_operand(first, 1);
    }
    sf_node *node = new_node(b, op, result_type(op, operands[0], operands[1]), operands, count);
    if (node && op == SF_OP_BIN) {
        node->width = decimal_width(width);
        node->width.as_float32 = sf_meaning_is_float32(&first->term.meaning);
    }
    const sf_meaning meaning = result_meaning(op, operands[0], operands[1]);
    return operation(b, node, &meaning);
}

static sf_node *bind_operator(binder *b, const sf_syntax *syntax) {
    sf_node *sides[2];
    sf_value time = {.type = SF_INT64};
    switch (syntax->op) {
    case SF_OP_LITERAL:
        return literal(b, syntax->value);
    case SF_OP_TIME:
        if (!sf_time_parse(SF_PROLEPTIC, syntax->text, &time.int64))
            return refuse(b, syntax, "there is no such time as %s", syntax->text);
        return constant(b, SF_OP_LITERAL, time, SF_PROLEPTIC);
    case SF_OP_WORDS:
        b->status = sf_misuse(b->error, "%s", syntax->text);
        return NULL;
    case SF_OP_NAME:
        return bind_name(b, syntax);
    case SF_OP_FILE:
        return constant(b, SF_OP_FILE, (sf_value){.type = SF_TEXT, .text = sf_text_of(b->scope->file)}, SF_NO_CALENDAR);
    case SF_OP_OR:
    case SF_OP_AND:
        return bind_junction(b, syntax);
    case SF_OP_NOT:
        sides[0] = check_condition(b, syntax->operands[0], bind_syntax(b, syntax->operands[0]));
        return sides[0] ? operation(b, new_node(b, SF_OP_NOT, SF_INT64, sides, 1), NULL) : NULL;
    default:
        if (syntax->op >= SF_OP_ADD)
            return fold(b, syntax, bind_arithmetic(b, syntax));
        if (!sf_is_comparison(syntax->op))
            return bind_test(b, syntax);
        return bind_sides(b, syntax, sides) ? comparison(b, syntax->operands[1], syntax->op, sides[0], sides[1]) : NULL;
    }
}

/* The parser's limits hold for each definition, and these for all of them written out. */
static sf_node *bind_syntax(binder *b, const sf_syntax *syntax) {
    if (++b->terms > MOST_TERMS || b->depth > 2 * SF_EXPRESSION_DEPTH)
        return refuse(b, syntax, "it is too large with its definitions written out");
    b->depth++;
    sf_node *node = bind_operator(b, syntax);
    b->depth--;
    return node;
}

static sf_node *alias(binder *b, sf_node *defined, const char *name) {
    sf_node *node = new_node(b, SF_OP_ALIAS, defined->term.type, &defined, 1);
    if (!node)
        return NULL;
    sf_buffer text = {.failed = !(node->term.name = strdup(name))};
    sf_put_words(&text, defined->term.text);
    return finish(b, node, &defined->term.meaning, &text);
}

sf_status sf_program_bind(sf_program *program, const sf_expression *expression, sf_term_use use, const sf_scope *scope,
                          sf_term **term, sf_error *error) {
    const sf_expressions *definitions = scope->definitions;
    binder b = {program, scope, expression, definitions ? definitions->count : 0, .error = error};
    const sf_syntax *root = expression->root;
    const sf_expression *definition = expression->name         ? expression
                                      : root->op == SF_OP_NAME ? sf_expressions_find(definitions, root->text)
                                                               : NULL;
    if (expression->name && definitions)
        b.definition_count = (size_t)(sf_expressions_find(definitions, expression->name) - definitions->items);
    sf_node *node = use == SF_AS_CONDITION ? check_condition(&b, root, bind_syntax(&b, root)) : bind_value(&b, root);
    if (use == SF_AS_NUMBER)
        node = check_number(&b, root, node);
    if (node && definition && use != SF_AS_CONDITION)
        node = alias(&b, node, definition->name);
    if (!node)
        return b.status;
    *term = &node->term;
    return SF_OK;
}
