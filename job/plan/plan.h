/* What a job will read.
 *
 * Rank 0 lists the files, and all ranks inspect them. Rank 0 joins what they report into one schema, which refuses
 * files that cannot be one table, and keeps the inventory of files and tasks. The other ranks get only the schema, and
 * for each pass their own share of the work (shares.h), so their memory does not grow with the files. */
#ifndef SF_PLAN_PLAN_H
#define SF_PLAN_PLAN_H

#include "job/parallel/team.h"
#include "job/plan/inventory.h"

typedef struct {
    uint64_t rows; /* in all files, before any condition */
    size_t parts;  /* more than one for a composite key */
} sf_plan_column;

typedef struct {
    const sf_request *request;
    sf_clauses *clauses;
    sf_schema schema;
    sf_plan_column *columns; /* one for each of the schema's */
    sf_records names;        /* of those, in order */

    uint64_t task_count, cost; /* of all tasks */
    uint64_t cells;            /* the most of any task */
    sf_cell_cuts cuts;         /* the same */
    sf_range block;            /* the cells that passes now read: at first, all */
    uint64_t bytes_sent;       /* to make it */

    sf_inventory *inventory; /* empty but on rank 0 */
} sf_plan;

/* `request` must outlive the plan. */
sf_status sf_plan_all(sf_team *team, const sf_request *request, sf_plan **made, sf_error *error);
void sf_plan_free(sf_plan *plan);

/* Fills in the columns, names and totals from the schema and the tasks, and makes the block all cells. */
sf_status sf_plan_add_up(sf_plan *plan, sf_error *error);

static inline size_t sf_plan_column_count(const sf_plan *plan) {
    return plan->schema.column_count;
}

static inline const char *sf_plan_column_name(const sf_plan *plan, size_t column) {
    return plan->schema.columns[column].field.name;
}

static inline sf_type sf_plan_column_type(const sf_plan *plan, size_t column) {
    return plan->schema.columns[column].field.type;
}

static inline const sf_meaning *sf_plan_column_meaning(const sf_plan *plan, size_t column) {
    return &plan->schema.columns[column].field.meaning;
}

static inline size_t sf_plan_column_parts(const sf_plan *plan, size_t column) {
    return plan->columns[column].parts;
}

/* The files, as the user named them. Only rank 0 has them. */
static inline const sf_strings *sf_plan_paths(const sf_plan *plan) {
    return &plan->inventory->paths;
}

/* On rank 0: adds every file that the job reads by name, which an output must not replace. */
sf_status sf_plan_list_files(const sf_plan *plan, sf_strings *paths, sf_error *error);

/* Starts a result with the plan's schema and no groups. On rank 0, with `origins`, it also lists the inputs and what
 * was skipped: only one of the results that will be merged does. */
sf_status sf_plan_start_result(const sf_plan *plan, bool origins, sf_result *result, sf_error *error);

#endif
