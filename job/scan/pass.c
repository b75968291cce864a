#include "job/scan/pass.h"

#include "job/parallel/gather.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

sf_status sf_pass_stopped(sf_error *error) {
    sf_error_set(error, "stopped by a signal, with a checkpoint saved; the same command resumes");
    return SF_STOPPED;
}

sf_status sf_pass_rewind_all(sf_pass *pass, sf_error *error) {
    sf_spans_free(&pass->share);
    sf_status status = sf_spans_of_plan(pass->plan, &pass->share, error);
    sf_spans_keep_share(&pass->share, pass->plan, sf_team_rank(pass->team), sf_team_size(pass->team));
    return sf_agree_all(pass->team, status, error);
}

sf_status sf_plan_leave_out(const sf_plan *plan, sf_cursor *problems, sf_error *error) {
    while (sf_cursor_left(problems)) {
        size_t file = sf_get_varint(problems);
        char *problem = sf_get_string(problems);
        if (sf_cursor_require(problems, file < plan->paths.count) && !plan->files->items[file].problem)
            plan->files->items[file].problem = problem;
        else
            free(problem);
    }
    SF_TRY(sf_cursor_status(problems, error));
    return sf_plan_check_files_left(plan, error);
}

typedef struct {
    sf_pass *pass;
    sf_walker walker;
    sf_progress *progress;
    double save_at;
    sf_buffer problems;
    size_t bad_file; /* the last one found */
} running;

static sf_halt wish_of(const running *run) {
    if (sf_team_should_stop(run->pass->team))
        return SF_HALT_TO_STOP;
    return run->pass->save_every > 0 && sf_team_seconds(run->pass->team) >= run->save_at ? SF_HALT_TO_SAVE
                                                                                         : SF_HALT_NONE;
}

static sf_status read_step(running *run, const sf_task *task, uint64_t first, uint64_t end, sf_error *error) {
    if (task->file == run->bad_file)
        return SF_OK;
    sf_status status = sf_walker_read(&run->walker, task, first, end, error);
    if (status == SF_OK || !run->walker.file_failed || !run->pass->finds_bad_files)
        return sf_within(status, error, "%s", run->pass->plan->paths.items[task->file]);
    sf_walker_close(&run->walker);
    run->bad_file = task->file;
    sf_put_varint(&run->problems, task->file);
    sf_put_string(&run->problems, error->message);
    return SF_OK;
}

static sf_status read_share(running *run, sf_error *error) {
    const sf_spans *share = &run->pass->share;
    for (size_t i = 0; i < share->count; i++) {
        sf_span *span = &share->items[i];
        const sf_task *task = &run->pass->plan->tasks[span->task];
        while (span->first < span->end) {
            uint64_t first = span->first, end = first + sf_min(task->step, span->end - first);
            SF_TRY(read_step(run, task, first, end, error));
            span->first = end;
            if (sf_progress_advance(run->progress, sf_task_rows_in(task, first, end), wish_of(run)))
                return SF_OK;
        }
    }
    return SF_OK;
}

static sf_status start_progress_all(running *run, sf_error *error) {
    const sf_pass *pass = run->pass;
    uint64_t total = 0, left = sf_spans_rows(&pass->share, pass->plan);
    for (size_t i = 0; i < pass->plan->task_count; i++)
        total += pass->plan->files->items[pass->plan->tasks[i].file].problem ? 0 : pass->plan->tasks[i].rows;
    sf_sum_all(pass->team, &left, 1);
    return sf_progress_start_all(pass->team, pass->name, "rows", total - left, total, &run->progress, error);
}

static void account_all(const sf_pass *pass, uint64_t bytes_read, double seconds) {
    uint64_t slowest = (uint64_t)(seconds * 1e9), sums[] = {bytes_read, slowest};
    sf_sum_all(pass->team, sums, SF_COUNT_OF(sums));
    sf_max_all(pass->team, &slowest, 1);
    pass->job->bytes_read += sums[0];
    pass->job->mean_scan_seconds += (double)sums[1] / 1e9 / sf_team_size(pass->team);
    pass->job->scan_seconds += (double)slowest / 1e9;
}

static sf_status learn_bad_files_all(sf_pass *pass, sf_buffer *problems, sf_error *error) {
    SF_TRY(sf_gather_all(pass->team, SF_OK, problems, error));
    pass->found_bad_files = problems->length > 0;
    pass->plan->files->all_read = pass->halt == SF_HALT_NONE;
    sf_cursor in = sf_cursor_over(problems->bytes, problems->length);
    return sf_agree_all(pass->team, sf_plan_leave_out(pass->plan, &in, error), error);
}

sf_status sf_pass_run_all(sf_pass *pass, sf_error *error) {
    running run = {.pass = pass,
                   .walker = {.plan = pass->plan, .sink = pass->sink, .needs_only_hashes = pass->needs_only_hashes},
                   .bad_file = SIZE_MAX};
    SF_TRY(start_progress_all(&run, error));
    const double start = sf_team_seconds(pass->team);
    run.save_at = start + pass->save_every;
    sf_status status = read_share(&run, error);
    sf_walker_close(&run.walker);
    const double seconds = sf_team_seconds(pass->team) - start;
    pass->halt = sf_progress_finish_all(run.progress, status == SF_OK ? SF_HALT_NONE : SF_HALT_FAILED);
    status = sf_agree_all(pass->team, status, error);
    account_all(pass, run.walker.bytes_read, seconds);
    if (status == SF_OK && pass->finds_bad_files)
        status = learn_bad_files_all(pass, &run.problems, error);
    sf_buffer_free(&run.problems);
    return status;
}
