/* What a result says about how it was made. */
#include "job/plan/tasks.h"

#include <math.h>
#include <stdlib.h>

/* The column's own selector if it is the same everywhere, so that two spellings of one question match. */
static const char *steering_name(const sf_plan *plan, size_t index) {
    const char *selector = plan->tasks[0].fields[index].selector;
    for (size_t i = 1; i < plan->task_count; i++)
        if (strcmp(plan->tasks[i].fields[index].selector, selector) != 0)
            return sf_steering_typed(plan, index);
    return selector;
}

static sf_status add_conditions(const sf_plan *plan, sf_result *result, sf_error *error) {
    sf_strings *where = &result->where;
    for (size_t i = 0; i < plan->request->where.count; i++) {
        const sf_condition *condition = &plan->conditions[i];
        SF_TRY(sf_condition_spell(condition, steering_name(plan, i), plan->tasks[0].fields[i].type, where, error));
        if (sf_strings_contain(&(sf_strings){where->items, where->count - 1}, where->items[where->count - 1]))
            free(where->items[--where->count]);
        // A wrong row fails at least one filter, and must slip through that one.
        result->where_fpr = fmax(result->where_fpr, condition->false_positive_rate);
    }
    sf_strings_sort(where);
    return SF_OK;
}

static sf_status add_steering(const sf_plan *plan, sf_result *result, sf_error *error) {
    const sf_request *request = plan->request;
    const char *group_by = request->group_by ? steering_name(plan, request->where.count) : NULL;
    if (sf_request_has_groups(request) && !(result->group_by = strdup(group_by ? group_by : "file")))
        return sf_out_of_memory(error);
    if (request->weight && !(result->weight = strdup(steering_name(plan, sf_steering_count(request) - 1))))
        return sf_out_of_memory(error);
    return add_conditions(plan, result, error);
}

static sf_status add_origins(const sf_plan *plan, sf_result *result, sf_error *error) {
    for (const sf_task *task = plan->tasks; task < plan->tasks + plan->task_count; task++) {
        const sf_plan_file *file = &plan->files->items[task->file];
        for (const sf_feed *feed = task->feeds; feed < task->feeds + task->feed_count && !file->problem; feed++) {
            const char *selector =
                feed->field_count > 1 ? plan->columns[feed->column].name : task->fields[feed->first_field].selector;
            SF_TRY(sf_result_add_origin(result, feed->column, &file->stamp, selector, error));
        }
    }
    return SF_OK;
}

static sf_status add_skipped(const sf_plan *plan, sf_result *result, sf_error *error) {
    for (size_t i = 0; i < plan->skipped_columns.count; i++)
        SF_TRY(sf_strings_add(&result->skipped_columns, plan->skipped_columns.items[i], error));
    for (size_t file = 0; file < plan->paths.count; file++) {
        if (!plan->files->items[file].problem)
            continue;
        SF_TRY(sf_strings_add(&result->skipped_files, plan->paths.items[file], error));
        SF_TRY(sf_strings_add(&result->skipped_files, plan->files->items[file].problem, error));
    }
    return SF_OK;
}

sf_status sf_plan_start_result(const sf_plan *plan, bool origins, sf_result *result, sf_error *error) {
    SF_TRY(add_steering(plan, result, error));
    for (size_t i = 0; i < plan->column_count; i++)
        SF_TRY(sf_result_add_column(result, plan->columns[i].name, &plan->columns[i].meaning, error));
    if (!origins)
        return SF_OK;
    SF_TRY(add_origins(plan, result, error));
    return add_skipped(plan, result, error);
}
