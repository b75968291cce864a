/* One pass over a plan: each rank reads its share and hands the rows to a visitor. */
#ifndef SF_SCAN_H
#define SF_SCAN_H

#include "io/write/job.h"
#include "job/plan/plan.h"

/* Some rows of one column that met the conditions. */
typedef struct {
    size_t column, file;
    sf_array values;  /* NaN may still be among them */
    uint64_t rows;    /* how many rows they stand for; more than the values if some are dropped or repeated */
    uint64_t dropped; /* the missing rows that are not among the values */
    sf_padded padded; /* as in an sf_vector */
    sf_upcoming upcoming;
    const struct sf_row_numbers *numbers;
    /* When the pass makes groups: the group of each value, and of each dropped row. */
    const uint64_t *groups, *dropped_groups;
    sf_upcoming upcoming_keys;
} sf_rows;

typedef sf_status sf_rows_visitor(void *context, const sf_rows *rows, sf_error *error);

/* The row of its column, in its file, that a value came from. Only for a request that needs row numbers. */
uint64_t sf_rows_number(const sf_rows *rows, size_t index);

sf_status sf_summary_add_rows(sf_summary *summary, const sf_rows *rows, sf_error *error);

/* Ignores groups. `task` names the pass in progress lines. Adds the pass's bytes and time to `job`. */
sf_status sf_scan_all(sf_team *team, const sf_plan *plan, const char *task, sf_rows_visitor *visit, void *context,
                      sf_job *job, sf_error *error);

/* Sketches every column and merges in the tree. Rank 0 gets the result; all ranks free theirs. */
sf_status sf_summarize_all(sf_team *team, const sf_plan *plan, const sf_recipe *recipe, sf_result *result, sf_job *job,
                           sf_error *error);

#endif
