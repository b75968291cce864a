/* Writes JSON as it comes, since a tree of a million groups would not fit in memory. */
#ifndef SF_WRITE_JSON_H
#define SF_WRITE_JSON_H

#include "io/write/cell.h"

/* Starts with only `out` set. The caller may empty `out` at any time. */
typedef struct {
    sf_buffer *out;
    bool follows;    /* an item came before, at this depth */
    bool breaks;     /* the next item starts a line */
    sf_buffer clean; /* the string being written, as valid UTF-8 */
} sf_json;

void sf_json_free(sf_json *json);

/* A `key` is one of the program's own plain words, or NULL inside an array. */
void sf_json_open(sf_json *json, const char *key, char bracket);
void sf_json_close(sf_json *json, char bracket);
/* Infinities become "inf" and "-inf", a time becomes text, and a tuple an array. */
void sf_json_put(sf_json *json, const char *key, sf_cell cell);
/* The same in two steps. */
void sf_json_put_key(sf_json *json, const char *key);
void sf_json_put_value(sf_json *json, sf_cell cell);

#endif
