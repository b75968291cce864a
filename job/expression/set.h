/* What `in FILE` looks values up in: a saved filter, which lets some other values pass, or the keys of a data file. */
#ifndef SF_EXPRESSION_SET_H
#define SF_EXPRESSION_SET_H

#include "sketches/filter/key_set.h"
#include "sketches/result/meaning.h"

typedef struct {
    char *path;
    sf_type type;
    sf_meaning meaning;
    uint64_t hash; /* a set is known by what it holds, not by its path */
    double false_positive_rate;
    sf_summary *filter; /* NULL for a data file */
    sf_key_set keys;
} sf_set;

/* All zero is empty. */
typedef struct {
    sf_set *items;
    size_t count;
} sf_sets;

/* Refuses a column whose values are of another kind or unit than the set's. */
sf_status sf_set_check(const sf_set *set, const char *column, sf_type type, const sf_meaning *meaning, sf_error *error);

#endif
