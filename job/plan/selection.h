/* Which columns of one file a request asks for, and which columns steer each of them. */
#ifndef SF_PLAN_SELECTION_H
#define SF_PLAN_SELECTION_H

#include "job/plan/tasks.h"

typedef struct {
    const char *name; /* in the result */
    bool required;    /* named on its own or pooled, so that leaving it out is an error */
    char *problem;    /* why it is left out, or NULL */
    /* The steering columns, then its own: one, or the parts of a key. */
    const sf_column **columns;
    size_t column_count;
} sf_pick;

typedef struct {
    sf_pick *picks;
    size_t pick_count;
    struct sf_lookup *lookups; /* own the columns */
    size_t lookup_count;
    sf_strings names;
} sf_selection;

sf_status sf_selection_make(const sf_plan *plan, sf_source *source, sf_selection *selection, sf_error *error);
void sf_selection_free(sf_selection *selection);

#endif
