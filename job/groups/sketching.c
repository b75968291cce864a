#include "job/groups/sketching.h"

#include "sketches/answer/questions.h"

#include "job/groups/heap.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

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

sf_status sf_sketching_check_budget(const sf_sketching *sketching, size_t more, size_t merged, sf_error *error) {
    if (!sf_request_has_groups(sketching->plan->request))
        return SF_OK;
    const size_t bytes = more + sketching->summary_memory + sf_grouper_memory(&sketching->grouper);
    sf_heap_prepare(bytes);
    if (bytes <= sketching->budget)
        return SF_OK;
    return sf_fail(error,
                   "%zu groups have filled the %.4g MB that a rank may use for them; raise --memory, or ask fewer "
                   "questions, with a larger --error or for fewer groups",
                   (size_t)sf_max(sketching->grouper.groups.count, merged), (double)sketching->budget / 1e6);
}

static sf_status new_summary(const sf_sketching *sketching, size_t column, sf_summary **summary, sf_error *error) {
    sf_recipe recipe = *sketching->recipe;
    sf_recipe_fit_column(&recipe, &sketching->plan->columns[column].meaning);
    return sf_summary_from_recipe(&recipe, sketching->plan->columns[column].type, summary, error);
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
    return sf_sketching_check_budget(sketching, 0, 0, error);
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
    const sf_sketching *sketching;
    sf_summary *summary;
} completing;

static sf_status add_binned(void *context, size_t group, const sf_rows *rows, sf_error *error) {
    (void)group;
    completing *work = context;
    if (!work->summary)
        SF_TRY(new_summary(work->sketching, rows->column, &work->summary, error));
    return sf_summary_add_rows(work->summary, rows, error);
}

sf_status sf_sketching_complete(sf_sketching *sketching, size_t column, size_t group, bool keep, sf_summary **summary,
                                sf_error *error) {
    completing work = {sketching, NULL};
    group_summary *kept = summary_at(sketching, column, group);
    if (kept && kept->summary && keep) {
        SF_TRY(sf_summary_copy(kept->summary, &work.summary, error));
    } else if (kept) {
        work.summary = kept->summary;
        sketching->summary_memory -= kept->memory;
        *kept = (group_summary){0};
    }
    sf_bins *bins = &sketching->grouper.bins[column];
    const sf_status status = sf_bins_show(bins, group, add_binned, &work, error);
    if (status != SF_OK) {
        sf_summary_destroy(work.summary);
        return status;
    }
    if (!keep)
        sf_shelves_discard(&bins->shelves, group);
    *summary = work.summary;
    return SF_OK;
}
