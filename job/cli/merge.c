#include "io/paths.h"
#include "io/saved/result_file.h"
#include "io/write/report.h"
#include "job/cli/commands.h"
#include "job/cli/saved_columns.h"
#include "job/merge/overlap.h"
#include "job/parallel/gather.h"
#include "job/parallel/progress.h"
#include "job/scan/job.h"
#include "sketchfold/filter.h"

#include <math.h>
#include <stdlib.h>

static const char about[] =
    "Combine saved sketches into one, as if their data had been scanned together. Under mpirun, the files are "
    "spread over the ranks.\v"
    "Examples:\n"
    "  sketchfold merge monday.sk tuesday.sk -o week.sk\n"
    "  sketchfold merge total.sk today.sk -o total.sk\n"
    "  mpirun -n 8 sketchfold merge 'days/*.sk' -o year.sk";

enum { FILES_FROM = SF_LONG_OPTION, AS };

typedef struct {
    const char *output, *name;
    sf_strings lists, columns, paths;
} merge_call;

/* The merger of some of the files. */
typedef struct {
    const sf_strings *paths;
    size_t first, count;
    uint64_t bytes; /* read by this rank */
    sf_result result;
} pile;

static sf_status take(void *state, int key, const char *argument, sf_error *error) {
    merge_call *merge = state;
    if (key == 'c' || key == FILES_FROM)
        return sf_strings_add(key == 'c' ? &merge->columns : &merge->lists, argument, error);
    *(key == 'o' ? &merge->output : &merge->name) = argument;
    return SF_OK;
}

static sf_status parse(sf_call *call, merge_call *merge, sf_error *error) {
    static const struct argp_option list[] = {
        {"output", 'o', "OUT.sk", 0, "Where to save the result; it may be one of the inputs", 0},
        {"files-from", FILES_FROM, "LIST", 0, "Read more inputs from a file, one path a line", 0},
        {"column", 'c', "COLUMN", 0, "Keep only this column, or the matches of a pattern", 0},
        {"as", AS, "NAME", 0, "Pool files of one column each, whatever they call it, under this name", 0},
        {0}};
    const sf_option_group groups[] = {{"Files and columns:", list, take, merge}, sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "SAVED.sk... -o OUT.sk", about, groups, SF_COUNT_OF(groups), error));
    if (!call->operands.count && !merge->lists.count)
        return sf_misuse(error, "name the saved sketches to merge; '%s --help' has examples", call->argv[0]);
    return merge->output ? SF_OK : sf_misuse(error, "say where to save the merged sketch, with -o OUT.sk");
}

static sf_status find_paths(const sf_call *call, merge_call *merge, sf_error *error) {
    SF_TRY(sf_paths_expand(&call->operands, &merge->lists, &merge->paths, error));
    return sf_result_check_output(merge->output, &merge->lists, error);
}

static sf_status find_paths_all(const sf_call *call, merge_call *merge, sf_error *error) {
    sf_status status = sf_call_leads(call) ? find_paths(call, merge, error) : SF_OK;
    return sf_share_strings_all(call->team, status, &merge->paths, error);
}

static sf_status shape(const merge_call *merge, sf_result *result, sf_error *error) {
    SF_TRY(sf_keep_chosen_columns(result, &merge->columns, error));
    if (!merge->name)
        return SF_OK;
    if (result->column_count != 1)
        return sf_fail(error, "--as needs one column, and there are %zu; choose it with -c", result->column_count);
    char *name = strdup(merge->name);
    if (!name)
        return sf_out_of_memory(error);
    free(result->schema.columns->field.name);
    result->schema.columns->field.name = name;
    result->schema.columns->nameless = false;
    return sf_result_follow_schema(result, error);
}

/* A sketch that came from no file, such as a simulation's, is its own input. */
static sf_status fill_origins(sf_result *result, const sf_file_stamp *own_file, sf_error *error) {
    for (size_t i = 0; i < result->column_count; i++)
        if (!result->columns[i].origins.count)
            SF_TRY(sf_result_add_origin(result, i, own_file, result->columns[i].name, error));
    return SF_OK;
}

static sf_status load(const merge_call *merge, size_t index, pile *loaded, sf_error *error) {
    const char *path = merge->paths.items[index];
    *loaded = (pile){.paths = &merge->paths, .first = index, .count = 1};
    SF_TRY(sf_result_load(path, &loaded->result, error));
    sf_file_stamp stamp;
    SF_TRY(sf_file_stamp_of(path, &stamp, error));
    loaded->bytes = stamp.size;
    sf_status status = fill_origins(&loaded->result, &stamp, error);
    free(stamp.path);
    SF_TRY(status);
    return sf_within(shape(merge, &loaded->result, error), error, "%s", path);
}

/* Two lone columns of different names are more likely one column than two. */
static sf_status check_names(const sf_schema *ours, const sf_schema *theirs, sf_error *error) {
    if (ours->column_count != 1 || theirs->column_count != 1 || ours->columns->nameless || theirs->columns->nameless ||
        strcmp(ours->columns->field.name, theirs->columns->field.name) == 0)
        return SF_OK;
    return sf_fail(error, "one holds the column '%s' and the other '%s'; to pool them, add --as NAME",
                   ours->columns->field.name, theirs->columns->field.name);
}

/* Frees `other`. */
static sf_status pile_up(pile *ours, pile *other, sf_error *error) {
    sf_status status = check_names(&ours->result.schema, &other->result.schema, error);
    if (status == SF_OK)
        status = sf_check_no_overlap(&ours->result, &other->result, error);
    if (status == SF_OK)
        status = sf_result_merge(&ours->result, &other->result, error);
    if (status != SF_OK)
        sf_error_prefix(error, "cannot merge %s%s with %s%s", ours->paths->items[ours->first],
                        ours->count > 1 ? " and others" : "", ours->paths->items[other->first],
                        other->count > 1 ? " and others" : "");
    ours->first = ours->count ? ours->first : other->first;
    ours->count += other->count;
    ours->bytes += other->bytes;
    sf_result_free(&other->result);
    return status;
}

static size_t entries_in(const pile *some) {
    size_t entries = 0;
    for (size_t i = 0; i < some->result.column_count; i++)
        entries += some->result.columns[i].pages.groups;
    return entries;
}

/* A merge walks the groups of both sides. So a pile waits while it has over twice the groups of the next, and files
 * that each bring new groups do not take quadratic time. */
static sf_status stack_file(const merge_call *merge, size_t index, pile *stack, size_t *depth, sf_error *error) {
    pile *top = &stack[*depth];
    sf_status status = load(merge, index, top, error);
    for (; status == SF_OK && top > stack && entries_in(top - 1) <= 2 * entries_in(top); top--)
        status = pile_up(top - 1, top, error);
    *depth = (size_t)(top - stack) + 1;
    return status;
}

static sf_status merge_share(const merge_call *merge, size_t first, size_t end, sf_progress *progress, pile *merged,
                             sf_error *error) {
    pile stack[sizeof(size_t) * 8 + 2];
    size_t depth = 0;
    sf_status status = SF_OK;
    for (size_t i = first; i < end && status == SF_OK; i++) {
        status = stack_file(merge, i, stack, &depth, error);
        if (sf_progress_advance(progress, 1, SF_HALT_NONE))
            break;
    }
    for (; depth; depth--) {
        if (status == SF_OK)
            status = pile_up(depth > 1 ? &stack[depth - 2] : merged, &stack[depth - 1], error);
        sf_result_free(&stack[depth - 1].result);
    }
    return status;
}

static sf_status encode_pile(void *state, sf_buffer *out, sf_error *error) {
    pile *ours = state;
    sf_put_varint(out, ours->first);
    sf_put_varint(out, ours->count);
    return sf_result_encode(&ours->result, out, error);
}

static sf_status absorb_pile(void *state, sf_cursor *in, sf_error *error) {
    pile other = {.first = sf_get_varint(in)};
    other.count = sf_get_varint(in);
    sf_status status = sf_result_decode(in, &other.result, error);
    if (status == SF_OK)
        status = pile_up(state, &other, error);
    sf_result_free(&other.result);
    return status;
}

static sf_status report(const sf_call *call, const merge_call *merge, const pile *merged, const sf_job *job,
                        sf_error *error) {
    const sf_result *result = &merged->result;
    sf_summary *first = sf_result_model(result, 0);
    const sf_field fields[] = {
        {"saved", sf_cell_text(merge->output)},
        {"sketch_files", sf_cell_count(merged->count)},
        {"data_files", sf_cell_count(result->catalog.files.count)},
        {"columns", sf_cell_count(result->column_count)},
        {"groups", result->schema.key_count && result->column_count ? sf_cell_count(result->columns->pages.groups)
                                                                    : sf_cell_null()},
        {"fpr", sf_cell_share(first ? sf_summary_false_positive_rate(first) : NAN)},
    };
    return sf_report_noted_record(stdout, call->format, fields, SF_COUNT_OF(fields), result, job, error);
}

static sf_status merge_all(const sf_call *call, const merge_call *merge, pile *merged, sf_error *error) {
    sf_team *team = call->team;
    size_t count = merge->paths.count, rank = (size_t)sf_team_rank(team), ranks = (size_t)sf_team_size(team);
    size_t first = count * rank / ranks, end = count * (rank + 1) / ranks;
    sf_progress *progress;
    SF_TRY(sf_progress_start_all(team, "merging", "files", 0, count, &progress, error));
    sf_status status = merge_share(merge, first, end, progress, merged, error);
    sf_progress_finish_all(progress, status == SF_OK ? SF_HALT_NONE : SF_HALT_FAILED);
    SF_TRY(sf_agree_all(team, status, error));

    sf_job job = {.bytes_read = merged->bytes};
    sf_sum_all(team, &job.bytes_read, 1);
    SF_TRY(sf_job_reduce_all(team, &(sf_foldable){.state = merged, .encode = encode_pile, .absorb = absorb_pile}, &job,
                             error));
    status = sf_call_leads(call) ? sf_result_save(&merged->result, merge->output, error) : SF_OK;
    SF_TRY(sf_agree_all(team, status, error));
    sf_job_finish_all(team, &job);
    return sf_agree_all(team, sf_call_leads(call) ? report(call, merge, merged, &job, error) : SF_OK, error);
}

sf_status sf_command_merge(sf_call *call, sf_error *error) {
    merge_call merge = {0};
    pile merged = {.paths = &merge.paths};
    sf_status status = parse(call, &merge, error);
    if (status == SF_OK)
        status = find_paths_all(call, &merge, error);
    if (status == SF_OK)
        status = merge_all(call, &merge, &merged, error);
    sf_result_free(&merged.result);
    sf_strings_free(&merge.lists);
    sf_strings_free(&merge.columns);
    sf_strings_free(&merge.paths);
    return status;
}
