#include "job/plan/inspect.h"

#include "io/paths.h"
#include "io/saved/result_file.h"
#include "job/parallel/gather.h"
#include "job/parallel/progress.h"

#include <stdlib.h>

void sf_request_free(sf_request *request) {
    sf_strings *lists[] = {&request->inputs, &request->lists, &request->source.missing, &request->selectors,
                           &request->keys,   &request->where, &request->with,           &request->lets,
                           &request->groups, &request->over,  &request->carried};
    for (size_t i = 0; i < SF_COUNT_OF(lists); i++)
        sf_strings_free(lists[i]);
}

void sf_plan_free(sf_plan *plan) {
    if (!plan)
        return;
    for (size_t i = 0; plan->conditions && i < plan->request->where.count; i++)
        sf_condition_free(&plan->conditions[i]);
    for (size_t i = 0; plan->files && plan->files->items && i < plan->paths.count; i++)
        free(plan->files->items[i].problem);
    for (size_t i = 0; i < plan->column_count; i++)
        sf_meaning_free(&plan->columns[i].meaning);
    for (size_t i = 0; i < plan->task_count; i++) {
        free(plan->tasks[i].fields);
        free(plan->tasks[i].feeds);
    }
    free(plan->files ? plan->files->items : NULL);
    free(plan->files);
    free(plan->conditions);
    free(plan->columns);
    free(plan->tasks);
    sf_strings_free(&plan->paths);
    sf_strings_free(&plan->skipped_columns);
    sf_buffer_free(&plan->findings);
    free(plan);
}

static sf_status start(const sf_request *request, sf_plan **started, sf_error *error) {
    sf_plan *plan = *started = calloc(1, sizeof *plan);
    if (!plan)
        return sf_out_of_memory(error);
    plan->request = request;
    plan->files = calloc(1, sizeof *plan->files);
    plan->conditions = calloc(request->where.count + 1, sizeof *plan->conditions);
    return plan->files && plan->conditions ? SF_OK : sf_out_of_memory(error);
}

/* One rank lists the folders, so that all see the same files. */
static sf_status find_paths_all(sf_team *team, sf_plan *plan, sf_error *error) {
    sf_status status = SF_OK;
    if (sf_team_rank(team) == 0)
        status = sf_paths_expand(&plan->request->inputs, &plan->request->lists, &plan->paths, error);
    return sf_share_strings_all(team, status, &plan->paths, error);
}

static sf_status load_filter_all(sf_team *team, sf_condition *condition, const char *typed, sf_error *error) {
    sf_status status = sf_condition_load_all(team, condition, error);
    if (status != SF_OK && !sf_result_file_is(condition->operand))
        sf_error_set(error,
                     "--where '%s' needs a saved filter after 'in', and there is none at %s; 'sketchfold filter build' "
                     "makes one",
                     typed, condition->operand);
    return status;
}

static sf_status inspect_all(sf_team *team, sf_plan *plan, sf_error *error) {
    sf_progress *progress;
    SF_TRY(sf_progress_start_all(team, "inspecting", "files", 0, plan->paths.count, &progress, error));
    sf_buffer finding = {0};
    sf_status status = SF_OK;
    const sf_strings paths = plan->paths;
    for (size_t file = (size_t)sf_team_rank(team); paths.items && file < paths.count;
         file += (size_t)sf_team_size(team)) {
        finding.length = 0;
        status = sf_inspect(plan, paths.items[file], &finding, error);
        sf_put_varint(&plan->findings, file);
        sf_put_text(&plan->findings, sf_buffer_text(&finding));
        if (status != SF_OK || sf_progress_advance(progress, 1, SF_HALT_NONE))
            break;
    }
    sf_buffer_free(&finding);
    sf_progress_finish_all(progress, status == SF_OK ? SF_HALT_NONE : SF_HALT_FAILED);
    return sf_gather_all(team, status, &plan->findings, error);
}

static sf_status make_all(sf_team *team, const sf_request *request, sf_plan **plan, sf_error *error) {
    const sf_status started = start(request, plan, error), agreed = sf_agree_all(team, started, error);
    if (started != SF_OK || agreed != SF_OK)
        return agreed;
    for (size_t i = 0; i < request->where.count; i++)
        SF_TRY(sf_condition_parse_all(team, request->where.items[i], &(*plan)->conditions[i], error));
    for (size_t i = 0; i < request->where.count; i++)
        SF_TRY(load_filter_all(team, &(*plan)->conditions[i], request->where.items[i], error));
    SF_TRY(find_paths_all(team, *plan, error));
    SF_TRY(inspect_all(team, *plan, error));
    return sf_agree_all(team, sf_plan_read_findings(*plan, error), error);
}

sf_status sf_plan_all(sf_team *team, const sf_request *request, sf_plan **plan, sf_error *error) {
    sf_status status = make_all(team, request, plan, error);
    if (status != SF_OK) {
        sf_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

sf_status sf_plan_check_files_left(const sf_plan *plan, sf_error *error) {
    for (size_t file = 0; file < plan->paths.count; file++)
        if (!plan->files->items[file].problem)
            return SF_OK;
    return sf_fail(error, "no input can be read; %s: %s", plan->paths.items[0], plan->files->items[0].problem);
}

const char *sf_steering_typed(const sf_plan *plan, size_t index) {
    const sf_request *request = plan->request;
    if (index < request->where.count)
        return plan->conditions[index].column;
    return index == request->where.count && request->group_by ? request->group_by : request->weight;
}

size_t sf_plan_column_count(const sf_plan *plan) {
    return plan->column_count;
}

const char *sf_plan_column_name(const sf_plan *plan, size_t column) {
    return plan->columns[column].name;
}

sf_type sf_plan_column_type(const sf_plan *plan, size_t column) {
    return plan->columns[column].type;
}

const sf_meaning *sf_plan_column_meaning(const sf_plan *plan, size_t column) {
    return &plan->columns[column].meaning;
}

size_t sf_plan_column_parts(const sf_plan *plan, size_t column) {
    return plan->columns[column].parts;
}

const sf_strings *sf_plan_paths(const sf_plan *plan) {
    return &plan->paths;
}
