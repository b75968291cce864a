#include "job/plan/plan.h"

#include "io/paths.h"
#include "io/stamp.h"
#include "job/cache/reports.h"
#include "job/filter/set.h"
#include "job/parallel/gather.h"
#include "job/parallel/progress.h"
#include "job/parallel/reduce.h"
#include "job/plan/inspect.h"
#include "job/plan/survey.h"
#include "sketches/base/numbers.h"
#include "sketches/base/random.h"

#include <stdlib.h>

/* Files are inspected in rounds, so that a rank never passes on more than one round's reports. */
enum { FILES_IN_ROUND = 16384, FILES_FOR_RANK = 16 };

void sf_request_free(sf_request *request) {
    sf_strings *lists[] = {&request->inputs,    &request->lists, &request->with,   &request->source.missing,
                           &request->selectors, &request->keys,  &request->lets,   &request->where,
                           &request->groups,    &request->over,  &request->carried};
    for (size_t i = 0; i < SF_COUNT_OF(lists); i++)
        sf_strings_free(lists[i]);
}

void sf_plan_free(sf_plan *plan) {
    if (!plan)
        return;
    sf_clauses *clauses = plan->clauses;
    sf_expressions *lists[] = {&clauses->lets, &clauses->where, &clauses->keys, &clauses->weight};
    for (size_t i = 0; i < SF_COUNT_OF(lists); i++)
        sf_expressions_free(lists[i]);
    for (size_t i = 0; clauses->with && i < plan->request->with.count; i++)
        sf_lookup_close(&clauses->with[i]);
    free(clauses->with);
    sf_sets_free(&clauses->sets);
    sf_strings_free(&clauses->over);
    sf_strings_free(&clauses->relative_names);
    sf_inventory_free(plan->inventory);
    sf_schema_free(&plan->schema);
    sf_records_free(&plan->names);
    free(plan->columns);
    free(plan);
}

/* The request */

static sf_status parse_each(sf_expressions *list, const char *option, const sf_strings *texts, sf_expression_form form,
                            sf_error *error) {
    for (size_t i = 0; i < texts->count; i++)
        SF_TRY(sf_expressions_parse(list, option, texts->items[i], form, error));
    return SF_OK;
}

static sf_status parse_axes(const sf_strings *lists, sf_strings *axes, sf_error *error) {
    sf_strings typed = {0};
    sf_status status = SF_OK;
    for (size_t i = 0; i < lists->count && status == SF_OK; i++)
        status = sf_strings_split(&typed, lists->items[i], error);
    for (size_t i = 0; i < typed.count && status == SF_OK; i++) {
        char *name = sf_unescape(typed.items[i] + strspn(typed.items[i], " "));
        for (size_t length = strlen(name); length && name[length - 1] == ' ';)
            name[--length] = '\0';
        if (!*name)
            status = sf_misuse(error, "--over takes the names or numbers of axes, as in --over time or --over 0,1");
        else if (!sf_strings_contain(axes, name))
            status = sf_strings_add(axes, name, error);
    }
    sf_strings_free(&typed);
    sf_strings_sort(axes);
    return status;
}

static sf_status parse_clauses(sf_clauses *clauses, sf_strings *set_paths, sf_error *error) {
    const sf_request *request = clauses->request;
    SF_TRY(parse_each(&clauses->lets, "--let", &request->lets, SF_DEFINITION, error));
    SF_TRY(parse_each(&clauses->where, "--where", &request->where, SF_ONE_EXPRESSION, error));
    SF_TRY(parse_each(&clauses->keys, "--group-by", &request->groups, SF_EXPRESSION_LIST, error));
    if (request->weight)
        SF_TRY(sf_expressions_parse(&clauses->weight, "--weight", request->weight, SF_ONE_EXPRESSION, error));
    SF_TRY(parse_axes(&request->over, &clauses->over, error));
    const sf_expressions *lists[] = {&clauses->lets, &clauses->where, &clauses->keys, &clauses->weight};
    for (size_t i = 0; i < SF_COUNT_OF(lists); i++)
        SF_TRY(sf_expressions_list_sets(lists[i], set_paths, error));
    if (!(clauses->with = calloc(request->with.count + 1, sizeof *clauses->with)))
        return sf_out_of_memory(error);
    for (size_t i = 0; i < request->with.count; i++) {
        sf_lookup *file = &clauses->with[i];
        file->path = request->with.items[i];
        SF_TRY(sf_within(sf_source_open(file->path, &request->source, &file->source, error), error, "%s", file->path));
    }
    return SF_OK;
}

/* The inspection */

static sf_status encode_reports(void *state, sf_buffer *out, sf_error *error) {
    sf_inventory *inventory = state;
    sf_put_text(out, sf_buffer_text(&inventory->reports));
    for (size_t i = 0; i < inventory->shared.count; i++)
        sf_put_text(out, sf_records_at(&inventory->shared, i));
    sf_buffer_free(&inventory->reports);
    sf_records_free(&inventory->shared);
    return sf_buffer_status(out, error);
}

static sf_status absorb_reports(void *state, sf_cursor *in, sf_error *error) {
    sf_inventory *inventory = state;
    const sf_text reports = sf_get_text(in);
    sf_put_bytes(&inventory->reports, reports.bytes, reports.length);
    while (sf_cursor_left(in))
        if (!sf_records_intern(&inventory->shared, sf_get_text(in), &(size_t){0}))
            return sf_out_of_memory(error);
    return sf_buffer_status(&inventory->reports, error);
}

typedef struct {
    const sf_strings *paths;
    sf_range files;
    size_t ranks;
} round_of_files;

static void put_paths(void *state, int rank, sf_buffer *out) {
    const round_of_files *round = state;
    for (size_t file = round->files.first + (size_t)rank; file < round->files.end; file += round->ranks) {
        sf_put_varint(out, file);
        sf_put_name(out, round->paths->items[file]);
    }
}

static sf_status inspect_round_all(sf_team *team, sf_plan *plan, sf_range files, uint64_t total, sf_error *error) {
    sf_inventory *inventory = plan->inventory;
    sf_buffer paths = {0}, report = {0};
    sf_progress *progress;
    round_of_files round = {&inventory->paths, files, (size_t)sf_team_size(team)};
    sf_status status = sf_scatter_all(team, SF_OK, put_paths, &round, &paths, &plan->bytes_sent, error);
    if (status == SF_OK)
        status = sf_progress_start_all(team, "inspecting", "files", files.first, total, &progress, error);
    if (status != SF_OK) {
        sf_buffer_free(&paths);
        return status;
    }
    for (sf_cursor in = sf_cursor_on(sf_buffer_text(&paths)); sf_cursor_left(&in);) {
        const size_t file = sf_get_varint(&in);
        report.length = 0;
        const char *path = sf_get_name(&in);
        status = plan->request->cache ? sf_cache_inspect(plan->clauses, path, &report, &inventory->shared, error)
                                      : sf_inspect(plan->clauses, path, &report, &inventory->shared, error);
        sf_put_varint(&inventory->reports, file);
        sf_put_text(&inventory->reports, sf_buffer_text(&report));
        if (status == SF_OK)
            status = sf_buffer_status(&inventory->reports, error);
        // In the last round, a stop waits for the scan, which can save a checkpoint.
        if (status != SF_OK ||
            sf_progress_advance(progress, 1,
                                sf_team_should_stop(team) && files.end < total ? SF_HALT_TO_STOP : SF_HALT_NONE))
            break;
    }
    sf_buffer_free(&paths);
    sf_buffer_free(&report);
    const sf_halt halt = sf_progress_finish_all(progress, status == SF_OK ? SF_HALT_NONE : SF_HALT_FAILED);
    if (halt == SF_HALT_FAILED)
        return sf_agree_all(team, status, error);
    if (halt == SF_HALT_TO_STOP)
        return sf_error_set(error, "stopped by a signal, before any row was read"), SF_STOPPED;
    sf_traffic traffic;
    SF_TRY(sf_reduce_all(team, &(sf_foldable){.state = inventory, .encode = encode_reports, .absorb = absorb_reports},
                         &traffic, error));
    plan->bytes_sent += traffic.bytes_sent;
    return SF_OK;
}

/* What every rank gets */

static sf_status index_columns(sf_plan *plan, sf_error *error) {
    plan->columns = calloc(plan->schema.column_count + 1, sizeof *plan->columns);
    for (size_t i = 0; i < plan->schema.column_count; i++)
        if (!sf_records_intern(&plan->names, sf_text_of(sf_plan_column_name(plan, i)), &(size_t){0}))
            return sf_out_of_memory(error);
    return plan->columns ? SF_OK : sf_out_of_memory(error);
}

static sf_status add_up_tasks(sf_plan *plan, sf_error *error) {
    const sf_inventory *inventory = plan->inventory;
    plan->task_count = inventory->task_count;
    for (const sf_task *task = inventory->tasks; task < inventory->tasks + inventory->task_count; task++) {
        plan->cost = sf_add_saturating(plan->cost, task->cost);
        plan->cells = sf_max(plan->cells, task->cells);
        plan->cuts.grain = sf_max(plan->cuts.grain, task->cuts.grain);
        plan->cuts.step = sf_max(plan->cuts.step, task->cuts.step);
        sf_task_column own;
        size_t number;
        for (sf_cursor in = sf_cursor_on(task->columns); sf_get_task_column(&in, &own);) {
            if (!sf_records_find(&plan->names, sf_text_of(own.name), &number))
                continue;
            plan->columns[number].parts = own.part_count;
            if (__builtin_add_overflow(plan->columns[number].rows, own.rows, &plan->columns[number].rows))
                return sf_fail(error, "%s: %s has more than 2^64 - 1 rows in all", inventory->paths.items[task->file],
                               own.name);
        }
    }
    return SF_OK;
}

sf_status sf_plan_add_up(sf_plan *plan, sf_error *error) {
    SF_TRY(index_columns(plan, error));
    SF_TRY(add_up_tasks(plan, error));
    plan->block = (sf_range){0, plan->cells};
    return SF_OK;
}

/* Either the names that call for a second inspection, or none and then the plan. */
static sf_status put_plan(sf_plan *plan, sf_buffer *out, sf_error *error) {
    sf_strings relative = {0};
    const sf_status status =
        plan->clauses->relative_names.count ? SF_OK : sf_inventory_relative_names(plan->inventory, &relative, error);
    const bool is_final = !relative.count;
    sf_put_strings(out, &relative);
    sf_strings_free(&relative);
    if (status != SF_OK || !is_final)
        return status;
    SF_TRY(sf_inventory_read(plan->inventory, plan->request, &plan->schema, error));
    SF_TRY(sf_plan_add_up(plan, error));
    sf_put_schema(out, &plan->schema);
    sf_put_bytes(out, plan->columns, plan->schema.column_count * sizeof *plan->columns);
    const uint64_t numbers[] = {plan->task_count, plan->cost, plan->cells, plan->cuts.grain, plan->cuts.step};
    sf_put_bytes(out, numbers, sizeof numbers);
    return SF_OK;
}

static sf_status get_plan(sf_plan *plan, sf_cursor *in, sf_error *error) {
    SF_TRY(sf_get_schema(in, &plan->schema, error));
    SF_TRY(index_columns(plan, error));
    const size_t bytes = plan->schema.column_count * sizeof *plan->columns;
    memcpy(plan->columns, sf_get_bytes(in, bytes), bytes);
    uint64_t *numbers[] = {&plan->task_count, &plan->cost, &plan->cells, &plan->cuts.grain, &plan->cuts.step};
    for (size_t i = 0; i < SF_COUNT_OF(numbers); i++)
        *numbers[i] = sf_get_u64(in);
    return SF_OK;
}

static sf_status share_plan_all(sf_team *team, sf_plan *plan, sf_error *error) {
    const bool leads = sf_team_rank(team) == 0;
    sf_buffer bytes = {0};
    sf_status status = sf_share_all(team, leads ? put_plan(plan, &bytes, error) : SF_OK, &bytes, error);
    if (status == SF_OK) {
        plan->bytes_sent += bytes.length * (size_t)(sf_team_size(team) - 1);
        sf_cursor in = sf_cursor_on(sf_buffer_text(&bytes));
        sf_get_strings(&in, &plan->clauses->relative_names);
        status = sf_cursor_left(&in) && !leads ? get_plan(plan, &in, error) : sf_cursor_status(&in, error);
        status = sf_agree_all(team, status, error);
    }
    sf_buffer_free(&bytes);
    return status;
}

static sf_status make_all(sf_team *team, sf_plan *plan, sf_error *error) {
    const sf_request *request = plan->request;
    sf_inventory *inventory = plan->inventory;
    sf_strings set_paths = {0};
    sf_status status = parse_clauses(plan->clauses, &set_paths, error);
    if (status == SF_OK && sf_team_rank(team) == 0)
        status = sf_paths_expand(&request->inputs, &request->lists, &inventory->paths, error);
    status = sf_agree_all(team, status, error);
    if (status == SF_OK && set_paths.count)
        status = sf_sets_load_all(team, &set_paths, request, &plan->clauses->sets, error);
    sf_strings_free(&set_paths);
    SF_TRY(status);

    if (request->cache)
        SF_TRY(sf_cache_start_all(team, plan->clauses, error));
    SF_TRY(sf_survey_csv_all(team, plan->clauses, &inventory->paths, error));
    uint64_t files = inventory->paths.count;
    sf_max_all(team, &files, 1);
    const uint64_t round = sf_max(FILES_IN_ROUND, FILES_FOR_RANK * (uint64_t)sf_team_size(team));
    while (!plan->columns) {
        sf_buffer_free(&inventory->reports);
        sf_records_free(&inventory->shared);
        for (uint64_t first = 0; first < files; first += round)
            SF_TRY(inspect_round_all(team, plan, (sf_range){first, sf_min(first + round, files)}, files, error));
        SF_TRY(share_plan_all(team, plan, error));
    }
    plan->block = (sf_range){0, plan->cells};
    return SF_OK;
}

sf_status sf_plan_all(sf_team *team, const sf_request *request, sf_plan **made, sf_error *error) {
    struct {
        sf_plan plan;
        sf_clauses clauses;
        sf_inventory inventory;
    } *whole = calloc(1, sizeof *whole);
    sf_status status = sf_agree_all(team, whole ? SF_OK : sf_out_of_memory(error), error);
    *made = whole ? &whole->plan : NULL;
    if (whole) {
        whole->plan = (sf_plan){request, &whole->clauses, .inventory = &whole->inventory};
        whole->clauses.request = request;
    }
    if (whole && status == SF_OK)
        status = make_all(team, *made, error);
    if (status != SF_OK) {
        sf_plan_free(*made);
        *made = NULL;
    }
    return status;
}

sf_status sf_plan_list_files(const sf_plan *plan, sf_strings *paths, sf_error *error) {
    const sf_strings *lists[] = {sf_plan_paths(plan), &plan->request->lists, &plan->request->with};
    for (size_t i = 0; i < SF_COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            SF_TRY(sf_strings_add(paths, lists[i]->items[j], error));
    for (size_t i = 0; i < plan->clauses->sets.count; i++)
        SF_TRY(sf_strings_add(paths, plan->clauses->sets.items[i].path, error));
    return SF_OK;
}

/* The result */

/* A condition may name a column of --with, and then means something else beside other such files. */
static sf_status hash_with_files(const sf_plan *plan, uint64_t *hash, sf_error *error) {
    for (size_t i = 0; plan->schema.where.count && i < plan->request->with.count; i++) {
        sf_file_stamp stamp;
        SF_TRY(sf_file_stamp_of(plan->request->with.items[i], &stamp, error));
        free(stamp.path);
        *hash = sf_mix(sf_mix(*hash ^ stamp.fingerprint) ^ (uint64_t)stamp.modified) | 1;
    }
    return SF_OK;
}

static sf_status add_origins(const sf_plan *plan, const sf_task *task, uint64_t with, sf_result *result,
                             sf_error *error) {
    const sf_input_file *file = &plan->inventory->files[task->file];
    sf_task_column column;
    size_t number;
    for (sf_cursor in = sf_cursor_on(task->columns); !file->problem && sf_get_task_column(&in, &column);) {
        if (!sf_records_find(&plan->names, sf_text_of(column.name), &number))
            continue;
        const char *selector = column.part_count > 1 ? column.name : sf_get_name(&column.parts) + 1;
        SF_TRY(sf_result_add_origin(result, number, &file->stamp, selector, with, error));
    }
    return SF_OK;
}

sf_status sf_plan_start_result(const sf_plan *plan, bool origins, sf_result *result, sf_error *error) {
    const sf_inventory *inventory = plan->inventory;
    SF_TRY(sf_schema_copy(&plan->schema, &result->schema, error));
    SF_TRY(sf_result_follow_schema(result, error));
    if (!origins)
        return SF_OK;
    for (size_t i = 0; i < inventory->paths.count; i++) {
        const sf_input_file *file = &inventory->files[i];
        if (!file->problem) { // Also one that gives no column, so that the others are seen to cover only some files.
            SF_TRY(sf_catalog_add_file(&result->catalog, &file->stamp, error));
            continue;
        }
        SF_TRY(sf_strings_add(&result->skipped_files, inventory->paths.items[i], error));
        SF_TRY(sf_strings_add(&result->skipped_files, file->problem, error));
    }
    uint64_t with = 0;
    SF_TRY(inventory->task_count ? hash_with_files(plan, &with, error) : SF_OK);
    for (size_t i = 0; i < inventory->task_count; i++)
        SF_TRY(add_origins(plan, &inventory->tasks[i], with, result, error));
    for (size_t i = 0; i < inventory->skipped_columns.count; i++)
        SF_TRY(sf_strings_add(&result->skipped_columns, inventory->skipped_columns.items[i], error));
    return SF_OK;
}
