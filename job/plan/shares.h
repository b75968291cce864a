/* Work, and how the ranks share it.
 *
 * A span is some positions of a task, and the cells that are wanted there. Rank 0 cuts a list of spans into runs of
 * equal cost, and sends each rank its own. Where chunks allow, the cells are first cut into parts and each part goes to
 * its own ranks, which then hold no other cells; otherwise every rank takes all cells, for some of the time steps. */
#ifndef SF_PLAN_SHARES_H
#define SF_PLAN_SHARES_H

#include "job/plan/plan.h"

typedef struct {
    size_t task;
    sf_range positions; /* they start at a multiple of the task's grain */
    sf_range cells;
} sf_span;

/* All zero is empty. */
typedef struct {
    sf_span *items;
    size_t count;
} sf_spans;

/* A span, with all that it takes to read it. */
typedef struct {
    sf_span span;
    sf_task task;
    const char *path;
    sf_text snapshot;
    uint64_t seed; /* of the file: the same for the same bytes in the same place among the inputs */
} sf_work;

/* One rank's. All zero is empty. */
typedef struct {
    sf_work *items;
    size_t count;
    sf_buffer bytes; /* what they borrow from */
} sf_share;

void sf_share_free(sf_share *share);

/* Into how many parts a block of cells is cut: a divisor of `ranks`. Rank r has part r / (ranks / parts). */
size_t sf_plan_parts(const sf_plan *plan, sf_range block, int ranks);
sf_range sf_plan_part(const sf_plan *plan, sf_range block, size_t part, size_t parts);

/* Gives each rank its share of the plan's block, but for the files that are left out. These add to `bytes_sent`. */
sf_status sf_deal_plan_all(sf_team *team, const sf_plan *plan, sf_share *share, uint64_t *bytes_sent, sf_error *error);

/* The same for rank 0's spans, which it sorts. Unless `speeds` is NULL, shares are in proportion to them. `status` is
 * that of making the spans. */
sf_status sf_deal_spans_all(sf_team *team, sf_status status, const sf_plan *plan, sf_spans *spans, const double *speeds,
                            sf_share *share, uint64_t *bytes_sent, sf_error *error);

/* The part of a task's rows or cost that a span has. */
uint64_t sf_span_amount(const sf_task *task, sf_span span, uint64_t amount);

/* The spans that are not empty. The bytes of several ranks may be joined in any order. */
void sf_put_spans(sf_buffer *out, const sf_share *share);
/* On rank 0. Reads to the cursor's end; in version 1, a span has no cells. */
void sf_get_spans(sf_cursor *in, unsigned version, const sf_plan *plan, sf_spans *spans);

#endif
