#include "job/engine/sketching.h"

#include "job/engine/job.h"

#include <stdlib.h>

enum { LOOK_AHEAD = 2 };

typedef struct {
    sf_summary *summary; /* NULL until its bin has filled once */
    size_t memory;
} group_summary;

/* NULL if neither this group nor a later one has a summary in this column. */
static group_summary *summary_at(const sf_sketching *sketching, size_t column, size_t group) {
    const sf_buffer *array = &sketching->summaries[column];
    return group < array->length / sizeof(group_summary) ? (group_summary *)(void *)array->bytes + group : NULL;
}

void sf_sketching_clear(sf_sketching *sketching) {
    for (size_t column = 0; sketching->summaries && column < sketching->plan->column_count; column++) {
        for (size_t group = 0; summary_at(sketching, column, group); group++)
            sf_summary_destroy(summary_at(sketching, column, group)->summary);
        sf_buffer_free(&sketching->summaries[column]);
    }
    free(sketching->summaries);
    sf_grouper_free(&sketching->grouper);
    *sketching = (sf_sketching){.plan = sketching->plan, .recipe = sketching->recipe, .budget = sketching->budget};
}

static sf_status check_budget(const sf_sketching *sketching, size_t more, sf_error *error) {
    if (!sf_request_has_groups(sketching->plan->request) ||
        more + sketching->summary_memory + sf_grouper_memory(&sketching->grouper) <= sketching->budget)
        return SF_OK;
    return sf_groups_overflow(sketching->grouper.groups.count, sketching->budget, error);
}

static sf_status new_summary(const sf_sketching *sketching, size_t column, sf_summary **summary, sf_error *error) {
    return sf_summary_from_recipe(sketching->recipe, sketching->plan->columns[column].type, summary, error);
}

static sf_status add_to_group(void *context, size_t group, const sf_rows *rows, sf_error *error) {
    sf_sketching *sketching = context;
    if (!summary_at(sketching, rows->column, group)) {
        sf_buffer *array = &sketching->summaries[rows->column];
        size_t bytes = (group + 1) * sizeof(group_summary) - array->length;
        void *added = sf_put_space(array, bytes);
        if (!added)
            return sf_out_of_memory(error);
        memset(added, 0, bytes);
        sketching->summary_memory += bytes;
    }
    group_summary *kept = summary_at(sketching, rows->column, group);
    if (!kept->summary)
        SF_TRY(new_summary(sketching, rows->column, &kept->summary, error));
    SF_TRY(sf_summary_add_rows(kept->summary, rows, error));
    sketching->summary_memory -= kept->memory;
    kept->memory = sf_summary_memory(kept->summary);
    sketching->summary_memory += kept->memory;
    return SF_OK;
}

static sf_status add_rows(void *context, const sf_rows *rows, sf_error *error) {
    sf_sketching *sketching = context;
    SF_TRY(sf_grouper_add(&sketching->grouper, rows, error));
    return check_budget(sketching, 0, error);
}

sf_status sf_sketching_start(sf_sketching *sketching, sf_sink *sink, sf_error *error) {
    *sink = (sf_sink){add_rows, sketching, &sketching->grouper.groups};
    sketching->summaries = calloc(sketching->plan->column_count, sizeof *sketching->summaries);
    if (!sketching->summaries)
        return sf_out_of_memory(error);
    return sf_grouper_start(&sketching->grouper, sketching->plan, add_to_group, sketching, error);
}

sf_status sf_sketching_add_empties(sf_sketching *sketching, sf_error *error) {
    const sf_plan *plan = sketching->plan;
    for (const sf_task *task = plan->tasks; task < plan->tasks + plan->task_count && !plan->request->group_by; task++)
        for (size_t i = 0; i < task->feed_count; i++)
            if (!plan->request->per_file || !plan->files->items[task->file].problem)
                SF_TRY(add_rows(sketching, &(sf_rows){.column = task->feeds[i].column, .file = task->file}, error));
    return SF_OK;
}

typedef struct {
    sf_sketching *sketching;
    bool keep;
    sf_result *result;
    size_t memory; /* of its entries */
    sf_buffer key;
    sf_summary *summary; /* of the group at hand */
} exporting;

static sf_status add_binned(void *context, size_t group, const sf_rows *rows, sf_error *error) {
    (void)group;
    exporting *work = context;
    if (!work->summary)
        SF_TRY(new_summary(work->sketching, rows->column, &work->summary, error));
    return sf_summary_add_rows(work->summary, rows, error);
}

/* Leaves the group's whole summary, if it has any rows in this column, in `work->summary`. */
static sf_status complete_group(exporting *work, size_t column, size_t group, sf_error *error) {
    group_summary *kept = summary_at(work->sketching, column, group);
    if (kept && kept->summary && work->keep) {
        SF_TRY(sf_summary_copy(kept->summary, &work->summary, error));
    } else if (kept) {
        work->summary = kept->summary;
        work->sketching->summary_memory -= kept->memory;
        *kept = (group_summary){0};
    }
    sf_bins *bins = &work->sketching->grouper.bins[column];
    SF_TRY(sf_bins_show(bins, group, add_binned, work, error));
    if (!work->keep)
        sf_shelves_discard(&bins->shelves, group);
    return SF_OK;
}

static sf_status export_group(exporting *work, size_t group, sf_error *error) {
    sf_sketching *sketching = work->sketching;
    work->key.length = 0;
    if (work->result->group_by)
        sf_index_put_part(&sketching->grouper.groups, group, &work->key);
    SF_TRY(sf_buffer_status(&work->key, error));
    for (size_t i = 0; i < sketching->plan->column_count; i++) {
        SF_TRY(sf_within(complete_group(work, i, group, error), error, "%s", sketching->plan->columns[i].name));
        sf_summary *summary = work->summary;
        work->summary = NULL;
        if (!summary)
            continue;
        SF_TRY(sf_result_add_entry(work->result, i, (sf_text){(const char *)work->key.bytes, work->key.length}, summary,
                                   error));
        work->memory += sf_entry_memory(work->result->columns[i].entries.last);
    }
    return check_budget(sketching, work->memory, error);
}

/* Groups leave in the order of their keys, which is no order in memory. */
static void expect(const sf_sketching *sketching, size_t group, size_t later) {
    sf_index_expect(&sketching->grouper.groups, group);
    for (size_t i = 0; i < sketching->plan->column_count; i++)
        sf_shelves_expect(&sketching->grouper.bins[i].shelves, group, later);
}

sf_status sf_sketching_export(sf_sketching *sketching, bool keep, sf_result *result, sf_error *error) {
    uint32_t *order = sf_index_sorted(&sketching->grouper.groups);
    exporting work = {.sketching = sketching, .keep = keep, .result = result};
    sf_status status = order ? SF_OK : sf_out_of_memory(error);
    const size_t count = sketching->grouper.groups.count;
    for (size_t i = 0; i < count && status == SF_OK; i++) {
        if (i + 2 * (size_t)LOOK_AHEAD < count)
            expect(sketching, order[i + LOOK_AHEAD], order[i + 2 * (size_t)LOOK_AHEAD]);
        status = export_group(&work, order[i], error);
    }
    sf_summary_destroy(work.summary);
    sf_buffer_free(&work.key);
    free(order);
    return status;
}
