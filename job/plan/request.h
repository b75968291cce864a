/* The table that a job is pointed at, in the user's own words. */
#ifndef SF_PLAN_REQUEST_H
#define SF_PLAN_REQUEST_H

#include "io/source.h"

typedef struct {
    sf_strings inputs; /* paths and globs */
    sf_strings lists;  /* files that list more paths */
    sf_strings with;   /* files that offer their columns to the expressions of every input */
    sf_source_options source;
    bool skip_bad_files;
    const char *cache; /* the folder that keeps each input's sketches, or NULL */

    sf_strings selectors;
    sf_strings keys;   /* each a list of columns that together are one column */
    sf_strings lets;   /* each NAME = EXPRESSION */
    sf_strings where;  /* every row must meet them all */
    sf_strings groups; /* each one expression or a list of them; --per-file is file() */
    const char *weight;
    sf_strings over; /* each one axis or a list of them */

    uint64_t memory; /* the bytes that a rank's groups may take, or 0 for half of its share of the host's */
    bool balance;    /* cut the remaining work again when ranks fall idle */

    bool needs_row_numbers; /* for sf_frame_row */
    sf_strings carried;     /* columns that only ride along in each frame */
} sf_request;

void sf_request_free(sf_request *request);

#endif
