/* A result goes first, without its groups. Each later piece is a column's number, whether it was encoded in a
 * hurry, and some groups. */
#include "job/groups/result_reduce.h"

#include "job/groups/heap.h"
#include "job/scan/job.h"

#include <stdlib.h>

enum {
    PIECE_BYTES = 1 << 20, /* in memory: what both ends can keep in their caches */
    WEIGHINGS = 32,
    LEAST_HURRIED = 64,  /* groups; fewer take no time to speak of */
    MOST_HURRIED = 1024, /* in a piece; more are so small that their parent had better keep their bytes */
};

typedef struct {
    sf_result *result;
    sf_harvest *harvest;
    bool parent_is_near;
    size_t unweighed;   /* bytes added since the groups were last weighed */
    sf_entries *unsent; /* by column */
    size_t column;      /* the first that may have any */
} reducing;

/* Weighing walks every group, so it waits until enough has been added to matter. */
static sf_status check_budget(reducing *work, size_t added, sf_error *error) {
    const sf_sketching *sketching = work->harvest->sketching;
    work->unweighed += added;
    sf_heap_prepare(0);
    if (!work->result->schema.key_count || work->unweighed < sketching->budget / WEIGHINGS)
        return SF_OK;
    work->unweighed = 0;
    return sf_sketching_check_budget(sketching, sf_result_memory(work->result), sf_result_entry_count(work->result, 0),
                                     error);
}

static sf_status gather_in(reducing *work, sf_error *error) {
    for (size_t i = 0; i < work->result->column_count; i++) {
        sf_result_column *column = &work->result->columns[i];
        for (size_t added = 1; added;) {
            SF_TRY(sf_within(sf_entries_fill(&column->entries, &work->harvest->supplies[i], PIECE_BYTES, &added, error),
                             error, "%s", column->name));
            SF_TRY(check_budget(work, added, error));
        }
    }
    return SF_OK;
}

sf_status sf_result_gather_in(sf_result *result, sf_harvest *harvest, sf_error *error) {
    return gather_in(&(reducing){.result = result, .harvest = harvest}, error);
}

static sf_status encode_result(void *state, sf_buffer *out, sf_error *error) {
    reducing *work = state;
    sf_result *result = work->result;
    work->unsent = calloc(result->column_count + 1, sizeof *work->unsent);
    if (!work->unsent)
        return sf_out_of_memory(error);
    work->column = result->schema.key_count ? 0 : result->column_count;
    for (size_t i = work->column; i < result->column_count; i++) {
        work->unsent[i] = result->columns[i].entries;
        result->columns[i].entries = (sf_entries){0};
    }
    return sf_result_encode(result, out, error);
}

static bool has_groups(void *state) {
    const reducing *work = state;
    return work->column < work->result->column_count;
}

static sf_status encode_groups(void *state, sf_buffer *out, sf_error *error) {
    reducing *work = state;
    const size_t column = work->column;
    sf_entries some = sf_entries_take_first(&work->unsent[column], PIECE_BYTES);
    size_t added = PIECE_BYTES;
    sf_status status = SF_OK;
    if (!some.count)
        status = sf_entries_fill(&some, &work->harvest->supplies[column], PIECE_BYTES, &added, error);
    work->column += added < PIECE_BYTES;
    out->hurried = work->parent_is_near && some.count <= MOST_HURRIED &&
                   work->harvest->sketching->grouper.groups.count >= LEAST_HURRIED;
    sf_put_varint(out, column);
    sf_put_u8(out, out->hurried);
    if (status == SF_OK)
        status = sf_entries_encode(&some, out, NULL, error);
    sf_entries_free(&some);
    return sf_within(status, error, "column '%s'", work->result->columns[column].name);
}

static sf_status absorb_result(void *state, sf_cursor *in, sf_error *error) {
    return sf_result_merge_encoded(((reducing *)state)->result, in, error);
}

static sf_status absorb_groups(void *state, sf_cursor *in, sf_error *error) {
    reducing *work = state;
    const size_t received = sf_cursor_left(in), number = sf_get_varint(in);
    sf_result_column *column = &work->result->columns[number];
    sf_entries some = {.unread_are_hurried = sf_get_u8(in)};
    sf_status status = sf_entries_open(in, &some, error);
    if (status == SF_OK)
        status = sf_entries_merge(&column->entries, &work->harvest->supplies[number], &some, error);
    sf_entries_free(&some);
    SF_TRY(sf_within(status, error, "column '%s'", column->name));
    return check_budget(work, 2 * received, error);
}

sf_status sf_result_reduce_all(sf_team *team, sf_result *result, sf_harvest *harvest, sf_job *job, sf_error *error) {
    reducing work = {.result = result, .harvest = harvest, .parent_is_near = sf_team_parent_is_near(team)};
    const sf_foldable foldable = {&work, encode_result, absorb_result, has_groups, encode_groups, absorb_groups};
    sf_status status = sf_job_reduce_all(team, &foldable, job, error);
    for (size_t i = 0; work.unsent && i < result->column_count; i++)
        sf_entries_free(&work.unsent[i]);
    free(work.unsent);
    if (status != SF_OK || !result->schema.key_count)
        return status;
    return sf_agree_all(team, sf_team_rank(team) == 0 ? gather_in(&work, error) : SF_OK, error);
}
