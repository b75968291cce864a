/* What a column's values stand for, beyond their sf_type. */
#ifndef SF_RESULT_MEANING_H
#define SF_RESULT_MEANING_H

#include "sketches/base/strings.h"

/* All zero until something is joined in. */
typedef struct {
    char *type_name; /* as users know it, such as "int16" or "datetime64[ns]"; "" where inputs differ */
    char *unit; /* of a datetime or a time span, such as "datetime64[ns]", or the kinds of a key's parts; else NULL or
                   "" */
    sf_strings applied; /* the conventions that changed or dropped values, such as "_FillValue=-1" */
} sf_meaning;

void sf_meaning_free(sf_meaning *meaning);
static inline bool sf_meaning_is_float32(const sf_meaning *meaning) {
    return meaning->type_name && strcmp(meaning->type_name, "float32") == 0;
}

/* Adds what another input says of the same column, and refuses another unit. Joining into zero copies. */
sf_status sf_meaning_join(sf_meaning *meaning, const sf_meaning *other, sf_error *error);
void sf_put_meaning(sf_buffer *buffer, const sf_meaning *meaning);
void sf_get_meaning(sf_cursor *cursor, sf_meaning *meaning);

#endif
