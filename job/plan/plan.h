/* What will be read: the ranks share the inspection of the files, and all end with the same plan. */
#ifndef SF_PLAN_H
#define SF_PLAN_H

#include "job/parallel/team.h"
#include "job/plan/request.h"
#include "sketches/result/result.h"

typedef struct sf_plan sf_plan;

/* `request` must outlive the plan. */
sf_status sf_plan_all(sf_team *team, const sf_request *request, sf_plan **plan, sf_error *error);
void sf_plan_free(sf_plan *plan);

size_t sf_plan_column_count(const sf_plan *plan);
const char *sf_plan_column_name(const sf_plan *plan, size_t column);
sf_type sf_plan_column_type(const sf_plan *plan, size_t column);
const sf_meaning *sf_plan_column_meaning(const sf_plan *plan, size_t column);
/* More than one for a key. */
size_t sf_plan_column_parts(const sf_plan *plan, size_t column);

/* The files, as the user named them. */
const sf_strings *sf_plan_paths(const sf_plan *plan);

/* Starts a result with the plan's columns and no entries. With `origins`, it also lists the inputs and what was
 * skipped: only one of the results that will be merged does. */
sf_status sf_plan_start_result(const sf_plan *plan, bool origins, sf_result *result, sf_error *error);

#endif
