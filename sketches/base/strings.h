/* Lists of C strings, and the two things done to what users type: splitting it, and guessing what was meant. */
#ifndef SF_BASE_STRINGS_H
#define SF_BASE_STRINGS_H

#include "sketches/base/bytes.h"

/* Owns its strings; all zero is empty. */
typedef struct {
    char **items;
    size_t count;
} sf_strings;

void sf_strings_free(sf_strings *list);
sf_status sf_strings_add(sf_strings *list, const char *string, sf_error *error);
SF_PRINTF(3) sf_status sf_strings_addf(sf_strings *list, sf_error *error, const char *format, ...);
bool sf_strings_contain(const sf_strings *list, const char *string);

/* Adds the pieces between the commas that no backslash escapes. The pieces keep their backslashes. */
sf_status sf_strings_split(sf_strings *list, const char *string, sf_error *error);

/* Removes, in place, each backslash that stands before one of : [ * = , or another backslash. */
char *sf_unescape(char *string);

void sf_put_strings(sf_buffer *buffer, const sf_strings *list);
void sf_get_strings(sf_cursor *cursor, sf_strings *list);

/* The closest of the names offered to one that was typed, by edit distance. */
typedef struct {
    const char *typed;
    const char *nearest; /* borrowed; NULL until a name is offered */
    size_t distance;
} sf_nearest;
void sf_nearest_offer(sf_nearest *search, const char *name);

#endif
