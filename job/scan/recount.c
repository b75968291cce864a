#include "job/scan/recount.h"

#include "job/groups/grouper.h"
#include "job/parallel/gather.h"
#include "job/scan/pass.h"
#include "sketches/base/array.h"
#include "sketches/base/tuple.h"
#include "sketches/frequency/recount.h"

typedef struct {
    size_t column, group;
    sf_recount *recount;
} target;

typedef struct {
    sf_grouper grouper;
    sf_buffer candidates; /* for each summary to recount: its column, its key and itself */
    size_t column;        /* the one being listed */
    target *targets;      /* in the order of the candidates */
    size_t target_count;
    sf_recount **by_place; /* for each group that has candidates, a row with one for each column, or NULL */
    size_t group_count;
    uint64_t *counts; /* of all targets, end to end */
    size_t count_count;
} recounting;

static sf_status list_candidates(void *context, const sf_group *group, sf_summary *summary, sf_error *error) {
    recounting *work = context;
    if (!group->summary || !sf_recount_is_needed(summary))
        return SF_OK;
    sf_summary top = *summary;
    for (sf_family family = 0; family < SF_FAMILY_COUNT; family++)
        top.sketches[family] = family == SF_TOP ? summary->sketches[family] : NULL;
    sf_put_varint(&work->candidates, work->column);
    sf_put_text(&work->candidates, group->key);
    return sf_summary_encode(&top, &work->candidates, error);
}

static sf_status number_group(sf_index *groups, sf_text key, uint64_t *group, sf_error *error) {
    sf_cursor in = sf_cursor_over(key.bytes, key.length);
    sf_buffer scratch = {0};
    sf_value value;
    sf_status status = sf_index_add(groups, sf_tuple_get(&in, &scratch, &value) ? &value : NULL, group, error);
    sf_buffer_free(&scratch);
    return status;
}

static sf_status add_target(recounting *work, sf_cursor *in, sf_error *error) {
    target *added = SF_APPEND(work->targets, work->target_count);
    if (!added)
        return sf_out_of_memory(error);
    added->column = sf_get_varint(in);
    uint64_t group;
    SF_TRY(number_group(&work->grouper.groups, sf_get_text(in), &group, error));
    added->group = group;
    sf_summary *summary;
    SF_TRY(sf_summary_decode(in, &summary, error));
    sf_status status = sf_recount_start(summary, &added->recount, error);
    sf_summary_destroy(summary);
    work->count_count += status == SF_OK ? sf_recount_length(added->recount) : 0;
    return status;
}

static sf_status count_rows(void *context, size_t group, const sf_rows *rows, sf_error *error) {
    const recounting *work = context;
    const size_t place = group * work->grouper.plan->column_count + rows->column;
    sf_recount *recount = group < work->group_count ? work->by_place[place] : NULL;
    return recount ? sf_recount_update(recount, &rows->values, error) : SF_OK;
}

static sf_status prepare(recounting *work, const sf_plan *plan, sf_error *error) {
    SF_TRY(sf_grouper_start(&work->grouper, plan, count_rows, work, error));
    for (sf_cursor in = sf_cursor_over(work->candidates.bytes, work->candidates.length); sf_cursor_left(&in);)
        SF_TRY(add_target(work, &in, error));
    work->group_count = work->grouper.groups.count;
    work->by_place = calloc(work->group_count * plan->column_count, sizeof(sf_recount *));
    work->counts = calloc(work->count_count + 1, sizeof *work->counts);
    if (!work->by_place || !work->counts)
        return sf_out_of_memory(error);
    for (const target *each = work->targets; each < work->targets + work->target_count; each++)
        work->by_place[each->group * plan->column_count + each->column] = each->recount;
    return SF_OK;
}

static sf_status count_all(recounting *work, sf_team *team, const sf_plan *plan, sf_job *job, sf_error *error) {
    SF_TRY(sf_agree_all(team, prepare(work, plan, error), error));
    sf_pass pass = {team, plan, "counting", {sf_grouper_add, &work->grouper, &work->grouper.groups}, .job = job};
    SF_TRY(sf_pass_read_whole_all(&pass, error));
    SF_TRY(sf_agree_all(team, sf_grouper_flush(&work->grouper, error), error));
    uint64_t *counts = work->counts;
    for (const target *each = work->targets; each < work->targets + work->target_count; each++) {
        sf_recount_counts(each->recount, counts);
        counts += sf_recount_length(each->recount);
    }
    sf_sum_all(team, work->counts, work->count_count);
    job->bytes_sent +=
        (work->candidates.length + work->count_count * sizeof *counts) * (size_t)(sf_team_size(team) - 1);
    return SF_OK;
}

/* Meets the summaries in the order in which they were listed. */
static sf_status write_counts(const recounting *work, sf_result *result, sf_error *error) {
    const target *next = work->targets;
    const uint64_t *counts = work->counts;
    for (size_t column = 0; column < result->column_count; column++)
        for (const sf_page *page = result->columns[column].pages.first; page; page = page->next)
            for (const sf_page_slot *slot = page->slots; slot < page->slots + page->count; slot++) {
                if (!slot->summary || !sf_recount_is_needed(slot->summary))
                    continue;
                SF_TRY(sf_recount_finish(slot->summary, counts, error));
                counts += sf_recount_length(next++->recount);
            }
    return SF_OK;
}

sf_status sf_recount_all(sf_team *team, const sf_plan *plan, sf_result *result, sf_job *job, sf_error *error) {
    const bool leads = sf_team_rank(team) == 0;
    recounting work = {0};
    sf_status status = SF_OK;
    for (; leads && work.column < result->column_count && status == SF_OK; work.column++)
        status = sf_page_list_visit(&result->columns[work.column].pages, list_candidates, &work, error);
    status = sf_share_all(team, status, &work.candidates, error);
    if (status == SF_OK && work.candidates.length)
        status = count_all(&work, team, plan, job, error);
    if (status == SF_OK && work.candidates.length)
        status = sf_agree_all(team, leads ? write_counts(&work, result, error) : SF_OK, error);
    for (size_t i = 0; i < work.target_count; i++)
        sf_recount_destroy(work.targets[i].recount);
    free(work.targets);
    free(work.by_place);
    free(work.counts);
    sf_buffer_free(&work.candidates);
    sf_grouper_free(&work.grouper);
    return status;
}
