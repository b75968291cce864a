/* Lists of C strings, and what is done to what users type: splitting, escaping, and guessing what was meant. */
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
/* Byte by byte, whatever the locale. */
void sf_strings_sort(sf_strings *list);

/* Adds the pieces between the commas that no backslash escapes. The pieces keep their backslashes. */
sf_status sf_strings_split(sf_strings *list, const char *string, sf_error *error);

static inline bool sf_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* In a name, a backslash escapes each of : [ * = , and itself. */
bool sf_starts_escape(const char *at);
/* The first of `marks` that no backslash escapes, or the end. */
const char *sf_find_unescaped(const char *text, const char *marks);
/* The caller frees it; NULL when memory runs out. */
char *sf_escape(const char *name);
/* Removes those backslashes, in place. */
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
