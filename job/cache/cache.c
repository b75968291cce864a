#include "job/cache/cache.h"

#include "io/saved/result_file.h"
#include "job/cache/reports.h"
#include "job/filter/set.h"
#include "job/merge/merger.h"
#include "job/parallel/gather.h"
#include "job/parallel/memory.h"
#include "job/parallel/progress.h"
#include "job/parallel/subteam.h"
#include "job/plan/file_plan.h"
#include "sketches/base/array.h"
#include "sketches/base/numbers.h"
#include "sketches/base/random.h"

enum {
    USUAL_RUN = 16,
    LONGEST_RUN = 64,
    LEAST_SHARED_COST = 10000000, /* in rows: a smaller file is read sooner than all ranks can meet over it */
    MERGED_CELL_BYTES = 32768,    /* about the most that a cell takes in all the results of a rank that merges */
};

/* A file of the plan. */
typedef struct {
    size_t number;
    sf_cache_key key;
    uint64_t cost;
    bool ends_run;
    sf_text plan; /* for sf_get_file_plan */
    int rank;     /* that it is dealt to */
} input;

/* All zero is empty. */
typedef struct {
    input *items;
    size_t count;
    sf_buffer bytes; /* what they borrow from */
} inputs;

typedef struct {
    sf_team *team;
    sf_plan *plan;
    const sf_recipe *recipe;
    sf_plan_scanner *scan;
    void *context;
    sf_job *job;

    sf_request request; /* the plan's, but with its memory settled, since a rank on its own would take the host's */
    int workers;        /* how many ranks may each hold results of their own */
    sf_job own_job;     /* what this rank has scanned on its own */
    sf_buffer problems; /* the bad files that it has found, as sf_inventory_leave_out reads them */
} caching;

static void free_inputs(inputs *list) {
    free(list->items);
    sf_buffer_free(&list->bytes);
    *list = (inputs){0};
}

static sf_cache_path path_of(const caching *work, sf_cache_key key) {
    return sf_cache_path_of(work->request.cache, key, ".sk");
}

static sf_status stopped(sf_error *error) {
    sf_error_set(error, "stopped by a signal; the files that are done are in the cache, and the same command goes on");
    return SF_STOPPED;
}

/* Keys */

static void put_recipe(sf_buffer *facts, const sf_recipe *recipe) {
    sf_put_varint(facts, recipe->hashing.hash);
    sf_put_u64(facts, recipe->hashing.seed);
    for (const sf_spec *spec = recipe->specs; spec < recipe->specs + SF_FAMILY_COUNT; spec++) {
        sf_put_u8(facts, spec->algorithm ? spec->algorithm->id : 0);
        sf_put_f64(facts, spec->error);
        sf_put_varint(facts, spec->items);
        sf_put_bytes(facts, spec->options, sizeof spec->options);
    }
    const sf_edges *edges = &recipe->specs[SF_HISTOGRAM].edges;
    sf_put_varint(facts, edges->bins);
    sf_put_u8(facts, edges->logarithmic);
    sf_put_value(facts, edges->low);
    sf_put_value(facts, edges->high);
}

/* The other files have a say in which columns are read, and as what types. */
static void put_type(sf_buffer *facts, const sf_schema_field *field) {
    sf_put_string(facts, field->name);
    sf_put_u8(facts, (uint8_t)field->type);
    sf_put_u8(facts, sf_meaning_is_float32(&field->meaning));
}

static sf_status find_key(const caching *work, size_t file, const sf_task *tasks, size_t count, sf_cache_key *key,
                          sf_error *error) {
    const sf_plan *plan = work->plan;
    const sf_input_file *found = &plan->inventory->files[file];
    SF_TRY(sf_cache_file_key(plan->clauses, plan->inventory->paths.items[file], &found->stamp, key, error));
    sf_buffer facts = {0};
    sf_put_u64(&facts, found->stamp.fingerprint);
    sf_put_u64(&facts, found->reach);
    put_recipe(&facts, work->recipe);
    for (size_t i = 0; i < plan->schema.key_count; i++)
        put_type(&facts, &plan->schema.keys[i]);
    if (plan->schema.weight.name)
        put_type(&facts, &plan->schema.weight);
    for (const sf_task *task = tasks; task < tasks + count; task++) {
        sf_put_varint(&facts, task->positions); // A file in SWMR mode may grow between its opening and its stamp.
        sf_put_text(&facts, task->columns);
        sf_task_column column;
        size_t number;
        for (sf_cursor in = sf_cursor_on(task->columns); sf_get_task_column(&in, &column);)
            if (sf_records_find(&plan->names, sf_text_of(column.name), &number))
                put_type(&facts, &plan->schema.columns[number].field);
    }
    return sf_cache_key_of(*key, &facts, key, error);
}

/* On rank 0: the files that give columns and are not left out, in order. */
static sf_status list_inputs(const caching *work, inputs *list, sf_error *error) {
    const sf_inventory *inventory = work->plan->inventory;
    if (!inventory->task_count)
        return SF_OK;
    const sf_task *end = inventory->tasks + inventory->task_count;
    size_t run = 0;
    for (const sf_task *first = inventory->tasks, *next; first < end; first = next) {
        uint64_t cost = 0;
        for (next = first; next < end && next->file == first->file; next++)
            cost = sf_add_saturating(cost, next->cost);
        if (inventory->files[first->file].problem)
            continue;
        input *file = SF_APPEND(list->items, list->count);
        if (!file)
            return sf_out_of_memory(error);
        const size_t start = list->bytes.length, count = (size_t)(next - first);
        sf_put_file_plan(&list->bytes, work->plan, first->file, first, count);
        const uint64_t content = sf_mix(inventory->files[first->file].stamp.fingerprint);
        *file = (input){first->file, .cost = cost, .ends_run = ++run == LONGEST_RUN || content % USUAL_RUN == 0,
                        .plan.length = list->bytes.length - start};
        run = file->ends_run ? 0 : run;
        SF_TRY(find_key(work, first->file, first, count, &file->key, error));
    }
    SF_TRY(sf_buffer_status(&list->bytes, error));
    for (size_t i = 0, start = 0; i < list->count; start += list->items[i++].plan.length)
        list->items[i].plan.bytes = (const char *)list->bytes.bytes + start;
    if (list->count)
        list->items[list->count - 1].ends_run = true;
    return SF_OK;
}

static size_t run_length(const input *first) {
    size_t length = 1;
    while (!first[length - 1].ends_run)
        length++;
    return length;
}

/* A run of one file is that file's entry. */
static sf_status find_run_key(const input *first, sf_cache_key *key, sf_error *error) {
    sf_buffer facts = {0};
    for (const input *file = first; !file->ends_run; file++)
        sf_put_bytes(&facts, &file[1].key, sizeof file->key);
    *key = first->key;
    return first->ends_run ? SF_OK : sf_cache_key_of(first->key, &facts, key, error);
}

/* Dealing files out */

enum { EVERY_RANK = -1 };

static void put_dealt(void *state, int rank, sf_buffer *out) {
    const inputs *list = state;
    for (size_t i = 0; i < list->count; i++) {
        const input *file = &list->items[i];
        if (file->rank != rank && file->rank != EVERY_RANK)
            continue;
        sf_put_varint(out, file->number);
        sf_put_bytes(out, &file->key, sizeof file->key);
        sf_put_u8(out, file->ends_run);
        sf_put_u8(out, file->rank == EVERY_RANK);
        sf_put_text(out, file->plan);
    }
}

/* Replaces rank 0's list by the files that are dealt to this rank. `status` is that of making the list. */
static sf_status deal_all(const caching *work, sf_status status, inputs *list, sf_error *error) {
    inputs own = {0};
    status = sf_scatter_all(work->team, status, put_dealt, list, &own.bytes, &work->job->bytes_sent, error);
    free_inputs(list);
    *list = own;
    SF_TRY(status);
    for (sf_cursor in = sf_cursor_on(sf_buffer_text(&own.bytes)); sf_cursor_left(&in);) {
        input *file = SF_APPEND(list->items, list->count);
        if (!file) {
            status = sf_out_of_memory(error);
            break;
        }
        file->number = sf_get_varint(&in);
        file->key.low = sf_get_u64(&in);
        file->key.high = sf_get_u64(&in);
        file->ends_run = sf_get_flag(&in);
        file->rank = sf_get_flag(&in) ? EVERY_RANK : sf_team_rank(work->team);
        file->plan = sf_get_text(&in);
    }
    return sf_agree_all(work->team, status, error);
}

/* Tells rank 0 of the bad files that the ranks have found. */
static sf_status leave_out_all(caching *work, sf_error *error) {
    SF_TRY(sf_collect_all(work->team, SF_OK, &work->problems, error));
    sf_cursor in = sf_cursor_on(sf_buffer_text(&work->problems));
    const bool leads = sf_team_rank(work->team) == 0;
    const sf_status status = leads ? sf_inventory_leave_out(work->plan->inventory, &in, error) : SF_OK;
    work->problems.length = 0;
    return sf_agree_all(work->team, status, error);
}

/* Scanning */

typedef struct {
    caching *work;
    const input *file;
    sf_job *job;
    sf_result result; /* stays empty if the file is left out */
} file_scan;

static sf_status scan_file_all(sf_team *team, void *context, sf_error *error) {
    file_scan *scan = context;
    caching *work = scan->work;
    const bool leads = sf_team_rank(team) == 0;
    sf_file_plan part;
    sf_status status = sf_agree_all(team, sf_get_file_plan(scan->file->plan, work->plan, leads, &part, error), error);
    part.plan.request = &work->request;
    if (status == SF_OK)
        status = work->scan(work->context, team, &part.plan, &scan->result, scan->job, error);
    const char *problem = part.inventory.files ? part.inventory.files->problem : NULL;
    uint64_t is_left_out = problem != NULL;
    sf_max_all(team, &is_left_out, 1);
    if (problem) {
        sf_put_varint(&work->problems, scan->file->number);
        sf_put_string(&work->problems, problem);
    }
    sf_file_plan_free(&part);
    if (is_left_out) {
        sf_result_free(&scan->result);
        return SF_OK;
    }
    scan->job->files_read += status == SF_OK;
    if (status == SF_OK && leads)
        status = sf_result_save_unflushed(&scan->result, path_of(work, scan->file->key).text, error);
    return status == SF_STOPPED ? stopped(error) : sf_agree_all(team, status, error);
}

/* The caller frees the result, also after a failure. */
static sf_status scan_file(caching *work, const input *file, sf_result *result, sf_error *error) {
    const bool is_shared = file->rank == EVERY_RANK;
    file_scan scan = {work, file, is_shared ? work->job : &work->own_job, .result.columns = NULL};
    const sf_status status =
        is_shared ? scan_file_all(work->team, &scan, error) : sf_on_own_rank(work->team, scan_file_all, &scan, error);
    *result = scan.result;
    return status;
}

static int by_falling_cost(const void *a, const void *b) {
    const input *ours = a, *theirs = b;
    if (ours->cost != theirs->cost)
        return ours->cost > theirs->cost ? -1 : 1;
    return (ours->number > theirs->number) - (ours->number < theirs->number);
}

/* On rank 0: keeps the files that need scanning, the largest first, and deals each to the rank that has the least. */
static sf_status choose_scanners(const caching *work, inputs *list, sf_error *error) {
    size_t kept = 0;
    uint64_t total = 0;
    for (size_t first = 0, end; first < list->count; first = end) {
        sf_cache_key key;
        SF_TRY(find_run_key(&list->items[first], &key, error));
        const bool has_run = sf_cache_touch(path_of(work, key).text);
        end = first + run_length(&list->items[first]);
        for (size_t i = first; i < end; i++) {
            if (sf_cache_touch(path_of(work, list->items[i].key).text) || has_run)
                continue;
            total = sf_add_saturating(total, list->items[i].cost);
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
    if (kept)
        qsort(list->items, kept, sizeof *list->items, by_falling_cost);
    uint64_t *loads = calloc((size_t)work->workers, sizeof *loads);
    if (!loads)
        return sf_out_of_memory(error);
    const int ranks = sf_team_size(work->team);
    for (size_t i = 0; i < kept; i++) {
        input *file = &list->items[i];
        const bool is_large = file->cost >= LEAST_SHARED_COST && file->cost > total / (uint64_t)ranks / 2;
        file->rank = is_large || work->workers < ranks ? EVERY_RANK : 0;
        for (int rank = 1; file->rank != EVERY_RANK && rank < work->workers; rank++)
            file->rank = loads[rank] < loads[file->rank] ? rank : file->rank;
        if (file->rank != EVERY_RANK)
            loads[file->rank] += file->cost;
    }
    free(loads);
    return SF_OK;
}

static sf_status scan_dealt_all(caching *work, const inputs *list, sf_error *error) {
    size_t done = 0;
    sf_result result = {0};
    sf_status status = SF_OK;
    for (; done < list->count && list->items[done].rank == EVERY_RANK && status == SF_OK; done++) {
        status = scan_file(work, &list->items[done], &result, error);
        sf_result_free(&result);
    }
    SF_TRY(status);
    uint64_t total = list->count - done;
    sf_sum_all(work->team, &total, 1);
    sf_progress *progress;
    SF_TRY(sf_progress_start_all(work->team, "scanning", "files", 0, total, &progress, error));
    for (; done < list->count; done++) {
        status = scan_file(work, &list->items[done], &result, error);
        sf_result_free(&result);
        if (status != SF_OK || sf_progress_advance(progress, 1, SF_HALT_NONE))
            break;
    }
    sf_progress_finish_all(progress, status == SF_OK ? SF_HALT_NONE : SF_HALT_FAILED);
    return sf_agree_all(work->team, status, error);
}

static sf_status fill_all(caching *work, sf_error *error) {
    inputs list = {0};
    sf_status status = list_inputs(work, &list, error);
    if (status == SF_OK)
        status = choose_scanners(work, &list, error);
    status = deal_all(work, status, &list, error);
    if (status == SF_OK)
        status = scan_dealt_all(work, &list, error);
    free_inputs(&list);
    return status == SF_OK ? leave_out_all(work, error) : status;
}

/* Merging */

/* False if the entry is damaged or has been pruned. */
static bool load(const caching *work, sf_cache_key key, sf_result *result) {
    return sf_result_load(path_of(work, key).text, result, &(sf_error){.message = ""}) == SF_OK;
}

/* An entry's meanings were joined with those of the files that it was first scanned beside. The plan's are what count.
 */
static sf_status add_entry(sf_merger *merger, const input *first, sf_result *entry, sf_error *error) {
    sf_schema *schema = &entry->schema;
    for (size_t i = 0; i < schema->column_count; i++)
        sf_meaning_free(&schema->columns[i].field.meaning);
    for (size_t i = 0; i < schema->key_count; i++)
        sf_meaning_free(&schema->keys[i].meaning);
    sf_meaning_free(&schema->weight.meaning);
    for (size_t i = 0; i < schema->axis_count; i++) {
        sf_meaning_free(&schema->axes[i].field.meaning);
        free(schema->axes[i].coordinates);
        schema->axes[i].coordinates = NULL;
    }
    return sf_merger_add(merger, first->number, entry, false, error);
}

static sf_merger new_merger(void) {
    return (sf_merger){.independent = true, .of_one_scan = true};
}

/* Always from the entries as they were saved, so that the answers do not depend on what had to be made first. */
static sf_status make_run(caching *work, const input *first, sf_cache_key key, sf_result *run, sf_error *error) {
    const size_t length = run_length(first), problems = work->problems.length;
    sf_merger merger = new_merger();
    sf_status status = SF_OK;
    for (const input *file = first; file < first + length && status == SF_OK; file++) {
        sf_result entry, scanned = {0};
        if (!load(work, file->key, &entry)) {
            status = scan_file(work, file, &scanned, error);
            if (status == SF_OK && !load(work, file->key, &entry)) {
                entry = scanned;
                scanned = (sf_result){0};
            }
        }
        if (status == SF_OK && entry.column_count)
            status = add_entry(&merger, file, &entry, error);
        sf_result_free(&entry);
        sf_result_free(&scanned);
    }
    SF_TRY(sf_merger_finish(&merger, status, run, error));
    sf_result saved;
    const bool is_kept = length > 1 && work->problems.length == problems &&
                         sf_result_save_unflushed(run, path_of(work, key).text, &(sf_error){.message = ""}) == SF_OK;
    if (is_kept && load(work, key, &saved)) {
        sf_result_free(run);
        *run = saved;
    }
    return SF_OK;
}

static sf_status merge_dealt_all(caching *work, const inputs *list, sf_result *merged, sf_error *error) {
    uint64_t total = list->count;
    sf_sum_all(work->team, &total, 1);
    sf_progress *progress;
    SF_TRY(sf_progress_start_all(work->team, "merging", "files", 0, total, &progress, error));
    sf_merger merger = new_merger();
    sf_status status = SF_OK;
    for (size_t i = 0; i < list->count; i += run_length(&list->items[i])) {
        const input *first = &list->items[i];
        sf_cache_key key;
        sf_result run = {0};
        status = sf_team_should_stop(work->team) ? stopped(error) : find_run_key(first, &key, error);
        if (status == SF_OK && !load(work, key, &run))
            status = make_run(work, first, key, &run, error);
        if (status == SF_OK && run.column_count)
            status = add_entry(&merger, first, &run, error);
        sf_result_free(&run);
        if (status != SF_OK || sf_progress_advance(progress, run_length(first), SF_HALT_NONE))
            break;
    }
    sf_progress_finish_all(progress, status == SF_OK ? SF_HALT_NONE : SF_HALT_FAILED);
    return sf_merger_finish_all(work->team, &merger, status, merged, work->job, error);
}

static sf_status merge_all(caching *work, sf_result *merged, sf_error *error) {
    inputs list = {0};
    sf_status status = list_inputs(work, &list, error);
    for (size_t i = 0, first = 0; i < list.count; i++) {
        list.items[i].rank = (int)(first * (size_t)work->workers / list.count);
        first = list.items[i].ends_run ? i + 1 : first;
    }
    status = deal_all(work, status, &list, error);
    if (status == SF_OK)
        status = merge_dealt_all(work, &list, merged, error);
    free_inputs(&list);
    return status == SF_OK ? leave_out_all(work, error) : status;
}

/* Moves the groups and their counts under the plan's schema and origins. */
static sf_status finish(const caching *work, sf_result *merged, sf_result *result, sf_error *error) {
    SF_TRY(sf_plan_start_result(work->plan, true, result, error));
    for (size_t i = 0, number; sf_team_rank(work->team) == 0 && i < merged->column_count; i++) {
        sf_result_column *found = &merged->columns[i];
        if (!sf_records_find(&work->plan->names, sf_text_of(found->name), &number))
            return sf_fail(error, "%s has an entry of another scan under this one's name; empty it",
                           work->request.cache);
        sf_result_column *column = &result->columns[number];
        column->unwritten = found->unwritten;
        SF_TRY(sf_doubt_tally_add(&column->doubt, found->doubt, error));
        SF_TRY(sf_page_list_merge(&column->pages, &found->pages, error));
    }
    return SF_OK;
}

static void add_up_jobs_all(const caching *work) {
    const sf_job *own = &work->own_job;
    uint64_t slowest = (uint64_t)(own->scan_seconds * 1e9), sums[] = {own->bytes_read, own->files_read, slowest};
    sf_sum_all(work->team, sums, SF_COUNT_OF(sums));
    sf_max_all(work->team, &slowest, 1);
    sf_job *job = work->job;
    job->bytes_read += sums[0];
    job->files_read += sums[1];
    job->mean_scan_seconds += (double)sums[2] / 1e9 / sf_team_size(work->team);
    job->scan_seconds += (double)slowest / 1e9;
    job->has_cache = true;
    const sf_inventory *inventory = work->plan->inventory;
    for (size_t i = 0; i < inventory->paths.count; i++)
        job->files_cached += !inventory->files[i].problem;
    job->files_cached -= sf_min(job->files_read, job->files_cached);
}

sf_status sf_cache_scan_all(sf_team *team, sf_plan *plan, const sf_recipe *recipe, sf_plan_scanner *scan, void *context,
                            sf_result *result, sf_job *job, sf_error *error) {
    caching work = {team, plan, recipe, scan, context, job, *plan->request, .workers = sf_team_size(team)};
    if (!work.request.memory && sf_schema_is_grouped(&plan->schema))
        work.request.memory = sf_memory_per_rank_all(team) / 2;
    const bool has_many_cells =
        plan->cells > 1 && plan->cells > work.request.memory / MERGED_CELL_BYTES / sf_plan_column_count(plan);
    if (has_many_cells || sf_sets_partial(&plan->clauses->sets))
        work.workers = 1;
    sf_result merged = {0};
    sf_status status = fill_all(&work, error);
    if (status == SF_OK)
        status = merge_all(&work, &merged, error);
    if (status == SF_OK)
        status = sf_agree_all(team, finish(&work, &merged, result, error), error);
    if (status == SF_OK)
        add_up_jobs_all(&work);
    sf_result_free(&merged);
    sf_buffer_free(&work.problems);
    return status;
}
