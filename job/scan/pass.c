#include "job/scan/pass.h"

#include "io/lookahead.h"
#include "job/filter/set.h"
#include "job/parallel/gather.h"
#include "job/scan/scanner.h"
#include "sketches/base/numbers.h"

#include <stdlib.h>

/* Cutting the work again pays while more than this is left, in seconds. */
static const double least_balanced = 0.02;
/* A job hears of --balance if its slowest rank took this many times the mean, and this many seconds more. */
static const double uneven_ratio = 1.5, uneven_seconds = 2;

void sf_pass_free(sf_pass *pass) {
    sf_share_free(&pass->share);
}

bool sf_scan_owns_cells(const sf_team *team, const sf_plan *plan, sf_range *cells) {
    const size_t ranks = (size_t)sf_team_size(team);
    const bool owns = ranks == 1 || (!plan->request->balance && sf_plan_parts(plan, plan->block, (int)ranks) == ranks);
    *cells = owns ? sf_plan_part(plan, plan->block, (size_t)sf_team_rank(team), ranks) : plan->block;
    return owns;
}

typedef struct {
    uint64_t spans, rows, cost;
} backlog;

static backlog backlog_of(const sf_share *share) {
    backlog left = {0};
    for (const sf_work *work = share->items; work < share->items + share->count; work++) {
        left.spans += work->span.positions.first < work->span.positions.end;
        left.rows += sf_span_amount(&work->task, work->span, work->task.rows);
        left.cost += sf_span_amount(&work->task, work->span, work->task.cost);
    }
    return left;
}

static sf_status start_part_all(sf_pass *pass, uint64_t part, sf_spans *spans, sf_error *error) {
    SF_TRY(sf_sets_hold_part_all(pass->team, pass->plan->request, &pass->plan->clauses->sets, part, pass->job, error));
    sf_share_free(&pass->share);
    uint64_t *sent = &pass->job->bytes_sent;
    SF_TRY(spans ? sf_deal_spans_all(pass->team, SF_OK, pass->plan, spans, NULL, &pass->share, sent, error)
                 : sf_deal_plan_all(pass->team, pass->plan, &pass->share, sent, error));
    const sf_inventory *inventory = pass->plan->inventory;
    const sf_range block = pass->plan->block;
    uint64_t sums[] = {backlog_of(&pass->share).rows, 0};
    for (const sf_task *task = inventory->tasks; task < inventory->tasks + inventory->task_count; task++)
        if (!inventory->files[task->file].problem && block.first < task->cells)
            sums[1] += sf_span_amount(task, (sf_span){0, task->wanted, {block.first, sf_min(block.end, task->cells)}},
                                      task->rows);
    sf_sum_all(pass->team, sums, SF_COUNT_OF(sums));
    pass->left = sums[0];
    pass->rows = sf_max(sums[0], sums[1]);
    pass->is_finished = false;
    return SF_OK;
}

sf_status sf_pass_start_all(sf_pass *pass, sf_spans *spans, sf_error *error) {
    pass->job->passes++;
    return start_part_all(pass, 0, spans, error);
}

/* One run */

static sf_halt wish_of(const sf_pass *pass) {
    if (sf_team_should_stop(pass->team))
        return SF_HALT_TO_STOP;
    return pass->save_at > 0 && sf_team_seconds(pass->team) >= pass->save_at ? SF_HALT_TO_SAVE : SF_HALT_NONE;
}

/* Keeps the files after the one at hand on their way. `*next` is the first work that has not been looked at. */
static void look_ahead(const sf_pass *pass, const sf_work *work, const sf_work **next, sf_lookahead *lookahead) {
    for (; *next < pass->share.items + pass->share.count && (*next)->task.file <= work->task.file + SF_INPUTS_AHEAD;
         ++*next)
        if (*next > work && (*next)->task.file != (*next - 1)->task.file)
            sf_lookahead_add(lookahead, (*next)->path);
}

/* `problems` gets the bad files that it finds, as sf_inventory_leave_out reads them. */
static sf_status read_share(sf_pass *pass, sf_scanner *scanner, sf_lookahead *lookahead, sf_progress *progress,
                            sf_buffer *problems, sf_error *error) {
    size_t bad_file = SIZE_MAX;
    const sf_work *upcoming = pass->share.items;
    for (sf_work *work = pass->share.items; work < pass->share.items + pass->share.count; work++) {
        const sf_task *task = &work->task;
        if (work->span.positions.first < work->span.positions.end)
            look_ahead(pass, work, &upcoming, lookahead);
        for (sf_range *left = &work->span.positions; left->first < left->end;) {
            sf_span step = work->span;
            if (task->file != bad_file)
                step.positions.end = left->first + sf_min(task->step, left->end - left->first);
            const sf_status status =
                task->file == bad_file ? SF_OK : sf_scanner_read(scanner, work, step.positions, error);
            if (status != SF_OK && !(pass->finds_bad_files && scanner->file_failed && error->kind == SF_BAD_INPUT))
                return status;
            if (status != SF_OK) {
                bad_file = task->file;
                sf_put_varint(problems, bad_file);
                sf_put_string(problems,
                              error->message + sf_min(strlen(error->message), strlen(work->path) + strlen(": ")));
            }
            left->first = step.positions.end;
            pass->cost += (double)sf_span_amount(task, step, task->cost);
            if (sf_progress_advance(progress, sf_span_amount(task, step, task->rows), wish_of(pass)) ||
                (pass->pause && *pass->pause))
                return SF_OK;
        }
    }
    return SF_OK;
}

static sf_status leave_out_all(sf_pass *pass, sf_buffer *problems, sf_error *error) {
    pass->found_bad_files = true;
    SF_TRY(sf_collect_all(pass->team, SF_OK, problems, error));
    sf_cursor in = sf_cursor_on(sf_buffer_text(problems));
    const bool leads = sf_team_rank(pass->team) == 0;
    return sf_agree_all(pass->team, leads ? sf_inventory_leave_out(pass->plan->inventory, &in, error) : SF_OK, error);
}

/* Sets `seconds_left` to how long the rest would take if it were shared by speed. */
static sf_status run_once_all(sf_pass *pass, bool may_balance, double *seconds_left, sf_error *error) {
    sf_team *team = pass->team;
    sf_progress *progress;
    SF_TRY(sf_progress_start_all(team, pass->name, "rows", pass->rows - pass->left, pass->rows, &progress, error));
    sf_scanner scanner = {.plan = pass->plan, .sink = pass->sink, .unwritten = pass->unwritten};
    sf_buffer problems = {0};
    const double start = sf_team_seconds(team), cost_before = pass->cost;
    sf_lookahead lookahead = {0};
    sf_status status = read_share(pass, &scanner, &lookahead, progress, &problems, error);
    sf_lookahead_end(&lookahead);
    status = sf_scanner_close(&scanner, status, error);
    const double seconds = sf_team_seconds(team) - start;
    pass->seconds += seconds;

    // A rank that got nothing at the last cut would get nothing at the next.
    const backlog left = backlog_of(&pass->share);
    const bool is_idle = may_balance && !left.spans && pass->cost > cost_before;
    pass->halt = sf_progress_finish_all(progress, status != SF_OK ? SF_HALT_FAILED
                                                  : is_idle       ? SF_HALT_TO_BALANCE
                                                                  : SF_HALT_NONE);
    if (pass->halt == SF_HALT_FAILED) {
        sf_buffer_free(&problems);
        return sf_agree_all(team, status, error);
    }
    uint64_t slowest = (uint64_t)(seconds * 1e9);
    struct {
        backlog left;
        uint64_t bytes_read, nanoseconds, speed, problems;
    } all = {left, scanner.bytes_read, slowest, pass->seconds > 0 ? (uint64_t)(pass->cost / pass->seconds) : 0,
             problems.length + problems.failed};
    sf_sum_all(team, (uint64_t *)&all, sizeof all / sizeof(uint64_t));
    sf_max_all(team, &slowest, 1);
    pass->job->bytes_read += all.bytes_read;
    pass->job->mean_scan_seconds += (double)all.nanoseconds / 1e9 / sf_team_size(team);
    pass->job->scan_seconds += (double)slowest / 1e9;
    pass->left = sf_min(all.left.rows, pass->rows);
    pass->is_finished = !all.left.spans;
    *seconds_left = (double)all.left.cost / (double)sf_max(all.speed, 1);
    status = all.problems ? leave_out_all(pass, &problems, error) : SF_OK;
    sf_buffer_free(&problems);
    return status;
}

/* Cuts what is left again, in proportion to the speed that each rank has shown. */
static sf_status balance_all(sf_pass *pass, sf_error *error) {
    sf_team *team = pass->team;
    const size_t ranks = (size_t)sf_team_size(team);
    sf_buffer own = {0}, all = {0};
    sf_put_spans(&own, &pass->share);
    sf_put_varint(&all, (uint64_t)sf_team_rank(team));
    sf_put_f64(&all, pass->seconds > 0 ? pass->cost / pass->seconds : 0);
    sf_put_text(&all, sf_buffer_text(&own));
    all.failed |= own.failed;
    sf_status status = sf_collect_all(team, SF_OK, &all, error);

    sf_spans spans = {0};
    double *speeds = sf_team_rank(team) == 0 ? calloc(ranks, sizeof *speeds) : NULL, total = 0;
    if (status == SF_OK && sf_team_rank(team) == 0 && !speeds)
        status = sf_out_of_memory(error);
    for (sf_cursor in = sf_cursor_on(sf_buffer_text(&all)); status == SF_OK && speeds && sf_cursor_left(&in);) {
        const size_t rank = sf_get_varint(&in);
        total += speeds[rank] = sf_get_f64(&in);
        sf_cursor theirs = sf_cursor_on(sf_get_text(&in));
        sf_get_spans(&theirs, SF_FORMAT_VERSION, pass->plan, &spans);
        status = theirs.failed ? sf_out_of_memory(error) : SF_OK;
    }
    for (size_t rank = 0; speeds && rank < ranks; rank++)
        speeds[rank] = speeds[rank] > 0 ? speeds[rank] : total / (double)ranks + 1;
    status = sf_deal_spans_all(team, status, pass->plan, &spans, speeds, &pass->share, &pass->job->bytes_sent, error);
    free(speeds);
    free(spans.items);
    sf_buffer_free(&own);
    sf_buffer_free(&all);
    return status;
}

static sf_status run_part_all(sf_pass *pass, sf_error *error) {
    const sf_plan *plan = pass->plan;
    pass->found_bad_files = false;
    for (bool may_balance = plan->request->balance && sf_team_size(pass->team) > 1;;) {
        double seconds_left;
        SF_TRY(run_once_all(pass, may_balance, &seconds_left, error));
        if (pass->halt != SF_HALT_TO_BALANCE)
            break;
        pass->halt = SF_HALT_NONE;
        if (pass->is_finished)
            break;
        SF_TRY(balance_all(pass, error));
        may_balance = seconds_left > least_balanced;
        if (pass->pause)
            break;
    }
    if (pass->finds_bad_files && pass->is_finished)
        plan->inventory->all_read = plan->block.end - plan->block.first == plan->cells;
    return SF_OK;
}

/* Where a set is in parts, the rows are read once for each. */
sf_status sf_pass_run_all(sf_pass *pass, sf_error *error) {
    const sf_set *set = sf_sets_partial(&pass->plan->clauses->sets);
    SF_TRY(run_part_all(pass, error));
    while (set && pass->is_finished && !pass->found_bad_files && set->keys.part + 1 < set->keys.parts) {
        SF_TRY(start_part_all(pass, set->keys.part + 1, NULL, error));
        if (pass->halt == SF_HALT_NONE && !pass->pause)
            SF_TRY(run_part_all(pass, error));
    }
    return SF_OK;
}

void sf_suggest_balance(const sf_team *team, const sf_request *request, const sf_job *job) {
    if (!request->balance && job->scan_seconds > uneven_ratio * job->mean_scan_seconds &&
        job->scan_seconds > job->mean_scan_seconds + uneven_seconds)
        sf_team_notice(team,
                       "the slowest process read for %.1f s and the mean one for %.1f s; --balance moves work to those "
                       "that are idle",
                       job->scan_seconds, job->mean_scan_seconds);
}

static sf_status ignore_frame(void *state, const sf_frame *frame, sf_error *error) {
    (void)state, (void)frame, (void)error;
    return SF_OK;
}

static sf_status run_to_end_all(sf_pass pass, sf_error *error) {
    sf_status status = sf_pass_start_all(&pass, NULL, error);
    if (status == SF_OK)
        status = sf_pass_run_all(&pass, error);
    sf_pass_free(&pass);
    if (status != SF_OK || pass.halt == SF_HALT_NONE)
        return status;
    sf_error_set(error, "stopped by a signal");
    return SF_STOPPED;
}

sf_status sf_find_bad_files_all(sf_team *team, const sf_plan *plan, sf_job *job, sf_error *error) {
    if (!plan->request->skip_bad_files || plan->inventory->all_read)
        return SF_OK;
    sf_plan whole = *plan;
    whole.block = (sf_range){0, plan->cells};
    return run_to_end_all((sf_pass){team, &whole, "checking", {.take = ignore_frame}, job, .finds_bad_files = true},
                          error);
}

sf_status sf_scan_all(sf_team *team, const sf_plan *plan, const char *name, sf_sink sink, sf_job *job,
                      sf_error *error) {
    SF_TRY(sf_find_bad_files_all(team, plan, job, error));
    return run_to_end_all((sf_pass){team, plan, name, sink, .job = job}, error);
}
