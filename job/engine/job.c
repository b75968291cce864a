#include "job/engine/job.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>
#include <sys/resource.h>

enum { PIECES = 8, LEAST_PIECE = 64, WEIGHINGS = 32 };

sf_status sf_job_reduce_all(sf_team *team, const sf_foldable *foldable, sf_job *job, sf_error *error) {
    double start = sf_team_seconds(team);
    sf_traffic traffic;
    SF_TRY(sf_reduce_all(team, foldable, &traffic, error));
    job->bytes_sent += traffic.bytes_sent;
    job->merge_rounds = traffic.rounds;
    job->merge_seconds += sf_team_seconds(team) - start;
    return SF_OK;
}

/* A result goes with the first piece of each column's groups. Each later piece is a column's number and more groups. */
typedef struct {
    sf_result *result;
    uint64_t budget;
    size_t unweighed;   /* bytes received since the groups were last weighed */
    sf_entries *unsent; /* by column */
    size_t column;      /* the first that may have any */
    size_t piece;       /* groups */
} sending;

static sf_status encode_result(void *state, sf_buffer *out, sf_error *error) {
    sending *work = state;
    sf_result *result = work->result;
    work->unsent = calloc(result->column_count + 1, sizeof *work->unsent);
    if (!work->unsent)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < result->column_count; i++) {
        sf_entries *entries = &result->columns[i].entries;
        work->piece = sf_max(work->piece, entries->count / PIECES + 1);
        work->unsent[i] = *entries;
        *entries = sf_entries_take_first(&work->unsent[i], work->piece);
    }
    return sf_result_encode(result, out, error);
}

static bool has_groups(void *state) {
    sending *work = state;
    while (work->column < work->result->column_count && !work->unsent[work->column].count)
        work->column++;
    return work->column < work->result->column_count;
}

static sf_status encode_groups(void *state, sf_buffer *out, sf_error *error) {
    sending *work = state;
    sf_entries some = sf_entries_take_first(&work->unsent[work->column], work->piece);
    sf_put_varint(out, work->column);
    const sf_status status = sf_entries_encode(&some, out, NULL, error);
    sf_entries_free(&some);
    return sf_within(status, error, "column '%s'", work->result->columns[work->column].name);
}

sf_status sf_groups_overflow(size_t groups, uint64_t budget, sf_error *error) {
    return sf_fail(error,
                   "%zu groups have filled the %.4g MB that a rank may use for them; raise --memory, or ask fewer "
                   "questions, with a larger --error or for fewer groups",
                   groups, (double)budget / 1e6);
}

/* Weighing walks every group, so it waits until enough has arrived to matter. */
static sf_status check_budget(sending *work, size_t received, sf_error *error) {
    work->unweighed += received;
    if (!work->result->group_by || work->unweighed < work->budget / WEIGHINGS)
        return SF_OK;
    work->unweighed = 0;
    if (sf_result_memory(work->result) <= work->budget)
        return SF_OK;
    return sf_groups_overflow(sf_result_entry_count(work->result, 0), work->budget, error);
}

static sf_status absorb_result(void *state, sf_cursor *in, sf_error *error) {
    const size_t received = sf_cursor_left(in);
    SF_TRY(sf_result_merge_encoded(((sending *)state)->result, in, error));
    return check_budget(state, received, error);
}

static sf_status absorb_groups(void *state, sf_cursor *in, sf_error *error) {
    const size_t received = sf_cursor_left(in);
    sf_result_column *column = &((sending *)state)->result->columns[sf_get_varint(in)];
    sf_entries some = {0};
    sf_status status = sf_entries_open(in, &some, error);
    if (status == SF_OK)
        status = sf_entries_merge(&column->entries, &some, error);
    sf_entries_free(&some);
    SF_TRY(sf_within(status, error, "column '%s'", column->name));
    return check_budget(state, received, error);
}

sf_status sf_result_reduce_all(sf_team *team, sf_result *result, uint64_t budget, sf_job *job, sf_error *error) {
    sending work = {.result = result, .budget = budget, .piece = LEAST_PIECE};
    const sf_foldable foldable = {&work, encode_result, absorb_result, has_groups, encode_groups, absorb_groups};
    const sf_status status = sf_job_reduce_all(team, &foldable, job, error);
    for (size_t i = 0; work.unsent && i < result->column_count; i++)
        sf_entries_free(&work.unsent[i]);
    free(work.unsent);
    return status;
}

void sf_job_finish_all(sf_team *team, sf_job *job) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    job->peak_memory = (uint64_t)usage.ru_maxrss * 1024;
    sf_max_all(team, &job->peak_memory, 1);
    job->ranks = sf_team_size(team);
    job->hosts = sf_team_hosts(team);
    job->total_seconds = sf_team_seconds(team);
}
