/* Work, as spans of the plan's tasks, and how the ranks share it. */
#ifndef SF_PLAN_SHARES_H
#define SF_PLAN_SHARES_H

#include "job/plan/tasks.h"

typedef struct {
    size_t task;
    uint64_t first, end; /* positions; `first` is a multiple of the task's grain */
} sf_span;

/* In the order of the plan; all zero is empty. */
typedef struct {
    sf_span *items;
    size_t count;
} sf_spans;

void sf_spans_free(sf_spans *spans);

/* Everything, but for the files that are left out. */
sf_status sf_spans_of_plan(const sf_plan *plan, sf_spans *spans, sf_error *error);

/* Keeps one rank's share: neighbouring spans that cost the same for every rank, to within a grain. */
void sf_spans_keep_share(sf_spans *spans, const sf_plan *plan, int rank, int ranks);

/* About how many rows of the task lie in these positions. */
uint64_t sf_task_rows_in(const sf_task *task, uint64_t first, uint64_t end);
uint64_t sf_spans_rows(const sf_spans *spans, const sf_plan *plan);

/* Those that are not empty. The bytes of several ranks may be joined in any order. */
void sf_put_spans(sf_buffer *out, const sf_spans *spans);
/* Reads to the cursor's end. */
void sf_get_spans(sf_cursor *in, const sf_plan *plan, sf_spans *spans);

#endif
