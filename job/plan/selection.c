#include "job/plan/selection.h"

#include "sketches/base/array.h"

#include <inttypes.h>
#include <stdio.h>

/* What one selector matched, kept because many picks ask for the same steering columns. */
struct sf_lookup {
    char *selector;
    sf_columns found;
    char *failure;
};

typedef struct {
    const sf_plan *plan;
    sf_source *source;
    sf_selection *selection;
} selecting;

void sf_selection_free(sf_selection *selection) {
    for (size_t i = 0; i < selection->pick_count; i++) {
        free(selection->picks[i].problem);
        free(selection->picks[i].columns);
    }
    for (size_t i = 0; i < selection->lookup_count; i++) {
        free(selection->lookups[i].selector);
        free(selection->lookups[i].failure);
        sf_columns_free(&selection->lookups[i].found);
    }
    free(selection->picks);
    free(selection->lookups);
    sf_strings_free(&selection->names);
}

/* `selector` is NULL for every column. */
static sf_status look_up(selecting *work, const char *selector, sf_columns *found, sf_error *error) {
    sf_selection *selection = work->selection;
    struct sf_lookup *lookup = NULL;
    for (size_t i = 0; i < selection->lookup_count && selector && !lookup; i++)
        if (selection->lookups[i].selector && strcmp(selection->lookups[i].selector, selector) == 0)
            lookup = &selection->lookups[i];
    if (!lookup) {
        lookup = SF_APPEND(selection->lookups, selection->lookup_count);
        if (!lookup || (selector && !(lookup->selector = strdup(selector))))
            return sf_out_of_memory(error);
        if (sf_source_select(work->source, selector, &lookup->found, error) != SF_OK &&
            !(lookup->failure = strdup(error->message)))
            return sf_out_of_memory(error);
    }
    *found = lookup->found;
    return lookup->failure ? sf_fail(error, "%s", lookup->failure) : SF_OK;
}

/* How much of a selector names what holds the column, with the : or / after it. */
static size_t holder_length(const char *selector) {
    size_t length = 0;
    for (size_t i = 0; selector[i]; i += selector[i] == '\\' && selector[i + 1] ? 2 : 1)
        if (selector[i] == '/' || selector[i] == ':')
            length = i + 1;
    return length;
}

static sf_status look_up_sibling(selecting *work, const char *beside, const char *name, sf_columns *found,
                                 sf_error *error) {
    char *selector = NULL;
    if (asprintf(&selector, "%.*s%s", (int)holder_length(beside), beside, name + (*name == ':')) < 0)
        return sf_out_of_memory(error);
    sf_status status = look_up(work, selector, found, error);
    free(selector);
    return status;
}

/* How many whole path elements two selectors share. */
static size_t kinship(const char *a, const char *b) {
    size_t shared = 0;
    for (; *a && *a == *b; a++, b++)
        shared += *a == '/' || *a == ':';
    return shared;
}

static sf_status choose_nearest(const sf_columns *found, const char *typed, const sf_column *beside,
                                const sf_column **column, sf_error *error) {
    const sf_column *rival = NULL;
    if (!found->items)
        return sf_fail(error, "no column matches %s", typed);
    *column = found->items;
    for (size_t i = 1; i < found->count; i++) {
        size_t best = beside ? kinship((*column)->selector, beside->selector) : 0;
        size_t next = beside ? kinship(found->items[i].selector, beside->selector) : 0;
        if (next >= best)
            rival = next == best ? &found->items[i] : NULL;
        if (next > best)
            *column = &found->items[i];
    }
    if (rival)
        return sf_fail(error, "%s could be %s or %s: name one", typed, (*column)->selector, rival->selector);
    return (*column)->problem ? sf_fail(error, "%s: %s", (*column)->selector, (*column)->problem) : SF_OK;
}

/* The one column that `typed` means next to `beside`, which may be NULL: a bare name is first sought among its
 * siblings, and of a pattern's matches the nearest counts. */
static sf_status find_companion(selecting *work, const char *typed, const sf_column *beside, const sf_column **column,
                                sf_error *error) {
    sf_columns found;
    if (!beside || *typed == '/' || look_up_sibling(work, beside->selector, typed, &found, error) != SF_OK)
        SF_TRY(look_up(work, typed, &found, error));
    return choose_nearest(&found, typed, beside, column, error);
}

static sf_status check_steering(const sf_plan *plan, size_t index, const sf_column *column, sf_error *error) {
    const sf_request *request = plan->request;
    sf_test test;
    if (index < request->where.count) {
        const sf_condition *condition = &plan->conditions[index];
        const char *unit = column->meaning.unit ? column->meaning.unit : "";
        if (condition->unit && *condition->unit && *unit && strcmp(condition->unit, unit) != 0)
            return sf_fail(error, "%s holds %s, but the filter %s holds %s", column->selector, unit, condition->operand,
                           condition->unit);
        sf_status status = sf_test_prepare(condition, column->type, sf_meaning_is_float32(&column->meaning),
                                           request->source.isa, &test, error);
        if (status != SF_OK && !condition->filter && *unit)
            sf_error_set(error, "%s; a %s is its integer count, as NumPy's astype('int64') gives it", error->message,
                         unit);
        else if (status != SF_OK && !condition->filter && strchr(condition->operand, ' '))
            sf_error_set(error, "%s; give --where once for each condition", error->message);
        return status;
    }
    if (request->weight && index + 1 == sf_steering_count(request) && !sf_type_is_number(column->type))
        return sf_fail(error, "%s holds text, and weights must be whole numbers", column->selector);
    return SF_OK;
}

/* Finds the steering columns of a pick whose own are known. */
static sf_status complete(selecting *work, sf_pick *pick, sf_error *error) {
    const size_t steering = sf_steering_count(work->plan->request);
    const sf_column *own = pick->columns[steering];
    if (own->problem)
        return sf_fail(error, "%s", own->problem);
    for (size_t i = 0; i < steering; i++) {
        SF_TRY(find_companion(work, sf_steering_typed(work->plan, i), own, &pick->columns[i], error));
        SF_TRY(check_steering(work->plan, i, pick->columns[i], error));
    }
    for (size_t i = 0; i < pick->column_count; i++)
        if (pick->columns[i]->rows != own->rows)
            return sf_fail(error, "%s has %" PRIu64 " rows but %s has %" PRIu64 ", so their rows do not pair up",
                           own->selector, own->rows, pick->columns[i]->selector, pick->columns[i]->rows);
    return SF_OK;
}

static sf_pick *add_pick(selecting *work, size_t own_columns) {
    sf_pick *pick = SF_APPEND(work->selection->picks, work->selection->pick_count);
    if (!pick)
        return NULL;
    pick->column_count = sf_steering_count(work->plan->request) + own_columns;
    pick->columns = calloc(pick->column_count, sizeof(const sf_column *));
    return pick->columns ? pick : NULL;
}

static bool is_picked(const sf_selection *selection, size_t among, const char *name, const sf_column *column) {
    for (const sf_pick *pick = selection->picks; pick < selection->picks + among; pick++)
        if (strcmp(pick->name, name) == 0 &&
            strcmp(pick->columns[pick->column_count - 1]->selector, column->selector) == 0)
            return true;
    return false;
}

static sf_status pick_columns(selecting *work, const char *selector, sf_error *error) {
    sf_columns found;
    SF_TRY(look_up(work, selector, &found, error));
    const size_t earlier = work->selection->pick_count;
    for (size_t i = 0; i < found.count; i++) {
        const char *name = found.pool ? found.pool : found.items[i].selector;
        if (earlier && is_picked(work->selection, earlier, name, &found.items[i]))
            continue;
        sf_pick *pick = add_pick(work, 1);
        if (!pick)
            return sf_out_of_memory(error);
        pick->name = name;
        pick->required = selector && (found.pool || found.count == 1);
        pick->columns[pick->column_count - 1] = &found.items[i];
        if (complete(work, pick, error) == SF_OK)
            continue;
        if (pick->required)
            return found.items[i].problem ? sf_within(SF_FAILED, error, "%s", found.items[i].selector) : SF_FAILED;
        if (!(pick->problem = strdup(error->message)))
            return sf_out_of_memory(error);
    }
    return SF_OK;
}

static sf_status pick_key_parts(selecting *work, const sf_strings *parts, sf_buffer *name, sf_error *error) {
    sf_pick *pick = add_pick(work, parts->count);
    if (!pick)
        return sf_out_of_memory(error);
    const sf_column **own = pick->columns + pick->column_count - parts->count;
    for (size_t i = 0; i < parts->count; i++) {
        const char *typed = parts->items[i] + strspn(parts->items[i], " ");
        SF_TRY(find_companion(work, typed, i ? own[0] : NULL, &own[i], error));
        sf_put_bytes(name, own[i]->selector, strlen(own[i]->selector));
        sf_put_u8(name, i + 1 < parts->count ? ',' : '\0');
    }
    SF_TRY(sf_buffer_status(name, error));
    sf_strings *names = &work->selection->names;
    if (sf_strings_contain(names, (const char *)name->bytes))
        return sf_misuse(error, "the key %s is given twice", (const char *)name->bytes);
    SF_TRY(sf_strings_add(names, (const char *)name->bytes, error));
    pick->name = names->items[names->count - 1];
    pick->required = true;
    return complete(work, pick, error);
}

static sf_status pick_key(selecting *work, const char *typed, sf_error *error) {
    sf_strings parts = {0};
    sf_buffer name = {0};
    sf_status status = sf_strings_split(&parts, typed, error);
    if (status == SF_OK)
        status = parts.count == 1 ? pick_columns(work, typed, error) : pick_key_parts(work, &parts, &name, error);
    sf_strings_free(&parts);
    sf_buffer_free(&name);
    return status;
}

/* A file that yields nothing is an error. A column that is itself readable tells best why. */
static sf_status check_any_left(const sf_selection *selection, sf_error *error) {
    sf_error_set(error, "it has no columns");
    for (size_t i = selection->pick_count, blamed_steering = 0; i--;) {
        const sf_pick *pick = &selection->picks[i];
        if (!pick->problem)
            return SF_OK;
        bool readable = !pick->columns[pick->column_count - 1]->problem;
        if (readable)
            sf_error_set(error, "%s", pick->problem);
        else if (!blamed_steering)
            sf_error_set(error, "no column can be read: %s: %s", pick->name, pick->problem);
        blamed_steering += readable;
    }
    return SF_FAILED;
}

sf_status sf_selection_make(const sf_plan *plan, sf_source *source, sf_selection *selection, sf_error *error) {
    const sf_request *request = plan->request;
    selecting work = {plan, source, selection};
    if (!request->selectors.count && !request->keys.count)
        SF_TRY(pick_columns(&work, NULL, error));
    for (size_t i = 0; i < request->selectors.count; i++)
        SF_TRY(pick_columns(&work, request->selectors.items[i], error));
    for (size_t i = 0; i < request->keys.count; i++)
        SF_TRY(pick_key(&work, request->keys.items[i], error));
    return check_any_left(selection, error);
}
