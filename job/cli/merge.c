#include "io/paths.h"
#include "io/saved/result_file.h"
#include "io/stamp.h"
#include "io/write/report.h"
#include "job/cli/commands.h"
#include "job/cli/saved_columns.h"
#include "job/merge/merger.h"
#include "job/parallel/gather.h"
#include "job/parallel/progress.h"
#include "job/scan/job.h"
#include "sketches/filter/filter.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

static const char about[] =
    "Combine saved sketches into one, as if their data had been scanned together. Under mpirun, the files are "
    "spread over the ranks.\v"
    "Examples:\n"
    "  sketchfold merge monday.sk tuesday.sk -o week.sk\n"
    "  sketchfold merge total.sk today.sk -o total.sk\n"
    "  mpirun -n 8 sketchfold merge 'days/*.sk' -o year.sk";

enum { FILES_FROM = SF_LONG_OPTION, AS, INDEPENDENT };

typedef struct {
    const char *output, *name;
    bool independent;
    sf_strings lists, columns, paths;
    sf_file_lock lock; /* on rank 0: of the output, from before it is read until it is replaced */
} merge_call;

static sf_status take(void *state, int key, const char *argument, sf_error *error) {
    merge_call *merge = state;
    if (key == 'c' || key == FILES_FROM)
        return sf_strings_add(key == 'c' ? &merge->columns : &merge->lists, argument, error);
    if (key == INDEPENDENT)
        merge->independent = true;
    else
        *(key == 'o' ? &merge->output : &merge->name) = argument;
    return SF_OK;
}

static sf_status parse(sf_call *call, merge_call *merge, sf_error *error) {
    static const struct argp_option list[] = {
        {"output", 'o', "OUT.sk", 0, "Where to save the result; it may be one of the inputs", 0},
        {"files-from", FILES_FROM, "LIST", 0, "Read more inputs from a file, one path a line", 0},
        {"column", 'c', "COLUMN", 0, "Keep only this column, or the matches of a pattern", 0},
        {"as", AS, "NAME", 0, "Pool files of one column each, whatever they call it, under this name", 0},
        {"independent", INDEPENDENT, NULL, 0,
         "Merge even what looks like the same input, such as a today.h5 that is written anew each day", 0},
        {0}};
    const sf_option_group groups[] = {{"Files and columns:", list, take, merge}, sf_format_options(call)};
    SF_TRY(sf_call_parse(call, "SAVED.sk... -o OUT.sk", about, groups, SF_COUNT_OF(groups), error));
    if (!call->operands.count && !merge->lists.count)
        return sf_misuse(error, "name the saved sketches to merge; '%s --help' has examples", call->argv[0]);
    return merge->output ? SF_OK : sf_misuse(error, "say where to save the merged sketch, with -o OUT.sk");
}

/* Two merges into one running total take turns, or the second would undo the first. */
static sf_status lock_output(const sf_team *team, merge_call *merge, sf_error *error) {
    enum { NAP_NANOSECONDS = 20000000, QUIET_NAPS = 100 };
    for (unsigned naps = 0; !sf_file_try_lock(merge->output, &merge->lock); naps++) {
        if (sf_team_should_stop(team))
            return sf_error_set(error, "stopped while waiting for %s", merge->output), SF_STOPPED;
        if (naps == QUIET_NAPS)
            sf_team_notice(team, "waiting for another merge into %s", merge->output);
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
    return SF_OK;
}

static sf_status prepare(const sf_call *call, merge_call *merge, sf_error *error) {
    SF_TRY(sf_paths_expand(&call->operands, &merge->lists, &merge->paths, error));
    SF_TRY(sf_result_check_output(merge->output, &merge->lists, error));
    return lock_output(call->team, merge, error);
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
static sf_status fill_origins(sf_result *result, const char *path, sf_error *error) {
    sf_file_stamp own_file = {0};
    sf_status status = SF_OK;
    for (size_t i = 0; i < result->column_count && status == SF_OK; i++) {
        if (result->columns[i].origins.count)
            continue;
        if (!own_file.path)
            status = sf_file_stamp_of(path, &own_file, error);
        if (status == SF_OK)
            status = sf_result_add_origin(result, i, &own_file, result->columns[i].name, 0, error);
    }
    free(own_file.path);
    return status;
}

static sf_status load(const merge_call *merge, const char *path, sf_result *result, sf_job *job, sf_error *error) {
    SF_TRY(sf_result_load(path, result, error));
    struct stat facts;
    job->bytes_read += stat(path, &facts) == 0 ? (uint64_t)facts.st_size : 0;
    SF_TRY(fill_origins(result, path, error));
    return sf_within(shape(merge, result, error), error, "%s", path);
}

static sf_status merge_all(sf_team *team, const merge_call *merge, sf_result *merged, sf_job *job, sf_error *error) {
    const size_t count = merge->paths.count, rank = (size_t)sf_team_rank(team), ranks = (size_t)sf_team_size(team);
    sf_progress *progress;
    SF_TRY(sf_progress_start_all(team, "merging", "files", 0, count, &progress, error));
    sf_merger merger = {.names = &merge->paths, .independent = merge->independent};
    sf_status status = SF_OK;
    for (size_t i = count * rank / ranks; i < count * (rank + 1) / ranks; i++) {
        const char *path = merge->paths.items[i];
        sf_result result;
        status = load(merge, path, &result, job, error);
        if (status == SF_OK)
            status = sf_merger_add(&merger, i, &result, sf_is_one_file(path, merge->output), error);
        sf_result_free(&result);
        if (status == SF_OK && sf_team_should_stop(team))
            status = (sf_error_set(error, "stopped before %s was written", merge->output), SF_STOPPED);
        if (status != SF_OK || sf_progress_advance(progress, 1, SF_HALT_NONE))
            break;
    }
    sf_progress_finish_all(progress, status == SF_OK ? SF_HALT_NONE : SF_HALT_FAILED);
    sf_sum_all(team, &job->bytes_read, 1);
    return sf_merger_finish_all(team, &merger, status, merged, job, error);
}

static sf_status save(const merge_call *merge, sf_result *merged, sf_error *error) {
    for (size_t i = 0; i < merged->column_count && merge->paths.count > 1; i++) {
        const sf_summary *summary = sf_result_model(merged, i);
        if (summary && sf_summary_filter(summary))
            SF_TRY(sf_filter_check_merged(sf_summary_filter(summary), error));
    }
    if (!sf_file_is_still_locked(merge->output, &merge->lock))
        return sf_fail(error, "another job replaced %s during this merge, so it is left as it is; merge again",
                       merge->output);
    return sf_result_save(merged, merge->output, error);
}

static sf_status report(const sf_call *call, const merge_call *merge, const sf_result *merged, const sf_job *job,
                        sf_error *error) {
    sf_summary *first = sf_result_model(merged, 0);
    const bool has_groups = sf_schema_is_grouped(&merged->schema) && merged->column_count;
    const sf_field fields[] = {
        {"saved", sf_cell_text(merge->output)},
        {"sketch_files", sf_cell_count(merge->paths.count)},
        {"data_files", sf_cell_count(merged->catalog.files.count)},
        {"columns", sf_cell_count(merged->column_count)},
        {"groups", has_groups ? sf_cell_count(merged->columns->pages.groups) : sf_cell_null()},
        {"fpr", sf_cell_share(first ? sf_summary_false_positive_rate(first) : NAN)},
    };
    return sf_report_noted_record(call->out, call->format, fields, SF_COUNT_OF(fields), merged, job, error);
}

static sf_status run_all(sf_call *call, merge_call *merge, sf_result *merged, sf_error *error) {
    sf_team *team = call->team;
    const bool leads = sf_call_leads(call);
    sf_job job = {0};
    SF_TRY(parse(call, merge, error));
    SF_TRY(sf_share_strings_all(team, leads ? prepare(call, merge, error) : SF_OK, &merge->paths, error));
    SF_TRY(merge_all(team, merge, merged, &job, error));
    SF_TRY(sf_agree_all(team, leads ? save(merge, merged, error) : SF_OK, error));
    sf_job_finish_all(team, &job);
    return sf_agree_all(team, leads ? report(call, merge, merged, &job, error) : SF_OK, error);
}

sf_status sf_command_merge(sf_call *call, sf_error *error) {
    merge_call merge = {.lock.file = -1};
    sf_result merged = {0};
    const sf_status status = run_all(call, &merge, &merged, error);
    sf_file_unlock(&merge.lock);
    sf_result_free(&merged);
    sf_strings_free(&merge.lists);
    sf_strings_free(&merge.columns);
    sf_strings_free(&merge.paths);
    return status;
}
