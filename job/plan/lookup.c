#include "job/plan/lookup.h"

#include "sketches/base/array.h"

#include <stdio.h>

struct sf_match {
    sf_columns found;
    char *failure;
    sf_error_kind kind;
};

void sf_lookup_close(sf_lookup *file) {
    for (size_t i = 0; i < file->match_count; i++) {
        sf_columns_free(&file->matches[i].found);
        free(file->matches[i].failure);
    }
    free(file->matches);
    sf_records_free(&file->selectors);
    sf_source_close(file->source);
    *file = (sf_lookup){0};
}

sf_status sf_lookup_select(sf_lookup *file, const char *selector, sf_columns *found, sf_error *error) {
    *found = (sf_columns){0};
    size_t number;
    const sf_text key = selector ? (sf_text){selector, strlen(selector) + 1} : sf_text_of("");
    if (!sf_records_intern(&file->selectors, key, &number))
        return sf_out_of_memory(error);
    if (number >= file->match_count) {
        struct sf_match *match = number == file->match_count ? SF_APPEND(file->matches, file->match_count) : NULL;
        if (!match)
            return sf_out_of_memory(error);
        if (sf_source_select(file->source, selector, &match->found, error) != SF_OK) {
            match->kind = error->kind;
            if (!(match->failure = strdup(error->message)))
                return sf_out_of_memory(error);
        }
    }
    const struct sf_match *match = &file->matches[number];
    *found = match->found;
    return match->failure ? sf_fail_as(match->kind, error, "%s", match->failure) : SF_OK;
}

/* How much of a selector names what holds the column, with the : or / after it. */
static size_t holder_length(const char *selector) {
    size_t length = 0;
    for (size_t i = 0; selector[i]; i += selector[i] == '\\' && selector[i + 1] ? 2 : 1)
        if (selector[i] == '/' || selector[i] == ':')
            length = i + 1;
    return length;
}

static sf_status select_sibling(sf_lookup *file, const char *beside, const char *name, sf_columns *found,
                                sf_error *error) {
    char *selector = NULL;
    if (asprintf(&selector, "%.*s%s", (int)holder_length(beside), beside, name + (*name == ':')) < 0)
        return sf_out_of_memory(error);
    const sf_status status = sf_lookup_select(file, selector, found, error);
    free(selector);
    return status;
}

/* How many whole path elements two selectors share. */
static size_t shared_elements(const char *a, const char *b) {
    size_t shared = 0;
    for (; *a && *a == *b; a++, b++)
        shared += *a == '/' || *a == ':';
    return shared;
}

sf_status sf_lookup_find(sf_lookup *file, const char *typed, const sf_column *beside, const sf_column **column,
                         bool *absent, sf_error *error) {
    sf_columns found = {0};
    sf_status status = SF_OK;
    if (beside && *typed != '/')
        status = select_sibling(file, beside->selector, typed, &found, error);
    if (!found.count && (status == SF_OK || error->kind == SF_BAD_INPUT))
        status = sf_lookup_select(file, typed, &found, error);
    *absent = found.no_match;
    SF_TRY(status);
    if (!found.count || !found.items)
        return sf_fail(error, "no column matches %s", typed);

    const sf_column *items = found.items;
    size_t nearest = 0, rival = 0; /* the first is never a rival */
    for (size_t i = 1; i < found.count; i++) {
        const size_t best = beside ? shared_elements(items[nearest].selector, beside->selector) : 0;
        const size_t shared = beside ? shared_elements(items[i].selector, beside->selector) : 0;
        if (shared >= best)
            rival = shared == best ? i : 0;
        if (shared > best)
            nearest = i;
    }
    if (rival)
        return sf_fail(error, "%s could be %s or %s: name one", typed, items[nearest].selector, items[rival].selector);
    *column = &items[nearest];
    return (*column)->problem ? sf_fail(error, "%s: %s", (*column)->selector, (*column)->problem) : SF_OK;
}
