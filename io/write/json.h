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
    /* The names of columns, types and sketches come again in every group. */
    struct {
        struct json_object *object;
        sf_text plain, quoted; /* both lie in the object */
    } strings[32];
    /* Digits are costly, and most doubles come again soon: as a bound, or as the next group's rank. */
    struct {
        uint64_t bits;
        sf_digits digits;
    } recent[64];
} sf_json;

void sf_json_free(sf_json *json);

/* A `key` is one of the program's own plain words, or NULL inside an array. */
void sf_json_open(sf_json *json, const char *key, char bracket);
void sf_json_close(sf_json *json, char bracket);
/* Infinities become "inf" and "-inf", and a tuple becomes an array. */
void sf_json_put(sf_json *json, const char *key, sf_cell cell);

#endif
