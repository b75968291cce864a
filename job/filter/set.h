/* The sets that `in FILE` names: saved filters, which let some other values pass, and data files, which are exact. */
#ifndef SF_FILTER_SET_H
#define SF_FILTER_SET_H

#include "io/source.h"
#include "sketches/summary/summary.h"

typedef struct {
    char *path;
    sf_type type;
    sf_meaning meaning;
    uint64_t hash; /* a set is known by what it holds, not by its path */
    double false_positive_rate;
    sf_summary *filter;
} sf_set;

/* All zero is empty. */
typedef struct {
    sf_set *items;
    size_t count;
} sf_sets;

struct sf_team;

/* Only the first process need see a saved filter. `memory` is what --memory says, or 0. The sets must be freed, also
 * after a failure. */
sf_status sf_sets_load_all(struct sf_team *team, const sf_strings *paths, const sf_source_options *options,
                           uint64_t memory, sf_sets *sets, sf_error *error);
void sf_sets_free_all(sf_sets *sets);

#endif
