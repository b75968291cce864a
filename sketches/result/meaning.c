#include "sketches/result/meaning.h"

#include <stdlib.h>

/* Each file of an archive may have its own scale and offset; a few of them tell the story. */
enum { MOST_APPLIED = 16 };

void sf_meaning_free(sf_meaning *meaning) {
    free(meaning->type_name);
    free(meaning->unit);
    sf_strings_free(&meaning->applied);
    *meaning = (sf_meaning){0};
}

static sf_status join_applied(sf_strings *applied, const sf_strings *other, sf_error *error) {
    for (size_t i = 0; i < other->count && applied->count <= MOST_APPLIED; i++)
        if (!sf_strings_contain(applied, other->items[i]))
            SF_TRY(sf_strings_add(applied, applied->count < MOST_APPLIED ? other->items[i] : "and more", error));
    return SF_OK;
}

sf_status sf_meaning_join(sf_meaning *meaning, const sf_meaning *other, sf_error *error) {
    if (!other->type_name)
        return SF_OK;
    const char *unit = other->unit ? other->unit : "";
    if (!meaning->unit)
        meaning->unit = strdup(meaning->type_name ? "" : unit);
    if (!meaning->type_name)
        meaning->type_name = strdup(other->type_name);
    if (!meaning->type_name || !meaning->unit)
        return sf_out_of_memory(error);
    if (strcmp(meaning->unit, unit) != 0)
        return sf_fail(error, "%s and %s cannot be one column", *meaning->unit ? meaning->unit : "plain values",
                       *unit ? unit : "plain values");
    if (strcmp(meaning->type_name, other->type_name) != 0)
        *meaning->type_name = '\0';
    return join_applied(&meaning->applied, &other->applied, error);
}

void sf_put_meaning(sf_buffer *buffer, const sf_meaning *meaning) {
    sf_put_string(buffer, meaning->type_name);
    sf_put_string(buffer, meaning->unit);
    sf_put_strings(buffer, &meaning->applied);
}

void sf_get_meaning(sf_cursor *cursor, sf_meaning *meaning) {
    meaning->type_name = sf_get_string(cursor);
    meaning->unit = sf_get_string(cursor);
    sf_get_strings(cursor, &meaning->applied);
}
