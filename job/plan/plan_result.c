/* What a result says about how it was made. */
#include "job/plan/tasks.h"

/* The column's own selector if it is the same everywhere, so that two spellings of one question match. */
static const char *steering_name(const sf_plan *plan, size_t index) {
    const char *selector = plan->tasks[0].fields[index].selector;
    for (size_t i = 1; i < plan->task_count; i++)
        if (strcmp(plan->tasks[i].fields[index].selector, selector) != 0)
            return sf_steering_typed(plan, index);
    return selector;
}

static sf_status add_conditions(const sf_plan *plan, sf_schema *schema, sf_error *error) {
    sf_strings spelt = {0};
    sf_status status = SF_OK;
    for (size_t i = 0; i < plan->request->where.count && status == SF_OK; i++) {
        const sf_condition *condition = &plan->conditions[i];
        status = sf_condition_spell(condition, steering_name(plan, i), plan->tasks[0].fields[i].type, &spelt, error);
        if (status == SF_OK)
            status = sf_schema_add_condition(schema, spelt.items[i], condition->false_positive_rate, error);
    }
    sf_strings_free(&spelt);
    return status;
}

static sf_schema_field steering_field(const sf_plan *plan, size_t index) {
    const sf_task_field *field = &plan->tasks[0].fields[index];
    const char *type_name = field->is_float32 ? "float32" : *field->unit ? field->unit : sf_type_name(field->type);
    return (sf_schema_field){.name = (char *)steering_name(plan, index),
                             .type = field->type,
                             .meaning = {.type_name = (char *)type_name, .unit = (char *)field->unit}};
}

static sf_status describe(const sf_plan *plan, sf_schema *schema, sf_error *error) {
    const sf_request *request = plan->request;
    if (sf_request_has_groups(request)) {
        const sf_schema_field key = request->group_by ? steering_field(plan, request->where.count)
                                                      : (sf_schema_field){.name = SF_FILE_KEY, .type = SF_TEXT};
        SF_TRY(sf_schema_add_key(schema, &key, error));
    }
    if (request->weight) {
        const sf_schema_field weight = steering_field(plan, sf_steering_count(request) - 1);
        SF_TRY(sf_schema_set_weight(schema, &weight, error));
    }
    for (const sf_plan_column *column = plan->columns; column < plan->columns + plan->column_count; column++) {
        const sf_schema_field field = {.name = (char *)column->name, .type = column->type, .meaning = column->meaning};
        SF_TRY(sf_schema_add_column(schema, &field, error));
    }
    SF_TRY(sf_schema_set_reading(schema, &request->source.missing, request->source.raw, error));
    return add_conditions(plan, schema, error);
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
    SF_TRY(describe(plan, &result->schema, error));
    SF_TRY(sf_result_follow_schema(result, error));
    if (!origins)
        return SF_OK;
    SF_TRY(add_origins(plan, result, error));
    return add_skipped(plan, result, error);
}
