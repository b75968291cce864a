/* The part of a plan that reads one file, as a plan of its own, which any team can run. */
#ifndef SF_PLAN_FILE_PLAN_H
#define SF_PLAN_FILE_PLAN_H

#include "job/plan/plan.h"

typedef struct {
    sf_plan plan; /* it has only the columns that the file gives */
    sf_inventory inventory;
} sf_file_plan;

/* On rank 0: appends all that another rank needs to know of a file, whose tasks are these. */
void sf_put_file_plan(sf_buffer *out, const sf_plan *whole, size_t file, const sf_task *tasks, size_t count);

/* Borrows from the bytes and from `whole`. It must stay where it is, and be freed, also after a failure. `leads` is for
 * rank 0 of the team that will run it. */
sf_status sf_get_file_plan(sf_text bytes, const sf_plan *whole, bool leads, sf_file_plan *part, sf_error *error);
void sf_file_plan_free(sf_file_plan *part);

#endif
