/* A column that one file cannot give is left out of all, since the other files' rows would pass for the whole. */
#include "job/plan/tasks.h"

#include <stdlib.h>

static const size_t skipped = SIZE_MAX;

/* Closes the gaps, and gives each column's new number. */
static void keep_columns(sf_plan *plan, size_t *numbers) {
    size_t kept = 0;
    for (size_t i = 0; i < plan->column_count; i++) {
        numbers[i] = plan->columns[i].skipped ? skipped : kept;
        if (plan->columns[i].skipped)
            sf_meaning_free(&plan->columns[i].meaning);
        else
            plan->columns[kept++] = plan->columns[i];
    }
    plan->column_count = kept;
}

static void keep_feeds(sf_task *task, size_t steering, const size_t *numbers) {
    const size_t before = task->feed_count;
    task->feed_count = 0;
    task->field_count = steering;
    for (size_t i = 0; i < before; i++) {
        const sf_feed feed = task->feeds[i];
        if (numbers[feed.column] == skipped) {
            task->rows -= feed.rows;
            continue;
        }
        memmove(task->fields + task->field_count, task->fields + feed.first_field,
                feed.field_count * sizeof(sf_task_field));
        task->feeds[task->feed_count++] =
            (sf_feed){numbers[feed.column], task->field_count, feed.field_count, feed.rows};
        task->field_count += feed.field_count;
    }
}

static void keep_tasks(sf_plan *plan, const size_t *numbers) {
    size_t kept = 0;
    for (sf_task *task = plan->tasks; task < plan->tasks + plan->task_count; task++) {
        keep_feeds(task, sf_steering_count(plan->request), numbers);
        if (task->feed_count) {
            plan->tasks[kept++] = *task;
        } else {
            free(task->fields);
            free(task->feeds);
        }
    }
    plan->task_count = kept;
}

static sf_status list_skipped(sf_plan *plan, const sf_plan_column *column, sf_error *error) {
    sf_strings *list = &plan->skipped_columns;
    const char *path = plan->paths.items[column->first_skipped];
    SF_TRY(sf_strings_add(list, column->name, error));
    if (plan->paths.count == 1)
        return sf_strings_add(list, column->problem, error);
    if (column->skipped == 1)
        return sf_strings_addf(list, error, "in %s: %s", path, column->problem);
    return sf_strings_addf(list, error, "in %s and %zu more: %s", path, column->skipped - 1, column->problem);
}

sf_status sf_plan_skip_columns(sf_plan *plan, sf_error *error) {
    for (size_t i = 0; i < plan->column_count; i++)
        if (plan->columns[i].skipped)
            SF_TRY(list_skipped(plan, &plan->columns[i], error));
    if (!plan->skipped_columns.count)
        return SF_OK;
    size_t *numbers = calloc(plan->column_count + 1, sizeof *numbers);
    if (!numbers)
        return sf_out_of_memory(error);
    keep_columns(plan, numbers);
    keep_tasks(plan, numbers);
    free(numbers);
    char **first = plan->skipped_columns.items;
    return plan->column_count ? SF_OK : sf_fail(error, "no column can be read whole: %s: %s", first[0], first[1]);
}
